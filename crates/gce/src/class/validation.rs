//! What a class must meet. Files never reach an API server, so this covers the CRD's rules too.

use std::collections::BTreeSet;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;
use tenon_api::{Faults, parse_go_duration};
use tenon_cloud::class::{check_filled, check_numbers, values_at};
use tenon_model::Quantity;
use tenon_model::resources::CPU;

use super::limits::{COUNTS, FORMS, Form, NUMBERS, OWN_METADATA};
use super::{
    CpuManagerPolicy, DiskCategory, Family, GceNodeClassSpec, GpuDriver, ImageFamily, ImageTerm, Selection,
    SwapBehavior,
};
use crate::Joining;

const COS_VERSION: Form = (r"^[0-9]+(\.[0-9]+){3}$", "latest, or a release such as 125.19216.104.126");
const UBUNTU_VERSION: Form = ("^v[0-9]{8}[a-z]?$", "latest, or a release such as v20260416");
const METADATA_KEY: Form = ("^[a-zA-Z0-9_-]{1,127}$", "a key of up to 127 letters, digits, _ and -");
const TAG_KEY: Form = ("^[^/]+/[^/]+$", "tagKeys/ID, or PARENT/NAME");
const TAG_VALUE: Form = ("^(tagValues/[0-9]+|[^/]+)$", "tagValues/ID, or the value's short name");

/// The labels by which VMs are known as a cluster's start with these.
const OWN_LABELS: [&str; 4] = ["tenon-", "karpenter-sh-", "karpenter-k8s-gcp-", "goog-k8s-cluster-"];
const OWN_DEVICES: [&str; 3] = ["persistent-disk-", "local-ssd-", "gke-"];
const LONGEST_METADATA: usize = 256 << 10;
const LONGEST_NOTICE: Duration = Duration::from_secs(120);
const NAMES: [&str; 6] = [
    "imageSelectorTerms.[].id",
    "startupScript",
    "minCpuPlatform",
    "networkConfig.subnetwork",
    "networkConfig.additionalNetworkInterfaces.[].network",
    "networkConfig.additionalNetworkInterfaces.[].subnetwork",
];

impl GceNodeClassSpec {
    /// What holds in either kind of cluster.
    pub fn validate(&self) -> Result<(), Faults> {
        self.faults().into_result()
    }

    pub fn validate_for(&self, joining: Joining) -> Result<(), Faults> {
        let mut faults = self.faults();
        let has_script = self.startup_script.is_some();
        if joining == Joining::Gke {
            let problem = "GKE's nodes join by its own bootstrap: remove this, or set GCE_JOINING=self-managed";
            faults.require(!has_script, "spec.startupScript", problem);
            return faults.into_result();
        }
        faults.require(has_script, "spec.startupScript", "a self-managed cluster needs one: write a script that joins");
        let problem = "a self-managed cluster needs one: write projects/PROJECT/regions/REGION/subnetworks/NAME";
        faults.require(self.network_config.subnetwork.is_some(), "spec.networkConfig.subnetwork", problem);
        for (index, term) in self.image_selector_terms.iter().enumerate() {
            let problem = "GKE's images do not suit a self-managed cluster: select one by id";
            faults.require(term.id.is_some(), format_args!("spec.imageSelectorTerms[{index}]"), problem);
        }
        let problem = "only GKE installs drivers: remove this, and install one in the image or the startupScript";
        faults.require(self.gpu_driver() != GpuDriver::Latest, "spec.gpuDriverVersion", problem);
        faults.into_result()
    }

    fn faults(&self) -> Faults {
        let mut faults = Faults::default();
        check_bounds(&mut faults, &serde_json::json!(self));
        self.check_implemented(&mut faults);
        self.check_images(&mut faults);
        self.check_disks(&mut faults);
        self.check_maps(&mut faults);
        self.check_kubelet(&mut faults);
        let one = self.subnet_range_name.is_none() || self.subnet_range_names.is_empty();
        faults.require(one, "spec.subnetRangeName", "subnetRangeNames is set too: keep one");
        let is_short = self.preemption_notice().is_some_and(|notice| notice <= LONGEST_NOTICE);
        let is_sound = is_short || self.preemption_notice_duration.is_none();
        faults.require(is_sound, "spec.preemptionNoticeDuration", "write a duration of at most 120s");
        let nests = self.advanced_machine_features.enable_nested_virtualization == Some(true);
        let problem = "a Confidential VM cannot have nested virtualization: keep one";
        faults.require(!nests || self.confidential_instance_type.is_none(), "spec.confidentialInstanceType", problem);
        faults
    }

    fn check_images(&self, faults: &mut Faults) {
        let terms = &self.image_selector_terms;
        let problem = "needs at least one term, such as `{family: ContainerOptimizedOS, version: latest}`";
        faults.require(!terms.is_empty(), "spec.imageSelectorTerms", problem);
        for (index, term) in terms.iter().enumerate() {
            let field = format!("spec.imageSelectorTerms[{index}]");
            let ImageTerm { id, alias, family, version, channel } = term;
            let ways = [id.is_some(), alias.is_some(), family.is_some()].into_iter().filter(|given| *given).count();
            faults.require(ways == 1, &field, "give exactly one of id, alias and family");
            let pins = usize::from(version.is_some()) + usize::from(channel.is_some());
            let problem = "a family needs either version or channel, and they need a family";
            faults.require(pins == usize::from(family.is_some()), &field, problem);

            let Some(Selection::Family { family, version, channel }) = term.selection() else { continue };
            let is_cos = family == Family::ContainerOptimizedOs;
            faults.require(
                is_cos || channel.is_none(),
                format_args!("{field}.channel"),
                "Ubuntu has none: give a version",
            );
            if let Some(version) = version {
                let field = format!("{field}.{}", if alias.is_some() { "alias" } else { "version" });
                check_form(faults, &field, version, if is_cos { COS_VERSION } else { UBUNTU_VERSION });
            }
            let (own, classes) = (family.image_family(), self.family());
            let problem = format!("is for {own}, but the class is for {classes}: keep to one family in a class");
            faults.require(own == classes, &field, problem);
        }
        let lacks_driver = self.family() == ImageFamily::Ubuntu && self.gpu_driver() == GpuDriver::Latest;
        faults.require(!lacks_driver, "spec.gpuDriverVersion", "latest needs ContainerOptimizedOS: write default");
    }

    fn check_disks(&self, faults: &mut Faults) {
        use DiskCategory::*;
        let (mut names, mut has_boot) = (BTreeSet::new(), false);
        for (index, disk) in self.disks.iter().enumerate() {
            let field = |name: &str| format!("spec.disks[{index}].{name}");
            let is = |categories: &[DiskCategory]| disk.category.is_some_and(|own| categories.contains(&own));
            faults.require(!(has_boot && disk.boot), field("boot"), "is set twice: keep one");
            has_boot |= disk.boot;
            let is_sized = disk.boot || disk.size_gib.is_some() || disk.secondary_boot_image.is_some();
            faults.require(is_sized, field("sizeGiB"), "a data disk needs one: write 100, say");
            let boots = !disk.boot || !is(&[HyperdiskExtreme, HyperdiskMl, HyperdiskThroughput]);
            faults.require(boots, field("category"), "cannot boot a VM: write hyperdisk-balanced or pd-balanced, say");
            if let Some(name) = &disk.device_name {
                faults.require(!disk.boot, field("deviceName"), "only a data disk takes one: remove it");
                faults.require(names.insert(name), field("deviceName"), "is listed twice: choose another");
                let is_own = OWN_DEVICES.iter().any(|prefix| name.starts_with(prefix));
                faults.require(
                    !is_own,
                    field("deviceName"),
                    "starts as the names that Google gives do: choose another",
                );
            }
            let has_key = disk.kms_key_name.is_some() || disk.kms_key_service_account.is_none();
            faults.require(has_key, field("kmsKeyServiceAccount"), "give a kmsKeyName, or remove it");

            let is_balanced = is(&[HyperdiskBalanced, HyperdiskBalancedHighAvailability]);
            for (name, amount, others) in [
                ("provisionedIOPS", disk.provisioned_iops, [PdExtreme, HyperdiskExtreme]),
                ("provisionedThroughput", disk.provisioned_throughput, [HyperdiskThroughput, HyperdiskMl]),
            ] {
                let Some(amount) = amount else { continue };
                let problem = format!("needs the category {HyperdiskBalanced}, {} or {}", others[0], others[1]);
                faults.require(is_balanced || is(&others), field(name), problem);
                faults.require(amount > 0, field(name), format_args!("is {amount}: write 1 or more"));
            }
            let is_paired = !is_balanced || disk.provisioned_iops.is_some() == disk.provisioned_throughput.is_some();
            faults.require(is_paired, field("provisionedIOPS"), "give both it and provisionedThroughput, or neither");
        }
    }

    fn check_maps(&self, faults: &mut Faults) {
        for (key, value) in &self.labels {
            let field = format!("spec.labels[{key}]");
            let is_sound = key.starts_with(char::is_alphabetic) && is_label(key) && is_label(value);
            let problem =
                "write up to 63 lower-case letters, digits, _ and - in each part, and start the key with a letter";
            faults.require(is_sound, &field, problem);
            let is_own = OWN_LABELS.iter().any(|prefix| key.starts_with(prefix));
            faults.require(!is_own, field, "this label is restricted, since Tenon knows its VMs by it: remove it");
        }
        for (key, value) in &self.resource_manager_tags {
            let field = format!("spec.resourceManagerTags[{key}]");
            check_form(faults, &field, key, TAG_KEY);
            check_form(faults, &field, value, TAG_VALUE);
        }
        let too_long = "is over Compute Engine's limit of 256 KiB: shorten it";
        for (key, value) in &self.metadata {
            let field = format!("spec.metadata[{key}]");
            check_form(faults, &field, key, METADATA_KEY);
            let is_own = key.starts_with("tenon-") || key == "created-by" || OWN_METADATA.contains(&key.as_str());
            faults.require(!is_own, &field, "this key is restricted, since nodes join by it: remove it");
            faults.require(value.len() <= LONGEST_METADATA, field, too_long);
        }
        let fits = self.startup_script.as_ref().is_none_or(|script| script.len() <= LONGEST_METADATA);
        faults.require(fits, "spec.startupScript", too_long);
    }

    /// A kubelet that is given any of these does not start.
    fn check_kubelet(&self, faults: &mut Faults) {
        let kubelet = &self.kubelet_configuration;
        let field = |name: &str| format!("spec.kubeletConfiguration.{name}");
        kubelet.common().check(faults, "kubeletConfiguration");
        let is_parallel = kubelet.max_parallel_image_pulls.is_some_and(|most| most > 1);
        let may_be = kubelet.serialize_image_pulls == Some(false);
        faults.require(!is_parallel || may_be, field("maxParallelImagePulls"), "set serializeImagePulls to false");
        let swaps = kubelet.memory_swap.as_ref().and_then(|swap| swap.swap_behavior) == Some(SwapBehavior::LimitedSwap);
        faults.require(!swaps || kubelet.fail_swap_on == Some(false), field("memorySwap"), "set failSwapOn to false");

        let [kube, system] = [&kubelet.kube_reserved, &kubelet.system_reserved]
            .map(|reserved| reserved.get(CPU).and_then(|amount| amount.parse::<Quantity>().ok()));
        let reserves = kube != Some(Quantity::ZERO) || system > Some(Quantity::ZERO);
        let is_static = kubelet.cpu_manager_policy == Some(CpuManagerPolicy::Static);
        faults.require(!is_static || reserves, field("cpuManagerPolicy"), "static needs some cpu in kubeReserved");

        let critical = "shutdownGracePeriodCriticalPods";
        let periods = [
            ("shutdownGracePeriod", &kubelet.shutdown_grace_period),
            (critical, &kubelet.shutdown_grace_period_critical_pods),
        ];
        let [whole, part] = periods.map(|(name, text)| {
            let period = parse_go_duration(text.as_ref()?);
            faults.require(period.is_some(), field(name), "write a duration, such as 30s");
            period
        });
        faults.require(part <= whole, field(critical), "give a shutdownGracePeriod that is at least as long");
    }
}

fn check_bounds(faults: &mut Faults, spec: &Value) {
    check_numbers(faults, spec, &NUMBERS);
    for (path, most) in COUNTS {
        for (field, own) in values_at(spec, path) {
            let count = own.as_array().map(Vec::len).or(own.as_object().map(|map| map.len()));
            faults.at_most(&field, count.unwrap_or_default(), most);
        }
    }
    for (path, form) in FORMS {
        for (field, text) in values_at(spec, path) {
            check_form(faults, &field, text.as_str().unwrap_or_default(), form);
        }
    }
    check_filled(faults, spec, &NAMES);
}

/// Compute Engine takes the letters of any script.
fn is_label(text: &str) -> bool {
    text.chars().count() <= 63 && text.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase() || "_-".contains(c))
}

fn check_form(faults: &mut Faults, field: &str, text: &str, (pattern, wanted): Form) {
    let matches = Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text));
    faults.require(matches, field, format_args!("{text:?} will not do: write {wanted}"));
}

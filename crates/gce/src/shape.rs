//! What Compute Engine says of a machine type.

use tenon_cloud::class::{Size, has_room};
use tenon_model::InstanceType;

use crate::class::{Confidential, GceNodeClassSpec};
use crate::{Joining, disks};

/// The families whose vCPUs are whole cores.
const UNTHREADED: [&str; 3] = ["t2d", "h3", "h4d"];
/// E2 and the AMD families, but for N4D, cannot run VMs of their own. Nor can Arm or memory-optimized machines.
const UNNESTED: [&str; 12] = ["e2", "n2d", "c2d", "c3d", "c4d", "t2d", "h4d", "g4", "m1", "m2", "m3", "m4"];

/// The facts of `machineTypes.list`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    /// Such as `n2-standard-4`.
    pub name: String,
    pub cpus: i64,
    pub memory_mib: i64,
    pub shared_core: bool,
    pub arm: bool,
    pub gpu: Option<Gpu>,
    /// Those that come with the type.
    pub local_ssds: i64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gpu {
    /// Such as `nvidia-l4`.
    pub name: String,
    pub count: i64,
}

/// What a node's size and labels depend on, besides its type and class.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Platform<'a> {
    pub joining: Joining,
    /// GKE's, such as `1.34.1-gke.123`.
    pub version: Option<&'a str>,
    pub vm_memory_overhead_percent: Option<f64>,
}

impl Shape {
    /// The type as a node of the class, with no offerings, unless the class cannot use it. The kubelet's `maxPods` is
    /// its `pods` capacity.
    pub fn instance_type(&self, spec: &GceNodeClassSpec, platform: &Platform) -> Option<InstanceType> {
        let Size { capacity, allocatable } = self.size(spec, platform);
        let (name, labels) = (self.name.as_str().into(), self.labels(spec, platform.joining));
        let own = InstanceType { name, labels, capacity, allocatable, ..InstanceType::default() };
        (self.has_hardware_for(spec) && has_room(&own.allocatable))
            .then(|| InstanceType { specialty: tenon_cloud::specialty_of(&own), ..own })
    }

    /// Such as `n2`.
    pub fn family(&self) -> &str {
        self.name.split('-').next().unwrap_or_default()
    }

    pub fn is_metal(&self) -> bool {
        self.name.split('-').any(|part| part == "metal")
    }

    pub(crate) fn local_gib(&self) -> i64 {
        let each = match (self.family(), self.is_metal()) {
            ("z3", true) => 6000,
            ("z3", false) | ("c4", true) => 3000,
            _ => 375,
        };
        self.local_ssds * each
    }

    /// Whether Compute Engine can move a running VM of the type to another host.
    #[cfg(any(feature = "sdk", test))]
    pub(crate) fn migrates(&self) -> bool {
        let has_too_much_ssd = self.family() == "z3" && self.local_gib() > 18 * 1024;
        !(self.gpu.is_some() || self.is_metal() || has_too_much_ssd || matches!(self.family(), "h3" | "h4d"))
    }

    pub(crate) fn has_hardware_for(&self, spec: &GceNodeClassSpec) -> bool {
        let (family, features) = (self.family(), &spec.advanced_machine_features);
        let is_confidential = |technology| match technology {
            Confidential::Sev => ["n2d", "c2d", "c3d", "c4d"].contains(&family),
            Confidential::SevSnp => family == "n2d",
            Confidential::Tdx => {
                self.name.starts_with("c3-standard-") && !self.is_metal() || self.name == "a3-highgpu-1g"
            }
        };
        let has_threads = !(self.arm || self.shared_core || self.is_metal() || UNTHREADED.contains(&family));
        let nests = !(self.arm || self.shared_core || UNNESTED.contains(&family));
        // A VM has an interface for each vCPU, and at least two.
        let interfaces = 1 + spec.network_config.additional_network_interfaces.len() as i64;
        disks::suit(self, spec)
            && spec.confidential_instance_type.is_none_or(is_confidential)
            && (features.threads_per_core.is_none() || has_threads && self.cpus > 1)
            && (features.enable_nested_virtualization != Some(true) || nests)
            && (spec.min_cpu_platform.is_none() || !(self.shared_core || family == "e2"))
            && (spec.gvnic.as_ref().is_none_or(|gvnic| gvnic.enabled) || self.has_virtio())
            && interfaces <= self.cpus.max(2)
    }

    /// The digit in the family's name.
    pub(crate) fn generation(&self) -> Option<u32> {
        self.family().chars().find_map(|c| c.to_digit(10))
    }

    fn has_virtio(&self) -> bool {
        !self.arm && self.generation().is_some_and(|generation| generation < 3)
    }
}

#[cfg(test)]
mod tests;

//! The labels of an EC2 node.

use tenon_model::labels::{ARCH, OS, REGION, WINDOWS_BUILD};
use tenon_model::{Catalog, Labels, Text};

use crate::{Family, IDENTITY, Shape};

pub const ZONE_ID: &str = "topology.k8s.aws/zone-id";
pub const TENANCY: &str = "karpenter.k8s.aws/instance-tenancy";
pub const HYPERVISOR: &str = "karpenter.k8s.aws/instance-hypervisor";
pub const LOCAL_NVME: &str = "karpenter.k8s.aws/instance-local-nvme";
pub const GPU_COUNT: &str = "karpenter.k8s.aws/instance-gpu-count";
pub const ACCELERATOR_COUNT: &str = "karpenter.k8s.aws/instance-accelerator-count";
pub const RESERVATION_ID: &str = "karpenter.k8s.aws/capacity-reservation-id";
pub const RESERVATION_TYPE: &str = "karpenter.k8s.aws/capacity-reservation-type";
pub const RESERVATION_INTERRUPTIBLE: &str = "karpenter.k8s.aws/capacity-reservation-interruptible";
pub const PLACEMENT_GROUP_ID: &str = "karpenter.k8s.aws/placement-group-id";
pub const PLACEMENT_GROUP_PARTITION: &str = "karpenter.k8s.aws/placement-group-partition";

/// Keys in the provider's domain that only some nodes have.
const OCCASIONAL: [&str; 15] = [
    "instance-ebs-bandwidth",
    "instance-network-bandwidth",
    "instance-local-nvme",
    "instance-gpu-name",
    "instance-gpu-manufacturer",
    "instance-gpu-count",
    "instance-gpu-memory",
    "instance-accelerator-name",
    "instance-accelerator-manufacturer",
    "instance-accelerator-count",
    "capacity-reservation-id",
    "capacity-reservation-type",
    "capacity-reservation-interruptible",
    "placement-group-id",
    "placement-group-partition",
];

fn key(name: &str) -> Text {
    format!("{}/{name}", IDENTITY.label_domain).into()
}

/// The catalog, knowing every EC2 label key. A pool may then rule out GPUs, say, though the catalog lists none.
pub fn with_ec2_keys(catalog: &Catalog) -> Catalog {
    let usual = Shape::default().labels("").into_keys();
    Catalog::with_keys(catalog.types().to_vec(), usual.chain(OCCASIONAL.map(key)).chain([ZONE_ID.into()]))
}

impl Shape {
    /// Those of a Linux node.
    pub(crate) fn labels(&self, region: &str) -> Labels {
        let (family, size) = self.name.split_once('.').unwrap_or((&self.name, ""));
        let (category, generation) = category_and_generation(family);
        let mut described = vec![
            ("family", family.to_string()),
            ("size", size.into()),
            ("category", category.into()),
            ("generation", generation.into()),
            ("capability-flex", family.contains("-flex").to_string()),
            ("cpu", self.cpus.to_string()),
            ("memory", self.memory_mib.to_string()),
            ("cpu-manufacturer", kebab(&self.cpu_maker)),
            ("cpu-sustained-clock-speed-mhz", self.clock_mhz.to_string()),
            ("hypervisor", self.hypervisor.clone()),
            ("encryption-in-transit-supported", self.encrypts_in_transit.to_string()),
            ("tenancy", "default".into()),
        ];
        let numbers = [
            ("ebs-bandwidth", self.ebs_mbps),
            ("network-bandwidth", self.network_mbps),
            ("local-nvme", self.local_gb.filter(|_| self.local_nvme)),
        ];
        described.extend(numbers.into_iter().filter_map(|(name, number)| Some((name, number?.to_string()))));
        if let [gpu] = &self.gpus[..] {
            described.extend([
                ("gpu-name", kebab(&gpu.name)),
                ("gpu-manufacturer", kebab(&gpu.maker)),
                ("gpu-count", gpu.count.to_string()),
                ("gpu-memory", gpu.memory_mib.to_string()),
            ]);
        }
        if let [accelerator] = &self.accelerators[..] {
            described.extend([
                ("accelerator-name", kebab(&accelerator.name)),
                ("accelerator-manufacturer", kebab(&accelerator.maker)),
                ("accelerator-count", accelerator.count.to_string()),
            ]);
        }
        let common = [(ARCH, if self.arm { "arm64" } else { "amd64" }), (OS, "linux"), (REGION, region)];
        let described = described.into_iter().map(|(name, value)| (key(&format!("instance-{name}")), value.into()));
        described.chain(common.map(|(key, value)| (key.into(), value.into()))).collect()
    }
}

impl Family {
    /// Turns a Linux node's labels into this family's.
    pub(crate) fn label(self, labels: &mut Labels) {
        if let Some(build) = self.windows_build() {
            labels.extend([(OS.into(), "windows".into()), (WINDOWS_BUILD.into(), build.into())]);
        }
    }
}

fn kebab(name: &str) -> String {
    name.to_lowercase().replace(' ', "-")
}

/// `m7i` is `m` and 7. In `u-6tb1`, the 6 is the memory and the generation is 1.
fn category_and_generation(family: &str) -> (&str, &str) {
    let (category, rest) = family.split_at(family.find(|c: char| !c.is_ascii_lowercase()).unwrap_or(family.len()));
    let rest = rest.strip_prefix('-').and_then(|rest| rest.split_once("tb")).map_or(rest, |(_, after)| after);
    (category, rest.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default())
}

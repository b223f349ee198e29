//! The labels of an EC2 node.

use std::sync::Arc;

use tenon_model::labels::{ARCH, OS, REGION};
use tenon_model::{Catalog, InstanceType, Labels, Text};

use crate::IDENTITY;
use crate::shape::{Device, Shape};

pub const ZONE_ID: &str = "topology.k8s.aws/zone-id";
pub const WINDOWS_BUILD: &str = "node.kubernetes.io/windows-build";
pub const TENANCY: &str = "karpenter.k8s.aws/instance-tenancy";
pub const GPU_COUNT: &str = "karpenter.k8s.aws/instance-gpu-count";
pub const ACCELERATOR_COUNT: &str = "karpenter.k8s.aws/instance-accelerator-count";
pub const RESERVATION_ID: &str = "karpenter.k8s.aws/capacity-reservation-id";
pub const RESERVATION_TYPE: &str = "karpenter.k8s.aws/capacity-reservation-type";
pub const RESERVATION_INTERRUPTIBLE: &str = "karpenter.k8s.aws/capacity-reservation-interruptible";
pub const PLACEMENT_GROUP_ID: &str = "karpenter.k8s.aws/placement-group-id";
pub const PLACEMENT_GROUP_PARTITION: &str = "karpenter.k8s.aws/placement-group-partition";

/// Keys in the provider's domain that only some nodes have.
const OCCASIONAL: [&str; 13] = [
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
    let mut labels = Shape::default().labels("");
    labels.extend(OCCASIONAL.map(key).into_iter().chain([ZONE_ID.into()]).map(|key| (key, Text::default())));
    Catalog::new(vec![Arc::new(InstanceType { labels, ..InstanceType::default() })])
        .with_types(catalog.types().to_vec())
}

impl Shape {
    pub fn labels(&self, region: &str) -> Labels {
        let (category, rest) = self.family.split_at(self.family.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let mut described = vec![
            ("family", self.family.to_string()),
            ("size", self.size.into()),
            ("category", category.into()),
            ("generation", rest.chars().take_while(char::is_ascii_digit).collect()),
            ("capability-flex", self.family.contains("-flex").to_string()),
            ("cpu", self.cpus.to_string()),
            ("memory", self.memory_mib.to_string()),
            ("cpu-manufacturer", self.cpu_maker.into()),
            ("cpu-sustained-clock-speed-mhz", self.clock_mhz.to_string()),
            ("hypervisor", if self.size.starts_with("metal") { "" } else { "nitro" }.into()),
            ("encryption-in-transit-supported", self.encrypts_in_transit.to_string()),
            ("ebs-bandwidth", self.ebs_mbps.to_string()),
            ("network-bandwidth", self.network_mbps.to_string()),
            ("tenancy", "default".into()),
        ];
        described.extend(self.local_nvme_gb.map(|size| ("local-nvme", size.to_string())));
        match self.device {
            Some(Device::Nvidia { name, count, memory_mib }) => described.extend([
                ("gpu-name", name.into()),
                ("gpu-manufacturer", "nvidia".into()),
                ("gpu-count", count.to_string()),
                ("gpu-memory", memory_mib.to_string()),
            ]),
            Some(Device::Neuron { name, count, .. }) => described.extend([
                ("accelerator-name", name.into()),
                ("accelerator-manufacturer", "aws".into()),
                ("accelerator-count", count.to_string()),
            ]),
            None => {}
        }
        let common = [(ARCH, if self.arm { "arm64" } else { "amd64" }), (OS, "linux"), (REGION, region)];
        let described = described.into_iter().map(|(name, value)| (key(&format!("instance-{name}")), value.into()));
        described.chain(common.map(|(key, value)| (key.into(), value.into()))).collect()
    }
}

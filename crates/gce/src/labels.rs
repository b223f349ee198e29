//! The labels of a Compute Engine node.

use tenon_model::labels::{ARCH, OS, REGION, SPOT};
use tenon_model::{Catalog, Labels, Offering, Text};

use crate::class::{DiskCategory, GceNodeClassSpec};
use crate::{Gpu, IDENTITY, Joining, Shape, disks, region_of};

pub const ZONE_ID: &str = "topology.k8s.gcp/zone-id";
pub const CPU: &str = "karpenter.k8s.gcp/instance-cpu";
pub const MEMORY: &str = "karpenter.k8s.gcp/instance-memory";
pub const GPU_COUNT: &str = "karpenter.k8s.gcp/instance-gpu-count";
pub const RESERVATION_ID: &str = "karpenter.k8s.gcp/capacity-reservation-id";

pub(crate) const GKE_DOMAIN: &str = "cloud.google.com/";
pub const GKE_SPOT: &str = "cloud.google.com/gke-spot";
const GKE_PROVISIONING: &str = "cloud.google.com/gke-provisioning";
pub const GKE_OS: &str = "cloud.google.com/gke-os-distribution";
const GKE_ACCELERATOR: &str = "cloud.google.com/gke-accelerator";
pub const GKE_GPU_DRIVER: &str = "cloud.google.com/gke-gpu-driver-version";
const GKE_FAMILY: &str = "cloud.google.com/machine-family";
const GKE_CPUS: &str = "cloud.google.com/gke-cpu-scaling-level";

/// The memory of each GPU, in GiB.
const GPU_MEMORY: [(&str, i64); 8] = [
    ("nvidia-l4", 24),
    ("nvidia-tesla-a100", 40),
    ("nvidia-a100-80gb", 80),
    ("nvidia-h100-80gb", 80),
    ("nvidia-h100-mega-80gb", 80),
    ("nvidia-h200-141gb", 141),
    ("nvidia-b200", 180),
    ("nvidia-rtx-pro-6000", 96),
];

fn key(name: &str) -> Text {
    format!("{}/instance-{name}", IDENTITY.label_domain).into()
}

fn disk_key(category: DiskCategory) -> Text {
    format!("disk-type.gke.io/{category}").into()
}

/// An offering that is on sale, with the labels that follow from its zone and capacity type.
pub fn offering(zone: &str, capacity_type: &str, price: f64, joining: Joining) -> Offering {
    let mut labels = vec![(ZONE_ID, zone), (REGION, region_of(zone))];
    match joining {
        Joining::Gke if capacity_type == SPOT => labels.extend([(GKE_SPOT, "true"), (GKE_PROVISIONING, "spot")]),
        Joining::Gke => labels.push((GKE_PROVISIONING, "standard")),
        Joining::SelfManaged => {}
    }
    let labels = labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
    Offering { zone: zone.into(), capacity_type: capacity_type.into(), price, available: true, labels, stock: None }
}

/// The catalog, knowing every key in the provider's domain. A pool may then rule out GPUs, say, though the catalog
/// lists none.
pub fn with_gce_keys(catalog: &Catalog) -> Catalog {
    let gpu = Some(Gpu { name: "nvidia-l4".into(), count: 1 });
    let shape = Shape { name: "g2-standard-4".into(), gpu, ..Shape::default() };
    let of_types = shape.labels(&GceNodeClassSpec::default(), Joining::SelfManaged).into_keys();
    Catalog::with_keys(catalog.types().to_vec(), of_types.chain([ZONE_ID, RESERVATION_ID].map(Text::from)))
}

impl Shape {
    pub(crate) fn labels(&self, spec: &GceNodeClassSpec, joining: Joining) -> Labels {
        // `c3-standard-4-lssd` has the shape standard and the size 4. `e2-medium` has medium for both.
        let mut parts = self.name.split('-').skip(1);
        let shape = parts.next().unwrap_or_default();
        let mut described = vec![
            ("family", self.family().to_string()),
            ("shape", shape.into()),
            ("size", parts.next().unwrap_or(shape).into()),
            ("cpu", self.cpus.to_string()),
            ("memory", self.memory_mib.to_string()),
            ("bare-metal", self.is_metal().to_string()),
            ("local-ssd-count", self.local_ssds.to_string()),
        ];
        described.extend(self.generation().map(|generation| ("generation", generation.to_string())));
        if let Some(Gpu { name, count }) = &self.gpu {
            let maker = name.split('-').next().unwrap_or_default();
            described.extend([
                ("gpu-name", name.clone()),
                ("gpu-manufacturer", maker.into()),
                ("gpu-count", count.to_string()),
            ]);
            let memory = GPU_MEMORY.iter().find(|(known, _)| known == name);
            described.extend(memory.map(|(_, gib)| ("gpu-memory", (gib * 1024).to_string())));
        }

        let cpus = self.cpus.to_string();
        let mut common = vec![(ARCH, if self.arm { "arm64" } else { "amd64" }), (OS, "linux")];
        if joining == Joining::Gke {
            common.extend([(GKE_FAMILY, self.family()), (GKE_OS, spec.family().distribution()), (GKE_CPUS, &*cpus)]);
            if let Some(gpu) = &self.gpu {
                common.extend([(GKE_ACCELERATOR, &*gpu.name), (GKE_GPU_DRIVER, spec.gpu_driver().as_str())]);
            }
        }
        let mut labels: Labels = described.into_iter().map(|(name, value)| (key(name), value.into())).collect();
        labels.extend(common.into_iter().map(|(key, value)| (key.into(), value.into())));
        labels.extend(disks::attachable(self).map(|category| (disk_key(category), "true".into())));
        labels
    }
}

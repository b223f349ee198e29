//! The hash of the settings that a running VM cannot take up.

use tenon_cloud::ClassStamp;

use super::{GceNodeClassSpec, GpuDriver, LocalSsdMode};

/// The version is never Karpenter's, so its claims are restamped and not replaced.
pub const STAMP: ClassStamp = ClassStamp {
    hash_key: "karpenter.k8s.gcp/gcenodeclass-hash",
    version_key: "karpenter.k8s.gcp/gcenodeclass-hash-version",
    version: "tenon-v1",
};

impl GceNodeClassSpec {
    /// Image terms are left out: they drift a claim only when they stop selecting what it has. A default hashes the
    /// same whether or not it is written, since Karpenter's CRD fills some in.
    pub fn hash(&self) -> String {
        let mut hashed = Self {
            image_selector_terms: Vec::new(),
            image_family: Some(self.family()),
            disks: self.all_disks(),
            subnet_range_name: self.pod_range().map(Into::into),
            subnet_range_names: Vec::new(),
            gpu_driver_version: self.gpu_driver_version.filter(|driver| *driver != GpuDriver::Default),
            local_ssd_mode: self.local_ssd_mode.filter(|mode| *mode != LocalSsdMode::RawBlock),
            ..self.clone()
        };
        hashed.network_tags.sort();
        tenon_cloud::class::hash(&hashed)
    }
}

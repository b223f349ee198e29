//! The hash of the settings that a running instance cannot take up.

use tenon_cloud::ClassStamp;

use super::Ec2NodeClassSpec;

/// The version is never Karpenter's, so its claims are restamped and not replaced.
pub const STAMP: ClassStamp = ClassStamp {
    hash_key: "karpenter.k8s.aws/ec2nodeclass-hash",
    version_key: "karpenter.k8s.aws/ec2nodeclass-hash-version",
    version: "tenon-v1",
};

impl Ec2NodeClassSpec {
    /// Selectors are left out: they drift a claim only when they stop selecting what it has.
    pub fn hash(&self) -> String {
        let mut hashed = Self {
            subnet_selector_terms: Vec::new(),
            security_group_selector_terms: Vec::new(),
            ami_selector_terms: Vec::new(),
            capacity_reservation_selector_terms: Vec::new(),
            placement_group_selector: None,
            ip_prefix_count: None,
            ami_family: Some(self.family()),
            ..self.clone()
        };
        hashed.block_device_mappings.sort_by(|a, b| a.device_name.cmp(&b.device_name));
        hashed.network_interfaces.sort_by_key(|interface| (interface.network_card_index, interface.device_index));
        tenon_cloud::class::hash(&hashed)
    }
}

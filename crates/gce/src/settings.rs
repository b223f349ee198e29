//! The provider's settings.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub project: String,
    pub cluster_name: String,
    /// A region or a zone.
    pub cluster_location: String,
    /// Where GKE's API knows the cluster, if that is not `cluster_location`.
    pub node_location: Option<String>,
    pub joining: Joining,
    /// The GKE node pool whose bootstrap data is borrowed.
    pub template_pool: Option<String>,
    /// For the VMs of a class that names none.
    pub service_account: Option<String>,
    /// The share of a machine's memory that never reaches the kubelet: 0.07 is 7%. Without it, a formula is used.
    pub vm_memory_overhead_percent: Option<f64>,
    /// Stands in for the Compute, Container and Billing APIs.
    pub endpoint: Option<String>,
    /// No credentials are loaded.
    pub anonymous: bool,
}

/// How a VM becomes a Node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Joining {
    #[default]
    Gke,
    SelfManaged,
}

impl Settings {
    pub fn region(&self) -> &str {
        region_of(&self.cluster_location)
    }

    /// The location in the GKE cluster's resource name.
    pub fn gke_location(&self) -> &str {
        self.node_location.as_deref().unwrap_or(&self.cluster_location)
    }
}

/// `us-central1` for that region, and for its zone `us-central1-a`.
pub fn region_of(location: &str) -> &str {
    location.match_indices('-').nth(1).map_or(location, |(end, _)| &location[..end])
}

//! The provider's settings.

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub cluster_name: String,
    /// Without it, EKS is asked.
    pub cluster_endpoint: Option<String>,
    /// In base64.
    pub cluster_ca_bundle: Option<String>,
    /// The name of an SQS queue.
    pub interruption_queue: Option<String>,
    /// The Pricing and IAM APIs are out of reach.
    pub isolated_vpc: bool,
    /// A class is Ready without a trial of the calls that launch.
    pub disable_dry_run: bool,
    /// The share of a machine's memory that never reaches the kubelet: 0.075 is 7.5%.
    pub vm_memory_overhead_percent: f64,
    /// Network interfaces that give no addresses to pods.
    pub reserved_enis: i64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cluster_name: String::new(),
            cluster_endpoint: None,
            cluster_ca_bundle: None,
            interruption_queue: None,
            isolated_vpc: false,
            disable_dry_run: false,
            vm_memory_overhead_percent: 0.075,
            reserved_enis: 0,
        }
    }
}

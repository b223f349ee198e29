//! The settings that both clouds take, under Karpenter's names.

use crate::BadInput;
use crate::values::{given, set_flags};

#[derive(clap::Args)]
#[command(next_help_heading = "With --provider aws or gce")]
pub(super) struct CloudArgs {
    /// The cluster's name in EKS or GKE, and in the tags or labels of its machines
    #[arg(long, env, value_name = "NAME")]
    cluster_name: Option<String>,
    /// The share of a machine's memory that never reaches the kubelet [default: 0.075 on EC2, else by formula]
    #[arg(long, env, value_name = "SHARE", value_parser = share)]
    pub vm_memory_overhead_percent: Option<f64>,
}

impl CloudArgs {
    pub fn cluster_name(&self, provider: &str) -> Result<String, BadInput> {
        given(&self.cluster_name).ok_or_else(|| {
            BadInput::new(format!(
                "--provider {provider} needs the cluster's name: give --cluster-name or CLUSTER_NAME"
            ))
        })
    }

    /// The flags that were given.
    pub fn given(&self) -> Vec<&'static str> {
        set_flags([
            ("cluster-name", self.cluster_name.is_some()),
            ("vm-memory-overhead-percent", self.vm_memory_overhead_percent.is_some()),
        ])
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..1.0).contains(share)).ok_or("write a share below 1: 0.075 is 7.5%")
}

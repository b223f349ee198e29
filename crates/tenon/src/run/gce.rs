//! The daemon's settings for `--provider gce`, under Karpenter's names.

use tenon_gce::{Joining, Settings};

use super::cloud::CloudArgs;
use crate::BadInput;
use crate::project::{ProjectArgs, location};
use crate::values::{given, set_flags};

#[derive(clap::Args)]
#[command(next_help_heading = "With --provider gce")]
pub(super) struct GceArgs {
    /// Where GKE knows the cluster, if --cluster-location is the region of a zonal one
    #[arg(long, env, value_name = "LOCATION")]
    node_location: Option<String>,
    /// The GKE node pool whose bootstrap data new nodes borrow [default: one that is running]
    #[arg(long, env, value_name = "NAME")]
    default_nodepool_template_name: Option<String>,
    /// The service account of VMs whose class names none
    #[arg(long, env, value_name = "EMAIL")]
    default_nodepool_service_account: Option<String>,
}

impl GceArgs {
    pub fn settings(&self, project: &ProjectArgs, cloud: &CloudArgs) -> Result<Settings, BadInput> {
        let settings = Settings {
            cluster_name: cloud.cluster_name("gce")?,
            node_location: location(&self.node_location, "--node-location")?,
            template_pool: given(&self.default_nodepool_template_name),
            service_account: given(&self.default_nodepool_service_account),
            vm_memory_overhead_percent: cloud.vm_memory_overhead_percent,
            ..project.settings()?
        };
        // It is a label's value, and two clusters must never share one.
        let name = &settings.cluster_name;
        if name.len() > 63 || !name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-') {
            return Err(BadInput::new("--cluster-name takes at most 63 lower-case letters, digits and dashes"));
        }
        if tenon_gce::region_of(settings.gke_location()) != settings.region() {
            return Err(BadInput::new("--node-location and --cluster-location are in two regions: correct one"));
        }
        if settings.service_account.as_ref().is_some_and(|account| !account.contains('@')) {
            return Err(BadInput::new("--default-nodepool-service-account takes the account's email address"));
        }
        if settings.joining == Joining::SelfManaged && settings.template_pool.is_some() {
            return Err(BadInput::new(
                "a self-managed cluster has no GKE pool: leave out --default-nodepool-template-name",
            ));
        }
        Ok(settings)
    }

    /// The flags that were given.
    pub fn given(&self) -> Vec<&'static str> {
        set_flags([
            ("node-location", self.node_location.is_some()),
            ("default-nodepool-template-name", self.default_nodepool_template_name.is_some()),
            ("default-nodepool-service-account", self.default_nodepool_service_account.is_some()),
        ])
    }
}

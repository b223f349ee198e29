//! The settings of `--provider aws`, under Karpenter's names.

use tenon_aws::Settings;

use super::cloud::CloudArgs;
use crate::BadInput;
use crate::values::{given, set_flags, switch};

#[derive(clap::Args)]
#[command(next_help_heading = "With --provider aws")]
pub(super) struct AwsArgs {
    /// Where new nodes reach the API server [default: as EKS says]
    #[arg(long, env, value_name = "URL")]
    cluster_endpoint: Option<String>,
    /// The API server's certificate authority, in base64 [default: the cluster's]
    #[arg(long, env, value_name = "BASE64", hide_env_values = true)]
    cluster_ca_bundle: Option<String>,
    /// The SQS queue that receives EC2's warnings
    #[arg(long, env, value_name = "NAME")]
    interruption_queue: Option<String>,
    /// Do without the Pricing API and the collection of instance profiles
    #[arg(long, env, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", value_parser = switch)]
    isolated_vpc: Option<bool>,
    /// Call a class Ready without trying out the calls that launch
    #[arg(long, env, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", value_parser = switch)]
    disable_dry_run: Option<bool>,
    /// Network interfaces that give no addresses to pods [default: 0]
    #[arg(long, env, value_name = "N")]
    reserved_enis: Option<u16>,
}

impl AwsArgs {
    pub fn settings(&self, cloud: &CloudArgs) -> Result<Settings, BadInput> {
        let cluster_name = cloud.cluster_name("aws")?;
        if !cluster_name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
            return Err(BadInput::new("--cluster-name takes letters, digits, - _ and .: give the name, not the ARN"));
        }
        let cluster_endpoint = given(&self.cluster_endpoint);
        if cluster_endpoint.as_ref().is_some_and(|url| !url.starts_with("https://")) {
            return Err(BadInput::new("--cluster-endpoint is a URL: begin it with https://"));
        }
        let usual = Settings::default();
        Ok(Settings {
            cluster_name,
            cluster_endpoint,
            cluster_ca_bundle: given(&self.cluster_ca_bundle),
            interruption_queue: given(&self.interruption_queue),
            isolated_vpc: self.isolated_vpc.unwrap_or(usual.isolated_vpc),
            disable_dry_run: self.disable_dry_run.unwrap_or(usual.disable_dry_run),
            vm_memory_overhead_percent: cloud.vm_memory_overhead_percent.unwrap_or(usual.vm_memory_overhead_percent),
            reserved_enis: self.reserved_enis.map_or(usual.reserved_enis, i64::from),
        })
    }

    /// The flags that were given.
    pub fn given(&self) -> Vec<&'static str> {
        set_flags([
            ("cluster-endpoint", self.cluster_endpoint.is_some()),
            ("cluster-ca-bundle", self.cluster_ca_bundle.is_some()),
            ("interruption-queue", self.interruption_queue.is_some()),
            ("isolated-vpc", self.isolated_vpc.is_some()),
            ("disable-dry-run", self.disable_dry_run.is_some()),
            ("reserved-enis", self.reserved_enis.is_some()),
        ])
    }
}

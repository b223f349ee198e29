//! The flags of `tenon run`. Each can be given in the environment too, as Karpenter's can.

use std::net::IpAddr;
use std::time::Duration;

use clap::{Arg, ArgMatches, Command, value_parser};
use tenon_cloud::Config;
use tenon_controller::leadership::{Election, LEASE_NAME, Role};
use tenon_controller::{BatchWindow, Settings};
use tenon_model::Policy;
use tracing::level_filters::LevelFilter;

use super::aws::AwsArgs;
use super::cloud::CloudArgs;
use super::gce::GceArgs;
use crate::policy::PolicyArgs;
use crate::setup::{ProviderName, SetupArgs};
use crate::values::switch;

#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub(super) setup: SetupArgs,
    /// The address of both ports [default: every interface]
    #[arg(long, env, value_name = "IP")]
    pub(super) bind_address: Option<IpAddr>,
    /// The port of /metrics
    #[arg(long, env, value_name = "PORT", default_value_t = 8080)]
    pub(super) metrics_port: u16,
    /// The port of /healthz and /readyz
    #[arg(long, env, value_name = "PORT", default_value_t = 8081)]
    pub(super) health_probe_port: u16,
    /// Export no series of single nodes, pods, claims and pools
    #[arg(long, env, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", value_parser = switch)]
    disable_cluster_state_observability: Option<bool>,
    /// Requests a second to the API server
    #[arg(long, env, value_name = "N", default_value_t = 200, value_parser = value_parser!(u32).range(1..))]
    pub(super) kube_client_qps: u32,
    /// Requests that may be sent at once beyond that rate
    #[arg(long, env, value_name = "N", default_value_t = 300, value_parser = value_parser!(u32).range(1..))]
    pub(super) kube_client_burst: u32,
    /// Plan once no pod has arrived for this long [default: adapts, from 10ms]
    #[arg(long, env, value_name = "DURATION", value_parser = duration)]
    batch_idle_duration: Option<Duration>,
    /// Plan at the latest this long after a batch's first pod [default: 10s, or 20s while more are due]
    #[arg(long, env, value_name = "DURATION", value_parser = duration)]
    batch_max_duration: Option<Duration>,
    /// Give up on a claim whose machine cannot be launched
    #[arg(long, env, value_name = "DURATION", default_value = "5m", value_parser = timeout)]
    launch_timeout: Duration,
    /// Replace a machine that does not join the cluster
    #[arg(long, env, value_name = "DURATION", default_value = "15m", value_parser = timeout)]
    registration_timeout: Duration,
    #[command(flatten)]
    policy: PolicyArgs,
    /// Only read, and report what the fleet costs and what Tenon's would. It takes no Lease
    #[arg(long, env, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", value_parser = switch)]
    shadow: Option<bool>,
    /// Act without a Lease. Nothing then keeps a second autoscaler from acting too
    #[arg(long, env, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", value_parser = switch)]
    disable_leader_election: Option<bool>,
    /// The Lease that a leader holds
    #[arg(long, env, value_name = "NAME", default_value = LEASE_NAME, value_parser = lease)]
    leader_election_name: String,
    /// The UID of the daemon's pod, with which a restarted container takes its Lease back at once
    #[arg(long, env, value_name = "UID")]
    pod_uid: Option<String>,
    /// Where the Lease and the daemon's published state are [default: the pod's namespace, or the kubeconfig's]
    #[arg(long, env, value_name = "NAMESPACE", value_parser = namespace)]
    leader_election_namespace: Option<String>,
    /// debug, info, warn or error
    #[arg(long, env, value_name = "LEVEL", default_value = "info", value_parser = log_level)]
    pub(super) log_level: LevelFilter,
    #[command(flatten)]
    inert: Inert,
    #[command(flatten)]
    pub(super) cloud: CloudArgs,
    #[command(flatten)]
    pub(super) aws: AwsArgs,
    #[command(flatten)]
    pub(super) gce: GceArgs,
}

impl RunArgs {
    pub(super) fn settings(&self, config: Config, sample: bool) -> Settings {
        Settings {
            config,
            policy: self.policy.over(Policy::default()),
            overlays: self.policy.overlays().unwrap_or(true),
            gates: self.policy.gates_over(Default::default()),
            spot_to_spot: self.policy.spot_to_spot().unwrap_or(false),
            node_repair: self.policy.node_repair().unwrap_or(false),
            cluster_metrics: !self.disable_cluster_state_observability.unwrap_or(false),
            sample,
            role: self.role(),
            namespace: self.leader_election_namespace.clone().filter(|namespace| !namespace.is_empty()),
            batch: BatchWindow { idle: self.batch_idle_duration, max: self.batch_max_duration },
            launch_timeout: self.launch_timeout,
            registration_timeout: self.registration_timeout,
        }
    }

    pub(super) fn role(&self) -> Role {
        match (self.shadow, self.disable_leader_election) {
            (Some(true), _) => Role::Shadow,
            (_, Some(true)) => Role::Sole,
            _ => Role::Candidate(Election {
                lease: self.leader_election_name.clone(),
                host: std::env::var("HOSTNAME").unwrap_or_default(),
                pod_uid: self.pod_uid.clone().filter(|uid| !uid.is_empty()),
            }),
        }
    }

    /// The flags and gates that were given but change nothing.
    pub(super) fn without_effect(&self) -> Vec<String> {
        let gates = self.policy.inert_gates();
        let (aws, gce) = (self.aws.given(), [self.setup.project.given(), self.gce.given()].concat());
        let for_others = match self.setup.provider() {
            Some(ProviderName::Aws) => gce,
            Some(ProviderName::Gce) => aws,
            Some(ProviderName::Kwok) | None => [self.cloud.given(), aws, gce].concat(),
        };
        let flags = self.inert.0.iter().copied().chain(for_others).map(|flag| format!("--{flag}"));
        flags.chain(gates.map(|gate| format!("feature gate {gate}"))).collect()
    }
}

/// Those of Karpenter's other flags that were given. They are accepted so that its Deployment runs unchanged.
struct Inert(Vec<&'static str>);

const INERT: [(&str, &str); 22] = [
    ("ami-refresh-interval", "AMI_REFRESH_INTERVAL"),
    ("aws-feature-gates", "AWS_FEATURE_GATES"),
    ("cpu-requests", "CPU_REQUESTS"),
    ("disable-controller-warmup", "DISABLE_CONTROLLER_WARMUP"),
    ("eks-control-plane", "EKS_CONTROL_PLANE"),
    ("enable-profiling", "ENABLE_PROFILING"),
    ("enable-zonal-shift", "ENABLE_ZONAL_SHIFT"),
    ("ignore-dra-requests", "IGNORE_DRA_REQUESTS"),
    ("interruption", "INTERRUPTION"),
    ("ip-space-exhausted-ttl", "IP_SPACE_EXHAUSTED_TTL"),
    ("karpenter-service", "KARPENTER_SERVICE"),
    ("log-error-output-paths", "LOG_ERROR_OUTPUT_PATHS"),
    ("log-output-paths", "LOG_OUTPUT_PATHS"),
    ("memory-limit", "MEMORY_LIMIT"),
    ("node-creation", "NODE_CREATION"),
    ("provision-mode", "PROVISION_MODE"),
    ("quota-exceeded-ttl", "QUOTA_EXCEEDED_TTL"),
    ("scheduler-config", "SCHEDULER_CONFIG"),
    ("stockout-ttl", "STOCKOUT_TTL"),
    ("subnet-refresh-interval", "SUBNET_REFRESH_INTERVAL"),
    ("telemetry", "TELEMETRY"),
    ("unsupported-configuration-ttl", "UNSUPPORTED_CONFIGURATION_TTL"),
];

impl clap::Args for Inert {
    fn augment_args(command: Command) -> Command {
        let arg = |(flag, env)| Arg::new(flag).long(flag).env(env).num_args(0..=1).allow_negative_numbers(true);
        command.args(INERT.map(|names| arg(names).hide(true)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Inert {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(INERT.iter().map(|(flag, _)| *flag).filter(|flag| matches.contains_id(flag)).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    tenon_api::parse_go_duration(text).ok_or("write a number and its unit, such as 500ms, 10s or 1m30s")
}

fn timeout(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|length| !length.is_zero()).ok_or("no machine could meet it: write more than zero")
}

fn namespace(text: &str) -> Result<String, &'static str> {
    let plain = text.len() <= 63 && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    plain.then(|| text.into()).ok_or("a namespace has at most 63 lower-case letters, digits and dashes")
}

fn lease(text: &str) -> Result<String, &'static str> {
    let plain =
        text.len() <= 253 && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c));
    let name = if text.is_empty() { LEASE_NAME } else { text };
    plain.then(|| name.into()).ok_or("a Lease's name has at most 253 lower-case letters, digits, dashes and dots")
}

fn log_level(text: &str) -> Result<LevelFilter, &'static str> {
    match &*text.to_lowercase() {
        "debug" => Ok(LevelFilter::DEBUG),
        "info" | "" => Ok(LevelFilter::INFO),
        "warn" => Ok(LevelFilter::WARN),
        "error" => Ok(LevelFilter::ERROR),
        _ => Err("write debug, info, warn or error"),
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        args: RunArgs,
    }

    fn parse(flags: &str) -> Result<RunArgs, clap::Error> {
        Line::try_parse_from(format!("run --provider kwok {flags}").split_whitespace()).map(|line| line.args)
    }

    #[test]
    fn settings_without_effect_are_accepted_and_named() {
        let args = parse("--memory-limit -1 --enable-profiling --feature-gates NodeOverlay=false,Unheard=true");
        let args = args.unwrap();
        assert_eq!(args.without_effect(), ["--enable-profiling", "--memory-limit", "feature gate Unheard"]);
        assert!(!args.settings(Config::default(), false).overlays);
        assert_eq!(parse("--aws-feature-gates Some=true").unwrap().without_effect(), ["--aws-feature-gates"]);
    }

    #[test]
    fn compute_engines_settings_are_checked_before_any_call() {
        let settings = |flags: &str| {
            let args = parse(flags).unwrap();
            args.gce.settings(&args.setup.project, &args.cloud).map_err(|error| error.to_string())
        };
        let sound = "--project-id p --cluster-name c --cluster-location us-east1";
        let zonal = settings(&format!("{sound} --node-location us-east1-b")).unwrap();
        assert_eq!((zonal.region(), zonal.gke_location()), ("us-east1", "us-east1-b"));
        for (flags, fix) in [
            (sound.replace("id p", "id 123"), "not a name or a number"),
            (sound.replace("name c", "name Prod"), "lower-case"),
            (sound.replace("us-east1", "Iowa"), "such as us-central1"),
            (format!("{sound} --node-location us-west1-a"), "two regions"),
            (format!("{sound} --gce-anonymous"), "give --gce-endpoint"),
            (format!("{sound} --gce-endpoint http://127.0.0.1:1"), "add --gce-anonymous"),
            (format!("{sound} --gce-joining self-managed --default-nodepool-template-name a"), "no GKE pool"),
        ] {
            let message = settings(&flags).unwrap_err();
            assert!(message.contains(fix), "{flags}: {message}");
        }
    }

    #[test]
    fn gates_that_evict_are_off_until_they_are_given() {
        let gates = |flags: &str| {
            let args = parse(flags).unwrap();
            let settings = args.settings(Config::default(), false);
            (settings.spot_to_spot, settings.node_repair, args.without_effect().len())
        };
        assert_eq!(gates(""), (false, false, 0));
        assert_eq!(gates("--feature-gates SpotToSpotConsolidation=true"), (true, false, 0));
        assert_eq!(gates("--feature-gates NodeRepair=true"), (false, true, 0));
    }

    #[test]
    fn a_bad_value_is_refused_with_its_flag_and_the_fix() {
        for (flags, fix) in [
            ("--batch-idle-duration 5", "such as 500ms"),
            ("--launch-timeout 0s", "more than zero"),
            ("--feature-gates NodeOverlay", "NAME=true"),
            ("--leader-election-namespace a/b", "lower-case"),
            ("--vm-memory-overhead-percent 7.5", "0.075"),
            ("--log-level loud", "debug, info"),
            ("--min-values-policy Lax", "BestEffort"),
        ] {
            let message = parse(flags).err().unwrap().to_string();
            assert!(message.contains(flags.split(' ').next().unwrap()) && message.contains(fix), "{message}");
        }
    }
}

//! The kubelet's configuration file. Whatever decides a node's size is set here, so that it is the size planned.

use serde_json::{Map, Value, json};

use super::{Error, Node};
use crate::allocatable::{kube_reserved, max_pods};

pub(super) type Config = Map<String, Value>;

const EVICTION_HARD: &str = "evictionHard";
const SHUTDOWN: &str = "shutdownGracePeriod";
const SHUTDOWN_CRITICAL: &str = "shutdownGracePeriodCriticalPods";

/// The kubelet checks each group's settings against each other, or sums them. So where Tenon sets one of a group, none
/// is inherited.
const GROUPS: [&[&str]; 6] = [
    &["kubeReserved", "systemReserved", "reservedSystemCPUs", "reservedMemory", "memoryManagerPolicy"],
    &["maxPods", "podsPerCore"],
    &["evictionSoft", "evictionSoftGracePeriod"],
    &["imageGCHighThresholdPercent", "imageGCLowThresholdPercent"],
    &["serializeImagePulls", "maxParallelImagePulls"],
    &[SHUTDOWN, SHUTDOWN_CRITICAL, "shutdownGracePeriodByPodPriority"],
];

/// A flag wins over the file.
const FLAGS: [(&str, &str); 17] = [
    ("clusterDNS", "cluster-dns"),
    ("cpuCFSQuota", "cpu-cfs-quota"),
    ("cpuManagerPolicy", "cpu-manager-policy"),
    (EVICTION_HARD, "eviction-hard"),
    ("evictionMaxPodGracePeriod", "eviction-max-pod-grace-period"),
    ("evictionSoft", "eviction-soft"),
    ("evictionSoftGracePeriod", "eviction-soft-grace-period"),
    ("failSwapOn", "fail-swap-on"),
    ("imageGCHighThresholdPercent", "image-gc-high-threshold"),
    ("imageGCLowThresholdPercent", "image-gc-low-threshold"),
    ("kubeReserved", "kube-reserved"),
    ("memoryManagerPolicy", "memory-manager-policy"),
    ("podsPerCore", "pods-per-core"),
    ("reservedMemory", "reserved-memory"),
    ("reservedSystemCPUs", "reserved-cpus"),
    ("serializeImagePulls", "serialize-image-pulls"),
    ("systemReserved", "system-reserved"),
];

/// What Tenon and the class decide.
pub(super) fn settings(node: &Node) -> Config {
    let own = &node.spec.kubelet_configuration;
    let mut settings = object(json!(own));
    let mut thresholds = object(json!({"memory.available": "100Mi", "nodefs.available": "10%"}));
    thresholds.extend(object(json!(own.eviction_hard)));
    settings.extend(object(json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "maxPods": max_pods(node.shape, node.spec),
        "kubeReserved": kube_reserved(node.shape, node.spec, node.platform),
        EVICTION_HARD: thresholds,
    })));
    if node.spot && own.shutdown_grace_period.is_none() {
        // A preempted VM has 30 seconds.
        settings.insert(SHUTDOWN.into(), "30s".into());
        settings.entry(SHUTDOWN_CRITICAL).or_insert_with(|| "15s".into());
    }
    settings
}

/// A kubelet that is given some thresholds drops its defaults for the others. These are those.
pub(super) fn defaults() -> Config {
    object(json!({EVICTION_HARD: {"nodefs.inodesFree": "5%", "imagefs.available": "15%", "imagefs.inodesFree": "5%"}}))
}

pub(super) fn merged(mut inherited: Config, mut settings: Config) -> Config {
    let mut thresholds = object(inherited.remove(EVICTION_HARD).unwrap_or_default());
    thresholds.extend(object(settings.remove(EVICTION_HARD).unwrap_or_default()));
    inherited.retain(|field, _| !is_decided(field, &settings));
    if let Some(Value::Object(gates)) = inherited.get_mut("featureGates").filter(|_| settings.contains_key(SHUTDOWN)) {
        gates.remove("GracefulNodeShutdown");
    }
    inherited.extend(settings);
    inherited.insert(EVICTION_HARD.into(), thresholds.into());
    inherited
}

/// The flags that would undo `settings`.
pub(super) fn overriding_flags(settings: &Config) -> impl Iterator<Item = &'static str> {
    FLAGS.into_iter().filter(|(field, _)| is_decided(field, settings)).map(|(_, flag)| flag)
}

pub(super) fn yaml(config: &Config) -> Result<String, Error> {
    serde_saphyr::to_string(config).map_err(|_| Error::KubeletConfig)
}

fn is_decided(field: &str, settings: &Config) -> bool {
    let mut group = GROUPS.into_iter().filter(|group| group.contains(&field)).flatten();
    settings.contains_key(field) || group.any(|other| settings.contains_key(*other))
}

fn object(value: Value) -> Config {
    if let Value::Object(object) = value { object } else { Config::new() }
}

//! Annotations, labels, taints and the finalizer. Labels that scheduling depends on are in [`tenon_model::labels`].

/// The API group of NodePool, NodeClaim and NodeOverlay, and the domain of their labels.
pub const GROUP: &str = "karpenter.sh";
pub const FINALIZER: &str = "karpenter.sh/termination";

pub const UNREGISTERED_TAINT: &str = "karpenter.sh/unregistered";
pub const DISRUPTED_TAINT: &str = "karpenter.sh/disrupted";
/// A soft taint on the sources of later moves, so that evicted pods are not moved twice.
pub const NEXT_TAINT: &str = "tenon.sh/next";
pub const NOT_READY_TAINT: &str = "node.kubernetes.io/not-ready";
pub const UNREACHABLE_TAINT: &str = "node.kubernetes.io/unreachable";
pub const UNSCHEDULABLE_TAINT: &str = "node.kubernetes.io/unschedulable";
pub const UNINITIALIZED_TAINT: &str = "node.cloudprovider.kubernetes.io/uninitialized";

pub const DO_NOT_SYNC_TAINTS_LABEL: &str = "karpenter.sh/do-not-sync-taints";
pub const EXCLUDE_FROM_LOAD_BALANCERS_LABEL: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

pub const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
pub const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
pub const POOL_HASH: &str = "karpenter.sh/nodepool-hash";
pub const POOL_HASH_VERSION: &str = "karpenter.sh/nodepool-hash-version";
pub const TERMINATION_TIMESTAMP: &str = "karpenter.sh/nodeclaim-termination-timestamp";
pub const MIN_VALUES_RELAXED: &str = "karpenter.sh/nodeclaim-min-values-relaxed";
pub const PRICE_OVERLAY_APPLIED: &str = "karpenter.sh/price-overlay-applied";
pub const CAPACITY_OVERLAY_APPLIED: &str = "karpenter.sh/capacity-overlay-applied";

/// On a Node that Tenon has cordoned while it steers pods to it.
pub const HELD: &str = "tenon.sh/held";
/// On a claim: the machine to ask for first, as `TYPE/ZONE/CAPACITY-TYPE`.
pub const CHOICE: &str = "tenon.sh/choice";
/// On a claim: which try at a launch is open, in a form that its provider chooses.
pub const LAUNCH_ATTEMPT: &str = "tenon.sh/launch-attempt";
/// On a claim: what its machine costs by the hour.
pub const PRICE: &str = "tenon.sh/price";
/// On a claim: the pods that it was bought for, as comma-separated `namespace/name`.
pub const PODS: &str = "tenon.sh/pods";
/// On a claim: what it was bought to replace.
pub const REPLACES: &str = "tenon.sh/replaces";
/// On a pool: `act` or `observe`, in place of the configuration's `disruption`.
pub const DISRUPTION_MODE: &str = "tenon.sh/disruption";

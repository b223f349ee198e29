//! Why a node may not be disrupted.

use std::fmt;

use jiff::Timestamp;
use tenon_api::keys::{DO_NOT_DISRUPT, SAFE_TO_EVICT, SCALE_DOWN_DISABLED};
use tenon_model::{PodId, Text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hindrance {
    Leaving,
    NotInitialized,
    Held,
    NoPool,
    StaticPool,
    Wanted,
    Nominated { pod: PodId },
    Reserved { by: String },
    NodeDoNotDisrupt,
    ScaleDownDisabled,
    PodDoNotDisrupt { pod: PodId, until: Option<Timestamp> },
    NotSafeToEvict { pod: PodId },
    Budget { pod: PodId, budget: PodId },
    SeveralBudgets { pod: PodId, budgets: [PodId; 2] },
    ToleratesDisruption { pod: PodId, budget: Option<PodId> },
    Placeholder { pod: PodId },
    BarePod { pod: PodId },
    BlockedPod { pod: PodId, why: Text },
    Never,
    WhenEmpty,
    Unsettled { until: Timestamp },
    TakenOver { until: Timestamp },
    Rollout { pod: PodId },
    Paused { why: Text },
}

impl Hindrance {
    /// A name that scripts and metrics can rely on.
    pub fn rule(&self) -> &'static str {
        match self {
            Self::Leaving => "leaving",
            Self::NotInitialized => "not-initialized",
            Self::Held => "held",
            Self::NoPool => "no-pool",
            Self::StaticPool => "static-pool",
            Self::Wanted => "wanted",
            Self::Nominated { .. } => "nominated",
            Self::Reserved { .. } => "reserved",
            Self::NodeDoNotDisrupt => "node-do-not-disrupt",
            Self::ScaleDownDisabled => "scale-down-disabled",
            Self::PodDoNotDisrupt { .. } => "pod-do-not-disrupt",
            Self::NotSafeToEvict { .. } => "not-safe-to-evict",
            Self::Budget { .. } => "pdb",
            Self::SeveralBudgets { .. } => "several-pdbs",
            Self::ToleratesDisruption { .. } => "tolerates-disruption",
            Self::Placeholder { .. } => "placeholder",
            Self::BarePod { .. } => "bare-pod",
            Self::BlockedPod { .. } => "blocked-pod",
            Self::Never => "consolidate-never",
            Self::WhenEmpty => "when-empty",
            Self::Unsettled { .. } => "consolidate-after",
            Self::TakenOver { .. } => "taken-over",
            Self::Rollout { .. } => "rollout",
            Self::Paused { .. } => "paused",
        }
    }

    /// When time alone lifts it.
    pub fn until(&self) -> Option<Timestamp> {
        match self {
            Self::PodDoNotDisrupt { until, .. } => *until,
            Self::Unsettled { until } | Self::TakenOver { until } => Some(*until),
            _ => None,
        }
    }
}

impl fmt::Display for Hindrance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Leaving => write!(f, "it is already being removed"),
            Self::NotInitialized => write!(f, "it is not initialized yet"),
            Self::Held => write!(f, "it is held for the pods that it was bought for"),
            Self::NoPool => write!(f, "it belongs to no NodePool: delete its NodeClaim to remove it"),
            Self::StaticPool => write!(f, "its pool is static: lower spec.replicas to remove a node"),
            Self::Wanted => write!(f, "pods are planned onto it, or a move involves it"),
            Self::Nominated { pod } => write!(f, "{pod} is nominated to it"),
            Self::Reserved { by } => write!(f, "{by} holds room on it, and cannot move: wait for that to end"),
            Self::NodeDoNotDisrupt => write!(f, "it has {DO_NOT_DISRUPT}: remove the annotation to let it go"),
            Self::ScaleDownDisabled => write!(f, "it has {SCALE_DOWN_DISABLED}: remove the annotation to let it go"),
            Self::PodDoNotDisrupt { pod, until: Some(until) } => {
                write!(f, "{pod} has {DO_NOT_DISRUPT} until {until:.0}")
            }
            Self::PodDoNotDisrupt { pod, until: None } => {
                write!(f, "{pod} has {DO_NOT_DISRUPT}: remove the annotation, or wait for the pod to end")
            }
            Self::NotSafeToEvict { pod } => {
                write!(f, "{pod} has {SAFE_TO_EVICT}=false: remove the annotation, or wait for the pod to end")
            }
            Self::Budget { pod, budget } => {
                write!(f, "PodDisruptionBudget {budget} allows no eviction of {pod}: loosen it, or add ready replicas")
            }
            Self::SeveralBudgets { pod, budgets: [first, second] } => {
                write!(f, "{pod} is under the PodDisruptionBudgets {first} and {second}, ")?;
                write!(f, "and Kubernetes evicts no pod that has several: narrow their selectors")
            }
            Self::ToleratesDisruption { pod, budget } => {
                write!(f, "{pod} tolerates the disrupted taint, so it would end with the node")?;
                budget.iter().try_for_each(|budget| write!(f, " whatever PodDisruptionBudget {budget} allows"))?;
                write!(f, ": narrow its tolerations")
            }
            Self::Placeholder { pod } => write!(f, "{pod} holds room for a YuniKorn gang, and would not be recreated"),
            Self::BarePod { pod } => {
                write!(f, "no controller would recreate {pod}: annotate it {SAFE_TO_EVICT}=true to let it go")
            }
            Self::BlockedPod { pod, why } => write!(f, "no other node can be planned for {pod}: {why}"),
            Self::Never => write!(f, "its pool has consolidateAfter: Never"),
            Self::WhenEmpty => write!(f, "it has pods, and its pool has consolidationPolicy: WhenEmpty"),
            Self::Unsettled { until } => {
                write!(f, "its pods changed lately, and its pool's consolidateAfter runs until {until:.0}")
            }
            Self::TakenOver { until } => {
                write!(f, "Tenon took it over with its pods, and leaves them in peace until {until:.0}")
            }
            Self::Rollout { pod } => write!(f, "the workload of {pod} is rolling out or scaling up"),
            Self::Paused { why } => write!(f, "its pool's moves are paused: {why}"),
        }
    }
}

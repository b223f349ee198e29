//! Where a pod stands: whether it wants a node, and how a drain treats it.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use tenon_model::{Owner, Text};

use super::meta::DELETION_COST;
use super::{Pod, ToleratedEffect, Toleration, TolerationOperator, annotation};
use crate::duration::parse_go_duration;
use crate::keys::{DISRUPTED_TAINT, DO_NOT_DISRUPT, SAFE_TO_EVICT};

const DEFAULT_GRACE_SECONDS: i64 = 30;
/// How long past its deadline a terminating pod may hold up a drain.
const STUCK_AFTER_SECONDS: i64 = 60;

/// What the annotation `karpenter.sh/do-not-disrupt` does for a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Protection {
    None,
    /// It is neither `true` nor a positive duration, and protects nothing.
    Invalid,
    Until(Timestamp),
    /// It is `true`, or a duration on a pod that has not started.
    Indefinite,
}

/// How far a pod has come, as the Eviction API tells pods apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Pending,
    Unready,
    Ready,
}

/// The facts about a pod that has not ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodFacts {
    /// The node that it is bound to.
    pub node: Option<Text>,
    /// `None` once it is bound.
    pub nominated: Option<Text>,
    /// The node that a DaemonSet made it for, until it is bound.
    pub meant_for: Option<Text>,
    /// The scheduler has tried it.
    pub judged: bool,
    /// The scheduler found no node for it.
    pub unschedulable: bool,
    pub health: Health,
    pub created: Option<Timestamp>,
    pub traits: Arc<PodTraits>,
}

/// The facts that most pods have in common, so that they can share one copy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodTraits {
    pub gated: bool,
    pub default_scheduler: bool,
    pub critical: bool,
    /// A DaemonSet owns it.
    pub daemon: bool,
    /// Its Node owns it: it mirrors a static pod.
    pub mirror: bool,
    /// A StatefulSet owns it, so its successor is created only once it is gone.
    pub stateful: bool,
    /// No controller would create another.
    pub bare: bool,
    pub tolerates_disruption: bool,
    pub protection: Protection,
    /// Cluster Autoscaler's annotation, where it is `true` or `false`.
    pub safe_to_evict: Option<bool>,
    pub deletion_cost: i32,
    pub grace_period: Duration,
    /// When the grace period of its deletion ends.
    pub deletion: Option<Timestamp>,
}

impl Deref for PodFacts {
    type Target = PodTraits;

    fn deref(&self) -> &PodTraits {
        &self.traits
    }
}

impl PodFacts {
    pub fn is_active(&self) -> bool {
        self.deletion.is_none()
    }

    /// Whether it waits for a node and could use any, whatever the scheduler has said so far.
    pub fn wants_node(&self) -> bool {
        self.node.is_none() && self.is_active() && !(self.gated || self.daemon || self.mirror)
    }

    /// Whether it needs another node if its own goes.
    pub fn is_reschedulable(&self) -> bool {
        (self.is_active() || self.stateful) && !(self.daemon || self.mirror)
    }

    /// Whether a drain waits for it.
    pub fn is_drainable(&self, now: Timestamp) -> bool {
        let stuck = self.deletion.is_some_and(|deadline| now.as_second() - deadline.as_second() > STUCK_AFTER_SECONDS);
        !(self.tolerates_disruption || self.mirror || stuck)
    }

    pub fn is_protected(&self, now: Timestamp) -> bool {
        match self.protection {
            Protection::None | Protection::Invalid => false,
            Protection::Until(end) => self.is_active() && now < end,
            Protection::Indefinite => self.is_active(),
        }
    }

    pub fn is_evictable(&self, now: Timestamp) -> bool {
        self.is_active() && self.is_drainable(now) && !self.is_protected(now)
    }
}

impl Pod {
    /// A pod that has ended holds no room and needs no drain.
    pub fn has_ended(&self) -> bool {
        matches!(&*self.status.phase, "Succeeded" | "Failed")
    }

    fn controller(&self) -> Option<&OwnerReference> {
        let owners = self.metadata.owner_references.as_ref()?;
        owners.iter().find(|owner| owner.controller == Some(true)).or(owners.first())
    }

    pub fn owner(&self) -> Option<Owner> {
        self.controller().map(|owner| Owner { kind: owner.kind.as_str().into(), name: owner.name.as_str().into() })
    }

    pub fn facts(&self) -> PodFacts {
        let (spec, scheduled) = (&self.spec, self.status.condition("PodScheduled"));
        let given = |name: &str| Some(name).filter(|name| !name.is_empty()).map(Text::from);
        let owned_by = |kind: &str| self.controller().is_some_and(|owner| owner.kind == kind);
        let grace = spec.termination_grace_period_seconds.unwrap_or(DEFAULT_GRACE_SECONDS);
        let bound = !spec.node_name.is_empty();
        let traits = PodTraits {
            gated: !spec.scheduling_gates.is_empty(),
            default_scheduler: matches!(&*spec.scheduler_name, "" | "default-scheduler"),
            critical: system_priority(&spec.priority_class_name).is_some(),
            daemon: owned_by("DaemonSet"),
            mirror: owned_by("Node"),
            stateful: owned_by("StatefulSet"),
            bare: self.controller().is_none_or(|owner| owner.controller != Some(true)),
            tolerates_disruption: spec.tolerations.iter().any(tolerates_disruption),
            protection: self.protection(),
            safe_to_evict: annotation(&self.metadata, SAFE_TO_EVICT).and_then(|text| text.parse().ok()),
            deletion_cost: annotation(&self.metadata, DELETION_COST).and_then(|text| text.parse().ok()).unwrap_or(0),
            grace_period: Duration::from_secs(grace.try_into().unwrap_or(0)),
            deletion: self.metadata.deletion_timestamp.as_ref().map(|time| time.0),
        };
        PodFacts {
            node: given(&spec.node_name),
            nominated: given(&self.status.nominated_node_name).filter(|_| !bound),
            meant_for: self.named_node().filter(|_| !bound && owned_by("DaemonSet")),
            judged: bound || scheduled.is_some(),
            unschedulable: !bound && scheduled.is_some_and(|scheduled| scheduled.reason == "Unschedulable"),
            health: self.health(),
            created: self.metadata.creation_timestamp.as_ref().map(|time| time.0),
            traits: Arc::new(traits),
        }
    }

    /// The node that its affinity names, as the DaemonSet controller writes it.
    fn named_node(&self) -> Option<Text> {
        let term = self.spec.affinity.node_affinity.required.as_ref()?.node_selector_terms.first()?;
        term.match_fields.first()?.values.first().cloned()
    }

    fn health(&self) -> Health {
        match self.status.condition("Ready") {
            _ if self.status.phase == "Pending" => Health::Pending,
            Some(ready) if ready.status == "True" => Health::Ready,
            _ => Health::Unready,
        }
    }

    fn protection(&self) -> Protection {
        match annotation(&self.metadata, DO_NOT_DISRUPT) {
            None => Protection::None,
            Some("true") => Protection::Indefinite,
            Some(text) => {
                parse_go_duration(text).filter(|length| !length.is_zero()).map_or(Protection::Invalid, |length| {
                    let end = self.status.start_time.as_ref().and_then(|start| start.0.checked_add(length).ok());
                    end.map_or(Protection::Indefinite, Protection::Until)
                })
            }
        }
    }
}

/// The value of a PriorityClass that every cluster has.
pub(crate) fn system_priority(class: &str) -> Option<i32> {
    match class {
        "system-node-critical" => Some(2_000_001_000),
        "system-cluster-critical" => Some(2_000_000_000),
        _ => None,
    }
}

fn tolerates_disruption(toleration: &Toleration) -> bool {
    matches!(&*toleration.key, "" | DISRUPTED_TAINT)
        && matches!(toleration.effect, ToleratedEffect::Any | ToleratedEffect::NoSchedule)
        && (toleration.operator == TolerationOperator::Exists || toleration.value.is_empty())
}

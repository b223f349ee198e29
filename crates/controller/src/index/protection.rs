//! What a node and its pods may ask of whoever would disrupt them.

use std::sync::Arc;

use jiff::Timestamp;
use kube::ResourceExt;
use tenon_api::slim::Protection;
use tenon_api::{NodeClaim, keys, slim};
use tenon_model::disruption::Motive;

use super::{Hindrance, Index, PodRecord};
use crate::objects::is_set;

/// Whether pods' annotations and budgets give way, since the drain has a deadline that overrides them.
pub fn is_waived(claim: &NodeClaim, motive: Motive) -> bool {
    motive == Motive::Drifted && claim.spec.termination_grace_period.is_some()
}

impl Index {
    /// Once a move has `begun`, a PodDisruptionBudget that merely allows nothing at the moment is no hindrance.
    pub fn protection(
        &self,
        claim: &NodeClaim,
        node: &slim::Node,
        pods: &[Arc<PodRecord>],
        motive: Motive,
        begun: bool,
        now: Timestamp,
    ) -> Option<Hindrance> {
        if is_set(node.annotations(), keys::DO_NOT_DISRUPT) {
            return Some(Hindrance::NodeDoNotDisrupt);
        }
        if is_set(node.annotations(), keys::SCALE_DOWN_DISABLED) {
            return Some(Hindrance::ScaleDownDisabled);
        }
        if let Some(holder) = self.advance.holders_of(node.metadata.name.as_deref().unwrap_or_default()).next() {
            return Some(Hindrance::Reserved { by: holder.title() });
        }
        let waived = is_waived(claim, motive);
        pods.iter().filter(|pod| pod.is_active()).find_map(|pod| match unmovable(pod, motive) {
            None if !waived => annotated(pod, now).or_else(|| self.budgeted(pod, begun, now)),
            hindrance => hindrance,
        })
    }

    fn budgeted(&self, record: &PodRecord, begun: bool, now: Timestamp) -> Option<Hindrance> {
        // Daemons and static pods that no drain evicts are part of their node.
        if !record.is_drainable(now) && !record.is_reschedulable() {
            return None;
        }
        let pod = || record.pod.id.clone();
        match self.budgets_of(record)[..] {
            [] => None,
            [budget, ..] if record.tolerates_disruption => {
                Some(Hindrance::ToleratesDisruption { pod: pod(), budget: Some(budget.id.clone()) })
            }
            [budget] => (budget.refuses(record.health) && (budget.pins || !begun))
                .then(|| Hindrance::Budget { pod: pod(), budget: budget.id.clone() }),
            [first, second, ..] => {
                Some(Hindrance::SeveralBudgets { pod: pod(), budgets: [first.id.clone(), second.id.clone()] })
            }
        }
    }
}

/// Why it would have no successor on another node.
fn unmovable(record: &PodRecord, motive: Motive) -> Option<Hindrance> {
    let pod = || record.pod.id.clone();
    let lost = record.bare && record.safe_to_evict != Some(true) && !motive.is_rotation();
    match &record.pod.blocked {
        _ if record.is_placeholder() => Some(Hindrance::Placeholder { pod: pod() }),
        _ if !record.is_reschedulable() => None,
        Some(why) => Some(Hindrance::BlockedPod { pod: pod(), why: why.clone() }),
        None if lost => Some(Hindrance::BarePod { pod: pod() }),
        // No drain evicts it, so it would be down from the end of its node until that is noticed.
        None => (record.tolerates_disruption && !motive.is_rotation())
            .then(|| Hindrance::ToleratesDisruption { pod: pod(), budget: None }),
    }
}

fn annotated(record: &PodRecord, now: Timestamp) -> Option<Hindrance> {
    let pod = || record.pod.id.clone();
    if record.is_protected(now) {
        let until = if let Protection::Until(end) = record.protection { Some(end) } else { None };
        return Some(Hindrance::PodDoNotDisrupt { pod: pod(), until });
    }
    // Cluster Autoscaler reads its annotation on no daemon or static pod.
    (record.safe_to_evict == Some(false) && record.is_reschedulable()).then(|| Hindrance::NotSafeToEvict { pod: pod() })
}

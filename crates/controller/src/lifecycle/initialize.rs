//! Waiting for a registered node to become fit for the pods that it was bought for.

use std::time::Duration;

use kube::ResourceExt;
use serde_json::json;
use tenon_api::conditions::{CONSOLIDATABLE, INITIALIZED};
use tenon_api::{Conditioned, NodeClaim, Verdict, slim};
use tenon_model::labels;

use crate::clock::left_of_stamp;
use crate::context::Context;
use crate::error::Result;
use crate::objects::is_set;
use crate::queue::Next;
use crate::upkeep::consolidate_after;

/// Taints trail readiness by moments, which are not worth a write.
const SETTLING: Duration = Duration::from_secs(3);

pub(super) async fn initialize(context: &Context, claim: &NodeClaim, node: &slim::Node) -> Result<Next> {
    context.state().learn_from(&node.name_any());
    if let Some(waiting) = obstacle(claim, node) {
        let ready_since = node.condition("Ready").filter(|_| node.is_ready()).map(|ready| &ready.last_transition_time);
        if let Some(left) = ready_since.and_then(|since| left_of_stamp(since.as_ref(), SETTLING, context.clock.now())) {
            return Ok(Next::After(left));
        }
        context.set_condition(claim, INITIALIZED, waiting).await?;
        return Ok(Next::WhenWoken);
    }
    if !is_set(node.labels(), labels::INITIALIZED) {
        context.patch(node, json!({"metadata": {"labels": {labels::INITIALIZED: "true"}}})).await?;
    }
    let (now, wait) = (context.clock.now(), consolidate_after(&context.state().index, claim));
    let initialized = |claim: &mut NodeClaim| {
        claim.set_condition(INITIALIZED, Verdict::TRUE, now);
        // Upkeep would spend a write of its own on this.
        claim.amend_condition(CONSOLIDATABLE, (wait == Some(Duration::ZERO)).then_some(Verdict::TRUE), now);
    };
    context.edit_status(claim, initialized).await?;
    tracing::info!(claim = claim.name_any(), node = node.name_any(), "initialized");
    Ok(Next::WhenWoken)
}

pub(super) fn obstacle(claim: &NodeClaim, node: &slim::Node) -> Option<Verdict> {
    let taints = || node.spec.taints.iter();
    let is_missing = |name: &str| node.status.allocatable.get(name).milli() <= 0;
    let (reason, message) = if !node.is_ready() {
        ("NodeNotReady", "the node is not Ready".into())
    } else if let Some(taint) = taints().find(|taint| claim.spec.startup_taints.iter().any(|t| t.same_slot(taint))) {
        ("StartupTaintsExist", format!("the startup taint {} is still there", taint.to_model()))
    } else if let Some(taint) = taints().find(|taint| taint.is_ephemeral()) {
        ("KnownEphemeralTaintsExist", format!("the taint {} is still there", taint.to_model()))
    } else {
        let mut requests = claim.spec.resources.requests.iter();
        let (name, _) = requests.find(|(name, amount)| amount.milli() > 0 && is_missing(name))?;
        ("ResourceNotRegistered", format!("the node does not offer {name} yet"))
    };
    Some(Verdict::unknown_because(reason, message))
}

#[cfg(test)]
mod tests {
    use tenon_model::Quantity;

    use super::*;
    use crate::fixtures::{claim, node};

    #[test]
    fn startup_and_ephemeral_taints_delay_a_node_but_its_own_and_the_hold_do_not() {
        for (taint, delays) in [
            ("agent:NoSchedule", true),
            ("node.kubernetes.io/not-ready:NoSchedule", true),
            ("dedicated=web:NoSchedule", false),
            ("node.kubernetes.io/unschedulable:NoSchedule", false),
        ] {
            assert_eq!(obstacle(&claim(&[]), &node(&[taint])).is_some(), delays, "{taint}");
        }
    }

    #[test]
    fn a_node_waits_for_each_requested_resource() {
        let (mut claim, mut node) = (claim(&[]), node(&[]));
        claim.spec.resources.requests.0.set("nvidia.com/gpu", Quantity::from_units(1));
        let waiting = Verdict::unknown_because("ResourceNotRegistered", "the node does not offer nvidia.com/gpu yet");
        assert_eq!(obstacle(&claim, &node), Some(waiting));
        node.status.allocatable.0.set("nvidia.com/gpu", Quantity::from_units(4));
        assert_eq!(obstacle(&claim, &node), None);
    }
}

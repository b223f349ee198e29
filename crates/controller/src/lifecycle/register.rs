//! Making a machine's Node into the node that was planned.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};
use tenon_api::conditions::{INITIALIZED, LAUNCHED, REGISTERED};
use tenon_api::{Conditioned, NodeClaim, Taint, Verdict, keys, slim};
use tenon_cloud::{Config, PlacementMode};
use tenon_model::labels::{self, CAPACITY_TYPE, SPOT, ZONE};

use crate::clock::left_of_stamp;
use crate::context::Context;
use crate::error::Result;
use crate::events::Subject;
use crate::objects::{is_set, label};
use crate::published::note_failure;
use crate::queue::Next;

pub(super) fn mark_node_missing(claim: &mut NodeClaim, now: Timestamp) {
    for condition in [REGISTERED, INITIALIZED] {
        claim.set_condition(condition, Verdict::unknown_because("NodeNotFound", "the node has not joined yet"), now);
    }
}

/// For the pool's `NodeRegistrationHealthy`. `failure` is why the claim timed out.
pub(super) fn note_outcome(context: &Context, claim: &NodeClaim, failure: Option<&'static str>) {
    if let Some(pool) = claim.pool() {
        context.state().registrations.note(pool, failure);
        context.alarms.status.notify_one();
    }
}

pub(super) async fn await_node(context: &Context, claim: &NodeClaim) -> Result<Next> {
    let launched = claim.condition(LAUNCHED).map(|condition| &condition.last_transition_time);
    if let Some(time_left) = left_of_stamp(launched, context.settings.registration_timeout, context.clock.now()) {
        return Ok(Next::After(time_left));
    }
    note_failure(context, claim, "RegistrationFailed", "its machine did not join the cluster in time");
    context.delete_claim(claim, "registration_timeout").await?;
    note_outcome(context, claim, Some("RegistrationFailed"));
    Ok(Next::WhenWoken)
}

pub(super) async fn register(context: &Context, claim: &NodeClaim, node: &slim::Node) -> Result<Next> {
    let namesakes = context.state().index.nodes_by_provider_id(node.provider_id().unwrap_or_default()).count();
    if namesakes > 1 {
        let message = format!("{namesakes} Nodes have this provider ID: delete all but one");
        context.set_condition(claim, REGISTERED, Verdict::false_because("MultipleNodesFound", message)).await?;
        return await_node(context, claim).await;
    }
    let now = context.clock.now();
    // After a crash the Node may be done already, and its startup taints must not come back.
    let node = if is_set(node.labels(), labels::REGISTERED) && node.owner_references().iter().any(owned_by(claim)) {
        node.clone()
    } else {
        if !node.has_taint(keys::UNREGISTERED_TAINT) {
            let message = format!("the node joined without the taint {}", keys::UNREGISTERED_TAINT);
            context.events.publish(Subject::of(claim).warning("UnregisteredTaintMissing", message));
        }
        context.patch(node, registration(claim, node, &context.settings.config, now)).await?
    };
    let registered = |claim: &mut NodeClaim| {
        claim.status.get_or_insert_default().node_name = node.metadata.name.clone();
        claim.set_condition(REGISTERED, Verdict::TRUE, now);
        let waiting = super::initialize::obstacle(claim, &node).unwrap_or_else(Verdict::awaiting);
        claim.set_condition(INITIALIZED, waiting, now);
    };
    context.edit_status(claim, registered).await?;
    note_outcome(context, claim, None);
    context.metrics.nodes_created.with_label_values(&[claim.pool().unwrap_or_default(), label(claim, ZONE)]).inc();
    tracing::info!(claim = claim.name_any(), node = node.name_any(), "registered");
    Ok(Next::Now)
}

fn owned_by(claim: &NodeClaim) -> impl Fn(&OwnerReference) -> bool {
    |owner| Some(&owner.uid) == claim.metadata.uid.as_ref()
}

/// One patch, so that the scheduler never sees the node open with only some of its labels and taints.
fn registration(claim: &NodeClaim, node: &slim::Node, config: &Config, now: Timestamp) -> Value {
    let mut node_labels = claim.labels().clone();
    node_labels.insert(labels::REGISTERED.into(), "true".into());
    let mut annotations = claim.annotations().clone();
    annotations.retain(|key, _| ![keys::PODS, keys::CHOICE, keys::REPLACES].contains(&&**key));

    let mut taints = node.spec.taints.clone();
    taints.retain(|taint| taint.key != keys::UNREGISTERED_TAINT);
    if !is_set(node.labels(), keys::DO_NOT_SYNC_TAINTS_LABEL) {
        let spot = config.nodes.spot_taints.iter().filter(|_| label(claim, CAPACITY_TYPE) == SPOT).map(Taint::from);
        for taint in claim.spec.taints.iter().chain(&claim.spec.startup_taints).cloned().chain(spot) {
            if !taints.iter().any(|present| present.same_slot(&taint)) {
                taints.push(taint);
            }
        }
    }

    let mut finalizers = node.finalizers().to_vec();
    finalizers.retain(|finalizer| finalizer != keys::FINALIZER);
    finalizers.push(keys::FINALIZER.into());
    let mut owners = node.owner_references().to_vec();
    if !owners.iter().any(owned_by(claim)) {
        owners.extend(claim.owner_ref(&()).map(|owner| OwnerReference { block_owner_deletion: Some(true), ..owner }));
    }

    let mut spec = json!({"taints": taints});
    // A cordon that is there already is someone else's, and must not be lifted later.
    if config.placement != PlacementMode::Off && !node.spec.unschedulable {
        spec["unschedulable"] = true.into();
        annotations.insert(keys::HELD.into(), format!("{now:.0}"));
    }
    let metadata =
        json!({"labels": node_labels, "annotations": annotations, "finalizers": finalizers, "ownerReferences": owners});
    json!({"metadata": metadata, "spec": spec})
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{NOW, claim, node};

    const UNREGISTERED: &str = "karpenter.sh/unregistered:NoExecute";

    fn taint_keys(patch: &Value) -> Vec<&str> {
        patch["spec"]["taints"].as_array().unwrap().iter().map(|taint| taint["key"].as_str().unwrap()).collect()
    }

    #[test]
    fn one_patch_labels_taints_owns_and_holds_the_node() {
        let patch = registration(&claim(&[]), &node(&[UNREGISTERED, "own:NoSchedule"]), &Config::default(), NOW);
        assert_eq!(taint_keys(&patch), ["own", "dedicated", "agent"]);
        assert_eq!(patch["metadata"]["labels"], json!({"team": "shop", labels::REGISTERED: "true"}));
        assert_eq!(patch["metadata"]["finalizers"], json!([keys::FINALIZER]));
        assert_eq!(patch["metadata"]["ownerReferences"][0]["uid"], "claim-uid");
        assert_eq!(patch["metadata"]["annotations"][keys::HELD], "1970-01-01T00:00:00Z");
        assert_eq!(patch["spec"]["unschedulable"], true);
    }

    #[test]
    fn a_node_is_not_held_when_placement_is_off_or_someone_has_cordoned_it() {
        let mut cordoned = node(&[]);
        cordoned.spec.unschedulable = true;
        let off = Config { placement: PlacementMode::Off, ..Config::default() };
        for (node, config) in [(cordoned, Config::default()), (node(&[]), off)] {
            let patch = registration(&claim(&[]), &node, &config, NOW);
            assert_eq!(
                (patch["spec"].get("unschedulable"), patch["metadata"]["annotations"].get(keys::HELD)),
                (None, None)
            );
        }
    }

    #[test]
    fn spot_taints_follow_the_machine_that_was_bought() {
        let mut config = Config::default();
        config.nodes.spot_taints = vec!["spot:NoSchedule".parse().unwrap()];
        for capacity_type in [SPOT, labels::ON_DEMAND] {
            let mut claim = claim(&[]);
            claim.labels_mut().insert(CAPACITY_TYPE.into(), capacity_type.into());
            let patch = registration(&claim, &node(&[]), &config, NOW);
            assert_eq!(taint_keys(&patch).contains(&"spot"), capacity_type == SPOT);
        }
    }
}

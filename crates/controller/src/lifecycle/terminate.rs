//! Taking a node away: taint, drain, await its volumes, end the machine, and only then release the objects.

use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::json;
use tenon_api::conditions::{DISRUPTION_REASON, DRAINED, INSTANCE_TERMINATING, REGISTERED, VOLUMES_DETACHED};
use tenon_api::{Conditioned, NodeClaim, Verdict, keys, slim};
use tenon_cloud::{Deletion, Machine};
use tenon_model::labels::{CAPACITY_TYPE, NODE_POOL, ZONE};
use tokio::time::Instant;

use super::drain::{Drain, RECHECK, last_tenants, tenants};
use crate::clock::{left, since};
use crate::context::Context;
use crate::error::{Result, found};
use crate::events::Subject;
use crate::objects::{DISRUPTED, is_deleted, is_guarded, label, spec_marked};
use crate::queue::Next;
use crate::requests::{node_path, path_of};
use crate::state::State;
use crate::watch::Watched;

/// Time for the scheduler to see the taint.
const SHORTEST_DRAIN: Duration = Duration::from_secs(5);
const MACHINE_POLL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Attempts {
    drain_began: Option<Timestamp>,
    drain: Drain,
    /// Since the last pod left, the API server has confirmed that the watch hides no other.
    caught_up: bool,
    /// Whether the machine of a node that is not Ready still exists, and when that was learnt.
    machine_seen: Option<(bool, Instant)>,
    ask_cloud_at: Option<Instant>,
}

/// Deleting either object deletes the other.
pub(super) async fn follow_node(context: &Context, claim: &NodeClaim, node: Option<&slim::Node>) -> Result<Next> {
    if node.is_none() && has_unseen_node(context, claim).await? {
        return Ok(Next::After(MACHINE_POLL));
    }
    context.delete_claim(claim, "node_deleted").await?;
    Ok(Next::WhenWoken)
}

/// For a claim whose Node is not in the index, which may only mean that the watch lags.
async fn has_unseen_node(context: &Context, claim: &NodeClaim) -> Result<bool> {
    let Some(name) = claim.status.as_ref().and_then(|status| status.node_name.as_deref()) else { return Ok(false) };
    let afresh = found(context.api.get::<slim::Node>(&node_path(name)).await)?;
    Ok(afresh.is_some_and(|node| node.provider_id() == claim.provider_id()))
}

impl Attempts {
    pub async fn terminate(
        &mut self,
        context: &Context,
        claim: &NodeClaim,
        node: Option<&slim::Node>,
        bought: Option<&str>,
    ) -> Result<Next> {
        if !is_guarded(claim) {
            return Ok(Next::WhenWoken);
        }
        if let Some(deadline) =
            deadline(claim).filter(|_| !claim.annotations().contains_key(keys::TERMINATION_TIMESTAMP))
        {
            let annotations = json!({keys::TERMINATION_TIMESTAMP: format!("{deadline:.0}")});
            context.patch(claim, json!({"metadata": {"annotations": annotations}})).await?;
            let message = format!("all pods will be deleted by {deadline:.0}");
            context.events.publish(Subject::of(claim).warning("TerminationGracePeriodExpiring", message));
            return Ok(Next::Now);
        }

        if node.is_none() && !claim.is_true(INSTANCE_TERMINATING) && has_unseen_node(context, claim).await? {
            return Ok(Next::After(MACHINE_POLL));
        }
        let mut verdicts = Vec::new();
        let mut next = None;
        let joined = node.filter(|node| claim.is_true(REGISTERED) || is_guarded(*node));
        if let Some(node) = joined.filter(|_| !claim.is_true(INSTANCE_TERMINATING)) {
            next = self.vacate(context, node, Some(claim), &mut verdicts).await?;
        }
        if next.is_none() {
            let provider_id = match claim.provider_id().or(bought) {
                Some(id) => Some(id.to_owned()),
                // A launch may have succeeded without being recorded.
                None => context.cloud.find(claim).await?.map(|machine| machine.provider_id),
            };
            next = self.end_machine(context, provider_id.as_deref()).await?;
            verdicts.push((INSTANCE_TERMINATING, Verdict::TRUE));
        }
        let now = context.clock.now();
        if let Some(next) = next {
            let report = |claim: &mut NodeClaim| {
                for (condition, verdict) in verdicts {
                    claim.set_condition(condition, verdict, now);
                }
            };
            context.edit_status(claim, report).await?;
            return Ok(next);
        }

        if let Some(node) = node {
            release_node(context, node).await?;
        }
        release(context, claim).await?;
        let (pool, metrics) = (label(claim, NODE_POOL), &context.metrics);
        metrics.claims_terminated.with_label_values(&[pool, label(claim, CAPACITY_TYPE), label(claim, ZONE)]).inc();
        let took = claim.metadata.deletion_timestamp.as_ref().map_or(Duration::ZERO, |deleted| since(deleted.0, now));
        metrics.claim_termination_seconds.with_label_values(&[pool]).observe(took.as_secs_f64());
        if claim.provider_id().is_some() {
            let took = claim.true_since(INSTANCE_TERMINATING).map_or(Duration::ZERO, |asked| since(asked, now));
            metrics.machine_termination_seconds.with_label_values(&[pool]).observe(took.as_secs_f64());
        }
        tracing::info!(claim = claim.name_any(), node = node.map(ResourceExt::name_any), "terminated");
        Ok(Next::WhenWoken)
    }

    /// For a deleted Node whose claim has been forced away.
    pub async fn terminate_unclaimed(&mut self, context: &Context, node: &slim::Node) -> Result<Next> {
        if !is_guarded(node) {
            return Ok(Next::WhenWoken);
        }
        if let Some(next) = self.vacate(context, node, None, &mut Vec::new()).await? {
            return Ok(next);
        }
        if let Some(next) = self.end_machine(context, node.provider_id()).await? {
            return Ok(next);
        }
        release_node(context, node).await?;
        Ok(Next::WhenWoken)
    }

    /// `None` once the machine may go.
    async fn vacate(
        &mut self,
        context: &Context,
        node: &slim::Node,
        claim: Option<&NodeClaim>,
        verdicts: &mut Vec<(&'static str, Verdict)>,
    ) -> Result<Option<Next>> {
        let (name, deadline) = (node.name_any(), claim.and_then(deadline));
        let now = context.clock.now();
        // A move taints its nodes when it gives their claims a reason.
        let chosen = claim.and_then(|claim| claim.condition(DISRUPTION_REASON)).map(|c| c.last_transition_time.0);
        let tainted = chosen.filter(|chosen| *chosen < now && node.has_taint(keys::DISRUPTED_TAINT));
        let began = *self.drain_began.get_or_insert(tainted.unwrap_or(now));
        if !node.has_taint(keys::DISRUPTED_TAINT) || label(node, keys::EXCLUDE_FROM_LOAD_BALANCERS_LABEL).is_empty() {
            let metadata = json!({"labels": {keys::EXCLUDE_FROM_LOAD_BALANCERS_LABEL: "karpenter"}});
            context.patch(node, json!({"metadata": metadata, "spec": spec_marked(node, DISRUPTED, true)})).await?;
            if !node.has_taint(keys::DISRUPTED_TAINT) {
                self.drain_began = Some(context.clock.now());
            }
            return Ok(Some(Next::Now));
        }
        if !is_deleted(node) && is_guarded(node) {
            context.delete(node).await?;
        }
        if !node.is_ready() && !self.has_machine(context, node, claim).await? {
            return Ok(None);
        }

        let now = context.clock.now();
        let tenants = tenants(&context.state(), &name, now);
        if !tenants.is_empty() {
            self.caught_up = false;
            let wait = self.drain.step(context, node, &tenants, deadline).await;
            verdicts.push((DRAINED, Verdict::unknown_because("Draining", "the node's pods are leaving")));
            return Ok(Some(Next::After(wait)));
        }
        if let Some(settling) = left(began, SHORTEST_DRAIN, now) {
            return Ok(Some(Next::After(settling)));
        }
        if !self.caught_up && deadline.is_none_or(|deadline| now < deadline) {
            if let Some(unreadable) = last_tenants(context, &name).await? {
                return Ok(Some(Next::After(self.drain.step(context, node, &unreadable, deadline).await)));
            }
            self.caught_up = true;
        }
        verdicts.push((DRAINED, Verdict::TRUE));

        let volumes = volumes_to_detach(&context.state(), &name, now);
        let message = format!("waiting for {} to detach", volumes.join(", "));
        let (verdict, next) = if volumes.is_empty() {
            (Verdict::TRUE, None)
        } else if deadline.is_some_and(|deadline| now >= deadline) {
            (Verdict::false_because("TerminationGracePeriodElapsed", format!("gave up {message}")), None)
        } else {
            context.events.publish(Subject::of(node).normal("AwaitingVolumeDetachment", &message));
            let wait = deadline.map_or(RECHECK, |deadline| since(now, deadline).min(RECHECK));
            (Verdict::unknown_because("AwaitingVolumeDetachment", message), Some(Next::After(wait)))
        };
        verdicts.push((VOLUMES_DETACHED, verdict));
        Ok(next)
    }

    /// No kubelet is left to stop the pods of a machine that has gone.
    async fn has_machine(&mut self, context: &Context, node: &slim::Node, claim: Option<&NodeClaim>) -> Result<bool> {
        if let Some((exists, _)) = self.machine_seen.filter(|(_, at)| at.elapsed() < MACHINE_POLL * 6) {
            return Ok(exists);
        }
        let is_its = |machine: &Machine| Some(&*machine.provider_id) == node.provider_id();
        let is_found = match claim {
            Some(claim) => context.cloud.find(claim).await?.is_some(),
            None => false,
        };
        // Only a complete list shows that a machine has gone.
        let exists = is_found || context.cloud.list().await?.iter().any(is_its);
        self.machine_seen = Some((exists, Instant::now()));
        Ok(exists)
    }

    /// `None` once the machine has gone.
    async fn end_machine(&mut self, context: &Context, provider_id: Option<&str>) -> Result<Option<Next>> {
        let Some(provider_id) = provider_id else { return Ok(None) };
        if let Some(at) = self.ask_cloud_at.filter(|at| *at > Instant::now()) {
            return Ok(Some(Next::After(at - Instant::now())));
        }
        if context.cloud.delete(provider_id).await? == Deletion::Gone {
            return Ok(None);
        }
        self.ask_cloud_at = Some(Instant::now() + MACHINE_POLL);
        Ok(Some(Next::After(MACHINE_POLL)))
    }
}

/// Has the drain delete the pods at once, for a node that has no kubelet left to stop them.
pub(crate) async fn end_grace(context: &Context, claim: &NodeClaim) -> Result<()> {
    let now = context.clock.now();
    if deadline(claim).is_none_or(|deadline| deadline > now) {
        let patch = json!({"metadata": {"annotations": {keys::TERMINATION_TIMESTAMP: format!("{now:.0}")}}});
        if let Some(patched) = found(context.api.patch::<NodeClaim>(&path_of(claim), &patch).await)? {
            context.observe(patched);
        }
    }
    Ok(())
}

fn deadline(claim: &NodeClaim) -> Option<Timestamp> {
    let written = claim.annotations().get(keys::TERMINATION_TIMESTAMP).and_then(|text| text.parse().ok());
    written.or_else(|| {
        let grace = claim.spec.termination_grace_period.as_ref()?.get();
        claim.metadata.deletion_timestamp.as_ref()?.0.checked_add(grace).ok()
    })
}

/// The volumes of pods that a drain leaves in place will never detach.
fn volumes_to_detach(state: &State, node: &str, now: Timestamp) -> Vec<String> {
    let staying = state.index.pods_on(node).filter(|pod| !pod.is_drainable(now));
    let in_use: Vec<_> = staying.flat_map(|pod| state.index.volumes_of(pod)).collect();
    let attached = state.attachments.values().filter(|(attachment, _)| attachment.node_name == node);
    let volumes = attached.filter_map(|(attachment, _)| attachment.source.persistent_volume_name.clone());
    let mut volumes: Vec<_> = volumes.filter(|volume| !in_use.iter().any(|used| **used == **volume)).collect();
    volumes.sort();
    volumes
}

async fn release_node(context: &Context, node: &slim::Node) -> Result<()> {
    let node = if is_deleted(node) { Some(node.clone()) } else { context.delete(node).await? };
    let Some(node) = node.filter(is_guarded) else { return Ok(()) };
    release(context, &node).await?;
    context.metrics.nodes_terminated.with_label_values(&[label(&node, NODE_POOL), label(&node, ZONE)]).inc();
    if let Some(deleted) = &node.metadata.deletion_timestamp {
        context.metrics.node_termination_seconds.observe(label(&node, NODE_POOL), deleted.0, context.clock.now());
    }
    Ok(())
}

async fn release<K: Watched>(context: &Context, object: &K) -> Result<()> {
    let others: Vec<_> = object.finalizers().iter().filter(|finalizer| *finalizer != keys::FINALIZER).collect();
    found(context.patch(object, json!({"metadata": {"finalizers": others}})).await).map(drop)
}

#[cfg(test)]
mod tests {
    use tenon_api::conditions::LAUNCHED;

    use super::*;
    use crate::fixtures::{NOW, claim, deleted, node};
    use crate::script::Script;

    #[tokio::test]
    async fn a_machine_is_not_ended_under_a_node_that_the_watch_has_yet_to_show() {
        let mut claim = deleted(claim(&[LAUNCHED, REGISTERED]));
        claim.finalizers_mut().push(keys::FINALIZER.into());
        claim.status.get_or_insert_default().node_name = Some("n".into());
        let script = Script::new([("GET /api/v1/nodes/n", 200, json!(node(&[])))]);
        let next = Attempts::default().terminate(&script.context, &claim, None, None).await.unwrap();
        assert_eq!(next, Next::After(MACHINE_POLL));
        script.assert_played();
    }

    #[tokio::test]
    async fn a_node_is_not_vacant_while_it_has_a_pod_that_the_watch_has_yet_to_show() {
        let mut node = deleted(node(&[&format!("{}:NoSchedule", keys::DISRUPTED_TAINT)]));
        node.labels_mut().insert(keys::EXCLUDE_FROM_LOAD_BALANCERS_LABEL.into(), "karpenter".into());
        let hidden = json!({"metadata": {"name": "web", "uid": "web"}, "spec": {"nodeName": "n"}});
        for (pods, is_vacant) in [(vec![hidden], false), (Vec::new(), true)] {
            let script = Script::new([("GET /api/v1/pods", 200, json!({"metadata": {}, "items": pods}))]);
            let mut attempts = Attempts { drain_began: Some(NOW - SHORTEST_DRAIN), ..Attempts::default() };
            let wait = attempts.vacate(&script.context, &node, None, &mut Vec::new()).await.unwrap();
            assert_eq!(wait.is_none(), is_vacant);
            script.assert_played();
        }
    }
}

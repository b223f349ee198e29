//! Taking a node away: taint, drain, await its volumes, end the machine, and only then release the objects.

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use kube::ResourceExt;
use rustc_hash::FxHashMap;
use serde::de::IgnoredAny;
use serde_json::json;
use tenon_api::conditions::{DISRUPTION_REASON, DRAINED, INSTANCE_TERMINATING, REGISTERED, VOLUMES_DETACHED};
use tenon_api::{Conditioned, NodeClaim, Verdict, keys, slim};
use tenon_cloud::{Deletion, Machine};
use tenon_model::labels::{CAPACITY_TYPE, NODE_POOL, ZONE};
use tokio::time::Instant;

use super::drain::{Removal, Tenant, next_deletion, removals};
use crate::clock::{left, since};
use crate::context::Context;
use crate::error::{Result, found};
use crate::events::Subject;
use crate::evict::evict;
use crate::index::PodRecord;
use crate::objects::{DISRUPTED, is_deleted, is_guarded, label, spec_marked, uid};
use crate::pace::Backoff;
use crate::queue::Next;
use crate::requests::{node_path, path_of, pod_path};
use crate::state::State;
use crate::watch::Watched;

/// Time for the scheduler to see the taint.
const SHORTEST_DRAIN: Duration = Duration::from_secs(5);
/// A drain is woken when a pod or a volume goes, but not when a protection runs out or a pod becomes stuck.
const RECHECK: Duration = Duration::from_secs(5);
const MACHINE_POLL: Duration = Duration::from_secs(5);
const EVICTION_RETRY: Backoff = Backoff { first: Duration::from_millis(100), longest: Duration::from_secs(10) };
const EVICTIONS_AT_ONCE: usize = 8;

#[derive(Default)]
pub(super) struct Attempts {
    drain_began: Option<Timestamp>,
    /// By pod UID, the requests that the watch may not show yet, and when each was granted.
    granted: FxHashMap<String, (Discriminant<Removal>, Instant)>,
    /// Since the last pod left, the API server has confirmed that the watch hides no other.
    caught_up: bool,
    refusals: u32,
    evict_at: Option<Instant>,
    /// Whether the machine of a node that is not Ready still exists, and when that was learnt.
    machine_seen: Option<(bool, Instant)>,
    ask_cloud_at: Option<Instant>,
}

/// Deleting either object deletes the other.
pub(super) async fn follow_node(context: &Context, claim: &NodeClaim, node: Option<&slim::Node>) -> Result<Next> {
    let name = claim.status.as_ref().and_then(|status| status.node_name.as_deref());
    if let (None, Some(name)) = (node, name) {
        let afresh = found(context.api.get::<slim::Node>(&node_path(name)).await)?;
        if afresh.is_some_and(|node| node.provider_id() == claim.provider_id()) {
            return Ok(Next::After(MACHINE_POLL));
        }
    }
    context.delete_claim(claim, "node_deleted").await?;
    Ok(Next::WhenWoken)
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
            self.remove_pods(context, node, &tenants, deadline).await;
            verdicts.push((DRAINED, Verdict::unknown_because("Draining", "the node's pods are leaving")));
            let retry = self.evict_at.and_then(|at| at.checked_duration_since(Instant::now()));
            let waits = retry.into_iter().chain(deadline.and_then(|deadline| next_deletion(&tenants, deadline, now)));
            return Ok(Some(Next::After(waits.fold(RECHECK, Duration::min))));
        }
        if let Some(settling) = left(began, SHORTEST_DRAIN, now) {
            return Ok(Some(Next::After(settling)));
        }
        if !self.caught_up && deadline.is_none_or(|deadline| now < deadline) {
            self.caught_up = is_vacant(context, &name).await?;
            if !self.caught_up {
                return Ok(Some(Next::After(RECHECK)));
            }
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

    async fn remove_pods(
        &mut self,
        context: &Context,
        node: &slim::Node,
        tenants: &[Tenant],
        deadline: Option<Timestamp>,
    ) {
        let may_evict = self.evict_at.is_none_or(|at| at <= Instant::now());
        let mut due = removals(tenants, deadline, context.clock.now());
        self.granted.retain(|_, (_, at)| at.elapsed() < RECHECK);
        due.retain(|(tenant, removal)| {
            let is_granted = self.granted.get(&tenant.uid).is_some_and(|(kind, _)| *kind == discriminant(removal));
            !is_granted && (may_evict || *removal != Removal::Evict)
        });
        let attempts: Vec<_> = due.iter().map(|(tenant, removal)| remove(context, tenant, *removal)).collect();
        let outcomes: Vec<_> = stream::iter(attempts).buffered(EVICTIONS_AT_ONCE).collect().await;
        for ((tenant, removal), _) in due.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_ok()) {
            self.granted.insert(tenant.uid.clone(), (discriminant(removal), Instant::now()));
        }
        let refusal = outcomes.into_iter().find_map(Result::err).map(|error| error.to_string());
        if refusal.is_some() {
            self.refusals += 1;
            self.evict_at = Some(Instant::now() + EVICTION_RETRY.after(self.refusals));
        } else if !due.is_empty() {
            self.refusals = 0;
        }
        let protected = tenants.iter().find(|tenant| tenant.protected && tenant.ends.is_none());
        if let Some(why) =
            refusal.or_else(|| protected.map(|tenant| format!("{} has {}", tenant.id, keys::DO_NOT_DISRUPT)))
            && context.events.publish(Subject::of(node).warning("FailedDraining", &why))
        {
            tracing::info!(node = node.name_any(), why, "a drain is held up");
        }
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

async fn remove(context: &Context, tenant: &Tenant, removal: Removal) -> Result<()> {
    let Removal::Delete(grace) = removal else {
        return evict(context, &tenant.id, &tenant.uid, "its node is being removed").await;
    };
    let subject = Subject::pod(&tenant.id, &tenant.uid);
    let event = subject.normal("Disrupted", "deleted, as its node's terminationGracePeriod is ending");
    match context.api.delete::<IgnoredAny>(&pod_path(&tenant.id), &tenant.uid, Some(grace)).await {
        Ok(_) => drop(context.events.publish(event)),
        Err(error) if error.is_stale() => {}
        Err(error) => return Err(error),
    }
    Ok(())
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

/// A watch that lags may hide a pod, which would end with its machine whatever its budget.
async fn is_vacant(context: &Context, node: &str) -> Result<bool> {
    let pods = context.read_pods_on(node).await?;
    let state = context.state();
    let is_seen = |pod: &slim::Pod| state.index.pods_on(node).any(|record| *record.uid == *uid(pod));
    let none_hidden = pods.into_iter().filter_map(|pod| pod.0.ok()).all(|pod| is_deleted(&pod) || is_seen(&pod));
    // The watch may have brought a pod while the list was on its way.
    Ok(none_hidden && tenants(&state, node, context.clock.now()).is_empty())
}

fn tenants(state: &State, node: &str, now: Timestamp) -> Vec<Tenant> {
    let tenant = |record: &Arc<PodRecord>| Tenant {
        id: record.pod.id.clone(),
        uid: record.uid.to_string(),
        critical: record.critical,
        daemon: record.daemon,
        protected: record.is_protected(now),
        grace: record.grace_period,
        ends: record.deletion,
    };
    state.index.pods_on(node).filter(|pod| pod.is_drainable(now)).map(tenant).collect()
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

//! Making the plan come true: a new node is held shut until its pods have been pointed at it.

mod bind;
mod cohort;
mod nominate;
mod shortlist;

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, stream};
use jiff::Timestamp;
use kube::ResourceExt;
pub(crate) use nominate::{Steered, is_nominator_of, withdraw};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use tenon_api::conditions::INITIALIZED;
use tenon_api::{Conditioned, keys, slim};
use tenon_cloud::PlacementMode;
use tenon_model::{Pod, Text};
use tokio::time::Instant;

use self::cohort::Arrival;
use self::shortlist::shortlist;
use crate::context::Context;
use crate::error::{Result, found};
use crate::index::PodRecord;
use crate::objects::is_deleted;
use crate::queue::{Next, Worker};
use crate::requests::node_path;
use crate::state::State;

/// Few enough that a claim or a drain never queues long behind them for the client's rate limit.
const WRITES_AT_ONCE: usize = 16;
/// A burst of changes is looked at once.
const BREATHER: Duration = Duration::from_millis(20);

/// A pod, and the node that is meant for it.
#[derive(Clone)]
struct Seat {
    pod: Arc<PodRecord>,
    node: Text,
}

pub(crate) struct Steering {
    context: Arc<Context>,
    /// Nominating is forbidden, so nothing is gained by holding a node.
    forbidden: bool,
    /// Orphans of an earlier process have been looked for.
    adopted: bool,
}

impl Worker for Steering {
    async fn step(&mut self) -> Result<Next> {
        tokio::time::sleep(BREATHER).await;
        let context = &*self.context.clone();
        if context.state().intent.is_none() {
            return Ok(Next::WhenWoken);
        }
        // A failure keeps no node shut.
        let adoption = if self.adopted { Ok(()) } else { nominate::adopt(context).await };
        self.adopted = adoption.is_ok();
        let (nodes, seats, wait) = self.choose(&context.state(), context.clock.now());
        if !nodes.is_empty() {
            let pods = seats.len();
            self.steer(seats).await;
            let lifted = join_all(nodes.iter().map(|node| lift(context, node))).await;
            lifted.into_iter().collect::<Result<()>>()?;
            tracing::info!(nodes = nodes.len(), pods, "opened");
            return Ok(Next::Now);
        }
        let expiry = nominate::expire(context).await?;
        adoption?;
        Ok(wait.into_iter().chain(expiry).min().map_or(Next::WhenWoken, Next::After))
    }
}

impl Steering {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, forbidden: false, adopted: false }
    }

    fn is_on(&self) -> bool {
        !self.forbidden && self.context.settings.config.placement != PlacementMode::Off
    }

    /// The nodes to open now, their pods in the plan's order, and how long the other nodes can wait.
    fn choose(&self, state: &State, now: Timestamp) -> (Vec<Arc<slim::Node>>, Vec<Seat>, Option<Duration>) {
        let held = state.held.iter().filter_map(|name| Some((name, state.index.node(name)?)));
        let in_use = |name, node: &slim::Node| {
            self.is_on() && node.is_held() && !is_deleted(node) && state.index.claim_of_node(name).is_some()
        };
        // A hold that serves no purpose goes at once, unless the node is going anyway.
        let idle = held.filter(|(name, node)| !in_use(name, node) && !is_deleted(&***node));
        let idle: Vec<_> = idle.map(|(_, node)| node.clone()).collect();
        if !idle.is_empty() || state.held.is_empty() {
            return (idle, Vec::new(), None);
        }

        let awaited = state.awaited();
        let (mut arrivals, mut subjects) = (Vec::new(), Vec::new());
        // A move opens its own replacements.
        for claim in state.index.claims().filter(|claim| !is_deleted(&***claim) && !state.index.is_spoken_for(claim)) {
            let node = state.node_of(claim).filter(|node| node.is_held() && !is_deleted(&***node));
            let initialized = claim.true_since(INITIALIZED);
            if node.is_none() && initialized.is_some() {
                continue;
            }
            let name = Text::from(claim.name_any());
            let since = |node: &Arc<slim::Node>| node.annotations().get(keys::HELD)?.parse().ok();
            arrivals.push(Arrival {
                claimed: claim.creation_timestamp().map_or(now, |time| time.0),
                held: node.map(|node| since(node).unwrap_or_default()),
                initialized,
                has_daemons: initialized.and(node).is_some_and(|node| has_daemons(state, node)),
                awaited: awaited.contains_key(&name),
            });
            subjects.push((name, node));
        }

        let (ripe, wait) = cohort::to_open(&arrivals, now);
        let opening: FxHashMap<_, _> =
            ripe.into_iter().filter_map(|index| Some((&subjects[index].0, subjects[index].1?))).collect();
        let seat = |(pod, claim): &(_, Text)| {
            let node = opening.get(claim).filter(|node| node.is_ready())?.name_any().into();
            let pod = state.index.pod(pod).filter(|pod| pod.wants_node() && pod.default_scheduler)?.clone();
            Some(Seat { pod, node })
        };
        let seats = state.intent.iter().flatten().filter_map(seat).collect();
        let mut nodes: Vec<_> = opening.into_values().cloned().collect();
        nodes.sort_by_key(|node| node.name_any());
        (nodes, seats, wait)
    }

    /// Steering is a hint, so a pod that cannot be steered keeps no node shut.
    async fn steer(&mut self, mut seats: Vec<Seat>) {
        let context = &*self.context;
        if context.settings.config.placement == PlacementMode::Bind {
            seats = bind::bind(context, seats).await;
        }
        let refused = await_verdicts(&mut context.state(), &seats);
        let seats = shortlist(seats, refused);
        let writes: Vec<_> = seats.iter().map(|seat| nominate::nominate(context, seat)).collect();
        let mut outcomes = stream::iter(writes).buffer_unordered(WRITES_AT_ONCE);
        while let Some(outcome) = outcomes.next().await {
            match outcome {
                Err(error) if error.code() == Some(403) => {
                    tracing::warn!(%error, "may not patch pods/status, so carrying on as with placement: off");
                    self.forbidden = true;
                    return;
                }
                Err(error) if !error.is_stale() => {
                    tracing::warn!(%error, "could not steer a pod, so its nodes open as they are");
                    return;
                }
                _ => {}
            }
        }
    }
}

/// Holds the next batch open while the scheduler works through these pods, nominated or not, and returns its backlog.
fn await_verdicts(state: &mut State, seats: &[Seat]) -> usize {
    for seat in seats.iter().filter(|seat| state.index.pod(&seat.pod.pod.id).is_some_and(|pod| pod.wants_node())) {
        state.due.note(&seat.pod.uid, true, Instant::now());
    }
    state.index.unbound().filter(|pod| pod.unschedulable).count()
}

/// Whether each DaemonSet that belongs on the node has its pod there.
pub(crate) fn has_daemons(state: &State, node: &slim::Node) -> bool {
    let name = node.name_any();
    state.daemons.iter().filter(|daemon| node.suits(&daemon.spec)).all(|daemon| {
        let is_its = |pod: &Pod| pod.id.namespace == daemon.id.namespace && pod.daemon_set() == daemon.daemon_set();
        state.index.pods_on(&name).any(|record| is_its(&record.pod))
    })
}

/// The patch that ends a hold.
pub(crate) fn opening() -> Value {
    json!({"metadata": {"annotations": {keys::HELD: Value::Null}}, "spec": {"unschedulable": Value::Null}})
}

/// Ends a hold, reading the node afresh for as long as others change it first.
pub(crate) async fn lift(context: &Context, node: &slim::Node) -> Result<()> {
    let name = node.name_any();
    let mut current = context.state().index.node(&name).map(|node| slim::Node::clone(node));
    while let Some(node) = current.filter(|node| node.annotations().contains_key(keys::HELD)) {
        match context.patch(&node, opening()).await {
            Err(error) if error.is_stale() => current = found(context.api.get(&node_path(&name)).await)?,
            outcome => return outcome.map(drop),
        }
    }
    Ok(())
}

/// At shutdown: leaves no node held and no pod nominated.
pub(crate) async fn let_go(context: &Context) {
    // A registration may have been cut short after its patch was sent.
    let registering: Vec<_> = {
        let state = context.state();
        let claims = state.index.claims().filter(|claim| !claim.is_true(INITIALIZED));
        claims
            .filter_map(|claim| state.node_of(claim))
            .filter(|node| !node.is_held())
            .map(|node| node.name_any())
            .collect()
    };
    let fresh = join_all(registering.iter().map(async |name| context.api.get::<slim::Node>(&node_path(name)).await));
    fresh.await.into_iter().flatten().for_each(|node| context.observe(node));

    let held: Vec<_> = {
        let state = context.state();
        state.held.iter().filter_map(|name| state.index.node(name)).cloned().collect()
    };
    let lifted = join_all(held.iter().map(|node| lift(context, node))).await;
    for error in lifted.into_iter().chain([nominate::clear_all(context).await]).filter_map(Result::err) {
        tracing::error!(%error, "could not undo a hold or a nomination");
    }
}

#[cfg(test)]
mod tests {
    use tenon_model::PodId;

    use super::*;
    use crate::index::tests::pod;
    use crate::script::Script;

    #[tokio::test(start_paused = true)]
    async fn a_pod_that_is_not_nominated_is_due_until_the_scheduler_binds_it() {
        let script = Script::new([]);
        let (context, is_due) = (&script.context, || script.context.state().due.any(Instant::now()));
        let refused = json!([{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]);
        context.observe(pod("a", json!({"status": {"conditions": refused}})));
        assert!(!is_due());
        let record = context.state().index.pod(&PodId::new("default", "a")).unwrap().clone();
        let seats = [Seat { pod: record, node: "n".into() }];
        await_verdicts(&mut context.state(), &seats);
        assert!(is_due());
        context.observe(pod("a", json!({"metadata": {"resourceVersion": "2"}, "spec": {"nodeName": "n"}})));
        await_verdicts(&mut context.state(), &seats);
        assert!(!is_due());
    }
}

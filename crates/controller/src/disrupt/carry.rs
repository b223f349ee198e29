//! The loop that carries moves out. Their evictions are planned together, since they draw on the same spare room.

use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use rustc_hash::{FxHashMap, FxHashSet};
use tenon_api::slim;
use tenon_model::disruption::{Hop, Motive, Step};
use tenon_model::{Pod, PodId, Snapshot, Text};
use tokio::time::Instant;

use super::ongoing::{Phase, Stop, progress, serving};
use super::{a_few_at_once, activity, end};
use crate::context::Context;
use crate::error::Result;
use crate::evict::evict;
use crate::pace::Backoff;
use crate::queue::{Next, Worker};
use crate::requests::path_of;
use crate::state::State;
use crate::steer::lift;

/// A burst of changes is looked at once, and a large cluster no more than a share of the time.
const BREATHER: Duration = Duration::from_millis(40);
const REST: u32 = 4;
/// Patience runs out with no event.
const POLL: Duration = Duration::from_secs(1);
const RETRY: Backoff = Backoff { first: Duration::from_millis(500), longest: Duration::from_secs(10) };

pub(crate) struct Carrier {
    context: Arc<Context>,
    rest: Duration,
}

impl Worker for Carrier {
    async fn step(&mut self) -> Result<Next> {
        tokio::time::sleep(self.rest.max(BREATHER)).await;
        let context = &*self.context.clone();
        let confirming = in_phase(&mut context.state(), context, |phase| *phase == Phase::Confirming);
        confirm(context, confirming).await;
        let ended = in_phase(&mut context.state(), context, Phase::is_final);
        a_few_at_once(ended.into_iter().map(|id| end::end(context, id)).collect()).await;
        self.wave().await;
        let moves = &context.state().disruptions.moves;
        let soonest = moves.values().filter_map(|each| each.wakes_at()).min();
        let wait = soonest.map_or(POLL, |at| POLL.min(at.saturating_duration_since(Instant::now())));
        Ok(if moves.is_empty() { Next::WhenWoken } else { Next::After(wait) })
    }
}

/// Brings each move to the phase that the cluster calls for, and returns those that are then in one of some phases.
fn in_phase(state: &mut State, context: &Context, wanted: impl Fn(&Phase) -> bool) -> Vec<u64> {
    state.disruptions.successions.give_up_overdue();
    let mut terms = FxHashMap::default();
    let open = state.disruptions.moves.iter().filter(|(_, each)| !each.has_ended());
    for id in open.map(|(id, _)| *id).collect::<Vec<_>>() {
        while let Some(each) = state.disruptions.moves.get(&id).filter(|each| !each.has_ended()) {
            let of_pool = || Some(state.index.terms(state.index.node_pool(&each.pool)?, state.clock.now()));
            let terms = terms.entry(each.pool.clone()).or_insert_with(of_pool).as_ref();
            let next = each.next_phase(id, state, terms, context.settings.registration_timeout);
            let (next, launched) = (next.unwrap_or_else(Phase::Stopped), each.is_launched(state));
            let Some(each) = state.disruptions.moves.get_mut(&id) else { break };
            each.launched |= launched;
            if each.phase == next {
                break;
            }
            if next == Phase::Gathering && !each.replacements.is_empty() {
                state.disruptions.setbacks.acquit(&each.pool);
            }
            // Before its sources are untainted, which frees their budget for the next move.
            if let Phase::Stopped(Stop { why, failed_to_join: true }) = &next {
                state.disruptions.setbacks.halt(&state.index, &each.pool, why.clone());
            }
            each.enter(next);
        }
    }
    state.disruptions.moves.iter().filter(|(_, each)| wanted(&each.phase)).map(|(id, _)| *id).collect()
}

/// Lets the moves evict, unless what the API server now says of their sources forbids it.
async fn confirm(context: &Context, ids: Vec<u64>) {
    if ids.is_empty() {
        return;
    }
    let outcomes = a_few_at_once(ids.iter().map(|id| read_sources(context, *id)).collect()).await;
    let state = &mut *context.state();
    state.index.refresh_advance(state.clock.now());
    let wanted = activity::wanted(state);
    for (id, outcome) in ids.iter().zip(outcomes) {
        let Some(each) = state.disruptions.moves.get_mut(id) else { continue };
        let may_be_wanted =
            wanted.as_ref().is_none_or(|wanted| each.sources.iter().any(|claim| wanted.contains(claim)));
        each.enter(match outcome {
            Err(error) => Phase::stopped(format!("its nodes could not be read afresh: {error}")),
            Ok(()) if each.motive == Motive::Empty && may_be_wanted => Phase::stopped("a pending pod may need it"),
            Ok(()) => Phase::Evicting,
        });
    }
}

/// A pod that cannot be decoded is an error, since nothing shows that it may be disrupted.
async fn read_sources(context: &Context, id: u64) -> Result<(), String> {
    let nodes: Vec<_> = {
        let state = &context.state();
        let sources = state.disruptions.moves.get(&id).into_iter().flat_map(|each| &each.sources);
        sources.filter_map(|claim| Some(serving(state, claim)?.1.clone())).collect()
    };
    for node in nodes {
        context.observe(context.api.get::<slim::Node>(&path_of(&*node)).await.map_err(|error| error.to_string())?);
        let pods = context.read_pods_on(&node.name_any()).await.map_err(|error| error.to_string())?;
        for slim::Guarded::<slim::Pod>(pod) in pods {
            context.observe(pod.map_err(|invalid| format!("a pod is malformed: {}", invalid.error))?);
        }
    }
    Ok(())
}

impl Carrier {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, rest: Duration::ZERO }
    }

    async fn wave(&mut self) {
        let (context, began) = (&*self.context, Instant::now());
        let (snapshot, claims, progress, ids, shunned) = {
            let state = &mut *context.state();
            if !state.disruptions.moves.values().any(|each| each.phase == Phase::Evicting) {
                self.rest = Duration::ZERO;
                return;
            }
            let (snapshot, claims) = state.index.seated_snapshot(state.clock.now());
            let (progress, ids) = progress(state, &snapshot, &claims);
            let shunned = state.index.shunned(&snapshot);
            (snapshot, claims, progress, ids, shunned)
        };
        let decide = move || {
            let steps = tenon_planner::steps(&snapshot, &progress, &shunned);
            (checked(&snapshot, &steps), steps)
        };
        let outcome = context.clock.compute(decide).await;
        self.rest = began.elapsed() * REST;
        match outcome.unwrap_or_else(|_| (Err("the planner panicked".into()), Vec::new())) {
            (Ok(()), mut steps) => {
                ration(&context.state(), &mut steps);
                let steps = ids.into_iter().zip(steps).map(|(id, step)| take(context, id, step, &claims));
                futures::future::join_all(steps).await;
            }
            (Err(fault), _) => {
                tracing::error!(fault, "a wave of evictions was refused: please report it");
                context.metrics.plan_violations.inc();
                ids.into_iter().for_each(|id| stop(context, id, fault.clone()));
            }
        }
    }
}

fn checked(snapshot: &Snapshot, steps: &[Step]) -> Result<(), String> {
    let hops = steps.iter().flat_map(|step| if let Step::Evict(hops) = step { &hops[..] } else { &[] });
    let faults = tenon_planner::check_hops(snapshot, &hops.cloned().collect::<Vec<_>>());
    faults.first().map_or(Ok(()), |fault| Err(fault.to_string()))
}

/// Leaves for a later wave the evictions that PodDisruptionBudgets would refuse beside the others, and all but one
/// of a StatefulSet's, since it may create its pods in order.
fn ration(state: &State, steps: &mut [Step]) {
    let mut is_spared = state.index.eviction_ration();
    let mut short: FxHashSet<_> = state.disruptions.successions.in_flight().map(Pod::owner_id).collect();
    let mut has_its_turn =
        |id: &PodId| state.index.pod(id).is_none_or(|record| !record.stateful || short.insert(record.pod.owner_id()));
    for step in steps {
        if let Step::Evict(hops) = step {
            hops.retain(|hop| is_spared(&hop.pod) && has_its_turn(&hop.pod));
        }
    }
}

fn stop(context: &Context, id: u64, why: String) {
    if let Some(each) = context.state().disruptions.moves.get_mut(&id) {
        each.enter(Phase::stopped(why));
        context.alarms.moves.notify_one();
    }
}

async fn take(context: &Context, id: u64, step: Step, claims: &[Option<Text>]) {
    match step {
        Step::Wait => {}
        Step::Stop(pod) => stop(context, id, format!("{pod} would no longer have a place")),
        Step::Evict(hops) => drop(a_few_at_once(hops.iter().map(|hop| send_off(context, id, hop)).collect()).await),
        Step::Open(node) => {
            let node = claims[node].as_ref().and_then(|claim| Some(serving(&context.state(), claim)?.1.clone()));
            if let Some(node) = node
                && let Err(error) = lift(context, &node).await
            {
                tracing::error!(%error, "could not open a replacement");
            }
        }
    }
}

async fn send_off(context: &Context, id: u64, hop: &Hop) {
    let (uid, motive) = {
        let state = &mut *context.state();
        let record = state.index.pod(&hop.pod).filter(|pod| pod.node.is_some() && pod.is_evictable(state.clock.now()));
        let Some((record, each)) = record.zip(state.disruptions.moves.get(&id)) else { return };
        state.disruptions.successions.expect(record, id);
        (record.uid.clone(), each.motive)
    };
    let why = if motive.is_rotation() { "its node is being replaced" } else { "its node is being consolidated" };
    let outcome = evict(context, &hop.pod, &uid, why).await;
    let disruptions = &mut context.state().disruptions;
    if outcome.as_ref().is_err_and(|error| error.had_no_effect()) {
        disruptions.successions.withdraw(&uid);
    }
    let Some(each) = disruptions.moves.get_mut(&id) else { return };
    match outcome {
        Ok(()) => (each.evictions, each.since, each.refusals) = (each.evictions + 1, Instant::now(), None),
        Err(error) if each.refusals.is_none_or(|(_, retry)| retry <= Instant::now()) => {
            tracing::info!(pod = %hop.pod, %error, "an eviction was refused, and will be asked for again");
            let refusals = each.refusals.map_or(0, |(refusals, _)| refusals) + 1;
            each.refusals = Some((refusals, Instant::now() + RETRY.after(refusals)));
        }
        Err(_) => {}
    }
}

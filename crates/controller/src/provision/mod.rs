//! From pending pods to NodeClaims: collect a batch, plan, check the plan, and record what it intends.

mod batch;
mod claim;
mod due;
mod report;
mod trials;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use batch::Batch;
pub use batch::BatchWindow;
pub(crate) use claim::{new_claim, price_annotations};
pub(crate) use due::{Deployment, Due, ReplicaSet};
use rustc_hash::{FxHashMap, FxHashSet};
use tenon_api::NodePool;
use tenon_model::{NodeState, Plan, PodId, Snapshot, Target, Text};
use tokio::time::Instant;
pub(crate) use trials::Trials;

use self::trials::{Review, Seat};
use crate::context::Context;
use crate::error::Result;
use crate::events::Subject;
use crate::queue::{Next, Worker};
use crate::state::State;

/// While pods are pending: how soon to plan again if something has changed, and if nothing has.
const REPLAN: Duration = Duration::from_secs(10);
const REPLAN_UNCHANGED: Duration = Duration::from_secs(60);
/// Stand-ins lose their room to pods that never wait, so they are planned for again this soon after any change, and
/// on a large cluster for no more than one part in so many of the time.
const REFILL: Duration = Duration::from_secs(1);
const REFILL_REST: u32 = 20;
const CONTROLLER: [&str; 1] = ["provisioner"];

pub(crate) struct Provisioner {
    context: Arc<Context>,
    random: fastrand::Rng,
    /// When the latest plan was made, and if it had pods to place, how soon a change calls for another.
    latest: Option<(Instant, Option<Duration>)>,
}

/// A snapshot, with what is needed to act on its plan.
struct Input {
    snapshot: Snapshot,
    /// The claim of each of the snapshot's nodes.
    claims: Vec<Option<Text>>,
    pools: FxHashMap<Text, Arc<NodePool>>,
}

impl Worker for Provisioner {
    async fn step(&mut self) -> Result<Next> {
        let input = {
            let mut state = self.context.state();
            if let Some(wait) = self.wait(&mut state) {
                return Ok(wait);
            }
            (state.batch, state.changed, state.planning) = (None, false, true);
            take_input(&mut state)
        };
        self.context.metrics.queue_depth.with_label_values(&CONTROLLER).set(input.snapshot.pending.len() as i64);
        let started = Instant::now();
        let decide = move || {
            let plan = tenon_planner::plan(&input.snapshot);
            let violations = tenon_planner::check(&input.snapshot, &plan);
            (input, plan, violations)
        };
        let Ok((input, plan, violations)) = self.context.clock.compute(decide).await else {
            // A restart would meet the same snapshot, and holds and drains must go on meanwhile.
            tracing::error!("the planner panicked: please report it");
            self.latest = Some((Instant::now(), Some(REPLAN)));
            let mut state = self.context.state();
            let intent = state.intent.take().unwrap_or_default();
            conclude(&mut state, intent);
            return Ok(Next::Now);
        };
        let (took, pods, metrics) = (started.elapsed(), input.snapshot.pending.len(), &self.context.metrics);
        metrics.queue_depth.with_label_values(&CONTROLLER).set(0);
        metrics.all_plan_seconds.with_label_values(&["provisioning"]).observe(took.as_secs_f64());
        if pods > 0 {
            metrics.plan_seconds.with_label_values(&CONTROLLER).observe(took.as_secs_f64());
        }
        let unschedulable = plan.unplaced.iter().filter(|unplaced| !unplaced.pod.is_stand_in()).count();
        metrics.unschedulable_pods.with_label_values(&CONTROLLER).set(unschedulable as i64);
        metrics.plan_violations.inc_by(violations.len() as u64);
        violations.iter().for_each(|violation| tracing::error!(%violation, "the checker refused part of a plan"));
        let review = self.review(&input, &plan);
        report::report(&self.context, &review.findings).await;
        if review.outdated {
            self.context.state().replan();
            return Ok(Next::Now);
        }
        let (launches, unplaced, ms) = (plan.launches.len(), plan.unplaced.len(), took.as_millis() as u64);
        if launches > 0 {
            tracing::info!(
                pods,
                launches,
                unplaced,
                hourly_cost = (plan.hourly_cost() * 1e5).round() / 1e5,
                ms,
                "planned"
            );
        } else if pods > 0 {
            tracing::debug!(pods, unplaced, ms, "planned no launch");
        }
        self.commit(&input, &plan, &violations.iter().filter_map(|violation| violation.target).collect());
        let refills = input.snapshot.pending.iter().any(|pod| pod.id.is_stand_in());
        let period = if refills { (took * REFILL_REST).clamp(REFILL, REPLAN) } else { REPLAN };
        // A rider is not among the pending, but may come to need a node.
        let waits = pods > 0 || !self.context.state().index.advance().rides.is_empty();
        self.latest = Some((Instant::now(), waits.then_some(period)));
        Ok(Next::Now)
    }
}

impl Provisioner {
    pub fn new(context: Arc<Context>, random: fastrand::Rng) -> Self {
        Self { context, random, latest: None }
    }

    /// `None` when it is time to plan.
    fn wait(&self, state: &mut State) -> Option<Next> {
        let now = Instant::now();
        let stale = self.latest.is_none_or(|(planned, period)| {
            period.is_some_and(|period| now >= planned + if state.changed { period } else { REPLAN_UNCHANGED })
        });
        if stale {
            state.replan();
        }
        let Some(batch) = state.batch else {
            return Some(self.latest.and_then(|(_, period)| period).map_or(Next::WhenWoken, Next::After));
        };
        let closes = batch.closes(self.context.settings.batch, state.due.any(now));
        (closes > now).then(|| Next::After(closes - now))
    }

    fn review(&self, input: &Input, plan: &Plan) -> Review {
        let seat = |target| match target {
            Target::Launch(_) => Seat::Launch,
            Target::Node(index) => {
                Seat::Node { node: &input.snapshot.nodes[index], claim: input.claims[index].as_ref() }
            }
        };
        let seats = plan.placements.iter().map(|placement| (&placement.pod, seat(placement.target)));
        let (state, now) = (&mut *self.context.state(), self.context.clock.now());
        let review = state.trials.review(&mut state.index, seats, now);
        let paused = state.index.backoffs().iter().filter(|backoff| backoff.until() > Some(now));
        self.context.metrics.backed_off_workloads.set(paused.count() as i64);
        review
    }

    /// Puts the plan's claims in the index, from where their lifecycles write them to the cluster.
    ///
    /// `refused` holds the targets that the checker faulted.
    fn commit(&mut self, input: &Input, plan: &Plan, refused: &FxHashSet<Target>) {
        let context = &*self.context;
        let is_sound = |target| !refused.contains(&target);
        let mut names = vec![None; plan.launches.len()];
        for (index, launch) in plan.launches.iter().enumerate().filter(|(index, _)| is_sound(Target::Launch(*index))) {
            let claim = new_claim(&context.state().index, &input.snapshot, &input.pools, launch, &mut self.random);
            let Some(claim) = claim else { continue };
            names[index] = claim.metadata.name.as_deref().map(Text::from);
            context.observe(claim);
        }

        let (state, now) = (&mut *context.state(), context.clock.now());
        let place = |target| match target {
            Target::Node(index) => input.claims[index].as_ref().or(Some(&input.snapshot.nodes[index].name)),
            Target::Launch(index) => names[index].as_ref(),
        };
        let seats = plan.placements.iter().filter(|placement| is_sound(placement.target));
        state
            .index
            .note_seats(&input.snapshot.pending, seats.filter_map(|each| Some((&each.pod, place(each.target)?))));
        let subject = |pod: &PodId| Some(Subject::pod(pod, &state.index.pod(pod)?.uid));
        let source = |pod: &PodId| Some(Subject::from(&*state.index.advance().stand_ins.get(pod)?.source));
        let mut intent = Vec::new();
        for placement in plan.placements.iter().filter(|placement| is_sound(placement.target)) {
            let claim = match placement.target {
                Target::Node(index) => &input.claims[index],
                Target::Launch(index) => &names[index],
            };
            let Some(claim) = claim else { continue };
            if let (Target::Launch(_), Some(subject)) = (placement.target, subject(&placement.pod)) {
                context
                    .events
                    .publish(subject.normal("Nominated", format!("Pod should schedule on: nodeclaim/{claim}")));
            }
            if let (Target::Launch(_), Some(record)) = (placement.target, state.index.pod(&placement.pod)) {
                state.trials.begin(&record.pod, claim, now);
            }
            intent.push((placement.pod.clone(), claim.clone()));
        }
        for unplaced in &plan.unplaced {
            let Some(subject) = subject(&unplaced.pod).or_else(|| source(&unplaced.pod)) else { continue };
            let why = report::with_remedy(&unplaced.why);
            if context.events.publish(subject.warning("FailedScheduling", &why).muted_for(report::MUTE)) {
                tracing::info!(pod = %unplaced.pod, why, "no node can be launched for a pod");
            }
        }
        for (object, reason, message) in &state.index.advance().faults {
            context.events.publish(Subject::from(object).warning(reason, message).muted_for(report::MUTE));
        }
        conclude(state, intent);
    }
}

fn conclude(state: &mut State, intent: Vec<(PodId, Text)>) {
    (state.intent, state.planning) = (Some(intent), false);
    state.alarms.steer.notify_one();
    state.alarms.disruption.notify_one();
}

fn take_input(state: &mut State) -> Input {
    let (mut snapshot, claims) = state.index.snapshot_with_claims(state.clock.now());
    state.daemons = snapshot.daemons.clone();
    // The latest plan knows better than a claim's annotation whom its node is for.
    let awaited = state.awaited();
    for (node, claim) in snapshot.nodes.iter_mut().zip(&claims) {
        let pods = claim.as_ref().and_then(|claim| awaited.get(claim)).filter(|_| node.state != NodeState::Leaving);
        if let Some(pods) = pods {
            let expected = &mut Arc::make_mut(node).expected;
            expected.retain(PodId::is_stand_in);
            expected.extend(pods.iter().map(|record| record.pod.id.clone()));
        }
    }
    Input { snapshot, claims, pools: state.index.node_pools_by_name() }
}

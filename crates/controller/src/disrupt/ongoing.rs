//! A move that has begun, and how it stands in the cluster.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use rustc_hash::{FxHashMap, FxHashSet};
use tenon_api::conditions::{DRIFTED, INITIALIZED, LAUNCHED, REGISTERED};
use tenon_api::{Conditioned, NodeClaim, keys, slim};
use tenon_model::disruption::{Motive, Progress, Terms, Underway};
use tenon_model::{OwnerId, PodId, Snapshot, Text};
use tokio::time::Instant;

use super::activity::wanted;
use crate::index::{PodRecord, is_waived};
use crate::objects::is_deleted;
use crate::state::State;
use crate::steer::has_daemons;

/// Time for a binding that the scheduler chose before it saw the taint to arrive.
const SETTLE: Duration = Duration::from_secs(1);
/// The longest that initialized replacements wait for their DaemonSet pods, and an empty node for a plan.
const GATHERING: Duration = Duration::from_secs(10);
/// How long a move may go without an eviction, for PodDisruptionBudgets that wait for slow pods.
const STALL: Duration = Duration::from_mins(10);
/// Moves that share a budget take turns, so one waits this long while others make progress.
const LONGEST_STALL: Duration = Duration::from_hours(1);
/// Where a `terminationGracePeriod` will end the wait, it starts this soon.
const WAIVED_STALL: Duration = Duration::from_secs(30);

pub(super) struct Ongoing {
    pub motive: Motive,
    pub pool: Text,
    /// Claims.
    pub sources: Vec<Text>,
    pub replacements: Vec<(Text, Vec<PodId>)>,
    pub saving: f64,
    pub phase: Phase,
    /// When it entered its phase, or last evicted a pod.
    pub since: Instant,
    pub evictions: usize,
    /// A machine was bought for it.
    pub launched: bool,
    /// Evictions that were refused in a row, and when to ask again.
    pub refusals: Option<(u32, Instant)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Phase {
    /// Its sources are tainted, and its replacements are on their way.
    Waiting,
    /// Its replacements are initialized.
    Gathering,
    /// Its sources are to be read afresh.
    Confirming,
    Evicting,
    Drained,
    Stopped(Stop),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Stop {
    /// A clause.
    pub why: String,
    /// A machine was bought and never became a working node.
    pub failed_to_join: bool,
}

impl Phase {
    pub fn stopped(why: impl ToString) -> Self {
        Self::Stopped(Stop::because(why))
    }

    pub fn is_final(&self) -> bool {
        matches!(self, Self::Drained | Self::Stopped(_))
    }
}

impl Stop {
    fn because(why: impl ToString) -> Self {
        Self { why: why.to_string(), failed_to_join: false }
    }
}

fn stop<T>(why: impl ToString) -> Result<T, Stop> {
    Err(Stop::because(why))
}

/// The claim and its Node, unless either is going.
pub(super) fn serving<'s>(state: &'s State, claim: &str) -> Option<(&'s Arc<NodeClaim>, &'s Arc<slim::Node>)> {
    let claim = state.index.claim(claim).filter(|claim| !is_deleted(&***claim))?;
    Some((claim, state.node_of(claim).filter(|node| !is_deleted(&***node))?))
}

/// Whether the pod is evicted in a wave. Any other goes when its node does.
fn leaves_first(pod: &PodRecord, now: Timestamp) -> bool {
    pod.is_reschedulable() && pod.is_evictable(now) && pod.pod.owner.is_some() && pod.safe_to_evict != Some(false)
}

impl Ongoing {
    pub fn enter(&mut self, phase: Phase) {
        if self.phase != phase {
            (self.phase, self.since) = (phase, Instant::now());
        }
    }

    pub fn has_ended(&self) -> bool {
        self.phase.is_final()
    }

    pub fn claims(&self) -> impl Iterator<Item = &Text> {
        self.sources.iter().chain(self.replacements.iter().map(|(claim, _)| claim))
    }

    /// The phase that the cluster now calls for. `terms` is `None` once the pool has gone.
    pub fn next_phase(&self, id: u64, state: &State, terms: Option<&Terms>, patience: Duration) -> Result<Phase, Stop> {
        let now = state.clock.now();
        let sources: Vec<_> = self.sources.iter().filter_map(|claim| serving(state, claim)).collect();
        match terms {
            _ if sources.is_empty() => return Ok(Phase::Drained),
            None => return stop("its pool has gone"),
            Some(terms) if terms.observe => return stop("disruption is now set to observe"),
            Some(terms) if terms.allowance(self.motive) == 0 => return stop("the pool's budgets now allow none"),
            Some(_) => {}
        }
        let (mut pods_left, mut all_refused) = (false, true);
        for (claim, node) in &sources {
            let pods: Vec<_> = state.index.pods_on(&node.name_any()).cloned().collect();
            if let Some(hindrance) = state.index.protection(claim, node, &pods, self.motive, true, now) {
                return stop(hindrance);
            } else if !node.has_taint(keys::DISRUPTED_TAINT) {
                return stop("its taint was removed");
            } else if self.motive == Motive::Drifted && !claim.is_true(DRIFTED) {
                return stop("it is no longer drifted");
            } else if self.motive == Motive::Empty && pods.iter().any(|pod| pod.is_reschedulable()) {
                return stop("a pod has come to it");
            }
            for pod in pods.iter().filter(|pod| leaves_first(pod, now)) {
                (pods_left, all_refused) = (true, all_refused && state.index.eviction_refused(pod));
            }
        }
        let (waited, replacements) = (self.since.elapsed(), self.initialized_replacements(state, patience)?);
        let is_waived = sources.iter().all(|(claim, _)| is_waived(claim, self.motive));
        let successions = &state.disruptions.successions;
        let others_move = successions.last_arrival().is_some_and(|at| at.elapsed() < STALL) && waited < LONGEST_STALL;
        Ok(match (&self.phase, replacements) {
            (Phase::Waiting, Some(_)) if waited >= SETTLE => Phase::Gathering,
            // A plan that is being made may want an empty node, and will not be long.
            (Phase::Gathering, _) if self.motive == Motive::Empty && waited < GATHERING && wanted(state).is_none() => {
                Phase::Gathering
            }
            (Phase::Gathering, Some(nodes))
                if waited >= GATHERING || nodes.iter().all(|node| has_daemons(state, node)) =>
            {
                Phase::Confirming
            }
            // Its node goes by an ordinary drain.
            (Phase::Evicting, _) if state.index.is_static(&self.pool) => Phase::Drained,
            (Phase::Evicting, _) if successions.awaits(id) => Phase::Evicting,
            (Phase::Evicting, _) if !pods_left || is_waived && all_refused && waited >= WAIVED_STALL => Phase::Drained,
            (Phase::Evicting, _) if waited >= STALL && !others_move => {
                return stop(format!("no pod could be evicted for {} minutes", waited.as_secs() / 60));
            }
            (phase, _) => phase.clone(),
        })
    }

    /// `None` until all are.
    fn initialized_replacements<'s>(
        &self,
        state: &'s State,
        patience: Duration,
    ) -> Result<Option<Vec<&'s Arc<slim::Node>>>, Stop> {
        let mut nodes = Vec::new();
        for (name, _) in &self.replacements {
            let failure = |what: &str| Stop {
                why: format!("its replacement {name} {what}"),
                failed_to_join: self.launched && self.phase == Phase::Waiting,
            };
            let claim = state.index.claim(name).filter(|claim| !is_deleted(&***claim)).ok_or(failure("has gone"))?;
            match state.node_of(claim).filter(|_| claim.is_true(INITIALIZED)) {
                Some(node) if !node.is_ready() => return Err(failure("is not Ready")),
                Some(node) if node.spec.unschedulable && !node.is_held() => return stop(failure("is cordoned").why),
                Some(node) => nodes.push(node),
                // Its own timeout ends this wait, and tells the pool that registration is failing.
                None if claim.is_true(LAUNCHED) && !claim.is_true(REGISTERED) => {}
                None if self.since.elapsed() >= patience => return Err(failure("did not become ready in time")),
                None => {}
            }
        }
        Ok(Some(nodes).filter(|nodes| nodes.len() == self.replacements.len()))
    }

    /// Whether every replacement has a machine.
    pub fn is_launched(&self, state: &State) -> bool {
        let is_launched = |name| state.index.claim(name).is_some_and(|claim| claim.is_true(LAUNCHED));
        self.replacements.iter().all(|(name, _)| is_launched(name))
    }

    /// When time alone will next change its phase, if that is soon.
    pub fn wakes_at(&self) -> Option<Instant> {
        let settled = (self.phase == Phase::Waiting).then(|| self.since + SETTLE);
        settled.or(self.refusals.map(|(_, retry)| retry)).filter(|at| *at > Instant::now())
    }

    fn underway(
        &self,
        state: &State,
        snapshot: &Snapshot,
        places: &FxHashMap<&Text, usize>,
        ailing: &FxHashSet<OwnerId>,
    ) -> Underway {
        let (now, successions) = (state.clock.now(), &state.disruptions.successions);
        let resting = self.refusals.is_some_and(|(_, retry)| retry > Instant::now());
        let (mut sources, mut held_back, mut staying) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for &place in
            self.sources.iter().filter(|claim| serving(state, claim).is_some()).filter_map(|claim| places.get(claim))
        {
            let pods = snapshot.nodes[place]
                .pods
                .iter()
                .enumerate()
                .filter_map(|(index, pod)| Some((index, state.index.pod(&pod.id)?)));
            let moves =
                |pod: &PodRecord| pod.node.is_some() && pod.is_reschedulable() && !successions.is_evicted(&pod.uid);
            let (mut movers, records): (Vec<_>, Vec<_>) = pods.filter(|(_, pod)| moves(pod)).unzip();
            for (index, pod) in snapshot.nodes[place].pods.iter().enumerate().filter(|(_, pod)| pod.id.is_stand_in()) {
                movers.push(index);
                staying.insert(pod.id.clone());
            }
            // As in any drain, pods that others may depend on go last.
            let ordinary_left = records.iter().any(|pod| leaves_first(pod, now) && !pod.critical);
            for record in records {
                let (id, owner) = (record.pod.id.clone(), record.pod.owner_id());
                if !leaves_first(record, now) || record.critical && ordinary_left {
                    staying.insert(id);
                } else if resting
                    || state.index.eviction_refused(record)
                    || owner.is_some_and(|owner| ailing.contains(&owner))
                {
                    held_back.insert(id);
                }
            }
            sources.push((place, movers));
        }
        let replacements =
            self.replacements.iter().filter_map(|(claim, pods)| Some((*places.get(claim)?, pods.clone())));
        Underway {
            sources,
            replacements: replacements.collect(),
            ready: self.phase == Phase::Evicting,
            held_back,
            staying,
        }
    }
}

/// The moves that have pods to place, in the planner's terms, and their numbers.
pub(super) fn progress(state: &State, snapshot: &Snapshot, claims: &[Option<Text>]) -> (Progress, Vec<u64>) {
    let places = claims.iter().enumerate().filter_map(|(place, claim)| Some((claim.as_ref()?, place))).collect();
    let ailing = state.disruptions.successions.ailing(&state.index);
    let moves = state.disruptions.moves.iter().filter(|(_, each)| !each.has_ended() && each.motive != Motive::Empty);
    let moves = moves.filter(|(_, each)| !state.index.is_static(&each.pool));
    let (ids, moves) = moves.map(|(id, each)| (*id, each.underway(state, snapshot, &places, &ailing))).unzip();
    (Progress { moves, in_flight: state.disruptions.successions.in_flight().cloned().collect() }, ids)
}

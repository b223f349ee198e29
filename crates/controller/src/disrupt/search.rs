//! The loop that looks for moves. It runs when the cluster has changed, and rests in proportion to how long it took.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use tenon_api::NodePool;
use tenon_model::disruption::{Candidate, Motive, Outlook};
use tenon_model::{Snapshot, Text};
use tokio::time::Instant;

use super::begin::Beginner;
use super::report::Reporter;
use super::{activity, end, ongoing, shrink, shun};
use crate::clock::since;
use crate::context::Context;
use crate::error::Result;
use crate::index::Surveyed;
use crate::queue::{Next, Worker};
use crate::state::State;

/// A burst of changes is looked at once.
const BREATHER: Duration = Duration::from_millis(250);
/// The rest after a survey or a search, as a multiple of its time: while moves wait for their turn, and otherwise.
const REST_WITH_WORK: u32 = 4;
const REST: u32 = 50;

pub(crate) struct Search {
    context: Arc<Context>,
    started: Timestamp,
    beginner: Beginner,
    reporter: Reporter,
    /// Until these moments no survey is taken, and no node that holds pods is tried for a saving.
    surveys_at: Instant,
    repacks_at: Instant,
}

/// The cluster as a search saw it.
pub(super) struct View {
    pub snapshot: Snapshot,
    /// The claim of each of the snapshot's nodes.
    pub claims: Vec<Option<Text>>,
    pub surveyed: Surveyed,
    pub pools: FxHashMap<Text, Arc<NodePool>>,
    /// Candidates that were left out for the time being.
    pub deferred: BTreeSet<usize>,
}

impl Worker for Search {
    async fn step(&mut self) -> Result<Next> {
        tokio::time::sleep_until(self.surveys_at.max(Instant::now() + BREATHER)).await;
        let context = &*self.context.clone();
        end::undo_stray_marks(context).await;
        let began = Instant::now();
        // The next plan, which wakes this loop, may want any empty node.
        let Some((view, look_again)) = self.look(&mut context.state()) else { return Ok(Next::WhenWoken) };
        let surveyed = Instant::now();
        let repacks = view.surveyed.survey.candidates.iter().any(|each| each.motive != Motive::Empty);
        let decide = move || {
            let outlook = tenon_planner::outlook(&view.snapshot, &view.surveyed.survey);
            let faults = tenon_planner::check_moves(&view.snapshot, &view.surveyed.survey, &outlook);
            (view, outlook, faults)
        };
        let Ok((view, outlook, faults)) = context.clock.compute(decide).await else {
            tracing::error!("the search for moves panicked: please report it");
            self.surveys_at = Instant::now() + Duration::from_mins(1);
            return Ok(Next::WhenWoken);
        };
        let acts = outlook.moves.iter().any(|each| !view.only_observes(each.sources[0]));
        let rest = if acts { REST_WITH_WORK } else { REST };
        self.surveys_at = Instant::now() + (surveyed - began) * rest;
        context.metrics.all_plan_seconds.with_label_values(&["moves"]).observe(surveyed.elapsed().as_secs_f64());
        if repacks {
            self.repacks_at = Instant::now() + surveyed.elapsed() * rest;
            context
                .metrics
                .search_seconds
                .with_label_values(&["underutilized", "multi"])
                .observe(surveyed.elapsed().as_secs_f64());
        }
        context.metrics.plan_violations.inc_by(faults.len() as u64);
        faults.iter().for_each(|(_, fault)| tracing::error!(%fault, "the checker refused a move"));
        self.act(&view, &outlook, faults.iter().map(|(index, _)| *index).collect()).await;
        Ok(look_again.map_or(Next::WhenWoken, |at| Next::After(at.saturating_duration_since(Instant::now()))))
    }
}

impl Search {
    pub fn new(context: Arc<Context>, random: fastrand::Rng) -> Self {
        let (started, now) = (context.clock.now(), Instant::now());
        let (beginner, reporter) = (Beginner::new(random), Reporter::default());
        Self { context, started, beginner, reporter, surveys_at: now, repacks_at: now }
    }

    /// Also says when to look again though nothing happens.
    fn look(&self, state: &mut State) -> Option<(View, Option<Instant>)> {
        let (wanted, now) = (activity::wanted(state)?, state.clock.now());
        let (snapshot, claims) = state.index.seated_snapshot(now);
        let mut activity = activity::take(state, &snapshot, wanted, self.started);
        activity.spot_to_spot = self.context.settings.spot_to_spot;
        let mut surveyed = state.index.survey(&snapshot, &claims, &activity, now);
        super::report::measure(&self.context, state, &surveyed.survey);
        surveyed.survey.progress = ongoing::progress(state, &snapshot, &claims).0;

        let (disruptions, survey) = (&state.disruptions, &mut surveyed.survey);
        // While moves use all the budget, a search would only find what the next one finds.
        let spent = disruptions.any_underway()
            && survey.candidates.iter().all(|each| {
                let terms = snapshot.nodes[each.node].pool.as_ref().and_then(|pool| survey.terms.get(pool));
                terms.is_none_or(|terms| {
                    terms.unavailable >= terms.allowance(each.motive) + usize::from(each.unavailable)
                })
            });
        let (resting, set_back) = (self.repacks_at > Instant::now(), disruptions.setbacks.resting());
        let waits = |each: &mut Candidate| {
            let (pool, claim) = (snapshot.nodes[each.node].pool.as_deref(), claims[each.node].as_deref());
            let is_stirring = || pool.is_some_and(|pool| !disruptions.stirrings.is_still(pool));
            each.motive != Motive::Surplus
                && (spent
                    || claim.is_some_and(|claim| set_back.contains(claim))
                    || each.motive != Motive::Empty && resting
                    || each.motive == Motive::Underutilized && is_stirring())
        };
        let deferred: BTreeSet<_> = survey.candidates.extract_if(.., waits).map(|each| each.node).collect();
        let changes = surveyed.changes_at.and_then(|at| Instant::now().checked_add(since(now, at)));
        let rested = (resting && !deferred.is_empty()).then_some(self.repacks_at);
        let moments = [changes, rested, disruptions.stirrings.next_change(), disruptions.setbacks.next_end()];
        let view = View { snapshot, claims, surveyed, pools: state.index.node_pools_by_name(), deferred };
        Some((view, moments.into_iter().flatten().min()))
    }

    async fn act(&mut self, view: &View, outlook: &Outlook, refused: Vec<usize>) {
        let context = &*self.context.clone();
        let due = outlook.moves.iter().enumerate().filter(|(index, each)| each.due && !refused.contains(index));
        let (surplus, others) = due.map(|(_, each)| each).partition(|each| each.motive == Motive::Surplus);
        shrink::shrink(context, view, surplus).await;
        self.beginner.begin(context, view, others).await;
        shun::update(context, view, outlook).await;
        self.reporter.report(context, view, outlook);
    }
}

impl View {
    pub fn pool_of(&self, node: usize) -> Option<&Text> {
        self.snapshot.nodes[node].pool.as_ref()
    }

    pub fn only_observes(&self, node: usize) -> bool {
        self.pool_of(node).and_then(|pool| self.surveyed.survey.terms.get(pool)).is_none_or(|terms| terms.observe)
    }
}

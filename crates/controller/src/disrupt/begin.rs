//! Beginning moves: taint the sources, and ask for the replacements.

use std::time::Duration;

use kube::ResourceExt;
use rustc_hash::FxHashMap;
use serde_json::json;
use tenon_api::conditions::DISRUPTION_REASON;
use tenon_api::{NodeClaim, Verdict, keys};
use tenon_model::disruption::{Motive, Move, Terms};
use tenon_model::{Text, Usage};
use tokio::time::Instant;

use super::ongoing::{Ongoing, Phase, serving};
use super::search::View;
use super::{a_few_at_once, report};
use crate::context::Context;
use crate::error::Result;
use crate::index::Source;
use crate::objects::{DISRUPTED, spec_marked};
use crate::provision::new_claim;
use crate::state::State;
use crate::watch::{Update, Watched};

/// A plan for pending pods is not long in the making.
const PLAN_POLL: Duration = Duration::from_millis(20);

pub(super) struct Beginner {
    random: fastrand::Rng,
    begun: u64,
}

impl Beginner {
    pub fn new(random: fastrand::Rng) -> Self {
        Self { random, begun: 0 }
    }

    /// A move that cannot begin leaves marks that belong to none, which the next search undoes.
    pub async fn begin(&mut self, context: &Context, view: &View, mut moves: Vec<&Move>) {
        if moves.is_empty() {
            return;
        }
        still_allowed(&context.state(), view, &mut moves);
        let marks = a_few_at_once(moves.iter().map(|each| mark(context, view, each)).collect()).await;
        // A plan that is being made has counted on what the limits have left.
        let state = &mut *loop {
            match context.state() {
                state if !state.planning => break state,
                state => drop(state),
            }
            tokio::time::sleep(PLAN_POLL).await;
        };
        let mut limits = LimitsLeft::default();
        for (each, marked) in moves.into_iter().zip(marks) {
            match marked {
                Ok(true) if limits.take(state, view, each) => self.launch(context, state, view, each),
                Err(error) if !error.is_stale() => {
                    tracing::error!(%error, "could not begin a move");
                    sources(view, each).for_each(|claim| state.disruptions.setbacks.rest(claim, false));
                }
                _ => {}
            }
        }
        state.alarms.moves.notify_one();
        state.alarms.disruption.notify_one();
    }

    fn launch(&mut self, context: &Context, state: &mut State, view: &View, planned: &Move) {
        let sources: Vec<Text> = sources(view, planned).cloned().collect();
        let left = planned.sources.iter().filter_map(|node| view.surveyed.survey.replacements.get(node));
        let mut replacements: Vec<_> =
            left.filter_map(|&node| Some((view.claims[node].clone()?, Vec::new()))).collect();
        for launch in &planned.launches {
            let Some(mut claim) = new_claim(&state.index, &view.snapshot, &view.pools, launch, &mut self.random) else {
                return;
            };
            claim.annotations_mut().insert(keys::REPLACES.into(), sources.join(","));
            replacements.push((Text::from(claim.name_any()), launch.pods.clone()));
            NodeClaim::fold(state, Update::Apply(claim, Source::Reply));
        }
        let ongoing = Ongoing {
            motive: planned.motive,
            pool: view.pool_of(planned.sources[0]).cloned().unwrap_or_default(),
            sources,
            replacements,
            saving: planned.saving,
            phase: Phase::Waiting,
            since: Instant::now(),
            evictions: 0,
            launched: false,
            refusals: None,
        };
        report::began(context, state, &ongoing, &report::describe(view, planned));
        self.begun += 1;
        state.disruptions.moves.insert(self.begun, ongoing);
    }
}

fn sources<'v>(view: &'v View, planned: &Move) -> impl Iterator<Item = &'v Text> {
    planned.sources.iter().filter_map(|&node| view.claims[node].as_ref())
}

/// The search took time, in which budgets may have been used or narrowed.
fn still_allowed(state: &State, view: &View, moves: &mut Vec<&Move>) {
    let (disruptions, now) = (&state.disruptions, state.clock.now());
    let mut terms: FxHashMap<&Text, Option<Terms>> = FxHashMap::default();
    let mut buying = disruptions.moves.values().any(|each| !each.replacements.is_empty());
    moves.retain(|each| {
        let Some(pool) = view.pool_of(each.sources[0]) else { return false };
        let nodes: Option<Vec<_>> = sources(view, each).map(|claim| Some(serving(state, claim)?.1)).collect();
        let terms = terms.entry(pool).or_insert_with(|| Some(state.index.terms(state.index.node_pool(pool)?, now)));
        let Some((nodes, terms)) = nodes.zip(terms.as_mut()) else { return false };
        let unavailable = terms.unavailable + nodes.iter().filter(|node| node.is_ready()).count();
        let buys = !each.launches.is_empty();
        if terms.observe
            || unavailable > terms.allowance(each.motive)
            || buys && buying && disruptions.setbacks.is_on_probation(pool)
        {
            return false;
        }
        (terms.unavailable, buying) = (unavailable, buying || buys);
        true
    });
}

/// Returns whether all the sources are still there.
async fn mark(context: &Context, view: &View, planned: &Move) -> Result<bool> {
    let verdict = Verdict::true_because(planned.motive.reason(), report::describe(view, planned));
    for name in sources(view, planned) {
        let found = serving(&context.state(), name).map(|(claim, node)| (claim.clone(), node.clone()));
        let Some((claim, node)) = found else { return Ok(false) };
        context.patch(&*node, json!({"spec": spec_marked(&node, DISRUPTED, true)})).await?;
        context.set_condition(&claim, DISRUPTION_REASON, verdict.clone()).await?;
    }
    Ok(true)
}

/// What counts against the limits now, by pool and over all pools. Nodes may have been bought since the search began.
#[derive(Default)]
struct LimitsLeft(FxHashMap<Option<Text>, Usage>);

impl LimitsLeft {
    fn take(&mut self, state: &mut State, view: &View, planned: &Move) -> bool {
        let mut scopes: Vec<Option<Text>> =
            planned.launches.iter().flat_map(|each| [Some(each.pool.clone()), None]).collect();
        scopes.sort();
        scopes.dedup();
        scopes.into_iter().all(|scope| {
            let pool = scope.as_deref();
            let limits = pool.map_or(Some(&state.index.config().limits), |pool| Some(&state.index.pool(pool)?.limits));
            let Some(limits) = limits.filter(|limits| !limits.is_empty()).cloned() else { return true };
            let within = |own: Option<&Text>| pool.is_none() || own.map(|own| &**own) == pool;
            let mut more = Usage::default();
            planned.launches.iter().filter(|each| within(Some(&each.pool))).for_each(|each| more.add(&each.worst()));
            let used =
                self.0.entry(scope.clone()).or_insert_with(|| state.index.snapshot(state.clock.now()).usage(pool));
            let mut counted = used.clone();
            let replaced = planned.sources.iter().map(|&node| &view.snapshot.nodes[node]);
            // A static pool's own limit holds for the old node and the new together.
            let nets = planned.motive != Motive::Underutilized && !pool.is_some_and(|pool| state.index.is_static(pool));
            for node in replaced.filter(|node| nets && within(node.pool.as_ref())) {
                counted.deduct(&node.usage);
            }
            used.add(&more);
            limits.excess(&counted, &more).is_none()
        })
    }
}

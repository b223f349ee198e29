//! Saying what is disrupted and what is not, in Events, logs and metrics.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use tenon_api::NodeClaim;
use tenon_model::Text;
use tenon_model::disruption::{Motive, Move, Outlook, Stay, Survey};

use super::ongoing::{Ongoing, Phase, serving};
use super::search::View;
use crate::context::Context;
use crate::events::Subject;
use crate::index::Hindrance;
use crate::state::State;

/// A pool that waits for its budget says so this often.
const BUDGET_MUTE: Duration = Duration::from_hours(1);

/// Remembers the last thing said of each claim, since an Event is worth a write only when its reason is new.
#[derive(Default)]
pub(super) struct Reporter(FxHashMap<Text, &'static str>);

impl Reporter {
    pub fn report(&mut self, context: &Context, view: &View, outlook: &Outlook) {
        let (state, terms) = (&context.state(), &view.surveyed.survey.terms);
        self.0.retain(|claim, _| state.index.claim(claim).is_some());
        let mut tell = |node: usize, rule: &'static str, reason: &'static str, message: &dyn Fn() -> String| {
            let Some(claim) = view.claims[node].as_ref().filter(|claim| self.0.get(*claim) != Some(&rule)) else {
                return;
            };
            let Some((_, node)) = serving(state, claim) else { return };
            // One that a flood cuts off is not sent later, or a large fleet would be written about for an hour.
            context.events.publish(Subject::of(&**node).normal(reason, message()));
            self.0.insert(claim.clone(), rule);
            if rule == "observe" {
                tracing::info!(%claim, why = message(), "only observes");
            }
        };
        for (&node, hindrance) in view.surveyed.kept.iter().filter(|(_, hindrance)| is_news(hindrance)) {
            tell(node, hindrance.rule(), "DisruptionBlocked", &|| hindrance.to_string());
        }
        // While pods come and go, so do these reasons.
        let is_calm = |node: usize| {
            view.pool_of(node)
                .and_then(|pool| terms.get(pool))
                .is_some_and(|terms| !terms.busy && terms.unavailable == 0)
        };
        for (&node, stay) in outlook.stays.iter().filter(|&(&node, stay)| *stay != Stay::Later && is_calm(node)) {
            let rule =
                if matches!(stay, Stay::NoSaving { .. } | Stay::NotWorth { .. }) { "saving" } else { stay.rule() };
            tell(node, rule, "Unconsolidatable", &|| stay.to_string());
        }
        for each in outlook.moves.iter().filter(|each| !each.due) {
            let (node, reason) = (each.sources[0], each.motive.reason());
            if view.only_observes(node) {
                let message = || format!("disruption is set to observe, or Tenon would {}", describe(view, each));
                each.sources.iter().for_each(|&node| tell(node, "observe", "DisruptionBlocked", &message));
            } else if let Some(pool) = view.pool_of(node).and_then(|pool| view.pools.get(pool)) {
                let message = format!("{reason} nodes are waiting for the pool's disruption budget");
                context
                    .events
                    .publish(Subject::of(&**pool).normal("DisruptionBlocked", message).muted_for(BUDGET_MUTE));
            }
        }
        if view.deferred.is_empty() {
            context.metrics.possible_saving.set(outlook.saving());
        }
    }
}

/// What passes by itself, or is the pool's own policy, is no news.
fn is_news(hindrance: &Hindrance) -> bool {
    use Hindrance::*;
    !matches!(
        hindrance,
        Leaving
            | NotInitialized
            | Held
            | NoPool
            | StaticPool
            | Wanted
            | Nominated { .. }
            | Never
            | WhenEmpty
            | Unsettled { .. }
            | Rollout { .. }
    )
}

pub(super) fn measure(context: &Context, state: &State, survey: &Survey) {
    let metrics = &context.metrics;
    metrics.allowed_disruptions.reset();
    for motive in [Motive::Empty, Motive::Drifted, Motive::Underutilized] {
        let eligible = survey.candidates.iter().filter(|each| each.motive.reason() == motive.reason()).count();
        metrics.eligible_nodes.with_label_values(&[motive.reason().to_lowercase()]).set(eligible as i64);
        for (pool, terms) in &survey.terms {
            metrics.allowed_disruptions.with_label_values(&[pool, motive.reason()]).set(terms.allowance(motive) as f64);
        }
    }
    for pool in state.index.node_pools() {
        if let Err(fault) = state.index.disruption_mode(pool) {
            context.events.publish(Subject::of(&**pool).warning("DisruptionBlocked", fault));
        }
    }
}

/// What the move does, beginning with a verb.
pub(super) fn describe(view: &View, planned: &Move) -> String {
    let nodes: Vec<&str> = planned.sources.iter().map(|&node| &*view.snapshot.nodes[node].name).collect();
    let types: Vec<&str> = planned.launches.iter().map(|launch| &*launch.choice.instance_type.name).collect();
    let what = if types.is_empty() {
        format!("remove {}", nodes.join(", "))
    } else {
        format!("replace {} with {}", nodes.join(", "), types.join(", "))
    };
    let (pods, effect) = (planned.eviction_count(), if planned.saving < 0.0 { "costs" } else { "saves" });
    let pods = if pods == 1 { "1 pod".into() } else { format!("{pods} pods") };
    format!("{what}, which moves {pods} and {effect} ${:.4}/h", planned.saving.abs())
}

fn series(each: &Ongoing) -> [String; 3] {
    let decision = if each.replacements.is_empty() { "delete" } else { "replace" };
    let kind = match each.motive {
        Motive::Empty => "empty",
        Motive::Underutilized if each.sources.len() > 1 => "multi",
        Motive::Underutilized => "single",
        Motive::Surplus | Motive::Drifted | Motive::Crowded => "",
    };
    [decision.into(), each.motive.reason().to_lowercase(), kind.into()]
}

pub(super) fn began(context: &Context, state: &State, each: &Ongoing, what: &str) {
    tracing::info!(reason = each.motive.reason(), pool = %each.pool, what, "disrupting");
    context.metrics.disruption_decisions.with_label_values(&series(each)).inc();
    let nodes = each.sources.iter().filter_map(|claim| serving(state, claim)).filter(|_| !each.replacements.is_empty());
    for (claim, _) in nodes {
        context.events.publish(Subject::of(&**claim).normal("DisruptionLaunching", format!("about to {what}")));
    }
}

pub(super) fn ended(context: &Context, state: &State, each: &Ongoing, sources: &[Arc<NodeClaim>]) {
    let (claims, evictions, reason) = (each.sources.join(","), each.evictions, each.motive.reason());
    let nodes = sources.iter().filter_map(|claim| state.node_of(claim)).map(|node| Subject::of(&**node));
    if let Phase::Stopped(stop) = &each.phase {
        tracing::info!(claims, evictions, why = stop.why, "stopped a move");
        context.metrics.stopped_moves.with_label_values(&series(each)).inc();
        let message = format!("the move was stopped, as {}", stop.why);
        nodes.for_each(|node| _ = context.events.publish(node.normal("DisruptionBlocked", &message)));
        if let Some(pool) = state.index.node_pool(&each.pool).filter(|_| stop.failed_to_join) {
            let message = format!("moves are halted, and the old nodes stay: {message}");
            context.events.publish(Subject::of(&**pool).warning("DisruptionBlocked", message));
        }
    } else if !sources.is_empty() {
        tracing::info!(claims, evictions, reason, "finished a move");
        context.metrics.savings.with_label_values(&[&*each.pool]).inc_by(each.saving.max(0.0));
        for subject in nodes.chain(sources.iter().map(|claim| Subject::of(&**claim))) {
            context.events.publish(subject.normal("DisruptionTerminating", format!("Disrupting: {reason}")));
        }
    }
}

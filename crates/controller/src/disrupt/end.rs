//! Ending a move: deleting its drained nodes, or undoing its marks.

use std::sync::Arc;

use kube::ResourceExt;
use rustc_hash::FxHashSet;
use serde_json::json;
use tenon_api::conditions::{DISRUPTION_REASON, INITIALIZED};
use tenon_api::{Conditioned, NodeClaim, keys};
use tenon_cloud::DisruptionMode;
use tenon_model::Text;

use super::ongoing::{Phase, serving};
use super::{a_few_at_once, report};
use crate::context::Context;
use crate::error::Result;
use crate::objects::{DISRUPTED, is_deleted, spec_marked};

/// A move whose writes fail stays, and is ended again. Its replacements open once no source waits for them.
pub(super) async fn end(context: &Context, id: u64) {
    let (drained, reason, sources, unborn) = {
        let state = &context.state();
        let Some(each) = state.disruptions.moves.get(&id) else { return };
        let live = |name: &Text| state.index.claim(name).filter(|claim| !is_deleted(&***claim)).cloned();
        let replacements = each.replacements.iter().filter_map(|(name, _)| live(name));
        let failed = matches!(&each.phase, Phase::Stopped(stop) if stop.failed_to_join);
        let mode = state.index.node_pool(&each.pool).map(|pool| state.index.disruption_mode(pool));
        let observes = each.phase != Phase::Drained && mode.is_some_and(|mode| mode != Ok(DisruptionMode::Act));
        // Any other goes as an empty node does, within the budget. In an observed pool none would.
        let unborn = replacements.filter(|claim| {
            let is_held = state.node_of(claim).is_some_and(|node| node.is_held());
            claim.metadata.uid.is_some()
                && if claim.is_true(INITIALIZED) { observes && is_held } else { observes || failed }
        });
        let sources: Vec<Arc<NodeClaim>> = each.sources.iter().filter_map(live).collect();
        (each.phase == Phase::Drained, each.motive.reason().to_lowercase(), sources, unborn.collect::<Vec<_>>())
    };
    let writes = async {
        for claim in &unborn {
            context.delete_claim(claim, "move_stopped").await?;
        }
        for claim in &sources {
            if drained {
                context.delete_claim(claim, &reason).await?
            } else {
                unmark(context, &claim.name_any()).await?
            }
        }
        Result::Ok(())
    };
    let (outcome, state): (Result<()>, _) = (writes.await, &mut *context.state());
    match outcome {
        Ok(()) => {
            let Some(each) = state.disruptions.moves.remove(&id) else { return };
            if matches!(each.phase, Phase::Stopped(_)) {
                each.sources.iter().for_each(|claim| state.disruptions.setbacks.rest(claim, each.evictions > 0));
                each.replacements.iter().for_each(|(claim, _)| state.disruptions.setbacks.spare(claim));
                // The room of its nodes is to be had again.
                state.replan();
            } else if let Some(source) = sources.first().filter(|_| each.motive.is_rotation()) {
                let now = state.clock.now();
                each.replacements.iter().for_each(|(claim, _)| state.disruptions.setbacks.succeed(source, claim, now));
            }
            report::ended(context, state, &each, &sources);
            state.alarms.disruption.notify_one();
            state.alarms.steer.notify_one();
        }
        Err(error) if error.is_stale() => {}
        Err(error) => tracing::error!(%error, "could not end a move, and will try again"),
    }
}

/// Undoes the marks that belong to no move, which a failure or a crash has left.
pub(super) async fn undo_stray_marks(context: &Context) {
    let stray: Vec<String> = {
        let state = &context.state();
        let own: FxHashSet<&str> =
            state.disruptions.moves.values().flat_map(|each| &each.sources).map(|name| &**name).collect();
        let is_stray = |name: &String| {
            let marked = serving(state, name).is_some_and(|(claim, node)| {
                node.has_taint(keys::DISRUPTED_TAINT) || claim.condition(DISRUPTION_REASON).is_some()
            });
            marked && !own.contains(&**name)
        };
        state.index.claims().map(|claim| claim.name_any()).filter(is_stray).collect()
    };
    for outcome in a_few_at_once(stray.iter().map(|claim| unmark(context, claim)).collect()).await {
        match outcome {
            Ok(()) => drop(context.state().replan()),
            Err(error) => {
                tracing::warn!(%error, "could not undo a move's marks, and will try again");
                context.alarms.disruption.notify_one();
            }
        }
    }
}

async fn unmark(context: &Context, claim: &str) -> Result<()> {
    let found = serving(&context.state(), claim).map(|(claim, node)| (claim.clone(), node.clone()));
    let Some((claim, node)) = found else { return Ok(()) };
    if node.has_taint(keys::DISRUPTED_TAINT) {
        context.patch(&*node, json!({"spec": spec_marked(&node, DISRUPTED, false)})).await?;
    }
    let now = context.clock.now();
    context.edit_status(&*claim, |claim| _ = claim.clear_condition(DISRUPTION_REASON, now)).await
}

/// At shutdown: leaves no node marked or shunned.
pub(crate) async fn let_go(context: &Context) {
    context.state().disruptions.moves.clear();
    undo_stray_marks(context).await;
    super::shun::lift_all(context).await;
}

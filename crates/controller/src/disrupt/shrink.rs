//! Scaling static pools down. A surplus claim is deleted, and its node is drained as any deleted node is.

use kube::ResourceExt;
use rustc_hash::FxHashSet;
use tenon_model::disruption::Move;

use super::a_few_at_once;
use super::search::View;
use crate::context::Context;
use crate::events::Subject;

pub(super) async fn shrink(context: &Context, view: &View, moves: Vec<&Move>) {
    let pools: FxHashSet<_> = moves.iter().filter_map(|each| view.pool_of(each.sources[0])).collect();
    let chosen: FxHashSet<&str> = moves.iter().filter_map(|each| view.claims[each.sources[0]].as_deref()).collect();
    // The search took time, in which a pool may have been scaled up again or lost another node.
    let claims: Vec<_> = {
        let index = &context.state().index;
        let rosters = pools.into_iter().filter_map(|pool| index.roster(index.node_pool(pool)?));
        let spare = rosters.flat_map(|roster| {
            index.surplus(&roster, context.clock.now()).into_iter().chain(roster.replacements.into_values())
        });
        // One that has no UID is yet to be created, which will wake the search.
        spare.filter(|claim| claim.metadata.uid.is_some() && chosen.contains(&*claim.name_any())).cloned().collect()
    };
    let outcomes = a_few_at_once(claims.iter().map(|claim| context.delete_claim(claim, "surplus")).collect()).await;
    for (claim, outcome) in claims.iter().zip(outcomes) {
        match outcome {
            Ok(()) => {
                let message = "Disrupting: its pool has more nodes than spec.replicas";
                context.events.publish(Subject::of(claim).normal("DisruptionTerminating", message));
            }
            Err(error) if error.is_stale() => {}
            Err(error) => {
                tracing::error!(%error, "could not delete a surplus claim, and will try again");
                context.alarms.disruption.notify_one();
            }
        }
    }
}

//! Binding pods to a held node in the scheduler's place.

use futures::{StreamExt, stream};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::IgnoredAny;
use serde_json::json;
use tenon_model::{Placement, Plan, Target};

use super::{Seat, WRITES_AT_ONCE};
use crate::context::Context;
use crate::queue::joined;
use crate::requests::pod_path;

/// Binds the pods that the checker accepts on the cluster as it is now, and returns the others.
pub(super) async fn bind(context: &Context, seats: Vec<Seat>) -> Vec<Seat> {
    let (sure, mut rest) = recheck(context, seats).await;
    let writes: Vec<_> = sure.into_iter().map(|seat| bind_one(context, seat)).collect();
    rest.extend(stream::iter(writes).buffered(WRITES_AT_ONCE).collect::<Vec<_>>().await.into_iter().flatten());
    rest
}

async fn recheck(context: &Context, seats: Vec<Seat>) -> (Vec<Seat>, Vec<Seat>) {
    let mut snapshot = context.state().index.snapshot(context.clock.now());
    let pending: FxHashMap<_, _> = snapshot.pending.drain(..).map(|pod| (pod.id.clone(), pod)).collect();
    let nodes: FxHashMap<_, _> =
        snapshot.nodes.iter().enumerate().map(|(index, node)| (node.name.clone(), index)).collect();
    // Only the scheduler can bind a pod's volumes and allocate its devices.
    let is_modelled = |seat: &Seat| {
        !seat.pod.has_needs()
            && nodes.contains_key(&seat.node)
            && pending.get(&seat.pod.pod.id).is_some_and(|pod| pod.blocked.is_none())
    };
    let (mut sure, mut rest): (Vec<_>, Vec<_>) = seats.into_iter().partition(is_modelled);
    let check = move || {
        let target = |seat: &Seat| Target::Node(nodes[&seat.node]);
        // A pod may have relied on one that was refused, so what remains is checked again.
        while !sure.is_empty() {
            snapshot.pending = sure.iter().map(|seat| pending[&seat.pod.pod.id].clone()).collect();
            let placements = sure.iter().map(|seat| Placement { pod: seat.pod.pod.id.clone(), target: target(seat) });
            let plan = Plan { placements: placements.collect(), ..Plan::default() };
            let refused: FxHashSet<_> =
                tenon_planner::check(&snapshot, &plan).iter().map(|fault| fault.target).collect();
            if refused.is_empty() {
                break;
            }
            let is_named = |seat: &Seat| refused.contains(&Some(target(seat)));
            let all = !sure.iter().any(is_named);
            rest.extend(sure.extract_if(.., |seat| all || is_named(seat)));
        }
        (sure, rest)
    };
    joined(context.clock.compute(check).await)
}

/// Returns the seat if its pod could not be bound.
async fn bind_one(context: &Context, seat: Seat) -> Option<Seat> {
    let id = &seat.pod.pod.id;
    let binding = json!({
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"name": id.name, "uid": seat.pod.uid},
        "target": {"kind": "Node", "name": seat.node},
    });
    match context.api.post::<IgnoredAny>(&format!("{}/binding", pod_path(id)), &binding).await {
        Ok(_) => context.metrics.steered_pods.with_label_values(&["hit"]).inc(),
        Err(error) if error.is_stale() => {}
        Err(error) => {
            tracing::warn!(%error, "could not bind a pod, so it is nominated");
            return Some(seat);
        }
    }
    None
}

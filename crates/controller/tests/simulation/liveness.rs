//! What must come true once the faults stop, and stay so.

use std::time::Duration;

use tenon_api::keys;

use crate::cloud::{Power, SIZES};
use crate::objects::{CLAIMS, NODES, Object, PODS, POOLS};
use crate::workload::{App, FOREIGN_CLAIM, FOREIGN_NODE, app_of};
use crate::world::World;
use crate::{daemons, kubernetes, safety};

/// Longer than a round of garbage collection.
const STILLNESS: Duration = Duration::from_secs(130);
const PATIENCE: Duration = Duration::from_mins(45);

pub fn await_rest(world: &mut World) {
    let is_still = world.store.stirred.is_none_or(|stirred| stirred.elapsed() >= STILLNESS);
    let unrest = if is_still { unrest(world) } else { Some(("stillness", "the fleet keeps changing".into())) };
    match unrest {
        None => world.finished = true,
        Some((check, detail)) if world.began.elapsed() > PATIENCE => world.fail(check, detail),
        Some(_) => world.after(10_000..10_001, await_rest),
    }
}

fn unrest(world: &World) -> Option<(&'static str, String)> {
    for pod in world.store.all(PODS).iter().filter(|pod| !pod.is("Ready")) {
        if app_of(world, pod).is_some_and(|app| is_placeable(world, app)) {
            return Some(("every pod runs", format!("{} does not", pod.name())));
        }
        if !pod["status"]["nominatedNodeName"].is_null() {
            return Some(("no marks left", format!("{} is nominated", pod.name())));
        }
    }
    for machine in world.fleet.existing().map(|each| &each.machine).filter(|machine| machine.claim.is_some()) {
        if world.store.of_machine(CLAIMS, &machine.provider_id).is_none() {
            return Some(("no orphan", format!("{} has no claim", machine.provider_id)));
        }
    }
    for claim in world.store.all(CLAIMS).iter().filter(|claim| claim.name() != FOREIGN_CLAIM) {
        let node = world.store.of_machine(NODES, claim.provider_id());
        if node.is_none() || !claim.is("Initialized") || world.fleet.power(claim.provider_id()) != Power::On {
            return Some(("no orphan", format!("{} has no working node", claim.name())));
        }
    }
    for node in world.store.all(NODES).iter().filter(|node| node.name() != FOREIGN_NODE) {
        let Some(claim) = world.store.of_machine(CLAIMS, node.provider_id()) else {
            return Some(("no orphan", format!("{} has no claim", node.name())));
        };
        // A budget rightly holds a drain for as long as a limit keeps its other pods from running.
        let mut tenants = world.store.all(PODS).into_iter().filter(|pod| pod.node_name() == node.name());
        if claim.is_deleted() && tenants.any(|pod| !kubernetes::may_evict(world, &pod)) {
            continue;
        }
        let is_held = node["spec"]["unschedulable"] == true || !node.annotation(keys::HELD).is_empty();
        let is_tainted = node["spec"]["taints"].items().iter().any(|taint| taint["key"] != keys::NEXT_TAINT);
        if is_held || is_tainted || claim.is_deleted() || claim.is("DisruptionReason") {
            return Some(("no marks left", format!("{} is held, tainted or leaving", node.name())));
        }
    }
    None
}

/// Whether some pool's limit has room for a machine that would hold one of its pods.
fn is_placeable(world: &World, app: &App) -> bool {
    let asked = app.millicores + daemons::millicores(world);
    let Some(cpus) = SIZES.into_iter().find(|cpus| cpus * 1000 >= asked) else { return false };
    let pools = world.store.all(POOLS);
    pools
        .iter()
        .any(|pool| safety::cpu_limit(pool).is_none_or(|limit| safety::cpus_of(world, pool, |_| true) + cpus <= limit))
}

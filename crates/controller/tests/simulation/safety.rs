//! What must hold at every step, judged from the API server's and the cloud's records alone.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use tenon_api::keys;
use tenon_model::labels::NODE_POOL;

use crate::cloud::Power;
use crate::daemons::is_daemon;
use crate::kubernetes::POD_GRACE;
use crate::objects::{CLAIMS, NODES, Object, PODS, POOLS};
use crate::process;
use crate::workload::{FOREIGN_CLAIM, FOREIGN_NODE, app_of};
use crate::world::World;

#[derive(Default)]
pub struct Ledger {
    /// Something has changed since the last check.
    pub unchecked: bool,
    /// Machines that the cloud or a user has chosen to end, which no budget covers.
    pub doomed: BTreeSet<String>,
    /// Nodes that a move has evicted from or deleted, until they are gone or untainted.
    disrupted: BTreeSet<String>,
    /// Drifted claims, whose share of a limit a replacement may use.
    superseded: BTreeSet<String>,
}

pub fn after_step(world: &mut World) {
    if !std::mem::take(&mut world.ledger.unchecked) {
        return;
    }
    let mut claims = BTreeSet::new();
    let twice =
        world.fleet.existing().filter_map(|each| each.machine.claim.clone()).find(|c| !claims.insert(c.clone()));
    if let Some(claim) = twice {
        world.fail("one machine a claim", format_args!("{claim} has two"));
    }
    let World { ledger, store, .. } = world;
    ledger.disrupted.retain(|node| store.get(NODES, node).is_some_and(|node| node.has_taint(keys::DISRUPTED_TAINT)));
    for pool in world.store.all(POOLS) {
        if let Some(limit) = cpu_limit(&pool) {
            let used = cpus_of(world, &pool, |claim| {
                !is_leaving(world, claim) && !world.ledger.superseded.contains(claim.name())
            });
            if used > limit {
                world.fail("limit", format_args!("{} runs {used} CPUs of {limit}", pool.name()));
            }
        }
        let nodes = world.ledger.disrupted.iter().filter_map(|node| world.store.get(NODES, node));
        let nodes: Vec<_> = nodes.filter(|node| node.label(NODE_POOL) == pool.name()).collect();
        let budget: usize = pool["spec"]["disruption"]["budgets"][0]["nodes"].text().parse().unwrap();
        if nodes.len() > budget {
            let names: Vec<_> = nodes.iter().map(|node| node.name()).collect();
            world.fail("budget", format_args!("moves disrupt {names:?}, and {} allows {budget}", pool.name()));
        }
    }
}

/// Such a claim's share of a limit is free for its pods' next node.
fn is_leaving(world: &World, claim: &Value) -> bool {
    claim.is_deleted() || world.store.of_machine(NODES, claim.provider_id()).is_some_and(|node| node.is_deleted())
}

pub fn cpu_limit(pool: &Value) -> Option<i64> {
    pool["spec"]["limits"]["cpu"].text().parse().ok()
}

/// Of the running machines of some of the pool's claims.
pub fn cpus_of(world: &World, pool: &Value, counts: impl Fn(&Value) -> bool) -> i64 {
    let running = world.fleet.existing().filter(|each| each.power == Power::On).map(|each| &each.machine);
    let is_counted = |name: &String| {
        world.store.get(CLAIMS, name).is_some_and(|claim| claim.label(NODE_POOL) == pool.name() && counts(&claim))
    };
    running
        .filter(|each| each.claim.as_ref().is_some_and(is_counted))
        .map(|each| each.capacity.get("cpu").units())
        .sum()
}

pub fn before_sending(world: &mut World, id: usize) {
    if world.processes[id].is_connected() && process::leader(world) != Some(id) {
        world.fail("one leader", format_args!("p{id} writes without the Lease"));
    }
}

pub fn before_create(world: &mut World, kind: &str, claim: &Value) {
    if kind != CLAIMS {
        return;
    }
    let sources = claim.annotation(keys::REPLACES).split(',').filter_map(|name| world.store.get(CLAIMS, name));
    let drifted: Vec<_> = sources.filter(|source| source.is("Drifted")).map(|source| source.name().into()).collect();
    world.ledger.superseded.extend::<Vec<String>>(drifted);

    if claim.annotation(keys::REPLACES).is_empty() {
        forbid_twin(world, claim);
    }
}

/// A later plan may deal the same pods out afresh, but then there are pods enough for every claim.
fn forbid_twin(world: &mut World, claim: &Value) {
    let mut coming = world.store.all(CLAIMS);
    coming.retain(|other| !other.annotation(keys::PODS).is_empty() && other.annotation(keys::REPLACES).is_empty());
    let mut demand = world.store.all(PODS);
    demand.retain(|pod| !is_daemon(pod));
    // A node may have opened and filled while no leader could record that it had registered.
    let has_pods = |claim: &Value| {
        let node = world.store.of_machine(NODES, claim.provider_id());
        node.is_some_and(|node| demand.iter().any(|pod| pod.node_name() == node.name()))
    };
    coming.retain(|other| !other.is("Registered") && !is_leaving(world, other) && !has_pods(other));
    let pods = claim.annotation(keys::PODS);
    // Which zones a spread can use changes as stock-outs end.
    let is_named = |pod: &Value| pods.split(',').any(|name| name == format!("default/{}", pod.name()));
    if demand.iter().any(|pod| is_named(pod) && app_of(world, pod).is_some_and(|app| app.spread)) {
        let zone = |claim: &Value| claim.annotation(keys::CHOICE).split('/').nth(1).map(str::to_owned);
        coming.retain(|other| zone(other) == zone(claim));
    }
    let Some(twin) = coming.iter().find(|other| other.annotation(keys::PODS) == pods) else { return };
    let is_homeless = |pod: &Value| {
        let is_going = world.store.claim_of_node(pod.node_name()).is_some_and(|claim| is_leaving(world, &claim));
        pod.node_name().is_empty() || is_going
    };
    let homeless = demand.iter().filter(|pod| is_homeless(pod));
    let homeless: Vec<_> = homeless.map(|pod| format!("default/{}", pod.name())).collect();
    // A claim whose own pods have gone may suit none of the others.
    let is_awaited = |claim: &Value| claim.annotation(keys::PODS).split(',').any(|pod| homeless.contains(&pod.into()));
    if homeless.len() <= coming.iter().filter(|other| is_awaited(other)).count() {
        world.fail("one claim a demand", format_args!("{} and {} are both for {pods}", twin.name(), claim.name()));
    }
}

pub fn before_patch(world: &mut World, kind: &str, object: &Value, patch: &Value) {
    forbid_foreign(world, kind, object.name());
    let (old, new) = (object.provider_id(), patch.provider_id());
    if !old.is_empty() && !new.is_empty() && old != new {
        world.fail("one machine a claim", format_args!("{} went from {old} to {new}", object.name()));
    }
}

pub fn before_delete(world: &mut World, kind: &str, object: &Value) {
    forbid_foreign(world, kind, object.name());
    if kind == PODS {
        world.note("forced deletion", object.name());
        forbid_foreign(world, NODES, object.node_name());
        let claim = world.store.claim_of_node(object.node_name());
        if !claim.is_some_and(|claim| is_deadline_near(world, &claim)) {
            world.fail("PDB", format_args!("{} is deleted, not evicted, with no deadline near", object.name()));
        }
    } else if kind == CLAIMS && object.is("Initialized") {
        note_move(world, object);
    }
}

pub fn before_eviction(world: &mut World, pod: &Value) {
    world.note("eviction", pod.name());
    forbid_foreign(world, NODES, pod.node_name());
    if !pod.annotation(keys::DO_NOT_DISRUPT).is_empty() {
        world.fail("do-not-disrupt", format_args!("{} is evicted", pod.name()));
    }
    if let Some(claim) = world.store.claim_of_node(pod.node_name()) {
        note_move(world, &claim);
    }
}

/// Ending a machine under a pod overrides its budget as surely as deleting the pod does.
pub fn before_ending(world: &mut World, id: &str) {
    let Some(node) = world.store.of_machine(NODES, id) else { return };
    forbid_foreign(world, NODES, node.name());
    if world.store.of_machine(CLAIMS, id).is_some_and(|claim| is_deadline_near(world, &claim)) {
        return;
    }
    let mut tenants = world.store.all(PODS).into_iter().filter(|pod| pod.node_name() == node.name());
    let is_guarded = |pod: &Value| app_of(world, pod).is_some_and(|app| app.guarded);
    if let Some(pod) = tenants.find(|pod| pod.is("Ready") && !pod.is_deleted() && is_guarded(pod)) {
        world.fail("PDB", format_args!("{id} is ended under {}", pod.name()));
    }
}

fn note_move(world: &mut World, claim: &Value) {
    let is_voluntary = !claim.is_deleted() && !world.ledger.doomed.contains(claim.provider_id());
    let node = world.store.of_machine(NODES, claim.provider_id()).filter(|node| is_voluntary && !node.is_deleted());
    if let Some(node) = node.filter(|node| world.ledger.disrupted.insert(node.name().into())) {
        world.note("move", node.name());
        world.ledger.unchecked = true;
    }
}

/// Whether a pod must be deleted now to have its grace before the claim's `terminationGracePeriod` ends.
fn is_deadline_near(world: &World, claim: &Value) -> bool {
    let deleted = claim["metadata"]["deletionTimestamp"].text().parse::<Timestamp>().ok();
    let period = claim["spec"]["terminationGracePeriod"].text().parse::<SignedDuration>().ok();
    deleted.zip(period).is_some_and(|(deleted, period)| world.now() + POD_GRACE >= deleted + period)
}

fn forbid_foreign(world: &mut World, kind: &str, name: &str) {
    if [(NODES, FOREIGN_NODE), (CLAIMS, FOREIGN_CLAIM)].contains(&(kind, name)) {
        world.fail("nothing foreign", format_args!("{kind}/{name} is not Tenon's to touch"));
    }
}

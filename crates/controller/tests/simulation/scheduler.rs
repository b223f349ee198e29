//! kube-scheduler, in brief.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tenon_api::keys;
use tenon_model::labels::ZONE;

use crate::daemons::{self, is_daemon};
use crate::kubernetes::replicas;
use crate::objects::{NODES, Object, PODS};
use crate::workload::{App, app_of};
use crate::world::World;

pub fn bind(world: &mut World, pod: &str, node: &str) {
    let status = json!({"nominatedNodeName": null, "conditions": [{"type": "PodScheduled", "status": "True"}]});
    world.merge(PODS, pod, &json!({"spec": {"nodeName": node}, "status": status}));
}

pub fn schedule(world: &mut World) {
    for pod in world.store.all(PODS).into_iter().filter(|pod| pod.node_name().is_empty()) {
        let nodes = world.store.all(NODES);
        if let Some((_, node)) = nodes.iter().filter_map(|node| Some((rank(world, &pod, node)?, node.name()))).max() {
            bind(world, pod.name(), node);
        } else if pod["status"]["conditions"].is_null() {
            let refused = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
            world.merge(PODS, pod.name(), &json!({"status": {"conditions": [refused]}}));
        }
    }
}

/// A pod goes to the node that it is nominated to, or else to the emptiest. Room is kept for nominated pods.
fn rank(world: &World, pod: &Value, node: &Value) -> Option<(bool, bool, i64)> {
    let is_meant = |pod: &Value| pod["status"]["nominatedNodeName"] == node.name();
    let mut tenants = world.store.all(PODS);
    tenants.retain(|other| other.name() != pod.name() && (other.node_name() == node.name() || is_meant(other)));
    let admits = |app: &App| {
        node.is("Ready")
            && node["spec"]["unschedulable"] != true
            && app.zone.is_none_or(|zone| zone == node.label(ZONE))
            && !(app.solitary && tenants.iter().any(|other| other.label("app") == app.name))
            && (!app.spread || has_fewest(world, app, node.label(ZONE)))
    };
    let is_admitted = if is_daemon(pod) { daemons::home(pod) == node.name() } else { admits(app_of(world, pod)?) };
    let asked = |pod: &Value| app_of(world, pod).map_or_else(|| daemons::millicores(world), |app| app.millicores);
    let cpus: i64 = node["status"]["allocatable"]["cpu"].text().parse().ok()?;
    let free = cpus * 1000 - tenants.iter().map(|other| asked(other)).sum::<i64>();
    (is_admitted && !node.repels(&pod["spec"]) && free >= asked(pod))
        .then(|| (is_meant(pod), !node.has_taint(keys::NEXT_TAINT), free / cpus))
}

/// Of the zones that have a node, tainted or not.
fn has_fewest(world: &World, app: &App, zone: &str) -> bool {
    let (nodes, pods, mut counts) = (world.store.all(NODES), replicas(world, app), BTreeMap::<_, usize>::new());
    for node in &nodes {
        *counts.entry(node.label(ZONE)).or_default() +=
            pods.iter().filter(|pod| pod.node_name() == node.name()).count();
    }
    counts.get(zone) == counts.values().min()
}

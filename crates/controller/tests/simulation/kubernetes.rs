//! Kubernetes' own controllers, in brief: ReplicaSets, kubelets, node health and disruption budgets.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tenon_cloud::Machine;
use tenon_model::labels::HOSTNAME;

use crate::cloud::Power;
use crate::objects::{BUDGETS, NODES, Object, PODS, REPLICA_SETS};
use crate::workload::{App, app_of};
use crate::world::World;
use crate::{daemons, scheduler};

pub const POD_GRACE: Duration = Duration::from_secs(10);

pub fn reconcile(world: &mut World) {
    world.reconciling = false;
    watch_nodes(world);
    run_pods(world);
    for app in world.apps.clone() {
        keep_replicas(world, &app);
        if app.guarded {
            let (healthy, desired) = (healthy(world, &app), app.replicas.saturating_sub(1));
            let status = json!({
                "observedGeneration": 1,
                "currentHealthy": healthy,
                "desiredHealthy": desired,
                "expectedPods": app.replicas,
                "disruptionsAllowed": healthy.saturating_sub(desired),
            });
            world.merge(BUDGETS, &app.name, &json!({"status": status}));
        }
    }
    daemons::reconcile(world);
    scheduler::schedule(world);
}

/// A machine's kubelet registers its Node, which is Ready a little later.
pub fn join(world: &mut World, machine: &Machine, taints: Value) {
    if world.fleet.power(&machine.provider_id) != Power::On {
        return;
    }
    let (id, name) = (machine.provider_id.clone(), machine.provider_id.replace("sim://", ""));
    let mut labels = json!(machine.labels);
    labels[HOSTNAME] = json!(name);
    let room: Value = machine.capacity.iter().map(|(name, amount)| (&**name, amount.units().to_string())).collect();
    let node = json!({
        "metadata": {"name": name, "labels": labels},
        "spec": {"providerID": id, "taints": taints},
        "status": {"capacity": room, "allocatable": room},
    });
    world.create(NODES, node);
    world.after(100..3000, move |world| {
        if world.fleet.power(&id) == Power::On {
            set_ready(world, &name, "True");
        }
    });
}

fn set_ready(world: &mut World, node: &str, status: &str) {
    let ready = json!({"type": "Ready", "status": status, "lastTransitionTime": world.stamp()});
    world.merge(NODES, node, &json!({"status": {"conditions": [ready]}}));
}

/// The Node of a machine that has gone stops being Ready, and in time the cloud's controller deletes it.
fn watch_nodes(world: &mut World) {
    for node in world.store.all(NODES) {
        let is_noticed = node["status"]["conditions"][0]["status"] == "Unknown";
        if !is_noticed && world.fleet.power(node.provider_id()) == Power::Gone {
            set_ready(world, node.name(), "Unknown");
            world.after(5000..60_000, move |world| world.delete(NODES, node.name()));
        }
    }
}

fn run_pods(world: &mut World) {
    for pod in world.store.all(PODS).into_iter().filter(|pod| !pod.node_name().is_empty()) {
        let Some(node) = world.store.get(NODES, pod.node_name()) else {
            world.remove(PODS, pod.name());
            continue;
        };
        let is_up = node.is("Ready");
        if is_up == pod.is("Ready") && !(is_up && pod.is_deleted()) {
            continue;
        }
        if is_up && world.chance(0.5) {
            // Starting and stopping take a while.
            world.stir();
        } else if is_up && pod.is_deleted() {
            world.remove(PODS, pod.name());
        } else {
            let ready = json!({"type": "Ready", "status": if is_up { "True" } else { "False" }});
            let conditions = json!([{"type": "PodScheduled", "status": "True"}, ready]);
            world.merge(PODS, pod.name(), &json!({"status": {"phase": "Running", "conditions": conditions}}));
        }
    }
}

pub fn replicas(world: &World, app: &App) -> Vec<Arc<Value>> {
    world.store.all(PODS).into_iter().filter(|pod| pod.label("app") == app.name && !pod.is_deleted()).collect()
}

fn healthy(world: &World, app: &App) -> usize {
    replicas(world, app).iter().filter(|pod| pod.is("Ready")).count()
}

/// Every budget is `maxUnavailable: 1`.
pub fn may_evict(world: &World, pod: &Value) -> bool {
    let Some(app) = app_of(world, pod).filter(|app| app.guarded) else { return true };
    let is_exempt = pod.is_deleted() || pod["status"]["phase"] == "Pending";
    is_exempt || healthy(world, app) + usize::from(!pod.is("Ready")) >= app.replicas
}

fn keep_replicas(world: &mut World, app: &App) {
    let mut pods = replicas(world, app);
    pods.sort_by_key(|pod| !pod.is("Ready"));
    pods.iter().skip(app.replicas).for_each(|pod| world.delete(PODS, pod.name()));
    for _ in pods.len()..app.replicas {
        let pod = app.pod(world.serial());
        world.create(PODS, pod);
    }
    let counts = json!({"spec": {"replicas": app.replicas}, "status": {"replicas": app.replicas}});
    world.merge(REPLICA_SETS, &app.name, &counts);
}

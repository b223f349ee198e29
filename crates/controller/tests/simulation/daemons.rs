//! The cluster's one DaemonSet, and the controller that keeps a pod of it on each node.

use serde_json::{Value, json};

use crate::kubernetes::POD_GRACE;
use crate::objects::{NODES, Object, PODS};
use crate::world::World;

const DAEMON_SETS: &str = "daemonsets";
const NAME: &str = "agent";
const MILLICORES: i64 = 100;

pub fn add(world: &mut World) {
    // One that tolerates every taint comes back to a node for as long as that is drained.
    let tolerations = if world.chance(0.5) { json!([{"operator": "Exists"}]) } else { json!([]) };
    let spec = json!({
        "containers": [{"resources": {"requests": {"cpu": format!("{MILLICORES}m")}}}],
        "tolerations": tolerations,
        "terminationGracePeriodSeconds": POD_GRACE.as_secs(),
    });
    world.log(format_args!("{NAME} {spec}"));
    let metadata = json!({"name": NAME, "namespace": "default"});
    world.create(DAEMON_SETS, json!({"metadata": metadata, "spec": {"template": {"spec": spec}}}));
}

pub fn is_daemon(pod: &Value) -> bool {
    pod["metadata"]["ownerReferences"][0]["kind"] == "DaemonSet"
}

/// The CPU that it takes of each node.
pub fn millicores(world: &World) -> i64 {
    world.store.get(DAEMON_SETS, NAME).map_or(0, |_| MILLICORES)
}

/// The node that a daemon's pod was made for.
pub fn home(pod: &Value) -> &str {
    let required = &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0].text()
}

pub fn reconcile(world: &mut World) {
    let Some(set) = world.store.get(DAEMON_SETS, NAME) else { return };
    let (template, pods) = (&set["spec"]["template"]["spec"], world.store.all(PODS));
    for pod in pods.iter().filter(|pod| is_daemon(pod) && pod.node_name().is_empty()) {
        if world.store.get(NODES, home(pod)).is_none() {
            world.delete(PODS, pod.name());
        }
    }
    for node in world.store.all(NODES) {
        if !node.repels(template) && !pods.iter().any(|pod| home(pod) == node.name()) {
            let owner = json!({
                "apiVersion": "apps/v1", "kind": "DaemonSet", "name": NAME, "uid": set["metadata"]["uid"], "controller": true,
            });
            let name = format!("{NAME}-{}", world.serial());
            let metadata = json!({"name": name, "namespace": "default", "ownerReferences": [owner]});
            let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node.name()]}]});
            let mut spec = template.clone();
            spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] =
                json!([term]);
            world.create(PODS, json!({"metadata": metadata, "spec": spec, "status": {"phase": "Pending"}}));
        }
    }
}

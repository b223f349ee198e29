//! Small builders for what tests apply. Each turns into JSON, and `with` reaches any field that has no method.

mod catalog;
mod ec2_class;
mod gce_class;
mod pool;
mod workload;

use serde_json::{Value, json};

pub use catalog::Catalog;
pub use ec2_class::Ec2Class;
pub use gce_class::GceClass;
pub use pool::{NodeClass, Pool};
pub use workload::Workload;

/// A node that no autoscaler manages.
pub fn node(name: &str, cpu: u32) -> Value {
    let resources = machine(cpu);
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
        "status": {"capacity": resources, "allocatable": resources},
    })
}

pub fn overlay(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "karpenter.sh/v1alpha1", "kind": "NodeOverlay", "metadata": {"name": name}, "spec": spec})
}

/// A PodDisruptionBudget over an app, with terms such as `minAvailable`.
pub fn pod_budget(app: &str, mut spec: Value) -> Value {
    spec["selector"] = json!({"matchLabels": {"app": app}});
    let metadata = json!({"name": app, "namespace": "default"});
    json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec})
}

/// A requirement, or a mutator's match, on one value.
pub fn is(key: &str, value: &str) -> Value {
    json!({"key": key, "operator": "In", "values": [value]})
}

fn machine(cpu: u32) -> Value {
    json!({"cpu": cpu.to_string(), "memory": format!("{}Gi", 4 * cpu), "pods": "110", "ephemeral-storage": "20Gi"})
}

/// The field at a dotted path, made if it is absent.
fn field<'a>(json: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('.').fold(json, |json, name| &mut json[name])
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        absent => *absent = json!([item]),
    }
}

/// From `key[=value]:Effect`. A toleration of exactly that taint has the same fields.
pub(crate) fn taint(typed: &str) -> Value {
    let (pair, effect) = typed.split_once(':').unwrap_or((typed, ""));
    match pair.split_once('=') {
        Some((key, value)) => json!({"key": key, "value": value, "effect": effect}),
        None => json!({"key": pair, "effect": effect}),
    }
}

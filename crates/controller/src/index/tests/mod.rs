//! Objects are fed straight in, as a watch would feed them.

mod nodes;
mod pods;
mod pools;
mod sizes;
mod survey;
mod updates;

use std::sync::Arc;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tenon_api::{NodeClaim, NodePool, slim};
use tenon_cloud::{Config, Identity, NodeClass};
use tenon_model::{Catalog, InstanceType, Labels, Node, Offering, Quantity, Resources, Snapshot};

use super::{Index, Settings};

pub const PROVIDER: Identity =
    Identity { name: "test", label_domain: "t.io", class_group: "t.io", class_kind: "Class" };
const EARLIER: &str = "2026-01-01T00:00:00Z";

/// `small` has 2 CPUs and `large` has 8. A CPU costs 1 on demand and half of that as spot.
pub fn catalog() -> Catalog {
    let sized = |(name, cpus): (&str, i64)| {
        let offering = |(capacity_type, share): (&str, f64)| Offering {
            zone: "a".into(),
            capacity_type: capacity_type.into(),
            price: cpus as f64 * share,
            available: true,
            labels: Labels::new(),
            stock: None,
        };
        Arc::new(InstanceType {
            name: name.into(),
            labels: [("t.io/size".into(), name.into())].into(),
            capacity: Resources::from_iter([("cpu", Quantity::from_units(cpus))]),
            allocatable: Resources::from_iter([("cpu", Quantity::from_milli(cpus * 1000 - 100))]),
            attach_limits: [("disk".into(), 25)].into(),
            offerings: [("on-demand", 1.0), ("spot", 0.5)].map(offering).into(),
            ..InstanceType::default()
        })
    };
    Catalog::new([("small", 2), ("large", 8)].map(sized).into())
}

/// It has the class and the pool `default`.
fn index_with(config: Config) -> Index {
    let mut index = Index::new(Settings { config, identities: vec![PROVIDER], ..Settings::default() });
    let class = NodeClass { catalog: Arc::new(catalog()), ..NodeClass::default() };
    index.set_node_classes(PROVIDER, Arc::new([("default".into(), class)].into()));
    index.apply(pool("default", json!({})));
    index
}

pub fn index() -> Index {
    index_with(Config::default())
}

fn snapshot(index: &mut Index) -> Snapshot {
    index.snapshot(Timestamp::UNIX_EPOCH)
}

fn pending(index: &mut Index) -> Vec<String> {
    snapshot(index).pending.iter().map(|pod| pod.id.name.to_string()).collect()
}

#[track_caller]
fn only_node(index: &mut Index) -> Arc<Node> {
    let nodes = snapshot(index).nodes;
    assert_eq!(nodes.len(), 1, "{nodes:?}");
    nodes[0].clone()
}

fn spelt<T: ToString>(items: &[T]) -> Vec<String> {
    items.iter().map(T::to_string).collect()
}

pub fn merge(base: &mut Value, patch: Value) {
    match patch {
        Value::Object(map) => map.into_iter().for_each(|(key, value)| merge(&mut base[key], value)),
        value => *base = value,
    }
}

pub fn object<K: DeserializeOwned>(name: &str, mut base: Value, patch: Value) -> K {
    merge(&mut base, json!({"metadata": {"name": name, "uid": name, "resourceVersion": "1"}}));
    merge(&mut base, patch);
    serde_json::from_value(base).unwrap()
}

fn claim_spec() -> Value {
    json!({"requirements": [], "nodeClassRef": {"group": "t.io", "kind": "Class", "name": "default"}})
}

pub fn pool(name: &str, patch: Value) -> NodePool {
    object(name, json!({"spec": {"template": {"spec": claim_spec()}}}), patch)
}

pub fn claim(name: &str, patch: Value) -> NodeClaim {
    object(name, json!({"metadata": {"labels": {"karpenter.sh/nodepool": "default"}}, "spec": claim_spec()}), patch)
}

/// A Ready node whose provider ID is its name.
pub fn node(name: &str, patch: Value) -> slim::Node {
    let cpu = json!({"cpu": 2});
    let status = json!({"capacity": cpu, "allocatable": cpu, "conditions": [{"type": "Ready", "status": "True"}]});
    object(name, json!({"spec": {"providerID": name}, "status": status}), patch)
}

/// A pod that the scheduler has refused, unless `patch` binds it.
pub fn pod(name: &str, patch: Value) -> slim::Pod {
    let base = json!({
        "spec": {"containers": [{"resources": {"requests": {"cpu": 1}}}]},
        "status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]},
    });
    object(name, base, patch)
}

pub fn owned_by(kind: &str, name: &str) -> Value {
    json!([{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": true}])
}

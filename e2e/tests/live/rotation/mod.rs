//! Nodes that must go whatever that costs: drifted, expired, unhealthy or deleted.

mod draining;
mod drift;
mod forced;

use anyhow::Result;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tenon_e2e::manifests::Workload;
use tenon_e2e::{Cluster, Object, View};

const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";

/// One pod on each of so many nodes of the pool, and named after it.
fn app(pool: &str, nodes: usize) -> Workload {
    Workload::deployment(pool, nodes).in_pool(pool).one_a_node()
}

async fn annotate(cluster: &Cluster, object: &Object, key: &str, value: Option<&str>) -> Result<Object> {
    cluster.patch(object, json!({"metadata": {"annotations": {key: value}}})).await
}

fn has_event(view: &View, on: &Object, reason: &str) -> bool {
    view.events.iter().any(|event| event["reason"] == reason && event.text("/involvedObject/uid") == on.uid())
}

fn is_gone(view: &View, node: &Object) -> bool {
    view.nodes.get(node.name()).is_none()
}

fn second(object: &Object, pointer: &str) -> Result<i64> {
    Ok(object.text(pointer).parse::<Timestamp>()?.as_second())
}

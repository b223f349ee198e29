//! How pods get to the nodes that were bought for them.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tenon_e2e::manifests::{Pool, Workload};
use tenon_e2e::{Cluster, Object, View};

use crate::tenon;

/// Runs a mix that fits its nodes tightly. Returns the final view, and the parts of pods that the daemon wrote to.
async fn converge(cluster: &Cluster, config: Value) -> Result<(View, BTreeSet<String>)> {
    cluster.kubelet.set_boot_delay(Duration::from_secs(1));
    cluster.apply(Pool::new("default")).await?;
    cluster.apply(Workload::deployment("big", 4).cpu("5")).await?;
    cluster.apply(Workload::deployment("little", 8)).await?;
    cluster.apply(Workload::deployment("apart", 4).one_a_node()).await?;
    let is_judged = |pod: &Object| pod.condition("PodScheduled")["reason"] == "Unschedulable";
    cluster.until("every pod is pending", |view| view.pods.filter(is_judged).len() == 16).await?;

    let _daemon = tenon().config(config).start(cluster).await?;
    let view = cluster.until_running(&[("big", 4), ("little", 8), ("apart", 4)]).await?;
    let requests = cluster.plane.requests()?.into_iter();
    let writes = requests.filter(|request| request.is_write() && request.resource.starts_with("pods"));
    Ok((view, writes.map(|request| request.resource).collect()))
}

#[tokio::test]
async fn by_default_pods_are_nominated_to_held_nodes() -> Result<()> {
    let cluster = Cluster::start().await?;
    let (view, written) = converge(&cluster, json!({})).await?;
    assert_eq!(written, BTreeSet::from(["pods/status".into()]));
    assert_eq!(view.nodes.ever(|node| node.is_held() && node.is_cordoned()), view.nodes.count());
    cluster.finish()
}

#[tokio::test]
async fn placement_bind_puts_pods_exactly_where_they_were_planned() -> Result<()> {
    let cluster = Cluster::start().await?;
    let (view, written) = converge(&cluster, json!({"placement": "bind"})).await?;
    assert!(written.contains("pods/binding"), "{written:?}");
    assert_eq!(view.claims.created(), 4, "the mix fills four of the largest type");
    for node in view.nodes.iter() {
        let planned = view.claim_of(node)?.annotation("tenon.sh/pods").unwrap_or_default();
        let planned: BTreeSet<_> = planned.split(',').map(|pod| pod.trim_start_matches("default/")).collect();
        assert_eq!(planned, view.pods.iter().filter(|pod| pod.node_name() == node.name()).map(Object::name).collect());
    }
    cluster.finish()
}

#[tokio::test]
async fn placement_off_converges_without_touching_a_pod_or_holding_a_node() -> Result<()> {
    let cluster = Cluster::start().await?;
    let (view, written) = converge(&cluster, json!({"placement": "off"})).await?;
    assert_eq!(written, BTreeSet::new());
    assert_eq!(view.nodes.ever(|node| node.is_held() || node.is_cordoned()), 0);
    cluster.finish()
}

//! A pool with `replicas`.

use anyhow::{Context, Result};
use serde_json::json;
use tenon_e2e::manifests::{Pool, Workload};
use tenon_e2e::{Cluster, Object, View};

use crate::{A_WHILE, tenon};

fn has(view: &View, nodes: usize) -> bool {
    view.claims.count() == nodes && view.nodes.count() == nodes && view.is_settled()
}

#[tokio::test]
async fn a_static_pool_keeps_its_size_through_scaling_loss_drift_and_a_restart() -> Result<()> {
    let cluster = Cluster::start().await?;
    let daemon = tenon().start(&cluster).await?;
    let team = Pool::new("team").retiring_empty_nodes("1").with("replicas", 2).with("limits.nodes", 3);
    let pool = cluster.apply(team).await?;
    let view = cluster.until("it has two nodes", |view| has(view, 2)).await?;
    assert_eq!(view.nodes.filter(|node| node.label("topology.kubernetes.io/zone") == Some("zone-a")).len(), 1);
    assert!(view.nodes.iter().all(|node| node.instance_type() == "small"));

    cluster.apply(Workload::deployment("web", 1).cpu("1")).await?;
    cluster.apply(Workload::deployment("huge", 1).cpu("6")).await?;
    cluster.until_running(&[("web", 1)]).await?;
    cluster
        .throughout(A_WHILE, "nothing is bought or retired", |view| view.claims.created() == 2 && has(view, 2))
        .await?;

    cluster.scale_subresource(&pool, 3).await?;
    cluster.until("it has three", |view| has(view, 3)).await?;
    cluster.scale_subresource(&pool, 2).await?;
    let view = cluster.until("it has two again", |view| has(view, 2)).await?;
    let idle =
        view.nodes.iter().find(|node| node.name() != view.running("web")[0].node_name()).context("no idle node")?;
    cluster.delete(view.claim_of(idle)?).await?;
    let view = cluster.until("a lost node is replaced", |view| view.claims.created() == 4 && has(view, 2)).await?;
    assert_eq!(view.pods.ever(Object::is_deleting), 0);

    let is_new = |object: &Object| object.label("edition").is_some();
    cluster.kubelet.withhold_readiness(is_new);
    cluster.patch(&pool, json!({"spec": {"template": {"metadata": {"labels": {"edition": "2"}}}}})).await?;
    cluster.until("a replacement has joined", |view| view.nodes.filter(is_new).len() == 1).await?;
    daemon.kill()?;
    let _daemon = tenon().start(&cluster).await?;
    let waits = |view: &View| view.claims.created() == 5 && view.claims.filter(|claim| !claim.is_deleting()).len() == 3;
    cluster.throughout(A_WHILE, "the old nodes wait for that replacement", waits).await?;
    cluster.kubelet.release_readiness();
    cluster.until("both are new", |view| has(view, 2) && view.nodes.iter().all(is_new)).await?;
    let view = cluster.until_running(&[("web", 1)]).await?;
    assert_eq!((view.claims.ever(is_new), view.claims.peak(|claim| !claim.is_deleting())), (2, 3));
    cluster.finish()
}

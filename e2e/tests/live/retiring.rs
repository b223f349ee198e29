//! Empty nodes, and drains.

use anyhow::Result;
use serde_json::json;
use tenon_e2e::manifests::{Pool, Workload, pod_budget};
use tenon_e2e::{Cluster, Object, Request, View, eventually};

use crate::{A_WHILE, tenon};

fn nodes_in(view: &View, pool: &str) -> usize {
    view.nodes.filter(|node| node.pool() == pool).len()
}

#[tokio::test]
async fn empty_nodes_go_within_their_budget_unless_they_are_protected() -> Result<()> {
    let cluster = Cluster::start().await?;
    let _daemon = tenon().start(&cluster).await?;
    cluster.apply(Workload::daemon_set("logs")).await?;
    let app = |pool, nodes| Workload::deployment(pool, nodes).in_pool(pool).one_a_node();
    let pools = [("two-at-a-time", "2", 5), ("frozen", "0", 1), ("protected", "100%", 1), ("busy", "100%", 1)];
    for (pool, budget, nodes) in pools {
        cluster.apply(Pool::new(pool).retiring_empty_nodes(budget)).await?;
        cluster.apply(app(pool, nodes)).await?;
    }
    let view = cluster.until_running(&pools.map(|(pool, _, nodes)| (pool, nodes))).await?;
    assert_eq!(view.claims.created(), 8, "a new node is not empty while its pods are on their way");
    let protection = |value| json!({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": value}}});
    let protected = cluster.patch(view.node_of("protected")?, protection(Some("true"))).await?;

    cluster.apply(app("two-at-a-time", 0)).await?;
    cluster.apply(app("frozen", 0)).await?;
    cluster.until("the first pool is gone", |view| nodes_in(view, "two-at-a-time") == 0).await?;
    cluster.apply(app("protected", 0)).await?;
    cluster.until_running(&[("protected", 0), ("frozen", 0)]).await?;
    let others_stay = |view: &View| view.nodes.ever(|node| node.pool() != "two-at-a-time" && node.is_leaving()) == 0;
    let view = cluster.throughout(A_WHILE, "the other nodes stay", others_stay).await?;
    let most_leaving = view.nodes.peak(Object::is_leaving);
    assert!((1..=2).contains(&most_leaving), "{most_leaving} nodes were leaving at once");

    cluster.patch(&protected, protection(None)).await?;
    cluster.apply(Pool::new("frozen").retiring_empty_nodes("1")).await?;
    let view = cluster.until("one node is left", |view| view.nodes.count() == 1 && view.is_settled()).await?;
    assert_eq!((nodes_in(&view, "busy"), view.claims.created()), (1, 8));
    cluster.finish()
}

#[tokio::test]
async fn an_observing_daemon_launches_nodes_but_retires_none() -> Result<()> {
    let cluster = Cluster::start().await?;
    let daemon = tenon().config(json!({"disruption": "observe"})).start(&cluster).await?;
    cluster.apply(Pool::new("default").retiring_empty_nodes("100%")).await?;
    let web = cluster.apply(Workload::deployment("web", 1)).await?;
    cluster.until_running(&[("web", 1)]).await?;
    cluster.scale(&web, 0).await?;
    cluster.until("the node is empty", |view| view.pods.count() == 0).await?;
    cluster.throughout(A_WHILE * 2, "the node stays", |view| view.nodes.count() == 1 && view.is_settled()).await?;

    daemon.kill()?;
    let _daemon = tenon().start(&cluster).await?;
    cluster.until("an acting daemon retires it", |view| view.nodes.count() + view.claims.count() == 0).await?;
    cluster.finish()
}

#[tokio::test]
async fn deleting_a_claim_drains_its_node_by_eviction_and_waits_for_a_disruption_budget() -> Result<()> {
    let cluster = Cluster::start().await?;
    let _daemon = tenon().start(&cluster).await?;
    cluster.apply(Pool::new("default")).await?;
    cluster.apply(Workload::deployment("guarded", 1)).await?;
    cluster.apply(Workload::deployment("free", 1)).await?;
    let budget = cluster.apply(pod_budget("guarded", json!({"minAvailable": 1}))).await?;
    let before = cluster.until_running(&[("guarded", 1), ("free", 1)]).await?;
    let (node, guarded) = (before.node_of("guarded")?, before.running("guarded")[0]);
    assert_eq!(before.nodes.count(), 1);

    cluster.delete(before.claim_of(node)?).await?;
    let evictions_of_guarded = |code| -> Result<usize> {
        let is_it = |it: &&Request| it.resource == "pods/eviction" && it.name == guarded.name() && it.code == code;
        Ok(cluster.plane.requests()?.iter().filter(is_it).count())
    };
    eventually("an eviction is refused", async || Ok((evictions_of_guarded(429)? > 0).then_some(()))).await?;
    let moved = |view: &View, app| view.node_of(app).is_ok_and(|now| now.uid() != node.uid());
    cluster.until("the free pod has moved", |view| moved(view, "free")).await?;
    let waits = |view: &View| {
        view.pods.get(guarded.name()).is_some_and(Object::is_running)
            && view.nodes.get(node.name()).is_some_and(|node| node.has_taint("karpenter.sh/disrupted"))
    };
    cluster.throughout(A_WHILE, "the guarded pod runs on its tainted node", waits).await?;

    cluster.patch(&budget, json!({"spec": {"minAvailable": 0}})).await?;
    let drained = |view: &View| moved(view, "guarded") && view.nodes.get(node.name()).is_none() && view.is_settled();
    cluster.until("the node and its claim have gone", drained).await?;
    assert!(evictions_of_guarded(201)? > 0);
    assert!(!cluster.plane.requests()?.iter().any(|request| request.resource == "pods" && request.verb == "delete"));
    cluster.finish()
}

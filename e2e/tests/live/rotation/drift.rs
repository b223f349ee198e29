//! Replacing the nodes of a pool that has been edited.

use anyhow::Result;
use serde_json::json;
use tenon_e2e::manifests::{NodeClass, Pool};
use tenon_e2e::{Cluster, Object, View};

use super::{DO_NOT_DISRUPT, annotate, app, is_gone};
use crate::{A_WHILE, tenon};

const HASH: &str = "karpenter.sh/nodepool-hash";
const VERSION: &str = "karpenter.sh/nodepool-hash-version";

fn pool(name: &str, budget: &str) -> Pool {
    Pool::new(name).with("disruption.budgets", json!([{"nodes": budget}]))
}

fn is_new(object: &Object) -> bool {
    object.label("edition").is_some()
}

fn all_new(view: &View, pool: &str) -> bool {
    view.nodes.iter().all(|node| node.pool() != pool || is_new(node))
}

#[tokio::test]
async fn drift_follows_the_pool_and_is_written_only_when_it_changes() -> Result<()> {
    let cluster = Cluster::start().await?;
    let daemon = tenon().start(&cluster).await?;
    let frozen = || Pool::new("web").retiring_empty_nodes("0");
    let stored = cluster.apply(frozen()).await?;
    let web = cluster.apply(app("web", 1)).await?;
    let view = cluster.until_running(&[("web", 1)]).await?;
    let claim = view.claim_of(view.node_of("web")?)?;
    assert_eq!(view.claims.ever(|claim| claim.is("Initialized") != claim.is("Consolidatable")), 0);
    let until = async |what, holds: &dyn Fn(&Object) -> bool| {
        cluster.until(what, |view| view.claims.get(claim.name()).is_some_and(holds)).await
    };

    daemon.kill()?;
    for object in [&stored, claim] {
        cluster.patch(object, json!({"metadata": {"annotations": {HASH: "1234", VERSION: "v2"}}})).await?;
    }
    until("it bears an older stamp", &|now| now.annotation(VERSION) == Some("v2")).await?;
    let _daemon = tenon().config(json!({"nodes": {"labels": {"site": "new"}}})).start(&cluster).await?;
    let is_restamped = |now: &Object| [HASH, VERSION].iter().all(|key| now.annotation(key) == claim.annotation(key));
    cluster.until("the pool is restamped", |view| view.pools.iter().all(is_restamped)).await?;
    let view = until("the claim is restamped", &is_restamped).await?;
    assert_eq!(view.claims.ever(|claim| claim.is("Drifted")), 0);

    let writes = || -> Result<usize> {
        let requests = cluster.plane.requests()?;
        Ok(requests.iter().filter(|it| it.resource == "nodeclaims/status" && it.code == 200).count())
    };
    let at_first = writes()?;
    cluster.scale(&web, 0).await?;
    for (edited, reason) in [
        (frozen().buying(&["spot"]), json!("RequirementsDrifted")),
        (frozen().buying(&["spot"]).label("edition", "2"), json!("NodePoolDrifted")),
        (frozen().buying(&["spot", "on-demand"]), json!(null)),
    ] {
        cluster.apply(edited).await?;
        until("its reason follows", &|now| now.condition("Drifted")["reason"] == reason).await?;
    }
    cluster.throughout(A_WHILE, "the node stays", |view| view.claims.created() == 1 && view.is_settled()).await?;
    assert_eq!(writes()? - at_first, 3);

    cluster.apply(frozen().with("disruption.consolidateAfter", "1h")).await?;
    let is_waiting = |now: &Object| !now.is("Consolidatable") && !now.text("/status/lastPodEventTime").is_empty();
    until("it shows when its pod left", &is_waiting).await?;
    cluster.finish()
}

#[tokio::test]
async fn an_edit_rotates_every_node_within_budget_and_only_a_grace_period_overrides_a_pod() -> Result<()> {
    let cluster = Cluster::start().await?;
    let _daemon = tenon().start(&cluster).await?;
    let hasty = pool("hasty", "1").with("template.spec.terminationGracePeriod", "5s");
    let pools = [("web", pool("web", "2"), 5), ("patient", pool("patient", "1"), 1), ("hasty", hasty, 1)];
    for (name, pool, nodes) in &pools {
        cluster.apply(pool.clone()).await?;
        cluster.apply(app(name, *nodes)).await?;
    }
    let apps = pools.each_ref().map(|(name, _, nodes)| (*name, *nodes));
    let before = cluster.until_running(&apps).await?;
    for app in ["patient", "hasty"] {
        annotate(&cluster, before.running(app)[0], DO_NOT_DISRUPT, Some("true")).await?;
    }

    cluster.kubelet.withhold_readiness(is_new);
    for (_, pool, _) in pools {
        cluster.apply(pool.label("edition", "2")).await?;
    }
    cluster.until("replacements have joined", |view| view.nodes.filter(is_new).len() >= 3).await?;
    let none_evicted = |view: &View| view.pods.ever(Object::is_deleting) == 0;
    cluster.throughout(A_WHILE, "no pod leaves before its new node is Ready", none_evicted).await?;

    cluster.kubelet.release_readiness();
    cluster.until("both pools are new", |view| all_new(view, "web") && all_new(view, "hasty")).await?;
    let view = cluster.until_running(&apps).await?;
    assert_eq!(view.nodes.peak(|node| node.pool() == "web" && node.is_leaving()), 2);
    assert_eq!(view.pods.ever(|pod| pod.app() == "web"), 10, "each pod moves once");
    assert_eq!(view.claims.ever(is_new), 6, "each node is replaced once");
    assert!(!is_gone(&view, before.node_of("patient")?));
    assert_eq!(view.nodes.ever(|node| node.pool() == "patient" && node.is_leaving()), 0);
    cluster.finish()
}

#[tokio::test]
async fn a_rollout_whose_replacements_do_not_join_halts_and_the_old_nodes_stay() -> Result<()> {
    let cluster = Cluster::start().await?;
    let daemon = tenon().start(&cluster).await?;
    cluster.apply(NodeClass::new("broken").registering_after("1h")).await?;
    cluster.apply(pool("web", "1")).await?;
    cluster.apply(app("web", 3)).await?;
    cluster.until_running(&[("web", 3)]).await?;
    daemon.kill()?;
    let daemon = tenon().flag("--registration-timeout=5s").start(&cluster).await?;

    cluster.apply(pool("web", "1").class("broken").label("edition", "2")).await?;
    let has_halted = |view: &View| view.claims.ever(is_new) > 0 && view.claims.count() == 3 && view.is_settled();
    cluster.until("the replacement is given up and its source is open again", has_halted).await?;
    let view = cluster.throughout(A_WHILE * 2, "nothing more is tried", has_halted).await?;
    assert_eq!((view.nodes.ever(Object::is_deleting), view.pods.ever(Object::is_deleting)), (0, 0));
    assert_eq!((view.claims.ever(is_new), view.running("web").len()), (1, 3));
    assert!(daemon.metrics().await?.contains(r#"reason="registration_timeout"} 1"#));
    cluster.finish()
}

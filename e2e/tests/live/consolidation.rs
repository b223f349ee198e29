//! Moves: how they are carried out, and how they end when they are cut short.

use anyhow::Result;
use serde_json::json;
use tenon_e2e::manifests::{Workload, pod_budget};
use tenon_e2e::{Cluster, Object, View};

use crate::A_WHILE;
use crate::fleets::{
    DO_NOT_DISRUPT, Fleet, MODE, SAFE_TO_EVICT, consolidate, evictions, is_replacement, lay_out, tenon, types_in,
    until_at_rest,
};

fn has_replacement(view: &View, pool: &str) -> bool {
    view.nodes.iter().any(|node| view.claim_of(node).is_ok_and(|claim| is_replacement(claim, pool)) && node.is_held())
}

#[tokio::test]
async fn each_kind_of_move_comes_true_and_evicts_only_once_its_replacements_are_initialized() -> Result<()> {
    let delete = Fleet { pool: "delete", nodes: (2, "small"), pods: (2, "500m") };
    let crowded = Fleet { pool: "crowded", nodes: (1, "small"), pods: (2, "1") };
    let paced = Fleet { pods: (4, "250m"), ..Fleet::oversized("paced") };
    let buying: [(Fleet, &[&str]); 4] = [
        (Fleet::oversized("replace"), &["small"]),
        (Fleet { pool: "merge", nodes: (2, "small"), pods: (2, "1200m") }, &["medium"]),
        (Fleet { pods: (6, "1"), ..Fleet::oversized("split") }, &["medium", "small"]),
        (paced, &["small"]),
    ];
    let cluster = Cluster::start().await?;
    let _daemon = tenon().start(&cluster).await?;
    cluster.apply(pod_budget("paced", json!({"maxUnavailable": 1}))).await?;
    lay_out(&cluster, &[&[delete, crowded][..], &buying.map(|(fleet, _)| fleet)].concat()).await?;
    cluster.apply(Workload::daemon_set("agent").in_pool("crowded")).await?;

    cluster.kubelet.withhold_readiness(|_| true);
    for pool in buying.iter().map(|(fleet, _)| fleet.pool).chain(["delete"]) {
        consolidate(&cluster, pool, json!({})).await?;
    }
    let view = until_at_rest(&cluster, &delete, &["small"]).await?;
    assert_eq!((view.claims.ever(|claim| claim.pool() == "delete"), evictions(&cluster, "delete")?), (2, 1));
    cluster
        .until("replacements boot", |view| buying.iter().all(|(fleet, _)| has_replacement(view, fleet.pool)))
        .await?;
    let all_run = |view: &View| buying.iter().all(|(fleet, _)| view.running(fleet.pool).len() == fleet.pods.0);
    cluster.throughout(A_WHILE, "the pods wait for them", all_run).await?;
    for (fleet, _) in buying {
        assert_eq!(evictions(&cluster, fleet.pool)?, 0, "{}", fleet.pool);
    }

    cluster.kubelet.release_readiness();
    for (fleet @ Fleet { pool, nodes, pods }, types) in buying {
        let view = until_at_rest(&cluster, &fleet, types).await?;
        assert_eq!(
            view.claims.ever(|claim| claim.pool() == pool),
            nodes.0 + types.len(),
            "no pod of {pool} was stranded"
        );
        assert_eq!(view.pods.ever(|pod| pod.app() == pool), 2 * pods.0, "each pod of {pool} moved once");
        let evicted = view.pods.first_revision(|pod| pod.app() == pool && pod.is_deleting());
        for new in view.claims.filter(|claim| claim.pool() == pool) {
            let initialized = view.claims.first_revision(|claim| claim.uid() == new.uid() && claim.is("Initialized"));
            assert!(initialized.is_some() && initialized < evicted, "{pool}: {initialized:?}, {evicted:?}");
        }
    }
    let view = cluster.view();
    let running = view.pods.counts(|pod| pod.app() == "paced" && pod.is_running());
    assert_eq!(running.skip_while(|&pods| pods < 4).min(), Some(3));

    until_at_rest(&cluster, &crowded, &["medium"]).await?;
    cluster.until_running(&[("agent", 1)]).await?;
    assert!(!cluster.plane.requests()?.iter().any(|request| request.resource == "pods" && request.verb == "delete"));
    cluster.finish()
}

#[tokio::test]
async fn a_stateful_set_is_moved_one_pod_at_a_time() -> Result<()> {
    let fleet = Fleet::oversized("data");
    let cluster = Cluster::start().await?;
    let _daemon = tenon().start(&cluster).await?;
    lay_out(&cluster, &[fleet]).await?;
    cluster.apply(Workload::stateful_set("db", 3).cpu("250m").in_pool("data")).await?;
    cluster.until_running(&[("db", 3)]).await?;

    consolidate(&cluster, "data", json!({})).await?;
    let view = until_at_rest(&cluster, &fleet, &["small"]).await?;
    let running = view.pods.counts(|pod| pod.app() == "db" && pod.is_running());
    assert_eq!(running.skip_while(|&pods| pods < 3).min(), Some(2));
    assert_eq!((view.running("db").len(), evictions(&cluster, "db")?), (3, 3));
    assert_eq!(view.claims.ever(|claim| claim.pool() == "data"), 2, "no pod was stranded");
    cluster.finish()
}

#[tokio::test]
async fn a_move_is_undone_when_a_protected_pod_lands_or_its_pool_turns_to_observe() -> Result<()> {
    let fleets = ["late", "observed"].map(Fleet::oversized);
    let cluster = Cluster::start().await?;
    let _daemon = tenon().start(&cluster).await?;
    let before = lay_out(&cluster, &fleets).await?;
    cluster.kubelet.withhold_readiness(|_| true);
    consolidate(&cluster, "late", json!({})).await?;
    let observed = consolidate(&cluster, "observed", json!({})).await?;
    cluster.until("both moves have begun", |view| fleets.iter().all(|fleet| has_replacement(view, fleet.pool))).await?;

    // As when the scheduler chose the node just before it was tainted.
    let mut pod = Workload::deployment("job", 1).with("nodeName", before.node_of("late")?.name()).pod("job");
    pod["metadata"]["annotations"] = json!({DO_NOT_DISRUPT: "true", SAFE_TO_EVICT: "true"});
    cluster.create(pod).await?;
    cluster.annotate(&observed, MODE, Some("observe")).await?;
    until_at_rest(&cluster, &fleets[1], &["large"]).await?;
    cluster.kubelet.release_readiness();
    until_at_rest(&cluster, &fleets[0], &["large"]).await?;

    let rests = |view: &View| fleets.iter().all(|fleet| types_in(view, fleet.pool) == ["large"]) && view.is_settled();
    cluster.throughout(A_WHILE, "neither begins again", rests).await?;
    assert!(cluster.plane.requests()?.iter().all(|request| request.resource != "pods/eviction"));
    cluster.finish()
}

#[tokio::test]
async fn sigkill_during_a_move_leaves_no_node_tainted_held_or_spare() -> Result<()> {
    type Moment = fn(&View, &str) -> bool;
    let moments: [(&str, Moment); 4] = [
        ("tainted", |view, pool| view.nodes.ever(|node| node.pool() == pool && node.is_leaving()) > 0),
        ("claimed", |view, pool| view.claims.ever(|claim| is_replacement(claim, pool)) > 0),
        ("initialized", |view, pool| {
            view.claims.ever(|claim| is_replacement(claim, pool) && claim.is("Initialized")) > 0
        }),
        ("evicting", |view, pool| view.pods.ever(|pod| pod.app() == pool && pod.is_deleting()) > 0),
    ];
    let fleets = moments.map(|(pool, _)| Fleet { pods: (3, "500m"), ..Fleet::oversized(pool) });
    let undone = Fleet::oversized("undone");
    let cluster = Cluster::start().await?;
    let mut daemon = tenon().start(&cluster).await?;
    cluster.apply(pod_budget("evicting", json!({"maxUnavailable": 1}))).await?;
    let before = lay_out(&cluster, &[&fleets[..], &[undone]].concat()).await?;

    for (fleet, (pool, has_come)) in fleets.iter().zip(moments) {
        consolidate(&cluster, pool, json!({})).await?;
        cluster.until(&format!("a move is {pool}"), |view| has_come(view, pool)).await?;
        daemon.kill()?;
        daemon = tenon().start(&cluster).await?;
        let view = until_at_rest(&cluster, fleet, &["small"]).await?;
        assert_eq!(view.pods.ever(|pod| pod.app() == pool), 6, "each pod of {pool} moved once");
    }

    cluster.kubelet.withhold_readiness(|_| true);
    consolidate(&cluster, "undone", json!({})).await?;
    cluster.until("the last move has begun", |view| has_replacement(view, "undone")).await?;
    daemon.kill()?;
    cluster.annotate(before.running("undone")[0], DO_NOT_DISRUPT, Some("true")).await?;
    cluster.kubelet.release_readiness();
    let _daemon = tenon().start(&cluster).await?;
    let view = until_at_rest(&cluster, &undone, &["large"]).await?;
    assert_eq!((evictions(&cluster, "undone")?, view.nodes.filter(Object::is_held).len()), (0, 0));
    cluster.finish()
}

//! What keeps a wasteful node where it is, and lets it go once it is lifted.

use std::time::Duration;

use anyhow::Result;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tenon_e2e::manifests::{Workload, pod_budget};
use tenon_e2e::{Cluster, Object, View};

use crate::A_WHILE;
use crate::fleets::{
    DO_NOT_DISRUPT, Fleet, MODE, SAFE_TO_EVICT, consolidate, evictions, is_untouched, lay_out, tenon, types_in,
    until_at_rest,
};

/// Long enough that a move which ignored it would be seen to begin too soon.
const DELAY: Duration = Duration::from_secs(10);

async fn expect_kept(cluster: &Cluster, fleets: &[Fleet]) -> Result<()> {
    let untouched = |view: &View| fleets.iter().all(|fleet| is_untouched(view, fleet.pool));
    cluster.throughout(A_WHILE, "the protected nodes are untouched", untouched).await?;
    for fleet in fleets {
        assert_eq!(evictions(cluster, fleet.pool)?, 0, "{}", fleet.pool);
    }
    Ok(())
}

async fn expect_shrunk(cluster: &Cluster, fleets: &[Fleet]) -> Result<()> {
    for fleet in fleets {
        until_at_rest(cluster, fleet, &["small"]).await?;
    }
    Ok(())
}

async fn expect_move_after(cluster: &Cluster, fleet: Fleet, earliest: Timestamp) -> Result<()> {
    cluster.until(&format!("{} moves", fleet.pool), |view| !is_untouched(view, fleet.pool)).await?;
    assert!(Timestamp::now() >= earliest, "{} moved before {earliest}", fleet.pool);
    expect_shrunk(cluster, &[fleet]).await
}

#[tokio::test]
async fn a_node_stays_while_it_or_a_pod_is_protected() -> Result<()> {
    let kept = ["pdb", "pod", "node", "unsafe", "disabled", "bare"].map(Fleet::oversized);
    let timed = Fleet::oversized("timed");
    let cluster = Cluster::start().await?;
    let budget = cluster.apply(pod_budget("pdb", json!({"minAvailable": 1}))).await?;
    let _daemon = tenon().start(&cluster).await?;
    let view = lay_out(&cluster, &[&kept[..], &[timed]].concat()).await?;
    let bare = cluster.create(Workload::deployment("lone", 1).cpu("100m").in_pool("bare").pod("lone")).await?;
    cluster.until_running(&[("lone", 1)]).await?;
    let annotations = [
        (view.running("pod")[0], DO_NOT_DISRUPT, "true"),
        (view.node_of("node")?, DO_NOT_DISRUPT, "true"),
        (view.running("unsafe")[0], SAFE_TO_EVICT, "false"),
        (view.node_of("disabled")?, "cluster-autoscaler.kubernetes.io/scale-down-disabled", "true"),
    ];
    for (object, key, value) in annotations {
        cluster.annotate(object, key, Some(value)).await?;
    }
    let (pod, end) = (view.running("timed")[0], Timestamp::now() + DELAY);
    let length = end.duration_since(pod.text("/status/startTime").parse()?).as_secs() + 1;
    cluster.annotate(pod, DO_NOT_DISRUPT, Some(&format!("{length}s"))).await?;

    for fleet in kept.iter().chain([&timed]) {
        consolidate(&cluster, fleet.pool, json!({})).await?;
    }
    expect_move_after(&cluster, timed, end).await?;
    expect_kept(&cluster, &kept).await?;

    // Nothing else changes meanwhile, so the budget's status alone must wake the daemon.
    cluster.patch(&budget, json!({"spec": {"minAvailable": 0}})).await?;
    expect_shrunk(&cluster, &kept[..1]).await?;
    cluster.annotate(&bare, SAFE_TO_EVICT, Some("true")).await?;
    for (object, key, _) in annotations {
        cluster.annotate(object, key, None).await?;
    }
    expect_shrunk(&cluster, &kept).await?;
    cluster.finish()
}

#[tokio::test]
async fn a_pools_policy_and_budgets_decide_whether_and_when_its_nodes_go() -> Result<()> {
    let budget = |budget: Value| json!({"budgets": [budget]});
    let far_hour = (Timestamp::now().as_second() / 3600 + 12) % 24;
    let forbidding = [
        ("when-empty", json!({"consolidationPolicy": "WhenEmpty"})),
        ("own-reason", budget(json!({"nodes": "0", "reasons": ["Underutilized"]}))),
        ("in-window", budget(json!({"nodes": "0", "schedule": "* * * * *", "duration": "1h"}))),
    ];
    let permitting = [
        ("other-reasons", budget(json!({"nodes": "0", "reasons": ["Empty", "Drifted"]}))),
        ("out-of-window", budget(json!({"nodes": "0", "schedule": format!("0 {far_hour} * * *"), "duration": "1h"}))),
        ("balanced", json!({"consolidationPolicy": "Balanced"})),
    ];
    let [kept, free] = [&forbidding, &permitting].map(|cases| cases.each_ref().map(|(pool, _)| Fleet::oversized(pool)));
    let settling = Fleet { pods: (2, "500m"), ..Fleet::oversized("settling") };
    let rationed = Fleet { pool: "rationed", nodes: (3, "small"), pods: (3, "500m") };
    let cluster = Cluster::start().await?;
    let _daemon = tenon().start(&cluster).await?;
    lay_out(&cluster, &[&kept[..], &free, &[settling, rationed]].concat()).await?;

    let (settling, end) = (Fleet::oversized("settling"), Timestamp::now() + DELAY);
    cluster.apply(settling.app()).await?;
    cluster.until_running(&[("settling", 1)]).await?;
    consolidate(&cluster, "settling", json!({"consolidateAfter": format!("{}s", DELAY.as_secs())})).await?;
    consolidate(&cluster, "rationed", budget(json!({"nodes": "1"}))).await?;
    for (pool, rules) in forbidding.into_iter().chain(permitting) {
        consolidate(&cluster, pool, rules).await?;
    }
    expect_move_after(&cluster, settling, end).await?;
    expect_shrunk(&cluster, &[&free[..], &[rationed]].concat()).await?;
    assert_eq!(cluster.view().nodes.peak(|node| node.pool() == "rationed" && node.is_leaving()), 1);
    expect_kept(&cluster, &kept).await?;

    cluster.apply(Fleet { pods: (0, "500m"), ..kept[0] }.app()).await?;
    cluster.until("the empty node has gone", |view| types_in(view, "when-empty").is_empty()).await?;
    consolidate(&cluster, "own-reason", json!({})).await?;
    consolidate(&cluster, "in-window", json!({})).await?;
    expect_shrunk(&cluster, &kept[1..]).await?;
    cluster.finish()
}

#[tokio::test]
async fn observed_pools_are_only_reported_on_and_one_or_all_are_switched_without_a_restart() -> Result<()> {
    let fleets @ [first, second, third] = ["first", "second", "third"].map(Fleet::oversized);
    let cluster = Cluster::start().await?;
    let daemon = tenon().config(json!({"disruption": "observe"})).start(&cluster).await?;
    let view = lay_out(&cluster, &fleets).await?;
    let mut pools = Vec::new();
    for fleet in fleets {
        pools.push(consolidate(&cluster, fleet.pool, json!({})).await?);
    }
    let node = view.node_of("first")?.name();
    let reports =
        |event: &Object| event.text("/involvedObject/name") == node && event.text("/message").contains("observe");
    cluster.until("a move is reported", |view| view.events.iter().any(reports)).await?;
    expect_kept(&cluster, &fleets).await?;
    cluster.annotate(&pools[0], MODE, Some("act")).await?;
    expect_shrunk(&cluster, &[first]).await?;
    assert!(is_untouched(&cluster.view(), "second"));

    cluster.annotate(&pools[2], MODE, Some("observe")).await?;
    daemon.reconfigure(json!({"disruption": "act"}))?;
    expect_shrunk(&cluster, &[second]).await?;
    expect_kept(&cluster, &[third]).await?;
    cluster.annotate(&pools[2], MODE, None).await?;
    expect_shrunk(&cluster, &[third]).await?;
    cluster.finish()
}

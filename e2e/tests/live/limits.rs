//! Limits are used to the full and never passed, however the pods arrive.

use anyhow::Result;
use serde_json::json;
use tenon_e2e::manifests::{Pool, Workload};
use tenon_e2e::{Cluster, Object, View};

use crate::{A_WHILE, refusal, tenon};

/// Far more than any limit here allows, in waves that arrive while earlier ones are being launched.
async fn burst(cluster: &Cluster, pools: &[&str]) -> Result<()> {
    for replicas in [1, 3, 8, 20, 40] {
        for pool in pools {
            cluster.apply(Workload::deployment(pool, replicas).in_pool(pool)).await?;
        }
        cluster.until("the wave has arrived", |view| view.pods.count() == replicas * pools.len()).await?;
    }
    Ok(())
}

/// Waits until the pods left over have been refused, and sees that nothing more is bought or given back.
async fn at_rest(cluster: &Cluster, is_full: impl Fn(&View) -> bool) -> Result<View> {
    let view = cluster.until("the limit is reached", |view| is_full(view) && view.is_settled()).await?;
    let bought = view.claims.count();
    cluster.throughout(A_WHILE, "no other claim was ever made", |view| view.claims.created() == bought).await
}

fn cpus<'a>(claims: impl IntoIterator<Item = &'a Object>) -> u32 {
    claims.into_iter().filter_map(|claim| claim.text("/status/capacity/cpu").parse::<u32>().ok()).sum()
}

fn in_pool<'a>(view: &'a View, pool: &str) -> Vec<&'a Object> {
    view.claims.filter(|claim| claim.pool() == pool)
}

#[tokio::test]
async fn a_pools_limits_hold_under_a_burst() -> Result<()> {
    let cluster = Cluster::start().await?;
    let _daemon = tenon().start(&cluster).await?;
    cluster.apply(Pool::new("by-cpu").with("limits.cpu", "14")).await?;
    cluster.apply(Pool::new("by-nodes").with("limits.nodes", "3")).await?;
    burst(&cluster, &["by-cpu", "by-nodes"]).await?;

    let usage = |view: &View| (cpus(in_pool(view, "by-cpu")), in_pool(view, "by-nodes").len());
    let view = at_rest(&cluster, |view| usage(view).0 >= 14 && usage(view).1 >= 3).await?;
    assert_eq!(usage(&view), (14, 3));
    cluster.until("waiting pods are told", |view| refusal(view, "by-cpu").is_some()).await?;

    cluster.apply(Pool::new("by-cpu").with("limits.cpu", "20")).await?;
    assert_eq!(usage(&cluster.until_running(&[("by-cpu", 20)]).await?), (20, 3));
    let reported =
        |view: &View| view.pools.get("by-cpu").is_some_and(|pool| pool.text("/status/resources/cpu") == "20");
    cluster.until("the pool reports its usage", reported).await?;
    cluster.finish()
}

#[tokio::test]
async fn limits_over_all_pools_hold_under_a_burst() -> Result<()> {
    let cluster = Cluster::start().await?;
    let limited = |limits| tenon().config(json!({"limits": limits}));
    let daemon = limited(json!({"cpu": "14"})).start(&cluster).await?;
    cluster.apply(Pool::new("a")).await?;
    cluster.apply(Pool::new("b")).await?;
    burst(&cluster, &["a", "b"]).await?;
    let view = at_rest(&cluster, |view| cpus(view.claims.iter()) >= 14).await?;
    assert_eq!(cpus(view.claims.iter()), 14);
    daemon.kill()?;

    // Each new daemon meets the whole backlog at once, and must count the nodes that it inherits.
    let nodes = view.claims.count() + 2;
    let daemon = limited(json!({"nodes": nodes})).start(&cluster).await?;
    let view = at_rest(&cluster, |view| view.claims.count() >= nodes).await?;
    assert_eq!(view.claims.count(), nodes);
    daemon.kill()?;

    let cost = |view: &View| view.claims.iter().filter_map(Object::price).sum::<f64>();
    let budget = cost(&view) + 0.49;
    let _daemon = limited(json!({"hourlyCost": budget})).start(&cluster).await?;
    let view = at_rest(&cluster, |view| cost(view) > budget - 0.10).await?;
    assert!(cost(&view) <= budget, "{} is over {budget}", cost(&view));
    cluster.finish()
}

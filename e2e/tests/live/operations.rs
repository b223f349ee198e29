//! What an operator sees of the daemon.

use std::fs;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tenon_e2e::manifests::{Pool, Workload};
use tenon_e2e::{Cluster, Object, Request, View};
use tokio::time::sleep;

use crate::{A_WHILE, refusal, tenon};

/// The sum of a metric's series that have a label such as `nodepool="default"`.
fn total(metrics: &str, name: &str, label: &str) -> f64 {
    let series = metrics.lines().filter(|line| line.split(['{', ' ']).next() == Some(name) && line.contains(label));
    series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
}

#[tokio::test]
async fn it_answers_probes_counts_its_work_and_logs_json() -> Result<()> {
    let cluster = Cluster::start().await?;
    let daemon = tenon().start(&cluster).await?;
    cluster.apply(Pool::new("default")).await?;
    cluster.apply(Workload::deployment("web", 2).one_a_node()).await?;
    let view = cluster.until_running(&[("web", 2)]).await?;

    daemon.probe("/healthz").await?;
    daemon.probe("/readyz").await?;
    assert!(daemon.probe("/nonsense").await.is_err());
    let metrics = daemon.metrics().await?;
    assert_eq!(total(&metrics, "karpenter_build_info", ""), 1.0, "{metrics}");
    assert_eq!(total(&metrics, "karpenter_nodeclaims_created_total", "nodepool=\"default\""), 2.0, "{metrics}");
    assert_eq!(total(&metrics, "karpenter_nodes_created_total", "nodepool=\"default\""), 2.0, "{metrics}");
    assert!(total(&metrics, "karpenter_cloudprovider_duration_seconds_count", "") >= 2.0, "{metrics}");

    let log = daemon.log();
    daemon.terminate().await?;
    let log = fs::read_to_string(log)?;
    for line in log.lines() {
        let entry: Value = serde_json::from_str(line).with_context(|| format!("{line:?} is not JSON"))?;
        assert!(entry["level"].is_string() && entry["level"] != "ERROR", "{line}");
    }
    assert!(view.claims.iter().all(|claim| log.contains(claim.name())), "each launch is logged");
    cluster.finish()
}

#[tokio::test]
async fn an_idle_daemon_writes_nothing_but_its_lease() -> Result<()> {
    let cluster = Cluster::start().await?;
    let daemon = tenon().start(&cluster).await?;
    cluster.apply(Pool::new("default").retiring_empty_nodes("10%")).await?;
    cluster.apply(Pool::new("classless").class("missing")).await?;
    cluster.apply(Workload::deployment("web", 2).one_a_node()).await?;
    let huge = cluster.apply(Workload::deployment("huge", 1).cpu("100")).await?;
    cluster.until_running(&[("web", 2)]).await?;
    let reported = |view: &View| view.pools.get("default").is_some_and(|pool| pool["status"]["nodes"] == 2);
    cluster.until("all is reported", |view| reported(view) && refusal(view, "huge").is_some()).await?;
    let writes =
        || -> Result<Vec<Request>> { Ok(cluster.plane.requests()?.into_iter().filter(Request::is_change).collect()) };

    // The last pod's start may still be being recorded.
    sleep(A_WHILE).await;
    let before = writes()?.len();
    sleep(A_WHILE * 3).await;
    assert!(writes()?.len() == before, "{:?}", &writes()?[before..]);

    // A new daemon would rightly tell the waiting pod again, but has nothing else to put right.
    cluster.delete(&huge).await?;
    cluster.until("the waiting pod has gone", |view| view.pods.count() == 2).await?;
    daemon.kill()?;
    let _daemon = tenon().start(&cluster).await?;
    sleep(A_WHILE).await;
    assert!(writes()?.len() == before, "{:?}", &writes()?[before..]);
    cluster.finish()
}

#[tokio::test]
async fn sigterm_lifts_its_own_holds_and_nominations_and_exits_zero() -> Result<()> {
    let mut cluster = Cluster::start().await?;
    let daemon = tenon().start(&cluster).await?;
    let add = async |cluster: &Cluster, name| {
        cluster.apply(Pool::new(name)).await?;
        cluster.apply(Workload::deployment(name, 1).in_pool(name)).await
    };
    add(&cluster, "cordoned").await?;
    let view = cluster.until_running(&[("cordoned", 1)]).await?;
    let cordoned = cluster.patch(view.node_of("cordoned")?, json!({"spec": {"unschedulable": true}})).await?;

    cluster.kubelet.withhold_readiness(|_| true);
    add(&cluster, "booting").await?;
    add(&cluster, "steered").await?;
    cluster.until("two nodes are held", |view| view.nodes.filter(Object::is_held).len() == 2).await?;
    // With no scheduler to act on it, a nomination stays.
    cluster.plane.stop_scheduler();
    cluster.kubelet.withhold_readiness(|node| node.pool() == "booting");
    cluster
        .until("a pod is nominated", |view| view.pods.iter().any(|pod| pod.app() == "steered" && pod.is_nominated()))
        .await?;

    assert_eq!(daemon.terminate().await?.code(), Some(0));
    let view = cluster.view();
    for object in view.nodes.iter().chain(view.pods.filter(|pod| pod.node_name().is_empty())) {
        let object = cluster.refresh(object).await?;
        assert!(!object.is_held() && !object.is_nominated(), "{}", *object);
        assert_eq!(object.is_cordoned(), object.uid() == cordoned.uid(), "{}", *object);
    }

    cluster.plane.start_scheduler()?;
    cluster.kubelet.release_readiness();
    let all_run = |view: &View| view.pods.iter().all(Object::is_running);
    cluster.until("the pods run with no daemon", all_run).await?;
    cluster.finish()
}

//! One autoscaler acts at a time, whatever becomes of the leader.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tenon_e2e::manifests::{Pool, Workload};
use tenon_e2e::{Cluster, Daemon, eventually};

use crate::{A_WHILE, tenon};

const LEASE: Duration = Duration::from_secs(17);

async fn leads(daemon: &Daemon) -> Result<bool> {
    let is_status = |line: &str| line.starts_with("leader_election_master_status") && line.ends_with(" 1");
    Ok(daemon.metrics().await?.lines().any(is_status))
}

fn writes(cluster: &Cluster) -> Result<usize> {
    Ok(cluster.plane.requests()?.iter().filter(|request| request.is_change()).count())
}

#[tokio::test]
async fn a_standby_takes_over_from_a_leader_that_ends_and_a_frozen_one_does_nothing_more() -> Result<()> {
    let cluster = Cluster::start().await?;
    let first = tenon().replica("first").start(&cluster).await?;
    cluster.apply(Pool::new("default")).await?;
    let web = cluster.apply(Workload::deployment("web", 1).one_a_node()).await?;
    cluster.until_running(&[("web", 1)]).await?;
    let grows_to = async |pods: usize, since: Instant, signal: &str| {
        cluster.scale(&web, pods).await?;
        cluster.until("another node is bought", |view| view.nodes.created() == pods).await?;
        println!("the standby launched {:.2?} after {signal}", since.elapsed());
        cluster.until_running(&[("web", pods)]).await
    };

    let second = tenon().replica("second").start(&cluster).await?;
    assert!(leads(&first).await? && !leads(&second).await?);
    let began = Instant::now();
    assert!(first.terminate().await?.success());
    grows_to(2, began, "SIGTERM").await?;

    let mut third = tenon().replica("third").start(&cluster).await?;
    assert!(leads(&second).await? && !leads(&third).await?);
    let began = Instant::now();
    second.kill()?;
    let view = grows_to(3, began, "SIGKILL").await?;
    assert_eq!(view.claims.created(), 3);

    // It wakes to a pod that needs a node and a claim that has been deleted.
    third.freeze()?;
    cluster.scale(&web, 4).await?;
    cluster.delete(view.claim_of(view.node_of("web")?)?).await?;
    tokio::time::sleep(LEASE).await;
    let before = writes(&cluster)?;
    assert_eq!(third.thaw_to_its_end().await?.code(), Some(1));
    let untouched = |view: &tenon_e2e::View| view.claims.created() == 3 && view.running("web").len() == 3;
    cluster.throughout(A_WHILE / 2, "nothing is launched or drained", untouched).await?;
    assert_eq!(writes(&cluster)?, before);
    cluster.finish()
}

#[tokio::test]
async fn it_stands_by_while_karpenter_leads_in_another_namespace_and_gives_way_when_that_returns() -> Result<()> {
    let cluster = Cluster::start().await?;
    let held_by = async |holder: &str| {
        let spec =
            json!({"holderIdentity": holder, "leaseDurationSeconds": 3600, "renewTime": MicroTime(Timestamp::now())});
        let metadata = json!({"name": "karpenter-leader-election", "namespace": "kube-public"});
        cluster
            .apply(json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec}))
            .await
    };
    held_by("karpenter-0_1").await?;
    cluster.apply(Pool::new("default")).await?;
    cluster.apply(Workload::deployment("web", 1)).await?;
    let daemon = tenon().start(&cluster).await?;
    let log = daemon.log();
    let says = async |words: [&str; 2]| {
        let is_said = |line: &str| words.iter().all(|word| line.contains(word));
        eventually(&format!("it says {words:?}"), async || {
            Ok(fs::read_to_string(&log)?.lines().any(is_said).then_some(()))
        })
        .await
    };
    says(["standing by", "kube-public"]).await?;
    cluster.throughout(A_WHILE, "nothing is launched", |view| view.claims.created() == 0).await?;
    assert!(cluster.plane.requests()?.iter().all(|request| !request.is_write()));

    held_by("").await?;
    cluster.until_running(&[("web", 1)]).await?;
    held_by("karpenter-0_2").await?;
    says(["stopped leading", "karpenter-0_2"]).await?;
    cluster.finish()
}

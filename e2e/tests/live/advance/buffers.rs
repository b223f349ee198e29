//! A CapacityBuffer, from its first unit to its deletion.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_e2e::manifests::{Pool, Workload};
use tenon_e2e::{Cluster, Object, View};

use crate::explaining::ask;
use crate::fleets::{Fleet, consolidate, lay_out, tenon, until_at_rest};
use crate::{A_WHILE, once};

fn buffer(name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "default"});
    json!({"apiVersion": "autoscaling.x-k8s.io/v1beta1", "kind": "CapacityBuffer", "metadata": metadata, "spec": spec})
}

#[tokio::test]
async fn units_that_fit_no_node_are_not_counted_as_unschedulable_pods() -> Result<()> {
    let cluster = Cluster::start().await?;
    let daemon = tenon().start(&cluster).await?;
    cluster.apply(Pool::new("default")).await?;
    cluster.apply(Workload::deployment("huge", 1).cpu("5000")).await?;
    let spec = json!({"scalableRef": {"kind": "Deployment", "name": "huge"}, "replicas": 2});
    cluster.apply(buffer("huge", spec)).await?;
    for kind in ["Pod", "CapacityBuffer"] {
        let is_refusal = |event: &Object| {
            event["reason"] == "FailedScheduling"
                && event["involvedObject"]["kind"] == kind
                && event["source"]["component"] == "karpenter"
        };
        cluster.until("it is told that it has no place", |view| view.events.iter().any(is_refusal)).await?;
    }
    let metrics = daemon.metrics().await?;
    let count = metrics.lines().find(|line| line.starts_with("karpenter_scheduler_unschedulable_pods_count{"));
    assert!(count.is_some_and(|line| line.ends_with("} 1")), "{count:?}");
    cluster.finish()
}

#[tokio::test]
async fn a_buffer_keeps_its_room_through_consolidation_and_is_refilled_until_it_is_deleted() -> Result<()> {
    let (cluster, fleet) = (Cluster::start().await?, Fleet::oversized("spare"));
    let daemon = tenon().start(&cluster).await?;
    let web = cluster.apply(Workload::deployment("web", 0).cpu("1")).await?;
    lay_out(&cluster, &[fleet]).await?;

    let spec = json!({"scalableRef": {"kind": "Deployment", "name": "web"}, "replicas": 2});
    let spare = cluster.apply(buffer("web", spec)).await?;
    let late = cluster.apply(buffer("late", json!({"podTemplateRef": {"name": "late"}, "replicas": 20_000}))).await?;
    assert_eq!(once(&cluster, &spare, "Provisioning", "True").await?["status"]["replicas"], 2);
    let is_told = |reason: &'static str| move |view: &View| view.events.iter().any(|event| event["reason"] == reason);
    cluster.until("the missing template is named", is_told("PodTemplateNotFound")).await?;
    let template = json!({"spec": {"containers": [{"name": "main", "image": "none"}]}});
    let metadata = json!({"name": "late", "namespace": "default"});
    cluster
        .apply(json!({"apiVersion": "v1", "kind": "PodTemplate", "metadata": metadata, "template": template}))
        .await?;
    cluster.until("the count is refused", is_told("ResolutionFailed")).await?;
    once(&cluster, &late, "ReadyForProvisioning", "False").await?;

    // Without the buffer, a small node would do.
    consolidate(&cluster, fleet.pool, json!({})).await?;
    let view = until_at_rest(&cluster, &fleet, &["medium"]).await?;
    assert_eq!(view.claims.created(), 2);
    once(&cluster, &spare, "Provisioning", "True").await?;

    let live = ask(&cluster.plane, "plan -o json").await?.stdout;
    assert!(live.contains("buffer:web-1") && live.contains("over the limit of 10000"), "{live}");
    std::fs::write(cluster.plane.folder().join("saved.jsonl"), ask(&cluster.plane, "snapshot").await?.stdout)?;
    assert_eq!(ask(&cluster.plane, "plan -o json -f saved.jsonl").await?.stdout, live);

    // No new node becomes Ready, so these pods can only run in the buffer's room.
    cluster.kubelet.withhold_readiness(|_| true);
    cluster.scale(&web, 2).await?;
    cluster.until_running(&[("web", 2)]).await?;
    cluster.until("a node is bought to refill it", |view| view.claims.count() > 1).await?;
    once(&cluster, &spare, "Provisioning", "False").await?;
    cluster.kubelet.release_readiness();
    once(&cluster, &spare, "Provisioning", "True").await?;

    // The buffer alone keeps a node, from a daemon that has just started too.
    cluster.scale(&web, 0).await?;
    cluster.apply(Fleet { pods: (0, "500m"), ..fleet }.app()).await?;
    let is_alone = |view: &View| view.pods.count() == 0 && view.claims.count() == 1 && view.is_settled();
    let bought = cluster.until("only the buffer is left", is_alone).await?.claims.created();
    once(&cluster, &spare, "Provisioning", "True").await?;
    daemon.terminate().await?;
    let writes = || -> Result<usize> {
        Ok(cluster.plane.requests()?.iter().filter(|request| request.resource == "capacitybuffers/status").count())
    };
    let (before, _daemon) = (writes()?, tenon().start(&cluster).await?);
    cluster.throughout(A_WHILE, "its node stays", |view| is_alone(view) && view.claims.created() == bought).await?;
    assert_eq!(writes()?, before, "a status that is right is not written again");

    cluster.delete(&spare).await?;
    cluster.until("its node goes", |view| view.nodes.count() + view.claims.count() == 0).await?;
    cluster.finish()
}

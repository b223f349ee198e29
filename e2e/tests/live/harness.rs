//! The harness itself, on hand-made nodes and with no daemon.

use anyhow::Result;
use serde_json::json;
use tenon_e2e::manifests::{Workload, node};
use tenon_e2e::{Cluster, ControlPlane, View, eventually};

use crate::A_WHILE;

#[tokio::test]
async fn a_bare_control_plane_schedules_a_pod() -> Result<()> {
    let plane = ControlPlane::start().await?;
    for (name, cpu) in [("too-small", 1), ("roomy", 4)] {
        let node = plane.api.apply(node(name, cpu)).await?;
        plane.api.patch(&node, json!({"spec": {"taints": null}})).await?;
    }
    let pod = plane.api.apply(Workload::deployment("web", 1).cpu("2").pod("web-0")).await?;

    let bound = async || Ok(Some(plane.api.refresh(&pod).await?).filter(|pod| !pod.node_name().is_empty()));
    assert_eq!(eventually("the pod is bound", bound).await?.node_name(), "roomy");
    plane.finish()
}

#[tokio::test]
async fn the_stand_in_kubelet_boots_nodes_and_runs_and_removes_pods() -> Result<()> {
    let cluster = Cluster::start().await?;
    cluster.kubelet.withhold_readiness(|_| true);
    cluster.kubelet.lift_taint_once_running("example.com/starting", "agent");
    let mut by_hand = node("by-hand", 4);
    by_hand["spec"]["taints"] = json!([{"key": "example.com/starting", "effect": "NoSchedule"}]);
    let by_hand = cluster.apply(by_hand).await?;
    let web = cluster.apply(Workload::deployment("web", 2)).await?;
    cluster.until("the pods exist", |view| view.pods.count() == 2).await?;
    cluster.throughout(A_WHILE / 4, "no node is ready", |view| view.nodes.ever(|node| node.is("Ready")) == 0).await?;

    cluster.kubelet.release_readiness();
    let booted = |view: &View| view.nodes.iter().any(|node| node.taints().len() == 1 && node.is("Ready"));
    assert!(cluster.until("the node has booted", booted).await?.running("web").is_empty());

    cluster.apply(Workload::daemon_set("agent").tolerating("example.com/starting:NoSchedule")).await?;
    cluster.until_running(&[("agent", 1), ("web", 2)]).await?;

    cluster.scale(&web, 1).await?;
    cluster.until("the deleted pod has gone", |view| view.pods.count() == 2).await?;
    cluster.delete(&by_hand).await?;
    cluster.until("no pod is bound", |view| view.pods.iter().all(|pod| pod.node_name().is_empty())).await?;
    cluster.finish()
}

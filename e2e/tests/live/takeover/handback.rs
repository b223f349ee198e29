//! `tenon handback` after a crash.

use anyhow::Result;
use serde_json::json;
use tenon_e2e::manifests::{Pool, Workload, node, overlay};
use tenon_e2e::{Cluster, Object, View};

use crate::explaining::ask;
use crate::tenon;

fn is_marked(node: &Object) -> bool {
    node.is_held() || node.is_cordoned() || node.has_taint("karpenter.sh/disrupted") || node.has_taint("tenon.sh/next")
}

/// By name, and pods by app.
fn marked(view: &View) -> Vec<&str> {
    let nodes = view.nodes.iter().filter(|node| is_marked(node));
    let claims = view.claims.iter().filter(|claim| !claim.condition("DisruptionReason").is_null());
    let pods = view.pods.iter().filter(|pod| pod.is_nominated() && pod.node_name().is_empty());
    nodes.chain(claims).map(Object::name).chain(pods.map(Object::app)).collect()
}

#[tokio::test]
async fn after_sigkill_mid_launch_and_mid_move_no_node_is_left_shut_and_no_pod_nominated() -> Result<()> {
    let mut cluster = Cluster::start().await?;
    let daemon = tenon().config(json!({"nodes": {"labels": {"example.com/site": "here"}}})).start(&cluster).await?;
    cluster.apply(overlay("discount", json!({"requirements": [], "priceAdjustment": "-10%"}))).await?;
    let mut by_hand = node("by-hand", 1);
    by_hand["spec"] = json!({"unschedulable": true});
    cluster.apply(by_hand).await?;
    let pool = cluster.apply(Pool::new("moving")).await?;
    cluster.annotate(&pool, "tenon.sh/disruption", Some("act")).await?;
    for app in ["moving", "steered", "launching", "preempting"] {
        cluster.apply(Workload::deployment(app, 1).in_pool(app)).await?;
    }
    let is_refused = |pod: &Object| pod.condition("PodScheduled")["status"] == "False";
    cluster
        .until("one runs and three wait", |view| {
            view.running("moving").len() == 1 && view.pods.filter(is_refused).len() == 3
        })
        .await?;
    let refused = ask(&cluster.plane, "handback").await?;
    assert!(refused.code == Some(1) && refused.stderr.contains("replicas=0"), "{}", refused.stderr);

    cluster.plane.stop_scheduler();
    cluster.apply(Pool::new("steered")).await?;
    let is_held = |view: &View, pool| view.nodes.iter().any(|node| node.pool() == pool && node.is_held());
    cluster.until("a pod is steered", |view| marked(view).contains(&"steered") && !is_held(view, "steered")).await?;
    cluster.kubelet.withhold_readiness(|node| node.is_held() || node.label("karpenter.sh/registered").is_none());
    cluster.apply(Pool::new("launching")).await?;
    cluster.apply(Pool::new("moving").label("example.com/edition", "2")).await?;
    let view =
        cluster.until("both nodes are held", |view| is_held(view, "moving") && is_held(view, "launching")).await?;
    daemon.kill()?;

    let (source, steered) = (view.node_of("moving")?, view.nodes.filter(|node| node.pool() == "steered")[0]);
    let taints =
        json!([{"key": "tenon.sh/next", "effect": "PreferNoSchedule"}, {"key": "own", "effect": "NoSchedule"}]);
    cluster.patch(steered, json!({"spec": {"taints": taints}})).await?;
    let preempting = view.pods.filter(|pod| pod.app() == "preempting")[0];
    cluster.patch_status(preempting, json!({"nominatedNodeName": steered.name()})).await?;
    // Five nodes, the source's claim and two pods.
    cluster.until("every mark is there", |view| marked(view).len() == 8).await?;
    let foreseen = ask(&cluster.plane, "handback --dry-run").await?;
    assert!(
        foreseen.stdout.contains(&format!("node/{}: the taint karpenter.sh/disrupted", source.name())),
        "{}",
        foreseen.stderr
    );
    assert_eq!(marked(&cluster.view()).len(), 8);

    let first = ask(&cluster.plane, "handback").await?;
    assert_eq!(first.code, Some(0), "{}{}", first.stdout, first.stderr);
    let view = cluster.until("only others' marks are left", |view| marked(view) == ["by-hand", "preempting"]).await?;
    assert!(view.nodes.get(steered.name()).is_some_and(|node| node.has_taint("own")));
    let listed = [
        "nodes.labels (example.com/site=here)",
        "NodeOverlay=true",
        "tenon.sh/disruption=act on nodepool/moving",
        "1 claim of moving",
    ];
    assert!(listed.iter().all(|line| first.stdout.contains(line)), "{}", first.stdout);

    // So that the second run need not wait it out again.
    cluster.delete_all("/apis/coordination.k8s.io/v1/namespaces/default/leases", "").await?;
    let second = ask(&cluster.plane, "handback").await?;
    assert!(second.code == Some(0) && second.stdout.starts_with("Nothing is left to undo."), "{}", second.stdout);
    cluster.finish()
}

//! What Tenon does when the cluster proves a plan wrong.

use anyhow::Result;
use serde_json::json;
use tenon_e2e::manifests::{Pool, Workload, pod_budget};
use tenon_e2e::{Cluster, Object, View, eventually};

use crate::{A_WHILE, refusal, tenon};

#[tokio::test]
async fn a_type_that_proves_smaller_is_corrected_once_and_remembered_across_a_restart() -> Result<()> {
    let cluster = Cluster::start().await?;
    let tenon = tenon().namespace("kube-public");
    let daemon = tenon.start(&cluster).await?;
    let state = async || cluster.get("/api/v1/namespaces/kube-public/configmaps/tenon-state-kwok").await.ok();
    let unlearned = eventually("the state is published", async || Ok(state().await)).await?;
    cluster.kubelet.withhold_readiness(|_| true);
    cluster.apply(Pool::new("default").retiring_empty_nodes("100%")).await?;
    let web = cluster.apply(Workload::deployment("web", 1).cpu("1800m").one_a_node()).await?;

    let view = cluster.until("a node is held", |view| view.nodes.iter().any(Object::is_held)).await?;
    let first = view.nodes.filter(Object::is_held)[0];
    assert_eq!(first.instance_type(), "small");
    cluster.patch_status(first, json!({"allocatable": {"cpu": "1500m"}})).await?;
    cluster.kubelet.release_readiness();
    cluster.until("the small node has gone", |view| view.nodes.get(first.name()).is_none()).await?;
    cluster.until_running(&[("web", 1)]).await?;

    eventually("the lesson is published", async || Ok(state().await.filter(|state| *state != unlearned))).await?;
    daemon.kill()?;
    let _daemon = tenon.start(&cluster).await?;
    cluster.scale(&web, 2).await?;
    let view = cluster.until_running(&[("web", 2)]).await?;
    assert_eq!(view.nodes.iter().map(Object::instance_type).collect::<Vec<_>>(), ["medium"; 2]);
    assert_eq!(view.claims.created(), 3);
    cluster.finish()
}

#[tokio::test]
async fn buying_stops_for_a_pod_that_new_nodes_never_take() -> Result<()> {
    let cluster = Cluster::start().await?;
    let daemon = tenon().start(&cluster).await?;
    let pool = cluster.apply(Pool::new("default")).await?;
    let whole = |app| Workload::deployment(app, 1).cpu("2");
    let pod = cluster.apply(whole("fussy").with("schedulerName", "absent").pod("fussy")).await?;
    let verdict =
        json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no licence"});
    cluster.patch_status(&pod, json!({"conditions": [verdict]})).await?;

    for round in 1..=3 {
        let view =
            cluster.until("one more node is open", |view| view.nodes.count() == round && view.is_settled()).await?;
        let vacant = view.nodes.filter(|node| view.pods.iter().all(|pod| pod.node_name() != node.name()))[0];
        cluster.apply(whole("squatter").with("nodeName", vacant.name()).pod(&format!("squatter-{round}"))).await?;
        cluster.until("the node is taken", |view| view.running("squatter").len() == round).await?;
        // This only brings the next plan forward.
        cluster.patch(&pool, json!({"spec": {"weight": round}})).await?;
    }
    let view = cluster.until("the pod is told", |view| refusal(view, "fussy").is_some()).await?;
    let told = refusal(&view, "fussy").map_or("", |event| event.text("/message"));
    assert!(told.contains("Pod fussy 3 times in a row") && told.ends_with("last said: no licence"), "{told}");
    assert!(daemon.metrics().await?.contains("tenon_backed_off_workloads 1"));
    cluster.throughout(A_WHILE, "nothing more is bought", |view| view.claims.created() == 3).await?;
    cluster.finish()
}

#[tokio::test]
async fn nothing_is_bought_for_gated_pods_or_device_claims_and_a_refusal_has_its_remedy() -> Result<()> {
    let cluster = Cluster::start().await?;
    let _daemon = tenon().start(&cluster).await?;
    cluster.apply(Pool::new("default")).await?;
    let one = |app| Workload::deployment(app, 1);
    cluster.apply(one("gated").with("schedulingGates", [json!({"name": "example.com/quota"})])).await?;
    cluster
        .apply(
            one("devices")
                .with("resourceClaims", [json!({"name": "gpu", "resourceClaimName": "gpu"})])
                .with("schedulerName", "absent")
                .pod("devices"),
        )
        .await?;
    cluster.apply(one("huge").cpu("100")).await?;
    let view = cluster.until("all exist", |view| view.pods.count() == 3).await?;
    let verdict = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
    cluster.patch_status(view.pods.filter(|pod| pod.app() == "devices")[0], json!({"conditions": [verdict]})).await?;

    let says = |view: &View, app, words| refusal(view, app).is_some_and(|event| event.text("/message").contains(words));
    cluster.until("the claim is refused", |view| says(view, "devices", "not supported")).await?;
    cluster.until("a remedy is given", |view| says(view, "huge", "ask for less cpu")).await?;
    let idle = |view: &View| view.claims.created() == 0 && refusal(view, "gated").is_none();
    cluster.throughout(A_WHILE, "nothing is bought", idle).await?;
    cluster.finish()
}

#[tokio::test]
async fn a_pinned_pod_gets_no_replacement_and_a_slow_drain_gets_just_one() -> Result<()> {
    let cluster = Cluster::start().await?;
    cluster.apply(pod_budget("web", json!({"minAvailable": "100%"}))).await?;
    let _daemon = tenon().start(&cluster).await?;
    cluster.apply(Pool::new("default").retiring_empty_nodes("100%")).await?;
    cluster.apply(Workload::deployment("web", 1)).await?;
    let view = cluster.until_running(&[("web", 1)]).await?;
    cluster.delete(view.node_of("web")?).await?;
    cluster.throughout(A_WHILE, "nothing is bought", |view| view.claims.created() == 1).await?;

    cluster.apply(pod_budget("web", json!({"minAvailable": 1}))).await?;
    cluster.until("a replacement has joined", |view| view.nodes.count() == 2).await?;
    let kept = |view: &View| view.claims.created() == 2 && view.nodes.ever(Object::is_leaving) <= 1;
    cluster.throughout(A_WHILE, "the replacement is kept", kept).await?;
    cluster.finish()
}

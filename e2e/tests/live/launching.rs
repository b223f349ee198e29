//! From a pending pod to a node that runs it.

use anyhow::{Context, Result};
use serde_json::json;
use tenon_e2e::manifests::{NodeClass, Pool, Workload};
use tenon_e2e::{Cluster, Object, View};

use crate::{A_WHILE, tenon};

#[tokio::test]
async fn a_pod_whose_node_is_still_booting_gets_no_second_launch() -> Result<()> {
    let cluster = Cluster::start().await?;
    cluster.kubelet.withhold_readiness(|_| true);
    cluster.apply(NodeClass::new("default").registering_after("3s")).await?;
    cluster.apply(Pool::new("default")).await?;
    let daemon = tenon().start(&cluster).await?;
    let web = cluster.apply(Workload::deployment("web", 1)).await?;

    // Each new pod causes a plan: one before the Node exists, one after, and one by a daemon that remembers nothing.
    cluster.until("a machine is launched", |view| view.claims.iter().any(|claim| claim.is("Launched"))).await?;
    cluster.apply(Workload::deployment("early", 1).cpu("500m")).await?;
    cluster.until("its node has registered", |view| view.claims.iter().any(|claim| claim.is("Registered"))).await?;
    cluster.apply(Workload::deployment("late", 1).cpu("500m")).await?;
    cluster.throughout(A_WHILE, "one launch is enough", |view| view.claims.created() == 1).await?;
    daemon.kill()?;
    let _daemon = tenon().start(&cluster).await?;
    cluster.throughout(A_WHILE, "one launch is still enough", |view| view.claims.created() == 1).await?;

    cluster.scale(&web, 2).await?;
    cluster.until("the pod that does not fit gets its own", |view| view.claims.created() == 2).await?;
    cluster.kubelet.release_readiness();
    assert_eq!(cluster.until_running(&[("web", 2), ("early", 1), ("late", 1)]).await?.claims.created(), 2);
    cluster.finish()
}

#[tokio::test]
async fn a_node_that_never_registers_is_replaced() -> Result<()> {
    let cluster = Cluster::start().await?;
    cluster.apply(NodeClass::new("default").registering_after("1h")).await?;
    cluster.apply(Pool::new("default")).await?;
    let _daemon = tenon().flag("--registration-timeout=6s").start(&cluster).await?;
    cluster.apply(Workload::deployment("web", 1)).await?;

    let is_launched = |claim: &Object| claim.is("Launched");
    let view = cluster.until("a machine is launched", |view| view.claims.iter().any(is_launched)).await?;
    let lost = view.claims.iter().find(|claim| is_launched(claim)).context("no claim")?;
    cluster.apply(NodeClass::new("default")).await?;

    let view = cluster.until_running(&[("web", 1)]).await?;
    assert_ne!(view.claim_of(view.node_of("web")?)?.uid(), lost.uid());
    assert_eq!((view.claims.count(), view.nodes.count()), (1, 1));
    cluster.finish()
}

/// Neither agent tolerates anything of Tenon's, so a hold by any taint but a cordon would keep it out for ever.
#[tokio::test]
async fn a_node_whose_startup_taint_waits_on_a_daemon_set_comes_up_and_gets_its_pods() -> Result<()> {
    let cluster = Cluster::start().await?;
    let _daemon = tenon().start(&cluster).await?;
    // Kubernetes lets a DaemonSet on the host's network past this taint, so that agent states no toleration at all.
    let network = ("network", "node.kubernetes.io/network-unavailable");
    let storage = ("storage", "example.com/storage-starting");
    cluster.apply(Workload::daemon_set("network-agent").in_pool("network").with("hostNetwork", true)).await?;
    let own_taint = json!([{"key": storage.1, "operator": "Exists"}]);
    cluster.apply(Workload::daemon_set("storage-agent").in_pool("storage").with("tolerations", own_taint)).await?;
    cluster.apply(Workload::daemon_set("logs")).await?;
    for (pool, taint) in [network, storage] {
        cluster.apply(Pool::new(pool).startup_taint(&format!("{taint}:NoSchedule"))).await?;
        cluster.apply(Workload::deployment(pool, 1).cpu("1850m").in_pool(pool)).await?;
    }

    let agents_run =
        |view: &_| ["network-agent", "storage-agent"].map(|app| running_on_held_node(view, app)) == [true; 2];
    let view = cluster.until("each agent runs on a node that is still held", agents_run).await?;
    assert_eq!(view.claims.ever(|claim| claim.is("Initialized")), 0);
    for (pool, taint) in [network, storage] {
        assert!(view.node_of(&format!("{pool}-agent"))?.has_taint(taint));
        cluster.kubelet.lift_taint_once_running(taint, &format!("{pool}-agent"));
    }

    let view = cluster.until_running(&[("network", 1), ("storage", 1), ("logs", 2)]).await?;
    assert_eq!(view.claims.created(), 2);
    for node in view.nodes.iter() {
        assert_eq!(node.instance_type(), "medium", "a small holds the pod and one daemon, but not both");
        assert_eq!(node.taints(), [""; 0]);
    }
    cluster.finish()
}

fn running_on_held_node(view: &View, app: &str) -> bool {
    view.node_of(app).is_ok_and(Object::is_held)
}

//! What one daemon leaves undone, the next finishes.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use kube::api::DeleteParams;
use serde_json::json;
use tenon_e2e::manifests::{NodeClass, Pool, Workload, node};
use tenon_e2e::{Cluster, Object, View};

use crate::tenon;

type Moment = fn(&View, &str) -> bool;

fn any_claim(view: &View, pool: &str, is_so: fn(&Object) -> bool) -> bool {
    view.claims.iter().any(|claim| claim.pool() == pool && is_so(claim))
}

fn any_node(view: &View, pool: &str, is_so: fn(&Object) -> bool) -> bool {
    view.nodes.ever(|node| node.pool() == pool && is_so(node)) > 0
}

#[tokio::test]
async fn sigkill_during_a_launch_leaves_no_duplicate_orphan_or_held_node() -> Result<()> {
    const NODES_EACH: usize = 3;
    let moments: [(&str, &str, Moment); 6] = [
        ("claimed", "0s", |view, pool| any_claim(view, pool, |_| true)),
        ("launched", "2s", |view, pool| any_claim(view, pool, |claim| claim.is("Launched"))),
        ("appeared", "0s", |view, pool| any_node(view, pool, |_| true)),
        ("held", "0s", |view, pool| any_node(view, pool, Object::is_held)),
        ("ready", "0s", |view, pool| any_node(view, pool, |node| node.is("Ready"))),
        ("nominated", "0s", |view, pool| view.pods.ever(|pod| pod.app() == pool && pod.is_nominated()) > 0),
    ];
    let cluster = Cluster::start().await?;
    cluster.kubelet.set_boot_delay(Duration::from_millis(500));
    let mut daemon = tenon().start(&cluster).await?;
    let mut nodes = 0;

    for (name, delay, has_come) in moments {
        cluster.apply(NodeClass::new(name).registering_after(delay)).await?;
        cluster.apply(Pool::new(name).class(name)).await?;
        cluster.apply(Workload::deployment(name, NODES_EACH).cpu("8").in_pool(name)).await?;
        cluster.until(&format!("a node is {name}"), |view| has_come(view, name)).await?;
        daemon.kill()?;
        daemon = tenon().start(&cluster).await?;

        nodes += NODES_EACH;
        let view = cluster.until_running(&[(name, NODES_EACH)]).await?;
        assert_eq!(view.nodes.created(), nodes, "after a kill once a node was {name}");
        let machines: BTreeSet<_> = view.nodes.iter().map(|node| node.text("/spec/providerID")).collect();
        assert_eq!(machines, view.claims.iter().map(|claim| claim.text("/status/providerID")).collect());
        assert!(view.nodes.iter().all(|node| !node.is_cordoned() && node.taints().is_empty()));
    }
    cluster.finish()
}

#[tokio::test]
async fn a_machine_with_no_claim_is_collected_and_other_nodes_are_left_alone() -> Result<()> {
    let cluster = Cluster::start().await?;
    let daemon = tenon().start(&cluster).await?;
    cluster.apply(node("unmanaged", 1)).await?;
    cluster.apply(Pool::new("default")).await?;
    cluster.apply(Workload::deployment("kept", 1).cpu("8")).await?;
    let gone = cluster.apply(Workload::deployment("gone", 1).cpu("8")).await?;
    let view = cluster.until_running(&[("kept", 1), ("gone", 1)]).await?;
    let orphan = view.node_of("gone")?;
    daemon.kill()?;

    cluster.scale(&gone, 0).await?;
    let claim = view.claim_of(orphan)?;
    cluster.patch(claim, json!({"metadata": {"finalizers": null}})).await?;
    // Otherwise Kubernetes would delete the Node along with its owner.
    cluster.delete_with(claim, &DeleteParams::orphan()).await?;
    let view = cluster.until("the claim has gone", |view| view.claims.count() == 1).await?;
    assert_eq!(view.nodes.ever(Object::is_leaving), 0);

    let _daemon = tenon().start(&cluster).await?;
    let view = cluster.until("the machine has gone", |view| view.nodes.get(orphan.name()).is_none()).await?;
    assert_eq!(view.nodes.count(), 2);
    assert_eq!(view.nodes.ever(|node| node.uid() != orphan.uid() && node.is_leaving()), 0);
    cluster.finish()
}

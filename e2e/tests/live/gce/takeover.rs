//! VMs that karpenter-provider-gcp left, with a claim and without.

use anyhow::Result;
use serde_json::json;
use tenon_e2e::gce::{Gce, Joining, Outcome, Vm, ZONES};
use tenon_e2e::manifests::{GceClass, Workload, node};
use tenon_e2e::{Cluster, Object, eventually};

use super::{finish, pool, vm_of};
use crate::{A_WHILE, CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL};

const HASH: &str = "karpenter.k8s.gcp/gcenodeclass-hash";
const VERSION: &str = "karpenter.k8s.gcp/gcenodeclass-hash-version";
const IMAGE: &str = "projects/gke-node-images/global/images/gke-1343-gke1051003-cos-125-19216-104-126-c-pre";

/// Makes the claim and the Node of a VM as the upstream provider leaves them, and returns the claim.
async fn inherit(cluster: &Cluster, name: &str, vm: &Vm) -> Result<Object> {
    let mut labels = json!({
        NODE_POOL: "default",
        CAPACITY_TYPE: "on-demand",
        INSTANCE_TYPE: vm.machine_type,
        "topology.kubernetes.io/zone": vm.zone,
        "karpenter.k8s.gcp/gcenodeclass": "default",
    });
    let finalizers = ["karpenter.sh/termination"];
    let claim = json!({
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodeClaim",
        "metadata": {"name": name, "labels": labels, "annotations": {HASH: "1234", VERSION: "v4"}, "finalizers": finalizers},
        "spec": {"nodeClassRef": {"group": "karpenter.k8s.gcp", "kind": "GCENodeClass", "name": "default"}, "requirements": []},
    });
    let claim = cluster.create(claim).await?;
    let since = claim.text("/metadata/creationTimestamp");
    let conditions = ["Launched", "Registered", "Initialized", "Ready"].map(
        |kind| json!({"type": kind, "status": "True", "reason": kind, "message": "", "lastTransitionTime": since}),
    );
    let status =
        json!({"providerID": vm.provider_id(), "nodeName": vm.name, "imageID": IMAGE, "conditions": conditions});
    cluster.set_status(&claim, status).await?;

    let mut node = node(&vm.name, 2);
    labels["karpenter.sh/registered"] = "true".into();
    labels["karpenter.sh/initialized"] = "true".into();
    node["metadata"] = json!({"name": vm.name, "labels": labels, "finalizers": finalizers});
    node["spec"] = json!({"providerID": vm.provider_id()});
    cluster.create(node).await?;
    Ok(claim)
}

#[tokio::test]
async fn an_upstream_vm_is_kept_until_it_drifts_and_orphans_are_collected_from_a_whole_list_alone() -> Result<()> {
    let cluster = Cluster::start().await?;
    let gce = Gce::behind(&cluster, Joining::Gke).await?;
    let with_budget = |nodes| pool("default").with("disruption.budgets", json!([{"nodes": nodes}]));
    cluster.apply(GceClass::new("default")).await?;
    cluster.apply(with_budget("0")).await?;
    let [inherited, _running, stopped] =
        ["default-abcde", "lost", "stopped"].map(|claim| gce.project().add_upstream_vm(claim, "default"));
    gce.project().stop(&stopped.name);
    let claim = inherit(&cluster, "default-abcde", &inherited).await?;
    cluster.apply(Workload::deployment("web", 1)).await?;
    cluster.until_running(&[("web", 1)]).await?;

    gce.project().unreachable = Some(ZONES[2]);
    let daemon = gce.tenon().start(&cluster).await?;
    let lists =
        || gce.project().count(|method, outcome| method.ends_with("instances.list") && outcome != Outcome::Answered);
    eventually("a list has failed", async || Ok((lists() > 0).then_some(()))).await?;
    tokio::time::sleep(A_WHILE).await;
    assert_eq!(gce.project().count(|method, _| method.ends_with(".delete")), 0);
    gce.project().unreachable = None;
    eventually("the orphans are collected", async || Ok((gce.project().existing().len() == 1).then_some(()))).await?;
    assert!(vm_of(&gce, cluster.view().node_of("web")?)?.is_running());

    let until = async |what, holds: &dyn Fn(&Object) -> bool| {
        cluster.until(what, |view| view.claims.get(claim.name()).is_some_and(holds)).await
    };
    let view = until("it is restamped", &|now| now.annotation(VERSION) != Some("v4")).await?;
    assert_eq!(view.claims.ever(|claim| claim.is("Drifted")), 0);
    let edited = || GceClass::new("default").with("networkTags", ["web"]);
    cluster.apply(edited()).await?;
    until("it has drifted", &|now| now.condition("Drifted")["reason"] == "NodeClassDrift").await?;
    cluster.apply(GceClass::new("default")).await?;
    let view = until("the drift is withdrawn", &|now| now.condition("Drifted").is_null()).await?;
    assert_eq!((view.claims.created(), view.claims.ever(Object::is_deleting)), (1, 0));

    cluster.apply(with_budget("1")).await?;
    cluster.apply(edited()).await?;
    cluster.until("it is replaced", |view| view.claims.get(claim.name()).is_none()).await?;
    let view = cluster.until_running(&[("web", 1)]).await?;
    assert_eq!((view.claims.created(), view.claims.ever(|claim| claim.is("Drifted"))), (2, 1));
    let successor = vm_of(&gce, view.node_of("web")?)?;
    assert!(successor.resource["tags"]["items"].as_array().unwrap().contains(&"web".into()));
    assert_eq!(gce.project().existing().len(), 1);
    finish(cluster, gce, daemon)
}

//! From a pending pod to a VM and a Node, and back, in each way of joining.

use anyhow::{Context, Result};
use serde_json::json;
use tenon_e2e::gce::{Gce, Joining, SECRET};
use tenon_e2e::manifests::{GceClass, Workload};
use tenon_e2e::{Cluster, Object};

use super::{class, finish, pool, start, vm_of};
use crate::assert_price;

const TAINT: &str = "team=a:NoSchedule";
/// Two vCPUs and 8 GiB at the Billing Catalog's rates.
const E2_STANDARD_2: f64 = 2.0 * 0.021_811_59 + 8.0 * 0.002_923_53;

#[tokio::test]
async fn vms_of_each_kind_join_gke_with_a_pools_credentials_which_stay_secret() -> Result<()> {
    let (cluster, gce, daemon) = start(Joining::Gke).await?;
    check_spot_and_on_demand(&cluster, &gce, Joining::Gke).await?;

    let ubuntu = json!([{"family": "Ubuntu2404", "version": "latest"}]);
    cluster.apply(GceClass::new("ubuntu").with("imageSelectorTerms", ubuntu)).await?;
    cluster.apply(pool("ubuntu").class("ubuntu")).await?;
    cluster.apply(pool("cos")).await?;
    let app = |name| Workload::deployment(name, 1).in_pool("cos");
    cluster.apply(app("ubuntu").in_pool("ubuntu")).await?;
    cluster.apply(app("arm").selecting("kubernetes.io/arch", "arm64")).await?;
    cluster.apply(app("gpu").needing("nvidia.com/gpu", "1")).await?;
    let view = cluster.until_running(&[("ubuntu", 1), ("arm", 1), ("gpu", 1)]).await?;
    for (app, machine_type, image, system) in [
        ("ubuntu", "e2-standard-2", "ubuntu-gke-2404-1-34-amd64-v20260101", "ubuntu"),
        ("arm", "t2a-standard-2", "cos-arm64-125-19216-104-126-c-pre", "cos"),
        ("gpu", "g2-standard-4", "cos-125-19216-104-126-c-nvda", "cos"),
    ] {
        let node = view.node_of(app)?;
        let vm = vm_of(&gce, node)?;
        assert_eq!(vm.machine_type, machine_type);
        assert!(vm.boot_disk()["sourceImage"].as_str().unwrap().ends_with(image), "{}", vm.boot_disk());
        assert_eq!(node.label("cloud.google.com/gke-os-distribution"), Some(system));
        assert!(vm.metadata["kube-env"].contains(SECRET));
    }
    assert!(vm_of(&gce, view.node_of("gpu")?)?.metadata["kube-labels"].contains("gke-accelerator=nvidia-l4"));

    gce.project().rejecting_metadata = true;
    cluster.apply(app("refused").cpu("6")).await?;
    let tells = |object: &Object| object.to_string().contains("resource.metadata");
    cluster.until("the refusal is told", |view| view.events.ever(tells) + view.claims.ever(tells) > 0).await?;
    finish(cluster, gce, daemon)
}

#[tokio::test]
async fn where_kubelets_may_not_create_nodes_tenon_does() -> Result<()> {
    let (cluster, gce, daemon) = start(Joining::GkeViaControlPlane).await?;
    check_spot_and_on_demand(&cluster, &gce, Joining::GkeViaControlPlane).await?;
    finish(cluster, gce, daemon)
}

#[tokio::test]
async fn vms_join_a_self_managed_cluster_by_their_startup_script() -> Result<()> {
    let (cluster, gce, daemon) = start(Joining::SelfManaged).await?;
    check_spot_and_on_demand(&cluster, &gce, Joining::SelfManaged).await?;
    assert!(gce.project().vms.iter().all(|vm| vm.metadata["startup-script"].contains("/opt/shop/join")));
    assert!(cluster.plane.requests()?.iter().all(|request| !request.resource.starts_with("certificate")));
    finish(cluster, gce, daemon)
}

/// Leaves no VM and no pod.
async fn check_spot_and_on_demand(cluster: &Cluster, gce: &Gce, joining: Joining) -> Result<()> {
    const TEXT: &str = "it's \"quoted\" $(true)\nKUBELET_ARGS: --max-pods=1\n\\";
    let class = class("small", joining).with("kubeletConfiguration.maxPods", 17).with("metadata.note", TEXT);
    cluster.apply(class.with("labels.team", "a")).await?;
    let mut deployments = Vec::new();
    for capacity in ["spot", "on-demand"] {
        let pool = pool(capacity).class("small").buying(&[capacity]).retiring_empty_nodes("100%");
        cluster.apply(pool.label("example.com/team", "a").taint(TAINT)).await?;
        deployments.push(cluster.apply(Workload::deployment(capacity, 1).in_pool(capacity).tolerating(TAINT)).await?);
    }

    let view = cluster.until_running(&[("spot", 1), ("on-demand", 1)]).await?;
    let on_gke = |value| (joining != Joining::SelfManaged).then_some(value);
    for (capacity, spot) in [("spot", true), ("on-demand", false)] {
        let node = view.node_of(capacity)?;
        let (claim, vm) = (view.claim_of(node)?, vm_of(gce, node)?);
        assert_eq!((node.capacity_type(), vm.spot), (capacity, spot));
        assert_eq!(vm.machine_type, "e2-standard-2", "the cheapest type with a whole CPU to spare");
        assert_price(claim, E2_STANDARD_2 * if spot { 0.4 } else { 1.0 });
        assert_eq!(
            [&vm.labels["karpenter-sh-nodepool"], &vm.labels["team"], &vm.metadata["note"]],
            [capacity, "a", TEXT]
        );
        assert_eq!(node.label("karpenter.k8s.gcp/instance-family"), Some("e2"));
        assert_eq!(node.taints(), [TAINT]);
        for resource in ["cpu", "pods"] {
            assert_eq!(claim["status"]["allocatable"][resource], node["status"]["allocatable"][resource]);
        }

        let mut versions = view.nodes.changes().iter().map(|change| &change.object);
        let first = versions.find(|version| version.uid() == node.uid()).context("the Node has no history")?;
        assert!(first.has_taint("team") && first.has_taint("karpenter.sh/unregistered"));
        assert_eq!(first.label("example.com/team"), Some("a"));
        assert_eq!(first.label("cloud.google.com/gke-spot"), on_gke("true").filter(|_| spot));
        assert_eq!(first.label("cloud.google.com/gke-provisioning"), on_gke(if spot { "spot" } else { "standard" }));
        assert_eq!(first.label("cloud.google.com/gke-netd-ready"), on_gke("true"));
        assert_eq!([first.label("owner"), first.label("cloud.google.com/gke-nodepool")], [None, None]);
        assert_eq!(node.text("/status/capacity/pods"), "17");
    }

    for deployment in &deployments {
        cluster.scale(deployment, 0).await?;
    }
    cluster.until("the nodes have gone", |view| view.claims.count() + view.nodes.count() == 0).await?;
    let project = gce.project();
    assert_eq!((project.vms.len(), project.existing().len()), (2, 0));
    Ok(())
}

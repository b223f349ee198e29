//! The `gce` provider, through Google's own crates, against a fake Google Cloud on loopback.

mod harness;

use anyhow::{Context, Result};
use tenon_e2e::gce::{Gce, Joining, Vm};
use tenon_e2e::manifests::{GceClass, Pool};
use tenon_e2e::{Cluster, Daemon, Object};

/// With a class named `default`.
async fn start(joining: Joining) -> Result<(Cluster, Gce, Daemon)> {
    let cluster = Cluster::start().await?;
    let gce = Gce::behind(&cluster, joining).await?;
    cluster.apply(class("default", joining)).await?;
    let daemon = gce.tenon().start(&cluster).await?;
    Ok((cluster, gce, daemon))
}

fn class(name: &str, joining: Joining) -> GceClass {
    if joining == Joining::SelfManaged { GceClass::self_managed(name) } else { GceClass::new(name) }
}

fn pool(name: &str) -> Pool {
    Pool::new(name).gce_class("default")
}

fn vm_of(gce: &Gce, node: &Object) -> Result<Vm> {
    let vm = gce.project().vms.iter().rfind(|vm| node["spec"]["providerID"] == vm.provider_id()).cloned();
    vm.with_context(|| format!("{} has no VM", node.name()))
}

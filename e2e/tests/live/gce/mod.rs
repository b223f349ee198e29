//! The `gce` provider, through Google's own crates, against a fake Google Cloud on loopback.

mod capacity;
mod catalog;
mod certificates;
mod classes;
mod faults;
mod harness;
mod launching;
mod lookups;
mod takeover;

use std::fs;

use anyhow::{Context, Result, ensure};
use tenon_e2e::gce::{Gce, Joining, SECRET, Vm};
use tenon_e2e::manifests::{GceClass, Pool};
use tenon_e2e::{Cluster, Daemon, Object};

/// With a class named `default`.
async fn start(joining: Joining) -> Result<(Cluster, Gce, Daemon)> {
    let cluster = Cluster::start().await?;
    let gce = Gce::behind(&cluster, joining).await?;
    cluster.apply(class("default", joining)).await?;
    let daemon = gce.tenon().flag("--log-level=debug").start(&cluster).await?;
    Ok((cluster, gce, daemon))
}

/// Also fails if a credential of `kube-env` has ever been in the log, an Event, a claim or a Node.
fn finish(cluster: Cluster, gce: Gce, daemon: Daemon) -> Result<()> {
    let view = cluster.view();
    for change in [&view.events, &view.claims, &view.nodes].into_iter().flat_map(|kind| kind.changes()) {
        ensure!(!change.object.to_string().contains(SECRET), "a credential is in {}", *change.object);
    }
    ensure!(!fs::read_to_string(daemon.log())?.contains(SECRET), "a credential is in the log");
    gce.finish()?;
    cluster.finish()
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

//! Noticing VMs that are preempted, shutting down or stopped. Compute Engine pushes none of this.

use std::collections::HashSet;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use google_cloud_compute_v1::model::Operation;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use kube::runtime::{WatchStreamExt, watcher};
use tenon_cloud::{CloudError, Notice, Notices, Threat};
use tenon_model::labels::{CAPACITY_TYPE, SPOT};
use tokio::time::sleep;

use super::names::{Address, PREFIX};
use super::vm::State;
use super::{Shared, operation, vms};

const PREEMPTED: &str = "compute.instances.preempted";
/// A VM has 30 seconds from its preemption.
const PREEMPTION_POLL: Duration = Duration::from_secs(10);
const STOP_POLL: Duration = Duration::from_secs(30);
/// Operations stay listed for days. An older one says nothing of what is in stock now.
const NEWS: SignedDuration = SignedDuration::from_mins(10);

pub(super) async fn run(shared: &Shared, notices: &Notices) {
    let zones = vms::zones(shared).await;
    let preemptions = join_all(zones.iter().map(|zone| poll_preemptions(shared, notices, zone)));
    tokio::join!(preemptions, watch_shutdowns(shared, notices), poll_stops(shared, notices));
}

async fn poll_preemptions(shared: &Shared, notices: &Notices, zone: &str) {
    let mut heeded = HashSet::new();
    loop {
        match preempted(shared, zone).await {
            Ok(vms) => {
                heeded.retain(|vm| vms.contains(vm));
                // One that is no claim's yet is told again, as its launch may be about to be recorded.
                for vm in vms {
                    if !heeded.contains(&vm) && notices.give(reclaimed(&vm)).await == Some(true) {
                        heeded.insert(vm);
                    }
                }
            }
            Err(error) => tracing::warn!(zone, %error, "could not look for preemptions"),
        }
        sleep(PREEMPTION_POLL).await;
    }
}

/// A kubelet reports its machine's shutdown at once, but not the cause.
async fn watch_shutdowns(shared: &Shared, notices: &Notices) {
    let spot = watcher::Config::default().labels(&format!("{CAPACITY_TYPE}={SPOT}"));
    let mut nodes = watcher(Api::<Node>::all(shared.kube.clone()), spot).default_backoff().applied_objects().boxed();
    while let Some(node) = nodes.next().await {
        match node.as_ref().map(shutting_down) {
            Ok(Some(vm)) => give_cause(shared, notices, &vm).await,
            Ok(None) => {}
            Err(error) => tracing::warn!(%error, "could not watch Spot nodes"),
        }
    }
}

async fn poll_stops(shared: &Shared, notices: &Notices) {
    loop {
        match vms::list(shared, Some(r#"status != "RUNNING""#)).await {
            Ok(vms) => {
                let stopped = vms.iter().filter(|vm| matches!(vm.state, State::Stopping | State::Stopped));
                join_all(stopped.map(|vm| notices.give(ending(&vm.address.name, "the VM has been stopped")))).await;
            }
            Err(error) => tracing::warn!(%error, "could not look for stopped VMs"),
        }
        sleep(STOP_POLL).await;
    }
}

/// Asks first whether it was preempted, or its replacement could be planned on the very offering that is short.
async fn give_cause(shared: &Shared, notices: &Notices, vm: &Address) {
    let was_preempted = preempted(shared, &vm.zone).await.is_ok_and(|vms| vms.contains(&vm.name));
    notices.give(if was_preempted { reclaimed(&vm.name) } else { ending(&vm.name, "the VM is shutting down") }).await;
}

/// The names of the VMs that were lately preempted in the zone, of any cluster.
async fn preempted(shared: &Shared, zone: &str) -> Result<Vec<String>, CloudError> {
    let operations = operation::list(shared, zone, &format!(r#"operationType = "{PREEMPTED}""#)).await?;
    let now = Timestamp::now();
    Ok(operations.iter().filter_map(|operation| victim(operation, now)).map(str::to_owned).collect())
}

fn victim(preemption: &Operation, now: Timestamp) -> Option<&str> {
    let at = preemption.insert_time.as_ref().and_then(|time| time.parse().ok());
    let is_news = at.is_none_or(|at: Timestamp| now.duration_since(at) < NEWS);
    operation::target(preemption).filter(|vm| is_news && vm.starts_with(PREFIX))
}

/// A Node that is being deleted shuts down because Tenon has asked it to.
fn shutting_down(node: &Node) -> Option<Address> {
    let ready = node.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == "Ready")?;
    let says_so = ready.status == "False" && ready.message.as_ref()?.contains("node is shutting down");
    Address::parse(node.spec.as_ref()?.provider_id.as_ref()?)
        .filter(|_| says_so && node.metadata.deletion_timestamp.is_none())
}

fn reclaimed(vm: &str) -> Notice {
    let message = "Compute Engine has preempted the VM".into();
    Notice {
        machine: vm.into(),
        threat: Threat::Reclaimed,
        reason: "SpotInterrupted",
        message,
        kind: "spot_interrupted",
    }
}

fn ending(vm: &str, message: &str) -> Notice {
    let (reason, kind) = ("InstanceStopping", "instance_stopped");
    Notice { machine: vm.into(), threat: Threat::Ending, reason, message: message.into(), kind }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_a_late_preemption_of_a_claims_vm_is_news() {
        let now = "2026-01-02T12:00:00Z".parse().unwrap();
        for (name, at, is_news) in [
            ("karpenter-a", "2026-01-02T03:59:50.000-08:00", true),
            ("karpenter-a", "2026-01-02T03:30:00.000-08:00", false),
            ("gke-pool-a", "2026-01-02T03:59:50.000-08:00", false),
        ] {
            let preemption = json!({"targetLink": format!("projects/p/zones/z/instances/{name}"), "insertTime": at});
            assert_eq!(victim(&from_value(preemption).unwrap(), now), is_news.then_some(name), "{name} {at}");
        }
    }

    #[test]
    fn a_node_that_is_merely_not_ready_is_not_shutting_down() {
        for (message, shuts_down) in [("node is shutting down", true), ("PLEG is not healthy", false)] {
            let conditions = json!([{"type": "Ready", "status": "False", "message": message}]);
            let node = json!({"spec": {"providerID": "gce://p/z/vm"}, "status": {"conditions": conditions}});
            assert_eq!(shutting_down(&from_value(node).unwrap()).is_some(), shuts_down);
        }
    }
}

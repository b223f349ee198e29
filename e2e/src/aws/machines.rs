//! Registers each new instance as a Node, and silences the Node of each that is terminated.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use serde_json::json;

use super::boot::Boot;
use super::region::{self, ZONES};
use super::{Instance, Shared};
use crate::Api;
use crate::api::{is_outage, refusal};
use crate::fake::{fall_silent, node};
use crate::wait::POLL;

pub(super) async fn run(api: Api, account: Shared) {
    // Whether each instance was running when it was last looked at.
    let mut seen = HashMap::new();
    loop {
        let changed: Vec<_> = (account.lock().instances.iter())
            .filter(|instance| !instance.user_data.is_empty())
            .filter(|instance| seen.insert(instance.id.clone(), instance.is_running()) != Some(instance.is_running()))
            .cloned()
            .collect();
        for instance in changed {
            if let Err(error) = report(&api, &instance).await {
                account.lock().complaints.insert(format!("the Node of {}: {error:#}", instance.id));
            }
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Keeps trying through an outage, as a kubelet does.
async fn report(api: &Api, instance: &Instance) -> Result<()> {
    let mut is_repeat = false;
    loop {
        let outcome = if instance.is_running() {
            join(api, instance).await
        } else {
            fall_silent(api, &instance.host_name()).await
        };
        match outcome {
            Err(error) if is_outage(&error) => is_repeat = true,
            Err(error) if is_repeat && refusal(&error) == Some(409) => return Ok(()),
            outcome => return outcome,
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn join(api: &Api, instance: &Instance) -> Result<()> {
    ensure!(instance.security_groups == [region::SECURITY_GROUP], "its security groups do not reach the cluster");
    let Boot { mut labels, taints, max_pods } = Boot::read(instance.image.system, &instance.user_data)?;
    let kind = instance.kind;
    // The kubelet and the cloud controller manager set these.
    let own = [
        ("kubernetes.io/hostname", &*instance.host_name()),
        ("kubernetes.io/os", "linux"),
        ("kubernetes.io/arch", if kind.architecture == "arm64" { "arm64" } else { "amd64" }),
        ("node.kubernetes.io/instance-type", kind.name),
        ("topology.kubernetes.io/region", region::NAME),
        ("topology.kubernetes.io/zone", ZONES[instance.zone]),
    ]
    .map(|(key, value)| (key.to_owned(), value.to_owned()));
    labels.extend(own);
    let by_addresses = kind.interfaces * (kind.addresses - 1) + 2;
    let resources = |millicores: u32, mib: u32, gib: u32| {
        json!({
            "cpu": format!("{}m", kind.cpus * 1000 - millicores),
            "memory": format!("{}Mi", kind.memory_mib * 94 / 100 - mib),
            "ephemeral-storage": format!("{}Gi", 20 - gib),
            "pods": max_pods.unwrap_or(by_addresses.into()).to_string(),
        })
    };
    let mut node = node(&instance.host_name());
    node["metadata"]["labels"] = json!(labels);
    node["spec"] = json!({"providerID": instance.provider_id(), "taints": taints});
    node["status"] = json!({"capacity": resources(0, 0, 0), "allocatable": resources(70, 355 + 11 * by_addresses, 3)});
    api.create(node).await.map(drop)
}

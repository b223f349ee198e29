//! Each VM's way to being a Node, and its silence once it stops.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::boot::Boot;
use super::certificates::{self, BOOTSTRAP_USER, request_certificate};
use super::region::{REGION, Type};
use super::{Joining, Shared, Vm};
use crate::api::refusal;
use crate::fake::{fall_silent, node};
use crate::wait::POLL;
use crate::{Api, Object};

const UNINITIALIZED: &str = "node.cloudprovider.kubernetes.io/uninitialized";

pub(super) async fn run(api: Api, project: Shared) {
    let (mut seen, mut lives) = (HashSet::new(), JoinSet::new());
    loop {
        let started: Vec<_> = {
            let project = project.lock();
            project.running().into_iter().filter(|vm| project.booting && seen.insert(vm.id)).cloned().collect()
        };
        for vm in started {
            let machine = Machine { api: api.clone(), project: project.clone(), vm };
            lives.spawn(async move {
                if let Err(error) = machine.live().await {
                    machine.project.lock().complaints.insert(format!("the Node of {}: {error:#}", machine.vm.name));
                }
            });
        }
        sleep(POLL).await;
    }
}

/// Whether a VM has reported to this Node.
pub(super) fn has_kubelet(node: &Object) -> bool {
    !node.text("/status/nodeInfo/bootID").is_empty()
}

struct Machine {
    api: Api,
    project: Shared,
    vm: Vm,
}

impl Machine {
    async fn live(&self) -> Result<()> {
        if self.vm.boots {
            self.join().await?;
        }
        while self.is_running() {
            sleep(POLL).await;
        }
        fall_silent(&self.api, &self.vm.name).await
    }

    fn is_running(&self) -> bool {
        self.project.lock().vms.iter().any(|vm| vm.id == self.vm.id && vm.is_running())
    }

    async fn join(&self) -> Result<()> {
        let (vm, joining) = (&self.vm, self.project.lock().joining);
        let kind = Type::named(&vm.machine_type).context("its type is unknown")?;
        let boot = if joining == Joining::SelfManaged { Boot::self_managed(vm) } else { Boot::gke(vm, kind) }?;
        let mut status = boot.status(vm, kind)?;
        status["nodeInfo"] = json!({"bootID": vm.id.to_string()});
        if joining != Joining::SelfManaged && !self.obtain_certificate().await? {
            return Ok(());
        }
        // The kubelet and the cloud controller manager set these, even on a Node that they did not create.
        let own = [
            ("kubernetes.io/hostname", &*vm.name),
            ("kubernetes.io/os", "linux"),
            ("kubernetes.io/arch", kind.arch()),
            ("node.kubernetes.io/instance-type", kind.name),
            ("topology.kubernetes.io/region", REGION),
            ("topology.kubernetes.io/zone", &vm.zone),
        ]
        .map(|(key, value)| (key.to_owned(), value.to_owned()));
        if joining == Joining::GkeViaControlPlane {
            return self.adopt_node(own.into_iter().collect(), status).await;
        }
        let mut node = node(&vm.name);
        node["metadata"]["labels"] = boot.labels.into_iter().chain(own).collect();
        node["spec"] = json!({"providerID": vm.provider_id(), "taints": boot.taints});
        node["status"] = status;
        self.api.create(node).await.map(drop)
    }

    /// False if the VM stops first.
    async fn obtain_certificate(&self) -> Result<bool> {
        let (name, wanted) = (format!("node-csr-{}", self.vm.id), certificates::of_node(&self.vm.name));
        let request = request_certificate(&self.api, &name, BOOTSTRAP_USER, &[], wanted).await?;
        while self.is_running() {
            let request = self.api.refresh(&request).await?;
            ensure!(!request.is("Denied"), "its certificate request was denied");
            if request.is("Approved") {
                return Ok(true);
            }
            sleep(POLL).await;
        }
        Ok(false)
    }

    async fn adopt_node(&self, labels: Value, status: Value) -> Result<()> {
        while self.is_running() {
            match self.initialize_node(&labels).await {
                Ok(node) => return self.api.patch_status(&node, status).await.map(drop),
                Err(error) if matches!(refusal(&error), Some(404 | 409)) => sleep(POLL).await,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn initialize_node(&self, labels: &Value) -> Result<Object> {
        let node = self.api.refresh(&node(&self.vm.name).into()).await?;
        ensure!(node["spec"]["providerID"] == self.vm.provider_id(), "it was created with another provider ID");
        let taints: Vec<_> = node.items("/spec/taints").iter().filter(|taint| taint["key"] != UNINITIALIZED).collect();
        let metadata = json!({"resourceVersion": node["metadata"]["resourceVersion"], "labels": labels});
        self.api.patch(&node, json!({"metadata": metadata, "spec": {"taints": taints}})).await
    }
}

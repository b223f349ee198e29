//! A fake Compute Engine, GKE and Cloud Billing on one loopback port, for Google's own crates to call.
//!
//! Every request and reply is checked against Google's discovery documents, and [`Gce::finish`] fails if one broke
//! them. Its behaviour is written from Google's documentation, and has never been compared with Google Cloud itself.

mod billing;
mod boot;
mod certificates;
mod discovery;
mod filter;
mod gke;
mod images;
mod instances;
mod machines;
mod operations;
mod project;
mod region;
mod server;
mod services;
mod vm;
mod wire;

use std::net::Ipv4Addr;
use std::sync::MutexGuard;

use anyhow::{Result, ensure};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::{JoinSet, spawn_blocking};

pub use certificates::{BOOTSTRAP_USER, of_node, request_certificate};
pub use gke::SECRET;
pub use images::OWN_IMAGE;
pub use project::Project;
pub use region::{CLUSTER, PROJECT, REGION, SUBNETWORK, ZONES};
pub use vm::Vm;

pub use crate::fake::Outcome;
use crate::port::plain_api;
use crate::{Cluster, Tenon};
use discovery::Discovery;

type Shared = crate::fake::Shared<Project>;

/// How a VM becomes a Node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Joining {
    /// It registers once its certificate request is approved.
    Gke,
    /// Once its request is approved, it waits for someone else to create its Node.
    GkeViaControlPlane,
    /// It registers at once, and the project has no GKE cluster.
    SelfManaged,
}

/// Dropped without [`Self::finish`], it prints the calls that it answered.
pub struct Gce {
    project: Shared,
    url: String,
    tasks: JoinSet<()>,
    finished: bool,
}

impl Gce {
    /// A project whose VMs join no cluster.
    pub async fn start(joining: Joining) -> Result<Self> {
        let discovery = spawn_blocking(Discovery::load).await??;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let url = format!("http://{}", listener.local_addr()?);
        let project = Shared::new(Project::new(joining));
        let mut tasks = JoinSet::new();
        tasks.spawn(server::serve(listener, discovery, project.clone()));
        tasks.spawn(operations::run(project.clone()));
        Ok(Self { project, url, tasks, finished: false })
    }

    /// A project whose VMs join the cluster, as their metadata says.
    pub async fn behind(cluster: &Cluster, joining: Joining) -> Result<Self> {
        let mut gce = Self::start(joining).await?;
        certificates::allow_requests(cluster).await?;
        if joining == Joining::GkeViaControlPlane {
            cluster.kubelet.withhold_readiness(|node| !machines::has_kubelet(node));
        }
        gce.tasks.spawn(machines::run(cluster.plane.api.clone(), gce.project.clone()));
        Ok(gce)
    }

    /// Calls wait while this is held.
    pub fn project(&self) -> MutexGuard<'_, Project> {
        self.project.lock()
    }

    /// The endpoint of all three APIs.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// What sends Tenon here, and nowhere else.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let is_self_managed = self.project().joining == Joining::SelfManaged;
        let variables = [
            ("GCE_ENDPOINT", self.url()),
            ("GCE_ANONYMOUS", "true"),
            ("GCE_JOINING", if is_self_managed { "self-managed" } else { "gke" }),
            ("PROJECT_ID", PROJECT),
            ("CLUSTER_NAME", CLUSTER),
            ("CLUSTER_LOCATION", REGION),
        ];
        variables.map(|(name, value)| (name, value.into())).into()
    }

    pub fn tenon(&self) -> Tenon {
        Tenon::cloud("gce", self.environment())
    }

    /// Calls it with no client library between, and returns the HTTP status and the reply.
    pub async fn call(&self, verb: &str, path: &str, body: &Value) -> Result<(u16, Value)> {
        let request = http::Request::builder().method(verb).uri(path).body(serde_json::to_vec(body)?.into())?;
        let reply = plain_api(&self.url)?.client.send(request).await?;
        Ok((reply.status().as_u16(), serde_json::from_slice(&reply.into_body().collect_bytes().await?)?))
    }

    /// Fails if a call or a reply was invalid, a VM could not join, or someone else's VM was deleted.
    pub fn finish(mut self) -> Result<()> {
        let complaints = self.project().complaints.clone();
        ensure!(complaints.is_empty(), "the fake Google Cloud complains: {complaints:#?}");
        self.finished = true;
        Ok(())
    }
}

impl Drop for Gce {
    fn drop(&mut self) {
        if !self.finished {
            let project = self.project();
            eprintln!("The fake Google Cloud answered:");
            project.calls.print();
            eprintln!("Its complaints: {:#?}", project.complaints);
        }
    }
}

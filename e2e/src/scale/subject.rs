//! The binary under measurement.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde_json::json;

use super::patiently;
use crate::chart_pod::ChartPod;
use crate::port::Port;
use crate::process::Process;
use crate::wait::POLL;
use crate::{ControlPlane, cluster, daemon};

pub struct Subject {
    pub binary: PathBuf,
    pub metrics: Port,
    health: Port,
    catalog: Option<PathBuf>,
    pod: ChartPod,
}

impl Subject {
    /// Applies its CRDs, and the chart's ServiceAccount and RBAC.
    pub async fn install(plane: &ControlPlane, binary: PathBuf, catalog: Option<PathBuf>) -> Result<Self> {
        cluster::install_crds(&plane.api, &binary).await?;
        let (metrics, health) = (Port::reserve()?, Port::reserve()?);
        let ports = json!({"metrics": {"port": metrics.number}, "healthProbe": {"port": health.number}});
        let values = json!({"provider": "kwok", "crds": {"manage": "never"}, "controller": ports});
        let pod = ChartPod::prepare(plane, "default", &values, "scale").await?;
        Ok(Self { binary, metrics, health, catalog, pod })
    }

    /// Without a Lease, which it would lose while the API server restarts.
    pub fn daemon_command(&self) -> Command {
        let mut command = Process::command(&self.binary);
        command.args(&self.pod.arguments).envs(self.pod.environment.clone());
        command.args(["--bind-address=127.0.0.1", "--disable-leader-election"]);
        if let Some(catalog) = &self.catalog {
            command.arg("--catalog").arg(catalog);
        }
        command
    }

    /// Returns once the daemon says that it is ready.
    pub async fn start(&self, plane: &ControlPlane) -> Result<Process> {
        let mut daemon = Process::spawn(&mut self.daemon_command(), plane.folder().join(daemon::LOG))?;
        let health = self.health.api()?;
        patiently("the daemon is ready", POLL, async || {
            daemon.check_running()?;
            Ok(health.get("/readyz").await.is_ok())
        })
        .await?;
        Ok(daemon)
    }
}

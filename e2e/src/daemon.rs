//! `tenon run`, seen from outside.

use std::fs;
use std::path::PathBuf;
use std::process::ExitStatus;

use anyhow::Result;
use serde_json::Value;

use crate::control_plane::{DAEMON, kubeconfig_name};
use crate::port::Port;
use crate::process::Process;
use crate::{Cluster, eventually, programs};

pub(crate) const LOG: &str = "tenon.log";

/// How to run the daemon.
#[derive(Clone)]
pub struct Tenon {
    arguments: Vec<String>,
    /// Each a flag's name and its file's content.
    files: Vec<(&'static str, Value)>,
    environment: Vec<(&'static str, String)>,
}

impl Tenon {
    /// With the `kwok` provider and its built-in catalog.
    pub fn kwok() -> Self {
        Self { arguments: vec!["--provider=kwok".into()], files: Vec::new(), environment: Vec::new() }
    }

    /// The environment must name an endpoint on loopback.
    pub(crate) fn cloud(provider: &str, environment: Vec<(&'static str, String)>) -> Self {
        Self { arguments: vec![format!("--provider={provider}")], files: Vec::new(), environment }
    }

    pub fn catalog(mut self, catalog: impl Into<Value>) -> Self {
        self.files.push(("catalog", catalog.into()));
        self
    }

    pub fn config(mut self, config: Value) -> Self {
        self.files.push(("config", config));
        self
    }

    pub fn flag(mut self, flag: &str) -> Self {
        self.arguments.push(flag.into());
        self
    }

    /// As another pod. Otherwise each start is a restart of one container.
    pub fn replica(mut self, name: &str) -> Self {
        self.environment.push(("POD_UID", name.into()));
        self
    }

    /// Returns once it says that it is ready. Every daemon of a cluster writes to the same log.
    pub async fn start(&self, cluster: &Cluster) -> Result<Daemon> {
        let folder = cluster.plane.folder();
        let (metrics, health) = (Port::reserve()?, Port::reserve()?);
        let mut command = Process::command(&programs::tenon()?);
        command
            .args(["run", "--bind-address=127.0.0.1"])
            .args(&self.arguments)
            .env("POD_UID", "first")
            .envs(self.environment.clone())
            .env("KUBECONFIG", folder.join(kubeconfig_name(DAEMON)))
            .env("METRICS_PORT", metrics.number.to_string())
            .env("HEALTH_PROBE_PORT", health.number.to_string())
            .env("AWS_EC2_METADATA_DISABLED", "true");
        for (flag, content) in &self.files {
            let file = folder.join(format!("{flag}.json"));
            fs::write(&file, content.to_string())?;
            command.arg(format!("--{flag}")).arg(file);
        }
        let log = folder.join(LOG);
        let mut daemon = Daemon { process: Process::spawn(&mut command, log.clone())?, metrics, health, log };
        eventually("the daemon is ready", async || {
            daemon.process.check_running()?;
            Ok(daemon.probe("/readyz").await.ok())
        })
        .await?;
        Ok(daemon)
    }
}

/// Dropping it sends SIGKILL.
#[must_use]
pub struct Daemon {
    process: Process,
    metrics: Port,
    health: Port,
    log: PathBuf,
}

impl Daemon {
    /// Fails unless the health port answers with success.
    pub async fn probe(&self, path: &str) -> Result<String> {
        self.health.api()?.get(path).await
    }

    pub async fn metrics(&self) -> Result<String> {
        self.metrics.api()?.get("/metrics").await
    }

    /// Rewrites the file that it was given as `--config`.
    pub fn reconfigure(&self, config: Value) -> Result<()> {
        Ok(fs::write(self.log.with_file_name("config.json"), config.to_string())?)
    }

    pub fn log(&self) -> PathBuf {
        self.log.clone()
    }

    pub fn freeze(&mut self) -> Result<()> {
        self.process.signal("STOP")
    }

    /// Thaws a frozen daemon, and waits for it to end by itself.
    pub async fn thaw_to_its_end(self) -> Result<ExitStatus> {
        self.process.end_after("CONT").await
    }

    /// Sends SIGKILL and waits. Fails if it had ended by itself.
    pub fn kill(mut self) -> Result<()> {
        self.process.check_running()
    }

    /// Sends SIGTERM and waits.
    pub async fn terminate(self) -> Result<ExitStatus> {
        self.process.end_after("TERM").await
    }
}

//! `tenon run`, seen from outside.

use std::fs;
use std::path::PathBuf;
use std::process::ExitStatus;

use anyhow::Result;
use serde_json::{Value, json};

use crate::chart_pod::ChartPod;
use crate::port::Port;
use crate::process::Process;
use crate::{Cluster, eventually, programs};

pub(crate) const LOG: &str = "tenon.log";
/// The fake clouds' variables that the chart has a setting for.
const SETTINGS: [(&str, &str); 6] = [
    ("CLUSTER_LOCATION", "clusterLocation"),
    ("CLUSTER_NAME", "clusterName"),
    ("GCE_JOINING", "gceJoining"),
    ("INTERRUPTION_QUEUE", "interruptionQueue"),
    ("ISOLATED_VPC", "isolatedVPC"),
    ("PROJECT_ID", "projectID"),
];

/// How to run the daemon. It gets the arguments, environment and ServiceAccount that the chart renders.
#[derive(Clone)]
pub struct Tenon {
    /// The chart's.
    values: Value,
    namespace: String,
    pod_uid: String,
    flags: Vec<String>,
}

impl Tenon {
    /// With the `kwok` provider and its built-in catalog.
    pub fn kwok() -> Self {
        Self::cloud("kwok", Vec::new())
    }

    /// The environment must name an endpoint on loopback.
    pub(crate) fn cloud(provider: &str, environment: Vec<(&'static str, String)>) -> Self {
        let mut values = json!({"provider": provider, "crds": {"manage": "never"}});
        let mut others = Vec::new();
        for (name, value) in environment {
            match SETTINGS.iter().find(|(variable, _)| *variable == name) {
                Some((_, setting)) => values["settings"][setting] = value.into(),
                None => others.push(json!({"name": name, "value": value})),
            }
        }
        values["controller"]["env"] = others.into();
        Self { values, namespace: "default".into(), pod_uid: "first".into(), flags: Vec::new() }
    }

    pub fn catalog(mut self, catalog: impl Into<Value>) -> Self {
        self.values["catalog"] = catalog.into();
        self
    }

    pub fn config(mut self, config: Value) -> Self {
        self.values["config"] = config;
        self
    }

    /// As a shadow release, which may only read.
    pub fn shadow(mut self) -> Self {
        self.values["shadow"] = true.into();
        self
    }

    /// The release's, which must exist.
    pub fn namespace(mut self, name: &str) -> Self {
        self.namespace = name.into();
        self
    }

    pub fn flag(mut self, flag: &str) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// As another pod. Otherwise each start is a restart of one container.
    pub fn replica(mut self, name: &str) -> Self {
        self.pod_uid = name.into();
        self
    }

    /// Returns once it says that it is ready. Every daemon of a cluster writes to the same log.
    pub async fn start(&self, cluster: &Cluster) -> Result<Daemon> {
        let folder = cluster.plane.folder();
        let (metrics, health) = (Port::reserve()?, Port::reserve()?);
        let mut values = self.values.clone();
        values["controller"]["metrics"]["port"] = metrics.number.into();
        values["controller"]["healthProbe"]["port"] = health.number.into();
        let pod = ChartPod::prepare(&cluster.plane, &self.namespace, &values, &self.pod_uid).await?;
        let mut command = Process::command(&programs::tenon()?);
        command
            .args(pod.arguments)
            .arg("--bind-address=127.0.0.1")
            .args(&self.flags)
            .envs(pod.environment)
            .env("AWS_EC2_METADATA_DISABLED", "true");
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

    pub(crate) fn metrics_address(&self) -> String {
        format!("127.0.0.1:{}", self.metrics.number)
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

    /// Waits for it to end by itself.
    pub async fn until_its_end(self) -> Result<ExitStatus> {
        self.process.end().await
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

//! etcd, kube-apiserver, kube-scheduler and, on request, kube-controller-manager.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};

use crate::port::Port;
use crate::process::Process;
use crate::wait::{DEADLINE, POLL, poll};
use crate::{Api, Proxy, Request, audit, programs};

const ADMIN: &str = "admin";
const APISERVER: &str = "kube-apiserver";
const SCHEDULER: &str = "kube-scheduler";
/// Without the node lifecycle controller, which would take nodes that send no heartbeat for dead.
const CONTROLLERS: &str = "deployment,replicaset,statefulset,daemonset,job,disruption,garbagecollector,namespace";

/// Dropping it stops its processes and keeps their logs. [`Self::finish`] removes those too.
pub struct ControlPlane {
    pub api: Api,
    servers: Servers,
    ports: [Port; 3],
    proxy_port: Option<Port>,
    /// The places in the audit log of the requests that met a restarting API server.
    restarts: Vec<Range<usize>>,
}

impl ControlPlane {
    /// Starts etcd, kube-apiserver and kube-scheduler. The API server taints each new Node as not ready, and nothing
    /// here lifts that.
    pub async fn start() -> Result<Self> {
        Self::start_with(&[], json!({})).await
    }

    /// Without some admission plugins, and with these fields of a KubeSchedulerConfiguration.
    pub async fn start_with(disabled_admission: &[&str], mut scheduler: Value) -> Result<Self> {
        let ports = [Port::reserve()?, Port::reserve()?, Port::reserve()?];
        let [etcd, peer, apiserver] = &ports;
        let mut servers = Servers::new()?;
        servers.start_etcd(etcd, peer)?;
        let api = servers.start_apiserver(etcd, apiserver, disabled_admission).await?;
        scheduler["apiVersion"] = "kubescheduler.config.k8s.io/v1".into();
        scheduler["kind"] = "KubeSchedulerConfiguration".into();
        scheduler["clientConnection"] = json!({"kubeconfig": kubeconfig_name(ADMIN), "qps": 1000, "burst": 2000});
        fs::write(servers.folder.join("scheduler.json"), scheduler.to_string())?;
        let mut plane = Self { api, servers, ports, proxy_port: None, restarts: Vec::new() };
        plane.start_scheduler()?;
        Ok(plane)
    }

    /// Only etcd and kube-apiserver, with room for the largest cluster.
    pub(crate) async fn start_large(patience: Duration) -> Result<Self> {
        let ports = [Port::reserve()?, Port::reserve()?, Port::reserve()?];
        let [etcd, peer, apiserver] = &ports;
        let mut servers = Servers::new()?;
        (servers.garbage_percent, servers.patience) = ("200", patience);
        servers.start_etcd(etcd, peer)?;
        let api = servers.start_apiserver(etcd, apiserver, &["TaintNodesByCondition"]).await?;
        Ok(Self { api, servers, ports, proxy_port: None, restarts: Vec::new() })
    }

    /// A client of etcd's JSON gateway.
    pub(crate) fn etcd(&self) -> Result<Api> {
        let [etcd, _, _] = &self.ports;
        etcd.api()
    }

    pub(crate) fn stop_apiserver(&mut self) -> Result<()> {
        self.servers.running.remove(APISERVER);
        audit::drop_torn_line(&self.folder().join(audit::LOG))
    }

    pub fn start_scheduler(&mut self) -> Result<()> {
        self.servers.start_client(SCHEDULER, &["--config=scheduler.json"])
    }

    pub fn stop_scheduler(&mut self) {
        self.servers.running.remove(SCHEDULER);
    }

    /// Sends SIGKILL, starts it again with these flags added, and waits until it is ready.
    pub async fn restart_apiserver(&mut self, flags: &[&str]) -> Result<()> {
        self.stop_apiserver()?;
        let first = self.requests()?.len();
        self.servers.run_apiserver(flags).await?;
        self.restarts.push(first..self.requests()?.len());
        Ok(())
    }

    /// Discards all history, so that no watch can resume from before now unless the API server has cached it.
    pub async fn compact_etcd(&self) -> Result<()> {
        let call = async |method: &str, body: Value| -> Result<Value> {
            let request = http::Request::post(format!("/v3/kv/{method}")).body(body.to_string().into_bytes())?;
            Ok(self.etcd()?.client.request(request).await?)
        };
        // The reply about any key tells the revision.
        let reply = call("range", json!({"key": "AA=="})).await?;
        call("compaction", json!({"revision": reply["header"]["revision"], "physical": true})).await.map(drop)
    }

    /// Daemons that start from now on reach the API server through it.
    pub async fn start_proxy(&mut self) -> Result<Proxy> {
        let [_, _, apiserver] = &self.ports;
        Proxy::start(self.proxy_port.insert(Port::reserve()?), apiserver).await
    }

    /// Install CRDs first: the garbage collector is slow to notice new kinds.
    pub fn start_controllers(&mut self) -> Result<()> {
        self.servers.start_client("kube-controller-manager", &[&format!("--controllers={CONTROLLERS}")])
    }

    /// Where its logs and settings are.
    pub fn folder(&self) -> &Path {
        &self.servers.folder
    }

    /// The administrator's.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder().join(kubeconfig_name(ADMIN))
    }

    pub(crate) fn write_kubeconfig(&self, account: &str, namespace: &str, token: &str) -> Result<PathBuf> {
        let [_, _, apiserver] = &self.ports;
        let file = self.folder().join(kubeconfig_name(&format!("{namespace}.{account}")));
        fs::write(&file, kubeconfig(self.proxy_port.as_ref().unwrap_or(apiserver), namespace, token).to_string())?;
        Ok(file)
    }

    /// Every request that the daemon has made so far, but for watches that are still open.
    pub fn requests(&self) -> Result<Vec<Request>> {
        let mut requests = audit::read(&self.folder().join(audit::LOG))?;
        // Until it has read the roles, the server forbids everything.
        self.restarts.iter().cloned().flatten().for_each(|place| requests[place].is_forbidden = false);
        Ok(requests)
    }

    /// Ends a run that went well.
    pub fn finish(mut self) -> Result<()> {
        self.servers.check_running()?;
        self.servers.keep_logs = false;
        Ok(())
    }
}

fn kubeconfig_name(user: &str) -> String {
    format!("{user}.kubeconfig")
}

/// The processes, and the folder that they run in.
struct Servers {
    folder: PathBuf,
    running: BTreeMap<&'static str, Process>,
    apiserver_flags: Vec<String>,
    /// Go's `GOGC`. Collecting garbage less often makes them start much sooner.
    garbage_percent: &'static str,
    /// How long the API server may take to start.
    patience: Duration,
    keep_logs: bool,
}

impl Servers {
    fn new() -> Result<Self> {
        // Before there is a folder to leave behind.
        programs::find(APISERVER)?;
        let folder = tempfile::Builder::new().prefix("run-").tempdir_in(programs::work_folder()?)?.keep();
        Ok(Self {
            folder,
            running: BTreeMap::new(),
            apiserver_flags: Vec::new(),
            garbage_percent: "400",
            patience: DEADLINE,
            keep_logs: true,
        })
    }

    fn start(&mut self, name: &'static str, flags: &[&str]) -> Result<()> {
        let mut command = Process::command(&programs::find(name)?);
        command.args(flags).current_dir(&self.folder).env("GOGC", self.garbage_percent);
        self.running.insert(name, Process::spawn(&mut command, self.folder.join(format!("{name}.log")))?);
        Ok(())
    }

    fn start_etcd(&mut self, port: &Port, peer: &Port) -> Result<()> {
        let (url, peer) = (port.url("http"), peer.url("http"));
        self.start(
            "etcd",
            &[
                "--data-dir=etcd",
                "--unsafe-no-fsync",
                "--quota-backend-bytes=8000000000",
                &format!("--listen-client-urls={url}"),
                &format!("--advertise-client-urls={url}"),
                &format!("--listen-peer-urls={peer}"),
                &format!("--initial-advertise-peer-urls={peer}"),
                &format!("--initial-cluster=default={peer}"),
            ],
        )
    }

    async fn start_apiserver(&mut self, etcd: &Port, port: &Port, disabled_admission: &[&str]) -> Result<Api> {
        let token = format!("{:032x}", fastrand::u128(..));
        fs::write(self.folder.join(kubeconfig_name(ADMIN)), kubeconfig(port, "default", &token).to_string())?;
        fs::write(self.folder.join("tokens.csv"), format!("{token},{ADMIN},{ADMIN},system:masters\n"))?;
        fs::write(self.folder.join("audit.json"), audit::policy().to_string())?;
        self.apiserver_flags = [
            format!("--etcd-servers={}", etcd.url("http")).as_str(),
            &format!("--secure-port={}", port.number),
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            &format!("--disable-admission-plugins={}", [&["ServiceAccount"], disabled_admission].concat().join(",")),
            // It makes a serving key in this folder before it reads the signing key, so one key does for both.
            "--cert-dir=.",
            "--service-account-key-file=apiserver.key",
            "--service-account-signing-key-file=apiserver.key",
            "--service-account-issuer=e2e",
            "--audit-policy-file=audit.json",
            &format!("--audit-log-path={}", audit::LOG),
            "--audit-log-maxsize=0",
        ]
        .map(str::to_owned)
        .into();
        self.run_apiserver(&[]).await
    }

    async fn run_apiserver(&mut self, more: &[&str]) -> Result<Api> {
        let usual = self.apiserver_flags.clone();
        self.start(APISERVER, &usual.iter().map(String::as_str).chain(more.iter().copied()).collect::<Vec<_>>())?;
        poll(POLL, self.patience, "kube-apiserver is ready", async || {
            self.check_running()?;
            Ok(self.connect().await.ok())
        })
        .await
    }

    async fn connect(&self) -> Result<Api> {
        let file = Kubeconfig::read_from(self.folder.join(kubeconfig_name(ADMIN)))?;
        let mut config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
        config.proxy_url = None;
        let api = Api { client: config.try_into()? };
        api.get("/readyz").await?;
        api.get("/api/v1/namespaces/default").await?;
        Ok(api)
    }

    fn start_client(&mut self, name: &'static str, flags: &[&str]) -> Result<()> {
        let kubeconfig = format!("--kubeconfig={}", kubeconfig_name(ADMIN));
        let common = ["--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000"];
        self.start(name, &[&[kubeconfig.as_str()], &common[..], flags].concat())
    }

    fn check_running(&mut self) -> Result<()> {
        self.running.values_mut().try_for_each(Process::check_running)
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        self.running.clear();
        if self.keep_logs {
            eprintln!("The logs are kept in {}", self.folder.display());
        }
        let _ = fs::remove_dir_all(if self.keep_logs { self.folder.join("etcd") } else { self.folder.clone() });
    }
}

fn kubeconfig(server: &Port, namespace: &str, token: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{
            "name": "e2e",
            "cluster": {"server": server.url("https"), "certificate-authority": "apiserver.crt"},
        }],
        "users": [{"name": "e2e", "user": {"token": token}}],
        "contexts": [{"name": "e2e", "context": {"cluster": "e2e", "user": "e2e", "namespace": namespace}}],
        "current-context": "e2e",
    })
}

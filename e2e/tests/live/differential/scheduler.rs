//! Asks the real kube-scheduler where a pod passes its filters.
//!
//! An extender is given the nodes that passed every built-in filter. It keeps the one that the pod's label names, so
//! the scheduler binds the pod there or nowhere. Its refusals of the others end up in the pod's condition.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use anyhow::{Context, Result, ensure};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ApiResource, DeleteParams, DynamicObject};
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};
use tenon_e2e::{ControlPlane, DEADLINE, Object};
use tokio::net::TcpListener;
use tokio::time::{Instant, timeout};

use super::dice::{items, text};
use super::pods::NAMESPACES;
use super::{scenario, storage};

const WANTED: &str = "example.com/wanted-node";
const PASSES: &str = "passes:";
/// The label of the two nodes that show how far the scheduler has read. They have no label that a scenario uses.
const BEACON: &str = "example.com/beacon";
const OPEN: &str = "beacon-open";
const GATED: &str = "beacon-gated";
const CONCURRENT_REQUESTS: usize = 8;

pub struct Verdict {
    /// The nodes on which the pod passed every filter, or the one to which it is now bound.
    pub passes: BTreeSet<String>,
    pub message: String,
}

pub struct Scheduler {
    pub plane: ControlPlane,
    judged: BoxStream<'static, watcher::Result<DynamicObject>>,
    /// There are changes that the scheduler may not have seen.
    behind: bool,
    /// How many times it has been made to catch up.
    round: u64,
}

impl Scheduler {
    pub async fn start() -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let url = format!("http://{}", listener.local_addr()?);
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(filter)).into_future());
        let none = json!({"disabled": [{"name": "*"}]});
        // Nothing is preempted or scored, and no volume is waited for.
        let plugins = json!({"postFilter": none, "preScore": none, "score": none, "preBind": none});
        let configuration = json!({
            "profiles": [{"schedulerName": "default-scheduler", "plugins": plugins}],
            "extenders": [{"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": true, "httpTimeout": "2m"}],
        });
        // These add taints and finalizers, which no controller is there to remove.
        let plane =
            ControlPlane::start_with(&["TaintNodesByCondition", "StorageObjectInUseProtection"], configuration).await?;
        let pods = kube::Api::all_with(plane.api.client.clone(), &ApiResource::erase::<Pod>(&()));
        let judged = watcher(pods, watcher::Config::default().labels(WANTED)).applied_objects().boxed();
        let mut scheduler = Self { plane, judged, behind: true, round: 0 };
        scheduler.create(&[scenario::fixtures(), vec![beacon(OPEN), beacon(GATED)]].concat()).await?;
        Ok(scheduler)
    }

    /// A pod's `deletionTimestamp` and status are made real too.
    pub async fn create(&mut self, manifests: &[Value]) -> Result<()> {
        self.behind |= !manifests.is_empty();
        let api = &self.plane.api;
        let create = async |manifest: &Value| {
            let object = api.create(manifest.clone()).await?;
            if !manifest["metadata"]["deletionTimestamp"].is_null() {
                api.delete_with(&object, &DeleteParams::default().grace_period(3600)).await?;
            }
            if manifest["kind"] == "Pod" && !manifest["status"].is_null() {
                api.patch_status(&object, manifest["status"].clone()).await?;
            }
            Ok(())
        };
        stream::iter(manifests).map(Ok).try_for_each_concurrent(CONCURRENT_REQUESTS, create).await
    }

    pub async fn delete(&mut self, manifest: &Value) -> Result<()> {
        self.behind = true;
        self.plane.api.delete(&manifest.clone().into()).await.map(drop)
    }

    /// Removes all but the fixtures.
    pub async fn clear(&mut self) -> Result<()> {
        self.behind = true;
        let namespaced = NAMESPACES.iter().flat_map(|namespace| {
            ["pods", "persistentvolumeclaims"].map(|plural| format!("/api/v1/namespaces/{namespace}/{plural}"))
        });
        let others = ["/api/v1/nodes", "/api/v1/persistentvolumes", "/apis/storage.k8s.io/v1/csinodes"];
        let (api, selector) = (&self.plane.api, format!("!{BEACON}"));
        let paths = stream::iter(namespaced.chain(others.map(String::from))).map(Ok);
        paths.try_for_each_concurrent(None, async |path| api.delete_all(&path, &selector).await).await
    }

    /// Binds the pod to `node` if it passes there. With no node, the pod stays pending.
    pub async fn judge(&mut self, pod: &Value, node: Option<&str>) -> Result<Verdict> {
        if self.behind {
            self.catch_up().await?;
        }
        self.ask(pod, node).await
    }

    async fn ask(&mut self, pod: &Value, node: Option<&str>) -> Result<Verdict> {
        let mut pod = pod.clone();
        // A pod may be judged twice, and the next cluster has pods of the same names.
        pod["metadata"]["name"] = format!("{}-{}", text(&pod["metadata"]["name"]), self.round).into();
        pod["metadata"]["labels"][WANTED] = node.unwrap_or_default().into();
        let created = self.plane.api.create(pod).await?;
        loop {
            let change = timeout(DEADLINE, self.judged.next()).await.context("kube-scheduler gave no verdict")?;
            // After an error, the watcher lists the pods again.
            let Some(Ok(pod)) = change else { continue };
            if pod.metadata.uid.as_deref() != Some(created.uid()) {
                continue;
            }
            let pod = Object::from(pod.data);
            let condition = pod.condition("PodScheduled");
            if !condition.is_null() {
                let message = text(&condition["message"]).to_string();
                ensure!(condition["reason"] != "SchedulerError", "kube-scheduler failed: {message}");
                let refused = message.split([' ', ',', '.']).filter_map(|word| word.strip_prefix(PASSES));
                let passes = refused.chain(pod["spec"]["nodeName"].as_str()).map(String::from).collect();
                return Ok(Verdict { passes, message });
            }
        }
    }

    /// Each kind reaches the scheduler through a watch of its own, in order. So this changes one object of each kind,
    /// and waits until a probe gets the verdict that needs all of those changes.
    async fn catch_up(&mut self) -> Result<()> {
        self.round += 1;
        let name = format!("round{}", self.round);
        let pod = |name: &str, mut spec: Value| {
            spec["containers"] = json!([{"name": "main", "image": "none"}]);
            let metadata = json!({"namespace": NAMESPACES[0], "name": name, "labels": {"round": name}});
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        };
        let [claim, volume] = storage::bound_claim(NAMESPACES[0], &name, storage::DRIVERS[0]);
        let marks = [claim, volume, pod(&name, json!({"nodeName": OPEN}))];
        self.create(&marks).await?;

        // A CSINode cannot be changed, so every other round has one that shuts the second beacon.
        let (api, shut) = (&self.plane.api, self.round % 2 == 1);
        let gate = json!({
            "apiVersion": "storage.k8s.io/v1",
            "kind": "CSINode",
            "metadata": {"name": GATED, "labels": {BEACON: ""}},
            "spec": {"drivers": [{"name": storage::DRIVERS[0], "nodeID": GATED, "allocatable": {"count": 0}}]},
        });
        let toggle = async { if shut { api.create(gate).await } else { api.delete(&gate.into()).await } };
        let open = beacon(OPEN).into();
        tokio::try_join!(toggle, api.patch(&open, json!({"metadata": {"labels": {"round": name}}})))?;

        let is = |key: &str, value: &str| json!([{"key": key, "operator": "In", "values": [value]}]);
        let terms = json!([{"matchExpressions": is("round", &name)}, {"matchFields": is("metadata.name", GATED)}]);
        let beside_mark = json!([{"topologyKey": BEACON, "labelSelector": {"matchLabels": {"round": name}}}]);
        let affinity = json!({
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}},
            "podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": beside_mark},
        });
        let spec = json!({"affinity": affinity, "volumes": [storage::mount(&name)]});
        let (deadline, mut attempt) = (Instant::now() + DEADLINE, 0);
        loop {
            let Verdict { passes, message } = self.ask(&pod(&format!("probe{attempt}"), spec.clone()), None).await?;
            if passes.contains(OPEN) && passes.contains(GATED) != shut {
                self.behind = false;
                return Ok(());
            }
            ensure!(Instant::now() < deadline, "kube-scheduler did not catch up: {message}");
            attempt += 1;
        }
    }
}

fn beacon(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {BEACON: ""}},
        "status": {"capacity": {"pods": "100"}},
    })
}

/// The extender. The scheduler calls it whenever at least one node has passed.
async fn filter(body: String) -> String {
    let arguments: Value = serde_json::from_str(&body).unwrap_or_default();
    let wanted = &arguments["Pod"]["metadata"]["labels"][WANTED];
    let (kept, others): (Vec<_>, Vec<_>) = items(&arguments["NodeNames"]).iter().partition(|name| *name == wanted);
    let refusals = Value::from_iter(others.into_iter().map(text).map(|name| (name, format!("{PASSES}{name}"))));
    json!({"NodeNames": kept, "FailedNodes": refusals}).to_string()
}

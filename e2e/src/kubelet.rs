//! A stand-in for every node's kubelet, and for the controllers that lift a node's first taints. It runs no container.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::future::try_join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::api::{DeleteParams, Preconditions};
use serde_json::json;
use tokio::sync::watch;

use crate::api::{is_outage, refusal};
use crate::wait::POLL;
use crate::{Api, Object, View};

const NOT_READY: &str = "node.kubernetes.io/not-ready";
/// The reason on the Ready condition of a node whose machine has stopped.
pub(crate) const SILENT: &str = "NodeStatusUnknown";

/// Makes nodes Ready, runs the pods bound to them, and removes pods that are deleted or whose node has gone.
#[derive(Clone, Default)]
pub struct Kubelet {
    settings: watch::Sender<Settings>,
}

#[derive(Default)]
struct Settings {
    boot_delay: Duration,
    withheld: Option<NodeTest>,
    /// A taint's key, and the app that lifts it.
    agents: Vec<(String, String)>,
}

type NodeTest = Arc<dyn Fn(&Object) -> bool + Send + Sync>;

enum Chore {
    Boot,
    LiftTaint(String),
    Run,
    Remove,
    RemoveIfNodeIsGone,
}

impl Kubelet {
    /// The time from a Node's appearance until it is Ready. It starts at zero.
    pub fn set_boot_delay(&self, delay: Duration) {
        self.settings.send_modify(|settings| settings.boot_delay = delay);
    }

    /// Keeps these nodes from becoming Ready, in place of any that were withheld before.
    pub fn withhold_readiness(&self, nodes: impl Fn(&Object) -> bool + Send + Sync + 'static) {
        self.settings.send_modify(|settings| settings.withheld = Some(Arc::new(nodes)));
    }

    pub fn release_readiness(&self) {
        self.settings.send_modify(|settings| settings.withheld = None);
    }

    /// Lifts the taint from each node on which a pod of the app runs, as a network or storage agent does.
    pub fn lift_taint_once_running(&self, key: &str, app: &str) {
        self.settings.send_modify(|settings| settings.agents.push((key.into(), app.into())));
    }

    pub(crate) async fn run(self, api: Api, view: watch::Receiver<View>) -> Result<()> {
        let mut appeared = HashMap::new();
        loop {
            let chores = self.chores(&view.borrow(), &mut appeared);
            try_join_all(chores.iter().map(async |(object, chore)| match perform(&api, object, chore).await {
                // The view was behind, or the server is away. The next round tries again.
                Err(error) if matches!(refusal(&error), Some(404 | 409)) || is_outage(&error) => Ok(()),
                outcome => outcome.map(drop),
            }))
            .await?;
            tokio::time::sleep(POLL).await;
        }
    }

    fn chores(&self, view: &View, appeared: &mut HashMap<String, Instant>) -> Vec<(Object, Chore)> {
        let settings = self.settings.borrow();
        let for_nodes = view.nodes.iter().filter_map(|node| {
            let age = appeared.entry(node.uid().into()).or_insert_with(Instant::now).elapsed();
            Some((node.clone(), settings.node_chore(node, age, view)?))
        });
        let for_pods = view.pods.iter().filter_map(|pod| Some((pod.clone(), pod_chore(pod, view)?)));
        for_nodes.chain(for_pods).collect()
    }
}

impl Settings {
    fn node_chore(&self, node: &Object, age: Duration, view: &View) -> Option<Chore> {
        if node.condition("Ready")["reason"] == SILENT {
            return None;
        }
        if !node.is("Ready") {
            let withheld = self.withheld.as_ref().is_some_and(|withheld| withheld(node));
            return (age >= self.boot_delay && !withheld).then_some(Chore::Boot);
        }
        let runs_here = |app: &str| view.running(app).iter().any(|pod| pod.node_name() == node.name());
        let answered = self.agents.iter().filter(|(_, app)| runs_here(app)).map(|(key, _)| key.as_str());
        answered.chain([NOT_READY]).find(|key| node.has_taint(key)).map(|key| Chore::LiftTaint(key.into()))
    }
}

fn pod_chore(pod: &Object, view: &View) -> Option<Chore> {
    if pod.node_name().is_empty() {
        return None;
    }
    match view.nodes.get(pod.node_name()) {
        _ if pod.is_deleting() => Some(Chore::Remove),
        None => Some(Chore::RemoveIfNodeIsGone),
        Some(node) => (node.is("Ready") && pod.text("/status/phase") == "Pending").then_some(Chore::Run),
    }
}

async fn perform(api: &Api, object: &Object, chore: &Chore) -> Result<Object> {
    let now = Time(Timestamp::now());
    let ready = json!([{"type": "Ready", "status": "True", "lastTransitionTime": now}]);
    match chore {
        Chore::Boot => api.patch_status(object, json!({"conditions": ready})).await,
        Chore::LiftTaint(key) => {
            let taints: Vec<_> = object.items("/spec/taints").iter().filter(|taint| taint["key"] != *key).collect();
            let version = object.text("/metadata/resourceVersion");
            api.patch(object, json!({"metadata": {"resourceVersion": version}, "spec": {"taints": taints}})).await
        }
        Chore::Run => {
            api.patch_status(object, json!({"phase": "Running", "startTime": now, "conditions": ready})).await
        }
        Chore::Remove => remove(api, object).await,
        // The view may only have yet to hear of the node.
        Chore::RemoveIfNodeIsGone => match api.get(&format!("/api/v1/nodes/{}", object.node_name())).await {
            Err(error) if refusal(&error) == Some(404) => remove(api, object).await,
            outcome => outcome.map(|_| object.clone()),
        },
    }
}

async fn remove(api: &Api, pod: &Object) -> Result<Object> {
    let this_pod = Preconditions { uid: Some(pod.uid().into()), resource_version: None };
    api.delete_with(pod, &DeleteParams::default().grace_period(0).preconditions(this_pod)).await
}

//! The cluster. Tenon launches one node in each pool, and the rest are copies of those, full of pods.

use std::fmt;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::etcd::{self, encode};
use super::pods::{Owner, uid};
use super::subject::Subject;
use super::trials::until_quiet;
use crate::manifests::{NodeClass, Pool, Workload};
use crate::{Api, ControlPlane, Object, eventually};

const POOLS: usize = 60;
const DAEMON_SETS: [&str; 3] = ["network", "logs", "monitor"];
const DAEMON_MILLICORES: u64 = 20;
const DAEMON_MEBIBYTES: u64 = 32;
/// The other pods of a node, each of a different Deployment.
const SLOTS: usize = 27;
const REPLICAS: usize = 20;
/// The share of a node's CPU and memory that those ask for.
const PERCENT_FULL: u64 = 97;
const TEAM: &str = "example.com/team";

pub struct Fleet {
    pub nodes: usize,
    /// Node `n` is a copy of original `n % POOLS`.
    originals: Vec<Original>,
}

/// A node and its claim, as Tenon made them.
struct Original {
    claim: Object,
    node: Object,
    stored: [String; 2],
}

impl Fleet {
    pub async fn seed(plane: &mut ControlPlane, subject: &Subject, nodes: usize) -> Result<Self> {
        let api = plane.api.clone();
        api.apply(NodeClass::new("default")).await?;
        let mut daemon_sets = Vec::new();
        for name in DAEMON_SETS {
            let set = Workload::daemon_set(name).with("tolerations", [json!({"operator": "Exists"})]);
            let set = set.cpu(&format!("{DAEMON_MILLICORES}m")).needing("memory", &format!("{DAEMON_MEBIBYTES}Mi"));
            let uid = api.apply(set).await?.uid().to_owned();
            let placement = r#""tolerations":[{"operator":"Exists"}],"#;
            daemon_sets.push(Owner::new("DaemonSet", name, &uid, DAEMON_MILLICORES, DAEMON_MEBIBYTES, placement));
        }
        let mut pools = Vec::new();
        for number in 0..POOLS {
            pools.push(api.create(pool(number)).await?);
        }
        let fleet = Self { nodes, originals: launch_originals(plane, subject, nodes.min(POOLS)).await? };
        for pool in &pools {
            api.patch(pool, json!({"spec": {"disruption": {"budgets": [{"nodes": "10%"}]}}})).await?;
        }
        let rooms = fleet.originals.iter().map(Original::room).collect::<Result<Vec<_>>>()?;
        let groups = rooms.into_iter().enumerate().flat_map(|(pool, room)| {
            let members: Vec<_> = (pool..nodes).step_by(POOLS).collect();
            members.chunks(REPLICAS).map(|group| (group.to_vec(), room)).collect::<Vec<_>>()
        });
        etcd::store(plane, groups.flat_map(|(group, room)| fleet.objects(&group, room, &daemon_sets))).await?;
        Ok(fleet)
    }

    pub fn node_name(&self, node: usize) -> String {
        self.renamed(node, self.originals[node % POOLS].node.name())
    }

    /// The first nodes are the originals themselves.
    fn renamed(&self, node: usize, text: &str) -> String {
        let Some(original) = self.originals.get(node % POOLS).filter(|_| node >= POOLS) else { return text.into() };
        let copy_of = |uid: &str| format!("{}-{node:012x}", uid.rsplit_once('-').unwrap_or_default().0);
        text.replace(original.claim.name(), &format!("{}-{node:05}", original.claim.pool()))
            .replace(original.claim.uid(), &copy_of(original.claim.uid()))
            .replace(original.node.uid(), &copy_of(original.node.uid()))
    }

    /// Some nodes of one pool, their claims, and the Deployments that have a pod on each.
    fn objects(&self, group: &[usize], room: [u64; 2], daemon_sets: &[Owner]) -> Vec<(String, String)> {
        let deployments: Vec<_> = (0..SLOTS).map(|slot| deployment(group[0], slot, room)).collect();
        let mut objects = Vec::new();
        for &node in group {
            let (original, name) = (&self.originals[node % POOLS], self.node_name(node));
            let claim = self.renamed(node, original.claim.name());
            let paths = [format!("karpenter.sh/nodeclaims/{claim}"), format!("minions/{name}")];
            objects.extend(paths.into_iter().zip(original.stored.iter().map(|it| encode(&self.renamed(node, it)))));
            let owners = deployments.iter().chain(daemon_sets).zip(node * (SLOTS + DAEMON_SETS.len())..);
            objects.extend(owners.map(|(owner, number)| owner.stored_pod(number, &name)));
        }
        objects
    }
}

impl fmt::Display for Fleet {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (nodes, pods) = (self.nodes, self.nodes * (SLOTS + DAEMON_SETS.len()));
        let groups: usize = (0..POOLS).map(|pool| (pool..nodes).step_by(POOLS).len().div_ceil(REPLICAS)).sum();
        write!(formatter, "{nodes} nodes, {pods} pods, {} Deployments, {POOLS} pools", groups * SLOTS)
    }
}

impl Original {
    fn new(claim: Object, node: Object) -> Self {
        let stored = [&claim, &node].map(|object| {
            let mut json = (**object).clone();
            json["metadata"]["resourceVersion"] = "".into();
            json.to_string()
        });
        Self { claim, node, stored }
    }

    /// The millicores and MiB that its Deployments' pods share.
    fn room(&self) -> Result<[u64; 2]> {
        let allocatable = |resource: &str, units: &[(&str, f64)]| {
            let text = self.node.text(&format!("/status/allocatable/{resource}"));
            let amount =
                units.iter().find_map(|(unit, size)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * size));
            amount.map(|it| it as u64 * PERCENT_FULL / 100).with_context(|| format!("cannot read {resource} {text:?}"))
        };
        let bytes = [("Gi", 1024.0), ("Mi", 1.0), ("Ki", 1.0 / 1024.0), ("", 1.0 / 1_048_576.0)];
        Ok([allocatable("cpu", &[("m", 1.0), ("", 1000.0)])?, allocatable("memory", &bytes)?])
    }
}

fn team(pool: usize) -> String {
    format!("team-{:02}", pool % POOLS)
}

/// Half are tainted and a third buy spot. None may move a node until the fleet is full.
fn pool(number: usize) -> Value {
    let name = team(number);
    let pool = Pool::new(&name).label(TEAM, &name).buying(&[["on-demand", "on-demand", "spot"][number % 3]]);
    let pool = pool.with("disruption", json!({"consolidateAfter": "0s", "budgets": [{"nodes": "0"}]}));
    if number.is_multiple_of(2) { pool } else { pool.taint(&format!("{TEAM}={name}:NoSchedule")) }.into()
}

/// A pod that only a new node of this pool has room for.
pub fn large_pod(name: &str, pool: usize) -> Value {
    let workload = Workload::deployment(name, 1).selecting(TEAM, &team(pool));
    let workload = workload.tolerating(&format!("{TEAM}={}:NoSchedule", team(pool)));
    workload.cpu("7").needing("memory", ["12Gi", "24Gi", "48Gi", "24Gi"][pool % 4]).pod(name)
}

/// As the scheduler would.
pub async fn mark_unschedulable(api: &Api, pod: &Object) -> Result<Object> {
    let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
    api.patch_status(pod, json!({"conditions": [condition]})).await
}

/// They come in nine sizes. A third prefer to be spread over zones, and a ninth run one to a node.
fn deployment(first_node: usize, slot: usize, room: [u64; 2]) -> Owner {
    let (team, number) = (team(first_node), first_node * SLOTS + slot);
    let name = format!("service-{number}-7d9f8c6b54");
    let share = |slot: usize| slot as u64 % 9 + 1;
    let [millicores, mebibytes] = room.map(|room| room * share(slot) / (0..SLOTS).map(share).sum::<u64>());
    let siblings = format!(r#""labelSelector":{{"matchLabels":{{"app":"{name}"}}}}"#);
    let rule = match slot % 9 {
        0..3 => format!(
            r#""topologySpreadConstraints":[{{{siblings},"maxSkew":1,"topologyKey":"topology.kubernetes.io/zone",
            "whenUnsatisfiable":"ScheduleAnyway"}}],"#
        ),
        3 => format!(
            r#""affinity":{{"podAntiAffinity":{{"requiredDuringSchedulingIgnoredDuringExecution":
            [{{{siblings},"topologyKey":"kubernetes.io/hostname"}}]}}}},"#
        ),
        _ => String::new(),
    };
    let placement = format!(
        r#"{rule}"nodeSelector":{{"{TEAM}":"{team}"}},"tolerations":[{{"key":"{TEAM}","value":"{team}"}},
        {{"key":"node.kubernetes.io/not-ready","operator":"Exists","effect":"NoExecute","tolerationSeconds":300}},
        {{"key":"node.kubernetes.io/unreachable","operator":"Exists","effect":"NoExecute","tolerationSeconds":300}}],"#
    );
    Owner::new("ReplicaSet", &name, &uid(1, number), millicores, mebibytes, &placement)
}

/// Runs the daemon until each of the first pools has an initialized node.
async fn launch_originals(plane: &ControlPlane, subject: &Subject, count: usize) -> Result<Vec<Original>> {
    let api = &plane.api;
    let mut pods = Vec::new();
    for pool in 0..count {
        pods.push(mark_unschedulable(api, &api.create(large_pod(&team(pool), pool)).await?).await?);
    }
    let daemon = subject.start(plane).await?;
    let mut pairs = Vec::new();
    for pod in &pods {
        let query = format!("/apis/karpenter.sh/v1/nodeclaims?labelSelector=karpenter.sh/nodepool={}", pod.name());
        let claim = eventually(&format!("the pool {} has a node", pod.name()), async || {
            let claim = Object::from(serde_json::from_str::<Value>(&api.get(&query).await?)?["items"][0].clone());
            Ok(claim.is("Registered").then_some(claim))
        })
        .await?;
        let node = Object::from(crate::fake::node(claim.text("/status/nodeName")));
        api.patch_status(&node, booted()).await?;
        api.bind(pod, node.name()).await?;
        api.patch_status(pod, json!({"phase": "Running"})).await?;
        pairs.push((claim, node));
    }
    for (claim, node) in &pairs {
        eventually(&format!("{} is initialized and released", claim.name()), async || {
            Ok((api.refresh(claim).await?.is("Initialized") && !api.refresh(node).await?.is_held()).then_some(()))
        })
        .await?;
    }
    until_quiet(plane).await?;
    drop(daemon);
    api.delete_all("/api/v1/namespaces/default/pods", "app").await?;
    let mut originals = Vec::new();
    for (claim, node) in &pairs {
        originals.push(Original::new(api.refresh(claim).await?, api.refresh(node).await?));
    }
    Ok(originals)
}

/// What a kubelet reports.
fn booted() -> Value {
    let states = [("Ready", "True"), ("MemoryPressure", "False"), ("DiskPressure", "False"), ("PIDPressure", "False")];
    let now = k8s_openapi::jiff::Timestamp::now().to_string();
    let conditions = states.map(|(kind, status)| json!({"type": kind, "status": status, "lastTransitionTime": now}));
    let image = |number: usize| {
        let name = format!("example.com/shop/service-{number}");
        json!({"names": [format!("{name}@sha256:{number:064x}"), format!("{name}:1.42.0")], "sizeBytes": 50_000_000})
    };
    json!({"conditions": conditions, "images": (0..SLOTS).map(image).collect::<Vec<_>>()})
}

//! The API server's storage: versioned objects, finalizers, and the watches on them. There is one namespace.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::kubernetes;
use crate::objects::{CLAIMS, LEASES, NODES, Object, PODS};
use crate::world::World;

/// A line of a watch, and when it arrives. None overtakes an earlier one.
pub type Line = (Instant, String);

#[derive(Default)]
pub struct Store {
    pub version: u64,
    /// No watch or list may resume from before this version.
    pub compacted: u64,
    /// The last change to a pod, a node or a claim.
    pub stirred: Option<Instant>,
    /// What is left of each paged list, with its version.
    pub pages: Vec<(u64, Vec<Arc<Value>>)>,
    kinds: BTreeMap<String, Kind>,
}

#[derive(Default)]
struct Kind {
    objects: BTreeMap<String, Arc<Value>>,
    history: Vec<(u64, String)>,
    watches: Vec<mpsc::UnboundedSender<Line>>,
}

impl Store {
    pub fn get(&self, kind: &str, name: &str) -> Option<Arc<Value>> {
        self.kinds.get(kind)?.objects.get(name).cloned()
    }

    pub fn all(&self, kind: &str) -> Vec<Arc<Value>> {
        self.kinds.get(kind).map(|kind| kind.objects.values().cloned().collect()).unwrap_or_default()
    }

    /// The objects as they were at a version.
    pub fn all_at(&self, kind: &str, version: u64) -> Vec<Arc<Value>> {
        let mut objects = BTreeMap::new();
        for (_, line) in self.kinds.get(kind).iter().flat_map(|kind| &kind.history).filter(|(at, _)| *at <= version) {
            let mut event: Value = serde_json::from_str(line).unwrap();
            let object = Arc::new(event["object"].take());
            objects.insert(object.name().to_owned(), (event["type"] != "DELETED").then_some(object));
        }
        objects.into_values().flatten().collect()
    }

    pub fn of_machine(&self, kind: &str, provider_id: &str) -> Option<Arc<Value>> {
        self.all(kind).into_iter().find(|object| object.provider_id() == provider_id)
    }

    pub fn claim_of_node(&self, node: &str) -> Option<Arc<Value>> {
        self.of_machine(CLAIMS, self.get(NODES, node)?.provider_id())
    }

    /// What was on its way still arrives.
    pub fn end_watches(&mut self, kind: &str) {
        self.kind(kind).watches.clear();
    }

    fn kind(&mut self, kind: &str) -> &mut Kind {
        self.kinds.entry(kind.into()).or_default()
    }
}

impl World {
    pub fn create(&mut self, kind: &str, mut object: Value) -> Arc<Value> {
        let uid = format!("uid-{}", self.serial());
        let given = json!({"uid": uid, "creationTimestamp": self.stamp(), "generation": 1});
        json_patch::merge(&mut object["metadata"], &given);
        self.commit(kind, "ADDED", object)
    }

    /// A merge patch. One that changes nothing makes no version, and the last finalizer takes a deleted object with it.
    pub fn merge(&mut self, kind: &str, name: &str, patch: &Value) -> Option<Arc<Value>> {
        let old = self.store.get(kind, name)?;
        let mut new = Value::clone(&old);
        json_patch::merge(&mut new, patch);
        if new == *old {
            return Some(old);
        }
        if new["spec"] != old["spec"] {
            new["metadata"]["generation"] = (old["metadata"]["generation"].as_u64()? + 1).into();
        }
        let is_released = kind != PODS && new.is_deleted() && new["metadata"]["finalizers"].items().is_empty();
        Some(self.commit(kind, if is_released { "DELETED" } else { "MODIFIED" }, new))
    }

    /// A pod that has a node stays until its kubelet has stopped it.
    pub fn delete(&mut self, kind: &str, name: &str) {
        let Some(object) = self.store.get(kind, name).filter(|object| !object.is_deleted()) else { return };
        if kind == PODS && !object.node_name().is_empty() {
            let ends = format!("{:.0}", self.now() + kubernetes::POD_GRACE);
            self.merge(kind, name, &json!({"metadata": {"deletionTimestamp": ends}}));
        } else if object["metadata"]["finalizers"].items().is_empty() {
            self.remove(kind, name);
        } else {
            self.merge(kind, name, &json!({"metadata": {"deletionTimestamp": self.stamp()}}));
        }
    }

    pub fn remove(&mut self, kind: &str, name: &str) {
        if let Some(object) = self.store.get(kind, name) {
            self.commit(kind, "DELETED", Value::clone(&object));
        }
    }

    pub fn watch(&mut self, kind: &str, since: u64) -> mpsc::UnboundedReceiver<Line> {
        let ((sender, lines), arrival) = (mpsc::unbounded_channel(), self.weather.arrival(kind));
        if since < self.store.compacted {
            self.note("expired watch", kind);
            let expired = json!({"type": "ERROR", "object": crate::api::refusal(410).1});
            sender.send((arrival, format!("{expired}\n"))).ok();
        } else {
            let kind = self.store.kind(kind);
            let missed = kind.history.iter().filter(|(version, _)| *version > since);
            missed.for_each(|(_, line)| _ = sender.send((arrival, line.clone())));
            kind.watches.push(sender);
        }
        lines
    }

    fn commit(&mut self, kind: &str, change: &str, mut object: Value) -> Arc<Value> {
        self.store.version += 1;
        let (version, arrival) = (self.store.version, self.weather.arrival(kind));
        object["metadata"]["resourceVersion"] = version.to_string().into();
        let (line, object) = (format!("{{\"type\":\"{change}\",\"object\":{object}}}\n"), Arc::new(object));
        let stored = self.store.kind(kind);
        stored.watches.retain(|watch| watch.send((arrival, line.clone())).is_ok());
        stored.history.push((version, line));
        if change == "DELETED" {
            stored.objects.remove(object.name());
        } else {
            stored.objects.insert(object.name().into(), object.clone());
        }
        if kind != LEASES {
            self.log(format_args!("  v{version} {change} {kind}/{} {}", object.name(), object.node_name()));
        }
        if [PODS, NODES, CLAIMS].contains(&kind) {
            self.stir();
        }
        object
    }

    /// Has Kubernetes' controllers and the checks look again.
    pub fn stir(&mut self) {
        (self.store.stirred, self.ledger.unchecked) = (Some(Instant::now()), true);
        if !std::mem::replace(&mut self.reconciling, true) {
            self.after(50..600, kubernetes::reconcile);
        }
    }
}

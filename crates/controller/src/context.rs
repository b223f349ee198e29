//! What every loop is given, and the requests that they have in common.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use kube::ResourceExt;
use kube::core::ObjectList;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tenon_api::{Conditioned, NodeClaim, Verdict, slim};
use tenon_cloud::{Cloud, Config, lock};
use tenon_model::Policy;
use tenon_model::labels::{CAPACITY_TYPE, NODE_POOL};
use tokio::sync::watch;

use crate::clock::Clock;
use crate::error::Result;
use crate::events::Events;
use crate::index::{Gates, Source};
use crate::leadership::Role;
use crate::metrics::Metrics;
use crate::objects::{label, uid};
use crate::provision::BatchWindow;
use crate::requests::{Requests, path_of};
use crate::state::{Alarms, State};
use crate::watch::{Update, Watched};

pub struct Settings {
    pub config: Config,
    pub policy: Policy,
    pub gates: Gates,
    /// Whether NodeOverlays apply.
    pub overlays: bool,
    /// Whether consolidation may replace spot machines with other spot machines.
    pub spot_to_spot: bool,
    /// Whether nodes that stay unhealthy are removed.
    pub node_repair: bool,
    /// Whether single nodes, pods, claims and pools have series.
    pub cluster_metrics: bool,
    /// The catalog is a sample, so its prices are approximate.
    pub sample: bool,
    pub role: Role,
    /// That of the Lease and of what is published. `None` is the client's own namespace.
    pub namespace: Option<String>,
    pub batch: BatchWindow,
    pub launch_timeout: Duration,
    pub registration_timeout: Duration,
}

pub(crate) struct Context {
    pub api: Requests,
    pub cloud: Cloud,
    pub clock: Clock,
    pub events: Events,
    pub metrics: Metrics,
    pub settings: Settings,
    pub alarms: Arc<Alarms>,
    /// The kinds whose first list has not arrived.
    pub unsynced: watch::Sender<Vec<&'static str>>,
    pub state: Mutex<State>,
}

impl Context {
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn namespace(&self) -> &str {
        self.settings.namespace.as_deref().unwrap_or(self.api.0.default_namespace())
    }

    pub fn mark_synced(&self, kind: &str) {
        self.unsynced.send_if_modified(|kinds| kinds.extract_if(.., |unsynced| *unsynced == kind).count() > 0);
    }

    /// Takes in a reply at once, so that no loop acts on what it replaced while the watch catches up.
    pub fn observe<K: Watched>(&self, object: K) {
        K::fold(&mut self.state(), Update::Apply(object, Source::Reply));
    }

    /// From the API server, since a watch that lags hides a pod that has just landed.
    pub async fn read_pods_on<K: Clone + DeserializeOwned>(&self, node: &str) -> Result<ObjectList<K>> {
        self.api.get(&format!("/api/v1/pods?fieldSelector=spec.nodeName%3D{node},{}", slim::Pod::NOT_ENDED)).await
    }

    /// A merge patch that holds only for the version of the object that it was made from.
    pub async fn patch<K: Watched>(&self, object: &K, patch: Value) -> Result<K> {
        self.patch_at(&path_of(object), object, patch).await
    }

    /// Writes the status that `edit` leaves, unless it is the one that is there.
    pub async fn edit_status<K: Watched + Serialize>(&self, object: &K, edit: impl FnOnce(&mut K)) -> Result<()> {
        if let Some(patch) = status_patch(object, edit) {
            self.patch_at(&format!("{}/status", path_of(object)), object, patch).await?;
        }
        Ok(())
    }

    pub async fn set_condition(&self, claim: &NodeClaim, condition: &str, verdict: Verdict) -> Result<()> {
        let now = self.clock.now();
        self.edit_status(claim, |claim| _ = claim.set_condition(condition, verdict, now)).await
    }

    /// Returns the object if finalizers keep it.
    pub async fn delete<K: Watched>(&self, object: &K) -> Result<Option<K>> {
        let reply: Option<Value> = self.api.delete(&path_of(object), uid(object), None).await?;
        let kept = reply.filter(|reply| reply["kind"] != "Status").and_then(|reply| K::deserialize(reply).ok());
        Ok(kept.inspect(|kept| self.observe(kept.clone())))
    }

    pub async fn delete_claim(&self, claim: &NodeClaim, reason: &str) -> Result<()> {
        self.delete(claim).await?;
        let series = [reason, label(claim, NODE_POOL), label(claim, CAPACITY_TYPE)];
        self.metrics.claims_disrupted.with_label_values(&series).inc();
        tracing::info!(claim = claim.name_any(), reason, "deleting");
        Ok(())
    }

    async fn patch_at<K: Watched>(&self, path: &str, object: &K, mut patch: Value) -> Result<K> {
        patch["metadata"]["resourceVersion"] = object.resource_version().into();
        let patched: K = self.api.patch(path, &patch).await?;
        self.observe(patched.clone());
        Ok(patched)
    }
}

/// The patch to the status that `edit` leaves, unless it is the one that is there.
pub(crate) fn status_patch<K: Clone + Serialize>(object: &K, edit: impl FnOnce(&mut K)) -> Option<Value> {
    let mut edited = object.clone();
    edit(&mut edited);
    let (old, new) = (json!(object)["status"].take(), json!(edited)["status"].take());
    (old != new).then(|| json!({"status": merge_patch(&old, new)}))
}

/// The merge patch that turns `old` into `new`.
fn merge_patch(old: &Value, new: Value) -> Value {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
            let removed: Vec<_> = removed.collect();
            let kept = new.into_iter().map(|(key, value)| {
                let patch = merge_patch(old.get(&key).unwrap_or(&Value::Null), value);
                (key, patch)
            });
            kept.chain(removed).collect()
        }
        (_, new) => new,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_patch_removes_what_has_gone() {
        let old = json!({"nodes": 1, "resources": {"cpu": "4", "nvidia.com/gpu": "1"}});
        let new = json!({"nodes": 0, "resources": {"cpu": "0"}});
        assert_eq!(merge_patch(&old, new), json!({"nodes": 0, "resources": {"cpu": "0", "nvidia.com/gpu": null}}));
    }
}

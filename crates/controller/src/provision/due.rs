//! Signs that more pods are about to turn up unschedulable.

use k8s_openapi::api::apps::v1 as apps;
use kube::Resource;
use kube::api::ObjectMeta;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Deserializer};
use tokio::time::Instant;

use super::batch::PATIENCE;

#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = apps::Deployment)]
pub(crate) struct Deployment {
    #[serde(deserialize_with = "identity_only")]
    metadata: ObjectMeta,
    spec: Count,
    #[serde(default)]
    status: Count,
}

#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = apps::ReplicaSet)]
pub(crate) struct ReplicaSet {
    #[serde(deserialize_with = "identity_only")]
    metadata: ObjectMeta,
    spec: Count,
    #[serde(default)]
    status: Count,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Count {
    replicas: i64,
    updated_replicas: i64,
    observed_generation: i64,
}

fn identity_only<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Identity {
        namespace: Option<String>,
        name: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        generation: Option<i64>,
    }
    let Identity { namespace, name, uid, resource_version, generation } = Identity::deserialize(deserializer)?;
    Ok(ObjectMeta { namespace, name, uid, resource_version, generation, ..ObjectMeta::default() })
}

impl Deployment {
    /// Its namespace and name, while it has pods of an earlier revision.
    pub fn rolling(self) -> Option<(String, String)> {
        self.metadata.namespace.zip(self.metadata.name).filter(|_| self.status.updated_replicas < self.status.replicas)
    }

    /// Its controller has yet to pass its latest change on to a ReplicaSet.
    pub fn promises_pods(&self) -> bool {
        self.spec.replicas > 0 && self.metadata.generation > Some(self.status.observed_generation)
    }
}

impl ReplicaSet {
    pub fn promises_pods(&self) -> bool {
        self.spec.replicas > self.status.replicas
    }
}

/// Objects that promise pods, by UID. A promise lapses, as an owner may be over its quota or a scheduler absent.
#[derive(Debug, Default)]
pub(crate) struct Due {
    promises: FxHashSet<String>,
    /// They count again as soon as one is kept, which shows that their controller is slow and not stuck.
    lapsed: FxHashSet<String>,
    last_progress: Option<Instant>,
}

impl Due {
    /// Returns whether that kept the last promise.
    pub fn note(&mut self, uid: &str, promises: bool, now: Instant) -> bool {
        if !self.any(now) {
            self.lapsed.extend(self.promises.drain());
        }
        if !promises && self.lapsed.contains(uid) {
            self.promises.extend(self.lapsed.drain());
        }
        self.lapsed.remove(uid);
        let changed = if promises { self.promises.insert(uid.into()) } else { self.promises.remove(uid) };
        if changed {
            self.last_progress = Some(now);
        }
        changed && self.promises.is_empty()
    }

    pub fn any(&self, now: Instant) -> bool {
        !self.promises.is_empty() && self.last_progress.is_some_and(|last| now < last + PATIENCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pods_are_due_until_the_last_promise_is_kept() {
        let (mut due, now) = (Due::default(), Instant::now());
        due.note("owner", true, now);
        due.note("pod", true, now);
        assert!(!due.note("owner", false, now));
        assert!(due.any(now));
        assert!(due.note("pod", false, now));
        assert!(!due.any(now));
    }

    #[test]
    fn a_backlog_that_moves_again_after_a_pause_is_due_again() {
        let (mut due, now) = (Due::default(), Instant::now());
        ["first", "second"].into_iter().for_each(|pod| _ = due.note(pod, true, now));
        let later = now + PATIENCE;
        assert!(!due.note("first", false, later) && due.any(later));
        assert!(due.note("second", false, later) && !due.any(later));
    }

    #[test]
    fn an_owner_that_is_stuck_delays_no_later_pod() {
        let (mut due, now) = (Due::default(), Instant::now());
        due.note("over quota", true, now);
        let later = now + PATIENCE;
        assert!(!due.any(later));
        due.note("pod", true, later);
        assert!(due.note("pod", false, later));
    }
}

//! What a scrape cannot work out afterwards: the changes that objects went through.

use std::sync::Mutex;

use jiff::Timestamp;
use prometheus::{Registry, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use tenon_api::slim::Health;
use tenon_api::{NodeClaim, NodePool, slim};
use tenon_cloud::lock;
use tenon_model::PodId;

use super::conditions::{Tracked, Transitions};
use super::lapsed::Living;
use super::summary::Summary;
use super::text::Exposition;
use crate::index::{Index, PodRecord};

pub(crate) struct History {
    registry: Registry,
    kinds: FxHashMap<&'static str, Transitions>,
    startup_seconds: Summary,
    /// Pods that were seen Pending, and now run but have never been Ready.
    starting: Mutex<FxHashSet<PodId>>,
}

impl History {
    /// `class` is the key of the label that names a node class.
    pub(super) fn new(class: &str) -> Result<Self> {
        let registry = Registry::new();
        let kinds = FxHashMap::from_iter([
            (NodeClaim::PREFIX, Transitions::new::<NodeClaim>(&registry, class)?),
            (NodePool::PREFIX, Transitions::new::<NodePool>(&registry, class)?),
            (slim::Node::PREFIX, Transitions::new::<slim::Node>(&registry, class)?),
        ]);
        Ok(Self { registry, kinds, startup_seconds: Summary::default(), starting: Mutex::default() })
    }

    pub fn note<K: Tracked>(&self, before: Option<&K>, after: Option<&K>, now: Timestamp) {
        if let Some(transitions) = self.kinds.get(K::PREFIX) {
            transitions.note(before, after, now);
        }
    }

    pub fn note_pod(&self, before: Option<&PodRecord>, after: Option<&PodRecord>, now: Timestamp) {
        let Some(before) = before else { return };
        let mut starting = lock(&self.starting);
        let was_starting = starting.remove(&before.pod.id) || before.health == Health::Pending;
        let Some(after) = after.filter(|after| was_starting && after.uid == before.uid) else { return };
        match (after.health, after.created) {
            (Health::Unready, _) => _ = starting.insert(after.pod.id.clone()),
            (Health::Ready, Some(created)) => self.startup_seconds.observe("", created, now),
            _ => {}
        }
    }

    /// For those that a new list no longer shows.
    pub fn forget_vanished_pods(&self, index: &Index) {
        lock(&self.starting).retain(|id| index.pod(id).is_some());
    }

    pub(super) fn write(&self, out: &mut Exposition, living: &Living, now: Timestamp) {
        self.kinds.values().for_each(|transitions| transitions.drop_lapsed(living));
        out.registry(&self.registry);
        let help = "Time from a pod's creation until it was first Ready.";
        self.startup_seconds.write(out, "karpenter_pods_startup_duration_seconds", help, now);
    }
}

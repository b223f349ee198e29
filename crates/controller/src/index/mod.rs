//! What is known of the cluster, kept up to date one object at a time.
//!
//! Watches and files feed the same [`Index`], which does no I/O and reads no clock. Pods are cut down to a
//! [`PodRecord`] as they arrive, and replicas share what they have in common. A claim and its Node are joined into
//! one model node, which is built again only after something about it has changed.

mod advance;
mod backoffs;
mod budgets;
mod crowding;
mod gates;
mod hindrance;
mod interner;
mod join;
mod kinds;
mod links;
mod machines;
mod pods;
mod pools;
mod protection;
mod sizes;
mod snapshot;
mod store;
mod surplus;
mod survey;
mod terms;
#[cfg(test)]
pub(crate) mod tests;

use kube::core::ObjectMeta;
use tenon_cloud::{Config, DisruptionMode, Identity};
use tenon_model::{Policy, Text};

pub use self::advance::{Advance, Footing, Ride, StandIn, Units, Unresolved};
pub use self::backoffs::{Backoff, Backoffs, Workload};
pub use self::gates::Gates;
pub use self::hindrance::Hindrance;
pub(crate) use self::machines::expected_pods;
pub use self::pods::PodRecord;
pub use self::protection::is_waived;
pub use self::sizes::LearnedSize;
pub use self::store::Source;
use self::store::{Key, Kind, Stamp};
pub use self::survey::{Activity, Surveyed};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub config: Config,
    pub policy: Policy,
    pub gates: Gates,
    /// The providers at hand. Pools and claims of any other kind of node class belong to another autoscaler.
    pub identities: Vec<Identity>,
    /// The objects come from files, so a pod need not wait for a scheduler to refuse it.
    pub offline: bool,
}

/// What an update did, so that only the loops that it concerns need wake.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Change {
    /// Something that is kept has changed, other than a resource version.
    pub any: bool,
    /// The next snapshot may differ.
    pub plan: bool,
    /// A pod newly needs a node.
    pub demand: bool,
    /// The Node concerned. For a pod, the one that it is or was on, or is nominated to.
    pub node: Option<Text>,
    /// The claim concerned, or that of `node`.
    pub claim: Option<Text>,
}

impl Change {
    const OBJECT: Self = Self { any: true, plan: false, demand: false, node: None, claim: None };
    const PLAN: Self = Self { any: true, plan: true, demand: false, node: None, claim: None };
}

/// A kind of object that the index takes.
pub trait Indexed: Kind {}

impl<K: Kind> Indexed for K {}

#[derive(Default)]
pub struct Index {
    settings: Settings,
    pods: pods::Pods,
    buffers: advance::Buffers,
    machines: machines::Machines,
    pools: pools::Pools,
    others: kinds::Others,
    gangs: advance::Gangs,
    sizes: sizes::Sizes,
    backoffs: Backoffs,
    advance: Advance,
    seats: advance::Seats,
    reservations: advance::Reservations,
    texts: interner::Interner<Text>,
}

impl Index {
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    pub fn config(&self) -> &Config {
        &self.settings.config
    }

    /// Returns whether that is a change.
    pub fn switch_disruption(&mut self, mode: DisruptionMode) -> bool {
        std::mem::replace(&mut self.settings.config.disruption, mode) != mode
    }

    pub fn backoffs(&self) -> &Backoffs {
        &self.backoffs
    }

    pub(crate) fn backoffs_mut(&mut self) -> &mut Backoffs {
        &mut self.backoffs
    }

    /// Takes an object from a watch, a list or a file.
    pub fn apply<K: Indexed>(&mut self, object: K) -> Change {
        self.apply_from(Source::Watch, object)
    }

    /// One that is out of date is ignored.
    pub fn apply_from<K: Indexed>(&mut self, source: Source, object: K) -> Change {
        let (key, stamp) = (K::Key::of(object.meta(), &mut self.texts), Stamp::of(object.meta()));
        if !K::store(self).admits(&key, stamp, source) {
            return Change::default();
        }
        let Some(new) = object.keep(&key, self) else {
            let old = K::store(self).bury(&key, stamp);
            return self.removed::<K>(&key, old);
        };
        match K::store(self).insert(key.clone(), new.clone(), stamp, source) {
            Some(old) if K::same(&old, &new) => Change::default(),
            old => K::changed(self, &key, old.as_ref(), Some(&new)),
        }
    }

    pub fn delete<K: Indexed>(&mut self, meta: &ObjectMeta) -> Change {
        let key = K::Key::of(meta, &mut self.texts);
        let old = K::store(self).bury(&key, Stamp::of(meta));
        self.removed::<K>(&key, old)
    }

    /// Notes that an object exists though it cannot be decoded, so that a relist keeps its last good version.
    pub fn retain<K: Indexed>(&mut self, meta: &ObjectMeta) {
        let key = K::Key::of(meta, &mut self.texts);
        K::store(self).mark(&key, Stamp::of(meta));
    }

    /// Call it before the list is asked for. Objects are then replaced in place, so no second copy is held.
    pub fn begin_relist<K: Indexed>(&mut self) {
        K::store(self).begin_round();
    }

    /// Drops what the list has not shown since [`Self::begin_relist`]. Call it only after a complete list, with its version.
    pub fn end_relist<K: Indexed>(&mut self, version: Option<&str>) -> Vec<Change> {
        let vanished = K::store(self).end_round(version.and_then(|version| version.parse().ok()));
        let remove = |key: K::Key| {
            let old = K::store(self).remove(&key);
            self.removed::<K>(&key, old)
        };
        vanished.into_iter().map(remove).collect()
    }

    fn removed<K: Indexed>(&mut self, key: &K::Key, old: Option<K::Kept>) -> Change {
        old.map_or_else(Change::default, |old| K::changed(self, key, Some(&old), None))
    }
}

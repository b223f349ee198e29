//! The objects of one kind, guarded against news that is out of date.

use std::borrow::Borrow;
use std::collections::{BTreeMap, VecDeque};
use std::hash::BuildHasher;
use std::num::NonZeroU64;

use kube::Resource;
use kube::core::ObjectMeta;
use rustc_hash::{FxBuildHasher, FxHashSet};
use tenon_api::slim::namespace_of;
use tenon_model::{PodId, Text};

use super::interner::Interner;
use super::{Change, Index};

/// The reply to a write trails the watch by moments, so only the latest deletions need be remembered.
const REMEMBERED_DELETIONS: usize = 8192;

/// How the index keeps one kind.
pub trait Kind: Resource<DynamicType = ()> + Sized {
    type Key: Key;
    type Kept: Clone;

    fn store(index: &mut Index) -> &mut Store<Self::Key, Self::Kept>;

    /// `None` if the object will never matter again.
    fn keep(self, key: &Self::Key, index: &mut Index) -> Option<Self::Kept>;

    /// Whether they differ in nothing but their resource versions.
    fn same(old: &Self::Kept, new: &Self::Kept) -> bool;

    /// Updates whatever is derived from the object, once the store holds `new`.
    fn changed(index: &mut Index, key: &Self::Key, old: Option<&Self::Kept>, new: Option<&Self::Kept>) -> Change;
}

pub trait Key: Ord + Clone {
    fn of(meta: &ObjectMeta, texts: &mut Interner<Text>) -> Self;
}

impl Key for Text {
    fn of(meta: &ObjectMeta, texts: &mut Interner<Text>) -> Self {
        texts.text(meta.name.as_deref().unwrap_or_default())
    }
}

impl Key for PodId {
    fn of(meta: &ObjectMeta, texts: &mut Interner<Text>) -> Self {
        Self::new(texts.text(namespace_of(meta)), meta.name.as_deref().unwrap_or_default())
    }
}

pub fn same_meta(old: &ObjectMeta, new: &ObjectMeta) -> bool {
    old.uid == new.uid
        && old.generation == new.generation
        && old.deletion_timestamp == new.deletion_timestamp
        && old.labels == new.labels
        && old.annotations == new.annotations
        && old.finalizers == new.finalizers
        && old.owner_references == new.owner_references
}

/// Which object, and which version of it. One that no API server has stored has neither.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Stamp {
    uid: Option<NonZeroU64>,
    version: Option<NonZeroU64>,
}

impl Stamp {
    pub fn of(meta: &ObjectMeta) -> Self {
        Self {
            uid: meta.uid.as_ref().map(|uid| NonZeroU64::MIN | FxBuildHasher.hash_one(uid)),
            version: meta.resource_version.as_ref().and_then(|version| version.parse().ok()),
        }
    }

    fn is_other_than(self, held: Self) -> bool {
        self.uid.zip(held.uid).is_some_and(|(own, held)| own != held)
    }

    fn is_older_than(self, held: Self) -> bool {
        self.version.zip(held.version).is_some_and(|(own, held)| own < held)
    }
}

/// Who tells of an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// A list, or the watch that follows it. It will tell of the object's end too.
    Watch,
    /// The reply to a single request, which may be about an object that went while nothing was watching.
    Reply,
}

struct Entry<V> {
    value: V,
    stamp: Stamp,
    /// The relist during or after which it was last seen.
    round: u32,
    /// In that round, more than replies have told of it.
    watched: bool,
}

pub struct Store<K, V> {
    entries: BTreeMap<K, Entry<V>>,
    round: u32,
    /// The version of this round's list, once that is complete.
    listed: Option<NonZeroU64>,
    deleted: FxHashSet<NonZeroU64>,
    deletion_order: VecDeque<NonZeroU64>,
}

impl<K, V> Default for Store<K, V> {
    fn default() -> Self {
        Self {
            entries: BTreeMap::new(),
            round: 0,
            listed: None,
            deleted: FxHashSet::default(),
            deletion_order: VecDeque::new(),
        }
    }
}

impl<K: Ord + Clone, V> Store<K, V> {
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.entries.get(key).map(|entry| &entry.value)
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.entries.get_mut(key).map(|entry| &mut entry.value)
    }

    /// In the order of their keys.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.entries.iter().map(|(key, entry)| (key, &entry.value))
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.entries.values().map(|entry| &entry.value)
    }

    /// The first word of a relist is taken whatever its version, since versions go back when etcd is restored.
    ///
    /// If it is the version that is held, that is only marked as seen: a second copy of each would leave the heap full of holes.
    pub fn admits(&mut self, key: &K, stamp: Stamp, source: Source) -> bool {
        if source == Source::Watch && self.listed.is_none() {
            // A restore brings back what was deleted.
            stamp.uid.inspect(|uid| _ = self.deleted.remove(uid));
        }
        if stamp.uid.is_some_and(|uid| self.deleted.contains(&uid)) {
            return false;
        }
        let is_outrun = source == Source::Reply && stamp.version.is_some() && stamp.version <= self.listed;
        let Some(held) = self.entries.get_mut(key) else { return !is_outrun };
        // The reply that ends an object's last finalizer has the version before.
        if is_outrun && stamp != held.stamp {
            return false;
        }
        let is_first_word = held.round != self.round;
        held.watched = source == Source::Watch || (held.watched && !is_first_word);
        held.round = self.round;
        if is_first_word { stamp.version.is_none() || held.stamp != stamp } else { !stamp.is_older_than(held.stamp) }
    }

    pub fn insert(&mut self, key: K, value: V, stamp: Stamp, source: Source) -> Option<V> {
        let watched = source == Source::Watch || self.entries.get(&key).is_some_and(|held| held.watched);
        self.entries.insert(key, Entry { value, stamp, round: self.round, watched }).map(|old| old.value)
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.entries.remove(key).map(|old| old.value)
    }

    /// Removes an object for good, and leaves alone a later one of the same name.
    pub fn bury(&mut self, key: &K, stamp: Stamp) -> Option<V> {
        let held = self.entries.get(key)?.stamp;
        if let Some(uid) = stamp.uid.filter(|uid| self.deleted.insert(*uid)) {
            self.deletion_order.push_back(uid);
        }
        if self.deletion_order.len() > REMEMBERED_DELETIONS
            && let Some(oldest) = self.deletion_order.pop_front()
        {
            self.deleted.remove(&oldest);
        }
        if stamp.is_other_than(held) && !held.is_older_than(stamp) { None } else { self.remove(key) }
    }

    pub fn mark(&mut self, key: &K, stamp: Stamp) {
        if let Some(entry) = self.entries.get_mut(key).filter(|held| !stamp.is_other_than(held.stamp)) {
            (entry.round, entry.watched) = (self.round, true);
        }
    }

    pub fn begin_round(&mut self) {
        (self.round, self.listed) = (self.round.wrapping_add(1), None);
    }

    /// Returns the keys that the list lacks. No list can show an object that is newer, or has no version yet, so those stay.
    pub fn end_round(&mut self, listed: Option<NonZeroU64>) -> Vec<K> {
        self.listed = listed;
        let stays = |entry: &Entry<V>| {
            let is_newer = entry.stamp.version > listed;
            entry.stamp.version.is_none() || (entry.round == self.round && (entry.watched || is_newer))
        };
        self.entries.iter().filter(|(_, entry)| !stays(entry)).map(|(key, _)| key.clone()).collect()
    }
}

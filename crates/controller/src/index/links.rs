//! A lookup from one key to several values, which come out in order.

use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::hash::Hash;

use rustc_hash::FxHashMap;

pub struct Links<K, V>(FxHashMap<K, BTreeSet<V>>);

impl<K, V> Default for Links<K, V> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Eq + Hash, V: Ord> Links<K, V> {
    pub fn get<'a, Q: Eq + Hash + ?Sized>(
        &'a self,
        key: &Q,
    ) -> impl DoubleEndedIterator<Item = &'a V> + use<'a, K, V, Q>
    where
        K: Borrow<Q>,
    {
        self.0.get(key).into_iter().flatten()
    }

    /// Replaces one link with another. Either may be absent.
    pub fn replace(&mut self, old: Option<(K, V)>, new: Option<(K, V)>) {
        if old == new {
            return;
        }
        if let Some((key, value)) = old
            && let Some(values) = self.0.get_mut(&key)
            && values.remove(&value)
            && values.is_empty()
        {
            self.0.remove(&key);
        }
        if let Some((key, value)) = new {
            self.0.entry(key).or_default().insert(value);
        }
    }
}

//! One shared copy of each distinct value.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use tenon_model::Text;

const FIRST_SWEEP: usize = 1024;

/// A counted reference.
pub trait Shared: Clone + Eq + Hash {
    fn has_other_holders(&self) -> bool;
}

impl<T: Eq + Hash> Shared for Arc<T> {
    fn has_other_holders(&self) -> bool {
        Arc::strong_count(self) > 1
    }
}

impl Shared for Text {
    fn has_other_holders(&self) -> bool {
        Self::strong_count(self) > Some(1)
    }
}

pub struct Interner<S> {
    values: FxHashSet<S>,
    sweep_at: usize,
}

impl<S> Default for Interner<S> {
    fn default() -> Self {
        Self { values: FxHashSet::default(), sweep_at: FIRST_SWEEP }
    }
}

impl<S: Shared> Interner<S> {
    /// Values that nobody else holds are dropped each time that the set has doubled.
    fn add(&mut self, value: S) -> S {
        if self.values.len() >= self.sweep_at {
            self.values.retain(S::has_other_holders);
            self.sweep_at = FIRST_SWEEP.max(2 * self.values.len());
        }
        self.values.insert(value.clone());
        value
    }
}

impl<T: Eq + Hash> Interner<Arc<T>> {
    pub fn share(&mut self, value: T) -> Arc<T> {
        self.values.get(&value).cloned().unwrap_or_else(|| self.add(Arc::new(value)))
    }
}

impl Interner<Text> {
    pub fn text(&mut self, text: &str) -> Text {
        self.values.get(text).cloned().unwrap_or_else(|| self.add(text.into()))
    }

    pub fn labels<'a>(&mut self, labels: impl IntoIterator<Item = (&'a String, &'a String)>) -> tenon_model::Labels {
        labels.into_iter().map(|(key, value)| (self.text(key), self.text(value))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_are_let_go_do_not_pile_up() {
        let mut texts = Interner::<Text>::default();
        let kept = texts.text("kept");
        for number in 0..10 * FIRST_SWEEP {
            texts.text(&number.to_string());
        }
        assert!(texts.values.len() <= FIRST_SWEEP);
        assert!(Text::ptr_eq(&kept, &texts.text("kept")));
    }
}

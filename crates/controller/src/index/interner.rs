//! One shared copy of each distinct value.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use tenon_model::Text;

const FIRST_SWEEP: usize = 1024;

pub struct Interner<T: ?Sized> {
    values: FxHashSet<Arc<T>>,
    sweep_at: usize,
}

impl<T: ?Sized> Default for Interner<T> {
    fn default() -> Self {
        Self { values: FxHashSet::default(), sweep_at: FIRST_SWEEP }
    }
}

impl<T: Eq + Hash + ?Sized> Interner<T> {
    /// Values that nobody else holds are dropped each time that the set has doubled.
    fn add(&mut self, value: Arc<T>) -> Arc<T> {
        if self.values.len() >= self.sweep_at {
            self.values.retain(|value| Arc::strong_count(value) > 1);
            self.sweep_at = FIRST_SWEEP.max(2 * self.values.len());
        }
        self.values.insert(value.clone());
        value
    }
}

impl<T: Eq + Hash> Interner<T> {
    pub fn share(&mut self, value: T) -> Arc<T> {
        self.values.get(&value).cloned().unwrap_or_else(|| self.add(Arc::new(value)))
    }
}

impl Interner<str> {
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
        let mut texts = Interner::<str>::default();
        let kept = texts.text("kept");
        for number in 0..10 * FIRST_SWEEP {
            texts.text(&number.to_string());
        }
        assert!(texts.values.len() <= FIRST_SWEEP);
        assert!(Arc::ptr_eq(&kept, &texts.text("kept")));
    }
}

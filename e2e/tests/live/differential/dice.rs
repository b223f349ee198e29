//! Seeded choices.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use fastrand::Rng;
use serde_json::Value;

/// Rolls through a shared reference, so that rolls can nest.
pub struct Dice(RefCell<Rng>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed).into())
    }

    pub fn chance(&self, probability: f64) -> bool {
        self.0.borrow_mut().f64() < probability
    }

    pub fn roll(&self, range: RangeInclusive<u32>) -> u32 {
        self.0.borrow_mut().u32(range)
    }

    pub fn pick<T: Clone>(&self, items: &[T]) -> T {
        items[self.roll(1..=items.len() as u32) as usize - 1].clone()
    }

    /// At least one of the items, if there are any, and none twice.
    pub fn some<T: Clone>(&self, items: &[T], most: u32) -> Vec<T> {
        let mut items = items.to_vec();
        self.0.borrow_mut().shuffle(&mut items);
        items.truncate(self.roll(1..=most) as usize);
        items
    }

    pub fn several<T>(&self, count: RangeInclusive<u32>, make: impl FnMut(u32) -> T) -> Vec<T> {
        (0..self.roll(count)).map(make).collect()
    }

    /// Or else `null`, which [`tidy`] removes.
    pub fn maybe<T: Into<Value>>(&self, probability: f64, make: impl FnOnce() -> T) -> Value {
        if self.chance(probability) { make().into() } else { Value::Null }
    }
}

/// Without its nulls.
pub fn tidy(json: Value) -> Value {
    match json {
        Value::Array(items) => items.into_iter().filter(|item| !item.is_null()).map(tidy).collect(),
        Value::Object(fields) => {
            fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name, tidy(value))).collect()
        }
        scalar => scalar,
    }
}

/// Nothing, unless it is a list.
pub fn items(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}

//! Amounts by resource name.

use std::collections::BTreeMap;
use std::fmt;

use crate::{Quantity, Text};

pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";
pub const PODS: &str = "pods";
pub const EPHEMERAL_STORAGE: &str = "ephemeral-storage";

/// A resource list. A resource that is not listed counts as zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources(BTreeMap<Text, Quantity>);

impl Resources {
    pub fn get(&self, name: &str) -> Quantity {
        self.0.get(name).copied().unwrap_or_default()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn set(&mut self, name: impl Into<Text>, amount: Quantity) {
        self.0.insert(name.into(), amount);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, Quantity)> {
        self.0.iter().map(|(name, amount)| (name, *amount))
    }

    pub fn add(&mut self, other: &Self) {
        self.combine(other, |mine, theirs| mine + theirs);
    }

    /// Takes `other` away, stopping at zero.
    pub fn deduct(&mut self, other: &Self) {
        for (name, amount) in &mut self.0 {
            *amount = (*amount - other.get(name)).max(Quantity::ZERO);
        }
    }

    /// Raises each resource to at least its amount in `other`.
    pub fn raise_to(&mut self, other: &Self) {
        self.combine(other, Quantity::max);
    }

    pub fn fits_in(&self, room: &Self) -> bool {
        self.iter().all(|(name, amount)| amount <= room.get(name))
    }

    fn combine(&mut self, other: &Self, merge: impl Fn(Quantity, Quantity) -> Quantity) {
        for (name, theirs) in other.iter() {
            match self.0.get_mut(name) {
                Some(mine) => *mine = merge(*mine, theirs),
                None => self.set(name.clone(), theirs),
            }
        }
    }
}

impl<N: Into<Text>> FromIterator<(N, Quantity)> for Resources {
    fn from_iter<I: IntoIterator<Item = (N, Quantity)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, amount)| (name.into(), amount)).collect())
    }
}

impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self.iter().map(|(name, amount)| format!("{name}={amount}")).collect();
        f.write_str(&pairs.join(","))
    }
}

/// An amount with its resource, rounded for a sentence: `15.9 CPU`, `6.74Gi memory`.
pub fn describe(name: &str, amount: Quantity) -> String {
    let rounded = |value: f64, places: i32| (value * 10f64.powi(places)).round() / 10f64.powi(places);
    let value = amount.as_f64();
    if name == CPU {
        format!("{} CPU", rounded(value, 3))
    } else if name == MEMORY || name == EPHEMERAL_STORAGE || name.starts_with("hugepages-") {
        let mebibytes = value / f64::from(1 << 20);
        if mebibytes < 1024.0 {
            format!("{}Mi {name}", rounded(mebibytes, 1))
        } else {
            format!("{}Gi {name}", rounded(mebibytes / 1024.0, 2))
        }
    } else {
        format!("{} {name}", rounded(value, 3))
    }
}

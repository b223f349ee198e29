//! Amounts by resource name.

use std::fmt;

use arcstr::literal;

use crate::{Quantity, Text};

pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";
pub const PODS: &str = "pods";
pub const EPHEMERAL_STORAGE: &str = "ephemeral-storage";

/// A resource list. A resource that is not listed counts as zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources {
    /// In the order of their names. A map would take twice the memory for the usual few.
    amounts: Vec<(Text, Quantity)>,
}

impl Resources {
    pub fn get(&self, name: &str) -> Quantity {
        self.position(name).map_or(Quantity::ZERO, |at| self.amounts[at].1)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.position(name).is_ok()
    }

    pub fn set(&mut self, name: impl Into<Text>, amount: Quantity) {
        let name = name.into();
        match self.position(&name) {
            Ok(at) => self.amounts[at].1 = amount,
            Err(at) => self.amounts.insert(at, (name, amount)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.amounts.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, Quantity)> {
        self.amounts.iter().map(|(name, amount)| (name, *amount))
    }

    pub fn add(&mut self, other: &Self) {
        self.combine(other, |mine, theirs| mine + theirs);
    }

    /// Takes `other` away, stopping at zero.
    pub fn deduct(&mut self, other: &Self) {
        for (name, amount) in &mut self.amounts {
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
            match self.position(name) {
                Ok(at) => self.amounts[at].1 = merge(self.amounts[at].1, theirs),
                Err(at) => self.amounts.insert(at, (name.clone(), theirs)),
            }
        }
    }

    /// Where the resource is, or else where it would go.
    fn position(&self, name: &str) -> Result<usize, usize> {
        self.amounts.binary_search_by(|(own, _)| own.as_str().cmp(name))
    }
}

impl<N: Into<Text>> FromIterator<(N, Quantity)> for Resources {
    fn from_iter<I: IntoIterator<Item = (N, Quantity)>>(pairs: I) -> Self {
        let mut amounts: Vec<_> = pairs.into_iter().map(|(name, amount)| (shared_name(name.into()), amount)).collect();
        // Of two amounts with one name, the later stands.
        amounts.reverse();
        amounts.sort_by(|(a, _), (b, _)| a.cmp(b));
        amounts.dedup_by(|(a, _), (b, _)| a == b);
        amounts.shrink_to_fit();
        Self { amounts }
    }
}

/// The name, in a copy that takes no memory if it is one of the usual.
fn shared_name(name: Text) -> Text {
    const USUAL: [Text; 4] = [literal!(CPU), literal!(MEMORY), literal!(PODS), literal!(EPHEMERAL_STORAGE)];
    USUAL.into_iter().find(|usual| *usual == name).unwrap_or(name)
}

impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self.iter().map(|(name, amount)| format!("{name}={amount}")).collect();
        f.write_str(&pairs.join(","))
    }
}

/// Whether the resource is a vendor's, as `nvidia.com/gpu` is, and not one of Kubernetes' own.
pub fn is_extended(name: &str) -> bool {
    name.contains('/')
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_the_same_in_whatever_order_it_is_made_and_a_later_amount_stands() {
        let pairs = [(PODS, 1), ("a.io/gpu", 2), (CPU, 3), (PODS, 4)].map(|(name, n)| (name, Quantity::from_units(n)));
        let (collected, mut set, mut added) = (Resources::from_iter(pairs), Resources::default(), Resources::default());
        pairs.into_iter().for_each(|(name, amount)| set.set(name, amount));
        pairs[1..].iter().rev().for_each(|pair| added.add(&Resources::from_iter([*pair])));
        assert_eq!(collected.to_string(), "a.io/gpu=2,cpu=3,pods=4");
        assert_eq!([&set, &added], [&collected; 2]);
    }
}

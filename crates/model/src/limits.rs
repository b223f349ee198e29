//! Caps on a pool, or on all pools together.

use std::fmt;

use crate::{Choice, Resources, resources};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    /// On summed capacity. A resource that is not listed has no limit.
    pub capacity: Resources,
    pub nodes: Option<u64>,
    pub hourly_cost: Option<f64>,
}

/// What some nodes count for against [`Limits`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    pub capacity: Resources,
    pub nodes: u64,
    pub hourly_cost: f64,
}

/// A limit that an addition would pass, with each amount spelt for a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excess {
    pub limit: String,
    pub used: String,
    pub wanted: String,
}

impl Limits {
    /// Sums of prices carry rounding errors, which must not cost the last node under a limit.
    pub const COST_TOLERANCE: f64 = 1e-9;

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The first limit that `more` would take `used` past. A limit that `more` does not draw on is never in its way.
    pub fn excess(&self, used: &Usage, more: &Usage) -> Option<Excess> {
        fn spelt<T>([limit, used, wanted]: [T; 3], spell: impl Fn(T) -> String) -> Option<Excess> {
            Some(Excess { limit: spell(limit), used: spell(used), wanted: spell(wanted) })
        }
        if let Some(limit) = self.nodes.filter(|&limit| more.nodes > 0 && used.nodes + more.nodes > limit) {
            return spelt([limit, used.nodes, more.nodes], |n| format!("{n} node{}", if n == 1 { "" } else { "s" }));
        }
        for (name, limit) in self.capacity.iter() {
            let (used, wanted) = (used.capacity.get(name), more.capacity.get(name));
            if wanted.milli() > 0 && used + wanted > limit {
                return spelt([limit, used, wanted], |amount| resources::describe(name, amount));
            }
        }
        let total = used.hourly_cost + more.hourly_cost;
        let limit = self.hourly_cost.filter(|limit| more.hourly_cost > 0.0 && total > limit + Self::COST_TOLERANCE)?;
        spelt([limit, used.hourly_cost, more.hourly_cost], |cost| format!("${cost:.4}/h"))
    }
}

impl Usage {
    pub fn add(&mut self, other: &Self) {
        self.capacity.add(&other.capacity);
        self.nodes += other.nodes;
        self.hourly_cost += other.hourly_cost;
    }

    pub fn deduct(&mut self, other: &Self) {
        self.capacity.deduct(&other.capacity);
        self.nodes = self.nodes.saturating_sub(other.nodes);
        self.hourly_cost -= other.hourly_cost;
    }

    /// The most of everything that any of the machines would use.
    pub fn worst_of<'a>(machines: impl IntoIterator<Item = &'a Choice>) -> Self {
        let mut worst = Self::default();
        for Choice { instance_type, offering } in machines {
            worst.capacity.raise_to(&instance_type.capacity);
            (worst.nodes, worst.hourly_cost) = (1, worst.hourly_cost.max(instance_type.offerings[*offering].price));
        }
        worst
    }
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, with {} in use and {} more needed", self.limit, self.used, self.wanted)
    }
}

//! Resources as short integer vectors, over only the dimensions that pending pods ask for.

use std::collections::BTreeSet;

use smallvec::SmallVec;
use tenon_model::{Attachments, PodSpec, Quantity, Resources, Text, resources};

pub type Amounts = SmallVec<i64, 6>;

pub const CPU: usize = 0;
pub const MEMORY: usize = 1;
pub const PODS: usize = 2;
/// CPU, memory and pods come first, whether or not anyone asks for them.
pub const BASIC: usize = 3;

/// Room is capped below needs, so that sums cannot overflow and an absurd request still fits nowhere.
const MOST_ROOM: i64 = 1 << 59;
const MOST_NEED: i64 = 1 << 60;

/// Resources first, then one dimension for each CSI driver whose attachments are counted.
pub struct Dimensions {
    resources: Vec<Text>,
    drivers: Vec<Text>,
}

pub enum Dimension<'a> {
    Resource(&'a Text),
    Driver(&'a Text),
}

impl Dimensions {
    pub fn of<'a>(specs: impl Iterator<Item = &'a PodSpec>) -> Self {
        let basic = [resources::CPU, resources::MEMORY, resources::PODS];
        let (mut others, mut drivers) = (BTreeSet::new(), BTreeSet::new());
        for spec in specs {
            others.extend(spec.requests.iter().map(|(name, _)| name).filter(|name| !basic.contains(&&***name)));
            drivers.extend(spec.attachments.keys());
        }
        Self {
            resources: basic.into_iter().map(Text::from).chain(others.into_iter().cloned()).collect(),
            drivers: drivers.into_iter().cloned().collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.resources.len() + self.drivers.len()
    }

    pub fn get(&self, index: usize) -> Dimension<'_> {
        self.resources
            .get(index)
            .map_or_else(|| Dimension::Driver(&self.drivers[index - self.resources.len()]), Dimension::Resource)
    }

    pub fn zero(&self) -> Amounts {
        std::iter::repeat_n(0, self.len()).collect()
    }

    pub fn need(&self, spec: &PodSpec) -> Amounts {
        self.amounts(&spec.requests, &spec.attachments, 0, MOST_NEED)
    }

    pub fn room(&self, allocatable: &Resources, attach_limits: &Attachments) -> Amounts {
        self.amounts(allocatable, attach_limits, MOST_ROOM, MOST_ROOM)
    }

    pub fn quantity(index: usize, amount: i64) -> Quantity {
        if index == CPU { Quantity::from_milli(amount) } else { Quantity::from_units(amount) }
    }

    /// In the scheduler's own units: millicores, and whole units of everything else.
    fn amounts(&self, listed: &Resources, attachments: &Attachments, unlisted_driver: i64, most: i64) -> Amounts {
        let resources = self.resources.iter().enumerate().map(|(index, name)| {
            let amount = listed.get(name);
            if index == CPU { amount.milli() } else { amount.units() }
        });
        let drivers = self.drivers.iter().map(|driver| attachments.get(driver).map_or(unlisted_driver, |&n| n.into()));
        resources.chain(drivers).map(|amount| amount.clamp(0, most)).collect()
    }
}

pub fn fits(need: &[i64], room: &[i64]) -> bool {
    need.iter().zip(room).all(|(need, room)| need <= room)
}

/// How many times `need` fits in `room`.
pub fn times(need: &[i64], room: &[i64]) -> u32 {
    let each = need.iter().zip(room).filter(|(need, _)| **need > 0).map(|(need, room)| room / need);
    each.min().map_or(u32::MAX, |times| times.clamp(0, u32::MAX.into()) as u32)
}

/// Adds `amounts` `count` times; a negative count takes away.
pub fn add(total: &mut [i64], amounts: &[i64], count: i64) {
    for (total, amount) in total.iter_mut().zip(amounts) {
        *total = total.saturating_add(amount.saturating_mul(count));
    }
}

/// What is left of `room` after `used`, and never less than nothing.
pub fn left(room: &[i64], used: &[i64]) -> Amounts {
    room.iter().zip(used).map(|(room, used)| room.saturating_sub(*used).max(0)).collect()
}

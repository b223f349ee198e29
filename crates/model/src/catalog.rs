//! What can be bought.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::labels::{CAPACITY_TYPE, INSTANCE_TYPE, RESERVED, ZONE};
use crate::{Attachments, Labels, Resources, StockId, Text, Usage};

/// Immutable once built. Catalogs share the types that no mutator has edited.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalog {
    types: Vec<Arc<InstanceType>>,
    keys: BTreeSet<Text>,
    stocks: BTreeMap<StockId, u32>,
}

impl Catalog {
    pub fn new(types: Vec<Arc<InstanceType>>) -> Self {
        let (mut keys, mut stocks) = (BTreeSet::new(), BTreeMap::new());
        for instance_type in &types {
            stocks.extend(instance_type.offerings.iter().filter_map(|own| instance_type.stock_id(own).zip(own.stock)));
            let offered = instance_type.offerings.iter().flat_map(|offering| offering.labels.keys());
            for key in instance_type.labels.keys().chain(offered) {
                if !keys.contains(key) {
                    keys.insert(key.clone());
                }
            }
        }
        Self { types, keys, stocks }
    }

    /// The catalog with other types. It remembers its label keys, so a key stays well-known when its types are dropped.
    pub fn with_types(&self, types: Vec<Arc<InstanceType>>) -> Self {
        Self::with_keys(types, self.keys.iter().cloned())
    }

    /// A catalog that knows `keys` even if none of its types has them.
    pub fn with_keys(types: Vec<Arc<InstanceType>>, keys: impl IntoIterator<Item = Text>) -> Self {
        let mut catalog = Self::new(types);
        catalog.keys.extend(keys);
        catalog
    }

    pub fn without_reservations(self: &Arc<Self>) -> Arc<Self> {
        let is_reserved = |offering: &Offering| *offering.capacity_type == *RESERVED;
        if !self.types.iter().flat_map(|own| &own.offerings).any(is_reserved) {
            return self.clone();
        }
        let mut types = self.types.clone();
        for own in types.iter_mut().filter(|own| own.offerings.iter().any(is_reserved)) {
            Arc::make_mut(own).offerings.retain(|offering| !is_reserved(offering));
        }
        Arc::new(self.with_types(types))
    }

    /// The stock of each reservation that it offers.
    pub fn stocks(&self) -> &BTreeMap<StockId, u32> {
        &self.stocks
    }

    pub fn types(&self) -> &[Arc<InstanceType>] {
        &self.types
    }

    pub fn get(&self, name: &str) -> Option<&Arc<InstanceType>> {
        self.types.iter().find(|instance_type| *instance_type.name == *name)
    }

    /// The label keys that its types and offerings define, beside name, zone and capacity type.
    pub fn keys(&self) -> &BTreeSet<Text> {
        &self.keys
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct InstanceType {
    pub name: Text,
    pub labels: Labels,
    pub capacity: Resources,
    pub allocatable: Resources,
    /// A driver that is not listed has no limit.
    pub attach_limits: Attachments,
    pub specialty: Specialty,
    /// A zone and capacity type appear together at most once, except for reservations with different ids.
    pub offerings: Vec<Offering>,
}

/// Types that are not bought on price alone, in the order in which the planner resorts to them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Specialty {
    #[default]
    Ordinary,
    Burstable,
    Metal,
    /// Has GPUs or the like, whether or not it is metal too.
    Accelerated,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Offering {
    pub zone: Text,
    pub capacity_type: Text,
    /// By the hour.
    pub price: f64,
    /// False while it is sold out.
    pub available: bool,
    /// Labels beyond the type's, and in place of them where the key is the same.
    pub labels: Labels,
    /// For a reservation: how many machines the cluster may have in it, those that it has now included.
    pub stock: Option<u32>,
}

impl InstanceType {
    /// A label of a machine of this type, bought through `offering`.
    pub fn label<'a>(&'a self, offering: &'a Offering, key: &str) -> Option<&'a Text> {
        match key {
            INSTANCE_TYPE => Some(&self.name),
            ZONE => Some(&offering.zone),
            CAPACITY_TYPE => Some(&offering.capacity_type),
            _ => offering.labels.get(key).or_else(|| self.labels.get(key)),
        }
    }

    /// Every label that [`Self::label`] knows.
    pub fn labels_with(&self, offering: &Offering) -> Labels {
        let mut labels = self.labels.clone();
        labels.extend(offering.labels.clone());
        labels.insert(INSTANCE_TYPE.into(), self.name.clone());
        labels.insert(ZONE.into(), offering.zone.clone());
        labels.insert(CAPACITY_TYPE.into(), offering.capacity_type.clone());
        labels
    }

    pub fn offering(&self, zone: &str, capacity_type: &str) -> Option<&Offering> {
        self.offerings.iter().find(|offering| *offering.zone == *zone && *offering.capacity_type == *capacity_type)
    }

    pub fn usage(&self, offering: &Offering) -> Usage {
        Usage { capacity: self.capacity.clone(), nodes: 1, hourly_cost: offering.price }
    }
}

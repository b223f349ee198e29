//! The result of the mutators, with every equal part held once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tenon_model::{Catalog, Choice, InstanceType, Text};

use crate::{OfferingId, Overlaid};

/// What each pool may buy, and what its running nodes are.
#[derive(Clone, Debug, Default)]
pub struct Catalogs {
    pools: BTreeMap<Text, PoolCatalog>,
    conflicts: BTreeMap<Text, Text>,
}

#[derive(Clone, Debug)]
struct PoolCatalog {
    view: Arc<View>,
    /// Offerings that the provider once listed. Nodes bought through them may still be running.
    withdrawn: BTreeMap<OfferingId, Choice>,
}

#[derive(Debug)]
pub(super) struct View {
    for_sale: Arc<Catalog>,
    types: FxHashMap<Text, Edited>,
}

/// A type after the mutators. The sets hold indexes into its offerings.
#[derive(Debug)]
pub(super) struct Edited {
    /// With its excluded offerings too.
    pub whole: Arc<InstanceType>,
    pub excluded: BTreeSet<usize>,
    pub price_overlaid: BTreeSet<usize>,
    pub capacity_overlaid: bool,
}

impl From<Arc<InstanceType>> for Edited {
    fn from(whole: Arc<InstanceType>) -> Self {
        Self { whole, excluded: BTreeSet::new(), price_overlaid: BTreeSet::new(), capacity_overlaid: false }
    }
}

impl View {
    fn find(&self, instance_type: &str, zone: &str, capacity_type: &str) -> Option<(&Edited, usize)> {
        let edited = self.types.get(instance_type)?;
        let mut offerings = edited.whole.offerings.iter();
        Some((edited, offerings.position(|own| *own.zone == *zone && *own.capacity_type == *capacity_type)?))
    }

    fn lists(&self, offering: &OfferingId) -> bool {
        self.find(&offering.instance_type, &offering.zone, &offering.capacity_type).is_some()
    }

    /// Its offerings that `next` no longer lists.
    fn missing_from<'a>(&'a self, next: &'a Self) -> impl Iterator<Item = (OfferingId, Choice)> {
        let unchanged = |own: &Arc<InstanceType>| next.types.get(&own.name).is_some_and(|n| Arc::ptr_eq(&n.whole, own));
        let changed = self.types.values().map(|edited| &edited.whole).filter(move |own| !unchanged(own));
        changed
            .flat_map(|own| (0..own.offerings.len()).map(|offering| Choice { instance_type: own.clone(), offering }))
            .map(|choice| (OfferingId::of(&choice), choice))
            .filter(|(offering, _)| !next.lists(offering))
    }
}

impl Catalogs {
    pub(super) fn new(
        views: impl Iterator<Item = (Text, Arc<View>)>,
        conflicts: BTreeMap<Text, Text>,
        previous: &Self,
    ) -> Self {
        let pools = views.map(|(pool, view)| {
            let mut withdrawn = BTreeMap::new();
            if let Some(before) = previous.pools.get(&pool) {
                withdrawn.clone_from(&before.withdrawn);
                withdrawn.retain(|offering, _| !view.lists(offering));
                withdrawn.extend(before.view.missing_from(&view));
            }
            (pool, PoolCatalog { view, withdrawn })
        });
        Self { pools: pools.collect(), conflicts }
    }

    pub fn for_sale(&self, pool: &str) -> Option<&Arc<Catalog>> {
        Some(&self.pools.get(pool)?.view.for_sale)
    }

    /// What a running node of the pool is, even if a mutator now excludes it or the provider no longer lists it.
    pub fn known(&self, pool: &str, instance_type: &str, zone: &str, capacity_type: &str) -> Option<Choice> {
        let PoolCatalog { view, withdrawn } = self.pools.get(pool)?;
        if let Some((edited, offering)) = view.find(instance_type, zone, capacity_type) {
            return Some(Choice { instance_type: edited.whole.clone(), offering });
        }
        let id =
            OfferingId { instance_type: instance_type.into(), zone: zone.into(), capacity_type: capacity_type.into() };
        withdrawn.get(&id).cloned()
    }

    pub fn overlaid(&self, pool: &str, choice: &Choice) -> Overlaid {
        let id = OfferingId::of(choice);
        let found = self.pools.get(pool).and_then(|own| own.view.find(&id.instance_type, &id.zone, &id.capacity_type));
        found.map_or_else(Overlaid::default, |(edited, offering)| Overlaid {
            price: edited.price_overlaid.contains(&offering),
            capacity: edited.capacity_overlaid,
        })
    }

    /// The overlays that are void, each with the reason.
    pub fn conflicts(&self) -> &BTreeMap<Text, Text> {
        &self.conflicts
    }
}

/// Hands out one `Arc` for equal types, and one for equal catalogs.
#[derive(Default)]
pub(super) struct Sharing {
    types: FxHashMap<Text, Vec<Arc<InstanceType>>>,
    catalogs: Vec<Arc<Catalog>>,
}

impl Sharing {
    pub fn new(previous: &Catalogs) -> Self {
        let mut sharing = Self::default();
        for PoolCatalog { view, .. } in previous.pools.values() {
            if !sharing.catalogs.iter().any(|held| Arc::ptr_eq(held, &view.for_sale)) {
                sharing.catalogs.push(view.for_sale.clone());
                for own in view.for_sale.types() {
                    sharing.instance_type(own.clone());
                }
            }
        }
        sharing
    }

    pub fn view(&mut self, raw: &Arc<Catalog>, edits: impl Iterator<Item = Edited>) -> Arc<View> {
        let (mut for_sale, mut types) = (Vec::new(), FxHashMap::default());
        for (mut edited, raw) in edits.zip(raw.types()) {
            edited.whole = self.instance_type(if Arc::ptr_eq(&edited.whole, raw) || edited.whole == *raw {
                raw.clone()
            } else {
                edited.whole
            });
            if edited.excluded.is_empty() {
                for_sale.push(edited.whole.clone());
            } else if edited.excluded.len() < edited.whole.offerings.len() {
                let mut rest = InstanceType::clone(&edited.whole);
                for &index in edited.excluded.iter().rev() {
                    rest.offerings.remove(index);
                }
                for_sale.push(self.instance_type(Arc::new(rest)));
            }
            types.insert(edited.whole.name.clone(), edited);
        }
        let fresh = if same_types(&for_sale, raw.types()) { raw.clone() } else { Arc::new(raw.with_types(for_sale)) };
        let equal = |held: &Arc<Catalog>| same_types(held.types(), fresh.types()) && held.keys() == fresh.keys();
        let for_sale = held_or_added(&mut self.catalogs, equal, &fresh);
        Arc::new(View { for_sale, types })
    }

    fn instance_type(&mut self, fresh: Arc<InstanceType>) -> Arc<InstanceType> {
        let variants = self.types.entry(fresh.name.clone()).or_default();
        held_or_added(variants, |held| Arc::ptr_eq(held, &fresh) || *held == fresh, &fresh)
    }
}

fn same_types(a: &[Arc<InstanceType>], b: &[Arc<InstanceType>]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| Arc::ptr_eq(a, b))
}

fn held_or_added<T>(all: &mut Vec<Arc<T>>, equal: impl Fn(&Arc<T>) -> bool, fresh: &Arc<T>) -> Arc<T> {
    all.iter().find(|held| equal(held)).cloned().unwrap_or_else(|| {
        all.push(fresh.clone());
        fresh.clone()
    })
}

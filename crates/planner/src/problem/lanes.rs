//! Lanes: sets of machines that every rule treats alike, and that differ only in size and price.

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tenon_model::labels::{self, CAPACITY_TYPE, ZONE};
use tenon_model::{MinValuesPolicy, Specialty};

use super::amounts::{self, Amounts};
use super::offers::Offers;
use super::shelf::Item;
use super::template::Template;
use super::{Problem, SiteId};

pub type LaneId = usize;

pub struct Lane {
    pub template: usize,
    pub weight: u32,
    pub site: SiteId,
    /// Indices into the problem's values.
    pub zone: u32,
    pub capacity_type: u32,
    pub specialty: Specialty,
    /// It is one reservation, alone so that it hides no dearer machine once it is used up.
    pub stocked: bool,
    /// The DaemonSets that run here.
    pub daemons: Vec<usize>,
    pub overhead: Amounts,
    pub offers: Rc<Offers>,
}

/// Pools often have the same machines and DaemonSets, and then share their offers.
pub type SharedOffers = FxHashMap<(usize, Vec<Item>, Amounts, Option<usize>), Rc<Offers>>;

/// Items in sets that are split finer by one property after another.
struct Partition {
    items: Vec<Item>,
    set_of: Vec<u32>,
}

impl Partition {
    fn split(&mut self, property: impl Fn(Item) -> u32) {
        let mut sets: IndexSet<_, FxBuildHasher> = IndexSet::default();
        for (set, &item) in self.set_of.iter_mut().zip(&self.items) {
            *set = sets.insert_full((*set, property(item))).0 as u32;
        }
    }

    fn into_sets(self) -> Vec<Vec<Item>> {
        let mut sets = vec![Vec::new(); self.set_of.iter().max().map_or(0, |&last| last as usize + 1)];
        self.items.into_iter().zip(self.set_of).for_each(|(item, set)| sets[set as usize].push(item));
        sets
    }
}

impl<'a> Problem<'a> {
    /// Adds a template, with its lanes if any pending pod could use it.
    pub(super) fn add_template(
        &mut self,
        mut template: Template<'a>,
        demanded: &FixedBitSet,
        shared: &mut SharedOffers,
    ) {
        let (shelf, allowed) = (template.shelf.clone(), template.allowed());
        let passing: Vec<_> = self.filters.iter().map(|filter| template.passing(&allowed, filter)).collect();
        let first_lane = self.lanes.len();
        if demanded.ones().any(|filter| !passing[filter].is_clear()) {
            let items: Vec<_> = shelf.by_price.iter().copied().filter(|&item| allowed.contains(item)).collect();
            let mut partition = Partition { set_of: vec![0; items.len()], items };
            partition.split(|item| shelf.instance_type(item).specialty as u32);
            if !shelf.catalog.stocks().is_empty() {
                partition.split(|item| shelf.offering(item).stock.map_or(0, |_| item as u32 + 1));
            }
            let keys = self.groups.keys.iter().map(|key| labels::canonical(key)).chain([ZONE, CAPACITY_TYPE]);
            for key in keys.filter(|key| template.machine_decides(key)).collect::<IndexSet<_>>() {
                let column = shelf.column(key);
                partition.split(|item| column.cells[item]);
            }
            let telling = passing.iter().filter(|&items| !items.is_clear() && *items != allowed);
            for items in telling.collect::<IndexSet<_, FxBuildHasher>>() {
                partition.split(|item| items.contains(item).into());
            }
            for items in partition.into_sets() {
                let (lane, id) = (self.lane(&template, &items, &passing, shared), self.lanes.len() as u32);
                template.whereabouts.resize(shelf.len(), None);
                items.iter().for_each(|&item| template.whereabouts[item] = Some((id, None)));
                for (index, offer) in (0..).zip(&lane.offers.all) {
                    template.whereabouts[offer.item] = Some((id, Some(index)));
                }
                self.lanes.push(lane);
            }
        }
        self.lanes_of.push(first_lane..self.lanes.len());
        self.templates.push(template);
    }

    fn lane(
        &mut self,
        template: &Template,
        items: &[Item],
        passing: &[FixedBitSet],
        shared: &mut SharedOffers,
    ) -> Lane {
        let (shelf, pool, sample) = (&template.shelf, template.pool, items[0]);
        let site = self.intern_site(
            |filter, _| passing[filter].contains(sample),
            |key| template.label(sample, key).map(|value| &**value),
        );
        let daemons: Vec<_> =
            (0..self.daemons.len()).filter(|&d| passing[self.daemons[d].filter].contains(sample)).collect();
        let mut overhead = self.dimensions.zero();
        daemons.iter().for_each(|&daemon| amounts::add(&mut overhead, &self.daemons[daemon].need, 1));

        let stocked = shelf.offering(sample).stock.is_some();
        let strict =
            self.snapshot.policy.min_values == MinValuesPolicy::Strict && !pool.min_values.is_empty() && !stocked;
        let min_values = if strict { &pool.min_values[..] } else { &[] };
        let offers = shared
            .entry((Rc::as_ptr(shelf).addr(), items.to_vec(), overhead.clone(), strict.then_some(template.pool_index)))
            .or_insert_with(|| Rc::new(Offers::new(shelf, items, &overhead, min_values)));
        Lane {
            template: self.templates.len(),
            weight: pool.weight,
            site,
            zone: self.intern_value(&shelf.offering(sample).zone),
            capacity_type: self.intern_value(&shelf.offering(sample).capacity_type),
            specialty: shelf.instance_type(sample).specialty,
            stocked,
            daemons,
            overhead,
            offers: offers.clone(),
        }
    }
}

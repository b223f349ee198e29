//! What the limits of each pool, those over all pools, and the stock of each reservation still allow.

use std::collections::BTreeMap;

use tenon_model::{Choice, Launch, Limits, Quantity, Resources, Snapshot, StockId, Text, Usage};

use crate::problem::shelf::Item;
use crate::problem::template::Template;

#[derive(Clone)]
enum Measure {
    Capacity(Text),
    Nodes,
    Cost,
    Stock(StockId),
}

/// Prices are counted in millionths of millionths, so that what is charged can be refunded exactly.
const COST_UNITS: f64 = 1e12;

#[derive(Clone)]
struct Allowance {
    /// `None` for a limit over all pools.
    pool: Option<usize>,
    measure: Measure,
    left: i128,
}

#[derive(Clone)]
pub struct Headroom(Vec<Allowance>);

fn exact(quantity: Quantity) -> i128 {
    // Thousandths run out at about nine petabytes.
    if quantity.milli() == i64::MAX { i128::from(quantity.units()) * 1000 } else { quantity.milli().into() }
}

impl Allowance {
    /// What a node of the pool counts for.
    fn share(&self, pool: Option<usize>, capacity: &Resources, hourly_cost: f64) -> i128 {
        match &self.measure {
            _ if self.pool.is_some() && self.pool != pool => 0,
            Measure::Capacity(name) => exact(capacity.get(name)),
            Measure::Nodes => 1,
            Measure::Cost => (hourly_cost * COST_UNITS).round() as i128,
            // A node that is replaced keeps its place until it is gone, and no fallback is a reservation.
            Measure::Stock(_) => 0,
        }
    }

    fn charge(&self, template: &Template, item: Item) -> i128 {
        let shelf = &template.shelf;
        let (instance_type, offering) = (shelf.instance_type(item), shelf.offering(item));
        match &self.measure {
            Measure::Stock(id) => (instance_type.stock_id(offering).as_ref() == Some(id)).into(),
            _ => self.share(Some(template.pool_index), &instance_type.capacity, offering.price),
        }
    }
}

/// Classes look a reservation up at different times, so the lowest figure stands.
fn stock_left(snapshot: &Snapshot) -> impl Iterator<Item = Allowance> {
    let mut left: BTreeMap<StockId, i128> = BTreeMap::new();
    for (id, &stock) in snapshot.pools.iter().flat_map(|pool| pool.catalog.stocks()) {
        let least = left.entry(id.clone()).or_insert(i128::MAX);
        *least = (*least).min(stock.into());
    }
    if !left.is_empty() {
        for id in snapshot.nodes.iter().flat_map(|node| node.stocks()) {
            left.entry(id).and_modify(|left| *left -= 1);
        }
    }
    left.into_iter().map(|(id, left)| Allowance { pool: None, measure: Measure::Stock(id), left })
}

impl Headroom {
    pub fn of(snapshot: &Snapshot) -> Self {
        let pools =
            snapshot.pools.iter().enumerate().map(|(index, pool)| (Some(index), Some(&*pool.name), &pool.limits));
        let mut allowances = Vec::new();
        for (pool, name, limits) in
            pools.chain([(None, None, &snapshot.limits)]).filter(|(.., limits)| !limits.is_empty())
        {
            let used = snapshot.usage(name);
            let mut allow = |measure, left| allowances.push(Allowance { pool, measure, left });
            for (name, limit) in limits.capacity.iter() {
                allow(Measure::Capacity(name.clone()), exact(limit) - exact(used.capacity.get(name)));
            }
            if let Some(limit) = limits.nodes {
                allow(Measure::Nodes, i128::from(limit) - i128::from(used.nodes));
            }
            if let Some(limit) = limits.hourly_cost {
                allow(Measure::Cost, ((limit - used.hourly_cost + Limits::COST_TOLERANCE / 2.0) * COST_UNITS) as i128);
            }
        }
        allowances.extend(stock_left(snapshot));
        Self(allowances)
    }

    pub fn is_unlimited(&self) -> bool {
        self.0.is_empty()
    }

    pub fn allows(&self, template: &Template, item: Item) -> bool {
        self.allows_swap(template, None, item, 1)
    }

    pub fn is_out_of_stock(&self, template: &Template, item: Item) -> bool {
        let mut stocks = self.0.iter().filter(|allowance| matches!(allowance.measure, Measure::Stock(_)));
        stocks.any(|stock| stock.left <= 0 && stock.charge(template, item) > 0)
    }

    /// Whether `item` may take the place of `held`, using at most one part in `shares` of what is left.
    pub fn allows_swap(&self, template: &Template, held: Option<Item>, item: Item, shares: usize) -> bool {
        self.0.iter().all(|allowance| {
            let more = allowance.charge(template, item) - held.map_or(0, |held| allowance.charge(template, held));
            more <= 0 || more.saturating_mul(shares as i128) <= allowance.left
        })
    }

    /// Frees what an existing node of the pool counts for.
    pub fn release(&mut self, pool: Option<usize>, usage: &Usage) {
        self.0
            .iter_mut()
            .for_each(|allowance| allowance.left += allowance.share(pool, &usage.capacity, usage.hourly_cost));
    }

    /// Charges what the launch's fallbacks may take beyond its first choice.
    pub fn reserve_for(&mut self, template: &Template, launch: &Launch) {
        for allowance in &mut self.0 {
            let share = |machine: &Choice| {
                allowance.share(Some(template.pool_index), &machine.instance_type.capacity, machine.offering().price)
            };
            allowance.left -=
                launch.alternatives.iter().map(share).max().map_or(0, |most| (most - share(&launch.choice)).max(0));
        }
    }

    /// Charges for `count` machines; a negative count refunds.
    pub fn charge(&mut self, template: &Template, item: Item, count: i32) {
        for allowance in &mut self.0 {
            allowance.left = allowance.left.saturating_sub(allowance.charge(template, item) * i128::from(count));
        }
    }
}

//! No reservation may be asked for more machines than it has, whichever of its choices each launch becomes.

use std::collections::BTreeSet;

use tenon_model::{Choice, Launch, Snapshot, StockId};

pub struct Stockroom<'a> {
    snapshot: &'a Snapshot,
    /// One entry for each place that an earlier launch may take.
    promised: Vec<StockId>,
}

impl<'a> Stockroom<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, promised: Vec::new() }
    }

    pub fn draw(&mut self, launch: &Launch) -> Result<(), String> {
        let wanted: BTreeSet<StockId> = launch.machines().filter_map(Choice::stock_id).collect();
        for id in &wanted {
            let figures = self.snapshot.pools.iter().filter_map(|pool| pool.catalog.stocks().get(id));
            let stock = figures.min().map_or(0, |&stock| stock as usize);
            let held = self.snapshot.nodes.iter().filter(|node| node.stocks().any(|own| own == *id)).count();
            let taken = held + self.promised.iter().filter(|own| *own == id).count();
            if taken >= stock {
                return Err(format!("{} could oversubscribe {id}, with {taken} of {stock} taken", launch.name));
            }
        }
        self.promised.extend(wanted);
        Ok(())
    }
}

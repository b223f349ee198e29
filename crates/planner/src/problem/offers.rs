//! The machines of one lane, with the few that are worth packing onto.

use tenon_model::labels::{self, ON_DEMAND, SPOT};
use tenon_model::{MinValues, Text};

use super::amounts::{self, Amounts, BASIC, CPU, PODS};
use super::shelf::{Item, Shelf};
use crate::pack::USUAL_PODS;

/// Spot nodes are sized against a price that this many types meet, since any one of them may be sold out.
const SPOT_TYPES: usize = 3;
/// A type counts as meeting it if it has nearly as much room, and not many more CPUs.
const NEARLY: f64 = 0.9;
const OVERSIZE: f64 = 1.6;
/// However dear its rivals, spot is counted a little below the same type on demand.
const BELOW_ON_DEMAND: f64 = 0.95;

pub struct Offer {
    pub item: Item,
    pub price: f64,
    /// What the packer counts it at. Above `price` for a spot outlier, and for a reservation.
    pub packing_price: f64,
    /// After DaemonSets.
    pub room: Amounts,
    pub available: bool,
}

pub struct Offers {
    /// Cheapest first, without those that cannot hold their DaemonSets.
    pub all: Vec<Offer>,
    /// Available offers that no cheaper one covers, cheapest first.
    pub frontier: Vec<usize>,
}

impl Offers {
    /// `items` are cheapest first and of one capacity type.
    pub fn new(shelf: &Shelf, items: &[Item], overhead: &[i64], min_values: &[MinValues]) -> Self {
        let offer = |&item: &Item| {
            let (instance_type, offering) = (shelf.type_of(item), shelf.offering(item));
            let (price, allocatable) = (offering.price, &shelf.allocatable[instance_type]);
            let room = amounts::left(allocatable, overhead);
            let packing_price = if offering.stock.is_some() { unreserved_price(shelf, item) } else { price };
            let offer = Offer { item, price, packing_price, room, available: offering.available };
            amounts::fits(&overhead[..BASIC], allocatable).then_some(offer)
        };
        let mut offers = Self { all: items.iter().filter_map(offer).collect(), frontier: Vec::new() };
        for (index, offer) in offers.all.iter().enumerate().filter(|(_, offer)| offer.available) {
            let covered = offers.frontier.iter().rev().any(|&kept| amounts::fits(&offer.room, &offers.all[kept].room));
            let substitutes = || offers.holding(&offer.room).map(|(_, other)| other.item);
            if !covered && min_values.iter().all(|wanted| span(shelf, wanted, substitutes()) >= wanted.count) {
                offers.frontier.push(index);
            }
        }
        if items.first().is_some_and(|&item| *shelf.offering(item).capacity_type == *SPOT) {
            offers.discount_outliers(shelf);
        }
        offers
    }

    /// The available offers with room for `need`, cheapest first.
    pub fn holding(&self, need: &[i64]) -> impl Iterator<Item = (usize, &Offer)> {
        self.holding_among(self.all.len(), need)
    }

    /// The same, among the `cheapest` few.
    pub fn holding_among(&self, cheapest: usize, need: &[i64]) -> impl Iterator<Item = (usize, &Offer)> {
        self.all[..cheapest]
            .iter()
            .enumerate()
            .filter(move |(_, offer)| offer.available && amounts::fits(need, &offer.room))
    }

    pub fn frontier(&self) -> impl DoubleEndedIterator<Item = (usize, &Offer)> {
        self.frontier.iter().map(|&index| (index, &self.all[index]))
    }

    pub fn frontier_holds(&self, need: &[i64]) -> bool {
        self.frontier().rev().any(|(_, offer)| amounts::fits(need, &offer.room))
    }

    fn discount_outliers(&mut self, shelf: &Shelf) {
        for index in self.frontier.clone() {
            let own = &self.all[index];
            let mut nearly: Amounts = own.room.iter().map(|&room| (room as f64 * NEARLY) as i64).collect();
            nearly[PODS] = nearly[PODS].min(USUAL_PODS / 2);
            let rivals =
                self.holding(&nearly).filter(|(_, rival)| rival.room[CPU] as f64 <= own.room[CPU] as f64 * OVERSIZE);
            let met = rivals.take(SPOT_TYPES).last().map_or(0.0, |(_, rival)| rival.price);
            let on_demand = shelf.instance_type(own.item).offering(&shelf.offering(own.item).zone, ON_DEMAND);
            let most = on_demand.map_or(f64::MAX, |offering| offering.price * BELOW_ON_DEMAND);
            self.all[index].packing_price = met.min(most).max(own.price);
        }
    }
}

/// What the type costs without a reservation, whose token price would make every pod look worthless.
fn unreserved_price(shelf: &Shelf, item: Item) -> f64 {
    shelf.instance_type(item).offerings.iter().map(|offering| offering.price).fold(0.0, f64::max)
}

/// How many values of the key the items' types have between them, counted no further than is wanted.
pub fn span(shelf: &Shelf, wanted: &MinValues, items: impl Iterator<Item = Item>) -> usize {
    let column = shelf.column(labels::canonical(&wanted.key));
    let mut seen: Vec<&Text> = Vec::new();
    for value in
        items.flat_map(|item| shelf.siblings(item)).filter_map(|item| column.values[column.cells[item] as usize])
    {
        if !seen.contains(&value) {
            seen.push(value);
        }
        if seen.len() >= wanted.count {
            break;
        }
    }
    seen.len()
}

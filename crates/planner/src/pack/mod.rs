//! Packing by price.
//!
//! Each resource is given a price (`prices`), so each pod has a worth. Nodes are then chosen one at a time for the
//! most worth per dollar (`prospect`, `choose`, `fill`), and the most wasteful ones are packed again (`improve`).

mod choose;
mod fill;
mod improve;
mod market;
mod prices;
mod prospect;
mod repeat;
mod style;

use std::borrow::Cow;
use std::collections::BTreeSet;

use fastrand::Rng;

use crate::fleet::{Fleet, HostId};
use crate::problem::amounts::PODS;
use crate::problem::classes::ClassId;
use choose::Round;
use market::{Buyer, Market, Supply};
use prices::Prices;
use style::Style;

/// Kubernetes is tested with this many pods a node, and a larger node takes more with it when it fails.
pub const USUAL_PODS: i64 = 110;
/// The share of the cost that may go on a fleet that is less reckless.
pub const TOLERANCE: f64 = 0.02;

/// Classes that are looked at for one node. It keeps the time linear in the number of classes.
const WINDOW: usize = 320;
/// A class that needs more nodes than this enters the window early.
const MANY_NODES: u32 = 32;
/// Prices are solved again once this share of the pods that they were made for is placed.
const REPRICE_AFTER: f64 = 0.2;
/// A pattern is repeated for one part in this many of the pods that could follow it. Other patterns may need the rest.
const REPEAT_PART: u32 = 3;

/// The work that may go on improving a plan: so much a pod up to a bound, and a little for each pod beyond it.
fn effort(pods: usize) -> usize {
    (pods.saturating_sub(1) * 50_000).min(4_000_000) + pods * 200
}

/// Buys nodes from pools of this weight for the waiting pods of `classes`.
pub fn pack(fleet: &mut Fleet, classes: &[ClassId], weight: u32) {
    // A reservation that is used up may have stood before one of a more special type.
    while pack_from(fleet, classes, weight, Supply::Reservations) {}
    pack_from(fleet, classes, weight, Supply::OpenMarket);
}

/// Returns whether it bought anything.
fn pack_from(fleet: &mut Fleet, classes: &[ClassId], weight: u32, supply: Supply) -> bool {
    let (markets, mut bought) = (Market::divide(fleet, classes, weight, supply), false);
    let pods = |market: &Market| market.buyers.iter().map(|buyer| fleet.waiting[buyer.class] as usize).sum::<usize>();
    let sizes: Vec<usize> = markets.iter().map(pods).collect();
    let all: usize = sizes.iter().sum();
    for (market, size) in markets.iter().zip(sizes) {
        let mut packer = Packer { market, rng: Rng::with_seed(0), work: 0 };
        let hosts = packer.buy_for(fleet, market.buyers.iter().collect(), Style::USUAL, None);
        bought |= !hosts.is_empty();
        packer.improve(fleet, hosts, ((effort(all) / all * size) as f64 * fleet.effort) as usize);
    }
    bought
}

/// By class, what one waiting pod would cost on well-filled nodes of the heaviest pools that can hold it.
/// Reservations count only for a pod that can run nowhere else.
pub fn worths(fleet: &Fleet) -> Vec<f64> {
    let problem = fleet.problem;
    let mut worths = vec![0.0; problem.classes.len()];
    let classes: Vec<ClassId> = (0..worths.len()).collect();
    let weights: BTreeSet<_> = problem.lanes.iter().map(|lane| lane.weight).collect();
    for supply in [Supply::AllReservations, Supply::OpenMarket] {
        for market in weights.iter().flat_map(|&weight| Market::divide(fleet, &classes, weight, supply)) {
            for &Buyer { class, .. } in &market.buyers {
                worths[class] = market.prices.of(&problem.classes[class].need);
            }
        }
    }
    worths
}

struct Packer<'m> {
    market: &'m Market,
    rng: Rng,
    /// Roughly, inner-loop steps so far. Effort is bounded by this and not by the clock, so a snapshot replays.
    work: usize,
}

impl Packer<'_> {
    /// Buys nodes until no buyer can be served.
    ///
    /// With a `budget` it is repacking a few nodes: it keeps the market's prices, and stops once it must overspend.
    fn buy_for(
        &mut self,
        fleet: &mut Fleet,
        mut queue: Vec<&Buyer>,
        mut style: Style,
        budget: Option<f64>,
    ) -> Vec<HostId> {
        if queue.len() > WINDOW {
            self.rng.shuffle(&mut queue);
            queue.sort_by_key(|buyer| buyer.nodes_needed(fleet).saturating_sub(MANY_NODES));
        }
        let (mut hosts, mut window, mut spent) = (Vec::new(), Vec::<&Buyer>::new(), 0.0);
        let (mut prices, mut pods_until_repricing) = (Cow::Borrowed(&self.market.prices), 0.0);
        loop {
            window.retain(|buyer| fleet.waiting[buyer.class] > 0);
            window.extend(queue.drain(queue.len().saturating_sub(WINDOW - window.len())..));
            let demand = market::demand(fleet, window.iter().map(|buyer| buyer.class));
            if window.is_empty() || budget.is_some_and(|budget| spent + prices.of_demand(&demand) * 0.99 > budget) {
                return hosts;
            }
            if budget.is_none() && pods_until_repricing <= 0.0 {
                prices = Cow::Owned(Prices::solve(&self.market.columns, &demand, self.market.most_pods));
                pods_until_repricing = demand[PODS] * REPRICE_AFTER;
            }
            let mut round =
                Round { market: self.market, prices: &prices, style, buyers: &window, demand: &demand, work: 0 };
            let seed = round.most_urgent(fleet);
            let chosen = round.choose(fleet, window[seed], &mut self.rng);
            self.work += round.work + 20 * window.len() + 2000;
            style.whim = false;
            let Some((purchase, tenants)) = chosen else {
                window.swap_remove(seed);
                continue;
            };
            let before = hosts.len();
            hosts.push(fleet.buy(purchase, &tenants));
            let copies = fleet.copies_possible(&tenants) / REPEAT_PART;
            hosts.extend((0..copies).map_while(|_| fleet.repeat(purchase, &tenants)));
            let bought = (hosts.len() - before) as f64;
            spent += bought * fleet.problem.offer(purchase).packing_price;
            pods_until_repricing -= bought * f64::from(tenants.iter().map(|(_, count)| count).sum::<u32>());
        }
    }
}

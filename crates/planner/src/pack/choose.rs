//! Chooses the next node: tries the few most promising machines, and keeps the one that leaves the cheapest rest.

use std::cmp::Reverse;

use fastrand::Rng;

use super::fill::{Candidate, Fill, Load};
use super::market::{Buyer, Market};
use super::prices::{LEAST_PRICE, Prices};
use super::prospect::Prospect;
use super::style::Style;
use crate::fleet::{Fleet, Purchase, Tenants};
use crate::problem::amounts::{self, Amounts, PODS};
use crate::problem::lanes::LaneId;

/// What one more node is expected to waste, as a share of the smallest machine's price.
const WASTE_PER_NODE: f64 = 0.1;
/// A whim goes to machines of up to this many times the worth of all the pods.
const WHIM_REACH: f64 = 1.25;

/// The state of a market just before one node is chosen.
pub struct Round<'a> {
    pub market: &'a Market,
    pub prices: &'a Prices,
    pub style: Style,
    /// At least one, and each has pods waiting.
    pub buyers: &'a [&'a Buyer],
    /// What they need in all.
    pub demand: &'a [f64],
    pub work: usize,
}

/// A machine of a prospect.
type Pick<'a, 'p> = (&'a Prospect<'p>, Purchase);

impl Round<'_> {
    /// The index of the buyer that would be hardest to serve later.
    pub fn most_urgent(&self, fleet: &Fleet) -> usize {
        let urgency = |buyer: &Buyer| {
            let home = &self.market.homes[buyer.home];
            let worth = self.prices.of(&fleet.problem.classes[buyer.class].need);
            (home.specialty, Reverse(home.lanes.len()), buyer.nodes_needed(fleet), buyer.tied, worth.to_bits())
        };
        (0..self.buyers.len()).max_by_key(|&index| urgency(self.buyers[index])).unwrap_or(0)
    }

    /// A node that holds at least one pod of `seed`, if one can be bought.
    pub fn choose(&mut self, fleet: &mut Fleet, seed: &Buyer, rng: &mut Rng) -> Option<(Purchase, Tenants)> {
        let problem = fleet.problem;
        let mut prospects = self.prospects(fleet, seed, rng);
        if self.style.whim {
            prospects
                .iter_mut()
                .for_each(|each| each.candidates.retain(|other| other.id == seed.class || rng.u8(..3) > 0));
        }
        let most_needed = self.buyers.iter().map(|buyer| buyer.nodes_needed(fleet)).max()?;
        let mut picks = self.most_promising(fleet, &prospects, seed, most_needed, rng);
        // The cheapest machine for all that is left ends the plan with one node, however poor its rate.
        let finisher = self.finisher(fleet, &prospects).filter(|_| !self.style.whim);
        picks.extend(finisher.filter(|(_, last)| picks.iter().all(|(_, pick)| pick != last)));
        let try_out =
            |(prospect, purchase)| Some((prospect, self.try_out(fleet, prospect, purchase, seed, most_needed)?));
        let outcomes: Vec<(&Prospect, (Purchase, Load))> = picks.into_iter().filter_map(try_out).collect();

        let price =
            |prospect: &Prospect, purchase| problem.offer(purchase).packing_price.max(LEAST_PRICE) * prospect.handicap;
        let rates = outcomes.iter().map(|(prospect, (purchase, load))| price(prospect, *purchase) / load.worth);
        let rate = rates.fold(f64::MAX, f64::min) + self.style.future_waste;
        let outlooks = outcomes.iter().map(|outcome @ (prospect, (purchase, load))| {
            (price(prospect, *purchase) - load.worth * rate + self.tail_cost(fleet, prospect, load, rate), outcome)
        });
        let (_, (prospect, (purchase, load))) = outlooks.min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some((*purchase, load.tenants(&prospect.candidates)))
    }

    /// A few machines of different sizes that hold the seed, by the worth per dollar that they promise.
    fn most_promising<'a, 'p>(
        &mut self,
        fleet: &Fleet,
        prospects: &'a [Prospect<'p>],
        seed: &Buyer,
        most_needed: u32,
        rng: &mut Rng,
    ) -> Vec<Pick<'a, 'p>> {
        let problem = fleet.problem;
        // Pods that must be apart need many nodes anyway, and those fill best when the other pods are shared out.
        let fair_share = self.prices.of_demand(self.demand) * self.style.share / f64::from(most_needed);
        let mut ranked = Vec::new();
        for prospect in prospects {
            for purchase in fleet.affordable_for(prospect.lane, &problem.classes[seed.class].need) {
                let machine = problem.offer(purchase);
                let filled = (prospect.worth * self.part_held(prospect, &machine.room)).min(fair_share);
                let worth = filled + (prospect.premium - 1.0) * filled.min(prospect.confined_worth);
                let luck = 1.0 + f64::from(self.style.noise) * rng.f64() / 2.0;
                ranked.push((
                    worth * luck / (machine.packing_price.max(LEAST_PRICE) * prospect.handicap),
                    (prospect, purchase),
                ));
            }
        }
        self.work += 12 * ranked.len();
        if self.style.whim {
            let worth = self.prices.of_demand(self.demand);
            ranked.retain(|(_, (_, purchase))| problem.offer(*purchase).packing_price < worth * WHIM_REACH);
            return rng.choice(ranked).map(|(_, pick)| pick).into_iter().collect();
        }
        let mut picks: Vec<Pick> = Vec::new();
        while picks.len() < self.style.trials
            && let Some(&(_, best)) = ranked.iter().max_by(|a, b| a.0.total_cmp(&b.0))
        {
            picks.push(best);
            let price = problem.offer(best.1).packing_price;
            ranked.retain(|(_, (_, other))| {
                let other = problem.offer(*other);
                other.packing_price < price || other.room != problem.offer(best.1).room
            });
        }
        picks
    }

    fn finisher<'a, 'p>(&self, fleet: &Fleet, prospects: &'a [Prospect<'p>]) -> Option<Pick<'a, 'p>> {
        let few_enough = prospects.iter().filter(|prospect| prospect.supply[PODS] <= self.market.most_pods as f64);
        let finishers = few_enough.filter_map(|prospect| {
            let need: Amounts = prospect.supply.iter().map(|&supply| supply as i64).collect();
            Some((prospect, fleet.cheapest_for(prospect.lane, &need)?))
        });
        let rate = |&(prospect, purchase): &Pick| {
            fleet.problem.offer(purchase).packing_price * prospect.handicap / prospect.worth
        };
        finishers.min_by(|a, b| rate(a).total_cmp(&rate(b)))
    }

    /// Fills the machine, and names the cheapest one that holds the result.
    fn try_out<'p>(
        &mut self,
        fleet: &mut Fleet<'p>,
        prospect: &Prospect<'p>,
        purchase: Purchase,
        seed: &Buyer,
        most_needed: u32,
    ) -> Option<(Purchase, Load)> {
        let candidates = &prospect.candidates;
        let mut room = fleet.problem.offer(purchase).room.clone();
        room[PODS] = room[PODS].min(self.market.most_pods);
        let part = self.part_held(prospect, &room).max(1e-9);
        let aim = self.aim(prospect, &room, part);
        let nodes_to_come = (self.prices.of_demand(self.demand) / (part * prospect.worth)).max(most_needed.into());
        let is_due = |candidate: &Candidate| {
            candidate.nodes_needed > 1 && f64::from(candidate.nodes_needed) >= self.style.due * nodes_to_come
        };
        let mut due: Vec<usize> = (0..candidates.len()).filter(|&index| is_due(&candidates[index])).collect();
        due.sort_by_key(|&index| Reverse(candidates[index].nodes_needed));
        let seed = candidates.iter().position(|candidate| candidate.id == seed.class)?;

        let load = fleet.imagine(purchase.lane, |fleet, place| {
            let mut fill = Fill::new(&mut fleet.ledger, place, candidates, room);
            let seeded = fill.insist(seed, 1);
            due.into_iter().for_each(|index| _ = fill.insist(index, u32::MAX));
            fill.top_up(&aim, |candidate| candidate.half);
            if fill.trade_up() {
                fill.top_up(&aim, |candidate| candidate.half);
            }
            fill.top_up(&aim, |candidate| candidate.most);
            self.work += fill.work;
            let load = fill.finish();
            seeded.then_some(load)
        })?;
        Some((fleet.cheapest_for(purchase.lane, &load.used)?, load))
    }

    /// What the pods that the load leaves over will cost beyond their worth at `rate`, since nodes come whole.
    fn tail_cost(&self, fleet: &Fleet, prospect: &Prospect, load: &Load, rate: f64) -> f64 {
        let rest: Amounts = self.demand.iter().zip(&load.used).map(|(&demand, used)| demand as i64 - used).collect();
        if rest[PODS] <= 0 {
            return 0.0;
        }
        let after =
            |(candidate, &count): (&Candidate, &u32)| candidate.nodes_needed - u32::from(count == candidate.most);
        let nodes_needed = prospect.candidates.iter().zip(&load.counts).map(after).max().unwrap_or(0);
        let smallest =
            fleet.problem.lanes[prospect.lane].offers.frontier().next().map_or(0.0, |(_, offer)| offer.packing_price);
        let several = smallest * (1.0 + WASTE_PER_NODE * f64::from(nodes_needed));
        let one_may_do = nodes_needed <= 1 && rest[PODS] <= self.market.most_pods;
        let last = if one_may_do { fleet.cheapest_for(prospect.lane, &rest) } else { None };
        last.map_or(several, |last| several.min(fleet.problem.offer(last).packing_price - self.prices.of(&rest) * rate))
    }
}

impl Fleet<'_> {
    /// The lane's frontier machines that hold `need` and keep the limits.
    pub fn affordable_for(&self, lane: LaneId, need: &[i64]) -> impl Iterator<Item = Purchase> {
        let holding = self.problem.lanes[lane].offers.frontier().filter(|(_, offer)| amounts::fits(need, &offer.room));
        holding.map(move |(offer, _)| Purchase { lane, offer }).filter(|&purchase| self.affords(purchase))
    }

    fn cheapest_for(&self, lane: LaneId, need: &[i64]) -> Option<Purchase> {
        let price = |&purchase: &Purchase| self.problem.offer(purchase).packing_price;
        self.affordable_for(lane, need).min_by(|a, b| price(a).total_cmp(&price(b)))
    }
}

//! The lanes in which the next node could be bought, each with the pods that could go there.

use fastrand::Rng;

use super::TOLERANCE;
use super::choose::Round;
use super::fill::{AXES, Aim, Candidate};
use super::market::Buyer;
use super::prices::{LEAST_PRICE, usable};
use crate::fleet::Fleet;
use crate::ledger::{Judge, Place};
use crate::problem::lanes::LaneId;

/// Lanes whose waiting pods are looked at closely for one node.
const MOST_LANES: usize = 6;
/// How far pods that cannot shop around, and pods that must be apart, go before others of the same shape.
const CONFINED_FAVOUR: f32 = 0.25;
const APART_FAVOUR: f32 = 0.05;
/// By choosing its pods, a node can make do with this much less of a plentiful resource than is typical.
const THRIFT: f64 = 1.3;

pub struct Prospect<'p> {
    pub lane: LaneId,
    /// Dearest first.
    pub candidates: Vec<Candidate<'p>>,
    /// What they need in all, and what that is worth.
    pub supply: Vec<f64>,
    pub worth: f64,
    /// The part of `worth` that is of pods that cannot shop around.
    pub confined_worth: f64,
    /// How much dearer the lane is than the market's best.
    pub premium: f64,
    /// Multiplies prices, to keep the zones even.
    pub handicap: f64,
}

impl Round<'_> {
    /// The most promising lanes in which a node can be bought for `seed`.
    pub fn prospects<'p>(&mut self, fleet: &mut Fleet<'p>, seed: &Buyer, rng: &mut Rng) -> Vec<Prospect<'p>> {
        let problem = fleet.problem;
        let mut yields = vec![0.0; problem.lanes.len()];
        self.market.lanes.iter().for_each(|&lane| yields[lane] = self.yield_of(fleet, lane));
        let best_of = |lanes: &[LaneId]| lanes.iter().map(|&lane| yields[lane]).fold(0.0, f64::max);
        let best = best_of(&self.market.lanes);
        let home_premiums: Vec<f64> = self.market.homes.iter().map(|home| best / best_of(&home.lanes)).collect();

        let home = &self.market.homes[seed.home].lanes;
        let pool = |lane: LaneId| problem.template_of(lane).pool_index;
        let mut fewest = vec![u32::MAX; problem.snapshot.pools.len()];
        home.iter().for_each(|&lane| fewest[pool(lane)] = fewest[pool(lane)].min(fleet.nodes_in_zone(lane)));
        // Only the nodes that move pay a premium, so it may be twice what the fleet can afford.
        let handicap = |lane: LaneId| {
            let nodes = fleet.nodes_in_zone(lane);
            1.0 + 2.0 * TOLERANCE * f64::from(nodes - fewest[pool(lane)]) / f64::from(nodes + 2)
        };
        let mut lanes: Vec<(LaneId, f64)> = home.iter().map(|&lane| (lane, handicap(lane))).collect();
        lanes.sort_by(|a, b| (yields[b.0] / b.1).total_cmp(&(yields[a.0] / a.1)));

        let mut prospects = Vec::new();
        for (lane, handicap) in lanes {
            let seed = &problem.classes[seed.class];
            if prospects.len() == MOST_LANES || fleet.affordable_for(lane, &seed.need).next().is_none() {
                continue;
            }
            fleet.imagine(lane, |fleet, place| {
                if fleet.ledger.room(seed, place, Judge::Quota).is_ok() {
                    let (supply, premium) = (vec![0.0; self.demand.len()], best / yields[lane]);
                    let candidates = Vec::with_capacity(self.buyers.len());
                    let mut prospect =
                        Prospect { lane, candidates, supply, worth: 0.0, confined_worth: 0.0, premium, handicap };
                    self.gather(&mut prospect, fleet, place, &home_premiums, rng);
                    prospects.push(prospect);
                }
            });
        }
        // Among equals, serve the lane with most waiting for it, so that none is left for last with no filler.
        let most = prospects.iter().map(|prospect| prospect.confined_worth).fold(f64::MIN_POSITIVE, f64::max);
        prospects
            .iter_mut()
            .for_each(|prospect| prospect.handicap *= 1.0 + TOLERANCE * (1.0 - prospect.confined_worth / most));
        prospects
    }

    /// The best worth per dollar that the lane's machines give.
    fn yield_of(&self, fleet: &Fleet, lane: LaneId) -> f64 {
        let offers = fleet.problem.lanes[lane].offers.frontier();
        let each = offers.map(|(_, offer)| {
            self.prices.of_room(&offer.room, self.market.most_pods) / offer.packing_price.max(LEAST_PRICE)
        });
        each.fold(f64::MIN_POSITIVE, f64::max)
    }

    fn gather<'p>(
        &mut self,
        prospect: &mut Prospect<'p>,
        fleet: &Fleet<'p>,
        place: Place,
        home_premiums: &[f64],
        rng: &mut Rng,
    ) {
        let problem = fleet.problem;
        let worth_of = |buyer: &Buyer| self.prices.of(&problem.classes[buyer.class].need);
        let largest = self.buyers.iter().map(|buyer| worth_of(buyer)).fold(f64::MIN_POSITIVE, f64::max);
        for &buyer in self.buyers.iter().filter(|buyer| problem.admits(place.site, buyer.class)) {
            let (class, waiting) = (&problem.classes[buyer.class], fleet.waiting[buyer.class]);
            let Ok(most) = fleet.ledger.room(class, place, Judge::Quota).map(|room| room.min(waiting)) else {
                continue;
            };
            // A pod is worth what the cheapest lane open to it would charge.
            let premium = if buyer.tied { prospect.premium } else { home_premiums[buyer.home].min(prospect.premium) };
            let (worth, confined) = (worth_of(buyer), buyer.tied || premium > 1.0 + TOLERANCE);
            prospect.supply.iter_mut().zip(&class.need).for_each(|(sum, &need)| *sum += need as f64 * f64::from(most));
            prospect.worth += worth * f64::from(most);
            prospect.confined_worth += if confined { worth * f64::from(most) } else { 0.0 };
            let favour = 1.0
                + self.style.largest_first * (worth / largest).sqrt() as f32
                + self.style.noise * rng.f32()
                + if buyer.per_node < waiting { APART_FAVOUR } else { 0.0 }
                + if confined { CONFINED_FAVOUR + (premium - 1.0).min(1.0) as f32 } else { 0.0 };
            let (half, nodes_needed) = (most.min(problem.cohort_of(buyer.class).half()), buyer.nodes_needed(fleet));
            prospect.candidates.push(Candidate {
                id: buyer.class,
                class,
                most,
                half,
                worth: worth * premium,
                favour,
                nodes_needed,
            });
        }
        prospect.candidates.sort_by(|a, b| b.worth.total_cmp(&a.worth));
        self.work += 30 * self.buyers.len();
    }

    /// The share of a prospect's supply that a machine would hold at best.
    pub fn part_held(&self, prospect: &Prospect, room: &[i64]) -> f64 {
        let (mut scarce_held, mut scarce_supply, mut part) = (0.0, 0.0, 1.0f64);
        for (dimension, &supply) in prospect.supply.iter().enumerate().filter(|(_, supply)| **supply > 0.0) {
            let (unit, room) = (self.prices.unit[dimension], usable(room, dimension, self.market.most_pods));
            if self.prices.scarce[dimension] {
                scarce_held += unit * room.min(supply);
                scarce_supply += unit * supply;
            } else if room > 0.0 {
                // A machine that is far short of something plentiful, such as pod slots, runs out of that instead.
                part = part.min(THRIFT * room / supply);
            }
        }
        if scarce_held > 0.0 { part.min(scarce_held / scarce_supply) } else { part }
    }

    /// Scarce room is to be used up. Of the rest, the node should take its `part`, so that what it leaves is typical.
    pub fn aim(&self, prospect: &Prospect, room: &[i64], part: f64) -> Aim {
        let mut axes: Vec<(usize, f64, f32)> = (0..room.len())
            .filter(|&dimension| room[dimension] > 0 && prospect.supply[dimension] > 0.0)
            .map(|dimension| match (room[dimension] as f64, prospect.supply[dimension]) {
                (room, supply) if self.prices.scarce[dimension] => (dimension, room.min(supply), 1.0),
                (room, supply) if room < part * supply => (dimension, room, 1.0),
                (_, supply) => (dimension, part * supply, self.style.slack_weight),
            })
            .collect();
        axes.sort_by(|a, b| b.2.total_cmp(&a.2));
        axes.resize(AXES, (0, 1.0, 0.0));
        std::array::from_fn(|axis| axes[axis])
    }
}

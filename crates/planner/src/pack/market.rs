//! Pods and lanes that compete with each other, and so are priced and packed together.

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tenon_model::Specialty;

use super::prices::{Column, Prices};
use super::{TOLERANCE, USUAL_PODS};
use crate::fleet::Fleet;
use crate::problem::Problem;
use crate::problem::amounts::{Amounts, PODS};
use crate::problem::classes::ClassId;
use crate::problem::lanes::LaneId;

/// A class, as a market sees it.
#[derive(Clone)]
pub struct Buyer {
    pub class: ClassId,
    /// An index into the market's homes.
    pub home: usize,
    /// The most of it that one node can take, by its own rules.
    pub per_node: u32,
    /// Its rules tie each pod to a zone or the like, so it cannot shop around.
    pub tied: bool,
}

impl Buyer {
    /// How many nodes its waiting pods need at least.
    pub fn nodes_needed(&self, fleet: &Fleet) -> u32 {
        fleet.waiting[self.class].div_ceil(self.per_node)
    }
}

/// The lanes in which a node may be bought for a class. It may still fill up nodes of other lanes.
#[derive(PartialEq, Eq, Hash, Clone)]
pub struct Home {
    pub specialty: Specialty,
    pub lanes: Vec<LaneId>,
}

type Members = Vec<(Home, Vec<ClassId>)>;

/// Reservations are paid for, so they are filled before anything else is priced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Supply {
    /// Those that have stock left.
    Reservations,
    AllReservations,
    OpenMarket,
}

pub struct Market {
    pub lanes: Vec<LaneId>,
    pub homes: Vec<Home>,
    pub buyers: Vec<Buyer>,
    pub columns: Vec<Column>,
    /// On one node, DaemonSets aside.
    pub most_pods: i64,
    pub prices: Prices,
}

impl Market {
    /// Divides the waiting classes that pools of this weight can serve into markets that share no lane.
    pub fn divide(fleet: &Fleet, classes: &[ClassId], weight: u32, supply: Supply) -> Vec<Self> {
        let problem = fleet.problem;
        let of_weight = (0..problem.lanes.len()).filter(|&lane| problem.lanes[lane].weight == weight);
        let (mut stocked, open): (Vec<LaneId>, Vec<LaneId>) = of_weight.partition(|&lane| problem.lanes[lane].stocked);
        if supply == Supply::Reservations {
            stocked.retain(|&lane| fleet.affordable_for(lane, &problem.dimensions.zero()).next().is_some());
        }
        let tier = if supply == Supply::OpenMarket { &open } else { &stocked };
        if tier.is_empty() {
            return Vec::new();
        }
        let mut by_home: IndexMap<_, Vec<ClassId>, FxBuildHasher> = IndexMap::default();
        for &class in classes.iter().filter(|&&class| fleet.waiting[class] > 0) {
            // Reserved accelerators are kept for the pods that need them.
            let squanders = |own: &Home| {
                supply == Supply::Reservations
                    && own.specialty == Specialty::Accelerated
                    && home(problem, class, &open).is_some_and(|other| other.specialty < own.specialty)
            };
            if let Some(home) = home(problem, class, tier).filter(|home| !squanders(home)) {
                by_home.entry((home, problem.classes[class].rules.filter)).or_default().push(class);
            }
        }
        let in_use: FixedBitSet = by_home.keys().flat_map(|(home, _)| home.lanes.iter().copied()).collect();
        let mut parts: Vec<(FixedBitSet, Members)> = Vec::new();
        for ((home, _), classes) in by_home {
            let mut lanes: FixedBitSet =
                in_use.ones().filter(|&lane| problem.admits(problem.lanes[lane].site, classes[0])).collect();
            let mut members = Vec::new();
            for (other, theirs) in parts.extract_if(.., |(other, _)| !other.is_disjoint(&lanes)).collect::<Vec<_>>() {
                lanes.union_with(&other);
                members.extend(theirs);
            }
            members.push((home, classes));
            parts.push((lanes, members));
        }
        parts.into_iter().map(|(lanes, members)| Self::new(fleet, lanes.ones().collect(), members)).collect()
    }

    fn new(fleet: &Fleet, lanes: Vec<LaneId>, members: Members) -> Self {
        let problem = fleet.problem;
        let (mut homes, mut buyers) = (Vec::new(), Vec::new());
        for (home, classes) in members {
            buyers.extend(classes.into_iter().map(|class| buyer(problem, class, homes.len())));
            homes.push(home);
        }
        let mut cheapest: IndexMap<&Amounts, f64, FxBuildHasher> = IndexMap::default();
        for (_, offer) in lanes.iter().flat_map(|&lane| problem.lanes[lane].offers.frontier()) {
            let price = cheapest.entry(&offer.room).or_insert(offer.packing_price);
            *price = price.min(offer.packing_price);
        }
        let columns: Vec<Column> = cheapest.into_iter().map(|(room, price)| (price, room.clone())).collect();

        let demand = demand(fleet, buyers.iter().map(|buyer| buyer.class));
        let daemons = lanes.iter().map(|&lane| problem.lanes[lane].overhead[PODS]).max().unwrap_or(0);
        let mut most_pods = (USUAL_PODS - daemons).max(1);
        let mut prices = Prices::solve(&columns, &demand, most_pods);
        if prices.scarce[PODS] && demand[PODS] > most_pods as f64 {
            let least = Prices::solve(&columns, &demand, i64::MAX).cost;
            while prices.cost > least * (1.0 + TOLERANCE) && (most_pods as f64) < demand[PODS] {
                most_pods += (most_pods / 4).max(1);
                prices = Prices::solve(&columns, &demand, most_pods);
            }
        }
        Self { lanes, homes, buyers, columns, most_pods, prices }
    }

    pub fn buyers_by_class(&self) -> FxHashMap<ClassId, &Buyer> {
        self.buyers.iter().map(|buyer| (buyer.class, buyer)).collect()
    }
}

/// What the waiting pods of these classes need in all.
pub fn demand(fleet: &Fleet, classes: impl Iterator<Item = ClassId>) -> Vec<f64> {
    let mut demand = vec![0.0; fleet.problem.dimensions.len()];
    for class in classes {
        for (total, &need) in demand.iter_mut().zip(&fleet.problem.classes[class].need) {
            *total += need as f64 * f64::from(fleet.waiting[class]);
        }
    }
    demand
}

/// Special types are for pods that no plainer type can hold.
fn home(problem: &Problem, class: ClassId, tier: &[LaneId]) -> Option<Home> {
    let mut home: Option<Home> = None;
    for &id in tier {
        let lane = &problem.lanes[id];
        let plain_enough = home.as_ref().is_none_or(|home| lane.specialty <= home.specialty);
        if plain_enough && problem.admits(lane.site, class) && lane.offers.frontier_holds(&problem.classes[class].need)
        {
            match &mut home {
                Some(home) if home.specialty == lane.specialty => home.lanes.push(id),
                _ => home = Some(Home { specialty: lane.specialty, lanes: vec![id] }),
            }
        }
    }
    home
}

fn buyer(problem: &Problem, class: ClassId, home: usize) -> Buyer {
    let tied = problem.classes[class].watches().any(|group| !problem.is_by_host(group));
    Buyer { class, home, per_node: problem.most_per_node(class), tied }
}

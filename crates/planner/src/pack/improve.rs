//! Gives up a few wasteful nodes, packs their pods again, and keeps the cheaper result.
//!
//! That one move merges, splits and downsizes. Nodes often come in identical copies, so a gain is repeated on those.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::market::Buyer;
use super::style::Style;
use super::{Packer, TOLERANCE};
use crate::fleet::{Fleet, HostId, Purchase, Tenants};
use crate::problem::classes::ClassId;
use crate::problem::groups::GroupId;

/// Waste below this share of the cost is not worth looking for.
const NEGLIGIBLE: f64 = 0.005;
/// Attempts in a row, for each pattern, that may save nothing.
const PATIENCE: usize = 12;
const MOST_DRAWN: usize = 5;
/// Prices that differ by less than this share are equal.
const HAIR: f64 = 1e-9;

/// Nodes with the same tenants at the same cost.
struct Pattern {
    hosts: Vec<HostId>,
    /// Of one node.
    waste: f64,
}

type PatternKey = (Tenants, u64);
type Patterns = IndexMap<PatternKey, Pattern, FxBuildHasher>;

/// A node that holds more than half of a workload is worth avoiding at a small price.
fn cost(fleet: &Fleet, host: HostId) -> f64 {
    let (problem, host) = (fleet.problem, &fleet.hosts[host]);
    let crowded = host.tenants.iter().any(|&(class, count)| count > problem.cohort_of(class).half());
    let price = host.purchase.map_or(0.0, |purchase| problem.offer(purchase).packing_price);
    if crowded { price * (1.0 + TOLERANCE) } else { price }
}

/// The zones and the like in which these hosts' pods may have been joined by others, and so must stay represented.
fn footholds(fleet: &Fleet, hosts: &[HostId]) -> Vec<(GroupId, u32)> {
    let problem = fleet.problem;
    let of_host = |&host: &HostId| {
        let groups = fleet.hosts[host].tenants.iter().flat_map(|&(class, _)| problem.bonds(class));
        let shared = groups.filter(|&group| !problem.is_by_host(group));
        shared.filter_map(move |group| Some((group, problem.domain_in(group, fleet.hosts[host].site, host)?)))
    };
    hosts.iter().flat_map(of_host).collect()
}

impl Packer<'_> {
    /// Spends up to `effort` more work on these hosts.
    pub(super) fn improve(&mut self, fleet: &mut Fleet, hosts: Vec<HostId>, effort: usize) {
        let problem = fleet.problem;
        let mut patterns = Patterns::default();
        for host in hosts {
            // Pods that must share a node stay as they are.
            if fleet.hosts[host].tenants.iter().all(|&(class, _)| problem.hosts_joined(class).next().is_none()) {
                self.file(fleet, &mut patterns, host);
            }
        }
        // Pods that found no node are not part of any trade.
        let buyers = self.market.buyers_by_class();
        let set_aside: Vec<u32> =
            self.market.buyers.iter().map(|buyer| std::mem::take(&mut fleet.waiting[buyer.class])).collect();
        let (most_work, mut failures) = (self.work + effort, 0);
        while self.work < most_work && failures < PATIENCE * patterns.len().clamp(8, 16) {
            let totals = patterns
                .iter()
                .map(|((_, cost), pattern)| (f64::from_bits(*cost), pattern.waste, pattern.hosts.len() as f64));
            let (cost, waste) =
                totals.fold((0.0, 0.0), |sum, (cost, waste, copies)| (sum.0 + cost * copies, sum.1 + waste * copies));
            if waste <= NEGLIGIBLE * cost {
                break;
            }
            self.work += 8 * patterns.len();
            failures = if self.attempt(fleet, &mut patterns, &buyers) { 0 } else { failures + 1 };
            patterns.retain(|_, pattern| !pattern.hosts.is_empty());
        }
        self.market.buyers.iter().zip(set_aside).for_each(|(buyer, waiting)| fleet.waiting[buyer.class] = waiting);
    }

    /// Returns whether it saved anything.
    fn attempt(&mut self, fleet: &mut Fleet, patterns: &mut Patterns, buyers: &FxHashMap<ClassId, &Buyer>) -> bool {
        let drawn = self.draw(patterns);
        let style = Style::drawn(&mut self.rng);
        let mut classes: Vec<ClassId> = drawn
            .iter()
            .filter_map(|&index| patterns.get_index(index))
            .flat_map(|((tenants, _), _)| tenants)
            .map(|&(class, _)| class)
            .collect();
        classes.sort_unstable();
        classes.dedup();
        let queue = || classes.iter().map(|class| buyers[class]).collect();
        let Some((hosts, saved)) = self.trade(fleet, patterns, &drawn, |packer, fleet, budget| {
            packer.buy_for(fleet, queue(), style, Some(budget))
        }) else {
            return false;
        };
        let models: Vec<(Purchase, Tenants)> = hosts
            .iter()
            .filter_map(|&host| Some((fleet.hosts[host].purchase?, fleet.hosts[host].tenants.clone())))
            .collect();
        let copy = |_: &mut Self, fleet: &mut Fleet, _| {
            models.iter().map_while(|(model, tenants)| fleet.repeat(*model, tenants)).collect()
        };
        while saved && self.trade(fleet, patterns, &drawn, copy).is_some_and(|(_, saved)| saved) {}
        saved
    }

    /// Cancels a node of each drawn pattern and lets `rebuy` replace them. Returns the new nodes, and whether they are
    /// cheaper, unless it had to undo the trade.
    fn trade(
        &mut self,
        fleet: &mut Fleet,
        patterns: &mut Patterns,
        drawn: &[usize],
        rebuy: impl FnOnce(&mut Self, &mut Fleet, f64) -> Vec<HostId>,
    ) -> Option<(Vec<HostId>, bool)> {
        if drawn
            .iter()
            .any(|&index| patterns[index].hosts.len() < drawn.iter().filter(|&&other| other == index).count())
        {
            return None;
        }
        let old: Vec<HostId> = drawn.iter().filter_map(|&index| patterns[index].hosts.pop()).collect();
        let budget: f64 = old.iter().map(|&host| cost(fleet, host)).sum();
        let footholds = footholds(fleet, &old);
        let before: Vec<(Purchase, Tenants)> =
            old.iter().filter_map(|&host| Some((fleet.hosts[host].purchase?, fleet.cancel(host)))).collect();
        let new = rebuy(self, fleet, budget);
        let spent: f64 = new.iter().map(|&host| cost(fleet, host)).sum();
        let complete = before.iter().flat_map(|(_, tenants)| tenants).all(|&(class, _)| fleet.waiting[class] == 0)
            && footholds.iter().all(|&(group, domain)| fleet.ledger.pods[group].get(domain) > 0);
        let saved = spent < budget * (1.0 - HAIR);
        // An equal result is kept too: it changes what later attempts start from.
        if complete && (saved || spent <= budget * (1.0 + HAIR) && new.len() <= old.len()) {
            new.iter().for_each(|&host| self.file(fleet, patterns, host));
            return Some((new, saved));
        }
        new.into_iter().for_each(|host| drop(fleet.cancel(host)));
        for (&index, (purchase, tenants)) in drawn.iter().zip(before) {
            patterns[index].hosts.push(fleet.buy(purchase, &tenants));
        }
        None
    }

    fn file(&mut self, fleet: &Fleet, patterns: &mut Patterns, host: HostId) {
        let (mut tenants, cost) = (fleet.hosts[host].tenants.clone(), cost(fleet, host));
        tenants.sort_unstable();
        self.work += 500 + 50 * tenants.len();
        let waste = (cost - self.market.prices.of(&fleet.problem.need_of(&tenants))).max(0.0);
        patterns.entry((tenants, cost.to_bits())).or_insert(Pattern { hosts: Vec::new(), waste }).hosts.push(host);
    }

    /// The patterns of a few nodes, some drawn by their waste and some by their number.
    fn draw(&mut self, patterns: &Patterns) -> Vec<usize> {
        let mut left: Vec<usize> = patterns.values().map(|pattern| pattern.hosts.len()).collect();
        let mut drawn = Vec::new();
        for _ in 0..self.rng.usize(2..=MOST_DRAWN) {
            let by_waste = drawn.is_empty() || self.rng.bool();
            let weight = |index: usize| left[index] as f64 * if by_waste { patterns[index].waste + HAIR } else { 1.0 };
            let mut ticket = self.rng.f64() * (0..left.len()).map(weight).sum::<f64>();
            let wins = |&index: &usize| {
                ticket -= weight(index);
                ticket < 0.0
            };
            if let Some(index) = (0..left.len()).find(wins) {
                left[index] -= 1;
                drawn.push(index);
            }
        }
        drawn
    }
}

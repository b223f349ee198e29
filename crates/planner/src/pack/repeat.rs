//! Buys a node again with the same pods, which costs far less work than choosing one.

use crate::fleet::{Fleet, HostId, Purchase};
use crate::ledger::Judge;
use crate::problem::classes::ClassId;

impl Fleet<'_> {
    /// How many more nodes with these tenants the waiting pods could fill.
    pub(super) fn copies_possible(&self, tenants: &[(ClassId, u32)]) -> u32 {
        tenants.iter().map(|&(class, count)| self.waiting[class] / count).min().unwrap_or(0)
    }

    /// Buys the same type for the same tenants, in the emptiest zone that costs no more, if the rules still allow it.
    pub(super) fn repeat(&mut self, model: Purchase, tenants: &[(ClassId, u32)]) -> Option<HostId> {
        let problem = self.problem;
        let (template, machine, own) =
            (problem.template_of(model.lane), problem.offer(model), &problem.lanes[model.lane]);
        let siblings = template.shelf.siblings(machine.item).filter_map(|item| template.whereabouts[item]);
        let as_good = |other: &Purchase| {
            let (lane, offer) = (&problem.lanes[other.lane], problem.offer(*other));
            lane.capacity_type == own.capacity_type
                && lane.offers.frontier.contains(&other.offer)
                && offer.packing_price <= machine.packing_price
                && self.affords(*other)
        };
        let mut purchases: Vec<Purchase> = siblings
            .filter_map(|(lane, offer)| Some(Purchase { lane: lane as usize, offer: offer? as usize }))
            .filter(as_good)
            .collect();
        purchases.sort_by_key(|purchase| self.nodes_in_zone(purchase.lane));
        purchases.into_iter().find_map(|purchase| {
            let host = self.buy(purchase, &[]);
            for &(class, count) in tenants {
                if self.room(class, host, Judge::Quota).min(self.waiting[class]) < count {
                    self.cancel(host);
                    return None;
                }
                self.put(class, host, count);
            }
            Some(host)
        })
    }
}

//! The slow, thorough way to place one pod: on any machine at all, or by enlarging a node that is already planned.
//!
//! It serves what the packer leaves: pods at the edge of a limit, pods that must share a node, awkward `minValues`.

use std::cmp::{Ordering, Reverse};

use fixedbitset::FixedBitSet;
use tenon_model::Specialty;

use crate::ceilings::Ceilings;
use crate::fleet::{Fleet, HostId, Purchase};
use crate::ledger::{Judge, Place};
use crate::order::Order;
use crate::pack::USUAL_PODS;
use crate::problem::amounts::{self, Amounts, PODS};
use crate::problem::classes::ClassId;
use crate::problem::lanes::{Lane, LaneId};

/// Planned nodes whose enlargement is priced for one pod.
const MOST_COMPARED: usize = 8;

pub enum Manner<'o, 'p> {
    /// Pods keep to their quotas, and no node grows into a reckless one.
    Usual,
    /// The same, and each pod goes to a node that has none of those that it is an anchor with.
    Anchors,
    /// Pods are added to the end of the order, wherever kube-scheduler would admit them.
    LastResort { order: &'o mut Order<'p>, new_nodes: bool },
}

struct Squeeze<'f, 'o, 'p> {
    fleet: &'f mut Fleet<'p>,
    manner: Manner<'o, 'p>,
    weight: u32,
    ceilings: Ceilings<'p>,
    /// Lanes in which a new node would hold back a pod that is already in the order.
    harmful: FixedBitSet,
}

struct Way {
    /// The node to enlarge, or `None` for a new one.
    host: Option<HostId>,
    purchase: Purchase,
    rank: (Reverse<u32>, Specialty),
    extra_cost: f64,
}

#[derive(PartialEq)]
enum Outcome {
    Placed,
    /// Placing other pods may open a way.
    NotYet,
    NoMachine,
}

impl Way {
    fn compare(&self, other: &Self) -> Ordering {
        self.rank.cmp(&other.rank).then(self.extra_cost.total_cmp(&other.extra_cost))
    }
}

impl<'p> Fleet<'p> {
    /// Places waiting pods of `classes` in pools of at least this weight, until no more can be.
    ///
    /// Within a priority they take turns, so pods that must share nodes arrive together. Returns whether any was placed.
    pub fn squeeze(&mut self, classes: &[ClassId], weight: u32, manner: Manner<'_, 'p>) -> bool {
        let (problem, mut progress) = (self.problem, false);
        let harmful = FixedBitSet::with_capacity(problem.lanes.len());
        let mut squeeze = Squeeze { fleet: self, manner, weight, ceilings: Ceilings::default(), harmful };
        for band in classes.chunk_by(|&a, &b| problem.priority(a) == problem.priority(b)) {
            let (mut active, mut placed) = (band.to_vec(), true);
            while std::mem::take(&mut placed) {
                active.retain(|&class| {
                    let outcome =
                        if squeeze.fleet.waiting[class] > 0 { squeeze.place_one(class) } else { Outcome::NoMachine };
                    placed |= outcome == Outcome::Placed;
                    outcome != Outcome::NoMachine
                });
                progress |= placed;
            }
        }
        progress
    }
}

impl Squeeze<'_, '_, '_> {
    fn judge(&self) -> Judge {
        if matches!(self.manner, Manner::LastResort { .. }) { Judge::Scheduler } else { Judge::Quota }
    }

    fn place_one(&mut self, class: ClassId) -> Outcome {
        let Some(mut ways) = self.ways(class) else { return Outcome::NoMachine };
        let crowding = |way: &Way| (way.host.is_none(), self.fleet.nodes_in_zone(way.purchase.lane));
        ways.sort_by(|a, b| a.compare(b).then_with(|| crowding(a).cmp(&crowding(b))));
        let Some(Way { host, purchase, .. }) =
            ways.into_iter().find(|way| way.host.is_some() || self.is_harmless(way.purchase.lane))
        else {
            let watches_others = self.fleet.problem.classes[class].watches().next().is_some();
            return if watches_others { Outcome::NotYet } else { Outcome::NoMachine };
        };
        if host.is_none_or(|host| self.fleet.hosts[host].purchase != Some(purchase)) {
            self.ceilings.forget();
        }
        let host = host.unwrap_or_else(|| self.fleet.buy(purchase, &[]));
        self.fleet.exchange(host, purchase);
        self.fleet.put(class, host, 1);
        if let Manner::LastResort { order, .. } = &mut self.manner {
            order.steps.push((class, host, 1));
        }
        Outcome::Placed
    }

    fn is_harmless(&mut self, lane: LaneId) -> bool {
        if let Manner::LastResort { order, new_nodes } = &self.manner
            && !self.harmful.contains(lane)
        {
            self.harmful.set(lane, !(*new_nodes && order.survives(self.fleet, lane)));
        }
        !self.harmful.contains(lane)
    }

    /// `None` when the limits leave no machine large enough, whatever other pods do.
    fn ways(&mut self, class: ClassId) -> Option<Vec<Way>> {
        let (problem, weight) = (self.fleet.problem, self.weight);
        let need = &problem.classes[class].need;
        let usable = |lane: &Lane| lane.weight >= weight && problem.admits(lane.site, class);
        let holding = problem.lanes.iter().filter(|lane| usable(lane) && lane.offers.holding(need).next().is_some());
        let plainest = holding.map(|lane| lane.specialty).min()?;
        let templates: Vec<bool> =
            problem.lanes_of.iter().map(|lanes| problem.lanes[lanes.clone()].iter().any(usable)).collect();

        let (mut ways, mut any_machine) = (Vec::new(), false);
        for (host, held) in self.fleet.purchases() {
            let (template, machine) = (problem.lanes[held.lane].template, problem.offer(held));
            if !templates[template] || any_machine && self.is_shut(class, host) {
                continue;
            }
            let mut total = amounts::left(&machine.room, &self.fleet.hosts[host].free);
            amounts::add(&mut total, need, 1);
            if self.ceilings.allow(self.fleet, template, Some(machine.item), &total) {
                any_machine = true;
                let has_room = || amounts::fits(need, &self.fleet.hosts[host].free);
                if ways.len() < MOST_COMPARED || has_room() {
                    ways.extend(self.enlarged(class, host, held, &total, plainest));
                }
                if ways.last().is_some_and(|way: &Way| way.extra_cost == 0.0) {
                    break;
                }
            }
        }
        for (id, lane) in problem.lanes.iter().enumerate() {
            if usable(lane) && self.ceilings.allow(self.fleet, lane.template, None, need) {
                any_machine = true;
                ways.extend(self.new_node(class, id));
            }
        }
        any_machine.then_some(ways)
    }

    /// Whether the pods on the host keep the class out, whatever machine it becomes.
    fn is_shut(&self, id: ClassId, host: HostId) -> bool {
        let (fleet, problem) = (&*self.fleet, self.fleet.problem);
        let has_anchor = |group| problem.is_by_host(group) && fleet.ledger.pods[group].get(host as u32) > 0;
        let pinned =
            |group| fleet.hosts[host].tenants.iter().any(|&(tenant, _)| problem.classes[tenant].counts_in(group));
        let refused = || fleet.ledger.room(&problem.classes[id], fleet.place(host), self.judge()).err();
        matches!(self.manner, Manner::Anchors) && problem.bonds(id).any(has_anchor)
            || problem.admits(fleet.hosts[host].site, id)
                && refused().is_some_and(|refusal| problem.is_by_host(refusal.group()) || pinned(refusal.group()))
    }

    fn new_node(&mut self, id: ClassId, lane: LaneId) -> Option<Way> {
        let (judge, fleet) = (self.judge(), &mut *self.fleet);
        let (class, machines) = (&fleet.problem.classes[id], &fleet.problem.lanes[lane]);
        fleet.imagine(lane, |fleet, place| fleet.ledger.room(class, place, judge)).ok()?;
        let mut purchases = machines.offers.holding(&class.need).map(|(offer, _)| Purchase { lane, offer });
        let purchase = purchases.find(|&purchase| fleet.affords(purchase))?;
        let (rank, extra_cost) = ((Reverse(machines.weight), machines.specialty), fleet.problem.offer(purchase).price);
        fleet.forbidding_min_values(lane, &[(id, 1)]).is_none().then_some(Way {
            host: None,
            purchase,
            rank,
            extra_cost,
        })
    }

    /// `need` is that of the host's pods with one more, and `plainest` the least special type that holds that one.
    fn enlarged(&self, id: ClassId, host: HostId, held: Purchase, need: &Amounts, plainest: Specialty) -> Option<Way> {
        let (fleet, problem, judge) = (&*self.fleet, self.fleet.problem, self.judge());
        let (lane, machine) = (&problem.lanes[held.lane], problem.offer(held));
        if self.is_shut(id, host) || judge == Judge::Quota && need[PODS] + lane.overhead[PODS] > USUAL_PODS {
            return None;
        }
        let mut tenants = fleet.hosts[host].tenants.clone();
        let lanes = fleet.stand_in_lanes(held.lane, &tenants);
        tenants.push((id, 1));
        let way = |other: LaneId| {
            let machines = &problem.lanes[other];
            let place = Place { site: machines.site, host };
            if !problem.admits(machines.site, id) || fleet.ledger.room(&problem.classes[id], place, judge).is_err() {
                return None;
            }
            let within_limits =
                |item| fleet.headroom.allows_swap(problem.template_of(other), Some(machine.item), item, 1);
            let (offer, larger) = machines.offers.holding(need).find(|(_, offer)| within_limits(offer.item))?;
            // Spare room on a special machine is there for anyone, but it grows only for a pod that needs it.
            let sustained =
                machines.specialty != Specialty::Burstable || problem.may_replace(plainest, other, larger, need);
            let is_spare = larger.price <= machine.price && other == held.lane && sustained;
            let specialty = if is_spare { Specialty::Ordinary } else { machines.specialty };
            let allowed = (specialty <= plainest || judge == Judge::Scheduler)
                && fleet.forbidding_min_values(other, &tenants).is_none();
            let (purchase, extra_cost) = (Purchase { lane: other, offer }, (larger.price - machine.price).max(0.0));
            allowed.then_some(Way { host: Some(host), purchase, rank: (Reverse(lane.weight), specialty), extra_cost })
        };
        let moves = |way: &Way| way.purchase.lane != held.lane;
        lanes.into_iter().filter_map(way).min_by(|a, b| a.compare(b).then(moves(a).cmp(&moves(b))))
    }
}

//! The slow, thorough way to place one pod: on any machine at all, or by enlarging a node that is already planned.
//!
//! It serves what the packer leaves: pods at the edge of a limit, pods that must share a node, awkward `minValues`.

use std::cmp::{Ordering, Reverse};

use tenon_model::Specialty;

use crate::ceilings::Ceilings;
use crate::fleet::{Fleet, HostId, Purchase};
use crate::ledger::{Judge, Place};
use crate::order::Order;
use crate::problem::amounts;
use crate::problem::classes::ClassId;
use crate::problem::groups::Key;
use crate::problem::lanes::{Lane, LaneId};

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
    /// With an `order`, pods are added to its end as kube-scheduler would admit them. Without, they keep to quotas.
    /// Within a priority they take turns, so pods that must share nodes arrive together. Returns whether any was placed.
    pub fn squeeze(&mut self, classes: &[ClassId], weight: u32, mut order: Option<&mut Order<'p>>) -> bool {
        let problem = self.problem;
        let priority = |class: ClassId| problem.cohort_of(class).sample.spec.priority;
        let (mut progress, mut ceilings) = (false, Ceilings::default());
        for band in classes.chunk_by(|&a, &b| priority(a) == priority(b)) {
            let mut active: Vec<ClassId> = band.to_vec();
            while !active.is_empty() {
                let mut placed = false;
                active.retain(|&class| {
                    if self.waiting[class] == 0 {
                        return false;
                    }
                    let found = self.squeeze_one(class, weight, order.as_deref_mut(), &mut ceilings);
                    placed |= found == Outcome::Placed;
                    found != Outcome::NoMachine
                });
                progress |= placed;
                if !placed {
                    break;
                }
            }
        }
        progress
    }

    fn squeeze_one(
        &mut self,
        class: ClassId,
        weight: u32,
        order: Option<&mut Order<'p>>,
        ceilings: &mut Ceilings<'p>,
    ) -> Outcome {
        let (problem, judge) = (self.problem, if order.is_some() { Judge::Scheduler } else { Judge::Quota });
        let need = &problem.classes[class].need;
        let usable = |lane: &Lane| lane.weight >= weight && problem.admits(lane.site, class);
        let templates: Vec<bool> =
            problem.lanes_of.iter().map(|lanes| problem.lanes[lanes.clone()].iter().any(usable)).collect();
        let fresh = |&lane: &LaneId| {
            usable(&problem.lanes[lane]) && ceilings.allow(self, problem.lanes[lane].template, None, need)
        };
        let lanes: Vec<LaneId> = (0..problem.lanes.len()).filter(fresh).collect();
        let may_grow = |&(host, held): &(HostId, Purchase)| {
            let (template, machine) = (problem.lanes[held.lane].template, problem.offer(held));
            templates[template] && {
                let mut total = amounts::left(&machine.room, &self.hosts[host].free);
                amounts::add(&mut total, need, 1);
                ceilings.allow(self, template, Some(machine.item), &total)
            }
        };
        let planned: Vec<_> = self.purchases().filter(may_grow).collect();
        if lanes.is_empty() && planned.is_empty() {
            return Outcome::NoMachine;
        }
        let mut ways: Vec<Way> = lanes.iter().filter_map(|&lane| self.new_node(class, lane, judge)).collect();
        ways.extend(planned.into_iter().filter_map(|(host, held)| self.enlarged(class, host, held, judge)));
        let crowding = |way: &Way| (way.host.is_none(), self.nodes_in_zone(way.purchase.lane));
        ways.sort_by(|a, b| a.compare(b).then_with(|| crowding(a).cmp(&crowding(b))));
        let harmless = |way: &Way| {
            way.host.is_some() || order.as_ref().is_none_or(|order| order.survives(self, way.purchase.lane))
        };
        let Some(Way { host, purchase, .. }) = ways.into_iter().find(harmless) else {
            return if problem.classes[class].watches().next().is_some() {
                Outcome::NotYet
            } else {
                Outcome::NoMachine
            };
        };
        if host.is_none_or(|host| self.hosts[host].purchase != Some(purchase)) {
            ceilings.forget();
        }
        let host = host.unwrap_or_else(|| self.buy(purchase, &[]));
        self.exchange(host, purchase);
        self.put(class, host, 1);
        order.into_iter().for_each(|order| order.steps.push((class, host, 1)));
        Outcome::Placed
    }

    fn new_node(&mut self, id: ClassId, lane: LaneId, judge: Judge) -> Option<Way> {
        let (class, machines) = (&self.problem.classes[id], &self.problem.lanes[lane]);
        self.imagine(lane, |fleet, place| fleet.ledger.room(class, place, judge)).ok()?;
        let mut purchases = machines.offers.holding(&class.need).map(|(offer, _)| Purchase { lane, offer });
        let purchase = purchases.find(|&purchase| self.affords(purchase))?;
        let (rank, extra_cost) = ((Reverse(machines.weight), machines.specialty), self.problem.offer(purchase).price);
        self.forbidding_min_values(lane, &[(id, 1)]).is_none().then_some(Way { host: None, purchase, rank, extra_cost })
    }

    fn enlarged(&self, id: ClassId, host: HostId, held: Purchase, judge: Judge) -> Option<Way> {
        let problem = self.problem;
        let (class, lane, machine) = (&problem.classes[id], &problem.lanes[held.lane], problem.offer(held));
        // Whatever machine it becomes, it is the same host.
        if let Err(refusal) = self.ledger.room(class, self.place(host), judge)
            && problem.groups.all[refusal.group()].key == Key::Host
            && problem.groups.all[refusal.group()].scope().is_none()
        {
            return None;
        }
        let mut tenants = self.hosts[host].tenants.clone();
        let lanes = self.stand_in_lanes(held.lane, &tenants);
        tenants.push((id, 1));
        let need = problem.need_of(&tenants);
        let way = |other: LaneId| {
            let machines = &problem.lanes[other];
            let place = Place { site: machines.site, host };
            if !problem.admits(machines.site, id) || self.ledger.room(class, place, judge).is_err() {
                return None;
            }
            let within_limits =
                |item| self.headroom.allows_swap(problem.template_of(other), Some(machine.item), item, 1);
            let (offer, larger) = machines.offers.holding(&need).find(|(_, offer)| within_limits(offer.item))?;
            let purchase = Purchase { lane: other, offer };
            // Spare room on a special machine is there for anyone, but it is not enlarged lightly.
            let specialty = if larger.price <= machine.price && other == held.lane {
                Specialty::Ordinary
            } else {
                machines.specialty
            };
            let way = Way {
                host: Some(host),
                purchase,
                rank: (Reverse(lane.weight), specialty),
                extra_cost: (larger.price - machine.price).max(0.0),
            };
            self.forbidding_min_values(other, &tenants).is_none().then_some(way)
        };
        lanes.into_iter().filter_map(way).min_by(Way::compare)
    }
}

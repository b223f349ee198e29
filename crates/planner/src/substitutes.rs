//! Which other machines could stand in for a new node without any pod noticing.

use tenon_model::{MinValues, MinValuesPolicy, Specialty, resources};

use crate::fleet::{Fleet, HostId, Purchase};
use crate::problem::Problem;
use crate::problem::amounts::CPU;
use crate::problem::classes::ClassId;
use crate::problem::groups::GroupId;
use crate::problem::lanes::LaneId;
use crate::problem::offers::{self, Offer};

/// The share of its vCPUs that a burstable type can keep up, at the low end of what clouds sell.
const SUSTAINED: f64 = 0.2;

impl Problem<'_> {
    /// The lanes of the same template in which these tenants pass their filters and count in the same domains.
    fn like_lanes(&self, own: LaneId, tenants: &[(ClassId, u32)]) -> Vec<LaneId> {
        let counted = |lane: LaneId| {
            self.lanes[lane].daemons.iter().filter(|&&daemon| !self.daemons[daemon].counts_in.is_empty())
        };
        let classes = || tenants.iter().map(|&(class, _)| &self.classes[class]);
        let of_pods = classes().flat_map(|class| class.watches().chain(class.counts_in.iter().copied()));
        let groups: Vec<GroupId> =
            of_pods.chain(counted(own).flat_map(|&daemon| self.daemons[daemon].counts_in.clone())).collect();
        let own_site = self.lanes[own].site;
        let alike = |&other: &LaneId| {
            let site = self.lanes[other].site;
            counted(other).eq(counted(own))
                && (site == own_site
                    || groups.iter().all(|&group| self.domain_in(group, site, 0) == self.domain_in(group, own_site, 0))
                        && tenants.iter().all(|&(class, _)| self.admits(site, class)))
        };
        self.lanes_of[self.lanes[own].template].clone().filter(alike).collect()
    }

    fn same_market(&self, a: LaneId, b: LaneId) -> bool {
        (self.lanes[a].zone, self.lanes[a].capacity_type) == (self.lanes[b].zone, self.lanes[b].capacity_type)
    }

    /// Whether a machine that holds `need` may replace one of this specialty.
    pub fn may_replace(&self, specialty: Specialty, lane: LaneId, offer: &Offer, need: &[i64]) -> bool {
        let (template, lane) = (self.template_of(lane), &self.lanes[lane]);
        let vcpus = || template.shelf.instance_type(offer.item).capacity.get(resources::CPU).milli();
        match lane.specialty {
            Specialty::Ordinary => true,
            own if own == specialty => true,
            Specialty::Burstable => (need[CPU] + lane.overhead[CPU]) as f64 <= SUSTAINED * vcpus() as f64,
            Specialty::Metal | Specialty::Accelerated => false,
        }
    }

    /// The first `minValues` of the lane's pool that these machines fall short of, with how many values they span.
    pub fn short_of_values(&self, lane: LaneId, machines: &[Purchase]) -> Option<(&MinValues, usize)> {
        let template = self.template_of(lane);
        let items = || machines.iter().map(|&purchase| self.offer(purchase).item);
        let mut spans =
            template.pool.min_values.iter().map(|wanted| (wanted, offers::span(&template.shelf, wanted, items())));
        // A reserved machine is certain, and needs no substitutes.
        spans.find(|(wanted, found)| *found < wanted.count).filter(|_| !self.lanes[lane].stocked)
    }
}

impl Fleet<'_> {
    /// Whether spare room on the host is free for the taking. Under `minValues`, a fuller node has fewer substitutes.
    pub fn may_fill(&self, host: HostId) -> bool {
        self.hosts[host].purchase.is_none_or(|bought| self.problem.template_of(bought.lane).pool.min_values.is_empty())
    }

    /// Like lanes whose nodes would bring no new, empty domain into anyone's spread.
    pub fn stand_in_lanes(&self, own: LaneId, tenants: &[(ClassId, u32)]) -> Vec<LaneId> {
        let problem = self.problem;
        let mut lanes = problem.like_lanes(own, tenants);
        lanes.retain(|&other| {
            problem.groups.scopes.iter().zip(&self.ledger.nodes).all(|(scope, nodes)| {
                let domain =
                    |lane: LaneId| problem.domain(scope.key, Some(scope.filter), problem.lanes[lane].site, usize::MAX);
                domain(other).is_none_or(|theirs| domain(own) == Some(theirs) || nodes.get(theirs) > 0)
            })
        });
        lanes
    }

    /// The available machines that could replace `own` in its zone and capacity type, up to a price, cheapest first.
    pub fn substitutes(&self, own: LaneId, lanes: &[LaneId], need: &[i64], dearest: f64) -> Vec<Purchase> {
        let problem = self.problem;
        let mut found = Vec::new();
        for &lane in lanes.iter().filter(|&&lane| problem.same_market(lane, own)) {
            let offers = &problem.lanes[lane].offers;
            let affordable = offers.all.partition_point(|offer| offer.price <= dearest);
            let fit = offers.holding_among(affordable, need);
            let suitable =
                fit.filter(|(_, offer)| problem.may_replace(problem.lanes[own].specialty, lane, offer, need));
            found.extend(suitable.map(|(offer, _)| Purchase { lane, offer }));
        }
        found.sort_by(|&a, &b| problem.offer(a).price.total_cmp(&problem.offer(b).price));
        found
    }

    /// The `minValues` that forbids a node of this lane for these tenants, with how many values there are.
    pub fn forbidding_min_values(&self, lane: LaneId, tenants: &[(ClassId, u32)]) -> Option<(&MinValues, usize)> {
        let problem = self.problem;
        if problem.snapshot.policy.min_values != MinValuesPolicy::Strict
            || problem.template_of(lane).pool.min_values.is_empty()
        {
            return None;
        }
        let machines = self.substitutes(lane, &self.stand_in_lanes(lane, tenants), &problem.need_of(tenants), f64::MAX);
        problem.short_of_values(lane, &machines)
    }
}

//! Turns a planned node into a launch: the machine to ask for, and those that would do instead.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use tenon_model::labels::{self, ALIASES, CAPACITY_TYPE, INSTANCE_TYPE, ZONE};
use tenon_model::{Labels, Launch, MinValuesPolicy, Operator, Requirement, Requirements, Resources, Text};

use crate::fleet::{Fleet, HostId, Purchase};
use crate::problem::Problem;
use crate::problem::amounts::{self, Amounts};
use crate::problem::lanes::LaneId;

/// More types than this do not improve the odds, and clouds limit the size of a request.
const MOST_TYPES: usize = 60;
/// Rather than pay more than this many times the planned price, it is better to plan again.
const DEAREST: f64 = 1.5;

/// How far a claim may stray from its planned machine.
#[derive(Clone, Copy)]
pub struct Latitude {
    /// The launches that share what the limits have left.
    pub shares: usize,
    /// No machine may cost more.
    pub ceiling: f64,
    /// Exactly this many types are wanted, at any price up to the ceiling.
    pub types: Option<usize>,
}

impl Latitude {
    pub fn among(shares: usize) -> Self {
        Self { shares, ceiling: f64::MAX, types: None }
    }
}

/// The machines that one claim may allow.
struct Menu<'f, 'p> {
    fleet: &'f Fleet<'p>,
    own: Purchase,
    lanes: Vec<LaneId>,
    need: Amounts,
    latitude: Latitude,
}

/// The zones and capacity types that a claim leaves open.
type Breadth = (BTreeSet<u32>, BTreeSet<u32>);

impl Fleet<'_> {
    /// Moves each new node to the cheapest machine that no pod could tell from it. Returns whether any moved.
    pub fn downsize(&mut self) -> bool {
        let (problem, mut moved) = (self.problem, false);
        for (host, held) in self.purchases().collect::<Vec<_>>() {
            let (tenants, machine) = (&self.hosts[host].tenants, problem.offer(held));
            let cheaper = self.substitutes(
                held.lane,
                &self.stand_in_lanes(held.lane, tenants),
                &problem.need_of(tenants),
                machine.price,
            );
            let better = |&other: &Purchase| {
                problem.offer(other).price < machine.price
                    && self.headroom.allows_swap(
                        problem.template_of(held.lane),
                        Some(machine.item),
                        problem.offer(other).item,
                        1,
                    )
                    && self.forbidding_min_values(other.lane, tenants).is_none()
            };
            if let Some(better) = cheaper.into_iter().find(better) {
                self.exchange(host, better);
                moved = true;
            }
        }
        moved
    }

    /// Without its name and pods. `aliases` are the label aliases to spell out.
    pub fn launch(&self, host: HostId, own: Purchase, latitude: Latitude, aliases: &[&str]) -> Launch {
        let (problem, tenants) = (self.problem, &self.hosts[host].tenants);
        let (template, item) = (problem.template_of(own.lane), problem.offer(own).item);
        let (pool, shelf) = (template.pool, &template.shelf);
        let menu = Menu {
            fleet: self,
            own,
            lanes: self.stand_in_lanes(own.lane, tenants),
            need: problem.need_of(tenants),
            latitude,
        };
        let (breadth, machines) = menu.widest();

        let mut labels = pool.labels.clone();
        labels.extend(template.custom.clone());
        labels.extend(shelf.instance_type(item).labels_with(shelf.offering(item)));
        let aliased: Labels =
            aliases.iter().filter_map(|&alias| Some((alias.into(), template.label(item, alias)?.clone()))).collect();
        labels.extend(aliased);

        let (mut pod_requests, mut daemon_requests) = (Resources::default(), Resources::default());
        for &(class, count) in tenants {
            let requests = problem.cohort_of(class).sample.spec.requests.iter();
            pod_requests.add(&requests.map(|(name, amount)| (name.clone(), amount * count)).collect());
        }
        problem.lanes[own.lane]
            .daemons
            .iter()
            .for_each(|&daemon| daemon_requests.add(&problem.daemons[daemon].pod.spec.requests));

        let others = machines.iter().filter(|&&machine| machine != own && problem.offer(machine).available);
        Launch {
            name: Text::default(),
            pool: pool.name.clone(),
            choice: shelf.choice(item),
            alternatives: others.map(|&machine| shelf.choice(problem.offer(machine).item)).collect(),
            requirements: menu.requirements(&breadth, &machines),
            custom_labels: template.custom.clone(),
            labels,
            taints: pool.taints_for(&shelf.offering(item).capacity_type).cloned().collect(),
            pods: Vec::new(),
            pod_requests,
            daemon_requests,
            min_values_relaxed: problem.short_of_values(own.lane, &machines).is_some(),
        }
    }
}

impl Problem<'_> {
    fn types_among(&self, machines: &[Purchase]) -> IndexSet<Text> {
        let name = |&machine: &Purchase| {
            self.template_of(machine.lane).shelf.instance_type(self.offer(machine).item).name.clone()
        };
        machines.iter().map(name).collect()
    }
}

/// The label aliases that pending pods and DaemonSets ask for.
pub fn aliases_in_use(problem: &Problem) -> Vec<&'static str> {
    let asked = |alias: &&str| {
        problem.groups.keys.contains(alias)
            || problem.filters.iter().flat_map(|filter| filter.requirements()).any(|each| *each.key == **alias)
    };
    ALIASES.iter().map(|(alias, _)| *alias).filter(asked).collect()
}

impl Menu<'_, '_> {
    /// A claim allows every combination of its types, zones and capacity types, so all of those must do.
    fn widest(&self) -> (Breadth, Vec<Purchase>) {
        let problem = self.fleet.problem;
        let own = &problem.lanes[self.own.lane];
        // If a reservation fails, it is better to plan again than to buy its size at the full price.
        if own.stocked {
            return (([own.zone].into(), [own.capacity_type].into()), vec![self.own]);
        }
        let siblings = || {
            self.siblings(self.own)
                .flatten()
                .filter(|&other| self.will_do(other))
                .map(|other| &problem.lanes[other.lane])
        };
        let zones: BTreeSet<_> =
            siblings().filter(|lane| lane.capacity_type == own.capacity_type).map(|lane| lane.zone).collect();
        let kinds: BTreeSet<_> =
            siblings().filter(|lane| lane.zone == own.zone).map(|lane| lane.capacity_type).collect();
        let (zone, kind) = (BTreeSet::from([own.zone]), BTreeSet::from([own.capacity_type]));

        let wants_values = !problem.template_of(self.own.lane).pool.min_values.is_empty();
        let Latitude { ceiling, types: wanted, .. } = self.latitude;
        let usual =
            if wanted.is_some() { ceiling } else { ceiling.min(problem.offer(self.own).packing_price * DEAREST) };
        let types =
            self.fleet.substitutes(self.own.lane, &self.lanes, &self.need, if wants_values { ceiling } else { usual });
        let strict = problem.snapshot.policy.min_values == MinValuesPolicy::Strict;
        for breadth in IndexSet::from([(zones.clone(), kinds.clone()), (zone.clone(), kinds), (zones, kind.clone())]) {
            let machines = self.machines(&breadth, &types, usual);
            let enough = wanted.is_none_or(|wanted| problem.types_among(&machines).len() >= wanted);
            if enough
                && machines.contains(&self.own)
                && (!strict || problem.short_of_values(self.own.lane, &machines).is_none())
            {
                return (breadth, machines);
            }
        }
        let breadth = (zone, kind);
        let machines = self.machines(&breadth, &types, usual);
        (breadth, machines)
    }

    /// The offerings, within the breadth, of the types that will do all across it. Cheapest first.
    fn machines(&self, breadth: &Breadth, types: &[Purchase], usual: f64) -> Vec<Purchase> {
        let problem = self.fleet.problem;
        let (mut machines, mut listed): (Vec<Purchase>, _) = (Vec::new(), 0);
        for &sample in std::iter::once(&self.own).chain(types.iter().filter(|&&other| other != self.own)) {
            let enough = listed > 0
                && (listed >= self.latitude.types.unwrap_or(MOST_TYPES) || problem.offer(sample).price > usual);
            let span = |machines: &[Purchase]| {
                problem.short_of_values(self.own.lane, machines).map(|(wanted, found)| (wanted.key.clone(), found))
            };
            let short = if enough { span(&machines) } else { None };
            if enough && short.is_none() {
                break;
            }
            let before = machines.len();
            let within = self.siblings_within(sample, breadth);
            let all_do = within
                .into_iter()
                .all(|other| other.filter(|&other| self.will_do(other)).map(|other| machines.push(other)).is_some());
            // Past the usual limits, a type is listed only for the value that it adds.
            if all_do && (!enough || span(&machines) != short) {
                listed += 1;
            } else {
                machines.truncate(before);
            }
        }
        machines.sort_by(|&a, &b| problem.offer(a).price.total_cmp(&problem.offer(b).price));
        machines
    }

    /// The pool's offerings of the same type. `None` stands for one that cannot hold its DaemonSets.
    fn siblings(&self, of: Purchase) -> impl Iterator<Item = Option<Purchase>> {
        self.siblings_in(of, |_| true)
    }

    fn siblings_within(&self, of: Purchase, (zones, kinds): &Breadth) -> impl Iterator<Item = Option<Purchase>> {
        let lanes = &self.fleet.problem.lanes;
        self.siblings_in(of, |lane| zones.contains(&lanes[lane].zone) && kinds.contains(&lanes[lane].capacity_type))
    }

    fn siblings_in(&self, of: Purchase, wanted: impl Fn(LaneId) -> bool) -> impl Iterator<Item = Option<Purchase>> {
        let problem = self.fleet.problem;
        let template = problem.template_of(of.lane);
        let whereabouts = template.shelf.siblings(problem.offer(of).item).filter_map(|item| template.whereabouts[item]);
        whereabouts
            .filter(move |&(lane, _)| wanted(lane as usize))
            .map(|(lane, offer)| Some(Purchase { lane: lane as usize, offer: offer? as usize }))
    }

    fn will_do(&self, other: Purchase) -> bool {
        let problem = self.fleet.problem;
        let (machine, held) = (problem.offer(other), problem.offer(self.own).item);
        self.lanes.contains(&other.lane)
            && !problem.lanes[other.lane].stocked
            && machine.price <= self.latitude.ceiling
            && amounts::fits(&self.need, &machine.room)
            && self.fleet.headroom.allows_swap(
                problem.template_of(other.lane),
                Some(held),
                machine.item,
                self.latitude.shares,
            )
    }

    fn requirements(&self, (zones, kinds): &Breadth, machines: &[Purchase]) -> Requirements {
        let problem = self.fleet.problem;
        let template = problem.template_of(self.own.lane);
        let types = problem.types_among(machines);
        let named = |key, values: &BTreeSet<u32>| {
            Requirement::new(key, Operator::In, values.iter().map(|&value| problem.values[value as usize].clone()))
        };
        let mut narrowed =
            vec![Requirement::new(INSTANCE_TYPE, Operator::In, types), named(ZONE, zones), named(CAPACITY_TYPE, kinds)];
        narrowed.extend(template.custom.iter().map(|(key, value)| Requirement::equals(key.clone(), value.clone())));
        if problem.lanes[self.own.lane].stocked {
            let id = labels::reservation(&template.shelf.offering(problem.offer(self.own).item).labels);
            narrowed.extend(id.map(|(key, id)| Requirement::equals(key.clone(), id.clone())));
        }
        let kept = template.pool.requirements.iter().filter(|own| narrowed.iter().all(|narrow| narrow.key != own.key));
        kept.cloned().collect::<Vec<_>>().into_iter().chain(narrowed).collect()
    }
}

//! The plan while it is being made: nodes, who is on them, and who still waits.

use rustc_hash::FxHashMap;
use tenon_model::{Node, NodeState, labels};

use crate::headroom::Headroom;
use crate::ledger::{Judge, Ledger, Place, Tally};
use crate::problem::amounts::{self, Amounts};
use crate::problem::classes::{self, ClassId};
use crate::problem::lanes::LaneId;
use crate::problem::offers::Offer;
use crate::problem::{Problem, SiteId};

/// The snapshot's nodes come first, in its order.
pub type HostId = usize;
pub type Tenants = Vec<(ClassId, u32)>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Purchase {
    pub lane: LaneId,
    /// An index into the lane's offers.
    pub offer: usize,
}

#[derive(Clone)]
pub struct Host {
    pub site: SiteId,
    pub free: Amounts,
    /// Pending pods only.
    pub tenants: Tenants,
    /// `None` for an existing node, and for a new one that was given up.
    pub purchase: Option<Purchase>,
}

#[derive(Clone)]
pub struct Fleet<'p> {
    pub problem: &'p Problem<'p>,
    pub hosts: Vec<Host>,
    /// Pods without a node, by class.
    pub waiting: Vec<u32>,
    pub ledger: Ledger<'p>,
    pub headroom: Headroom,
    /// Existing nodes whose room may be used: those that take pods now, and those that soon will.
    pub open: Vec<HostId>,
    pub arriving: Vec<HostId>,
    /// The share of its usual effort that the packer spends on improving a result.
    pub effort: f64,
    /// Each pool's nodes, old and new, by zone.
    zones: Vec<Tally>,
    vacant: Vec<HostId>,
}

impl Problem<'_> {
    pub fn offer(&self, purchase: Purchase) -> &Offer {
        &self.lanes[purchase.lane].offers.all[purchase.offer]
    }

    pub fn need_of(&self, tenants: &[(ClassId, u32)]) -> Amounts {
        let mut need = self.dimensions.zero();
        tenants.iter().for_each(|&(class, count)| amounts::add(&mut need, &self.classes[class].need, count.into()));
        need
    }
}

impl<'p> Fleet<'p> {
    pub fn new(problem: &'p Problem<'p>) -> Self {
        let mut waiting = vec![0; problem.classes.len()];
        problem.cohorts.iter().for_each(|cohort| waiting[cohort.wishful] = cohort.pods.len() as u32);
        let nodes = &problem.snapshot.nodes;
        let in_state = |state| (0..nodes.len()).filter(|&host| nodes[host].state == state).collect();
        let mut fleet = Self {
            problem,
            hosts: Vec::new(),
            waiting,
            ledger: Ledger::new(problem),
            headroom: Headroom::of(problem.snapshot),
            open: in_state(NodeState::Open),
            arriving: in_state(NodeState::Arriving),
            effort: 1.0,
            zones: vec![Tally::default(); problem.snapshot.pools.len()],
            vacant: Vec::new(),
        };
        let mut residents = FxHashMap::default();
        for (host, (node, &site)) in problem.snapshot.nodes.iter().zip(&problem.node_sites).enumerate() {
            let mut used = problem.dimensions.zero();
            if node.state != NodeState::Leaving {
                let place = Place { site, host };
                for pod in &node.pods {
                    let (need, groups) =
                        residents.entry((classes::address(pod), pod.terminating)).or_insert_with(|| {
                            (problem.dimensions.need(&pod.spec), problem.groups.membership(pod).counts_in)
                        });
                    amounts::add(&mut used, need, 1);
                    fleet.ledger.count_pods(groups, place, 1);
                }
                let due = daemons_due(problem, node, site);
                due.iter().for_each(|&daemon| amounts::add(&mut used, &problem.daemons[daemon].need, 1));
                fleet.ledger.count_node(place, &due, 1);
                let pool = problem.snapshot.pools.iter().position(|pool| Some(&pool.name) == node.pool.as_ref());
                let zone = node.label(labels::ZONE).and_then(|zone| problem.values.get_index_of(zone));
                if let Some((pool, zone)) = pool.zip(zone) {
                    fleet.zones[pool].add(zone as u32, 1);
                }
            }
            let free = amounts::left(&problem.dimensions.room(&node.allocatable, &node.attach_limits), &used);
            fleet.hosts.push(Host { site, free, tenants: Vec::new(), purchase: None });
        }
        fleet
    }

    pub fn place(&self, host: HostId) -> Place {
        Place { site: self.hosts[host].site, host }
    }

    /// How many nodes the lane's pool has in the lane's zone.
    pub fn nodes_in_zone(&self, lane: LaneId) -> u32 {
        self.zones[self.problem.template_of(lane).pool_index].get(self.problem.lanes[lane].zone)
    }

    /// The new nodes.
    pub fn purchases(&self) -> impl Iterator<Item = (HostId, Purchase)> {
        let new = self.hosts.iter().enumerate().skip(self.problem.snapshot.nodes.len());
        new.filter_map(|(id, host)| Some((id, host.purchase?)))
    }

    /// Runs `trial` with an empty node of the lane in the ledger. The trial must leave the ledger as it found it.
    pub fn imagine<T>(&mut self, lane: LaneId, trial: impl FnOnce(&mut Self, Place) -> T) -> T {
        let lane = &self.problem.lanes[lane];
        let place = Place { site: lane.site, host: self.hosts.len() };
        self.ledger.count_node(place, &lane.daemons, 1);
        let outcome = trial(self, place);
        self.ledger.count_node(place, &lane.daemons, -1);
        outcome
    }

    pub fn affords(&self, purchase: Purchase) -> bool {
        self.headroom.allows(self.problem.template_of(purchase.lane), self.problem.offer(purchase).item)
    }

    pub fn buy(&mut self, purchase: Purchase, tenants: &[(ClassId, u32)]) -> HostId {
        let (site, free) = (self.problem.lanes[purchase.lane].site, self.problem.offer(purchase).room.clone());
        let host = Host { site, free, tenants: Vec::new(), purchase: Some(purchase) };
        let id = self.vacant.pop().unwrap_or(self.hosts.len());
        match self.hosts.get_mut(id) {
            Some(vacant) => *vacant = host,
            None => self.hosts.push(host),
        }
        self.account(id, purchase, 1);
        tenants.iter().for_each(|&(class, count)| self.put(class, id, count));
        id
    }

    /// Gives up a new node, whose pods wait again. The next purchase takes its number.
    pub fn cancel(&mut self, host: HostId) -> Tenants {
        let tenants = std::mem::take(&mut self.hosts[host].tenants);
        tenants.iter().for_each(|&(class, count)| self.shift(class, host, -(count as i32)));
        if let Some(purchase) = self.hosts[host].purchase.take() {
            self.account(host, purchase, -1);
            self.vacant.push(host);
        }
        tenants
    }

    /// Moves a new node's pods to another machine.
    pub fn exchange(&mut self, host: HostId, purchase: Purchase) {
        if self.hosts[host].purchase != Some(purchase) {
            let tenants = self.cancel(host);
            self.buy(purchase, &tenants);
        }
    }

    /// How many more pods of the class may go on the host, whether or not that many wait.
    pub fn room(&self, class: ClassId, host: HostId, judge: Judge) -> u32 {
        let (rules, free) = (&self.problem.classes[class], &self.hosts[host].free);
        if !amounts::fits(&rules.need, free) || !self.problem.admits(self.hosts[host].site, class) {
            return 0;
        }
        self.ledger.room(rules, self.place(host), judge).map_or(0, |room| room.min(amounts::times(&rules.need, free)))
    }

    pub fn put(&mut self, class: ClassId, host: HostId, count: u32) {
        self.shift(class, host, count as i32);
        let tenants = &mut self.hosts[host].tenants;
        match tenants.iter_mut().find(|(tenant, _)| *tenant == class) {
            Some((_, held)) => *held += count,
            None => tenants.push((class, count)),
        }
    }

    pub fn take(&mut self, class: ClassId, host: HostId, count: u32) {
        self.shift(class, host, -(count as i32));
        self.hosts[host].tenants.retain_mut(|(tenant, held)| {
            *held -= if *tenant == class { count } else { 0 };
            *held > 0
        });
    }

    fn shift(&mut self, id: ClassId, host: HostId, change: i32) {
        let class = &self.problem.classes[id];
        self.waiting[id] = self.waiting[id].saturating_add_signed(-change);
        amounts::add(&mut self.hosts[host].free, &class.need, (-change).into());
        self.ledger.count_pods(&class.counts_in, self.place(host), change);
    }

    fn account(&mut self, host: HostId, purchase: Purchase, change: i32) {
        let problem = self.problem;
        let lane = &problem.lanes[purchase.lane];
        self.ledger.count_node(self.place(host), &lane.daemons, change);
        self.headroom.charge(problem.template_of(purchase.lane), problem.offer(purchase).item, change);
        self.zones[problem.template_of(purchase.lane).pool_index].add(lane.zone, change);
    }
}

/// The DaemonSets whose pods belong on the node and have not landed yet.
fn daemons_due(problem: &Problem, node: &Node, site: SiteId) -> Vec<usize> {
    let landed: Vec<_> = node.pods.iter().filter_map(|pod| Some((&pod.id.namespace, pod.daemon_set()?))).collect();
    let due = |&index: &usize| {
        let daemon = &problem.daemons[index];
        problem.sites[site].filters.contains(daemon.filter)
            && !landed.contains(&(&daemon.pod.id.namespace, &daemon.pod.id.name))
    };
    if node.takes_pods() { (0..problem.daemons.len()).filter(due).collect() } else { Vec::new() }
}

//! Finds an order in which kube-scheduler would admit the planned pods, and takes back those that have none.

use std::collections::VecDeque;

use fastrand::Rng;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::fleet::{Fleet, HostId, Purchase};
use crate::ledger::{Judge, Ledger, Place};
use crate::problem::SiteId;
use crate::problem::classes::ClassId;
use crate::problem::lanes::LaneId;

/// Pods of a cohort's plain class that go to a host, one after the other.
pub type Step = (ClassId, HostId, u32);

/// Other orders are tried this often, and less for plans so long that it would take more steps than this.
const MOST_SHUFFLES: usize = 24;
const SHUFFLED_STEPS: usize = 20_000;
const RANDOM_SWEEPS: usize = 32;

struct Replay<'f, 'p> {
    fleet: &'f Fleet<'p>,
    ledger: Ledger<'p>,
    /// Planned pods that are not in order yet.
    left: FxHashMap<(ClassId, HostId), u32>,
    steps: Vec<Step>,
}

/// The hosts at which a class has pods left, by site: hosts of one site are admitted or refused together.
type Queues = IndexMap<SiteId, VecDeque<HostId>, FxBuildHasher>;

#[derive(Clone)]
pub struct Order<'p> {
    /// What kube-scheduler binds to open nodes before any new node exists, and the ledger after that.
    settled: Vec<Step>,
    start: Ledger<'p>,
    /// The rest, with every new node in place.
    pub steps: Vec<Step>,
}

impl<'p> Order<'p> {
    pub fn after(settled: Vec<Step>, fleet: &Fleet<'p>) -> Self {
        Self { settled, start: fleet.ledger.clone(), steps: Vec::new() }
    }

    pub fn into_steps(self) -> Vec<Step> {
        [self.settled, self.steps].concat()
    }

    fn ledger_with_new_nodes(&self, fleet: &Fleet) -> Ledger<'p> {
        let mut ledger = self.start.clone();
        for (host, purchase) in fleet.purchases() {
            ledger.count_node(fleet.place(host), &fleet.problem.lanes[purchase.lane].daemons, 1);
        }
        ledger
    }

    /// Whether every step could still be taken with one more node: its empty domain might hold a spread back.
    pub fn survives(&self, fleet: &Fleet, lane: LaneId) -> bool {
        let (problem, lane) = (fleet.problem, &fleet.problem.lanes[lane]);
        let mut ledger = self.ledger_with_new_nodes(fleet);
        ledger.count_node(Place { site: lane.site, host: fleet.hosts.len() }, &lane.daemons, 1);
        self.steps.iter().all(|&(class, host, count)| {
            (0..count).all(|_| {
                let admitted = ledger.room(&problem.classes[class], fleet.place(host), Judge::Scheduler).is_ok();
                ledger.count_pods(&problem.classes[class].counts_in, fleet.place(host), 1);
                admitted
            })
        })
    }
}

impl<'p> Fleet<'p> {
    /// Puts the planned pods in order. Those that have no place in any order that it finds are waiting again.
    pub fn put_in_order(&mut self, order: &mut Order<'p>) {
        // Taking pods back can empty a node, and so change what the others are judged against.
        loop {
            let too_narrow = |&(host, purchase): &(HostId, Purchase)| {
                self.forbidding_min_values(purchase.lane, &self.hosts[host].tenants).is_some()
            };
            let mut stuck = Vec::new();
            for (host, _) in self.purchases().filter(too_narrow) {
                stuck.extend(
                    self.hosts[host]
                        .tenants
                        .iter()
                        .map(|&(class, count)| (self.problem.cohort_of(class).plain, host, count)),
                );
            }
            if stuck.is_empty() {
                (order.steps, stuck) = self.best_replay(order);
            }
            if stuck.is_empty() {
                return;
            }
            stuck.into_iter().for_each(|(class, host, count)| self.take_back(class, host, count));
        }
    }

    fn best_replay(&self, order: &Order<'p>) -> (Vec<Step>, Vec<Step>) {
        let (mut steps, mut stuck) = self.replay(order, None);
        // Rules that interlock can lead one order into a dead end that another avoids.
        let mut rng = Rng::with_seed(0);
        for _ in 0..MOST_SHUFFLES.min(SHUFFLED_STEPS / (steps.len() + stuck.len() + 1)) {
            if stuck.is_empty() {
                break;
            }
            let pods = |steps: &[Step]| steps.iter().map(|(.., count)| count).sum::<u32>();
            let other = self.replay(order, Some(&mut rng));
            if pods(&other.1) < pods(&stuck) {
                (steps, stuck) = other;
            }
        }
        (steps, stuck)
    }

    /// Returns the steps that can be taken, and the pods that are left. Without `rng` it keeps to the order so far.
    fn replay(&self, order: &Order<'p>, rng: Option<&mut Rng>) -> (Vec<Step>, Vec<Step>) {
        let (problem, ledger) = (self.problem, order.ledger_with_new_nodes(self));
        let mut replay = Replay { fleet: self, ledger, left: FxHashMap::default(), steps: Vec::new() };
        let mut queues: IndexMap<ClassId, Queues, FxBuildHasher> = IndexMap::default();
        for (id, host) in self.hosts.iter().enumerate() {
            for &(class, count) in &host.tenants {
                let plain = problem.cohort_of(class).plain;
                *replay.left.entry((plain, id)).or_default() += count;
                queues.entry(plain).or_default().entry(host.site).or_default().push_back(id);
            }
        }
        for &(class, host, count) in &order.settled {
            replay.left.entry((class, host)).and_modify(|left| *left = left.saturating_sub(count));
        }
        match rng {
            Some(rng) => replay.admit_at_random(rng),
            None => order.steps.iter().for_each(|&(class, host, count)| _ = replay.admit(class, host, count)),
        }

        // Pods that no count can hold up go last: a spread that selects them is easier to keep without them.
        let (mut choosy, easy): (Vec<_>, Vec<_>) = queues.into_iter().partition(|(class, _)| {
            let rules = &problem.classes[*class].rules;
            !rules.spreads.is_empty() || !rules.joins.is_empty()
        });
        replay.drain(&mut choosy);
        choosy.extend(easy);
        replay.drain(&mut choosy);
        let stuck = replay.waiting();
        (replay.steps, stuck)
    }

    fn take_back(&mut self, plain: ClassId, host: HostId, mut count: u32) {
        for (class, held) in self.hosts[host].tenants.clone() {
            if self.problem.cohort_of(class).plain == plain && count > 0 {
                let taken = held.min(count);
                self.take(class, host, taken);
                self.relax(class, plain, taken);
                count -= taken;
            }
        }
        if self.hosts[host].tenants.is_empty() {
            self.cancel(host);
        }
    }
}

impl Replay<'_, '_> {
    /// Admits up to `most` pods, and returns how many.
    fn admit(&mut self, id: ClassId, host: HostId, most: u32) -> u32 {
        let (class, place) = (&self.fleet.problem.classes[id], self.fleet.place(host));
        let Some(left) = self.left.get_mut(&(id, host)).filter(|left| **left > 0) else { return 0 };
        let count = self.ledger.room(class, place, Judge::Scheduler).map_or(0, |room| room.min(*left).min(most));
        if count > 0 {
            *left -= count;
            self.ledger.count_pods(&class.counts_in, place, count as i32);
            self.steps.push((id, host, count));
        }
        count
    }

    fn waiting(&self) -> Vec<Step> {
        let left = self.left.iter().filter(|(_, count)| **count > 0);
        let mut waiting: Vec<Step> = left.map(|(&(class, host), &count)| (class, host, count)).collect();
        waiting.sort_unstable();
        waiting
    }

    fn admit_at_random(&mut self, rng: &mut Rng) {
        let mut waiting = self.waiting();
        // Favouring some classes reaches orders that an even draw hardly ever would.
        let eagerness: Vec<f32> = self.fleet.problem.classes.iter().map(|_| rng.f32().powi(3).max(0.05)).collect();
        for _ in 0..RANDOM_SWEEPS {
            rng.shuffle(&mut waiting);
            waiting.retain_mut(|(class, host, left)| {
                *left -= if rng.f32() < eagerness[*class] { self.admit(*class, *host, 1) } else { 0 };
                *left > 0
            });
        }
    }

    fn drain(&mut self, classes: &mut Vec<(ClassId, Queues)>) {
        loop {
            let before = self.steps.len();
            classes.retain_mut(|(class, queues)| {
                while self.sweep(*class, queues) {}
                !queues.is_empty()
            });
            if self.steps.len() == before {
                return;
            }
        }
    }

    /// Admits pods at one host of each site. Returns whether any was admitted.
    fn sweep(&mut self, class: ClassId, queues: &mut Queues) -> bool {
        let rules = &self.fleet.problem.classes[class];
        let hosts_differ = rules.watches().any(|group| self.fleet.problem.is_by_host(group));
        let mut admitted = false;
        queues.retain(|_, hosts| {
            for _ in 0..hosts.len() {
                let Some(host) = hosts.pop_front() else { break };
                let (count, done) = (self.admit(class, host, u32::MAX), self.left[&(class, host)] == 0);
                admitted |= count > 0;
                if !done {
                    hosts.push_back(host);
                }
                if count > 0 || !done && !hosts_differ {
                    break;
                }
            }
            !hosts.is_empty()
        });
        admitted
    }
}

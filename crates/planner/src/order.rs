//! Finds an order in which kube-scheduler would admit the planned pods, and takes back those that have none.

use std::collections::VecDeque;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::fleet::{Fleet, HostId};
use crate::ledger::{Judge, Ledger};
use crate::problem::SiteId;
use crate::problem::classes::ClassId;

/// Pods of a cohort's plain class that go to a host, one after the other.
pub type Step = (ClassId, HostId, u32);

struct Replay<'f, 'p> {
    fleet: &'f Fleet<'p>,
    ledger: Ledger<'p>,
    /// Planned pods that are not in order yet.
    left: FxHashMap<(ClassId, HostId), u32>,
    steps: Vec<Step>,
}

/// The hosts at which a class has pods left, by site: hosts of one site are admitted or refused together.
type Queues = IndexMap<SiteId, VecDeque<HostId>, FxBuildHasher>;

impl<'p> Fleet<'p> {
    /// Orders the planned pods that come after `settled`, from the ledger as that left it. It keeps to `hint` where it can.
    ///
    /// Returns the order, and whether every pod is in it. Those that are not are waiting again.
    pub fn put_in_order(&mut self, start: &Ledger<'p>, settled: &[Step], hint: &[Step]) -> (Vec<Step>, bool) {
        let problem = self.problem;
        let mut replay = Replay { fleet: self, ledger: start.clone(), left: FxHashMap::default(), steps: Vec::new() };
        for (host, purchase) in self.purchases() {
            replay.ledger.count_node(self.place(host), &problem.lanes[purchase.lane].daemons, 1);
        }
        let mut queues: IndexMap<ClassId, Queues, FxBuildHasher> = IndexMap::default();
        for (id, host) in self.hosts.iter().enumerate() {
            for &(class, count) in &host.tenants {
                let plain = problem.cohort_of(class).plain;
                *replay.left.entry((plain, id)).or_default() += count;
                queues.entry(plain).or_default().entry(host.site).or_default().push_back(id);
            }
        }
        for &(class, host, count) in settled {
            replay.left.entry((class, host)).and_modify(|left| *left = left.saturating_sub(count));
        }
        hint.iter().for_each(|&(class, host, count)| _ = replay.admit(class, host, count));

        // Pods that no count can hold up go last: a spread that selects them is easier to keep without them.
        let (mut choosy, easy): (Vec<_>, Vec<_>) = queues.into_iter().partition(|(class, _)| {
            let rules = &problem.classes[*class].rules;
            !rules.spreads.is_empty() || !rules.joins.is_empty()
        });
        replay.drain(&mut choosy);
        choosy.extend(easy);
        replay.drain(&mut choosy);

        let Replay { left, steps, .. } = replay;
        let mut stuck: Vec<_> = left.into_iter().filter(|&(_, count)| count > 0).collect();
        stuck.sort_unstable();
        stuck.iter().for_each(|&((class, host), count)| self.take_back(class, host, count));
        (steps, stuck.is_empty())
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
        let groups = &self.fleet.problem.groups.all;
        let hosts_differ = rules.watches().any(|group| groups[group].key == crate::problem::groups::Key::Host);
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

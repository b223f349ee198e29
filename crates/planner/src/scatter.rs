//! Keeps a workload from having most of its replicas on one new node, where moving or trading pods is enough.

use crate::fleet::{Fleet, HostId};
use crate::ledger::Judge;
use crate::pack::USUAL_PODS;
use crate::problem::amounts;
use crate::problem::classes::ClassId;

/// Other nodes that are tried for one pod.
const MOST_TRIED: usize = 24;

impl Fleet<'_> {
    pub fn scatter(&mut self) {
        let problem = self.problem;
        let hosts: Vec<HostId> = self.purchases().map(|(host, _)| host).filter(|&host| self.may_fill(host)).collect();
        for (position, &host) in hosts.iter().enumerate() {
            for (class, _) in self.hosts[host].tenants.clone() {
                let others = hosts.iter().cycle().skip(position + 1).take((hosts.len() - 1).min(MOST_TRIED));
                let cohort = problem.cohort_of(class);
                let is_crowded = |fleet: &Self| cohort.replicas > 1 && fleet.replicas(class, host) > cohort.half();
                for &other in others {
                    while is_crowded(self) && self.trade(class, host, other) {}
                    if !is_crowded(self) {
                        break;
                    }
                }
            }
        }
    }

    /// The pods of the class's workload on the host.
    fn replicas(&self, class: ClassId, host: HostId) -> u32 {
        let workload = |class| self.problem.cohort_of(class).workload;
        self.hosts[host]
            .tenants
            .iter()
            .filter(|(other, _)| workload(*other) == workload(class))
            .map(|(_, count)| count)
            .sum()
    }

    fn welcomes(&self, class: ClassId, host: HostId) -> bool {
        self.problem.bonds(class).next().is_none() && self.replicas(class, host) < self.problem.cohort_of(class).half()
    }

    /// Moves one pod of the class to `to`, alone or for one pod of another workload.
    fn trade(&mut self, class: ClassId, from: HostId, to: HostId) -> bool {
        let problem = self.problem;
        let lane = |host: HostId| self.hosts[host].purchase.map(|purchase| &problem.lanes[purchase.lane]);
        // Moving must not undo what weights or special types decided.
        let kind = |host| lane(host).map(|lane| (lane.weight, lane.specialty));
        let is_alone = self.hosts[from].tenants == [(class, 1)];
        if kind(from) != kind(to) || !self.welcomes(class, to) || is_alone {
            return false;
        }
        self.take(class, from, 1);
        let pods = |fleet: &Self| fleet.hosts[to].tenants.iter().map(|&(_, count)| i64::from(count)).sum::<i64>();
        let daemons = self.hosts[to].purchase.map_or(0, |purchase| problem.lanes[purchase.lane].daemons.len() as i64);
        if pods(self) + daemons < USUAL_PODS && self.room(class, to, Judge::Quota) > 0 {
            self.put(class, to, 1);
            return true;
        }
        for (other, _) in self.hosts[to].tenants.clone() {
            let fits = amounts::fits(&problem.classes[other].need, &self.hosts[from].free);
            if !fits
                || !self.welcomes(other, from)
                || problem.cohort_of(other).workload == problem.cohort_of(class).workload
            {
                continue;
            }
            self.take(other, to, 1);
            if self.room(class, to, Judge::Quota) > 0 {
                self.put(class, to, 1);
                if self.room(other, from, Judge::Quota) > 0 {
                    self.put(other, from, 1);
                    return true;
                }
                self.take(class, to, 1);
            }
            self.put(other, to, 1);
        }
        self.put(class, from, 1);
        false
    }
}

//! Pods go first into room that is already paid for.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use tenon_model::{NodeState, PodId};

use crate::fleet::{Fleet, HostId};
use crate::ledger::{Judge, Refusal};
use crate::problem::Problem;
use crate::problem::amounts;
use crate::problem::classes::{ClassId, CohortId};

/// A pending pod that a node was bought for.
#[derive(Clone, Copy)]
pub struct Booking {
    pub pod: usize,
    pub cohort: CohortId,
    pub host: HostId,
}

/// Each pod's first booking on a node that takes pods.
pub fn bookings(problem: &Problem) -> Vec<Booking> {
    let snapshot = problem.snapshot;
    let mut booked: FxHashMap<&PodId, HostId> = FxHashMap::default();
    for (host, node) in snapshot.nodes.iter().enumerate().filter(|(_, node)| node.takes_pods()) {
        node.expected.iter().for_each(|pod| _ = booked.entry(pod).or_insert(host));
    }
    if booked.is_empty() {
        return Vec::new();
    }
    let pods =
        problem.cohorts.iter().enumerate().flat_map(|(id, cohort)| cohort.pods.iter().map(move |&pod| (id, pod)));
    pods.filter_map(|(cohort, pod)| Some(Booking { pod, cohort, host: *booked.get(&snapshot.pending[pod].id)? }))
        .collect()
}

/// Most important first, then largest.
pub fn in_order_of_claim(problem: &Problem, classes: &mut [ClassId]) {
    classes.sort_by_key(|&class| {
        let independent = problem.classes[class].is_independent();
        (Reverse(problem.priority(class)), Reverse(&problem.classes[class].need), independent)
    });
}

impl Fleet<'_> {
    /// Gives booked pods their nodes where they still fit, whatever they would prefer.
    ///
    /// Spreads and affinities were met by the earlier plan as a whole, so they wait until the pods are put in order.
    pub fn honour(&mut self, bookings: &[Booking]) {
        let problem = self.problem;
        for booking in bookings {
            let cohort = &problem.cohorts[booking.cohort];
            let class = &problem.classes[cohort.plain];
            let host = &self.hosts[booking.host];
            // The ledger tests what a pod avoids before anything else.
            let shunned =
                matches!(self.ledger.room(class, self.place(booking.host), Judge::Scheduler), Err(Refusal::Avoids(_)));
            if problem.admits(host.site, cohort.plain) && amounts::fits(&class.need, &host.free) && !shunned {
                self.relax(cohort.wishful, cohort.plain, 1);
                self.put(cohort.plain, booking.host, 1);
            }
        }
    }

    /// Places what kube-scheduler can bind to open nodes as things stand, since it will not wait for a better node.
    /// Returns the placements in order.
    pub fn settle(&mut self, bookings: &[Booking]) -> Vec<(ClassId, HostId, u32)> {
        let problem = self.problem;
        let open = self.open.clone();
        let mut settled = Vec::new();
        let mut kept_back = vec![0; problem.cohorts.len()];
        for booking in bookings {
            let cohort = &problem.cohorts[booking.cohort];
            if problem.snapshot.nodes[booking.host].state == NodeState::Arriving {
                kept_back[booking.cohort] += 1;
            } else if self.room(cohort.plain, booking.host, Judge::Scheduler) > 0 {
                self.relax(cohort.wishful, cohort.plain, 1);
                self.put(cohort.plain, booking.host, 1);
                settled.push((cohort.plain, booking.host, 1));
            }
        }
        if open.is_empty() {
            return settled;
        }
        let mut classes: Vec<ClassId> = problem.cohorts.iter().map(|cohort| cohort.plain).collect();
        in_order_of_claim(problem, &mut classes);
        for class in classes {
            let cohort = problem.cohort_of(class);
            let free_to_go = self.waiting[cohort.wishful] - kept_back[problem.classes[class].cohort];
            self.relax(cohort.wishful, class, free_to_go);
            let before = settled.len();
            self.spread_over(class, &open, Judge::Scheduler, free_to_go, |host, count| {
                settled.push((class, host, count))
            });
            let placed: u32 = settled[before..].iter().map(|(.., count)| count).sum();
            self.relax(class, cohort.wishful, free_to_go - placed);
        }
        settled
    }

    /// Puts up to `most` waiting pods of the class on `hosts`, the tightest fit first.
    pub fn spread_over(
        &mut self,
        class: ClassId,
        hosts: &[HostId],
        judge: Judge,
        most: u32,
        mut placed: impl FnMut(HostId, u32),
    ) {
        let (problem, mut left) = (self.problem, most.min(self.waiting[class]));
        if left == 0 {
            return;
        }
        let need = &problem.classes[class].need;
        let possible = |fleet: &Self, host: HostId| amounts::fits(need, &fleet.hosts[host].free);
        let mut hosts: Vec<HostId> = hosts
            .iter()
            .copied()
            .filter(|&host| possible(self, host) && problem.admits(self.hosts[host].site, class))
            .collect();
        hosts.sort_by_cached_key(|&host| amounts::times(need, &self.hosts[host].free));
        // No host gets more than half of the workload while another has room.
        let mut each = problem.cohort_of(class).half();
        while left > 0 && !hosts.is_empty() {
            let before = left;
            for &host in &hosts {
                let held = || {
                    self.hosts[host].tenants.iter().find(|(tenant, _)| *tenant == class).map_or(0, |(_, held)| *held)
                };
                let count = match self.room(class, host, judge).min(left) {
                    0 => continue,
                    room => room.min(each.saturating_sub(held())),
                };
                if count > 0 {
                    self.put(class, host, count);
                    placed(host, count);
                    left -= count;
                }
                if left == 0 {
                    return;
                }
            }
            if left == before && std::mem::replace(&mut each, u32::MAX) == u32::MAX {
                return;
            }
            hosts.retain(|&host| possible(self, host));
        }
    }

    /// Moves waiting pods from one class of a cohort to another.
    pub fn relax(&mut self, from: ClassId, to: ClassId, count: u32) {
        self.waiting[from] -= count;
        self.waiting[to] += count;
    }
}

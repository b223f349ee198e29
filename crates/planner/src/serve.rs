//! Finds nodes for waiting pods: spare room first, then new nodes from the heaviest pools.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::fleet::{Fleet, HostId};
use crate::ledger::Judge;
use crate::order::Order;
use crate::pack::pack;
use crate::problem::classes::ClassId;
use crate::squeeze::Manner;

/// Places the classes, giving up one preference at a time.
pub fn serve(fleet: &mut Fleet, classes: &[ClassId]) {
    let problem = fleet.problem;
    let weights: BTreeSet<_> = problem.lanes.iter().map(|lane| Reverse(lane.weight)).collect();
    loop {
        let waiting: Vec<ClassId> = classes.iter().copied().filter(|&class| fleet.waiting[class] > 0).collect();
        let count = |fleet: &Fleet| waiting.iter().map(|&class| u64::from(fleet.waiting[class])).sum::<u64>();
        let before = count(fleet);
        use_spare_room(fleet, &waiting);
        fleet.set_quotas(&waiting, &BTreeSet::new());
        let (joiners, others): (Vec<ClassId>, Vec<ClassId>) =
            waiting.iter().partition(|&&class| problem.hosts_joined(class).next().is_some());
        for &Reverse(weight) in &weights {
            if fleet.place_joiners(&joiners, &waiting, weight) {
                use_spare_room(fleet, &others);
                fleet.set_quotas(&waiting, &BTreeSet::new());
            }
            loop {
                let before = count(fleet);
                pack(fleet, &others, weight);
                // Pods that must join others may have been passed over before those were placed.
                if count(fleet) == before || problem.joined.is_clear() {
                    break;
                }
            }
            fleet.squeeze(&waiting, weight, Manner::Usual);
        }
        let after = count(fleet);
        if after == 0 || (after == before || problem.groups.all.is_empty()) && !give_up_a_preference(fleet, &waiting) {
            return;
        }
    }
}

fn give_up_a_preference(fleet: &mut Fleet, classes: &[ClassId]) -> bool {
    let wishful = |&class: &ClassId| fleet.waiting[class] > 0 && fleet.problem.cohort_of(class).plain != class;
    let relaxed: Vec<_> = classes.iter().copied().filter(wishful).map(|class| (class, fleet.waiting[class])).collect();
    relaxed.iter().for_each(|&(class, count)| fleet.relax(class, class + 1, count));
    !relaxed.is_empty()
}

/// Nodes that take pods, planned ones included.
fn hosts(fleet: &Fleet) -> Vec<HostId> {
    let existing = fleet.open.iter().chain(&fleet.arriving).copied();
    existing.chain(fleet.purchases().map(|(host, _)| host)).collect()
}

fn use_spare_room(fleet: &mut Fleet, classes: &[ClassId]) {
    let problem = fleet.problem;
    let all = hosts(fleet);
    if all.is_empty() {
        return;
    }
    fleet.set_quotas(classes, &all.iter().map(|&host| fleet.hosts[host].site).collect());
    let all: Vec<HostId> = all.into_iter().filter(|&host| fleet.may_fill(host)).collect();
    let not_open = &all[fleet.open.len()..];
    for &class in classes {
        // Open nodes have had their chance, unless planned pods have changed the counts since.
        let hosts = if problem.classes[class].watches().next().is_some() { &all } else { not_open };
        fleet.spread_over(class, hosts, Judge::Quota, u32::MAX, |_, _| {});
    }
}

/// Places what still waits wherever kube-scheduler would admit it after everyone else. Returns whether any was placed.
pub fn last_resort<'p>(fleet: &mut Fleet<'p>, classes: &[ClassId], order: &mut Order<'p>, new_nodes: bool) -> bool {
    let waiting: Vec<ClassId> = classes.iter().copied().filter(|&class| fleet.waiting[class] > 0).collect();
    let existing: Vec<HostId> = hosts(fleet).into_iter().filter(|&host| fleet.hosts[host].purchase.is_none()).collect();
    let before = order.steps.len();
    for &class in &waiting {
        fleet.spread_over(class, &existing, Judge::Scheduler, u32::MAX, |host, count| {
            order.steps.push((class, host, count))
        });
    }
    fleet.squeeze(&waiting, 0, Manner::LastResort { order, new_nodes });
    order.steps.len() > before
}

//! The order in which the planner's parts run.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use tenon_model::NodeState;

use crate::fleet::{Fleet, HostId};
use crate::ledger::Judge;
use crate::order::{Order, Step};
use crate::pack::pack;
use crate::problem::Problem;
use crate::problem::classes::ClassId;
use crate::problem::groups::Key;
use crate::problem::lanes::Lane;
use crate::spare::{self, Booking};

const MOST_RESORTS: usize = 16;

/// Returns the fleet, and the order in which its pods can be bound.
pub fn provision<'p>(problem: &'p Problem<'p>, bookings: &[Booking]) -> (Fleet<'p>, Vec<Step>) {
    let mut fleet = Fleet::new(problem);
    let mut order = Order::after(fleet.settle(bookings), &fleet);
    let arriving = |booking: &&Booking| problem.snapshot.nodes[booking.host].state == NodeState::Arriving;
    fleet.honour(&bookings.iter().filter(arriving).copied().collect::<Vec<_>>());

    let mut classes: Vec<ClassId> = (0..problem.classes.len()).collect();
    spare::in_order_of_claim(problem, &mut classes);
    let priority = |class: ClassId| problem.cohort_of(class).sample.spec.priority;
    let bands: Vec<&[ClassId]> = classes.chunk_by(|&a, &b| priority(a) == priority(b)).collect();
    let fresh = (bands.len() > 1 && !fleet.headroom.is_unlimited()).then(|| fleet.clone());
    serve(&mut fleet, &classes);
    // All priorities share nodes, which is cheapest, unless a limit leaves out a pod that outranks a placed one.
    if let Some(fresh) =
        fresh.filter(|_| bands[..bands.len() - 1].concat().iter().any(|&class| is_rationed(&fleet, class)))
    {
        fleet = fresh;
        bands.iter().for_each(|band| serve(&mut fleet, band));
    }
    fleet.scatter();

    tidy(&mut fleet, &mut order);
    // Tidying frees limits and removes domains, which may let in a pod that was left out.
    for _ in 0..MOST_RESORTS {
        if !last_resort(&mut fleet, &classes, &mut order) {
            break;
        }
        tidy(&mut fleet, &mut order);
    }
    (fleet, order.into_steps())
}

fn tidy<'p>(fleet: &mut Fleet<'p>, order: &mut Order<'p>) {
    fleet.put_in_order(order);
    // A smaller node counts in fewer spreads, and so can take a substitute away from another.
    if fleet.downsize() && fleet.problem.snapshot.pools.iter().any(|pool| !pool.min_values.is_empty()) {
        fleet.put_in_order(order);
    }
}

/// Whether pods of the class wait although some machine would hold them.
fn is_rationed(fleet: &Fleet, class: ClassId) -> bool {
    let problem = fleet.problem;
    let holds =
        |lane: &Lane| problem.admits(lane.site, class) && lane.offers.frontier_holds(&problem.classes[class].need);
    fleet.waiting[class] > 0 && problem.lanes.iter().any(holds)
}

/// Places the classes, giving up one preference at a time.
fn serve(fleet: &mut Fleet, classes: &[ClassId]) {
    let problem = fleet.problem;
    let weights: BTreeSet<_> = problem.lanes.iter().map(|lane| Reverse(lane.weight)).collect();
    loop {
        let waiting: Vec<ClassId> = classes.iter().copied().filter(|&class| fleet.waiting[class] > 0).collect();
        let count = |fleet: &Fleet| waiting.iter().map(|&class| u64::from(fleet.waiting[class])).sum::<u64>();
        let before = count(fleet);
        use_spare_room(fleet, &waiting);
        fleet.set_quotas(&waiting, &BTreeSet::new());
        let shares_hosts =
            |&class: &ClassId| problem.bonds(class).any(|group| problem.groups.all[group].key == Key::Host);
        let (sharing, others): (Vec<ClassId>, Vec<ClassId>) = waiting.iter().partition(|class| shares_hosts(class));
        for &Reverse(weight) in &weights {
            if fleet.squeeze(&sharing, weight, None) {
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
            fleet.squeeze(&waiting, weight, None);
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
    let existing = fleet.existing(NodeState::Open).chain(fleet.existing(NodeState::Arriving));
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
    let not_open = &all[fleet.existing(NodeState::Open).count()..];
    for &class in classes {
        // Open nodes have had their chance, unless planned pods have changed the counts since.
        let hosts = if problem.classes[class].watches().next().is_some() { &all } else { not_open };
        fleet.spread_over(class, hosts, Judge::Quota, u32::MAX, |_, _| {});
    }
}

/// Places what still waits wherever kube-scheduler would admit it after everyone else. Returns whether any was placed.
fn last_resort<'p>(fleet: &mut Fleet<'p>, classes: &[ClassId], order: &mut Order<'p>) -> bool {
    let waiting: Vec<ClassId> = classes.iter().copied().filter(|&class| fleet.waiting[class] > 0).collect();
    let existing: Vec<HostId> = hosts(fleet).into_iter().filter(|&host| fleet.hosts[host].purchase.is_none()).collect();
    let before = order.steps.len();
    for &class in &waiting {
        fleet.spread_over(class, &existing, Judge::Scheduler, u32::MAX, |host, count| {
            order.steps.push((class, host, count))
        });
    }
    fleet.squeeze(&waiting, 0, Some(order));
    order.steps.len() > before
}

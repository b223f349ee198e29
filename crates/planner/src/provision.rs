//! Makes the plan, and makes it again with other tactics when a limit leaves pods out.
//!
//! The packer saves money, not headroom. Under a limit it may spend all of that on pods of low priority, on
//! preferences, or on the first domain of a spread.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use tenon_model::NodeState;

use crate::fleet::{Fleet, Purchase};
use crate::order::{Order, Step};
use crate::problem::classes::ClassId;
use crate::problem::{Problem, amounts};
use crate::serve::{last_resort, serve};
use crate::spare::{self, Booking};

const MOST_RESORTS: usize = 16;
/// Halvings in the search for the share of spread pods that a limit can hold, and the pods that they may plan in all.
const MOST_BISECTIONS: usize = 6;
const BISECTED_PODS: usize = 100_000;
/// A plan whose spreads reach every domain is worth this many times the pods that it places.
const EVEN_BONUS: f64 = 1.15;

#[derive(Clone, Copy)]
struct Tactic {
    /// Each priority is served before the next, where otherwise all share nodes.
    by_priority: bool,
    preferences: bool,
    /// Of the pods with spreads, the share that is packed. The rest are then fitted in one by one.
    share: f64,
}

#[derive(Clone)]
struct Attempt<'p> {
    fleet: Fleet<'p>,
    order: Order<'p>,
    /// Every pod with a spread that was packed found its place.
    even: bool,
}

struct Start<'p> {
    attempt: Attempt<'p>,
    /// Most important first.
    classes: Vec<ClassId>,
}

/// Returns the fleet, and the order in which its pods can be bound.
pub fn provision<'p>(problem: &'p Problem<'p>, bookings: &[Booking]) -> (Fleet<'p>, Vec<Step>) {
    let mut fleet = Fleet::new(problem);
    let order = Order::after(fleet.settle(bookings), &fleet);
    let arriving = |booking: &&Booking| problem.snapshot.nodes[booking.host].state == NodeState::Arriving;
    fleet.honour(&bookings.iter().filter(arriving).copied().collect::<Vec<_>>());
    let mut classes: Vec<ClassId> = (0..problem.classes.len()).collect();
    spare::in_order_of_claim(problem, &mut classes);
    let Attempt { fleet, order, .. } = Start { attempt: Attempt { fleet, order, even: true }, classes }.best();
    (fleet, order.into_steps())
}

impl<'p> Start<'p> {
    fn best(&self) -> Attempt<'p> {
        let problem = self.attempt.fleet.problem;
        let mut tactic = Tactic { by_priority: false, preferences: true, share: 1.0 };
        let mut best = self.finish(self.pack(tactic));
        let lowest = self.classes.last().map(|&class| problem.priority(class));
        if best.rationed().any(|class| Some(problem.priority(class)) > lowest) {
            tactic.by_priority = true;
            self.keep_better(&mut best, self.pack(tactic));
        }
        if best.rationed().next().is_some() && problem.classes.len() > problem.cohorts.len() {
            let plain = Tactic { preferences: false, ..tactic };
            if self.keep_better(&mut best, self.pack(plain)) {
                tactic = plain;
            }
        }
        let spreads: Vec<_> = best.rationed().flat_map(|class| &problem.classes[class].rules.spreads).collect();
        if !best.even && !spreads.is_empty() {
            let over_hosts = spreads.iter().any(|rule| problem.is_by_host(rule.group));
            self.try_shares(&mut best, tactic, over_hosts);
        }
        best
    }

    fn try_shares(&self, best: &mut Attempt<'p>, tactic: Tactic, over_hosts: bool) {
        let bisections = (BISECTED_PODS / best.fleet.problem.snapshot.pending.len()).min(MOST_BISECTIONS);
        let (mut held, mut too_much, mut found) = (0.0, 1.0, None);
        for _ in 0..bisections {
            let share = f64::midpoint(held, too_much);
            match self.pack(Tactic { share, ..tactic }) {
                attempt if attempt.even => (held, found) = (share, Some(attempt)),
                _ => too_much = share,
            }
        }
        found.into_iter().for_each(|attempt| _ = self.keep_better(best, attempt));
        // Fewer, larger nodes lose less of the limit to DaemonSets, and pods may double up once every node has one.
        for fewer in [2.0, 4.0, 16.0].into_iter().filter(|_| over_hosts).take(bisections) {
            if best.rationed().next().is_some() {
                let mut attempt = self.pack(Tactic { share: too_much / fewer, ..tactic });
                last_resort(&mut attempt.fleet, &self.classes, &mut attempt.order, false);
                tidy(&mut attempt.fleet, &mut attempt.order);
                self.keep_better(best, attempt);
            }
        }
    }

    fn pack(&self, tactic: Tactic) -> Attempt<'p> {
        let Attempt { mut fleet, mut order, .. } = self.attempt.clone();
        let problem = fleet.problem;
        let zones = problem.lanes.iter().map(|lane| lane.zone).collect::<BTreeSet<_>>().len().max(1) as u32;
        let mut spread = Vec::new();
        for cohort in &problem.cohorts {
            let (waiting, has_spread) =
                (fleet.waiting[cohort.wishful], !problem.classes[cohort.plain].rules.spreads.is_empty());
            // Zones that start with unequal numbers of nodes could not keep both a zone and a host spread for long.
            let packed = ((f64::from(waiting) * tactic.share) as u32 / zones).max(1) * zones;
            let kept_back = if has_spread && tactic.share < 1.0 { waiting.saturating_sub(packed) } else { 0 };
            fleet.waiting[cohort.wishful] -= kept_back;
            if !tactic.preferences {
                fleet.relax(cohort.wishful, cohort.plain, waiting - kept_back);
            }
            spread.extend(has_spread.then_some((cohort.plain, kept_back)));
        }
        let same_band = |&a: &ClassId, &b: &ClassId| !tactic.by_priority || problem.priority(a) == problem.priority(b);
        self.classes.chunk_by(same_band).for_each(|band| serve(&mut fleet, band));
        fleet.scatter();
        tidy(&mut fleet, &mut order);
        let even = spread.iter().all(|&(class, _)| !fleet.is_rationed(class));
        spread.into_iter().for_each(|(class, kept_back)| fleet.waiting[class] += kept_back);
        Attempt { fleet, order, even }
    }

    fn finish(&self, mut attempt: Attempt<'p>) -> Attempt<'p> {
        // Tidying frees limits and removes domains, which may let in a pod that was left out.
        for _ in 0..MOST_RESORTS {
            if !last_resort(&mut attempt.fleet, &self.classes, &mut attempt.order, true) {
                break;
            }
            tidy(&mut attempt.fleet, &mut attempt.order);
        }
        attempt
    }

    /// Finishes `packed`, and returns whether it took the place of `best`.
    fn keep_better(&self, best: &mut Attempt<'p>, packed: Attempt<'p>) -> bool {
        let other = self.finish(packed);
        let better = self.score(&other).partial_cmp(&self.score(best)) == Some(Ordering::Greater);
        if better {
            *best = other;
        }
        better
    }

    /// For each priority from the highest, how many of its pods are placed. All of them beats any bonus.
    fn score(&self, attempt: &Attempt) -> Vec<f64> {
        let problem = attempt.fleet.problem;
        let waiting =
            |fleet: &Fleet, band: &[ClassId]| band.iter().map(|&class| f64::from(fleet.waiting[class])).sum::<f64>();
        let of_band = |band: &[ClassId]| match (waiting(&self.attempt.fleet, band), waiting(&attempt.fleet, band)) {
            (_, 0.0) => f64::MAX,
            (all, left) => (all - left) * if attempt.even { EVEN_BONUS } else { 1.0 },
        };
        self.classes.chunk_by(|&a, &b| problem.priority(a) == problem.priority(b)).map(of_band).collect()
    }
}

impl Attempt<'_> {
    /// The classes that a limit leaves out. If it allowed no node at all, no tactic would help.
    fn rationed(&self) -> impl Iterator<Item = ClassId> {
        let classes = if self.fleet.purchases().next().is_some() { self.fleet.waiting.len() } else { 0 };
        (0..classes).filter(|&class| self.fleet.is_rationed(class))
    }
}

impl Fleet<'_> {
    /// Whether pods of the class wait, and a limit forbids some machine that would hold them.
    pub fn is_rationed(&self, class: ClassId) -> bool {
        let problem = self.problem;
        let forbids = |lane: usize| {
            let mut machines = problem.lanes[lane].offers.frontier().rev();
            machines.any(|(offer, machine)| {
                amounts::fits(&problem.classes[class].need, &machine.room) && !self.affords(Purchase { lane, offer })
            })
        };
        self.waiting[class] > 0
            && (0..problem.lanes.len()).any(|lane| problem.admits(problem.lanes[lane].site, class) && forbids(lane))
    }
}

fn tidy<'p>(fleet: &mut Fleet<'p>, order: &mut Order<'p>) {
    fleet.put_in_order(order);
    // A smaller node counts in fewer spreads, and so can take a substitute away from another.
    if fleet.downsize() && fleet.problem.snapshot.pools.iter().any(|pool| !pool.min_values.is_empty()) {
        fleet.put_in_order(order);
    }
}

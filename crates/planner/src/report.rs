//! Writes the finished fleet out as a plan. Until now pods of a cohort were only counted; here each gets its place.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tenon_model::{Placement, Plan, Target, Unplaced, WhyNot};

use crate::fleet::Fleet;
use crate::launch::{Latitude, aliases_in_use};
use crate::order::Step;
use crate::spare::Booking;
use crate::why::Inquiry;

pub fn report(mut fleet: Fleet, steps: &[Step], bookings: &[Booking]) -> Plan {
    let problem = fleet.problem;
    let pending = &problem.snapshot.pending;
    let mut plan = Plan::default();

    let mut purchases: Vec<_> = fleet.purchases().collect();
    let pool = |lane| &problem.template_of(lane).pool.name;
    purchases.sort_by(|(_, a), (_, b)| {
        pool(a.lane).cmp(pool(b.lane)).then(problem.offer(*b).price.total_cmp(&problem.offer(*a).price))
    });
    let aliases = aliases_in_use(problem);
    let mut targets: Vec<Target> = (0..fleet.hosts.len()).map(Target::Node).collect();
    for same_pool in purchases.chunk_by(|(_, a), (_, b)| pool(a.lane) == pool(b.lane)) {
        for (number, &(host, purchase)) in (1..).zip(same_pool) {
            let mut launch = fleet.launch(host, purchase, Latitude::among(purchases.len()), &aliases);
            launch.name = format!("{}-{number}", launch.pool).into();
            targets[host] = Target::Launch(plan.launches.len());
            plan.launches.push(launch);
        }
    }

    // A booked pod keeps its node if its cohort has a place there. The others take what is left, in order.
    let mut places: FxHashMap<_, u32> = FxHashMap::default();
    if !bookings.is_empty() {
        steps.iter().for_each(|&(class, host, count)| {
            *places.entry((problem.classes[class].cohort, host)).or_default() += count
        });
    }
    let mut booked: FxHashMap<_, VecDeque<usize>> = FxHashMap::default();
    let mut is_booked = vec![false; pending.len()];
    for &Booking { pod, cohort, host } in bookings {
        if let Some(left) = places.get_mut(&(cohort, host)).filter(|left| **left > 0) {
            *left -= 1;
            booked.entry((cohort, host)).or_default().push_back(pod);
            is_booked[pod] = true;
        }
    }
    let mut unbooked: Vec<_> =
        problem.cohorts.iter().map(|cohort| cohort.pods.iter().copied().filter(|&pod| !is_booked[pod])).collect();
    for &(class, host, count) in steps {
        let cohort = problem.classes[class].cohort;
        let mut own = booked.get_mut(&(cohort, host));
        for pod in
            std::iter::from_fn(|| own.as_mut().and_then(|own| own.pop_front()).or_else(|| unbooked[cohort].next()))
                .take(count as usize)
        {
            let (pod, target) = (pending[pod].id.clone(), targets[host]);
            if let Target::Launch(launch) = target {
                plan.launches[launch].pods.push(pod.clone());
            }
            plan.placements.push(Placement { pod, target });
        }
    }

    let mut unplaced: Vec<(usize, Arc<WhyNot>)> = Vec::new();
    let left_out = problem.cohorts.iter().zip(unbooked).map(|(cohort, pods)| (cohort.plain, pods.collect::<Vec<_>>()));
    let left_out: Vec<_> = left_out.filter(|(_, pods)| !pods.is_empty()).collect();
    if !left_out.is_empty() {
        let mut inquiry = Inquiry::new(&mut fleet);
        for (class, pods) in left_out {
            let why = Arc::new(inquiry.why_not(class));
            unplaced.extend(pods.into_iter().map(|pod| (pod, why.clone())));
        }
    }
    let blocked = pending.iter().enumerate().filter_map(|(index, pod)| Some((index, pod.blocked.clone()?)));
    unplaced.extend(blocked.map(|(index, why)| (index, Arc::new(WhyNot::Blocked(why)))));
    unplaced.sort_by_key(|(index, _)| *index);
    plan.unplaced = unplaced.into_iter().map(|(index, why)| Unplaced { pod: pending[index].id.clone(), why }).collect();
    plan
}

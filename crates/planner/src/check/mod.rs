//! Tests a plan or a move against the rules before anything is bought or evicted.
//!
//! It is deliberately plain: strings, maps, and one pod after another, as kube-scheduler would see them.

mod hops;
mod launches;
mod moves;
mod neighbours;
mod stage;
mod stock;
mod tally;

use std::fmt;

use rustc_hash::FxHashMap;
use tenon_model::{NodeState, Plan, Pod, PodId, Snapshot, Target};

pub use hops::check_hops;
pub use moves::check_moves;
use stage::Stage;
use stock::Stockroom;
use tally::Tally;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The node or launch at fault, if it is one in particular.
    pub target: Option<Target>,
    pub problem: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problem)
    }
}

/// Every way in which the plan breaks a rule. Preferences are not rules.
pub fn check(snapshot: &Snapshot, plan: &Plan) -> Vec<Violation> {
    let mut violations = Vec::new();
    let mut pending: FxHashMap<&PodId, &Pod> = snapshot.pending.iter().map(|pod| (&pod.id, pod)).collect();
    let mut report = |target, problem| violations.push(Violation { target, problem });
    let mut placed = Vec::with_capacity(plan.placements.len());
    for placement in &plan.placements {
        match pending.remove(&placement.pod) {
            Some(pod) => placed.push((pod, placement.target)),
            None => report(Some(placement.target), format!("{} is placed twice, or is not pending", placement.pod)),
        }
    }
    for unplaced in plan.unplaced.iter().filter(|unplaced| pending.remove(&unplaced.pod).is_none()) {
        report(None, format!("{} is listed as unplaced, but is placed or not pending", unplaced.pod));
    }
    for pod in snapshot.pending.iter().filter(|pod| pending.contains_key(&pod.id)) {
        report(None, format!("{} is neither placed nor explained", pod.id));
    }
    if placed.is_empty() && plan.launches.is_empty() {
        return violations;
    }

    let tenants = launches::tenants(plan.launches.len(), placed.iter().copied());
    let (mut new_nodes, mut tally, mut stockroom) = (Vec::new(), Tally::new(snapshot), Stockroom::new(snapshot));
    for (index, (launch, pods)) in plan.launches.iter().zip(tenants).enumerate() {
        let mut report = |problem| report(Some(Target::Launch(index)), problem);
        new_nodes.push(launches::check(snapshot, launch, &pods, &mut report));
        stockroom.draw(launch).unwrap_or_else(&mut report);
        let draws = tally.draws(std::slice::from_ref(launch), &[]);
        match tally.excess(&draws) {
            Some(excess) => report(format!("{} could pass the limit of {excess}", launch.name)),
            None => tally.add(&draws),
        }
    }
    let mut stage = Stage::new(snapshot, &new_nodes, placed.iter().map(|(pod, _)| *pod));
    for &(pod, target) in &placed {
        // The scheduler binds to open nodes at once. For anything else, the launches have become nodes by then.
        if !matches!(target, Target::Node(index) if snapshot.nodes.get(index).is_some_and(|node| node.state == NodeState::Open))
        {
            stage.bring_in_new_nodes(new_nodes.len());
        }
        if let Err(problem) = stage.bind(pod, target) {
            report(Some(target), format!("{} {problem}", pod.id));
        }
    }
    violations
}

//! Tests a plan against the rules before anything is bought.
//!
//! It is deliberately plain: strings, maps, and one pod after another, as kube-scheduler would see them.

mod launches;
mod neighbours;
mod stage;

use std::fmt;

use rustc_hash::FxHashMap;
use tenon_model::{NodeState, Plan, Pod, PodId, Snapshot, Target};

use stage::Stage;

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

    let new_nodes = launches::check(snapshot, plan, &placed, &mut report);
    let mut stage = Stage::new(snapshot, &new_nodes, &placed);
    for &(pod, target) in &placed {
        // The scheduler binds to open nodes at once. For anything else, the launches have become nodes by then.
        if !matches!(target, Target::Node(index) if snapshot.nodes.get(index).is_some_and(|node| node.state == NodeState::Open))
        {
            stage.bring_in_new_nodes();
        }
        if let Err(problem) = stage.bind(pod, target) {
            report(Some(target), format!("{} {problem}", pod.id));
        }
    }
    violations
}

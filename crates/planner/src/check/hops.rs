//! What must hold for a pod that is evicted: its successor has a place.

use rustc_hash::FxHashSet;
use tenon_model::disruption::Hop;
use tenon_model::{NodeState, Pod, Snapshot, Target};

use super::Violation;
use super::stage::Stage;

/// Every way in which one wave of evictions breaks a rule, with the pods moved in the order given.
///
/// Pending pods count as absent, and a spread or affinity that would count one of them is not judged.
pub fn check_hops(snapshot: &Snapshot, hops: &[Hop]) -> Vec<Violation> {
    let mut violations = Vec::new();
    let found = find_pods(snapshot, hops, |violation| violations.push(violation));
    if found.is_empty() {
        return violations;
    }
    let sources = hops.iter().map(|hop| hop.from).collect();
    let mut stage = Stage::new(snapshot, &[], found.iter().map(|(pod, _)| *pod));
    snapshot.pending.iter().for_each(|pod| stage.set_adrift(pod));
    for (pod, hop) in found {
        violations.extend(make(snapshot, &mut stage, &sources, (pod, hop), hop.to));
    }
    violations
}

/// Each hop with its pod, less those whose pod is not where they say or has hopped already.
pub fn find_pods<'a>(
    snapshot: &'a Snapshot,
    hops: &'a [Hop],
    mut report: impl FnMut(Violation),
) -> Vec<(&'a Pod, &'a Hop)> {
    let mut seen = FxHashSet::default();
    let find = |hop: &'a Hop| {
        let pod = snapshot.nodes.get(hop.from).and_then(|node| node.pods.iter().find(|pod| pod.id == hop.pod));
        let pod = pod.filter(|pod| seen.insert(&pod.id));
        if pod.is_none() {
            let problem = format!("{} is moved twice, or is not on the node that it leaves", hop.pod);
            report(Violation { target: Some(hop.to), problem });
        }
        Some((pod?, hop))
    };
    hops.iter().filter_map(find).collect()
}

/// Takes the pod off its source and binds it to `target`, which is the hop's as the stage numbers it.
pub fn make<'a>(
    snapshot: &Snapshot,
    stage: &mut Stage<'a>,
    sources: &FxHashSet<usize>,
    (pod, hop): (&'a Pod, &Hop),
    target: Target,
) -> Option<Violation> {
    stage.unbind(pod, hop.from);
    let verdict = stage.bind(pod, target).and_then(|()| match target {
        Target::Node(index) if sources.contains(&index) => {
            Err(format!("is sent to {}, which is going too", snapshot.nodes[index].name))
        }
        Target::Node(index) if snapshot.nodes[index].state != NodeState::Open => {
            Err(format!("is sent to {}, which is not open", snapshot.nodes[index].name))
        }
        _ => Ok(()),
    });
    verdict.err().map(|problem| Violation { target: Some(hop.to), problem: format!("{} {problem}", pod.id) })
}

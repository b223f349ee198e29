//! What holds for the plan of any cluster.

use std::sync::Arc;

use tenon_model::*;
use tenon_planner::{check, plan};

use crate::build::*;
use crate::random::{Dice, RACK, RACKS, for_each_seed};
use crate::running::{buy, edit};

fn for_each_cluster(usual: u64, test: impl Fn(&Snapshot, &Plan) -> Result<(), String>) {
    for_each_seed(usual, |seed| {
        let snapshot = Dice::seeded(seed).cluster();
        test(&snapshot, &plan(&snapshot))
    });
}

#[test]
fn every_plan_passes_the_checker_and_replays() {
    for_each_cluster(1000, |snapshot, first| match check(snapshot, first).first() {
        Some(violation) => Err(violation.to_string()),
        None if *first != plan(snapshot) => Err("a second plan differs".into()),
        None => Ok(()),
    });
}

#[test]
fn the_random_clusters_are_neither_all_easy_nor_all_hopeless() {
    let plans: Vec<Plan> = (0..200).map(|seed| plan(&Dice::seeded(seed).cluster())).collect();
    let (placed, unplaced) =
        plans.iter().fold((0, 0), |sum, plan| (sum.0 + plan.placements.len(), sum.1 + plan.unplaced.len()));
    assert!(placed > unplaced && unplaced > placed / 10, "{placed} placed, {unplaced} not");
}

#[test]
fn no_pod_is_left_out_that_one_more_node_or_an_existing_one_would_hold() {
    for_each_cluster(300, |snapshot, plan| {
        let mut apps_tried = Vec::new();
        for (index, Unplaced { pod, why }) in plan.unplaced.iter().enumerate() {
            if apps_tried.contains(&&pod.name[..3]) {
                continue;
            }
            apps_tried.push(&pod.name[..3]);
            let holds = |launch: Option<Launch>, target| {
                let mut more = plan.clone();
                more.launches
                    .iter_mut()
                    .filter(|other| other.min_values_relaxed)
                    .for_each(|other| other.alternatives.clear());
                more.unplaced.remove(index);
                more.launches.extend(launch);
                put(&mut more, pod, target);
                check(snapshot, &more).is_empty()
            };
            if let Some(node) = (0..snapshot.nodes.len()).find(|&node| holds(None, Target::Node(node))) {
                return Err(format!("{pod} fits node {node}, yet: {why}"));
            }
            for pool in &snapshot.pools {
                let racks = if pool.requirements.iter().any(|each| *each.key == *RACK) { &RACKS[..] } else { &[""] };
                for choice in choices(pool)
                    .filter(|choice| pool.allows(&pool.requirements, &choice.instance_type, choice.offering()))
                {
                    for rack in racks {
                        let custom = if rack.is_empty() { Labels::new() } else { labelled(&format!("{RACK}={rack}")) };
                        if holds(Some(launch(pool, choice.clone(), custom)), Target::Launch(plan.launches.len())) {
                            return Err(format!(
                                "{pod} fits {} of {} in {}, yet: {why}",
                                choice.instance_type.name,
                                pool.name,
                                choice.offering().zone
                            ));
                        }
                    }
                }
            }
        }
        Ok(())
    });
}

#[test]
fn a_claim_allows_exactly_its_listed_machines_and_each_keeps_the_plan_valid() {
    for_each_cluster(300, |snapshot, plan| {
        for (index, launch) in plan.launches.iter().enumerate() {
            let pool = snapshot.pools.iter().find(|pool| pool.name == launch.pool).unwrap();
            let allowed = choices(pool)
                .filter(|choice| pool.allows(&launch.requirements, &choice.instance_type, choice.offering()));
            let allowed: Vec<Choice> = allowed.filter(|choice| choice.offering().available).collect();
            let listed = |choice: &Choice| *choice == launch.choice || launch.alternatives.contains(choice);
            if allowed.len() != 1 + launch.alternatives.len() || !allowed.iter().all(listed) {
                return Err(format!(
                    "{} allows {} machines and lists {}",
                    launch.name,
                    allowed.len(),
                    1 + launch.alternatives.len()
                ));
            }
            for position in 0..launch.alternatives.len() {
                let mut fallen_back = plan.clone();
                let launch = &mut fallen_back.launches[index];
                std::mem::swap(&mut launch.choice, &mut launch.alternatives[position]);
                launch.labels.clear();
                launch.taints = pool.taints_for(&launch.choice.offering().capacity_type).cloned().collect();
                if let Some(violation) = check(snapshot, &fallen_back).first() {
                    return Err(format!("after a fallback, {violation}"));
                }
            }
        }
        Ok(())
    });
}

/// The cluster while the plan's nodes boot. The scheduler has bound what it could bind at once.
fn booting(snapshot: &Snapshot, plan: &Plan) -> Snapshot {
    let mut next = snapshot.clone();
    let expected =
        |target| plan.placements.iter().filter(|each| each.target == target).map(|each| each.pod.clone()).collect();
    for (index, node) in next.nodes.iter_mut().enumerate() {
        Arc::make_mut(node).expected = expected(Target::Node(index));
    }
    for Placement { pod, target } in &plan.placements {
        let Target::Node(index) = *target else { break };
        if next.nodes[index].state != NodeState::Open {
            break;
        }
        Arc::make_mut(&mut next.nodes[index]).pods.extend(next.pending.extract_if(.., |pending| pending.id == *pod));
    }
    for launch in &plan.launches {
        let index = buy(&mut next, launch, &launch.choice);
        let node = edit(&mut next, index);
        (node.state, node.expected) = (NodeState::Arriving, launch.pods.clone());
    }
    next
}

#[test]
fn nothing_more_is_bought_while_the_planned_nodes_boot() {
    for_each_cluster(1000, |snapshot, first| {
        let booting = booting(snapshot, first);
        let second = plan(&booting);
        match check(&booting, &second).first() {
            Some(violation) => Err(violation.to_string()),
            None if first.unplaced.is_empty() && !(second.launches.is_empty() && second.unplaced.is_empty()) => {
                Err(format!("{} more launches, and {} pods unplaced", second.launches.len(), second.unplaced.len()))
            }
            None => Ok(()),
        }
    });
}

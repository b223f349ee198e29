//! Short ways to write a running fleet, and a survey of it.

use std::sync::Arc;

use tenon_model::disruption::*;
use tenon_model::labels::ON_DEMAND;
use tenon_model::*;

use crate::build::*;

/// The open, empty node that a machine becomes.
pub fn bought(name: &str, pool: &Pool, choice: &Choice, custom_labels: &Labels) -> Node {
    let (machine, offering) = (&choice.instance_type, choice.offering());
    let labels = [custom_labels.clone(), pool.labels.clone(), machine.labels_with(offering)];
    Node {
        name: name.into(),
        pool: Some(pool.name.clone()),
        labels: Labels::from_iter(labels.into_iter().flatten()).into(),
        taints: pool.taints_for(&offering.capacity_type).cloned().collect(),
        allocatable: machine.allocatable.clone(),
        attach_limits: machine.attach_limits.clone(),
        usage: machine.usage(offering),
        ..Node::default()
    }
}

/// Adds the node that a launch becomes if the cloud picks `choice`, and returns its index.
pub fn buy(snapshot: &mut Snapshot, launch: &Launch, choice: &Choice) -> usize {
    let pool = snapshot.pools.iter().find(|pool| pool.name == launch.pool).unwrap();
    let node = bought(&format!("node-{}", snapshot.nodes.len()), pool, choice, &launch.custom_labels);
    snapshot.nodes.push(node.into());
    snapshot.nodes.len() - 1
}

/// Plans, buys, and binds each pod where the plan says.
pub fn provision(snapshot: &mut Snapshot) {
    let (plan, first) = (planned(snapshot), snapshot.nodes.len());
    plan.launches.iter().for_each(|launch| _ = buy(snapshot, launch, &launch.choice));
    for Placement { pod, target } in plan.placements {
        let node = match target {
            Target::Node(node) => node,
            Target::Launch(launch) => first + launch,
        };
        let pod = snapshot.pending.remove(snapshot.pending.iter().position(|each| each.id == pod).unwrap());
        edit(snapshot, node).pods.push(pod);
    }
}

pub fn edit(snapshot: &mut Snapshot, node: usize) -> &mut Node {
    Arc::make_mut(&mut snapshot.nodes[node])
}

/// From `m4`, `m4 b` or `m4 b spot`. The default is on demand in zone `a`.
pub fn choice(pool: &Pool, text: &str) -> Choice {
    let mut words = text.split(' ');
    let wanted = [words.next().unwrap(), words.next().unwrap_or("a"), words.next().unwrap_or(ON_DEMAND)];
    choices(pool)
        .find(|each| [&*each.instance_type.name, &each.offering().zone, &each.offering().capacity_type] == wanted)
        .unwrap()
}

/// One pool, whose nodes `node-0`, `node-1`, … are these machines with these pods.
pub fn fleet<'a>(pool: Pool, nodes: impl IntoIterator<Item = (&'a str, Vec<Pod>)>) -> Snapshot {
    let node = |(index, (machine, pods))| {
        Arc::new(Node { pods, ..bought(&format!("node-{index}"), &pool, &choice(&pool, machine), &Labels::new()) })
    };
    Snapshot { nodes: nodes.into_iter().enumerate().map(node).collect(), ..cluster([pool], []) }
}

/// The indices of the pods that would need another node.
pub fn movable(node: &Node) -> impl Iterator<Item = usize> {
    (0..node.pods.len()).filter(|&pod| !node.pods[pod].terminating && node.pods[pod].daemon_set().is_none())
}

/// Every open node of a pool is a candidate, every pod is ordinary, and the budgets allow anything.
pub fn survey(snapshot: &Snapshot) -> Survey {
    let mut survey = Survey::default();
    for (index, node) in snapshot.nodes.iter().enumerate() {
        let Some(pool) = &node.pool else { continue };
        let movers: Vec<_> = movable(node).map(|pod| Mover { pod, cost: 1.0, moves: 0 }).collect();
        let terms = survey.terms.entry(pool.clone()).or_default();
        [terms.empty, terms.drifted, terms.underutilized] = [snapshot.nodes.len(); 3];
        terms.disruption_cost += 1.0 + movers.len() as f64;
        if node.state == NodeState::Open {
            let motive = if movers.is_empty() { Motive::Empty } else { Motive::Underutilized };
            survey.candidates.push(Candidate { node: index, motive, movers, unavailable: false });
        }
    }
    survey
}

/// The terms of a survey's first pool.
pub fn terms(survey: &mut Survey) -> &mut Terms {
    survey.terms.values_mut().next().unwrap()
}

/// The outlook, unless the checker refuses it, it does not account for each candidate once, or a saving is misstated.
pub fn checked_outlook(snapshot: &Snapshot, survey: &Survey) -> Result<Outlook, String> {
    let outlook = tenon_planner::outlook(snapshot, survey);
    if let Some((index, violation)) = tenon_planner::check_moves(snapshot, survey, &outlook).first() {
        return Err(format!("in move {index}, {violation}"));
    }
    let sources = outlook.moves.iter().flat_map(|each| &each.sources);
    let mut told: Vec<_> = sources.chain(outlook.stays.keys()).copied().collect();
    told.sort_unstable();
    if !told.iter().eq(survey.candidates.iter().map(|each| &each.node)) {
        return Err(format!("the nodes that go or stay are {told:?}, which are not the candidates"));
    }
    for each in &outlook.moves {
        let before: f64 = each.sources.iter().map(|&node| snapshot.nodes[node].usage.hourly_cost).sum();
        let saving = before - each.launches.iter().map(|launch| launch.choice.offering().price).sum::<f64>();
        if (saving - each.saving).abs() > 1e-9 {
            return Err(format!("a move that saves {saving} claims {}", each.saving));
        }
    }
    Ok(outlook)
}

//! Moves in static pools: a surplus node goes, and a drifted one is replaced by exactly one. Both end in a drain.

use std::collections::BTreeMap;
use std::sync::Arc;

use tenon_model::disruption::{Candidate, Motive, Move, Outlook, Stay, Survey};
use tenon_model::labels::ZONE;
use tenon_model::{Launch, Node, NodeState, Pod, Pool, Snapshot, Target};

use crate::replicas::{self, arriving, in_zone};

/// Replacements that must wait are planned only to be shown.
const MOST_FORESEEN: usize = 16;

/// `candidates` are of static pools.
pub fn outlook(snapshot: &Snapshot, survey: &Survey, mut candidates: Vec<&Candidate>) -> Outlook {
    // A replacement that has been paid for is used before another is bought.
    candidates.sort_by_key(|each| (each.motive != Motive::Surplus, !survey.replacements.contains_key(&each.node)));
    let (mut outlook, mut after) = (Outlook::default(), Snapshot { pending: Vec::new(), ..snapshot.clone() });
    // By pool: the budget that due moves use, and the nodes that they launch.
    let mut begun: BTreeMap<&str, (usize, u64)> = BTreeMap::new();
    let mut foreseen = 0;
    for candidate in candidates {
        let node = &snapshot.nodes[candidate.node];
        let Some(pool) = snapshot.pool_of(node) else { continue };
        let Some(terms) = survey.terms.get(&pool.name) else { continue };
        let movers = candidate.movers.iter().filter_map(|mover| node.pods.get(mover.pod));
        let movers: Vec<_> = movers.map(|pod| Pod { terminating: false, ..pod.clone() }).collect();
        let (going, launched) = begun.entry(&pool.name).or_default();
        let share = usize::from(!candidate.unavailable);
        let mut due = !terms.observe && terms.unavailable + *going + share <= terms.allowance(candidate.motive);
        let mut launches = Vec::new();
        if candidate.motive != Motive::Surplus && !survey.replacements.contains_key(&candidate.node) {
            let spare = spare_nodes(snapshot, pool);
            due &= *launched < spare;
            foreseen += usize::from(!due);
            let replacement = match spare {
                0 => Err(Stay::NodeLimit),
                _ if !due && foreseen > MOST_FORESEEN => Err(Stay::Later),
                _ => replace(&mut after, pool, candidate.node, &movers),
            };
            match replacement {
                Ok(launch) => launches.push(launch),
                Err(stay) => {
                    outlook.stays.insert(candidate.node, stay);
                    continue;
                }
            }
        } else {
            Arc::make_mut(&mut after.nodes[candidate.node]).state = NodeState::Leaving;
        }
        if due {
            (*going, *launched) = (*going + share, *launched + launches.len() as u64);
        }
        for launch in &mut launches {
            launch.name = format!("{}-r{}", pool.name, outlook.moves.len() + 1).into();
        }
        outlook.moves.push(Move {
            motive: candidate.motive,
            sources: vec![candidate.node],
            saving: launches.iter().fold(node.usage.hourly_cost, |left, launch| left - launch.choice.offering().price),
            launches,
            hops: Vec::new(),
            drained: movers.into_iter().map(|pod| pod.id).collect(),
            due,
        });
    }
    outlook
}

/// What `limits.nodes` leaves for replacements. Missing replicas come first.
fn spare_nodes(snapshot: &Snapshot, pool: &Pool) -> u64 {
    let Some(limit) = pool.limits.nodes else { return u64::MAX };
    let missing = snapshot.pending.iter().filter(|pod| pod.replica_of() == Some(&pool.name)).count();
    limit.saturating_sub(snapshot.usage(Some(&pool.name)).nodes + missing as u64)
}

/// Plans the replacement and the source's pods. If all have a place, `after` becomes the cluster that this leaves.
fn replace(after: &mut Snapshot, pool: &Pool, source: usize, movers: &[Pod]) -> Result<Launch, Stay> {
    let (mut trial, replica, mut stay) = (after.clone(), pool.replica(0), Stay::NoReplica);
    Arc::make_mut(&mut trial.nodes[source]).state = NodeState::Leaving;
    // In its own zone, the pool stays balanced and volumes stay within reach.
    for zone in [after.nodes[source].label(ZONE).map(str::to_owned), None] {
        let pinned = Pod { spec: Arc::new(in_zone(&replica.spec, zone.as_deref())), ..replica.clone() };
        trial.pending = movers.iter().cloned().chain([pinned]).collect();
        let plan = replicas::plan(&trial);
        let Some(launch) = plan.launches.iter().find(|launch| launch.pool == pool.name) else { continue };
        if let Some(unplaced) = plan.unplaced.first() {
            stay = Stay::NoPlace { pod: unplaced.pod.clone() };
            continue;
        }
        let first = trial.nodes.len();
        trial.nodes.extend(plan.launches.iter().map(|launch| Arc::new(arriving(launch))));
        for placement in &plan.placements {
            let node: &mut Node = Arc::make_mut(match placement.target {
                Target::Node(node) => &mut trial.nodes[node],
                Target::Launch(launch) => &mut trial.nodes[first + launch],
            });
            node.pods.extend(movers.iter().find(|pod| pod.id == placement.pod).cloned());
        }
        *after = trial;
        return Ok(Launch { pods: Vec::new(), ..launch.clone() });
    }
    Err(stay)
}

/// The cluster as other moves must see it: no pod goes to these sources, and their replacements count against limits.
pub fn beside(snapshot: &Snapshot, moves: &[Move]) -> Snapshot {
    let mut snapshot = snapshot.clone();
    for each in moves.iter().filter(|each| each.due) {
        let source = Arc::make_mut(&mut snapshot.nodes[each.sources[0]]);
        source.state = NodeState::Closed;
        each.launches.iter().for_each(|launch| source.usage.add(&launch.worst()));
    }
    snapshot
}

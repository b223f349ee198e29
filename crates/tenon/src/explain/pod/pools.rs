//! What each pool has to say about a pod.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use tenon_cloud::OfferingId;
use tenon_model::{Choice, NodeState, Pod, Pool, PoolVerdict, Requirements, Snapshot, WhyNot};

use super::answer::{self, SoldOut, Verdict};

pub fn refusals(why: &WhyNot, snapshot: &Snapshot) -> Vec<answer::Pool> {
    let WhyNot::Pools(verdicts) = why else { return Vec::new() };
    let refusal = |PoolVerdict { pool, obstacle }: &PoolVerdict| answer::Pool {
        pool: pool.to_string(),
        weight: snapshot.pools.iter().find(|own| own.name == *pool).map_or(0, |own| own.weight),
        verdict: Verdict::Refuses { rule: obstacle.rule(), reason: obstacle.to_string(), remedy: obstacle.remedy() },
    };
    verdicts.iter().map(refusal).collect()
}

/// Plans the pod by itself against each pool but the winner. Those that could hold it come first, cheapest first.
pub fn others(pod: &Pod, winner: &str, snapshot: &Snapshot) -> Vec<answer::Pool> {
    let mut trial = Snapshot { pending: vec![pod.clone()], ..snapshot.clone() };
    // They still count towards spreads and limits.
    for node in trial.nodes.iter_mut().filter(|node| node.takes_pods()) {
        Arc::make_mut(node).state = NodeState::Closed;
    }
    let mut verdicts = Vec::new();
    for pool in snapshot.pools.iter().filter(|pool| *pool.name != *winner) {
        trial.pools = vec![pool.clone()];
        let plan = tenon_planner::plan(&trial);
        verdicts.extend(plan.unplaced.iter().flat_map(|unplaced| refusals(&unplaced.why, &trial)));
        verdicts.extend(plan.launches.iter().map(|launch| answer::Pool {
            pool: pool.name.to_string(),
            weight: pool.weight,
            verdict: Verdict::Offers((&launch.choice).into()),
        }));
    }
    let price = |pool: &answer::Pool| match &pool.verdict {
        Verdict::Offers(machine) => machine.price.unwrap_or(0.0),
        Verdict::Refuses { .. } => f64::INFINITY,
    };
    verdicts.sort_by(|a, b| price(a).total_cmp(&price(b)));
    verdicts
}

/// Why `winner` beat the pools in `others`.
pub fn rivalry(winner: &Pool, others: &[answer::Pool]) -> Option<String> {
    let able = others.iter().filter(|pool| matches!(pool.verdict, Verdict::Offers(_)));
    let Pool { name, weight, .. } = winner;
    Some(match able.max_by_key(|pool| pool.weight) {
        None if others.is_empty() => return None,
        None => format!("No pool but {name} can launch a node for it."),
        Some(rival) if rival.weight < *weight => {
            format!("Pool {name} has the highest weight, {weight}, of those that can launch a node for it.")
        }
        Some(rival) if rival.weight == *weight => {
            format!("Pool {name} ties on weight with {}, so the cost of all pending pods together decides.", rival.pool)
        }
        Some(rival) => format!(
            "Pool {} has more weight and could hold this pod alone, but other pods and limits count too.",
            rival.pool
        ),
    })
}

/// The offerings that are set aside although a pool allows them and the pod's size and selectors do. Cheapest first.
pub fn sold_out(pod: &Pod, snapshot: &Snapshot, pauses: &BTreeMap<OfferingId, Timestamp>) -> Vec<SoldOut> {
    let suitable = |(id, until): (&OfferingId, &Timestamp)| {
        let choice = snapshot.pools.iter().find_map(|pool| suits(pod, pool, id))?;
        Some(SoldOut { machine: (&choice).into(), until: *until })
    };
    let mut offerings: Vec<_> = pauses.iter().filter_map(suitable).collect();
    offerings.sort_by(|a, b| a.machine.price.unwrap_or(0.0).total_cmp(&b.machine.price.unwrap_or(0.0)));
    offerings
}

fn suits(pod: &Pod, pool: &Pool, id: &OfferingId) -> Option<Choice> {
    let instance_type = pool.catalog.get(&id.instance_type)?;
    let index = instance_type.offerings.iter().position(|own| OfferingId::new(instance_type, own) == *id)?;
    let (spec, offering) = (&pod.spec, &instance_type.offerings[index]);
    let allows = |requirements: &Requirements| pool.allows(requirements, instance_type, offering);
    let suits = spec.requests.fits_in(&instance_type.allocatable)
        && allows(&pool.requirements)
        && allows(&spec.node_selector)
        && spec.node_affinity.iter().chain(&spec.volume_reach).all(|terms| terms.0.iter().any(allows));
    suits.then(|| Choice { instance_type: instance_type.clone(), offering: index })
}

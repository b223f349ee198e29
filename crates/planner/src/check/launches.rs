//! What must hold for a launch whichever of its machines the cloud picks.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use tenon_model::labels::{INITIALIZED, REGISTERED};
use tenon_model::{Launch, MinValuesPolicy, Node, NodeState, Pod, Pool, Snapshot, Target};

use super::stage::{self, Used};

/// Returns the node that its first choice would become. Limits are the tally's to check.
pub fn check(snapshot: &Snapshot, launch: &Launch, pods: &[&Pod], mut report: impl FnMut(String)) -> Node {
    let mut report = |problem: String| report(format!("{} {problem}", launch.name));
    let Some(pool) = snapshot.pools.iter().find(|pool| pool.name == launch.pool && pool.unusable.is_none()) else {
        report(format!("is from {}, which is not a usable pool", launch.pool));
        return Node::default();
    };
    let node = node(pool, launch);
    // Pods may count on a replica's first choice, as on any claim's, but have no say in its fallbacks.
    let bought_for = if pool.is_static() { &[] } else { pods };
    has_a_cause(pool, pods)
        .and_then(|()| describes_itself(launch, &node, pods))
        .and_then(|()| machines_will_do(snapshot, pool, launch, bought_for))
        .unwrap_or_else(&mut report);
    if !launch.min_values_relaxed
        || snapshot.policy.min_values == MinValuesPolicy::Strict && pool.limits.is_empty() && snapshot.limits.is_empty()
    {
        spans_min_values(pool, launch).unwrap_or_else(&mut report);
    }
    node
}

/// The pods that are placed on each of `count` launches.
pub fn tenants<'a>(count: usize, placed: impl Iterator<Item = (&'a Pod, Target)>) -> Vec<Vec<&'a Pod>> {
    let mut tenants = vec![Vec::new(); count];
    for (pod, target) in placed {
        if let Target::Launch(index) = target
            && let Some(pods) = tenants.get_mut(index)
        {
            pods.push(pod);
        }
    }
    tenants
}

fn node(pool: &Pool, launch: &Launch) -> Node {
    let (instance_type, offering) = (&launch.choice.instance_type, launch.choice.offering());
    let mut labels = launch.custom_labels.clone();
    labels.extend(pool.labels.clone());
    labels.extend(instance_type.labels_with(offering));
    labels.extend([REGISTERED, INITIALIZED].map(|key| (key.into(), "true".into())));
    Node {
        name: format!("(new) {}", launch.name).into(),
        pool: Some(pool.name.clone()),
        state: NodeState::Arriving,
        labels: labels.into(),
        taints: pool.taints_for(&offering.capacity_type).cloned().collect(),
        allocatable: instance_type.allocatable.clone(),
        attach_limits: instance_type.attach_limits.clone(),
        ..Node::default()
    }
}

/// In a static pool, one that has no pods replaces a node.
fn has_a_cause(pool: &Pool, pods: &[&Pod]) -> Result<(), String> {
    let replicas = pods.iter().filter(|pod| pod.replica_of() == Some(&pool.name)).count();
    match (pool.is_static(), pods.is_empty()) {
        (false, true) => Err("has no pods".into()),
        (true, false) if replicas != 1 => Err(format!("is of a static pool, and is for {replicas} of its replicas")),
        _ => Ok(()),
    }
}

fn describes_itself(launch: &Launch, node: &Node, pods: &[&Pod]) -> Result<(), String> {
    if !pods.iter().map(|pod| &pod.id).eq(&launch.pods) {
        return Err("lists others than are placed on it".into());
    }
    if let Some(pod) = pods.iter().find(|pod| pod.blocked.is_some()) {
        return Err(format!("is for {}, for which nothing may be bought", pod.id));
    }
    let mislabelled = launch.labels.iter().any(|(key, value)| node.label(key) != Some(value));
    if mislabelled || launch.taints != node.taints {
        Err("lists labels or taints that its node would not have".into())
    } else {
        Ok(())
    }
}

fn machines_will_do(snapshot: &Snapshot, pool: &Pool, launch: &Launch, pods: &[&Pod]) -> Result<(), String> {
    let custom = |key: &str| launch.custom_labels.get(key).map(|value| &**value);
    if let Some(unmet) =
        pool.requirements.iter().find(|each| pool.is_custom(&each.key) && !each.admits(custom(&each.key)))
    {
        return Err(format!("does not meet its pool's {unmet}"));
    }
    let mut used = Used::default();
    pods.iter().for_each(|pod| used.add(&pod.spec));
    let mut seen = FxHashSet::default();
    let choosy = |pod: &&&Pod| {
        !pod.spec.node_selector.is_empty() || pod.spec.node_affinity.is_some() || !pod.spec.volume_reach.is_empty()
    };
    let spot_matters = !pool.spot_taints.is_empty();
    let distinct: Vec<_> =
        pods.iter().filter(|pod| (spot_matters || choosy(pod)) && seen.insert(Arc::as_ptr(&pod.spec))).collect();

    // DaemonSets rarely differ between machines, so their sum is kept until they do.
    let (mut daemons, mut total) = (None, Used::default());
    for machine in launch.machines() {
        let (instance_type, offering) = (&machine.instance_type, machine.offering());
        let name = || format!("{} {} in {}", offering.capacity_type, instance_type.name, offering.zone);
        if !offering.available || !pool.allows(&pool.requirements, instance_type, offering) {
            return Err(format!("may become {}, which its pool cannot buy", name()));
        }
        let label = |key: &str| match key {
            REGISTERED | INITIALIZED => Some("true"),
            tenon_model::labels::HOSTNAME | tenon_model::labels::NODE_NAME => Some("(new)"),
            _ => pool.label(instance_type, offering, key).map(|value| &**value).or_else(|| custom(key)),
        };
        let suits = |pod: &Pod| stage::suits(&pod.spec, pool.taints_for(&offering.capacity_type), label);
        if let Some((pod, problem)) = distinct.iter().find_map(|pod| Some((pod, suits(pod).err()?))) {
            return Err(format!("may become {}, where {} {problem}", name(), pod.id));
        }
        let running: Vec<bool> = snapshot.daemons.iter().map(|daemon| suits(daemon).is_ok()).collect();
        if daemons.as_ref() != Some(&running) {
            total = used.clone();
            snapshot
                .daemons
                .iter()
                .zip(&running)
                .filter(|(_, runs)| **runs)
                .for_each(|(daemon, _)| total.add(&daemon.spec));
            daemons = Some(running);
        }
        if let Some(short) = total.overflow(&used, &instance_type.allocatable, &instance_type.attach_limits) {
            return Err(format!("may become {}, which has too little {short}", name()));
        }
    }
    Ok(())
}

fn spans_min_values(pool: &Pool, launch: &Launch) -> Result<(), String> {
    // A reserved machine is certain, and needs no substitutes.
    if launch.choice.offering().stock.is_some() {
        return Ok(());
    }
    for wanted in &pool.min_values {
        let types = launch.machines().map(|machine| &machine.instance_type);
        let values =
            types.flat_map(|each| each.offerings.iter().filter_map(|offering| pool.label(each, offering, &wanted.key)));
        let found = values.collect::<FxHashSet<_>>().len();
        if found < wanted.count {
            return Err(format!("spans {found} values of {}, where minValues is {}", wanted.key, wanted.count));
        }
    }
    Ok(())
}

//! Static pools. Their missing nodes are bought first and alone, so that no pod has a say in what they are.

use std::collections::BTreeSet;
use std::sync::Arc;

use tenon_model::labels::{INITIALIZED, REGISTERED, ZONE};
use tenon_model::{
    Choice, HostPort, Launch, Node, NodeState, Placement, Plan, Pod, PodSpec, Pool, Requirement, Snapshot, Target, Text,
};

use crate::plan_pods;

/// Buys the replicas, and then plans the other pods as if those nodes were on their way.
pub fn plan(snapshot: &Snapshot) -> Plan {
    let mut rest = snapshot.clone();
    let (mut launches, mut unplaced) = (Vec::new(), Vec::new());
    for pool in snapshot.pools.iter().filter(|pool| pool.is_static()) {
        let missing: Vec<_> = rest.pending.extract_if(.., |pod| pod.replica_of() == Some(&pool.name)).collect();
        let Some(sample) = missing.first() else { continue };
        let bought = buy(&rest, pool, &missing);
        for launch in &bought.launches {
            let pods = launch.pods.iter().map(|id| Pod { id: id.clone(), ..sample.clone() }).collect();
            rest.nodes.push(Arc::new(Node { pods, ..arriving(launch) }));
        }
        launches.extend(bought.launches);
        unplaced.extend(bought.unplaced);
    }

    let (mut plan, existing) = (plan_pods(&rest), snapshot.nodes.len());
    let first = plan.launches.len();
    let replicas: Vec<_> = launches.iter_mut().map(|launch| std::mem::take(&mut launch.pods)).collect();
    let specs: rustc_hash::FxHashMap<_, _> = rest.pending.iter().map(|pod| (&pod.id, &pod.spec)).collect();
    for placement in &mut plan.placements {
        if let Target::Node(node) = placement.target
            && let Some(own) = node.checked_sub(existing)
        {
            placement.target = Target::Launch(first + own);
            launches[own].pods.push(placement.pod.clone());
            launches[own].pod_requests.add(&specs[&placement.pod].requests);
        }
    }
    for (own, (launch, ids)) in launches.iter_mut().zip(replicas).enumerate() {
        launch.pods.extend(ids.iter().cloned());
        plan.placements.extend(ids.into_iter().map(|pod| Placement { pod, target: Target::Launch(first + own) }));
    }
    plan.launches.extend(launches);
    plan.unplaced.extend(unplaced);
    plan
}

/// The node that the launch's first choice will be, charged for its dearest.
pub fn arriving(launch: &Launch) -> Node {
    let (machine, mut labels) = (&launch.choice.instance_type, launch.labels.clone());
    labels.extend([REGISTERED, INITIALIZED].map(|key| (key.into(), "true".into())));
    Node {
        name: format!("(new) {}", launch.name).into(),
        pool: Some(launch.pool.clone()),
        state: NodeState::Arriving,
        labels: labels.into(),
        taints: launch.taints.clone(),
        allocatable: machine.allocatable.clone(),
        attach_limits: machine.attach_limits.clone(),
        usage: launch.worst(),
        may_draw_on: launch.machines().filter_map(Choice::stock_id).collect(),
        ..Node::default()
    }
}

/// One launch for each of the stand-ins, which are alike. Each goes to the zone where the pool has fewest nodes.
fn buy(snapshot: &Snapshot, pool: &Pool, missing: &[Pod]) -> Plan {
    let stays = |node: &&Arc<Node>| node.pool.is_some() && node.state != NodeState::Leaving;
    let staying = || snapshot.nodes.iter().filter(stays);
    // Any other counts for nothing but its place in a reservation.
    let closed = |node: &Arc<Node>| {
        let state = if stays(&node) { NodeState::Closed } else { NodeState::Leaving };
        Arc::new(Node { state, ..Node::clone(node) })
    };
    let mut alone = Snapshot {
        pools: vec![Pool { replicas: None, ..pool.clone() }],
        nodes: snapshot.nodes.iter().map(closed).collect(),
        pending: Vec::new(),
        ..snapshot.clone()
    };
    let mut plan_for = |pods: Vec<Pod>| {
        alone.pending = pods;
        plan_pods(&alone)
    };
    let sample = &missing[0];
    let offerings = pool.catalog.types().iter().flat_map(|each| &each.offerings);
    let open = |zone: &Text| {
        let spec = whole_node(sample, Some(zone));
        let price =
            plan_for(vec![Pod { spec: spec.clone(), ..sample.clone() }]).launches.pop()?.choice.offering().price;
        let is_there = |node: &&Arc<Node>| node.pool.as_ref() == Some(&pool.name) && node.label(ZONE) == Some(&**zone);
        Some((staying().filter(is_there).count(), price, spec))
    };
    let zones: BTreeSet<&Text> = offerings.map(|offering| &offering.zone).collect();
    let mut zones: Vec<_> = zones.into_iter().filter_map(open).collect();
    // Where no zone sells one, the plan says why.
    let anywhere = whole_node(sample, None);
    let assign = |pod: &Pod| {
        let emptiest = zones.iter_mut().min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let spec = emptiest.map_or(&anywhere, |(nodes, _, spec)| {
            *nodes += 1;
            &*spec
        });
        Pod { spec: spec.clone(), ..pod.clone() }
    };
    plan_for(missing.iter().map(assign).collect())
}

/// A port that only replicas ask for gives each a node of its own.
fn whole_node(replica: &Pod, zone: Option<&Text>) -> Arc<PodSpec> {
    let host_ports = vec![HostPort { port: 0, protocol: "replica".into(), ip: None }];
    Arc::new(PodSpec { host_ports, ..in_zone(&replica.spec, zone.map(|zone| &**zone)) })
}

pub fn in_zone(spec: &PodSpec, zone: Option<&str>) -> PodSpec {
    let pin = zone.map(|zone| Requirement::equals(Text::from(ZONE), Text::from(zone)));
    PodSpec { node_selector: spec.node_selector.iter().cloned().chain(pin).collect(), ..spec.clone() }
}

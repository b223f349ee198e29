//! Short ways to write a snapshot.

use std::sync::Arc;

use tenon_model::labels::{ARCH, NODE_POOL, ON_DEMAND, SPOT};
use tenon_model::*;

pub const ZONES: [&str; 3] = ["a", "b", "c"];
pub const GPU: &str = "nvidia.com/gpu";

fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split(',').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap())
}

/// From `cpu=1,memory=2Gi`.
pub fn resources(text: &str) -> Resources {
    pairs(text).map(|(name, amount)| (name, amount.parse().unwrap())).collect()
}

pub fn labelled(text: &str) -> Labels {
    pairs(text).map(|(key, value)| (key.into(), value.into())).collect()
}

pub fn selector(text: &str) -> Requirements {
    pairs(text).map(|(key, value)| Requirement::equals(key, value)).collect()
}

pub fn one_of(key: &str, values: &[&str]) -> Requirement {
    Requirement::new(key, Operator::In, values.iter().copied())
}

/// Sold in every zone, on demand and for a third of that as spot.
pub fn machine(name: &str, cpu: u32, gib: u32, price: f64) -> InstanceType {
    let capacity = resources(&format!("cpu={cpu},memory={gib}Gi,pods=250"));
    let offering = |zone: &str, kind: &str, price| Offering {
        zone: zone.into(),
        capacity_type: kind.into(),
        price,
        available: true,
        labels: Labels::new(),
        stock: None,
    };
    InstanceType {
        name: name.into(),
        labels: labelled(&format!("{ARCH}=amd64,family={},cores={cpu}", &name[..1])),
        allocatable: capacity.clone(),
        capacity,
        offerings: ZONES
            .iter()
            .flat_map(|zone| [offering(zone, ON_DEMAND, price), offering(zone, SPOT, price / 3.0)])
            .collect(),
        ..InstanceType::default()
    }
}

/// Families `c`, `m` and `r`, with 2, 4 and 8 GiB a CPU, from 2 to 32 CPUs.
pub fn machines() -> Vec<InstanceType> {
    let families = [("c", 2, 0.04), ("m", 4, 0.05), ("r", 8, 0.07)];
    let sized = |(name, gib, price): (&'static str, u32, f64)| {
        [2, 4, 8, 16, 32].map(|cpu| machine(&format!("{name}{cpu}"), cpu, cpu * gib, price * f64::from(cpu)))
    };
    families.into_iter().flat_map(sized).collect()
}

pub fn catalog(types: Vec<InstanceType>) -> Arc<Catalog> {
    Arc::new(Catalog::new(types.into_iter().map(Arc::new).collect()))
}

/// On demand, from [`machines`].
pub fn pool(name: &str) -> Pool {
    Pool {
        name: name.into(),
        labels: labelled(&format!("{NODE_POOL}={name}")),
        requirements: selector(&format!("{}={ON_DEMAND}", labels::CAPACITY_TYPE)),
        catalog: catalog(machines()),
        ..Pool::default()
    }
}

pub const RESERVATION_ID: &str = "cloud.test/capacity-reservation-id";

/// Adds a reservation of the type to the pool's catalog, at a token price.
pub fn reserve(pool: &mut Pool, id: &str, name: &str, zone: &str, stock: u32) {
    let mut types = pool.catalog.types().to_vec();
    for own in types.iter_mut().filter(|own| *own.name == *name).map(Arc::make_mut) {
        own.offerings.push(Offering {
            zone: zone.into(),
            capacity_type: labels::RESERVED.into(),
            price: own.offerings[0].price * 1e-7,
            available: true,
            labels: labelled(&format!("{RESERVATION_ID}={id}")),
            stock: Some(stock),
        });
    }
    pool.catalog = Arc::new(pool.catalog.with_types(types));
}

pub fn allow_reserved(pool: &mut Pool) {
    for own in pool.requirements.0.iter_mut().filter(|own| *own.key == *labels::CAPACITY_TYPE) {
        let kinds = [ON_DEMAND, SPOT].into_iter().filter(|kind| own.admits(Some(kind))).chain([labels::RESERVED]);
        *own = one_of(labels::CAPACITY_TYPE, &kinds.collect::<Vec<_>>());
    }
}

pub fn spec(requests: &str) -> PodSpec {
    PodSpec { requests: resources(&format!("{requests},pods=1")), ..PodSpec::default() }
}

/// Named `APP-0`, `APP-1`, … and labelled `app=APP`.
pub fn replicas(app: &str, count: usize, spec: PodSpec) -> Vec<Pod> {
    let owner = Some(Arc::new(Owner { kind: "ReplicaSet".into(), name: app.into() }));
    let template =
        Pod { labels: Arc::new(labelled(&format!("app={app}"))), owner, spec: Arc::new(spec), ..Pod::default() };
    (0..count).map(|index| Pod { id: PodId::new("default", format!("{app}-{index}")), ..template.clone() }).collect()
}

pub fn daemon(name: &str, spec: PodSpec) -> Pod {
    let owner = Some(Arc::new(Owner { kind: "DaemonSet".into(), name: name.into() }));
    Pod { id: PodId::new("default", name), owner, ..replicas(name, 1, spec).remove(0) }
}

pub fn spread(key: &str, app: &str) -> Spread {
    let selector = Some(selector(&format!("app={app}")));
    Spread { key: key.into(), max_skew: 1, min_domains: 1, selector, honor_affinity: true, honor_taints: false }
}

pub fn term(key: &str, app: &str) -> AffinityTerm {
    let selector = Some(selector(&format!("app={app}")));
    AffinityTerm { key: key.into(), selector, namespaces: vec!["default".into()], namespace_selector: None }
}

pub fn port(port: u16) -> HostPort {
    HostPort { port, protocol: "TCP".into(), ip: None }
}

/// An open node of no pool.
pub fn node(name: &str, zone: &str, allocatable: &str, pods: Vec<Pod>) -> Node {
    let labels = labelled(&format!("{}={zone}", labels::ZONE));
    Node {
        name: name.into(),
        labels: labels.into(),
        allocatable: resources(&format!("{allocatable},pods=110")),
        pods,
        ..Node::default()
    }
}

pub fn cluster(pools: impl Into<Vec<Pool>>, pending: impl IntoIterator<Item = Vec<Pod>>) -> Snapshot {
    Snapshot { pools: pools.into(), pending: pending.into_iter().flatten().collect(), ..Snapshot::default() }
}

/// The plan, which the checker has passed.
#[track_caller]
pub fn planned(snapshot: &Snapshot) -> Plan {
    let plan = tenon_planner::plan(snapshot);
    assert_eq!(tenon_planner::check(snapshot, &plan), []);
    plan
}

/// The plan, which also places every pod.
#[track_caller]
pub fn placed(snapshot: &Snapshot) -> Plan {
    let plan = planned(snapshot);
    assert_eq!(plan.unplaced, []);
    plan
}

/// The launches' values of a label, sorted.
pub fn values(plan: &Plan, key: &str) -> Vec<String> {
    let mut values: Vec<_> =
        plan.launches.iter().map(|launch| launch.labels.get(key).map_or("-", |value| value).to_string()).collect();
    values.sort();
    values
}

pub fn types(plan: &Plan) -> Vec<String> {
    values(plan, labels::INSTANCE_TYPE)
}

/// How many launched pods of the app each zone gets.
pub fn by_zone(plan: &Plan, app: &str) -> [usize; 3] {
    ZONES.map(|zone| {
        plan.launches
            .iter()
            .filter(|launch| *launch.labels[labels::ZONE] == *zone)
            .map(|launch| count(launch, app))
            .sum()
    })
}

pub fn count(launch: &Launch, app: &str) -> usize {
    launch.pods.iter().filter(|pod| pod.name.rsplit_once('-').unwrap().0 == app).count()
}

/// A launch made by hand, with no alternatives and no pods yet.
pub fn launch(pool: &Pool, choice: Choice, custom_labels: Labels) -> Launch {
    Launch {
        name: "by-hand".into(),
        pool: pool.name.clone(),
        taints: pool.taints_for(&choice.offering().capacity_type).cloned().collect(),
        choice,
        alternatives: Vec::new(),
        requirements: Requirements::default(),
        custom_labels,
        labels: Labels::new(),
        pods: Vec::new(),
        pod_requests: Resources::default(),
        daemon_requests: Resources::default(),
        min_values_relaxed: false,
    }
}

pub fn choices(pool: &Pool) -> impl Iterator<Item = Choice> {
    let of_type = |each: &Arc<InstanceType>| {
        let instance_type = each.clone();
        (0..each.offerings.len()).map(move |offering| Choice { instance_type: instance_type.clone(), offering })
    };
    pool.catalog.types().iter().flat_map(of_type)
}

pub fn put(plan: &mut Plan, pod: &PodId, target: Target) {
    if let Target::Launch(index) = target {
        plan.launches[index].pods.push(pod.clone());
    }
    plan.placements.push(Placement { pod: pod.clone(), target });
}

//! Weights, limits, and what keeps a cheap fleet from being a reckless one.

use tenon_model::labels::{CAPACITY_TYPE, HOSTNAME, NODE_POOL, ZONE};
use tenon_model::*;

use crate::build::*;

fn selling(types: Vec<InstanceType>) -> Pool {
    Pool { catalog: catalog(types), ..pool("p") }
}

fn only(family: &str, name: &str) -> Pool {
    let mut pool = pool(name);
    pool.requirements.0.push(one_of("family", &[family]));
    pool
}

fn cpu_limit(cpu: u32) -> Limits {
    Limits { capacity: resources(&format!("cpu={cpu}")), ..Limits::default() }
}

#[test]
fn the_shape_of_the_pods_picks_the_family() {
    for (requests, expected) in [("cpu=2,memory=4Gi", "c"), ("cpu=2,memory=8Gi", "m"), ("cpu=2,memory=16Gi", "r")] {
        let plan = placed(&cluster([pool("p")], [replicas("web", 32, spec(requests))]));
        assert!(values(&plan, "family").iter().all(|family| family == expected), "{:?}", types(&plan));
    }
}

#[test]
fn opposite_shapes_share_a_node() {
    let pods = [replicas("busy", 1, spec("cpu=7,memory=2Gi")), replicas("fat", 1, spec("cpu=1,memory=30Gi"))];
    assert_eq!(types(&placed(&cluster([pool("p")], pods))), ["m8"]);
}

#[test]
fn equal_weights_compete_on_price_and_a_heavier_pool_wins_at_any() {
    let pods = || [replicas("web", 1, spec("cpu=1"))];
    assert_eq!(values(&placed(&cluster([only("r", "dear"), only("c", "cheap")], pods())), NODE_POOL), ["cheap"]);
    let heavy = Pool { weight: 1, ..only("r", "dear") };
    assert_eq!(values(&placed(&cluster([heavy, only("c", "cheap")], pods())), NODE_POOL), ["dear"]);
}

#[test]
fn a_heavy_pool_is_filled_to_its_limit_before_the_next() {
    let heavy = Pool { weight: 1, limits: cpu_limit(14), ..only("r", "heavy") };
    let plan = placed(&cluster([heavy, pool("light")], [replicas("web", 20, spec("cpu=1"))]));
    assert_eq!(
        plan.launches.iter().filter(|launch| *launch.pool == *"heavy").map(|launch| launch.pods.len()).sum::<usize>(),
        14
    );
}

#[test]
fn a_limit_on_nodes_leads_to_larger_ones() {
    let pool = Pool {
        limits: Limits { nodes: Some(1), ..Limits::default() },
        ..selling(vec![machine("c2", 2, 4, 0.01), machine("c32", 32, 64, 9.0)])
    };
    assert_eq!(types(&placed(&cluster([pool], [replicas("web", 20, spec("cpu=1"))]))), ["c32"]);
}

#[test]
fn limits_over_all_pools_count_the_nodes_that_exist() {
    let usage = Usage { capacity: resources("cpu=8"), nodes: 1, hourly_cost: 0.9 };
    let old = Node { pool: Some("gone".into()), usage, ..node("old", "a", "cpu=0", vec![]) };
    let limits = Limits { hourly_cost: Some(1.3), ..Limits::default() };
    let snapshot = Snapshot {
        nodes: vec![old.into()],
        limits,
        ..cluster([pool("one"), pool("two")], [replicas("web", 20, spec("cpu=1"))])
    };
    assert_eq!(planned(&snapshot).placements.len(), 10);
}

#[test]
fn priority_decides_who_gets_the_last_of_a_limit() {
    let pods = [replicas("low", 4, spec("cpu=2")), replicas("high", 3, PodSpec { priority: 9, ..spec("cpu=1") })];
    let plan = planned(&cluster([Pool { limits: cpu_limit(6), ..pool("p") }], pods));
    assert_eq!(plan.unplaced.iter().map(|each| &*each.pod.name).collect::<Vec<_>>(), ["low-1", "low-2", "low-3"]);
}

#[test]
fn preferences_give_way_when_they_would_use_up_a_limit() {
    let mut spec = spec("cpu=500m");
    spec.preferences.anti_affinity.push(Weighted { weight: 1, term: term(HOSTNAME, "web") });
    let mut snapshot = cluster([Pool { limits: cpu_limit(16), ..pool("p") }], [replicas("web", 20, spec)]);
    snapshot.daemons.push(daemon("agent", crate::build::spec("cpu=1200m")));
    placed(&snapshot);
}

#[test]
fn a_limit_is_shared_among_the_zones_of_a_spread() {
    let spec = PodSpec { spreads: vec![spread(ZONE, "web")], ..spec("cpu=1") };
    let plan = planned(&cluster([Pool { limits: cpu_limit(48), ..pool("p") }], [replicas("web", 300, spec)]));
    assert_eq!(by_zone(&plan, "web"), [16; 3]);
}

#[test]
fn a_host_spread_at_a_limit_gets_fewer_and_larger_nodes() {
    let spec = PodSpec { spreads: vec![spread(ZONE, "web"), spread(HOSTNAME, "web")], ..spec("cpu=500m") };
    let mut snapshot = cluster([Pool { limits: cpu_limit(96), ..pool("p") }], [replicas("web", 120, spec)]);
    snapshot.daemons.push(daemon("agent", crate::build::spec("cpu=1200m")));
    placed(&snapshot);
}

#[test]
fn pods_that_share_hosts_take_several_ordinary_nodes_before_a_special_one() {
    let mut types = machines();
    types.push(InstanceType { specialty: Specialty::Metal, ..machine("x128", 128, 512, 20.0) });
    let joiner = PodSpec { affinity: vec![term(HOSTNAME, "cache")], ..spec("cpu=1") };
    let plan =
        placed(&cluster([selling(types.clone())], [replicas("cache", 3, spec("cpu=1")), replicas("web", 80, joiner)]));
    assert_eq!(values(&plan, "family"), ["c"; 3]);

    let mut fond = spec("cpu=1");
    fond.preferences.affinity.push(Weighted { weight: 1, term: term(HOSTNAME, "web") });
    let plan = placed(&cluster([selling(types)], [replicas("web", 80, fond)]));
    assert!(values(&plan, "family").iter().all(|family| family == "c"));
}

#[test]
fn one_pod_that_joins_a_workload_does_not_change_how_the_rest_is_packed() {
    let cost = |affinity| {
        let mut snapshot = cluster(
            [pool("p")],
            [replicas("web", 300, spec("cpu=1")), replicas("probe", 1, PodSpec { affinity, ..spec("cpu=100m") })],
        );
        snapshot.daemons.push(daemon("agent", spec("cpu=500m")));
        placed(&snapshot).hourly_cost()
    };
    for joined in ["web", "agent"] {
        assert!(cost(vec![term(HOSTNAME, joined)]) < cost(vec![]) * 1.02, "{joined}");
    }
}

#[test]
fn special_types_are_for_pods_that_need_them() {
    let mut gpu = InstanceType { specialty: Specialty::Accelerated, ..machine("g8", 8, 32, 0.02) };
    gpu.allocatable.set(GPU, Quantity::from_units(1));
    let metal = InstanceType { specialty: Specialty::Metal, ..machine("x64", 64, 256, 0.01) };
    let pool = selling(vec![gpu, metal, machine("c4", 4, 8, 0.2)]);
    let plan = |pods: Vec<Vec<Pod>>| types(&placed(&cluster([pool.clone()], pods)));
    let web = || replicas("web", 1, spec("cpu=1"));
    assert_eq!(plan(vec![web()]), ["c4"]);
    assert_eq!(plan(vec![replicas("huge", 1, spec("cpu=20"))]), ["x64"]);
    assert_eq!(plan(vec![web(), replicas("train", 1, spec(&format!("cpu=1,{GPU}=1")))]), ["g8"]);
}

#[test]
fn a_burstable_type_serves_a_light_load_and_is_not_multiplied() {
    let pool = selling(vec![
        InstanceType { specialty: Specialty::Burstable, ..machine("t2", 2, 4, 0.02) },
        machine("c8", 8, 16, 0.32),
    ]);
    assert_eq!(types(&placed(&cluster([pool.clone()], [replicas("idle", 2, spec("cpu=100m"))]))), ["t2"]);
    assert_eq!(types(&placed(&cluster([pool.clone()], [replicas("busy", 8, spec("cpu=1"))]))), ["c8"]);
    let doubled_up = PodSpec { spreads: vec![spread(HOSTNAME, "web")], ..spec("cpu=300m") };
    let one_node = Pool { limits: Limits { nodes: Some(1), ..Limits::default() }, ..pool };
    assert_eq!(types(&placed(&cluster([one_node], [replicas("web", 5, doubled_up)]))), ["c8"]);
}

#[test]
fn a_node_takes_more_than_110_pods_only_when_that_saves_real_money() {
    let most_pods = |price_of_large| {
        let pool = selling(vec![machine("c2", 2, 64, 0.1), machine("c4", 4, 128, price_of_large)]);
        let plan = placed(&cluster([pool], [replicas("tiny", 2000, spec("cpu=20m"))]));
        plan.launches.iter().map(|launch| launch.pods.len()).max().unwrap()
    };
    assert_eq!(most_pods(0.198), 100);
    assert!(most_pods(0.15) > 150);
}

#[test]
fn equal_prices_leave_the_zones_balanced() {
    let plan = placed(&cluster([selling(vec![machine("c8", 8, 16, 0.3)])], [replicas("web", 72, spec("cpu=1"))]));
    assert_eq!(by_zone(&plan, "web"), [24, 24, 24]);
}

#[test]
fn a_zone_that_is_a_little_cheaper_does_not_get_every_node_and_one_that_is_much_cheaper_does() {
    let zones = |discount: f64| {
        let mut only = machine("c8", 8, 16, 0.3);
        only.offerings
            .iter_mut()
            .filter(|offering| *offering.zone == *"b")
            .for_each(|offering| offering.price *= discount);
        by_zone(&placed(&cluster([selling(vec![only])], [replicas("web", 240, spec("cpu=1"))])), "web")
    };
    assert!(zones(0.985).iter().all(|pods| *pods >= 32), "{:?}", zones(0.985));
    assert_eq!(zones(0.9), [0, 240, 0]);
}

#[test]
fn no_node_takes_most_of_a_workload_when_the_same_nodes_could_share_it() {
    let pods = ["ant", "bee", "cat", "dog"].map(|app| replicas(app, 4, spec("cpu=1")));
    let plan = placed(&cluster([selling(vec![machine("c8", 8, 16, 0.3)])], pods));
    assert_eq!(
        plan.launches
            .iter()
            .map(|launch| ["ant", "bee", "cat", "dog"].map(|app| count(launch, app)))
            .collect::<Vec<_>>(),
        [[2; 4]; 2]
    );
}

#[test]
fn spot_nodes_are_not_sized_for_one_outlier() {
    let mut types = vec![machine("x2", 2, 4, 0.06), machine("y2", 2, 4, 0.3), machine("z2", 2, 4, 0.3)];
    types.extend(["c8", "m8", "r8"].map(|name| machine(name, 8, 16, 0.3)));
    let pool = Pool { requirements: selector(&format!("{CAPACITY_TYPE}=spot")), ..selling(types) };
    assert_eq!(values(&placed(&cluster([pool], [replicas("job", 16, spec("cpu=1"))])), "cores"), ["8", "8"]);
}

#[test]
fn spot_is_bought_even_when_a_type_has_few_rivals_or_dear_ones() {
    let dear_rivals = vec![machine("c2", 2, 4, 0.1), machine("x2", 2, 4, 0.9), machine("y2", 2, 4, 0.9)];
    for mut pool in [only("c", "p"), selling(dear_rivals)] {
        pool.requirements.0.retain(|requirement| *requirement.key != *CAPACITY_TYPE);
        assert_eq!(values(&placed(&cluster([pool], [replicas("web", 1, spec("cpu=1"))])), CAPACITY_TYPE), ["spot"]);
    }
}

#[test]
fn a_claim_falls_back_across_types_zones_and_capacity_types() {
    let pool = Pool { requirements: Requirements::default(), ..pool("p") };
    let plan = placed(&cluster([pool], [replicas("web", 1, spec("cpu=1"))]));
    let launch = &plan.launches[0];
    assert_eq!(*launch.choice.offering().capacity_type, *"spot");
    for (key, value) in [(labels::INSTANCE_TYPE, "m2"), (ZONE, "c"), (ZONE, "a"), (CAPACITY_TYPE, "on-demand")] {
        assert!(launch.requirements.admits(key, Some(value)), "{value}");
    }
    assert!(!launch.requirements.admits(labels::INSTANCE_TYPE, Some("r32")));
    assert!(launch.alternatives.is_sorted_by(|a, b| a.offering().price <= b.offering().price));
}

#[test]
fn absurd_amounts_and_free_machines_are_planned_like_any_other() {
    let pods = [replicas("vast", 3, spec("cpu=8E,memory=8Ei")), replicas("nil", 300, spec(""))];
    let plan = planned(&cluster([selling(vec![machine("c2", 2, 4, 0.0), machine("c4", 4, 8, 0.0)])], pods));
    assert_eq!((plan.placements.len(), plan.unplaced.len(), plan.launches.len()), (300, 3, 2));
}

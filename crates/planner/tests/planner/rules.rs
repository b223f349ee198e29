//! Each scheduling rule changes what is bought in the way that its user means.

use std::assert_matches;
use std::sync::Arc;

use tenon_model::labels::{CAPACITY_TYPE, HOSTNAME, NODE_POOL, ZONE};
use tenon_model::*;

use crate::build::*;

fn small() -> PodSpec {
    spec("cpu=500m,memory=512Mi")
}

fn in_zone(zone: &str) -> Requirements {
    selector(&format!("{ZONE}={zone}"))
}

#[test]
fn of_ored_terms_the_cheapest_is_taken() {
    let spec = PodSpec { node_affinity: Some(AnyOf(vec![selector("family=r"), selector("family=m")])), ..small() };
    assert_eq!(types(&placed(&cluster([pool("p")], [replicas("web", 1, spec)]))), ["m2"]);
}

#[test]
fn comparisons_and_aliases_select_machines() {
    let mut spec = PodSpec { node_selector: selector("topology.ebs.csi.aws.com/zone=b"), ..small() };
    spec.node_selector.0.push(Requirement::new("cores", Operator::Gt, ["4"]));
    let plan = placed(&cluster([pool("p")], [replicas("web", 1, spec)]));
    assert_eq!((types(&plan), values(&plan, "topology.ebs.csi.aws.com/zone")), (vec!["c8".into()], vec!["b".into()]));
}

#[test]
fn the_heaviest_preference_that_can_be_met_is_met() {
    let mut spec = small();
    spec.preferences.node_affinity =
        [(10, "b"), (90, "nowhere"), (50, "c")].map(|(weight, zone)| Weighted { weight, term: in_zone(zone) }).into();
    let mut snapshot = cluster([pool("p")], [replicas("web", 1, spec)]);
    assert_eq!(values(&placed(&snapshot), ZONE), ["c"]);
    snapshot.policy.preferences = PreferencePolicy::Ignore;
    assert!(placed(&snapshot).launches[0].requirements.admits(ZONE, Some("a")));
}

#[test]
fn a_preference_buys_no_node_when_an_open_one_has_room() {
    let mut spec = small();
    spec.preferences.node_affinity.push(Weighted { weight: 1, term: in_zone("c") });
    let snapshot = Snapshot {
        nodes: vec![node("old", "a", "cpu=4,memory=4Gi", vec![]).into()],
        ..cluster([pool("p")], [replicas("web", 1, spec)])
    };
    assert_eq!(placed(&snapshot).launches, []);
}

#[test]
fn preferred_anti_affinity_holds_for_as_many_pods_as_it_can() {
    let mut spec = small();
    spec.preferences.anti_affinity.push(Weighted { weight: 1, term: term(ZONE, "web") });
    assert_eq!(values(&placed(&cluster([pool("p")], [replicas("web", 5, spec)])), ZONE), ZONES);
}

#[test]
fn a_preferred_zone_does_not_defeat_a_required_spread() {
    let mut spec = PodSpec { spreads: vec![spread(ZONE, "web")], ..small() };
    spec.preferences.node_affinity.push(Weighted { weight: 1, term: in_zone("a") });
    assert_eq!(by_zone(&placed(&cluster([pool("p")], [replicas("web", 6, spec)])), "web"), [2, 2, 2]);
}

#[test]
fn a_soft_taint_is_a_last_resort() {
    let shy = Pool { taints: vec!["shy:PreferNoSchedule".parse().unwrap()], weight: 50, ..pool("shy") };
    let pods = || [replicas("web", 1, small())];
    assert_eq!(values(&placed(&cluster([shy.clone(), pool("plain")], pods())), NODE_POOL), ["plain"]);
    assert_eq!(values(&placed(&cluster([shy], pods())), NODE_POOL), ["shy"]);
}

#[test]
fn a_spot_taint_keeps_only_untolerating_pods_off_spot() {
    let pool = Pool {
        requirements: Requirements::default(),
        spot_taints: vec!["spot:NoSchedule".parse().unwrap()],
        ..pool("p")
    };
    let brave = PodSpec { tolerations: vec!["spot".parse().unwrap()], ..small() };
    assert_eq!(values(&placed(&cluster([pool.clone()], [replicas("web", 1, small())])), CAPACITY_TYPE), ["on-demand"]);
    assert_eq!(values(&placed(&cluster([pool], [replicas("job", 1, brave)])), CAPACITY_TYPE), ["spot"]);
}

#[test]
fn custom_keys_take_the_values_that_pods_ask_for() {
    let mut pool = pool("p");
    pool.requirements.0.push(Requirement::new::<Text>("tenant", Operator::Exists, []));
    pool.requirements.0.push(Requirement::new("tier", Operator::Gte, ["2"]));
    let tenant =
        |name: &str| replicas(name, 1, PodSpec { node_selector: selector(&format!("tenant={name}")), ..small() });
    let plan = placed(&cluster([pool], [tenant("x"), tenant("y")]));
    assert_eq!((values(&plan, "tenant"), values(&plan, "tier")), (vec!["x".into(), "y".into()], vec!["2".into(); 2]));
}

#[test]
fn a_spread_over_a_custom_key_mixes_two_pools() {
    let split = |name: &str, slots: &[&str]| {
        let mut pool = pool(name);
        pool.requirements.0.push(one_of("slot", slots));
        pool
    };
    let spec = PodSpec { spreads: vec![spread("slot", "web")], ..small() };
    let plan = placed(&cluster([split("one", &["1"]), split("three", &["2", "3", "4"])], [replicas("web", 8, spec)]));
    assert_eq!(values(&plan, "slot"), ["1", "2", "3", "4"]);
    assert!(plan.launches.iter().all(|launch| launch.pods.len() == 2));
}

#[test]
fn min_values_keeps_nodes_small_enough_for_several_types() {
    let mut types = machines();
    types.push(machine("x64", 64, 128, 1.0));
    let pool =
        Pool { catalog: catalog(types), min_values: vec![MinValues { key: "family".into(), count: 3 }], ..pool("p") };
    let mut snapshot = cluster([pool], [replicas("web", 60, spec("cpu=1"))]);
    assert!(placed(&snapshot).launches.iter().all(|launch| launch.pods.len() <= 32 && !launch.min_values_relaxed));
    snapshot.policy.min_values = MinValuesPolicy::BestEffort;
    assert_matches!(&placed(&snapshot).launches[..], [only] if only.min_values_relaxed);
}

#[test]
fn a_spread_levels_the_zones_counting_pods_that_already_run() {
    let spec = || PodSpec { spreads: vec![spread(ZONE, "web")], ..small() };
    let mut pods = replicas("web", 12, spec());
    let full = node("old", "a", "cpu=1500m,memory=4Gi", pods.split_off(9));
    let snapshot = Snapshot { nodes: vec![full.into()], ..cluster([pool("p")], [pods]) };
    assert_eq!(by_zone(&placed(&snapshot), "web"), [1, 4, 4]);
}

#[test]
fn a_spread_ignores_zones_that_only_other_pools_offer() {
    let mut near = pool("near");
    near.requirements.0.push(one_of(ZONE, &["a", "b"]));
    let far = Pool { taints: vec!["far:NoSchedule".parse().unwrap()], ..pool("far") };
    let spec = PodSpec { spreads: vec![spread(ZONE, "web")], ..small() };
    assert_eq!(by_zone(&placed(&cluster([near, far], [replicas("web", 6, spec)])), "web"), [3, 3, 0]);
}

#[test]
fn a_tainted_node_in_an_unreachable_zone_caps_a_spread_unless_taints_are_honoured() {
    let stranger = Node { taints: vec!["other:NoSchedule".parse().unwrap()], ..node("old", "d", "cpu=8", vec![]) };
    for (honor_taints, expected) in [(false, [1, 1, 1]), (true, [2, 2, 2])] {
        let spec = PodSpec { spreads: vec![Spread { honor_taints, ..spread(ZONE, "web") }], ..small() };
        let snapshot =
            Snapshot { nodes: vec![stranger.clone().into()], ..cluster([pool("p")], [replicas("web", 6, spec)]) };
        assert_eq!(by_zone(&planned(&snapshot), "web"), expected);
    }
}

#[test]
fn too_few_domains_allow_only_max_skew_in_each() {
    let spec = PodSpec { spreads: vec![Spread { min_domains: 4, ..spread(ZONE, "web") }], ..small() };
    assert_eq!(by_zone(&planned(&cluster([pool("p")], [replicas("web", 6, spec)])), "web"), [1, 1, 1]);
}

#[test]
fn a_host_spread_gets_a_node_each_and_doubles_up_only_at_a_limit() {
    let pods = || [replicas("web", 4, PodSpec { spreads: vec![spread(HOSTNAME, "web")], ..small() })];
    assert_eq!(placed(&cluster([pool("p")], pods())).launches.len(), 4);
    let capped = Pool { limits: Limits { nodes: Some(2), ..Limits::default() }, ..pool("p") };
    assert_eq!(
        placed(&cluster([capped], pods())).launches.iter().map(|launch| launch.pods.len()).collect::<Vec<_>>(),
        [2, 2]
    );
}

#[test]
fn each_web_pod_joins_a_cache_on_its_own_node() {
    let cache = PodSpec { anti_affinity: vec![term(HOSTNAME, "cache")], ..small() };
    let web = PodSpec {
        anti_affinity: vec![term(HOSTNAME, "web")],
        affinity: vec![term(HOSTNAME, "cache")],
        ..spec("cpu=3")
    };
    let plan = placed(&cluster(
        [pool("p")],
        [replicas("web", 3, web), replicas("cache", 3, cache), replicas("bulk", 90, small())],
    ));
    assert!(plan.launches.iter().all(|launch| count(launch, "web") == count(launch, "cache")));
    assert_eq!(by_zone(&plan, "cache"), [1; 3]);
}

#[test]
fn pods_with_affinity_for_each_other_found_one_zone() {
    let spec = PodSpec { affinity: vec![term(ZONE, "web")], ..spec("cpu=20") };
    let mut zones = by_zone(&placed(&cluster([pool("p")], [replicas("web", 4, spec)])), "web");
    zones.sort_unstable();
    assert_eq!(zones, [0, 0, 4]);
}

#[test]
fn a_running_pod_repels_across_namespaces() {
    let everywhere =
        AffinityTerm { namespaces: vec![], namespace_selector: Some(selector("env=prod")), ..term(ZONE, "web") };
    let mut grump = replicas("grump", 1, PodSpec { anti_affinity: vec![everywhere], ..small() });
    grump[0].id.namespace = "other".into();
    let mut snapshot = Snapshot {
        nodes: vec![node("old", "a", "cpu=8,memory=8Gi", grump).into()],
        ..cluster([pool("p")], [replicas("web", 1, small())])
    };
    assert_eq!(placed(&snapshot).launches, []);
    snapshot.namespaces.insert("default".into(), labelled("env=prod"));
    assert!(!placed(&snapshot).launches[0].requirements.admits(ZONE, Some("a")));
}

#[test]
fn host_ports_keep_pods_apart_and_off_types_where_a_daemon_has_them() {
    let listener = || PodSpec { host_ports: vec![port(80)], ..small() };
    let mut snapshot = cluster([pool("p")], [replicas("web", 2, listener())]);
    snapshot.daemons.push(daemon("proxy", PodSpec { node_selector: selector("family=c"), ..listener() }));
    assert_eq!(types(&placed(&snapshot)), ["m2", "m2"]);
}

#[test]
fn a_daemon_set_is_charged_only_to_the_types_that_it_selects() {
    let mut snapshot = cluster([pool("p")], [replicas("web", 1, spec("cpu=2"))]);
    snapshot.daemons.push(daemon("agent", PodSpec { node_selector: selector("family=c"), ..small() }));
    assert_eq!(types(&placed(&snapshot)), ["m2"]);
}

#[test]
fn room_is_kept_for_daemon_pods_that_have_not_landed() {
    let agent = daemon("agent", small());
    let with = |pods| Snapshot {
        nodes: vec![node("old", "a", "cpu=2,memory=8Gi", pods).into()],
        daemons: vec![agent.clone()],
        ..cluster([pool("p")], [replicas("web", 4, small())])
    };
    for landed in [vec![], vec![agent.clone()]] {
        assert_eq!(placed(&with(landed)).launches[0].pods.len(), 1);
    }
}

#[test]
fn volumes_pin_the_zone_and_attach_limits_split_the_node() {
    let mut types = machines();
    types.iter_mut().for_each(|each| each.attach_limits = [("disk".into(), 2)].into());
    let spec =
        PodSpec { volume_reach: vec![AnyOf(vec![in_zone("c")])], attachments: [("disk".into(), 1)].into(), ..small() };
    let plan = placed(&cluster([Pool { catalog: catalog(types), ..pool("p") }], [replicas("db", 4, spec)]));
    assert_eq!(values(&plan, ZONE), ["c", "c"]);
}

#[test]
fn booked_pods_keep_their_booting_nodes() {
    let pods = replicas("web", 2, spec("cpu=1"));
    let booting = |name, pod: &Pod| Node {
        state: NodeState::Arriving,
        expected: vec![pod.id.clone()],
        ..node(name, "a", "cpu=4", vec![])
    };
    let nodes = vec![Arc::new(booting("first", &pods[1])), Arc::new(booting("second", &pods[0]))];
    let plan = placed(&Snapshot { nodes, ..cluster([pool("p")], [pods]) });
    let node_of = |name: &str| plan.placements.iter().find(|each| *each.pod.name == *name).unwrap().target;
    assert_eq!([node_of("web-0"), node_of("web-1")], [Target::Node(1), Target::Node(0)]);
}

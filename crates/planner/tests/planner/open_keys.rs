//! A custom key whose value the pool leaves open takes whichever value lets a pod run.

use tenon_model::*;

use crate::build::*;

fn pool_with(requirement: Requirement) -> Pool {
    let mut pool = pool("open");
    pool.requirements.0.push(requirement);
    pool
}

fn any_slot() -> Pool {
    pool_with(Requirement::new::<Text>("slot", Operator::Exists, []))
}

#[test]
fn a_spread_reaches_a_value_that_only_a_full_node_has() {
    let mut full = node("full", "a", "cpu=0", vec![]);
    std::sync::Arc::make_mut(&mut full.labels).extend(labelled("slot=7"));
    let web = PodSpec { spreads: vec![spread("slot", "web")], ..spec("cpu=500m") };
    let plan = placed(&Snapshot { nodes: vec![full.into()], ..cluster([any_slot()], [replicas("web", 4, web)]) });
    assert!(values(&plan, "slot").contains(&"7".into()));
}

#[test]
fn an_affinity_reaches_a_value_that_another_pool_lists() {
    let pools = [any_slot(), Pool { requirements: selector("slot=7"), ..pool("fixed") }];
    let in_pool = |name| PodSpec { node_selector: selector(&format!("{}={name}", labels::NODE_POOL)), ..spec("cpu=1") };
    let web = PodSpec { affinity: vec![term("slot", "db")], ..in_pool("open") };
    let plan = placed(&cluster(pools, [replicas("db", 1, in_pool("fixed")), replicas("web", 1, web)]));
    assert_eq!(values(&plan, "slot"), ["7", "7"]);
}

#[test]
fn a_bound_offers_more_values_than_a_pod_excludes() {
    let mut web = spec("cpu=1");
    web.node_selector.0.push(Requirement::new("slot", Operator::NotIn, ["2", "3"]));
    let pool = pool_with(Requirement::new("slot", Operator::Gte, ["2"]));
    assert_eq!(values(&placed(&cluster([pool], [replicas("web", 1, web)])), "slot"), ["4"]);
}

#[test]
fn a_value_is_found_that_keeps_a_clashing_daemon_set_away() {
    let on_port = || PodSpec { host_ports: vec![port(80)], ..spec("cpu=100m") };
    let snapshot = Snapshot {
        daemons: vec![daemon("proxy", PodSpec { node_selector: selector("slot=1"), ..on_port() })],
        ..cluster([pool_with(one_of("slot", &["1", "2"]))], [replicas("web", 1, on_port())])
    };
    assert_eq!(values(&placed(&snapshot), "slot"), ["2"]);
}

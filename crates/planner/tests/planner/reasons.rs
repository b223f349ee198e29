//! A pod that gets no node is told which rule stopped it.

use tenon_model::labels::{HOSTNAME, ZONE};
use tenon_model::*;

use crate::build::*;

#[track_caller]
fn why(snapshot: &Snapshot) -> String {
    planned(snapshot).unplaced.last().unwrap().why.to_string()
}

#[track_caller]
fn why_in(pool: Pool, count: usize, spec: PodSpec) -> String {
    why(&cluster([pool], [replicas("web", count, spec)])).strip_prefix("pool p: ").unwrap().into()
}

fn small() -> PodSpec {
    spec("cpu=1")
}

#[test]
fn a_pod_that_is_too_large_is_told_what_is_free() {
    let snapshot = Snapshot {
        daemons: vec![daemon("agent", spec("cpu=100m"))],
        ..cluster([pool("p")], [replicas("web", 1, spec("cpu=32"))])
    };
    assert_eq!(why(&snapshot), "pool p: the largest allowed type, c32, has 31.9 CPU free; the pod asks for 32 CPU");
    assert_eq!(
        why_in(pool("p"), 1, spec(&format!("{GPU}=1"))),
        "no allowed type has any nvidia.com/gpu free; the pod asks for 1 nvidia.com/gpu"
    );
}

#[test]
fn a_selector_is_told_what_the_pool_offers() {
    let selecting = |text| why_in(pool("p"), 1, PodSpec { node_selector: selector(text), ..small() });
    assert_eq!(selecting("family=z"), "the pod needs family=z; the pool offers c, m, r");
    assert_eq!(selecting("disk=ssd"), "the pod needs disk=ssd; the pool's nodes do not have that label");
    let volume = PodSpec { volume_reach: vec![AnyOf(vec![selector(&format!("{ZONE}=z"))])], ..small() };
    assert_eq!(
        why_in(pool("p"), 1, volume),
        format!("a volume of the pod needs {ZONE}=z, which the pool does not offer")
    );
}

#[test]
fn the_pools_own_faults_are_named() {
    let edited = |edit: fn(&mut Pool)| {
        let mut pool = pool("p");
        edit(&mut pool);
        why_in(pool, 1, small())
    };
    assert_eq!(edited(|pool| pool.unusable = Some("is being deleted".into())), "the pool is being deleted");
    assert_eq!(edited(|pool| pool.requirements = selector("cores=3")), "no type meets the pool's own cores=3");
    assert_eq!(
        edited(|pool| pool.taints.push("a=b:NoExecute".parse().unwrap())),
        "the pod does not tolerate a=b:NoExecute"
    );
    assert_eq!(
        edited(|pool| pool.limits.capacity = resources("cpu=1")),
        "the pool's limit is 1 CPU, with 0 CPU in use and 2 CPU more needed"
    );
    assert_eq!(
        edited(|pool| pool.min_values.push(MinValues { key: "family".into(), count: 4 })),
        "the types that would do span 3 values of family; minValues is 4"
    );
    let sell_out = |pool: &mut Pool| {
        let mut only = machine("c2", 2, 4, 0.1);
        only.offerings.iter_mut().for_each(|offering| offering.available = false);
        pool.catalog = catalog(vec![only]);
    };
    assert_eq!(edited(sell_out), "all 3 offerings that would do are sold out");
}

#[test]
fn rules_about_other_pods_are_named() {
    let apart = PodSpec { anti_affinity: vec![term(ZONE, "web")], ..small() };
    assert_eq!(why_in(pool("p"), 4, apart), format!("anti-affinity rules out every {ZONE} that the pool offers"));
    let lonely = PodSpec { affinity: vec![term(HOSTNAME, "absent")], ..small() };
    assert_eq!(
        why_in(pool("p"), 1, lonely),
        format!("a new node would share no {HOSTNAME} with the pods that it must join")
    );
    let wide = PodSpec { spreads: vec![Spread { min_domains: 4, ..spread(ZONE, "web") }], ..small() };
    assert!(why_in(pool("p"), 4, wide).ends_with("a skew above 1 (a has 1, b has 1, c has 1; minDomains is 4)"));
    let racked = PodSpec { spreads: vec![spread("rack", "web")], ..small() };
    assert_eq!(why_in(pool("p"), 1, racked), "the pool's nodes lack the label rack, a topologyKey of the pod");
    let listener = || PodSpec { host_ports: vec![port(80)], ..small() };
    let snapshot = Snapshot {
        daemons: vec![daemon("proxy", listener())],
        ..cluster([pool("p")], [replicas("web", 1, listener())])
    };
    assert_eq!(why(&snapshot), "pool p: DaemonSet default/proxy holds host port 80/TCP");
}

#[test]
fn the_nearest_miss_comes_first() {
    let tainted = Pool { taints: vec!["a:NoSchedule".parse().unwrap()], ..pool("a") };
    let full = Pool { limits: Limits { nodes: Some(0), ..Limits::default() }, ..pool("b") };
    assert!(
        why(&cluster([tainted, full], [replicas("web", 1, small())]))
            .starts_with("pool b: the pool's limit is 0 nodes")
    );
}

#[test]
fn a_blocked_pod_and_a_cluster_without_pools_cause_no_launch() {
    let mut pods = replicas("web", 1, small());
    assert_eq!(why(&cluster([], [pods.clone()])), "there is no NodePool to launch from");
    pods[0].blocked = Some("claim data is missing".into());
    assert_eq!(why(&cluster([pool("p")], [pods])), "claim data is missing");
}

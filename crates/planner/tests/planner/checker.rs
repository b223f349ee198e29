//! The checker is the oracle of the other tests, so it must be seen to refuse each kind of fault.

use tenon_model::labels::{HOSTNAME, ZONE};
use tenon_model::*;

use crate::build::*;

/// Two pods on one on-demand `c2` in zone `a`, beside an empty node in zone `b`.
fn two_on_one(spec: PodSpec) -> (Snapshot, Plan) {
    let snapshot = Snapshot {
        nodes: vec![node("old", "b", "cpu=0", vec![]).into()],
        ..cluster([pool("p")], [replicas("web", 2, spec)])
    };
    let pool = &snapshot.pools[0];
    let mut plan =
        Plan { launches: vec![launch(pool, choices(pool).next().unwrap(), Labels::new())], ..Plan::default() };
    snapshot.pending.iter().for_each(|pod| put(&mut plan, &pod.id, Target::Launch(0)));
    (snapshot, plan)
}

#[track_caller]
fn assert_refused((snapshot, plan): &(Snapshot, Plan), expected: &str) {
    let violations = tenon_planner::check(snapshot, plan);
    assert!(
        violations.iter().any(|violation| violation.problem.contains(expected)),
        "{expected:?} is not in {violations:?}"
    );
}

#[test]
fn a_sound_plan_passes() {
    let (snapshot, plan) = two_on_one(spec("cpu=1"));
    assert_eq!(tenon_planner::check(&snapshot, &plan), []);
}

#[test]
fn each_broken_rule_of_a_pod_is_found() {
    let small = || spec("cpu=1");
    for (spec, expected) in [
        (spec("cpu=1001m"), "too little cpu"),
        (spec(&format!("{GPU}=1")), "too little nvidia.com/gpu"),
        (PodSpec { node_selector: selector("family=m"), ..small() }, "does not select"),
        (PodSpec { node_affinity: Some(AnyOf(vec![])), ..small() }, "does not select"),
        (
            PodSpec { volume_reach: vec![AnyOf(vec![selector(&format!("{ZONE}=b"))])], ..small() },
            "cannot reach a volume",
        ),
        (PodSpec { host_ports: vec![port(80)], ..small() }, "host port 80/TCP taken"),
        (PodSpec { anti_affinity: vec![term(HOSTNAME, "web")], ..small() }, "anti-affinity"),
        (PodSpec { affinity: vec![term(ZONE, "absent")], ..small() }, "is not near"),
        (PodSpec { spreads: vec![spread(ZONE, "web")], ..small() }, "a skew of 2"),
        (PodSpec { spreads: vec![spread("rack", "web")], ..small() }, "needs a node with rack"),
    ] {
        assert_refused(&two_on_one(spec), expected);
    }
}

#[test]
fn each_fault_of_a_launch_is_found() {
    type Edit = fn(&mut Snapshot, &mut Plan);
    let edits: [(Edit, &str); 11] = [
        (|snapshot, _| snapshot.daemons.push(daemon("agent", spec("cpu=1m"))), "too little cpu"),
        (|snapshot, _| snapshot.pools[0].taints.push("a:NoSchedule".parse().unwrap()), "does not tolerate"),
        (|snapshot, _| snapshot.pools[0].requirements = selector("family=m"), "which its pool cannot buy"),
        (|snapshot, _| snapshot.pools[0].unusable = Some("is not Ready".into()), "not a usable pool"),
        (
            |snapshot, _| snapshot.pools[0].min_values.push(MinValues { key: "family".into(), count: 2 }),
            "minValues is 2",
        ),
        (|snapshot, _| snapshot.limits.hourly_cost = Some(0.07), "could pass the limit"),
        (|snapshot, _| snapshot.pending[0].blocked = Some("DRA".into()), "nothing may be bought"),
        (|_, plan| drop(plan.placements.pop()), "neither placed nor explained"),
        (|_, plan| put(plan, &PodId::new("default", "web-0"), Target::Launch(0)), "placed twice"),
        (|_, plan| plan.placements[0].target = Target::Node(7), "does not exist"),
        (
            |snapshot, plan| {
                snapshot.pools[0].limits.capacity = resources("cpu=3");
                plan.launches[0]
                    .alternatives
                    .extend(choices(&snapshot.pools[0]).find(|choice| *choice.instance_type.name == *"c4"));
            },
            "could pass the limit",
        ),
    ];
    for (edit, expected) in edits {
        let (mut snapshot, mut plan) = two_on_one(spec("cpu=1"));
        edit(&mut snapshot, &mut plan);
        assert_refused(&(snapshot, plan), expected);
    }
}

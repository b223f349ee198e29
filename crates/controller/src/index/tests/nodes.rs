use tenon_cloud::NodeConfig;
use tenon_model::{NodeState, PodId};

use super::*;

fn launched(patch: Value) -> NodeClaim {
    let mut launched = json!({
        "metadata": {"labels": {
            "node.kubernetes.io/instance-type": "small",
            "topology.kubernetes.io/zone": "a",
            "karpenter.sh/capacity-type": "spot",
        }},
        "spec": {"taints": ["team=a:NoSchedule"], "startupTaints": ["cni:NoExecute"]},
        "status": {"providerID": "n", "capacity": {"cpu": 2, "gpu": 1}, "allocatable": {"cpu": "1900m", "gpu": 1}},
    });
    merge(&mut launched, patch);
    claim("c", launched)
}

fn initialized() -> Value {
    json!({"karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"})
}

#[test]
fn an_unlaunched_claim_looks_like_its_choice_and_counts_as_its_worst_case() {
    let spot_taints = vec!["spot:NoSchedule".parse().unwrap()];
    let mut index = index_with(Config { nodes: NodeConfig { spot_taints, ..Default::default() }, ..Config::default() });
    let annotations = json!({"tenon.sh/choice": "large/a/spot", "tenon.sh/pods": "default/gone,default/waits"});
    index.apply(pod("waits", json!({})));
    index.apply(claim("c", json!({"metadata": {"annotations": annotations}})));

    let node = only_node(&mut index);
    assert_eq!((&*node.name, node.state, node.label("t.io/size")), ("c", NodeState::Arriving, Some("large")));
    assert_eq!(node.allocatable.to_string(), "cpu=7900m");
    assert_eq!(spelt(&node.taints), ["spot:NoSchedule"]);
    assert_eq!((node.usage.capacity.to_string(), node.usage.nodes, node.usage.hourly_cost), ("cpu=8".into(), 1, 8.0));
    assert_eq!(node.expected, [PodId::new("default", "waits")]);
}

#[test]
fn a_claim_without_a_plan_or_a_pool_takes_the_cheapest_type_that_holds_its_requests() {
    let mut index = index();
    index.apply(claim("c", json!({"metadata": {"labels": null}, "spec": {"resources": {"requests": {"cpu": 3}}}})));
    let node = only_node(&mut index);
    assert_eq!((&node.pool, node.label("t.io/size")), (&None, Some("large")));
    assert_eq!(node.label("karpenter.sh/capacity-type"), Some("spot"));
}

#[test]
fn a_booting_node_is_one_node_with_what_its_claim_promises() {
    let mut index = index();
    index.apply(claim("c", json!({})));
    let booting = json!({
        "spec": {"taints": ["karpenter.sh/unregistered:NoExecute"]},
        "status": {"allocatable": null, "conditions": [{"type": "Ready", "status": "False"}]},
    });
    index.apply(node("n", booting));
    assert_eq!(&*only_node(&mut index).name, "c");

    index.apply(launched(json!({})));
    let joined = only_node(&mut index);
    assert_eq!((&*joined.name, joined.state, joined.pool.as_deref()), ("n", NodeState::Arriving, Some("default")));
    assert_eq!(spelt(&joined.taints), ["team=a:NoSchedule"]);
    assert_eq!((joined.allocatable.to_string(), joined.usage.hourly_cost), ("cpu=1900m,gpu=1".into(), 1.0));
    assert_eq!(index.snapshot_with_claims(Timestamp::UNIX_EPOCH).1, [Some("c".into())]);
}

#[test]
fn passing_taints_and_missing_devices_are_overlooked_only_until_it_is_initialized() {
    let mut index = index();
    index.apply(launched(json!({})));
    let taints = json!({"taints": ["own:NoSchedule", "cni:NoExecute", "node.kubernetes.io/not-ready:NoSchedule"]});
    index.apply(node("n", json!({"metadata": {"labels": {"karpenter.sh/registered": "true"}}, "spec": taints})));
    let registered = only_node(&mut index);
    assert_eq!(spelt(&registered.taints), ["own:NoSchedule"]);
    assert_eq!(registered.allocatable.to_string(), "cpu=2,gpu=1");

    index.apply(node("n", json!({"metadata": {"labels": initialized()}, "spec": taints})));
    let open = only_node(&mut index);
    assert_eq!((open.state, open.taints.len(), open.allocatable.to_string()), (NodeState::Open, 3, "cpu=2".into()));
}

#[test]
fn only_tenons_own_cordon_leaves_a_node_arriving() {
    let cordon = "node.kubernetes.io/unschedulable:NoSchedule";
    let cordoned = json!({"unschedulable": true, "taints": [cordon]});
    for (mut patch, state, taints) in [
        (json!({"metadata": {"annotations": {"tenon.sh/held": EARLIER}}, "spec": cordoned}), NodeState::Arriving, 0),
        (json!({"spec": cordoned}), NodeState::Closed, 1),
        (json!({"spec": {"taints": [cordon]}}), NodeState::Open, 0),
        (json!({"spec": {"taints": ["karpenter.sh/disrupted:NoSchedule"]}}), NodeState::Closed, 1),
        (json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}), NodeState::Closed, 0),
        (json!({"metadata": {"deletionTimestamp": EARLIER}}), NodeState::Leaving, 0),
    ] {
        let mut index = index();
        index.apply(launched(json!({})));
        patch["metadata"]["labels"] = initialized();
        index.apply(node("n", patch.clone()));
        let node = only_node(&mut index);
        assert_eq!((node.state, node.taints.len()), (state, taints), "{patch}");
    }
}

#[test]
fn a_noted_price_and_a_drivers_own_limit_outrank_the_catalog() {
    let mut index = index();
    index.apply(launched(json!({"metadata": {"annotations": {"tenon.sh/price": "0.75"}}})));
    index.apply(node("n", json!({})));
    let node = only_node(&mut index);
    assert_eq!((node.usage.hourly_cost, node.attach_limits["disk"]), (0.75, 25));

    let drivers = json!({"spec": {"drivers": [{"name": "disk", "allocatable": {"count": 3}}]}});
    index.apply::<slim::CsiNode>(object("n", drivers, json!({})));
    assert_eq!(only_node(&mut index).attach_limits["disk"], 3);
}

#[test]
fn another_autoscalers_node_is_room_but_belongs_to_no_pool() {
    let mut index = index();
    index.apply(launched(json!({"spec": {"nodeClassRef": {"kind": "Other"}}})));
    index.apply(node("n", json!({"metadata": {"labels": {"karpenter.sh/nodepool": "theirs"}}})));
    let node = only_node(&mut index);
    assert_eq!((node.state, &node.pool, index.claims().count()), (NodeState::Open, &None, 0));
}

#[test]
fn deleting_a_claim_makes_demand_of_the_pods_that_will_move() {
    let mut index = index();
    index.apply(launched(json!({})));
    index.apply(node("n", json!({})));
    for (name, metadata) in [
        ("plain", json!({})),
        ("daemon", json!({"ownerReferences": owned_by("DaemonSet", "logs")})),
        ("protected", json!({"annotations": {"karpenter.sh/do-not-disrupt": "true"}})),
        ("evicted", json!({"deletionTimestamp": EARLIER})),
        ("stateful", json!({"deletionTimestamp": EARLIER, "ownerReferences": owned_by("StatefulSet", "db")})),
    ] {
        index.apply(pod(name, json!({"metadata": metadata, "spec": {"nodeName": "n"}})));
    }
    assert!(pending(&mut index).is_empty());

    let change = index.apply(launched(json!({"metadata": {"deletionTimestamp": EARLIER}})));
    assert_eq!((change.demand, change.node.as_deref()), (true, Some("n")));
    assert_eq!(pending(&mut index), ["plain", "stateful"]);
    assert_eq!(snapshot(&mut index).usage(None).nodes, 0);
}

use tenon_api::NodeOverlay;
use tenon_cloud::{NodeConfig, OfferingId};

use super::*;

fn configured() -> Index {
    let nodes = NodeConfig {
        labels: [("team".into(), "a".into())].into(),
        taints: vec!["all=1:NoSchedule".parse().unwrap()],
        spot_taints: vec!["spot=1:NoSchedule".parse().unwrap()],
    };
    index_with(Config { nodes, ..Config::default() })
}

#[test]
fn a_pool_has_its_own_labels_and_taints_and_the_configurations() {
    let mut index = configured();
    let template = json!({
        "metadata": {"labels": {"own": "x", "team": "a"}},
        "spec": {"taints": ["own:NoExecute", "all=1:NoSchedule"], "startupTaints": ["cni:NoSchedule"]},
    });
    index.apply(pool("p", json!({"spec": {"template": template, "weight": 7, "limits": {"nodes": 3}}})));
    let pool = index.pool("p").unwrap();
    let labels: Vec<_> = pool.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    assert_eq!(labels, ["karpenter.sh/nodepool=p", "own=x", "t.io/class=default", "team=a"]);
    assert_eq!(spelt(&pool.taints), ["own:NoExecute", "all=1:NoSchedule"]);
    assert_eq!(spelt(&pool.spot_taints), ["spot=1:NoSchedule"]);
    assert_eq!((pool.weight, pool.limits.nodes, &pool.unusable, pool.catalog.types().len()), (7, Some(3), &None, 2));
}

#[test]
fn a_pool_that_cannot_be_honoured_says_why_and_the_others_carry_on() {
    for (template, why) in [
        (json!({"metadata": {"labels": {"team": "b"}}}), "labels[team]: the configuration's nodes.labels sets team=a"),
        (json!({"spec": {"requirements": [{"key": "team", "operator": "DoesNotExist"}]}}), "requirements[0]: the conf"),
        (json!({"spec": {"taints": ["spot=2:NoSchedule"]}}), "taints[0]: the configuration's nodes.spotTaints has"),
        (
            json!({"spec": {"startupTaints": ["all=1:NoSchedule"]}}),
            "startupTaints[0]: the configuration's nodes.taints",
        ),
        (json!({"spec": {"requirements": [{"key": "t.io/sise", "operator": "Exists"}]}}), "did you mean t.io/size?"),
        (json!({"spec": {"nodeClassRef": {"name": "absent"}}}), "Class absent does not exist"),
        (json!({"spec": {"nodeClassRef": {"kind": "Other"}}}), "does not serve"),
    ] {
        let mut index = configured();
        index.apply(pool("p", json!({"spec": {"template": template}})));
        let unusable = index.pool("p").unwrap().unusable.clone().unwrap_or_default();
        assert!(unusable.contains(why), "{why}: got {unusable:?}");
        assert_eq!(index.pool("default").unwrap().unusable, None);
    }
}

#[test]
fn valid_overlays_and_stock_outs_reach_the_catalog_and_unlaunched_claims() {
    let mut index = index();
    index.apply(claim("c", json!({"metadata": {"annotations": {"tenon.sh/choice": "large/a/spot"}}})));
    assert_eq!(only_node(&mut index).usage.hourly_cost, 8.0);

    let overlay =
        |name, spec| object::<NodeOverlay>(name, json!({"spec": {"requirements": []}}), json!({"spec": spec}));
    index.apply(overlay("discount", json!({"priceAdjustment": "-50%"})));
    index.apply(overlay("invalid", json!({"price": "100", "weight": 9, "capacity": {"cpu": 1}})));
    assert_eq!(only_node(&mut index).usage.hourly_cost, 4.0);

    let planned = OfferingId::of(&index.choices(index.claim("c").unwrap())[0]);
    assert!(index.set_sold_out([planned.clone()].into()).plan);
    assert!(!index.set_sold_out([planned].into()).any);
    assert_eq!(only_node(&mut index).label("t.io/size"), Some("small"));
}

#[test]
fn a_pools_status_is_no_reason_to_plan() {
    let change = index().apply(pool("default", json!({"status": {"nodes": 2}})));
    assert!(change.any && !change.plan);
}

use tenon_api::keys::DISRUPTION_MODE;
use tenon_cloud::{Config, DisruptionMode};
use tenon_model::disruption::Terms;

use super::*;
use crate::index::tests::index_with;

fn terms(scene: &mut Scene, seconds: i64) -> Terms {
    let surveyed = scene.survey_at(seconds).survey.terms["default"].clone();
    assert_eq!(surveyed, scene.index.terms(scene.index.node_pool("default").unwrap(), at(seconds)));
    surveyed
}

#[test]
fn a_node_earns_budget_once_initialized_and_uses_it_from_its_taint_until_it_is_gone() {
    let (none, unready) = (json!({}), json!({"status": {"conditions": []}}));
    let terminating =
        json!({"status": {"conditions": [condition("Initialized", 0), condition("InstanceTerminating", 1)]}});
    for (of_claim, of_node, size, unavailable) in [
        (&none, &none, 2, 0),
        (&none, &json!({"spec": {"taints": ["karpenter.sh/disrupted:NoSchedule"]}}), 2, 1),
        (&ending(), &none, 2, 1),
        (&merged(terminating, ending()), &ending(), 1, 1),
        (&none, &unready, 2, 1),
        (&unready, &unready, 1, 0),
        (&json!({"metadata": {"labels": {"karpenter.sh/nodepool": "other"}}}), &unready, 1, 0),
    ] {
        let scene = Scene::empty().rules(json!({"budgets": [{"nodes": "100%"}]}));
        let mut scene = scene.machine("o", of_claim.clone(), of_node.clone());
        let terms = terms(&mut scene, NOW);
        assert_eq!((terms.empty, terms.unavailable), (size, unavailable), "{of_claim} {of_node}");
        assert_eq!(scene.index.budgeted_nodes(scene.index.node_pool("default").unwrap()), size);
    }
}

#[test]
fn a_scheduled_budget_says_when_it_begins_and_ends() {
    let budget = json!({"nodes": "0", "reasons": ["Drifted"], "schedule": "0 1 * * *", "duration": "30m"});
    let mut scene = Scene::empty().rules(json!({"budgets": [budget]}));
    for (seconds, drifted, next) in [(3599, 1, 3600), (3600, 0, 5400), (5399, 0, 5400), (5400, 1, 25 * 3600)] {
        let terms = terms(&mut scene, seconds);
        assert_eq!((terms.empty, terms.drifted, terms.underutilized), (1, drifted, 1));
        assert_eq!(scene.survey_at(seconds).changes_at, Some(at(next)));
    }
}

#[test]
fn a_pools_annotation_outranks_the_configuration_and_a_misspelt_one_observes() {
    for disruption in [DisruptionMode::Act, DisruptionMode::Observe] {
        let index = index_with(Config { disruption, ..Config::default() });
        let observes = |patch| index.terms(&pool("default", patch), at(NOW)).observe;
        assert_eq!(observes(json!({})), disruption == DisruptionMode::Observe);
        assert_eq!(
            [" Act", "observe", "off"].map(|mode| observes(annotated(DISRUPTION_MODE, mode))),
            [false, true, true]
        );
    }
}

#[test]
fn a_pod_weighs_by_its_priority_and_deletion_cost() {
    let costing = |cost: i32| annotated("controller.kubernetes.io/pod-deletion-cost", &cost.to_string());
    let mut scene = Scene::empty().rules(json!({"consolidationPolicy": "Balanced"}));
    let priority = |priority: i32| json!({"spec": {"priority": priority}});
    let pods = [
        owner("DaemonSet"),
        json!({}),
        costing(1 << 26),
        priority(1 << 26),
        costing(i32::MIN),
        priority(2_000_000_000),
    ];
    for (name, patch) in pods.into_iter().enumerate() {
        scene = scene.pod(&name.to_string(), patch);
    }
    let terms = terms(&mut scene, NOW);
    assert_eq!((terms.balanced, terms.disruption_cost), (true, 16.5));

    scene.activity.moved.insert("2".into(), 3);
    scene.activity.busy.insert("default".into());
    let survey = scene.survey_at(NOW).survey;
    let movers: Vec<_> = survey.candidates[0].movers.iter().map(|mover| (mover.pod, mover.cost, mover.moves)).collect();
    assert_eq!(movers, [(1, 1.0, 0), (2, 1.5, 3), (3, 3.0, 0), (4, 0.0, 0), (5, 10.0, 0)]);
    assert!(survey.terms["default"].busy);
}

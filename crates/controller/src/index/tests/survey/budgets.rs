use std::collections::BTreeMap;

use tenon_api::slim::LabelSelector;

use super::*;

#[test]
fn an_eviction_is_refused_when_the_api_server_would_refuse_it() {
    let (ready, unready) = (json!({}), json!({"status": {"conditions": []}}));
    let pending = json!({"status": {"phase": "Pending", "conditions": []}});
    let healthy = |current, desired| json!({"status": {"currentHealthy": current, "desiredHealthy": desired}});
    let always = json!({"spec": {"unhealthyPodEvictionPolicy": "AlwaysAllow"}});
    let allowing = json!({"status": {"disruptionsAllowed": 1}});
    let stale = json!({"metadata": {"generation": 3}});
    let backlog: BTreeMap<_, _> = (0..2001).map(|pod| (pod.to_string(), EARLIER)).collect();
    for (case, (pod, budget, refused)) in [
        (&ready, json!({}), true),
        (&ready, allowing.clone(), false),
        (&ready, merged(allowing.clone(), stale.clone()), true),
        (&ready, merged(allowing.clone(), json!({"status": {"disruptedPods": backlog}})), true),
        (&ready, json!({"status": null}), true),
        (&ready, always.clone(), true),
        (&ready, healthy(2, 2), true),
        (&unready, healthy(1, 2), true),
        (&unready, healthy(0, 0), true),
        (&unready, healthy(2, 2), false),
        (&unready, merged(healthy(2, 2), stale), false),
        (&unready, always.clone(), false),
        (&unready, allowing.clone(), false),
        (&pending, json!({}), false),
        (&ending(), json!({}), false),
        (&ready, json!({"spec": {"selector": null}}), false),
        (&ready, json!({"spec": {"selector": {"matchLabels": null}}}), true),
        (&ready, json!({"metadata": {"namespace": "other"}}), false),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(Scene::with(pod.clone()).budget("a", budget).refuses("web"), refused, "case {case}");
    }
    let lenient = merged(allowing, always);
    for (pod, refused) in [(ready, true), (unready, true), (pending, false)] {
        assert_eq!(Scene::with(pod).budget("a", lenient.clone()).budget("b", lenient.clone()).refuses("web"), refused);
    }
}

#[test]
fn a_pods_budgets_are_found_whatever_their_selectors_have_been() {
    let mut dice = fastrand::Rng::with_seed(6);
    let (keys, values) = (["a", "b", "c"], ["x", "y", "z"]);
    let mut scene = Scene::empty();
    for pod in 0..12 {
        let labels: BTreeMap<_, _> = keys.map(|key| (key, values[dice.usize(..3)])).into_iter().skip(pod % 4).collect();
        scene = scene.pod(&pod.to_string(), json!({"metadata": {"labels": labels}}));
    }
    let mut selectors = BTreeMap::new();
    for _ in 0..200 {
        let (name, terms) = (dice.u8(..6).to_string(), dice.usize(..3));
        let term = |_| {
            let operator = ["In", "NotIn", "Exists", "DoesNotExist"][dice.usize(..4)];
            let listed = &values[..if operator.ends_with("In") { dice.usize(1..3) } else { 0 }];
            json!({"key": keys[dice.usize(..3)], "operator": operator, "values": listed})
        };
        let selector = json!({"matchLabels": null, "matchExpressions": (0..terms).map(term).collect::<Vec<_>>()});
        scene.set_budget(&name, json!({"spec": {"selector": selector}}));
        selectors.insert(name, serde_json::from_value::<LabelSelector>(selector).unwrap().to_model());
        for record in scene.index.pods_on("n") {
            let found: Vec<_> = scene.index.budgets_of(record).iter().map(|budget| &*budget.id.name).collect();
            let matching = selectors.iter().filter(|(_, selector)| selector.matches(&record.pod.labels));
            assert_eq!(found, matching.map(|(name, _)| name).collect::<Vec<_>>());
        }
    }
}

#[test]
fn neither_a_budgets_status_nor_a_pods_readiness_is_a_reason_to_plan() {
    let mut scene = Scene::empty().budget("a", json!({}));
    let mut change = |patch| {
        let Change { any, plan, .. } = scene.set_budget("a", patch);
        (any, plan)
    };
    assert_eq!(change(json!({"status": {"disruptionsAllowed": 1}})), (true, false));
    assert_eq!(change(json!({"status": {"disruptionsAllowed": 2}})), (false, false));
    assert_eq!(change(json!({"spec": {"maxUnavailable": 0}})), (true, true));
    assert_eq!(change(json!({})), (true, true));

    let changes = ["Pending", "Running"]
        .map(|phase| scene.index.apply(pod("web", json!({"spec": {"nodeName": "n"}, "status": {"phase": phase}}))));
    assert_eq!(changes.map(|change| (change.any, change.plan)), [(true, true), (true, false)]);
}

#[test]
fn a_wave_asks_for_no_more_evictions_than_a_budget_can_spare() {
    let mut scene = Scene::with(json!({})).pod("second", json!({})).pod("third", json!({}));
    scene = scene.pod("unready", json!({"status": {"conditions": []}}));
    scene = scene.pod("other", json!({"metadata": {"labels": {"app": "other"}}}));
    for spare in 0..3 {
        scene.set_budget("a", json!({"status": {"disruptionsAllowed": spare, "currentHealthy": 2}}));
        let mut is_spared = scene.index.eviction_ration();
        let spared = ["unready", "web", "second", "third", "other"].map(|pod| is_spared(&PodId::new("default", pod)));
        assert_eq!(spared, [true, spare > 0, spare > 1, false, true]);
    }
}

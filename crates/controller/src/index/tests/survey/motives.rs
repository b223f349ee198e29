use tenon_api::keys;

use super::*;

#[test]
fn a_node_is_empty_when_no_pod_would_need_another() {
    assert_eq!(Scene::empty().verdict(), "Empty");
    for (patch, verdict) in [
        (json!({}), "Underutilized"),
        (annotated("controller.kubernetes.io/pod-deletion-cost", "-2147483647"), "Underutilized"),
        (merged(owner("StatefulSet"), ending()), "Underutilized"),
        (owner("DaemonSet"), "Empty"),
        (owner("Node"), "Empty"),
        (ending(), "Empty"),
        (json!({"status": {"phase": "Succeeded"}}), "Empty"),
    ] {
        assert_eq!(Scene::with(patch.clone()).verdict(), verdict, "{patch}");
    }
}

#[test]
fn only_a_node_in_service_in_an_ordinary_pool_may_go() {
    let held = merged(annotated(keys::HELD, "true"), json!({"spec": {"unschedulable": true}}));
    let nominated = json!({"spec": {"nodeName": ""}, "status": {"nominatedNodeName": "n"}});
    let (mut fixed, mut wanted) = (Scene::empty(), Scene::empty());
    fixed.index.apply(pool("default", json!({"spec": {"replicas": 1}})));
    wanted.activity.wanted.insert("n".into());
    for (mut scene, verdict) in [
        (Scene::empty().claim(json!({"status": {"conditions": []}})), "not-initialized"),
        (Scene::empty().claim(ending()), "leaving"),
        (Scene::empty().node(ending()), "leaving"),
        (Scene::empty().node(json!({"spec": {"taints": ["karpenter.sh/disrupted:NoSchedule"]}})), "leaving"),
        (Scene::empty().node(held), "held"),
        (Scene::empty().node(json!({"spec": {"unschedulable": true}})), "Empty"),
        (Scene::empty().claim(json!({"metadata": {"labels": {"karpenter.sh/nodepool": "gone"}}})), "no-pool"),
        (fixed, "static-pool"),
        (wanted, "wanted"),
        (Scene::with(nominated), "nominated"),
    ] {
        assert_eq!(scene.verdict(), verdict);
    }
}

#[test]
fn a_pools_policy_limits_savings_and_not_drift() {
    for (rules, empty, used) in [
        (json!({"consolidationPolicy": "WhenEmpty"}), "Empty", "when-empty"),
        (json!({"consolidationPolicy": "Balanced"}), "Empty", "Underutilized"),
        (json!({"consolidateAfter": "Never"}), "consolidate-never", "consolidate-never"),
        (json!({"consolidateAfter": "2h"}), "consolidate-after", "consolidate-after"),
    ] {
        let mut scenes = [Scene::empty(), Scene::with(json!({}))].map(|scene| scene.rules(rules.clone()));
        assert_eq!(scenes.each_mut().map(Scene::verdict), [empty, used], "{rules}");
        let verdicts = scenes.map(|scene| scene.claim(drifted(1)).verdict());
        assert_eq!(verdicts, [if empty == "Empty" { "Empty" } else { "Drifted" }, "Drifted"], "{rules}");
    }
}

#[test]
fn a_motive_with_no_budget_gives_way_to_one_that_has_some() {
    let frozen = |reasons: &[&str]| json!({"budgets": [{"nodes": "0", "reasons": reasons}]});
    assert_eq!(Scene::empty().claim(drifted(1)).rules(frozen(&["Empty"])).verdict(), "Drifted");
    let used = || Scene::with(json!({})).claim(drifted(1));
    assert_eq!(used().rules(frozen(&["Drifted"])).verdict(), "Underutilized");
    assert_eq!(used().rules(frozen(&["Drifted", "Underutilized"])).verdict(), "Drifted");
}

#[test]
fn consolidate_after_runs_from_the_best_knowledge_of_the_last_pod_event() {
    let settles_at = |scene: &mut Scene, seconds: i64| {
        let (before, after) = (scene.survey_at(seconds - 1), scene.survey_at(seconds));
        assert_eq!((before.changes_at, before.kept[&0].until()), (Some(at(seconds)), Some(at(seconds))));
        assert_eq!((before.survey.unsettled.len(), after.survey.unsettled.len()), (1, 0));
        assert_eq!((after.changes_at, after.survey.candidates.len()), (None, 1));
    };
    let mut scene = Scene::empty().rules(json!({"consolidateAfter": "1m"}));
    settles_at(&mut scene, 60);
    scene.activity.started = Some(at(500));
    settles_at(&mut scene, 560);
    scene = scene.claim(json!({"status": {"lastPodEventTime": at(100)}}));
    // A pod may have come in the 10 s for which the record is not renewed.
    settles_at(&mut scene, 170);
    for (event, seconds) in [(700, 760), (-30, 60)] {
        scene.activity.pod_events.insert("n".into(), at(event));
        settles_at(&mut scene, seconds);
    }
}

#[test]
fn a_replacement_that_never_had_a_pod_goes_whatever_consolidate_after_says() {
    let replaces = json!({"metadata": {"annotations": {"tenon.sh/replaces": "old"}}});
    for wait in ["1h", "Never"] {
        let mut scene = Scene::empty().rules(json!({"consolidateAfter": wait})).claim(replaces.clone());
        assert_eq!(scene.survey_at(1).survey.candidates.len(), 1);
        scene.activity.pod_events.insert("n".into(), at(0));
        assert_eq!(scene.survey_at(1).survey.candidates.len(), 0);
    }
}

#[test]
fn a_rollout_holds_back_savings_and_a_pause_all_but_empty_nodes() {
    let verdicts = |activity: Activity| {
        let used = || Scene::with(json!({}));
        [Scene::empty(), used(), used().claim(drifted(1))]
            .map(|scene| Scene { activity: activity.clone(), ..scene }.verdict())
    };
    let rolling = |namespace: &str| Activity {
        rollouts: [(namespace.into(), "web".into())].into_iter().collect(),
        ..Activity::default()
    };
    assert_eq!(verdicts(rolling("default")), ["Empty", "rollout", "Drifted"]);
    assert_eq!(verdicts(rolling("other")), ["Empty", "Underutilized", "Drifted"]);
    let paused =
        Activity { paused: [("default".into(), "a node failed".into())].into_iter().collect(), ..Activity::default() };
    assert_eq!(verdicts(paused), ["Empty", "paused", "paused"]);
}

#[test]
fn a_takeover_leaves_the_pods_of_earlier_claims_in_peace_for_an_hour() {
    let made = |seconds| json!({"metadata": {"creationTimestamp": at(seconds)}});
    let verdict = |scene: Scene, seconds| {
        Scene { activity: Activity { taken_over: Some(at(10)), ..Activity::default() }, ..scene }.verdict_at(seconds)
    };
    let used = |claim| Scene::with(json!({})).claim(claim);
    assert_eq!(verdict(used(made(0)), 3609), "taken-over");
    assert_eq!(verdict(used(made(0)), 3610), "Underutilized");
    assert_eq!(verdict(used(made(11)), 60), "Underutilized");
    assert_eq!(verdict(used(merged(made(0), annotated("tenon.sh/choice", "a/b/c"))), 60), "Underutilized");
    assert_eq!(verdict(used(merged(made(0), drifted(1))), 60), "Drifted");
    assert_eq!(verdict(Scene::empty().claim(made(0)), 60), "Empty");
}

#[test]
fn the_longest_drifted_come_first_and_each_candidate_says_how_it_stands() {
    let mut scene = Scene::empty().rules(json!({"consolidateAfter": "Never"})).claim(drifted(20));
    scene = scene.machine("o", drifted(30), json!({"spec": {"taints": ["tenon.sh/next:PreferNoSchedule"]}}));
    scene = scene.machine("p", drifted(10), json!({"status": {"conditions": []}}));
    scene.index.apply(node("unmanaged", json!({})));
    let Surveyed { survey, kept, .. } = scene.survey_at(NOW);
    let order: Vec<_> = survey.candidates.iter().map(|candidate| (candidate.node, candidate.unavailable)).collect();
    assert_eq!(order, [(2, true), (0, false), (1, false)]);
    assert_eq!((survey.shunned, kept.len()), ([1].into(), 0));
}

use tenon_api::keys::DO_NOT_DISRUPT;

use super::*;

fn asking(requests: Value) -> Value {
    json!({"spec": {"containers": [{"resources": {"requests": requests}}]}})
}

fn on_port(port: u16) -> Value {
    json!({"spec": {"containers": [{"ports": [{"containerPort": port, "hostPort": port}]}]}})
}

/// Adds a DaemonSet's pod that has been refused since the start. The node has 2 CPUs, and a pod takes 1.
fn shutting_out(scene: Scene, meant_for: &str, patch: Value) -> Scene {
    let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [meant_for]}]});
    let affinity = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
    let base = json!({"metadata": {"creationTimestamp": EARLIER}, "spec": {"affinity": {"nodeAffinity": affinity}}});
    let mut scene = scene.rules(json!({"consolidateAfter": "Never"}));
    scene.index.apply(pod("agent", merged(merged(base, owner("DaemonSet")), patch)));
    scene
}

#[test]
fn a_node_is_crowded_only_if_a_replacement_would_help() {
    let (used, large) = (|| Scene::with(json!({})), asking(json!({"cpu": 2})));
    let roomy = json!({"status": {"allocatable": {"pods": 10}}});
    let tainted = merged(roomy.clone(), json!({"spec": {"taints": ["closed:NoSchedule"]}}));
    let preempting = merged(large.clone(), json!({"status": {"nominatedNodeName": "n"}}));
    for (case, (scene, of_node, meant_for, daemon, crowded)) in [
        (used(), &roomy, "n", large.clone(), true),
        (used(), &json!({"status": {"allocatable": {"pods": 1}}}), "n", json!({}), true),
        (Scene::with(on_port(80)), &roomy, "n", on_port(80), true),
        (Scene::with(on_port(81)), &roomy, "n", on_port(80), false),
        (used().pod("old", merged(owner("DaemonSet"), on_port(80))), &roomy, "n", on_port(80), false),
        (used(), &roomy, "n", json!({}), false),
        (used().pod("ending", ending()), &roomy, "n", json!({}), false),
        (used(), &roomy, "other", large.clone(), false),
        (used(), &roomy, "n", asking(json!({"example.com/gpu": 1})), false),
        (used(), &roomy, "n", preempting, false),
        (used(), &tainted, "n", large.clone(), false),
        (Scene::with(owner("DaemonSet")), &roomy, "n", large, false),
    ]
    .into_iter()
    .enumerate()
    {
        let verdict = shutting_out(scene.node(of_node.clone()), meant_for, daemon).verdict();
        assert_eq!(verdict, if crowded { "Crowded" } else { "consolidate-never" }, "case {case}");
    }
}

#[test]
fn crowding_takes_half_a_minute_and_waives_nothing() {
    let (deadline, full) =
        (json!({"spec": {"terminationGracePeriod": "1h"}}), json!({"status": {"allocatable": {"pods": 1}}}));
    let mut scene = shutting_out(Scene::with(json!({})).machine("n", deadline, full), "n", json!({}));
    assert_eq!(scene.survey_at(29).changes_at, Some(at(30)));
    assert_eq!([29, 30].map(|seconds| scene.verdict_at(seconds)), ["consolidate-never", "Crowded"]);
    assert_eq!(scene.pod("web", annotated(DO_NOT_DISRUPT, "true")).verdict(), "pod-do-not-disrupt");
}

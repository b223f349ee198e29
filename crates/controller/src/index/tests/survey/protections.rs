use tenon_api::keys::{DO_NOT_DISRUPT, SAFE_TO_EVICT, SCALE_DOWN_DISABLED};
use tenon_model::disruption::Motive;

use super::*;

/// As it is, once it has drifted, and once it has a terminationGracePeriod too.
fn verdicts(mut scene: Scene) -> [String; 3] {
    let plain = scene.verdict();
    let deadline = json!({"spec": {"terminationGracePeriod": "1h"}});
    let of_node = json!(scene.index.node("n").map(|node| &**node));
    scene = scene.machine("n", deadline.clone(), of_node.clone());
    assert_eq!(scene.verdict(), plain, "a deadline waives nothing for a saving");
    scene = scene.machine("n", drifted(1), of_node.clone());
    [plain, scene.verdict(), scene.machine("n", merged(drifted(1), deadline), of_node).verdict()]
}

const FREE: [&str; 3] = ["Underutilized", "Drifted", "Drifted"];

fn waivable(rule: &str) -> [&str; 3] {
    [rule, rule, "Drifted"]
}

fn tolerant() -> Value {
    json!({"spec": {"tolerations": [{"operator": "Exists"}]}})
}

#[test]
fn a_nodes_annotation_is_never_waived() {
    for (key, rule) in [(DO_NOT_DISRUPT, "node-do-not-disrupt"), (SCALE_DOWN_DISABLED, "scale-down-disabled")] {
        assert_eq!(verdicts(Scene::empty().node(annotated(key, "true"))), [rule; 3]);
        assert_eq!(verdicts(Scene::with(json!({})).node(annotated(key, "false"))), FREE);
    }
}

#[test]
fn each_pod_keeps_its_node_from_the_moves_that_would_wrong_it() {
    let bare = json!({"metadata": {"ownerReferences": null}});
    let adopted =
        json!({"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Secret", "name": "s", "uid": "s"}]}});
    let devices = json!({"spec": {"resourceClaims": [{"name": "gpu"}]}});
    for (patch, expected) in [
        (annotated(DO_NOT_DISRUPT, "true"), waivable("pod-do-not-disrupt")),
        (annotated(DO_NOT_DISRUPT, "soon"), FREE),
        (merged(annotated(DO_NOT_DISRUPT, "true"), owner("DaemonSet")), waivable("pod-do-not-disrupt")),
        (merged(annotated(DO_NOT_DISRUPT, "true"), ending()), ["Empty"; 3]),
        (annotated(SAFE_TO_EVICT, "false"), waivable("not-safe-to-evict")),
        (merged(annotated(SAFE_TO_EVICT, "false"), owner("DaemonSet")), ["Empty"; 3]),
        (bare.clone(), ["bare-pod", "Drifted", "Drifted"]),
        (adopted, ["bare-pod", "Drifted", "Drifted"]),
        (merged(bare, annotated(SAFE_TO_EVICT, "true")), FREE),
        (devices.clone(), ["blocked-pod"; 3]),
        (merged(devices, owner("DaemonSet")), ["Empty"; 3]),
        (tolerant(), ["tolerates-disruption", "Drifted", "Drifted"]),
    ] {
        assert_eq!(verdicts(Scene::with(patch.clone())), expected, "{patch}");
    }
}

#[test]
fn a_pods_protection_ends_on_time() {
    let mut scene = Scene::with(annotated(DO_NOT_DISRUPT, "10m"));
    let before = scene.survey_at(599);
    assert_eq!(before.changes_at, Some(at(600)));
    assert_eq!(before.kept[&0].to_string(), "default/web has karpenter.sh/do-not-disrupt until 2026-01-01T00:10:00Z");
    assert_eq!(scene.verdict_at(600), "Underutilized");
}

#[test]
fn a_budget_keeps_a_node_that_could_not_be_drained_within_it() {
    let allowing = json!({"status": {"disruptionsAllowed": 1}});
    let under = |pod: Value, budget: &Value| Scene::with(pod).budget("a", budget.clone());
    assert_eq!(verdicts(under(json!({}), &allowing)), FREE);
    assert_eq!(verdicts(under(json!({}), &json!({}))), waivable("pdb"));
    assert_eq!(verdicts(under(json!({}), &allowing).budget("b", allowing.clone())), waivable("several-pdbs"));
    assert_eq!(verdicts(under(tolerant(), &allowing)), waivable("tolerates-disruption"));
    assert_eq!(verdicts(under(owner("DaemonSet"), &json!({}))), waivable("pdb"));
    for part_of_the_node in [merged(owner("DaemonSet"), tolerant()), owner("Node")] {
        assert_eq!(under(part_of_the_node, &json!({})).verdict(), "Empty");
    }
}

#[test]
fn a_move_that_has_begun_waits_for_a_budget_unless_it_can_never_allow() {
    let rule = |Scene { index, .. }| {
        let (claim, node) = (index.claim("n").unwrap(), index.node("n").unwrap());
        let pods: Vec<_> = index.pods_on("n").cloned().collect();
        index.protection(claim, node, &pods, Motive::Underutilized, true, at(NOW)).map(|hindrance| hindrance.rule())
    };
    let under = |patch| Scene::with(json!({})).budget("a", patch);
    assert_eq!(rule(under(json!({}))), None);
    assert_eq!(rule(under(json!({"spec": {"maxUnavailable": 0}}))), Some("pdb"));
    assert_eq!(rule(under(json!({})).budget("b", json!({}))), Some("several-pdbs"));
}

#[test]
fn a_placeholder_is_never_evicted_however_it_is_marked() {
    let label = json!({"metadata": {"labels": {"placeholder": "true"}}});
    assert_eq!(verdicts(Scene::with(label.clone())), FREE, "it is not YuniKorn's");
    let annotations = ["internal.yunikorn.apache.org/placeholder", "yunikorn.apache.org/placeholder"];
    for marker in annotations.map(|key| annotated(key, "true")).into_iter().chain([label]) {
        let placeholder = merged(marker, json!({"spec": {"schedulerName": "yunikorn"}}));
        assert_eq!(verdicts(Scene::with(placeholder)), ["placeholder"; 3]);
    }
}

use tenon_api::slim::{Pod, PodFacts, Protection};

use crate::{at, yaml};

const NOW: &str = "2026-01-01T12:00:00Z";

fn facts(pod: &str) -> PodFacts {
    yaml::<Pod>(&format!("{{{pod}}}")).facts()
}

#[test]
fn owners_tolerations_and_deletion_decide_a_pods_classes() {
    let owner =
        |kind| format!("ownerReferences: [{{apiVersion: v1, kind: {kind}, name: o, uid: u, controller: true}}]");
    let deleted = |time| format!("deletionTimestamp: '2026-01-01T{time}Z'");
    // Wants a node, reschedulable, drainable, evictable.
    for (pod, expected) in [
        (String::new(), [true, true, true, true]),
        ("spec: {nodeName: a}".into(), [false, true, true, true]),
        ("spec: {schedulingGates: [{name: g}]}".into(), [false, true, true, true]),
        ("spec: {tolerations: [{operator: Exists}]}".into(), [true, true, false, false]),
        ("spec: {tolerations: [{operator: Exists, effect: NoExecute}]}".into(), [true, true, true, true]),
        (format!("metadata: {{{}}}", owner("DaemonSet")), [false, false, true, true]),
        (format!("metadata: {{{}}}", owner("Node")), [false, false, false, false]),
        (format!("metadata: {{{}}}", deleted("11:59:00")), [false, false, true, false]),
        (format!("metadata: {{{}}}", deleted("11:58:59")), [false, false, false, false]),
        (format!("metadata: {{{}, {}}}", deleted("12:00:30"), owner("StatefulSet")), [false, true, true, false]),
    ] {
        let (facts, now) = (facts(&pod), at(NOW));
        let classes = [facts.wants_node(), facts.is_reschedulable(), facts.is_drainable(now), facts.is_evictable(now)];
        assert_eq!(classes, expected, "{pod}");
    }
}

#[test]
fn do_not_disrupt_is_true_or_a_duration_from_the_pods_start() {
    let started = "{startTime: '2026-01-01T11:00:00Z'}";
    for (value, status, protection, evictable) in [
        ("true", started, Protection::Indefinite, false),
        ("1.5h", started, Protection::Until(at("2026-01-01T12:30:00Z")), false),
        ("1h", started, Protection::Until(at(NOW)), true),
        ("1h", "{}", Protection::Indefinite, false),
        ("0s", started, Protection::Invalid, true),
        ("-1h", started, Protection::Invalid, true),
        ("True", started, Protection::Invalid, true),
    ] {
        let facts =
            facts(&format!("metadata: {{annotations: {{karpenter.sh/do-not-disrupt: '{value}'}}}}, status: {status}"));
        assert_eq!((facts.protection, facts.is_evictable(at(NOW))), (protection, evictable), "{value}");
    }
}

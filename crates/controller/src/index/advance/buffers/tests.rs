use serde_json::{Value, json};

use super::*;
use crate::fixtures::NOW;
use crate::index::Gates;
use crate::index::tests::index;

fn buffer(name: &str, mut spec: Value) -> CapacityBuffer {
    if spec.get("scalableRef").is_none() && spec.get("podTemplateRef").is_none() {
        spec["scalableRef"] = json!({"kind": "Deployment", "name": "web"});
    }
    serde_json::from_value(json!({"metadata": {"name": name}, "spec": spec})).unwrap()
}

/// Beside the Deployment `web`, which has 7 replicas of 300m with a volume.
fn with(specs: &[Value]) -> Index {
    let pod = json!({"metadata": {"labels": {"app": "web"}}, "spec": {
        "priorityClassName": "system-node-critical",
        "containers": [{"resources": {"requests": {"cpu": "300m"}}}],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "absent"}}],
    }});
    let (mut index, web) = (index(), json!({"spec": {"replicas": 7, "template": pod}}).to_string());
    for (at, spec) in specs.iter().enumerate() {
        index.apply(buffer(&format!("b{at}"), spec.clone()));
    }
    for target in index.named_templates() {
        let exists = target.path() == "/apis/apps/v1/namespaces/default/deployments/web";
        index.apply(target.with(if exists { Reading::of(&web) } else { Reading::Missing }));
    }
    index
}

#[test]
fn the_count_is_the_larger_of_replicas_and_percentage_within_the_limits() {
    for (spec, count) in [
        (json!({"replicas": 2}), 2),
        (json!({"percentage": 1}), 1),
        (json!({"replicas": 2, "percentage": 50}), 4),
        (json!({"replicas": 5, "percentage": 50}), 5),
        (json!({"replicas": 5, "limits": {"cpu": 1}}), 3),
        (json!({"replicas": 5, "limits": {"memory": "1Gi"}}), 5),
        (json!({"replicas": 0, "limits": {"cpu": 1}}), 0),
        (json!({"limits": {"cpu": "900m"}}), 3),
        (json!({"limits": {"cpu": 9, "pods": 2}}), 2),
    ] {
        let mut index = with(std::slice::from_ref(&spec));
        assert_eq!((index.snapshot(NOW).pending.len(), index.buffer_notes()), (count, Vec::new()), "{spec}");
    }
}

#[test]
fn a_unit_has_the_templates_labels_the_lowest_priority_and_no_volume_unless_the_gate_is_off() {
    let mut index = with(&[json!({"replicas": 1})]);
    let unit = index.snapshot(NOW).pending.remove(0);
    assert_eq!((&*unit.id.name, unit.spec.priority, &unit.blocked), ("buffer:b0-0", i32::MIN, &None));
    assert_eq!((&*unit.labels["app"], index.advance().footing(&unit.id)), ("web", Some(&Footing::Spare)));
    index.set_gates(Gates { capacity_buffer: false, ..Gates::default() });
    assert!(index.snapshot(NOW).pending.is_empty());
}

#[test]
fn a_malformed_buffer_is_told_why_and_stops_no_other() {
    for (spec, why) in [
        (json!({"podTemplateRef": null, "replicas": 1}), "exactly one of"),
        (json!({"podTemplateRef": {"name": "absent"}, "replicas": 1}), "no PodTemplate default/absent"),
        (json!({"podTemplateRef": {"name": "a/b"}, "replicas": 1}), "spec.podTemplateRef.name"),
        (json!({"scalableRef": {"kind": "Rollout", "name": "web"}}), "spec.scalableRef.kind"),
        (json!({"replicas": -1}), "spec.replicas: is negative"),
        (json!({"replicas": 1, "provisioningStrategy": "standby"}), "spec.provisioningStrategy"),
        (json!({"limits": {"cpu": "lots"}}), "spec.limits[cpu]"),
        (json!({"limits": {"memory": "1Gi"}}), "nothing gives a count"),
        (json!({"percentage": i64::MAX}), "over the limit of 10000"),
    ] {
        let mut index = with(&[spec, json!({"replicas": 2})]);
        let notes = index.buffer_notes();
        assert!(notes.len() == 1 && notes[0].contains(why), "{why}: {notes:?}");
        assert_eq!(index.snapshot(NOW).pending.len(), 2);
    }
    let notes = with(&vec![json!({"replicas": MOST_UNITS}); 6]).buffer_notes();
    assert!(notes.len() == 1 && notes[0].contains("b5") && notes[0].contains("all buffers"), "{notes:?}");
}

#[test]
fn a_status_asks_for_no_plan_and_a_template_goes_with_its_last_buffer() {
    let (mut index, mut written) = (with(&[json!({"replicas": 1})]), buffer("b0", json!({"replicas": 1})));
    written.status.get_or_insert_default().replicas = Some(1);
    assert_eq!(index.apply(written.clone()), Change::OBJECT);
    assert!(index.delete::<CapacityBuffer>(&written.metadata).demand);
    index.forget_templates_but(&index.named_templates());
    assert!(!index.has_template(&written.template_ref().unwrap()));
}

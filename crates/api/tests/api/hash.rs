use std::collections::BTreeSet;

use crate::pool;

fn hash(template: &str) -> String {
    pool(&format!("template: {{{template}}}")).template_hash()
}

#[test]
fn the_hash_is_the_one_that_karpenter_writes() {
    assert_eq!(hash(""), "6821555240594823858");
}

#[test]
fn requirements_spelling_and_order_leave_it_alone() {
    assert_eq!(hash("spec: {expireAfter: 43200m, requirements: [{key: a, operator: Exists}]}"), hash(""));
    assert_eq!(
        hash("spec: {taints: ['a:NoSchedule', 'b:NoExecute']}"),
        hash("spec: {taints: ['b:NoExecute', 'a:NoSchedule']}")
    );
}

#[test]
fn every_other_field_changes_it_even_when_present_but_empty() {
    let templates = [
        "",
        "metadata: {labels: {a: b}}",
        "metadata: {annotations: {a: b}}",
        "spec: {taints: []}",
        "spec: {taints: ['a:NoSchedule']}",
        "spec: {taints: ['a=b:NoSchedule']}",
        "spec: {startupTaints: ['a:NoSchedule']}",
        "spec: {nodeClassRef: {name: other}}",
        "spec: {expireAfter: Never}",
        "spec: {expireAfter: 0s}",
        "spec: {terminationGracePeriod: 0s}",
        "spec: {terminationGracePeriod: 1h}",
    ];
    assert_eq!(BTreeSet::from(templates.map(hash)).len(), templates.len());
}

//! Small questions about Kubernetes objects.

use std::collections::BTreeMap;

use kube::ResourceExt;
use tenon_api::{Taint, keys, slim};
use tenon_model::Effect;

/// Whether a label or annotation is `true`.
pub(crate) fn is_set(map: &BTreeMap<String, String>, key: &str) -> bool {
    map.get(key).is_some_and(|value| value == "true")
}

/// Empty when it is absent, as in a metric.
pub(crate) fn label<'a>(object: &'a impl ResourceExt, key: &str) -> &'a str {
    object.labels().get(key).map_or("", String::as_str)
}

pub(crate) fn uid(object: &impl ResourceExt) -> &str {
    object.meta().uid.as_deref().unwrap_or_default()
}

pub(crate) fn is_deleted(object: &impl ResourceExt) -> bool {
    object.meta().deletion_timestamp.is_some()
}

/// Whether it bears the finalizer that makes its deletion wait for Tenon.
pub(crate) fn is_guarded(object: &impl ResourceExt) -> bool {
    object.finalizers().iter().any(|finalizer| finalizer == keys::FINALIZER)
}

/// The node's taints, with or without the one that says that it is about to go.
pub(crate) fn taints_when_disrupted(node: &slim::Node, disrupted: bool) -> Vec<Taint> {
    let mark =
        Taint { key: keys::DISRUPTED_TAINT.into(), value: String::new(), effect: Effect::NoSchedule, time_added: None };
    let others = node.spec.taints.iter().filter(|taint| taint.key != keys::DISRUPTED_TAINT).cloned();
    others.chain(disrupted.then_some(mark)).collect()
}

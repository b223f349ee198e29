//! Small questions about Kubernetes objects.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use serde_json::{Value, json};
use tenon_api::{NodeClaim, Taint, keys, slim};
use tenon_model::{Choice, Effect, PodId};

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

/// When the claim was created, unless Tenon planned it.
pub(crate) fn made_by_another(claim: &NodeClaim) -> Option<Timestamp> {
    claim.creation_timestamp().filter(|_| !claim.annotations().contains_key(keys::CHOICE)).map(|time| time.0)
}

/// How a claim's annotation names an offering, with a slash between the parts.
pub(crate) fn choice_parts(choice: &Choice) -> [&str; 3] {
    [&choice.instance_type.name, &choice.offering().zone, &choice.offering().capacity_type]
}

/// The taint that says that a node is about to go, and the one that says that it is to go later.
pub(crate) const DISRUPTED: (&str, Effect) = (keys::DISRUPTED_TAINT, Effect::NoSchedule);
pub(crate) const NEXT: (&str, Effect) = (keys::NEXT_TAINT, Effect::PreferNoSchedule);

/// A node's `spec` in a merge patch, with or without one of those taints.
pub(crate) fn spec_marked(node: &slim::Node, (key, effect): (&str, Effect), marked: bool) -> Value {
    let mark = Taint { key: key.into(), value: String::new(), effect, time_added: None };
    let others = node.spec.taints.iter().filter(|taint| taint.key != key).cloned();
    json!({"taints": others.chain(marked.then_some(mark)).collect::<Vec<_>>()})
}

pub(crate) fn pod_id(meta: &ObjectMeta) -> PodId {
    PodId::new(slim::namespace_of(meta), meta.name.as_deref().unwrap_or_default())
}

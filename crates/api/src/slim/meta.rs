//! Object metadata, without managed fields or annotations that Tenon does not read.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{OwnerReference, Time};
use kube::core::ObjectMeta;
use serde::{Deserialize, Deserializer};
use tenon_model::Labels;

use super::gang;
use super::reservation::{AFFINITY, EXACT_MATCH};
use super::storage::{BIND_COMPLETED, DEFAULT_CLASS, LEGACY_CLASS, LEGACY_DEFAULT_CLASS, SELECTED_NODE};
use crate::keys::{DO_NOT_DISRUPT, SAFE_TO_EVICT};
use crate::lenient::or_default;

pub(super) const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
/// Others are dropped because some hold a whole copy of the object, env values included.
const KEPT: [&str; 16] = [
    gang::APP_ID,
    gang::TASK_GROUPS,
    gang::TASK_GROUP_NAME,
    gang::POLICY,
    gang::PLACEHOLDER,
    gang::OLD_PLACEHOLDER,
    DO_NOT_DISRUPT,
    SAFE_TO_EVICT,
    DELETION_COST,
    AFFINITY,
    EXACT_MATCH,
    BIND_COMPLETED,
    DEFAULT_CLASS,
    LEGACY_CLASS,
    LEGACY_DEFAULT_CLASS,
    SELECTED_NODE,
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
struct Meta {
    name: Option<String>,
    generate_name: Option<String>,
    namespace: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
    creation_timestamp: Option<Time>,
    deletion_timestamp: Option<Time>,
    labels: Option<BTreeMap<String, String>>,
    annotations: Option<BTreeMap<String, Option<String>>>,
    finalizers: Option<Vec<String>>,
    owner_references: Option<Vec<OwnerReference>>,
}

fn read<'de, D: Deserializer<'de>>(deserializer: D, keep: fn(&str) -> bool) -> Result<ObjectMeta, D::Error> {
    let meta: Meta = or_default(deserializer)?;
    let kept = meta.annotations.into_iter().flatten().filter(|(key, _)| keep(key));
    let annotations: BTreeMap<_, _> = kept.map(|(key, value)| (key, value.unwrap_or_default())).collect();
    Ok(ObjectMeta {
        name: meta.name,
        generate_name: meta.generate_name,
        namespace: meta.namespace,
        uid: meta.uid,
        resource_version: meta.resource_version,
        creation_timestamp: meta.creation_timestamp,
        deletion_timestamp: meta.deletion_timestamp,
        labels: meta.labels,
        annotations: Some(annotations).filter(|annotations| !annotations.is_empty()),
        finalizers: meta.finalizers,
        owner_references: meta.owner_references,
        ..ObjectMeta::default()
    })
}

pub(super) fn lean<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    read(deserializer, |key| KEPT.contains(&key))
}

/// For Nodes, whose annotations are compared with their claims'.
pub(super) fn annotated<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    read(deserializer, |key| key != "kubectl.kubernetes.io/last-applied-configuration")
}

pub fn annotation<'a>(meta: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    meta.annotations.as_ref()?.get(key).map(String::as_str)
}

pub fn model_labels(labels: &Option<BTreeMap<String, String>>) -> Labels {
    labels.iter().flatten().map(|(key, value)| (key.as_str().into(), value.as_str().into())).collect()
}

/// An object from a file that names no namespace goes to `default`.
pub fn namespace_of(meta: &ObjectMeta) -> &str {
    meta.namespace.as_deref().filter(|namespace| !namespace.is_empty()).unwrap_or("default")
}

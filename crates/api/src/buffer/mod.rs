//! The CapacityBuffer resource.

#![allow(clippy::duplicated_attributes, reason = "printer columns share types")]

mod size;
mod template;

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::template::{BufferTemplate, Reading, TemplateRef};
use crate::{Condition, Faults, ResourceList};

pub const ACTIVE_CAPACITY: &str = "buffer.x-k8s.io/active-capacity";

/// The shape of one unit of spare room, and how many are kept.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "autoscaling.x-k8s.io",
    version = "v1beta1",
    kind = "CapacityBuffer",
    namespaced,
    shortname = "cb",
    category = "autoscaling",
    doc = "A CapacityBuffer keeps room for pods that do not exist yet.",
    status = "CapacityBufferStatus",
    derive = "PartialEq",
    printcolumn(name = "Strategy", type_ = "string", json_path = ".spec.provisioningStrategy"),
    printcolumn(name = "PodTemplate", type_ = "string", json_path = ".status.podTemplateRef.name"),
    printcolumn(name = "Replicas", type_ = "integer", json_path = ".status.replicas"),
    printcolumn(name = "ConditionsType", type_ = "string", json_path = ".status.conditions[*].type"),
    printcolumn(name = "ConditionsStatus", type_ = "string", json_path = ".status.conditions[*].status"),
    printcolumn(name = "ConditionsReason", type_ = "string", json_path = ".status.conditions[*].reason"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "!has(self.podTemplateRef) || has(self.replicas) || has(self.limits)",
        "message": "with podTemplateRef, give replicas or limits",
    },
    {"rule": "!has(self.podTemplateRef) || !has(self.scalableRef)", "message": "give podTemplateRef or scalableRef, not both"},
]))]
pub struct CapacityBufferSpec {
    /// How the room is kept. Only the default is served.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = ACTIVE_CAPACITY))]
    pub provisioning_strategy: Option<String>,
    /// A PodTemplate in this namespace, whose pod is one unit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_template_ref: Option<LocalRef>,
    /// A Deployment, StatefulSet or ReplicaSet in this namespace, whose pod is one unit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scalable_ref: Option<ScalableRef>,
    /// A number of units. With `percentage`, the larger counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i32>", range(min = 0))]
    pub replicas: Option<i64>,
    /// Units for every hundred replicas of `scalableRef`, rounded up.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i32>", range(min = 0))]
    pub percentage: Option<i64>,
    /// The most that all the units request together. Alone, it asks for as many as fit.
    // Unparsed, so that a buffer with a bad amount can still be read and told so.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<ResourceList>")]
    pub limits: Option<BTreeMap<String, Value>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LocalRef {
    #[schemars(length(min = 1))]
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScalableRef {
    /// `apps`, which is also the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_group: Option<String>,
    #[schemars(length(min = 1))]
    pub kind: String,
    #[schemars(length(min = 1))]
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CapacityBufferStatus {
    /// The number of units that room is kept for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_template_ref: Option<LocalRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_template_generation: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provisioning_strategy: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

crate::conditioned!(CapacityBuffer, []);

impl CapacityBuffer {
    /// The fields that are set and change nothing.
    pub fn idle_fields(&self) -> Faults {
        let mut idle = Faults::default();
        let counts = self.spec.percentage.is_none() || self.spec.scalable_ref.is_some();
        idle.require(counts, "spec.percentage", "it counts only with scalableRef: remove it");
        idle
    }
}

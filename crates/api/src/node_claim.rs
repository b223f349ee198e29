//! The NodeClaim resource.

#![allow(clippy::duplicated_attributes, reason = "printer columns share types")]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{CustomResource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_model::labels::NODE_POOL;

use crate::conditions::{INITIALIZED, LAUNCHED, REGISTERED};
use crate::lenient::is_default;
use crate::{Condition, Duration, DurationOrNever, Requirement, ResourceList, Taint, TemplateSpec, schema};

/// The machine that is asked for. It cannot change.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "karpenter.sh",
    version = "v1",
    kind = "NodeClaim",
    category = "karpenter",
    doc = "A NodeClaim asks for one machine, and follows it until it is gone.",
    status = "NodeClaimStatus",
    derive = "PartialEq",
    printcolumn(name = "Type", type_ = "string", json_path = r".metadata.labels.node\.kubernetes\.io/instance-type"),
    printcolumn(name = "Capacity", type_ = "string", json_path = r".metadata.labels.karpenter\.sh/capacity-type"),
    printcolumn(name = "Zone", type_ = "string", json_path = r".metadata.labels.topology\.kubernetes\.io/zone"),
    printcolumn(name = "Node", type_ = "string", json_path = ".status.nodeName"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "ImageID", type_ = "string", json_path = ".status.imageID", priority = 1),
    printcolumn(name = "ID", type_ = "string", json_path = ".status.providerID", priority = 1),
    printcolumn(
        name = "NodePool",
        type_ = "string",
        json_path = r".metadata.labels.karpenter\.sh/nodepool",
        priority = 1
    ),
    printcolumn(name = "NodeClass", type_ = "string", json_path = ".spec.nodeClassRef.name", priority = 1),
    printcolumn(
        name = "Drifted",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Drifted\")].status",
        priority = 1
    )
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "spec cannot change"}]))]
pub struct NodeClaimSpec {
    /// What the machine must meet.
    #[schemars(transform = schema::claim_requirements)]
    pub requirements: Vec<Requirement>,
    pub node_class_ref: NodeClassRef,
    /// Taints for the node.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub taints: Vec<Taint>,
    /// Taints that something on the node removes as it starts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub startup_taints: Vec<Taint>,
    /// The age at which the claim is deleted, or `Never`.
    #[serde(default = "default_expiry")]
    pub expire_after: DurationOrNever,
    /// How long the node's drain may last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub termination_grace_period: Option<Duration>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub resources: ClaimResources,
}

pub(crate) fn default_expiry() -> DurationOrNever {
    DurationOrNever(Some(Duration::from_count(720, "h")))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClaimResources {
    /// The least that the node must have allocatable.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    pub requests: ResourceList,
}

/// The provider's object that says how a machine is set up.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct NodeClassRef {
    #[schemars(length(min = 1), pattern("^[^/]*$"))]
    pub group: String,
    #[schemars(length(min = 1))]
    pub kind: String,
    #[schemars(length(min = 1))]
    pub name: String,
}

impl NodeClassRef {
    /// The label whose value names the class, on claims and nodes.
    pub fn label_key(&self) -> String {
        format!("{}/{}", self.group, self.kind.to_lowercase())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeClaimStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_name: Option<String>,
    #[serde(rename = "providerID", skip_serializing_if = "Option::is_none")]
    pub provider_id: Option<String>,
    #[serde(rename = "imageID", skip_serializing_if = "Option::is_none")]
    pub image_id: Option<String>,
    /// The capacity that the node is expected to have.
    #[serde(skip_serializing_if = "ResourceList::is_empty")]
    pub capacity: ResourceList,
    /// How much of it pods are expected to get.
    #[serde(skip_serializing_if = "ResourceList::is_empty")]
    pub allocatable: ResourceList,
    /// When a pod last came to the node or left it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_pod_event_time: Option<Time>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

crate::conditioned!(NodeClaim, [LAUNCHED, REGISTERED, INITIALIZED]);

impl NodeClaim {
    /// `None` for a claim that a user made by itself.
    pub fn pool(&self) -> Option<&str> {
        self.labels().get(NODE_POOL).map(String::as_str)
    }

    /// `None` until it is launched.
    pub fn provider_id(&self) -> Option<&str> {
        self.status.as_ref()?.provider_id.as_deref().filter(|id| !id.is_empty())
    }
}

impl From<&TemplateSpec> for NodeClaimSpec {
    fn from(template: &TemplateSpec) -> Self {
        let template = template.clone();
        Self {
            requirements: template.requirements,
            node_class_ref: template.node_class_ref,
            taints: template.taints.unwrap_or_default(),
            startup_taints: template.startup_taints.unwrap_or_default(),
            expire_after: template.expire_after,
            termination_grace_period: template.termination_grace_period,
            resources: ClaimResources::default(),
        }
    }
}

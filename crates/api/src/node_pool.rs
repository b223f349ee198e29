//! The NodePool resource.

#![allow(clippy::duplicated_attributes, reason = "printer columns share types")]

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_model::{Limits, MinValues};

use crate::conditions::{NODE_CLASS_READY, VALIDATION_SUCCEEDED};
use crate::lenient::{is_default, or_default};
use crate::node_claim::default_expiry;
use crate::{Budget, Condition, Duration, DurationOrNever, NodeClassRef, Requirement, ResourceList, Taint, schema};

/// The key of `limits` and `status.resources` that counts nodes.
pub const NODES: &str = "nodes";

/// Which nodes may be launched, how many, and when they may be retired.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "karpenter.sh",
    version = "v1",
    kind = "NodePool",
    category = "karpenter",
    doc = "A NodePool is a kind of node that may be launched for pending pods.",
    status = "NodePoolStatus",
    derive = "PartialEq",
    scale(spec_replicas_path = ".spec.replicas", status_replicas_path = ".status.nodes"),
    printcolumn(name = "NodeClass", type_ = "string", json_path = ".spec.template.spec.nodeClassRef.name"),
    printcolumn(name = "Nodes", type_ = "string", json_path = ".status.nodes"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Weight", type_ = "integer", json_path = ".spec.weight", priority = 1),
    printcolumn(name = "CPU", type_ = "string", json_path = ".status.resources.cpu", priority = 1),
    printcolumn(name = "Memory", type_ = "string", json_path = ".status.resources.memory", priority = 1)
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "has(self.replicas) == has(oldSelf.replicas)",
        "message": "replicas cannot be added or removed: create another pool",
    },
    {"rule": "!has(self.replicas) || !has(self.weight)", "message": "a pool with replicas takes no weight"},
    {
        "rule": "!has(self.replicas) || !has(self.limits) || size(self.limits) == ('nodes' in self.limits ? 1 : 0)",
        "message": "a pool with replicas takes no limit but nodes",
    },
]))]
pub struct NodePoolSpec {
    pub template: NodeClaimTemplate,
    #[serde(default, deserialize_with = "or_default")]
    pub disruption: Disruption,
    /// Caps on the summed capacity of the pool's nodes. The key `nodes` caps their number.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    pub limits: ResourceList,
    /// Pools of higher weight are tried first, and pools of equal weight compete on price.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100))]
    pub weight: Option<i32>,
    /// A fixed number of nodes, whatever pods there are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub replicas: Option<i64>,
}

// The pool's hash tells an absent list or map from an empty one, so the template keeps the difference.
/// What each of the pool's claims and nodes is made from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeClaimTemplate {
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub metadata: TemplateMeta,
    pub spec: TemplateSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TemplateMeta {
    /// Labels for each node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = schema::pool_labels)]
    pub labels: Option<BTreeMap<String, String>>,
    /// Annotations for each node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub annotations: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TemplateSpec {
    /// What every machine of the pool must meet.
    #[schemars(transform = schema::pool_requirements)]
    pub requirements: Vec<Requirement>,
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "self.group == oldSelf.group && self.kind == oldSelf.kind",
        "message": "the group and kind of nodeClassRef cannot change",
    }]))]
    pub node_class_ref: NodeClassRef,
    /// Taints for each node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taints: Option<Vec<Taint>>,
    /// Taints that something on the node removes as it starts. Pods need not tolerate them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub startup_taints: Option<Vec<Taint>>,
    /// The age at which a node is deleted, or `Never`.
    #[serde(default = "default_expiry")]
    pub expire_after: DurationOrNever,
    /// How long a drain may last before pods are deleted despite their disruption budgets. Unset, it has no deadline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub termination_grace_period: Option<Duration>,
}

impl Default for TemplateSpec {
    fn default() -> Self {
        Self {
            requirements: Vec::new(),
            node_class_ref: NodeClassRef::default(),
            taints: None,
            startup_taints: None,
            expire_after: default_expiry(),
            termination_grace_period: None,
        }
    }
}

/// When nodes may be retired by choice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Disruption {
    /// Which nodes may be consolidated.
    pub consolidation_policy: ConsolidationPolicy,
    /// How long a node's pods must stay the same before it is consolidated, or `Never`.
    pub consolidate_after: DurationOrNever,
    /// Caps on how many nodes are disrupted at once. The smallest that is active applies.
    #[schemars(length(max = 50))]
    pub budgets: Vec<Budget>,
}

impl Default for Disruption {
    fn default() -> Self {
        Self {
            consolidation_policy: ConsolidationPolicy::WhenEmptyOrUnderutilized,
            consolidate_after: DurationOrNever(Some(Duration::from_count(0, "s"))),
            budgets: vec![Budget::default()],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConsolidationPolicy {
    WhenEmpty,
    WhenEmptyOrUnderutilized,
    Balanced,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NodePoolStatus {
    /// The summed capacity of the pool's nodes.
    #[serde(skip_serializing_if = "ResourceList::is_empty")]
    pub resources: ResourceList,
    /// How many nodes the pool has.
    pub nodes: i64,
    /// The generation of the node class that the conditions describe.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_class_observed_generation: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

crate::conditioned!(NodePool, [VALIDATION_SUCCEEDED, NODE_CLASS_READY]);

impl NodePoolSpec {
    pub fn model_limits(&self) -> Limits {
        let capacity = self.limits.iter().filter(|(name, _)| ***name != *NODES);
        // Half a node is no node, so this rounds down.
        let nodes = self.limits.contains(NODES).then(|| self.limits.get(NODES).as_f64() as u64);
        Limits { capacity: capacity.map(|(name, amount)| (name.clone(), amount)).collect(), nodes, hourly_cost: None }
    }

    pub fn min_values(&self) -> Vec<MinValues> {
        let of = |r: &Requirement| Some(MinValues { key: r.key.clone(), count: r.min_values?.try_into().ok()? });
        self.template.spec.requirements.iter().filter_map(of).collect()
    }
}

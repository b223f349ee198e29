//! Pods and pod templates.

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{OwnerReference, Time};
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize};
use tenon_model::{Labels, Text};

use super::{ClaimSpec, LabelSelector, NodeSelector, NodeSelectorTerm};
use crate::ResourceList;

object!(Pod as core::Pod, "super::meta::lean" {
    spec "spec": PodSpec,
    status "status": PodStatus,
});

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub struct PodTemplate {
    #[serde(deserialize_with = "super::meta::lean")]
    pub metadata: ObjectMeta,
    #[serde(deserialize_with = "crate::lenient::or_default")]
    pub spec: PodSpec,
}

part! {
    pub struct PodSpec {
        pub containers: Vec<Container>,
        pub init_containers: Vec<Container>,
        pub resources: Demands,
        pub overhead: ResourceList,
        pub node_name: String,
        pub node_selector: Labels,
        pub affinity: Affinity,
        pub tolerations: Vec<Toleration>,
        pub topology_spread_constraints: Vec<SpreadConstraint>,
        pub host_network: bool,
        pub volumes: Vec<Volume>,
        pub resource_claims: Vec<ResourceClaim>,
        pub scheduling_gates: Vec<Named>,
        pub scheduler_name: String,
        pub runtime_class_name: String,
        pub priority_class_name: String,
        pub priority: Option<i32>,
        pub termination_grace_period_seconds: Option<i64>,
    }

    pub struct Container {
        pub name: String,
        pub image: String,
        pub resources: Demands,
        pub ports: Vec<Port>,
        /// `Always` makes an init container a sidecar.
        pub restart_policy: String,
    }

    pub struct Demands {
        pub requests: ResourceList,
        pub limits: ResourceList,
    }

    pub struct Port {
        pub container_port: u16,
        pub host_port: u16,
        #[serde(rename = "hostIP")]
        pub host_ip: String,
        pub protocol: String,
    }

    pub struct Affinity {
        pub node_affinity: NodeAffinity,
        pub pod_affinity: PodAffinity,
        pub pod_anti_affinity: PodAffinity,
    }

    pub struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Option<NodeSelector>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        pub preferred: Vec<PreferredNodes>,
    }

    pub struct PreferredNodes {
        pub weight: i32,
        pub preference: NodeSelectorTerm,
    }

    pub struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Vec<PodAffinityTerm>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        pub preferred: Vec<PreferredPods>,
    }

    pub struct PreferredPods {
        pub weight: i32,
        pub pod_affinity_term: PodAffinityTerm,
    }

    pub struct PodAffinityTerm {
        pub topology_key: Text,
        pub label_selector: Option<LabelSelector>,
        pub match_label_keys: Vec<Text>,
        pub mismatch_label_keys: Vec<Text>,
        pub namespaces: Vec<Text>,
        pub namespace_selector: Option<LabelSelector>,
    }

    pub struct Toleration {
        pub key: String,
        pub operator: TolerationOperator,
        pub value: String,
        pub effect: ToleratedEffect,
    }

    pub struct SpreadConstraint {
        pub topology_key: Text,
        pub max_skew: u32,
        pub min_domains: Option<u32>,
        pub when_unsatisfiable: Option<WhenUnsatisfiable>,
        pub label_selector: Option<LabelSelector>,
        pub match_label_keys: Vec<Text>,
        pub node_affinity_policy: Option<InclusionPolicy>,
        pub node_taints_policy: Option<InclusionPolicy>,
    }

    /// A volume of any other source is written back with none, which Kubernetes reads as an empty directory.
    pub struct Volume {
        pub name: String,
        pub persistent_volume_claim: Option<ClaimSource>,
        pub ephemeral: Option<EphemeralSource>,
    }

    pub struct ClaimSource {
        pub claim_name: Text,
    }

    pub struct EphemeralSource {
        pub volume_claim_template: ClaimTemplate,
    }

    pub struct ClaimTemplate {
        pub spec: ClaimSpec,
    }

    pub struct ResourceClaim {
        pub name: String,
        pub resource_claim_name: String,
        pub resource_claim_template_name: String,
    }

    pub struct Named {
        pub name: String,
    }

    pub struct PodStatus {
        pub phase: String,
        pub conditions: Vec<PodCondition>,
        pub nominated_node_name: String,
        pub start_time: Option<Time>,
        pub container_statuses: Vec<ContainerStatus>,
        pub init_container_statuses: Vec<ContainerStatus>,
        /// Why admission would refuse a pod that only a file has. It is no field of Kubernetes'.
        #[serde(skip)]
        pub refusal: Option<Text>,
    }

    pub struct PodCondition {
        #[serde(rename = "type")]
        pub kind: String,
        pub status: String,
        pub reason: String,
    }

    pub struct ContainerStatus {
        pub name: String,
        pub resources: Option<Actuated>,
        pub allocated_resources: ResourceList,
    }

    pub struct Actuated {
        pub requests: ResourceList,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TolerationOperator {
    #[default]
    #[serde(alias = "")]
    Equal,
    Exists,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToleratedEffect {
    #[default]
    #[serde(rename = "")]
    Any,
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WhenUnsatisfiable {
    DoNotSchedule,
    ScheduleAnyway,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InclusionPolicy {
    Honor,
    Ignore,
}

impl Pod {
    /// A field selector.
    pub const NOT_ENDED: &str = "status.phase!=Succeeded,status.phase!=Failed";

    pub(crate) fn label(&self, key: &str) -> Option<&str> {
        self.metadata.labels.as_ref()?.get(key).map(String::as_str)
    }
}

impl Container {
    pub(super) fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}

impl PodStatus {
    pub(super) fn condition(&self, kind: &str) -> Option<&PodCondition> {
        self.conditions.iter().find(|condition| condition.kind == kind)
    }
}

impl PodTemplate {
    /// A pod as the controller `kind`/`name` would create it, but for its own name.
    pub fn to_pod(&self, namespace: &str, kind: &str, name: &str) -> Pod {
        self.clone().into_pod(namespace, kind, name)
    }

    pub(crate) fn into_pod(self, namespace: &str, kind: &str, name: &str) -> Pod {
        let owner =
            OwnerReference { kind: kind.into(), name: name.into(), controller: Some(true), ..Default::default() };
        let metadata = ObjectMeta {
            name: Some(name.into()),
            namespace: Some(namespace.into()),
            labels: self.metadata.labels,
            annotations: self.metadata.annotations,
            owner_references: Some(vec![owner]),
            ..ObjectMeta::default()
        };
        Pod { metadata, spec: self.spec, status: PodStatus::default() }
    }
}

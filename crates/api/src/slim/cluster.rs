//! Nodes, namespaces, DaemonSets and runtime classes.

use k8s_openapi::api::{apps::v1 as apps, core::v1 as core, node::v1 as node};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use tenon_model::Labels;
use tenon_model::labels::NODE_NAME;

use super::{
    LabelSelector, Pod, PodTemplate, ToleratedEffect, Toleration, TolerationOperator, annotation, namespace_of,
};
use crate::keys::{HELD, NOT_READY_TAINT, UNREACHABLE_TAINT, UNSCHEDULABLE_TAINT};
use crate::{ResourceList, Taint};

object!(Node as core::Node, "super::meta::annotated" {
    spec "spec": NodeSpec,
    status "status": NodeStatus,
});

object!(Namespace as core::Namespace, "super::meta::lean" {});

object!(DaemonSet as apps::DaemonSet, "super::meta::lean" {
    spec "spec": DaemonSetSpec,
});

object!(RuntimeClass as node::RuntimeClass, "super::meta::lean" {
    handler "handler": String,
    overhead "overhead": Overhead,
    scheduling "scheduling": Scheduling,
});

part! {
    pub struct NodeSpec {
        /// Empty until the cloud has set it.
        #[serde(rename = "providerID")]
        pub provider_id: String,
        pub taints: Vec<Taint>,
        pub unschedulable: bool,
    }

    pub struct NodeStatus {
        pub capacity: ResourceList,
        pub allocatable: ResourceList,
        pub conditions: Vec<NodeCondition>,
    }

    /// Without its heartbeat, so that a node changes only when something has happened.
    pub struct NodeCondition {
        #[serde(rename = "type")]
        pub kind: String,
        pub status: String,
        pub last_transition_time: Option<Time>,
    }

    pub struct DaemonSetSpec {
        pub selector: LabelSelector,
        pub template: PodTemplate,
    }

    pub struct Overhead {
        pub pod_fixed: ResourceList,
    }

    pub struct Scheduling {
        pub node_selector: Labels,
        pub tolerations: Vec<Toleration>,
    }
}

impl Node {
    pub fn provider_id(&self) -> Option<&str> {
        Some(&*self.spec.provider_id).filter(|id| !id.is_empty())
    }

    pub fn condition(&self, kind: &str) -> Option<&NodeCondition> {
        self.status.conditions.iter().find(|condition| condition.kind == kind)
    }

    pub fn is_ready(&self) -> bool {
        self.condition("Ready").is_some_and(|ready| ready.status == "True")
    }

    /// Whether its cordon is Tenon's.
    pub fn is_held(&self) -> bool {
        self.spec.unschedulable && annotation(&self.metadata, HELD).is_some()
    }

    /// Whether its labels and taints let the pod in, a cordon aside.
    pub fn suits(&self, pod: &tenon_model::PodSpec) -> bool {
        let label = |key: &str| match key {
            NODE_NAME => self.metadata.name.as_deref(),
            _ => self.metadata.labels.as_ref()?.get(key).map(String::as_str),
        };
        let taints = self.spec.taints.iter().filter(|taint| taint.key != UNSCHEDULABLE_TAINT);
        taints.map(Taint::to_model).all(|taint| !taint.is_hard() || pod.tolerates(&taint))
            && pod.node_selector.matches_with(label)
            && pod.node_affinity.iter().chain(&pod.volume_reach).all(|terms| terms.matches_with(label))
    }

    pub fn has_taint(&self, key: &str) -> bool {
        self.spec.taints.iter().any(|taint| taint.key == key)
    }
}

impl DaemonSet {
    /// Its pod, named after it, with the tolerations that the DaemonSet controller adds.
    pub fn to_pod(&self) -> Pod {
        let name = self.metadata.name.as_deref().unwrap_or_default();
        let mut pod = self.spec.template.to_pod(namespace_of(&self.metadata), "DaemonSet", name);
        let added = [
            (NOT_READY_TAINT, ToleratedEffect::NoExecute),
            (UNREACHABLE_TAINT, ToleratedEffect::NoExecute),
            ("node.kubernetes.io/disk-pressure", ToleratedEffect::NoSchedule),
            ("node.kubernetes.io/memory-pressure", ToleratedEffect::NoSchedule),
            ("node.kubernetes.io/pid-pressure", ToleratedEffect::NoSchedule),
            (UNSCHEDULABLE_TAINT, ToleratedEffect::NoSchedule),
        ];
        let network =
            pod.spec.host_network.then_some(("node.kubernetes.io/network-unavailable", ToleratedEffect::NoSchedule));
        pod.spec.tolerations.extend(added.into_iter().chain(network).map(|(key, effect)| Toleration {
            key: key.into(),
            operator: TolerationOperator::Exists,
            value: String::new(),
            effect,
        }));
        pod
    }
}

//! Reading a Kubernetes object.

use std::ops::Deref;
use std::sync::Arc;

use serde_json::Value;

use crate::json::{list, text};

/// An object as JSON. Text that it lacks reads as `""`, unless absence is worth telling apart.
#[derive(Clone, Debug)]
pub struct Object(Arc<Value>);

impl From<Value> for Object {
    fn from(json: Value) -> Self {
        Self(Arc::new(json))
    }
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Object {
    /// The text at a JSON pointer.
    pub fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).map_or("", text)
    }

    /// The list at a JSON pointer.
    pub fn items(&self, pointer: &str) -> &[Value] {
        self.pointer(pointer).map_or(&[], list)
    }

    pub fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    pub fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    /// `null` if there is none.
    pub fn condition(&self, kind: &str) -> &Value {
        self.items("/status/conditions").iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
    }

    /// Whether a condition is True.
    pub fn is(&self, condition: &str) -> bool {
        self.condition(condition)["status"] == "True"
    }

    pub fn is_deleting(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }
}

/// Nodes and claims.
impl Object {
    pub fn pool(&self) -> &str {
        self.label("karpenter.sh/nodepool").unwrap_or_default()
    }

    pub fn instance_type(&self) -> &str {
        self.label("node.kubernetes.io/instance-type").unwrap_or_default()
    }

    pub fn capacity_type(&self) -> &str {
        self.label("karpenter.sh/capacity-type").unwrap_or_default()
    }

    /// By the hour.
    pub fn price(&self) -> Option<f64> {
        self.annotation("tenon.sh/price")?.parse().ok()
    }

    /// Each as `key[=value]:Effect`, sorted.
    pub fn taints(&self) -> Vec<String> {
        let typed = |taint: &Value| {
            let [key, value, effect] = ["key", "value", "effect"].map(|field| text(&taint[field]));
            if value.is_empty() { format!("{key}:{effect}") } else { format!("{key}={value}:{effect}") }
        };
        let mut taints: Vec<_> = self.items("/spec/taints").iter().map(typed).collect();
        taints.sort();
        taints
    }

    pub fn has_taint(&self, key: &str) -> bool {
        self.items("/spec/taints").iter().any(|taint| taint["key"] == key)
    }

    pub fn is_cordoned(&self) -> bool {
        self["spec"]["unschedulable"] == true
    }

    pub fn is_held(&self) -> bool {
        self.annotation("tenon.sh/held").is_some()
    }

    pub fn is_leaving(&self) -> bool {
        self.is_deleting() || self.has_taint("karpenter.sh/disrupted")
    }
}

/// Pods.
impl Object {
    pub fn app(&self) -> &str {
        self.label("app").unwrap_or_default()
    }

    pub fn node_name(&self) -> &str {
        self.text("/spec/nodeName")
    }

    pub fn is_running(&self) -> bool {
        self.text("/status/phase") == "Running" && !self.is_deleting()
    }

    pub fn is_nominated(&self) -> bool {
        !self.text("/status/nominatedNodeName").is_empty()
    }

    pub fn is_daemon(&self) -> bool {
        self.text("/metadata/ownerReferences/0/kind") == "DaemonSet"
    }
}

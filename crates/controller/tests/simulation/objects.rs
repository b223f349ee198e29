//! Small questions about objects, which the simulation keeps as JSON.

use serde_json::Value;

pub const PODS: &str = "pods";
pub const NODES: &str = "nodes";
pub const CLAIMS: &str = "nodeclaims";
pub const POOLS: &str = "nodepools";
pub const BUDGETS: &str = "poddisruptionbudgets";
pub const REPLICA_SETS: &str = "replicasets";
pub const LEASES: &str = "leases";

pub trait Object {
    /// Empty when it is absent.
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    fn name(&self) -> &str;
    fn label(&self, key: &str) -> &str;
    fn annotation(&self, key: &str) -> &str;
    fn is_deleted(&self) -> bool;
    fn is(&self, condition: &str) -> bool;
    fn has_taint(&self, key: &str) -> bool;
    /// Whether a node's taints keep out a pod with this spec, which tolerates all or none.
    fn repels(&self, spec: &Value) -> bool;
    /// Of a pod.
    fn node_name(&self) -> &str;
    /// Of a node or a claim.
    fn provider_id(&self) -> &str;
}

impl Object for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].text()
    }

    fn label(&self, key: &str) -> &str {
        self["metadata"]["labels"][key].text()
    }

    fn annotation(&self, key: &str) -> &str {
        self["metadata"]["annotations"][key].text()
    }

    fn is_deleted(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    fn is(&self, condition: &str) -> bool {
        self["status"]["conditions"].items().iter().any(|each| each["type"] == condition && each["status"] == "True")
    }

    fn has_taint(&self, key: &str) -> bool {
        self["spec"]["taints"].items().iter().any(|taint| taint["key"] == key)
    }

    fn repels(&self, spec: &Value) -> bool {
        let is_tainted = self["spec"]["taints"].items().iter().any(|taint| taint["effect"] != "PreferNoSchedule");
        is_tainted && spec["tolerations"].items().is_empty()
    }

    fn node_name(&self) -> &str {
        self["spec"]["nodeName"].text()
    }

    fn provider_id(&self) -> &str {
        self["spec"]["providerID"].as_str().unwrap_or_else(|| self["status"]["providerID"].text())
    }
}

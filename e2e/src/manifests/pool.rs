use serde_json::{Value, json};

use super::{field, push, taint};

#[derive(Clone)]
pub struct Pool(Value);

impl Pool {
    /// Buys on demand and retires nothing, so that a needless launch stays in sight.
    pub fn new(name: &str) -> Self {
        Self(json!({
            "apiVersion": "karpenter.sh/v1",
            "kind": "NodePool",
            "metadata": {"name": name},
            "spec": {
                "template": {"spec": {"nodeClassRef": {"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass"}}},
                "disruption": {"consolidateAfter": "Never"},
            },
        }))
        .class("default")
        .buying(&["on-demand"])
    }

    /// Sets the field at a dotted path below `spec`.
    pub fn with(mut self, path: &str, value: impl Into<Value>) -> Self {
        *self.field(path) = value.into();
        self
    }

    pub fn class(self, name: &str) -> Self {
        self.with("template.spec.nodeClassRef.name", name)
    }

    pub fn ec2_class(self, name: &str) -> Self {
        let reference = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": name});
        self.with("template.spec.nodeClassRef", reference)
    }

    pub fn gce_class(self, name: &str) -> Self {
        let reference = json!({"group": "karpenter.k8s.gcp", "kind": "GCENodeClass", "name": name});
        self.with("template.spec.nodeClassRef", reference)
    }

    /// Replaces its requirements.
    pub fn buying(self, capacity_types: &[&str]) -> Self {
        let requirement = json!({"key": "karpenter.sh/capacity-type", "operator": "In", "values": capacity_types});
        self.with("template.spec.requirements", [requirement])
    }

    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.field("template.metadata.labels")[key] = value.into();
        self
    }

    pub fn taint(mut self, typed: &str) -> Self {
        push(self.field("template.spec.taints"), taint(typed));
        self
    }

    pub fn startup_taint(mut self, typed: &str) -> Self {
        push(self.field("template.spec.startupTaints"), taint(typed));
        self
    }

    /// Retires nodes as soon as they are empty, within a budget such as `1` or `50%`.
    pub fn retiring_empty_nodes(self, budget: &str) -> Self {
        let policy =
            json!({"consolidationPolicy": "WhenEmpty", "consolidateAfter": "0s", "budgets": [{"nodes": budget}]});
        self.with("disruption", policy)
    }

    fn field(&mut self, path: &str) -> &mut Value {
        field(&mut self.0["spec"], path)
    }
}

impl From<Pool> for Value {
    fn from(pool: Pool) -> Self {
        pool.0
    }
}

pub struct NodeClass(Value);

impl NodeClass {
    pub fn new(name: &str) -> Self {
        Self(json!({"apiVersion": "karpenter.kwok.sh/v1alpha1", "kind": "KWOKNodeClass", "metadata": {"name": name}}))
    }

    /// The time from a launch until its Node appears.
    pub fn registering_after(mut self, delay: &str) -> Self {
        self.0["spec"]["nodeRegistrationDelay"] = delay.into();
        self
    }
}

impl From<NodeClass> for Value {
    fn from(class: NodeClass) -> Self {
        class.0
    }
}

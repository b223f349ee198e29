use serde_json::{Value, json};

use super::field;
use crate::aws::{CLUSTER, NODE_ROLE};

pub struct Ec2Class(Value);

impl Ec2Class {
    /// Runs the latest AL2023 in the cluster's subnets.
    pub fn new(name: &str) -> Self {
        let discovered = json!([{"tags": {"karpenter.sh/discovery": CLUSTER}}]);
        Self(json!({
            "apiVersion": "karpenter.k8s.aws/v1",
            "kind": "EC2NodeClass",
            "metadata": {"name": name},
            "spec": {"role": NODE_ROLE, "subnetSelectorTerms": discovered, "securityGroupSelectorTerms": discovered},
        }))
        .family("al2023")
    }

    pub fn family(self, family: &str) -> Self {
        self.with("amiSelectorTerms", [json!({"alias": format!("{family}@latest")})])
    }

    /// Sets the field at a dotted path below `spec`.
    pub fn with(mut self, path: &str, value: impl Into<Value>) -> Self {
        *field(&mut self.0["spec"], path) = value.into();
        self
    }
}

impl From<Ec2Class> for Value {
    fn from(class: Ec2Class) -> Self {
        class.0
    }
}

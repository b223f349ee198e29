use serde_json::{Value, json};

use super::{field, push, taint};

/// Its pods have its name as their `app` label.
#[derive(Clone)]
pub struct Workload(Value);

impl Workload {
    /// Of pods that ask for one CPU.
    pub fn deployment(name: &str, replicas: usize) -> Self {
        let mut deployment = Self::new("Deployment", name).cpu("1");
        deployment.0["spec"]["replicas"] = replicas.into();
        deployment
    }

    pub fn stateful_set(name: &str, replicas: usize) -> Self {
        let mut set = Self::deployment(name, replicas);
        set.0["kind"] = "StatefulSet".into();
        set
    }

    /// Of pods that ask for a tenth of a CPU.
    pub fn daemon_set(name: &str) -> Self {
        Self::new("DaemonSet", name).cpu("100m")
    }

    fn new(kind: &str, name: &str) -> Self {
        Self(json!({
            "apiVersion": "apps/v1",
            "kind": kind,
            "metadata": {"name": name, "namespace": "default"},
            "spec": {
                "selector": {"matchLabels": {"app": name}},
                "template": {
                    "metadata": {"labels": {"app": name}},
                    "spec": {"containers": [{"name": "main", "image": "example.com/none"}]},
                },
            },
        }))
    }

    /// Sets the field at a dotted path below the pods' `spec`.
    pub fn with(mut self, path: &str, value: impl Into<Value>) -> Self {
        *self.field(path) = value.into();
        self
    }

    pub fn cpu(self, amount: &str) -> Self {
        self.needing("cpu", amount)
    }

    /// As a limit, which the API server copies to the request.
    pub fn needing(mut self, resource: &str, amount: &str) -> Self {
        self.field("containers")[0]["resources"]["limits"][resource] = amount.into();
        self
    }

    pub fn selecting(mut self, key: &str, value: &str) -> Self {
        self.field("nodeSelector")[key] = value.into();
        self
    }

    pub fn in_pool(self, pool: &str) -> Self {
        self.selecting("karpenter.sh/nodepool", pool)
    }

    pub fn tolerating(mut self, typed_taint: &str) -> Self {
        push(self.field("tolerations"), taint(typed_taint));
        self
    }

    pub fn one_a_node(self) -> Self {
        let term = json!({"labelSelector": self.0["spec"]["selector"], "topologyKey": "kubernetes.io/hostname"});
        self.with("affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution", [term])
    }

    /// One of its pods, for a control plane with no controller to make them.
    pub fn pod(&self, name: &str) -> Value {
        let template = &self.0["spec"]["template"];
        let metadata = json!({"name": name, "namespace": "default", "labels": template["metadata"]["labels"]});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})
    }

    fn field(&mut self, path: &str) -> &mut Value {
        field(&mut self.0["spec"]["template"]["spec"], path)
    }
}

impl From<Workload> for Value {
    fn from(workload: Workload) -> Self {
        workload.0
    }
}

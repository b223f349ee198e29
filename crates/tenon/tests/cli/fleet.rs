//! Running clusters as files, over the small catalog of the scenario `moves`.

use serde_json::{Value, json};

use crate::{Outcome, tenon};

const BORN: &str = "2020-01-01T00:00:00Z";

pub struct Fleet(Vec<Value>);

fn class() -> Value {
    json!({"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass", "name": "default"})
}

impl Fleet {
    /// One pool, `main`, all of whose nodes may go at once.
    pub fn new(capacity_type: &str) -> Self {
        let requirements = json!([{"key": "karpenter.sh/capacity-type", "operator": "In", "values": [capacity_type]}]);
        let template = json!({"spec": {"nodeClassRef": class(), "requirements": requirements}});
        let spec = json!({"template": template, "disruption": {"budgets": [{"nodes": "100%"}]}});
        Self(vec![
            json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "main"}, "spec": spec}),
        ])
    }

    /// With the claim `main-NAME`, and the pods `NAME-0`, `NAME-1`, … which ask for `cpus`.
    pub fn node(mut self, name: &str, instance_type: &str, cpus: &[u32]) -> Self {
        let cpu = 2 << ["small", "medium", "large", "huge"].iter().position(|own| *own == instance_type).unwrap();
        let size = json!({"cpu": cpu, "memory": format!("{}Gi", 4 * cpu), "pods": 110});
        let labels = json!({
            "karpenter.sh/nodepool": "main",
            "karpenter.sh/capacity-type": self.0[0]["spec"]["template"]["spec"]["requirements"][0]["values"][0],
            "node.kubernetes.io/instance-type": instance_type,
            "topology.kubernetes.io/zone": "zone-a",
        });
        let id = format!("kwok://{name}");
        let holds =
            |kind| json!({"type": kind, "status": "True", "reason": kind, "message": "", "lastTransitionTime": BORN});
        self.0.push(json!({
            "apiVersion": "karpenter.sh/v1", "kind": "NodeClaim",
            "metadata": {"name": format!("main-{name}"), "labels": labels, "creationTimestamp": BORN},
            "spec": {"nodeClassRef": class(), "requirements": [], "expireAfter": "876000h"},
            "status": {"providerID": id, "conditions": [holds("Launched"), holds("Initialized")]},
        }));
        self.0.push(json!({
            "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": {"providerID": id},
            "status": {"capacity": size, "allocatable": size, "conditions": [holds("Ready")]},
        }));
        let owners =
            json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": true}]);
        self.0.extend(cpus.iter().enumerate().map(|(index, cpu)| {
            json!({
                "apiVersion": "v1", "kind": "Pod",
                "metadata": {"name": format!("{name}-{index}"), "labels": {"app": "web"}, "ownerReferences": owners},
                "spec": {"nodeName": name, "containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]},
            })
        }));
        self
    }

    /// Sets the field at `path`, whose parts are separated by dots, in the object of that name.
    pub fn set(mut self, name: &str, path: &str, value: Value) -> Self {
        let object = self.0.iter_mut().find(|object| object["metadata"]["name"] == name).unwrap();
        *path.split('.').fold(object, |parent, field| &mut parent[field]) = value;
        self
    }

    /// The PodDisruptionBudget `guard`, over every pod.
    pub fn guarded(mut self, mut spec: Value) -> Self {
        spec["selector"] = json!({"matchLabels": {"app": "web"}});
        let metadata = json!({"name": "guard"});
        self.0.push(
            json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec}),
        );
        self
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        tenon(&format!("{arguments} --catalog tests/moves/catalog.json -f -"), json!(self.0).to_string())
    }

    pub fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} -o json")).json()
    }
}

use serde_json::{Value, json};

use super::field;
use crate::gce::{OWN_IMAGE, SUBNETWORK};

pub struct GceClass(Value);

impl GceClass {
    /// Runs GKE's latest Container-Optimized OS.
    pub fn new(name: &str) -> Self {
        Self(json!({
            "apiVersion": "karpenter.k8s.gcp/v1alpha1",
            "kind": "GCENodeClass",
            "metadata": {"name": name},
            "spec": {
                "imageSelectorTerms": [{"family": "ContainerOptimizedOS", "version": "latest"}],
                "disks": [{"boot": true, "sizeGiB": 60}],
            },
        }))
    }

    /// Runs the project's own image, and a script that stands for the joining.
    pub fn self_managed(name: &str) -> Self {
        Self::new(name)
            .with("imageSelectorTerms", [json!({"id": OWN_IMAGE})])
            .with("networkConfig.subnetwork", SUBNETWORK)
            .with("startupScript", "#!/bin/sh\n/opt/shop/join\n")
    }

    /// Sets the field at a dotted path below `spec`.
    pub fn with(mut self, path: &str, value: impl Into<Value>) -> Self {
        *field(&mut self.0["spec"], path) = value.into();
        self
    }

    pub fn annotated(mut self, key: &str, value: &str) -> Self {
        self.0["metadata"]["annotations"][key] = value.into();
        self
    }
}

impl From<GceClass> for Value {
    fn from(class: GceClass) -> Self {
        class.0
    }
}

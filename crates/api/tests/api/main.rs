//! Objects go in as YAML or JSON, with no API server.

mod budgets;
mod conditions;
mod decoding;
mod fuzzing;
mod hash;
mod manifests;
mod pod_classes;
mod pod_rules;
mod requests;
mod validation;
mod values;
mod volumes;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use tenon_api::NodePool;

fn yaml<T: DeserializeOwned>(text: &str) -> T {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn at(time: &str) -> Timestamp {
    time.parse().expect("a timestamp")
}

/// The least pool that is valid, with `patch` merged into its spec.
fn pool(patch: &str) -> NodePool {
    fn merge(base: &mut serde_json::Value, patch: serde_json::Value) {
        match patch {
            serde_json::Value::Object(map) => map.into_iter().for_each(|(key, value)| merge(&mut base[key], value)),
            value => *base = value,
        }
    }
    let mut object = serde_json::json!({
        "metadata": {"name": "default", "generation": 1},
        "spec": {"template": {"spec": {
            "requirements": [],
            "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
        }}},
    });
    merge(&mut object["spec"], yaml(&format!("{{{patch}}}")));
    serde_json::from_value(object).expect("a NodePool")
}

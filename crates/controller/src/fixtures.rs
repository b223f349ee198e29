//! Objects for unit tests.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::Resource;
use serde_json::{from_value, json};
use tenon_api::{Conditioned, NodeClaim, Verdict, slim};

pub const NOW: Timestamp = Timestamp::UNIX_EPOCH;

/// A claim on which these conditions are true.
pub fn claim(conditions: &[&str]) -> NodeClaim {
    let claim = json!({
        "metadata": {"name": "web-x", "uid": "claim-uid", "resourceVersion": "1", "labels": {"team": "shop"}},
        "spec": {
            "requirements": [],
            "nodeClassRef": {"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass", "name": "default"},
            "taints": ["dedicated=web:NoSchedule"],
            "startupTaints": ["agent:NoSchedule"],
        },
        "status": {"providerID": "kwok://n"},
    });
    let mut claim: NodeClaim = from_value(claim).unwrap();
    for condition in conditions {
        claim.set_condition(condition, Verdict::TRUE, NOW);
    }
    claim
}

/// A Ready node with these taints.
pub fn node(taints: &[&str]) -> slim::Node {
    let node = json!({
        "metadata": {"name": "n", "uid": "node-uid", "resourceVersion": "1"},
        "spec": {"providerID": "kwok://n", "taints": taints},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    });
    from_value(node).unwrap()
}

pub fn deleted<K: Resource>(mut object: K) -> K {
    object.meta_mut().deletion_timestamp = Some(Time(NOW));
    object
}

//! The Node that a kubelet would have registered, for a cluster whose kubelets may not.

use k8s_openapi::api::core::v1::{self as core, Node, NodeSpec};
use kube::ResourceExt;
use kube::api::ObjectMeta;
use tenon_api::slim::model_labels;
use tenon_api::{NodeClaim, keys};
use tenon_cloud::{Registration, first_taints};
use tenon_model::labels::{CAPACITY_TYPE, SPOT};
use tenon_model::{Effect, Taint};

pub(super) fn node_for(name: &str, claim: &NodeClaim, spot_taints: &[Taint]) -> Node {
    let is_spot = claim.labels().get(CAPACITY_TYPE).is_some_and(|capacity_type| capacity_type == SPOT);
    let mut taints = first_taints(claim, is_spot, spot_taints);
    // Without it the cloud controller would not give the Node its addresses.
    taints.push(Taint { key: keys::UNINITIALIZED_TAINT.into(), value: "true".into(), effect: Effect::NoSchedule });
    // The labels that this leaves out come when the claim is registered, which is as soon as the Node is seen.
    let labels = model_labels(&claim.metadata.labels);
    let Registration { labels, taints } = Registration::new(&labels, &taints);
    let taint = |taint: &Taint| core::Taint {
        key: taint.key.to_string(),
        value: Some(taint.value.to_string()),
        effect: taint.effect.to_string(),
        time_added: None,
    };
    Node {
        metadata: ObjectMeta {
            name: Some(name.into()),
            labels: Some(labels.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()),
            ..ObjectMeta::default()
        },
        spec: Some(NodeSpec {
            provider_id: claim.provider_id().map(Into::into),
            taints: Some(taints.iter().map(taint).collect()),
            ..NodeSpec::default()
        }),
        status: None,
    }
}

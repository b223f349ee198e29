//! The Node that stands for a machine.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, NodeSpec, NodeStatus, Taint};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use tenon_api::NodeClaim;
use tenon_api::keys::UNREGISTERED_TAINT;
use tenon_api::slim::{self, model_labels};
use tenon_cloud::Machine;
use tenon_model::labels::{self, ALIASES, HOSTNAME};
use tenon_model::{Choice, Effect, Labels, Operator, Resources, Text};

use crate::IDENTITY;

const SCHEME: &str = "kwok://";
/// The KWOK controller manages the nodes that have this label or annotation.
const FAKE: (&str, &str) = ("kwok.x-k8s.io/node", "fake");
const CLAIM: &str = "tenon.sh/nodeclaim";
/// With the prefix and the UID's part, a name stays within the 63 characters of its hostname label.
const CLAIM_CHARACTERS: usize = 49;
const UID_CHARACTERS: usize = 8;

/// Follows from the claim alone, so the API server refuses a second Node for it.
pub(crate) fn provider_id(claim: &NodeClaim) -> String {
    claim.provider_id().map(Into::into).unwrap_or_else(|| {
        let name: String = claim.name_any().replace('.', "-").chars().take(CLAIM_CHARACTERS).collect();
        let uid: String = claim.uid().unwrap_or_default().replace('-', "").chars().take(UID_CHARACTERS).collect();
        format!("{SCHEME}kwok-{name}-{uid}")
    })
}

pub(crate) fn node_name(provider_id: &str) -> Option<&str> {
    provider_id.strip_prefix(SCHEME).filter(|name| !name.is_empty())
}

/// The machine that the claim has recorded.
pub(crate) fn recorded(claim: &NodeClaim, created: Timestamp) -> Machine {
    let status = claim.status.clone().unwrap_or_default();
    Machine {
        provider_id: provider_id(claim),
        claim: Some(claim.name_any()),
        anonymous: false,
        labels: model_labels(&claim.metadata.labels),
        annotations: Labels::from([(FAKE.0.into(), FAKE.1.into())]),
        capacity: status.capacity.0,
        allocatable: status.allocatable.0,
        image_id: None,
        created,
    }
}

pub(crate) fn bought(claim: &NodeClaim, choice: &Choice, created: Timestamp) -> Machine {
    let Choice { instance_type, .. } = choice;
    let mut machine = recorded(claim, created);
    for requirement in &claim.spec.requirements {
        if let (Operator::In, [value]) = (requirement.operator, &requirement.values[..]) {
            machine.labels.entry(requirement.key.clone()).or_insert_with(|| value.clone());
        }
    }
    machine.labels.extend(instance_type.labels_with(choice.offering()));
    let price = format!("{:.6}", choice.offering().price);
    let class = (&*IDENTITY.class_label(), &*claim.spec.node_class_ref.name);
    for (key, value) in [FAKE, class, ("kwok-partition", "a"), ("eks-node-viewer/instance-price", &price)] {
        machine.labels.insert(key.into(), value.into());
    }
    Machine { capacity: instance_type.capacity.clone(), allocatable: instance_type.allocatable.clone(), ..machine }
}

pub(crate) fn to_node(machine: &Machine) -> Node {
    let strings =
        |map: &Labels| BTreeMap::from_iter(map.iter().map(|(key, value)| (key.to_string(), value.to_string())));
    let amounts = |resources: &Resources| {
        Some(resources.iter().map(|(name, amount)| (name.to_string(), Quantity(amount.to_string()))).collect())
    };
    let name = node_name(&machine.provider_id).unwrap_or_default();
    let (mut labels, mut annotations) = (strings(&machine.labels), strings(&machine.annotations));
    // There is no kubelet or disk driver to add these.
    labels.extend(
        ALIASES.iter().filter_map(|(alias, key)| Some((alias.to_string(), machine.labels.get(*key)?.to_string()))),
    );
    labels.insert(HOSTNAME.into(), name.into());
    annotations.extend(machine.claim.clone().map(|claim| (CLAIM.into(), claim)));
    let unregistered =
        Taint { key: UNREGISTERED_TAINT.into(), effect: Effect::NoExecute.to_string(), ..Taint::default() };
    Node {
        metadata: ObjectMeta {
            name: Some(name.into()),
            labels: Some(labels),
            annotations: Some(annotations),
            ..ObjectMeta::default()
        },
        spec: Some(NodeSpec {
            provider_id: Some(machine.provider_id.clone()),
            taints: Some(vec![unregistered]),
            ..NodeSpec::default()
        }),
        status: Some(NodeStatus {
            capacity: amounts(&machine.capacity),
            allocatable: amounts(&machine.allocatable),
            phase: Some("Pending".into()),
            ..NodeStatus::default()
        }),
    }
}

/// `None` for a Node that is not this provider's.
pub(crate) fn from_node(node: &slim::Node) -> Option<Machine> {
    let mut labels = model_labels(&node.metadata.labels);
    labels.retain(|key: &Text, _| **key != *HOSTNAME && labels::canonical(key) == &**key);
    Some(Machine {
        provider_id: node.provider_id().filter(|id| node_name(id) == node.metadata.name.as_deref())?.into(),
        claim: node.annotations().get(CLAIM).cloned(),
        anonymous: false,
        labels,
        annotations: Labels::from([(FAKE.0.into(), FAKE.1.into())]),
        capacity: node.status.capacity.0.clone(),
        allocatable: node.status.allocatable.0.clone(),
        image_id: None,
        created: node.creation_timestamp().map(|time| time.0).unwrap_or_default(),
    })
}

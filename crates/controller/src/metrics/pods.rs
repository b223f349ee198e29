//! The gauge of each pod.

use rustc_hash::FxHashMap;
use tenon_api::slim::Health;
use tenon_model::Pod;
use tenon_model::labels::{ARCH, CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL, ZONE};

use super::fleet::Fleet;
use super::text::{Exposition, LabelSet};
use crate::objects::label;

const FROM_NODE: [(&str, &str); 5] = [
    ("nodepool", NODE_POOL),
    ("zone", ZONE),
    ("arch", ARCH),
    ("capacity_type", CAPACITY_TYPE),
    ("instance_type", INSTANCE_TYPE),
];

pub(super) fn write(out: &mut Exposition, fleet: &Fleet) {
    let hosts = fleet.nodes.iter().map(|node| {
        let managed = LabelSet::default().flag("managed", !label(&**node, NODE_POOL).is_empty());
        let labels = FROM_NODE.iter().fold(managed, |labels, (name, key)| labels.with(name, label(&**node, key)));
        (node.metadata.name.as_deref().unwrap_or_default(), labels)
    });
    let hosts: FxHashMap<_, _> = hosts.collect();
    let nowhere = LabelSet::default().flag("managed", false);
    out.gauge("karpenter_pods_state", "1 for each pod that has not ended.");
    for record in &fleet.pods {
        let node = record.node.as_deref().unwrap_or_default();
        let labels = (hosts.get(node).unwrap_or(&nowhere).clone())
            .with("name", &record.pod.id.name)
            .with("namespace", &record.pod.id.namespace)
            .with("owner", &owner_link(&record.pod))
            .with("node", node)
            .flag("scheduled", record.node.is_some())
            .with("phase", if record.health == Health::Pending { "Pending" } else { "Running" })
            .flag("ready", record.health == Health::Ready);
        out.sample(&labels, 1.0);
    }
}

/// An owner's API version is not kept, so it is known only for Kubernetes' own kinds.
fn owner_link(pod: &Pod) -> String {
    let Some(owner) = &pod.owner else { return String::new() };
    let version = match &*owner.kind {
        "ReplicaSet" | "DaemonSet" | "StatefulSet" => "apps/v1",
        "Job" => "batch/v1",
        "Node" | "ReplicationController" => "v1",
        _ => "unknown",
    };
    format!("/apis/{version}/namespaces/{}/{}s/{}", pod.id.namespace, owner.kind.to_lowercase(), owner.name)
}

//! Finds what the input's CapacityBuffers name.

use std::collections::BTreeSet;

use kube::core::ObjectMeta;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use tenon_model::PodId;

use super::workload::{POD_TEMPLATE_HASH, REVISION_HASH, check_pod_spec};
use super::{InputError, Manifests, Tree, Workload, id_of};
use crate::buffer::Reading;
use crate::slim::PodTemplate;

/// An object of the kind PodTemplate.
#[derive(PartialEq, Deserialize)]
pub(super) struct NamedTemplate {
    metadata: ObjectMeta,
    template: PodTemplate,
}

impl NamedTemplate {
    pub(super) fn read(tree: &Tree) -> Result<Self, InputError> {
        let read: Self = tree.read()?;
        check_pod_spec(tree, "template.spec", &read.template.spec)?;
        Ok(read)
    }
}

impl Manifests<'_> {
    /// Call it while the workloads have all their replicas, and before admission, which templates do not go through.
    pub(super) fn find_buffer_templates(&mut self, templates: &[NamedTemplate]) {
        let named: BTreeSet<_> = self.buffers.iter().filter_map(|found| found.object.template_ref().ok()).collect();
        if named.is_empty() {
            return;
        }
        let templates: FxHashMap<_, _> = templates.iter().map(|own| (id_of(&own.metadata), &own.template)).collect();
        let workloads: FxHashMap<_, _> =
            self.workloads.iter().map(|own| ((&*own.id.0, &*own.id.1.kind, &*own.id.1.name), own)).collect();
        for target in &named {
            let (namespace, name) = (&*target.namespace, &*target.name);
            let found = if target.is_pod_template() {
                templates.get(&PodId::new(namespace, name)).map(|&template| (template.clone(), 1))
            } else {
                workloads.get(&(namespace, target.kind, name)).map(|own| (template_of(own), own.replicas))
            };
            self.buffer_templates.push(target.with(found.map_or(Reading::Missing, |(template, replicas)| {
                Reading::Found { template: Box::new(template), replicas, generation: None }
            })));
        }
    }
}

/// Without the labels that its controller adds to pods.
fn template_of(Workload { pod, id, .. }: &Workload) -> PodTemplate {
    let mut labels = pod.metadata.labels.clone().unwrap_or_default();
    labels.retain(|key, _| &*id.1.kind == "ReplicaSet" || ![POD_TEMPLATE_HASH, REVISION_HASH].contains(&key.as_str()));
    PodTemplate { metadata: ObjectMeta { labels: Some(labels), ..ObjectMeta::default() }, spec: pod.spec.clone() }
}

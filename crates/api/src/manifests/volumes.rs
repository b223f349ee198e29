//! Volumes that the input does not explain.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use tenon_model::{PodId, Text};

use super::notes::{first_few, listing};
use super::{Manifests, id_of};
use crate::slim::{self, Lookup};

impl Manifests<'_> {
    /// Manifests often lack the storage that the cluster has, and their pods will need room all the same. Only an
    /// input that lists a cluster's claims can show that a pod of that cluster is stuck on one.
    pub(super) fn drop_unknown_volumes(&mut self) {
        let claims = self.volume_claims.iter().map(|claim| (id_of(&claim.metadata), claim)).collect();
        let volumes = self.volumes.iter().map(|volume| (id_of(&volume.metadata).name, volume)).collect();
        let known = Known { claims, volumes, classes: &self.storage_classes };
        let lists_claims = self.volume_claims.iter().any(|claim| claim.metadata.uid.is_some());
        let unbound = self.pods.iter_mut().filter(|pod| pod.spec.node_name.is_empty() && !pod.has_ended());
        let pods = unbound.filter(|pod| pod.metadata.uid.is_none() || !lists_claims);
        let (mut missing, mut notes) = (BTreeSet::new(), BTreeSet::new());
        let note = |why: String| format!("Going by the input, {why}; its pods are planned without it.");
        for pod in pods.chain(self.workloads.iter_mut().map(|workload| &mut workload.pod)) {
            let id = id_of(&pod.metadata);
            pod.spec.volumes.retain(|volume| {
                let Some(why) = volume.obstacle(&id, &known) else {
                    return true;
                };
                let source = volume.persistent_volume_claim.as_ref();
                match source.map(|source| PodId::new(id.namespace.clone(), source.claim_name.clone())) {
                    Some(claim) if !known.claims.contains_key(&claim) => missing.insert(claim.to_string()),
                    Some(claim) => notes.insert(note(format!("PersistentVolumeClaim {claim} {why}"))),
                    None => notes.insert(note(format!("volume {} of {id} {why}", volume.name))),
                };
                false
            });
        }
        self.notes
            .extend(listing("Pods are planned without PersistentVolumeClaims that are not in the input", &missing));
        self.notes.extend(first_few(notes));
    }

    /// Binds each new claim to the volume that is set aside for it, as the volume controller would.
    pub(super) fn bind_reserved_volumes(&mut self, reserved: &FxHashMap<PodId, String>) {
        let new = |claim: &&mut slim::PersistentVolumeClaim| claim.metadata.uid.is_none();
        for claim in self.volume_claims.iter_mut().filter(new).filter(|claim| claim.spec.volume_name.is_empty()) {
            claim.spec.volume_name = reserved.get(&id_of(&claim.metadata)).cloned().unwrap_or_default();
        }
    }
}

struct Known<'a> {
    claims: FxHashMap<PodId, &'a slim::PersistentVolumeClaim>,
    volumes: FxHashMap<Text, &'a slim::PersistentVolume>,
    classes: &'a [slim::StorageClass],
}

impl Lookup for Known<'_> {
    fn volume_claim(&self, id: &PodId) -> Option<&slim::PersistentVolumeClaim> {
        self.claims.get(id).copied()
    }

    fn volume(&self, name: &str) -> Option<&slim::PersistentVolume> {
        self.volumes.get(name).copied()
    }

    fn storage_classes(&self) -> impl Iterator<Item = &slim::StorageClass> {
        self.classes.iter()
    }

    fn runtime_class(&self, _: &str) -> Option<&slim::RuntimeClass> {
        None
    }
}

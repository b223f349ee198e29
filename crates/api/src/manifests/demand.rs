//! Decides which pods the input asks room for, so that none is counted twice or dropped without a word.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_model::{Owner, PodId, PodSpec, Text};

use super::{Manifests, Workload};
use crate::slim::{self, Lookup, Pod, namespace_of};

const NOTES_OF_A_KIND: usize = 5;

impl Manifests<'_> {
    pub(super) fn settle_demand(&mut self) {
        self.drop_workloads_that_have_pods();
        self.release_pods_from_missing_nodes();
        self.note_pods_that_ask_for_nothing();
        self.name_replicas();
        self.drop_unknown_volumes();
    }

    fn drop_workloads_that_have_pods(&mut self) {
        let id = |pod: &Pod, owner: Owner| (Text::from(namespace_of(&pod.metadata)), owner);
        let own_id = |workload: &Workload| Some(id(&workload.pod, workload.pod.owner()?));
        let mut covered = FxHashSet::default();
        for (pod, owner) in self.pods.iter().filter_map(|pod| Some((pod, pod.owner()?))) {
            // The ReplicaSet or Job between a pod and its workload may be absent, but is named after the workload.
            let stem = owner.name.rsplit_once('-').filter(|_| !pod.has_ended());
            let hash = pod.metadata.labels.as_ref().and_then(|labels| labels.get("pod-template-hash"));
            let grandparent = stem.and_then(|(name, suffix)| match &*owner.kind {
                "ReplicaSet" if hash.is_none_or(|hash| hash == suffix) => Some(("Deployment", name)),
                "Job" if suffix.parse::<u64>().is_ok() => Some(("CronJob", name)),
                _ => None,
            });
            covered.extend(grandparent.map(|(kind, name)| id(pod, Owner { kind: kind.into(), name: name.into() })));
            if !pod.has_ended() || &*owner.kind == "Job" {
                covered.insert(id(pod, owner));
            }
        }
        let present: FxHashSet<_> = self.workloads.iter().filter_map(own_id).collect();
        for workload in &self.workloads {
            let Some((own, parent)) = own_id(workload).zip(workload.parent.clone()) else { continue };
            let parent = id(&workload.pod, parent);
            // A Deployment speaks for its ReplicaSets, and a running Job for its CronJob.
            if &*parent.1.kind == "CronJob" && !workload.ordinals.is_empty()
                || covered.contains(&own) && &*own.1.kind != "Job"
            {
                covered.insert(parent);
            } else if &*parent.1.kind == "Deployment" && present.contains(&parent) {
                covered.insert(own);
            }
        }
        let stands = |workload: &Workload| own_id(workload).is_none_or(|own| !covered.contains(&own));
        self.workloads.retain(|workload| !workload.ordinals.is_empty() && stands(workload));
    }

    fn release_pods_from_missing_nodes(&mut self) {
        let nodes: FxHashSet<_> = self.nodes.iter().filter_map(|node| node.metadata.name.as_deref()).collect();
        let mut adrift = 0;
        for pod in self.pods.iter_mut().filter(|pod| !pod.spec.node_name.is_empty() && !pod.has_ended()) {
            if !nodes.contains(&*pod.spec.node_name) && pod.facts().is_reschedulable() {
                adrift += 1;
                if nodes.is_empty() {
                    pod.spec.node_name.clear();
                    pod.status.conditions.clear();
                }
            }
        }
        if adrift > 0 {
            let fate = if nodes.is_empty() { "planned afresh" } else { "left out" };
            self.notes.push(format!("Pods that run on Nodes which are not in the input are {fate} ({adrift})."));
        }
    }

    fn note_pods_that_ask_for_nothing(&mut self) {
        let mut notes = BTreeSet::new();
        self.workloads.retain(|Workload { pod, .. }| {
            let why = match &pod.spec {
                spec if !spec.node_name.is_empty() => "nodeName",
                spec if !spec.scheduling_gates.is_empty() => "schedulingGates",
                _ => return true,
            };
            notes.insert(format!("{} has {why}, so no node is bought for it.", id_of(pod)));
            false
        });
        let gated = self.pods.iter().filter(|pod| !pod.spec.scheduling_gates.is_empty());
        notes.extend(gated.map(|pod| format!("{} has schedulingGates, so no node is bought for it.", id_of(pod))));
        self.note_some(notes);
    }

    /// Workloads of different kinds may share a name, but their replicas may not.
    fn name_replicas(&mut self) {
        let numbered = self.pods.iter().map(id_of).filter_map(|id| {
            let (stem, _) = id.name.rsplit_once('-').filter(|(_, ordinal)| ordinal.parse::<u32>().is_ok())?;
            Some(PodId::new(id.namespace.clone(), stem))
        });
        let mut taken: FxHashSet<_> = numbered.collect();
        for Workload { pod, .. } in &mut self.workloads {
            while !taken.insert(id_of(pod)) {
                let kind = pod.owner().map_or_else(|| "pod".into(), |owner| owner.kind.to_lowercase());
                pod.metadata.name.get_or_insert_default().push_str(&format!("-{kind}"));
            }
        }
    }

    /// Manifests often lack the storage that the cluster has, and their pods will need room all the same. Only an
    /// input that lists a cluster's claims can show that a pod of that cluster is stuck on one.
    fn drop_unknown_volumes(&mut self) {
        let claims = self.volume_claims.iter().map(|claim| (named(&claim.metadata), claim)).collect();
        let volumes = self.volumes.iter().map(|volume| (named(&volume.metadata).name, volume)).collect();
        let known = Known { claims, volumes, classes: &self.storage_classes };
        let lists_claims = self.volume_claims.iter().any(|claim| claim.metadata.uid.is_some());
        let unbound = self.pods.iter_mut().filter(|pod| pod.spec.node_name.is_empty() && !pod.has_ended());
        let pods = unbound.filter(|pod| pod.metadata.uid.is_none() || !lists_claims);
        let mut notes = BTreeSet::new();
        for pod in pods.chain(self.workloads.iter_mut().map(|workload| &mut workload.pod)) {
            let id = id_of(pod);
            pod.spec.volumes.retain(|volume| {
                let alone = Pod {
                    spec: slim::PodSpec { volumes: vec![volume.clone()], ..Default::default() },
                    ..Pod::default()
                };
                let why = alone.needs().and_then(|needs| needs.resolve(&id, &mut PodSpec::default(), &known));
                notes.extend(
                    why.iter().map(|why| format!("Going by the input, {why}; its pods are planned without it.")),
                );
                why.is_none()
            });
            let class = &pod.spec.runtime_class_name;
            let listed = || self.runtime_classes.iter().any(|own| own.metadata.name.as_ref() == Some(class));
            if !class.is_empty() && pod.metadata.uid.is_none() && !listed() {
                notes.insert(format!("RuntimeClass {class} is not in the input, so its overhead is not counted."));
            }
        }
        self.note_some(notes);
    }

    fn note_some(&mut self, notes: BTreeSet<String>) {
        let more = notes.len().saturating_sub(NOTES_OF_A_KIND);
        self.notes.extend(notes.into_iter().take(NOTES_OF_A_KIND));
        self.notes.extend((more > 0).then(|| format!("There are {more} more like that.")));
    }
}

fn named(meta: &kube::core::ObjectMeta) -> PodId {
    PodId::new(namespace_of(meta), meta.name.as_deref().unwrap_or_default())
}

fn id_of(pod: &Pod) -> PodId {
    named(&pod.metadata)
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

//! Decides which pods the input asks room for, so that none is counted twice or dropped without a word.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_model::{Owner, PodId, Text};

use super::notes::first_few;
use super::workload::{POD_TEMPLATE_HASH, REVISION_HASH, WorkloadId, split_ordinal};
use super::{Manifests, Workload, id_of};
use crate::slim::{Pod, namespace_of};

/// A workload's Pods in the input.
#[derive(Default)]
struct Brood<'a> {
    active: u32,
    succeeded: u32,
    newest: Option<&'a Pod>,
}

impl Manifests<'_> {
    /// Leaves each workload standing for those of its replicas that are not in the input as Pods.
    pub(super) fn count_replicas(&mut self) {
        self.drop_workloads_that_others_speak_for();
        let broods = broods(&self.pods, &self.workloads);
        let mut numbered: FxHashMap<PodId, BTreeSet<u32>> = FxHashMap::default();
        for pod in self.pods.iter().filter(|pod| !pod.has_ended()) {
            if let Some((stem, ordinal)) = pod.metadata.name.as_deref().and_then(split_ordinal) {
                numbered.entry(PodId::new(namespace_of(&pod.metadata), stem)).or_default().insert(ordinal);
            }
        }
        let mut notes = Vec::new();
        for workload in &mut self.workloads {
            let (wanted, brood) = (workload.replicas, broods.get(&workload.id));
            let (active, succeeded) = brood.map_or((0, 0), |brood| (brood.active, brood.succeeded));
            if workload.is_stateful() {
                workload.elsewhere = numbered.get(&id_of(&workload.pod.metadata)).cloned().unwrap_or_default();
            } else {
                workload.replicas = wanted.min(workload.work_left(succeeded)).saturating_sub(active);
            }
            let missing = workload.count();
            if let Some(sibling) = brood.and_then(|brood| brood.newest).filter(|_| missing > 0) {
                join_revision(&mut workload.pod, sibling);
                let (namespace, Owner { kind, name }) = &workload.id;
                notes.push(format!(
                    "{kind} {namespace}/{name} has {active} of its Pods in the input, so {missing} more are planned."
                ));
            }
        }
        self.notes.extend(first_few(notes));
        self.workloads.retain(|workload| workload.count() > 0);
    }

    /// A Deployment speaks for its ReplicaSets, and a running Job for its CronJob.
    fn drop_workloads_that_others_speak_for(&mut self) {
        let present: FxHashSet<_> = self.workloads.iter().map(|workload| &workload.id).collect();
        let spoken_for = self.workloads.iter().filter_map(|workload| {
            let parent = workload.parent.as_ref()?;
            match &*parent.1.kind {
                "CronJob" if workload.replicas > 0 => Some(parent.clone()),
                "Deployment" if present.contains(parent) => Some(workload.id.clone()),
                _ => None,
            }
        });
        let spoken_for: FxHashSet<_> = spoken_for.collect();
        for workload in self.workloads.iter_mut().filter(|workload| spoken_for.contains(&workload.id)) {
            workload.replicas = 0;
        }
    }

    pub(super) fn release_pods_from_missing_nodes(&mut self) {
        let nodes: FxHashSet<_> = self.nodes.iter().filter_map(|node| node.metadata.name.as_deref()).collect();
        let mut adrift = 0;
        for pod in self.pods.iter_mut().filter(|pod| !pod.spec.node_name.is_empty() && !pod.has_ended()) {
            if !nodes.contains(&*pod.spec.node_name) && pod.facts().is_reschedulable() {
                adrift += 1;
                if nodes.is_empty() {
                    pod.spec.node_name.clear();
                    pod.status.conditions.clear();
                    // A terminating StatefulSet pod stands for its successor.
                    pod.metadata.deletion_timestamp = None;
                }
            }
        }
        if adrift > 0 {
            let fate = if nodes.is_empty() { "planned afresh" } else { "left out" };
            self.notes.push(format!("Pods that run on Nodes which are not in the input are {fate} ({adrift})."));
        }
    }

    pub(super) fn note_pods_that_ask_for_nothing(&mut self) {
        let mut notes = BTreeSet::new();
        let mut note =
            |pod: &Pod, why| notes.insert(format!("{} has {why}, so no node is bought for it.", id_of(&pod.metadata)));
        self.workloads.retain(|Workload { pod, .. }| {
            let why = match &pod.spec {
                spec if !spec.node_name.is_empty() => "nodeName",
                spec if !spec.scheduling_gates.is_empty() => "schedulingGates",
                _ => return true,
            };
            note(pod, why);
            false
        });
        for pod in self.pods.iter().filter(|pod| !pod.spec.scheduling_gates.is_empty()) {
            note(pod, "schedulingGates");
        }
        self.notes.extend(first_few(notes));
    }

    /// Workloads of different kinds may share a name, but their replicas may not. A StatefulSet's names are real, so
    /// it keeps them.
    pub(super) fn name_replicas(&mut self) {
        let stem_of = |pod: &Pod| {
            let (stem, _) = split_ordinal(pod.metadata.name.as_deref()?)?;
            Some(PodId::new(namespace_of(&pod.metadata), stem))
        };
        let (stateful, others): (Vec<_>, Vec<_>) = self.workloads.iter_mut().partition(|own| own.is_stateful());
        let stateful = stateful.iter().map(|workload| id_of(&workload.pod.metadata));
        let mut taken: FxHashSet<_> = self.pods.iter().filter_map(stem_of).chain(stateful).collect();
        for Workload { pod, id: (_, owner), .. } in others {
            while !taken.insert(id_of(&pod.metadata)) {
                pod.metadata.name.get_or_insert_default().push_str(&format!("-{}", owner.kind.to_lowercase()));
            }
        }
    }
}

/// A pod counts for its owner, and for the Deployment or CronJob above that.
fn broods<'a>(pods: &'a [Pod], workloads: &[Workload]) -> FxHashMap<WorkloadId, Brood<'a>> {
    let parents: FxHashMap<_, _> = workloads.iter().map(|workload| (&workload.id, &workload.parent)).collect();
    let mut broods: FxHashMap<_, Brood> = FxHashMap::default();
    for (pod, owner) in pods.iter().filter_map(|pod| Some((pod, pod.owner()?))) {
        let owner = (Text::from(namespace_of(&pod.metadata)), owner);
        let above = parents.get(&owner).and_then(|parent| (*parent).clone()).or_else(|| named_after(pod, &owner));
        if pod.status.phase == "Succeeded" {
            broods.entry(owner).or_default().succeeded += 1;
        } else if !pod.has_ended() && pod.metadata.deletion_timestamp.is_none() {
            for id in [owner].into_iter().chain(above) {
                let brood = broods.entry(id).or_default();
                brood.active += 1;
                brood.newest = brood.newest.into_iter().chain([pod]).max_by_key(|own| &own.metadata.creation_timestamp);
            }
        }
    }
    broods
}

/// The ReplicaSet or Job between a pod and its workload may be absent, but is named after the workload.
fn named_after(pod: &Pod, (namespace, owner): &WorkloadId) -> Option<WorkloadId> {
    let (name, suffix) = owner.name.rsplit_once('-')?;
    let kind = match &*owner.kind {
        "ReplicaSet" if pod.label(POD_TEMPLATE_HASH).is_none_or(|hash| hash == suffix) => "Deployment",
        "Job" if suffix.parse::<u64>().is_ok() => "CronJob",
        _ => return None,
    };
    Some((namespace.clone(), Owner { kind: kind.into(), name: name.into() }))
}

/// So that `matchLabelKeys` counts the added replicas together with those that exist.
fn join_revision(pod: &mut Pod, sibling: &Pod) {
    for (key, own) in pod.metadata.labels.iter_mut().flatten() {
        if let Some(theirs) = sibling.label(key).filter(|_| [POD_TEMPLATE_HASH, REVISION_HASH].contains(&&**key)) {
            theirs.clone_into(own);
        }
    }
}

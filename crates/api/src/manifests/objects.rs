//! Sorts documents by kind.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::core::ObjectMeta;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tenon_model::{Labels, PodId};

use super::admission::PriorityClass;
use super::autoscaler::Autoscaler;
use super::budgets::Guard;
use super::buffers::NamedTemplate;
use super::fields::Schemas;
use super::limit_range::LimitRange;
use super::notes::{first_few, listing};
use super::workload::{add_controller_labels, check_pod_spec};
use super::{InputError, MOST_PODS, Source, Tree, Workload, nearest};
use crate::buffer::{BufferTemplate, CapacityBuffer, CapacityBufferSpec};
use crate::{Faults, NodeClaim, NodeClassRef, NodeOverlay, NodeOverlaySpec, NodePool, NodePoolSpec, slim};

const BUDGET: &str = "PodDisruptionBudget";

/// The kinds that are read, node classes aside: name, API version, and whether it has a namespace.
const KINDS: [(&str, &str, bool); 28] = [
    ("NodePool", "karpenter.sh/v1", false),
    ("NodeClaim", "karpenter.sh/v1", false),
    ("NodeOverlay", "karpenter.sh/v1alpha1", false),
    ("Pod", "v1", true),
    ("PodTemplate", "v1", true),
    ("CapacityBuffer", "autoscaling.x-k8s.io/v1beta1", true),
    ("Node", "v1", false),
    ("Namespace", "v1", false),
    ("PersistentVolume", "v1", false),
    ("PersistentVolumeClaim", "v1", true),
    ("ReplicationController", "v1", true),
    ("DaemonSet", "apps/v1", true),
    ("Deployment", "apps/v1", true),
    ("ReplicaSet", "apps/v1", true),
    ("StatefulSet", "apps/v1", true),
    ("Job", "batch/v1", true),
    ("CronJob", "batch/v1", true),
    ("StorageClass", "storage.k8s.io/v1", false),
    ("CSINode", "storage.k8s.io/v1", false),
    ("RuntimeClass", "node.k8s.io/v1", false),
    ("PriorityClass", "scheduling.k8s.io/v1", false),
    ("LimitRange", "v1", true),
    ("Reservation", "scheduling.koordinator.sh/v1alpha1", false),
    (BUDGET, "policy/v1", true),
    ("HorizontalPodAutoscaler", "autoscaling/v2", true),
    ("HorizontalPodAutoscaler", "autoscaling/v1", true),
    // With no cluster to ask, many Helm charts fall back on these. What is read of them is the same.
    ("HorizontalPodAutoscaler", "autoscaling/v2beta2", true),
    ("HorizontalPodAutoscaler", "autoscaling/v2beta1", true),
];

/// The objects of some files, each once, in the order in which they were found.
#[derive(Default)]
pub struct Manifests<'a> {
    pub pools: Vec<Found<'a, NodePool>>,
    pub overlays: Vec<Found<'a, NodeOverlay>>,
    pub classes: Vec<Found<'a, NodeClass>>,
    pub buffers: Vec<Found<'a, CapacityBuffer>>,
    pub buffer_templates: Vec<BufferTemplate>,
    pub claims: Vec<NodeClaim>,
    pub nodes: Vec<slim::Node>,
    pub pods: Vec<slim::Pod>,
    /// Only those that stand for replicas.
    pub workloads: Vec<Workload>,
    pub daemon_sets: Vec<slim::DaemonSet>,
    pub namespaces: Vec<slim::Namespace>,
    pub volumes: Vec<slim::PersistentVolume>,
    pub volume_claims: Vec<slim::PersistentVolumeClaim>,
    pub storage_classes: Vec<slim::StorageClass>,
    pub csi_nodes: Vec<slim::CsiNode>,
    pub runtime_classes: Vec<slim::RuntimeClass>,
    pub reservations: Vec<Found<'a, slim::Reservation>>,
    /// Each has a status. There are none unless there are Nodes.
    pub budgets: Vec<PodDisruptionBudget>,
    /// What was left out or assumed, as sentences.
    pub notes: Vec<String>,
}

/// An object with its document, for checks that need more than the file.
pub struct Found<'a, T> {
    pub object: T,
    pub origin: Origin<'a>,
}

#[derive(Clone)]
pub struct Origin<'a> {
    pub tree: Tree<'a>,
    file: &'a str,
    title: String,
}

/// What every provider's node class has.
#[derive(PartialEq)]
pub struct NodeClass {
    pub reference: NodeClassRef,
    pub labels: Labels,
    /// Kept to tell two copies apart. The provider reads it from the document.
    spec: Option<Value>,
}

impl<T: PartialEq> PartialEq for Found<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        self.object == other.object
    }
}

impl Origin<'_> {
    /// Names this file and object in the error.
    pub fn blame(&self, error: InputError) -> InputError {
        error.in_object(&self.title).in_file(self.file)
    }

    /// A note for each field that has no effect.
    pub fn warnings(&self, idle: &Faults) -> Vec<String> {
        let located = idle.0.iter().map(|fault| self.blame(self.tree.error_at(&fault.field, &fault.problem)));
        located.map(|warning| format!("No effect: {warning}")).collect()
    }
}

impl<'a> Manifests<'a> {
    /// `extra` are workloads that come from no file. They ask for exactly what they say, so admission passes them by.
    pub fn read(sources: &'a [Source], extra: Vec<Workload>) -> Result<Self, InputError> {
        let mut reader = Reader { put_off: Some(Vec::new()), ..Reader::default() };
        let mut empty = BTreeSet::new();
        for source in sources {
            let mut documents = 0;
            source.each_object(&mut |tree| {
                documents += 1;
                reader.document(&source.name, &tree, None)
            })?;
            empty.extend((documents == 0).then(|| source.name.clone()));
        }
        reader.read_budgets()?;
        let Reader { mut manifests, skipped, warnings, .. } = reader;
        manifests.notes = first_few(warnings);
        // It is what a command that failed leaves in a pipe.
        manifests.notes.extend(listing("Empty", &empty));
        if !skipped.is_empty() {
            let counts = skipped.iter().map(|(kind, count)| format!("{kind} ({count})"));
            manifests.notes.push(format!("Skipped: {}.", counts.collect::<Vec<_>>().join(", ")));
        }
        manifests.scale(&reader.autoscalers);
        manifests.find_buffer_templates(&reader.pod_templates);
        manifests.count_replicas();
        if manifests.workloads.iter().chain(&extra).map(Workload::count).sum::<usize>() > MOST_PODS as usize {
            let problem = format!("the workloads together are over the limit of {MOST_PODS} pods: plan them in parts");
            return Err(InputError::new(problem));
        }
        manifests.release_pods_from_missing_nodes();
        manifests.add_budgets(reader.guards);
        manifests.note_pods_that_ask_for_nothing();
        manifests.admit(&reader.limit_ranges, &reader.priority_classes);
        manifests.workloads.extend(extra);
        manifests.name_replicas();
        manifests.single_out_stateful_replicas();
        manifests.bind_reserved_volumes(&reader.reserved_volumes);
        manifests.drop_unknown_volumes();
        Ok(manifests)
    }
}

#[derive(Default)]
struct Reader<'a> {
    manifests: Manifests<'a>,
    seen: Seen<'a>,
    skipped: BTreeMap<String, usize>,
    schemas: Schemas,
    warnings: Vec<String>,
    autoscalers: Vec<Autoscaler>,
    /// The documents of PodDisruptionBudgets, each with its file and API version, until all others have been read.
    put_off: Option<Vec<(&'a str, Tree<'a>, String)>>,
    guards: Vec<Guard>,
    pod_templates: Vec<NamedTemplate>,
    limit_ranges: Vec<LimitRange>,
    priority_classes: Vec<PriorityClass>,
    /// The names of PersistentVolumes, by the claim in their `claimRef`.
    reserved_volumes: FxHashMap<PodId, String>,
}

/// By title: where an object was found, and its index in the list of its kind.
#[derive(Default)]
struct Seen<'a>(FxHashMap<String, (&'a str, usize, usize)>);

impl<'a> Seen<'a> {
    fn keep<T: PartialEq>(&mut self, origin: &Origin<'a>, list: &mut Vec<T>, object: T) -> Result<(), InputError> {
        match self.0.entry(origin.title.clone()) {
            Entry::Vacant(vacant) => {
                vacant.insert((origin.file, origin.tree.line, list.len()));
                list.push(object);
            }
            Entry::Occupied(first) => {
                let &(file, line, index) = first.get();
                if list.get(index) != Some(&object) {
                    let problem = format!("it is also at {file}:{line}, and the two differ: keep one, or rename one");
                    return Err(origin.tree.error_at("", problem));
                }
            }
        }
        Ok(())
    }

    fn read<T: PartialEq + DeserializeOwned>(
        &mut self,
        origin: &Origin<'a>,
        list: &mut Vec<T>,
    ) -> Result<(), InputError> {
        self.keep(origin, list, origin.tree.read()?)
    }

    /// A field that is misspelt in one of these would change what is bought, so it is an error.
    fn read_strictly<Spec: DeserializeOwned, T: PartialEq + DeserializeOwned>(
        &mut self,
        origin: &Origin<'a>,
        list: &mut Vec<Found<'a, T>>,
    ) -> Result<(), InputError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        #[expect(dead_code, reason = "it is read only to find fields that it does not have")]
        struct Shape<Spec> {
            api_version: Option<String>,
            kind: Option<String>,
            metadata: ObjectMeta,
            spec: Spec,
            status: Option<Value>,
        }
        origin.tree.read_strictly::<Shape<Spec>>()?;
        self.keep(origin, list, Found { object: origin.tree.read()?, origin: origin.clone() })
    }
}

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl<'a> Reader<'a> {
    /// With no Node, no pod can be evicted, so a mistake in one is no reason to refuse a plan.
    fn read_budgets(&mut self) -> Result<(), InputError> {
        for (file, tree, api_version) in self.put_off.take().into_iter().flatten() {
            if self.manifests.nodes.is_empty() {
                *self.skipped.entry(BUDGET.into()).or_default() += 1;
            } else {
                self.document(file, &tree, Some((&api_version, BUDGET)))?;
            }
        }
        Ok(())
    }

    /// The items of a list such as PodList have no API version and kind of their own, and take `inherited`.
    fn document(&mut self, file: &'a str, tree: &Tree<'a>, inherited: Option<(&str, &str)>) -> Result<(), InputError> {
        if let Some(items) = tree.items() {
            return items.iter().try_for_each(|item| self.document(file, item, inherited));
        }
        let field = |name| tree.get(name).and_then(Tree::text);
        let Some(kind) = field("kind").or(inherited.map(|(_, kind)| kind)) else {
            if tree.text().is_some() || tree.get("metadata").or(tree.get("spec")).is_some() {
                return Err(tree.error_at("", "this document has no kind: add one, such as `kind: Deployment`"));
            }
            *self.skipped.entry(format!("documents with no kind in {file}")).or_default() += 1;
            return Ok(());
        };
        let api_version = field("apiVersion").or(inherited.map(|(version, _)| version)).unwrap_or_default();
        if let Some((item_kind, items)) = kind.strip_suffix("List").zip(tree.get("items")) {
            return self.document(file, items, (!item_kind.is_empty()).then_some((api_version, item_kind)));
        }
        if let Some(put_off) = self.put_off.as_mut().filter(|_| kind == BUDGET) {
            put_off.push((file, tree.clone(), api_version.into()));
            return Ok(());
        }
        let Some(namespaced) = recognise(tree, api_version, kind)? else {
            *self.skipped.entry(kind.into()).or_default() += 1;
            return Ok(());
        };

        let meta = |name| tree.get("metadata")?.get(name)?.text().filter(|text| !text.is_empty());
        let namespace = meta("namespace").unwrap_or("default");
        // Each object with a generateName is another one, however alike they are.
        let generated = meta("generateName").filter(|_| namespaced).map(|stem| format!("{stem}{}", self.seen.0.len()));
        let Some(name) = meta("name").or(generated.as_deref()) else {
            return Err(tree.error_at("metadata.name", "this field is required: add it").in_object(kind));
        };
        let title = if namespaced { format!("{kind} {namespace}/{name}") } else { format!("{kind} {name}") };
        let origin = Origin { tree: tree.clone(), file, title };
        // What a cluster has accepted may have fields that are newer than Tenon.
        if meta("uid").is_none() {
            let strays = self.schemas.unknown_fields(tree, api_version, kind);
            self.warnings.extend(strays.into_iter().map(|stray| origin.blame(stray).to_string()));
        }
        let class = || NodeClassRef { group: group_of(api_version).into(), kind: kind.into(), name: name.into() };
        let (all, seen) = (&mut self.manifests, &mut self.seen);
        let mut read = || match kind {
            "NodePool" => seen.read_strictly::<NodePoolSpec, _>(&origin, &mut all.pools),
            "NodeOverlay" => seen.read_strictly::<NodeOverlaySpec, _>(&origin, &mut all.overlays),
            "NodeClaim" => seen.read(&origin, &mut all.claims),
            "Node" => seen.read(&origin, &mut all.nodes),
            "Namespace" => seen.read(&origin, &mut all.namespaces),
            "PersistentVolume" => {
                let reserved = |field| tree.get("spec")?.get("claimRef")?.get(field)?.text();
                let claim = reserved("namespace").zip(reserved("name"));
                self.reserved_volumes
                    .extend(claim.map(|(namespace, claim)| (PodId::new(namespace, claim), name.into())));
                seen.read(&origin, &mut all.volumes)
            }
            "CapacityBuffer" => seen.read_strictly::<CapacityBufferSpec, _>(&origin, &mut all.buffers),
            "PodTemplate" => seen.keep(&origin, &mut self.pod_templates, NamedTemplate::read(tree)?),
            "PriorityClass" => seen.read(&origin, &mut self.priority_classes),
            "LimitRange" => seen.keep(&origin, &mut self.limit_ranges, LimitRange::read(tree, namespace, name)?),
            BUDGET => seen.keep(&origin, &mut self.guards, Guard::read(tree, namespace, name)?),
            "HorizontalPodAutoscaler" => {
                seen.keep(&origin, &mut self.autoscalers, Autoscaler::read(tree, namespace, name)?)
            }
            "PersistentVolumeClaim" => seen.read(&origin, &mut all.volume_claims),
            "StorageClass" => seen.read(&origin, &mut all.storage_classes),
            "CSINode" => seen.read(&origin, &mut all.csi_nodes),
            "RuntimeClass" => seen.read(&origin, &mut all.runtime_classes),
            "Reservation" => {
                seen.keep(&origin, &mut all.reservations, Found { object: tree.read()?, origin: origin.clone() })
            }
            "Pod" => {
                let mut pod: slim::Pod = tree.read()?;
                check_pod_spec(tree, "spec", &pod.spec)?;
                (pod.metadata.namespace, pod.metadata.name) = (Some(namespace.into()), Some(name.into()));
                seen.keep(&origin, &mut all.pods, pod)
            }
            "DaemonSet" => {
                let mut daemons: slim::DaemonSet = tree.read()?;
                check_pod_spec(tree, "spec.template.spec", &daemons.spec.template.spec)?;
                add_controller_labels(daemons.spec.template.metadata.labels.get_or_insert_default(), kind, name);
                (daemons.metadata.namespace, daemons.metadata.name) = (Some(namespace.into()), Some(name.into()));
                seen.keep(&origin, &mut all.daemon_sets, daemons)
            }
            _ if namespaced => seen.keep(&origin, &mut all.workloads, Workload::read(tree, kind, namespace, name)?),
            _ => {
                let labels = slim::model_labels(&tree.read::<slim::Namespace>()?.metadata.labels);
                let spec = tree.get("spec").map(Tree::read).transpose()?;
                let found = Found { object: NodeClass { reference: class(), labels, spec }, origin: origin.clone() };
                seen.keep(&origin, &mut all.classes, found)
            }
        };
        read().map_err(|error| origin.blame(error))
    }
}

/// Whether the kind has a namespace, or `None` if it is not one that is read.
fn recognise(tree: &Tree, api_version: &str, kind: &str) -> Result<Option<bool>, InputError> {
    let group = group_of(api_version);
    if let Some(&(_, expected, namespaced)) = KINDS.iter().find(|(known, ..)| *known == kind) {
        // An extension's kind may have the name of a built-in one.
        let foreign =
            group.contains('.') && group != group_of(expected) && nearest(group, [group_of(expected)]).is_none();
        if !foreign && !KINDS.contains(&(kind, api_version, namespaced)) {
            let problem = format!("{api_version:?} is not supported: write {expected}");
            return Err(tree.error_at("apiVersion", problem).in_object(kind));
        }
        return Ok((!foreign).then_some(namespaced));
    }
    if kind.ends_with("NodeClass") {
        return Ok(Some(false));
    }
    let of_group = KINDS.iter().filter(|(_, version, _)| group_of(version) == group).map(|(known, ..)| *known);
    match nearest(kind, of_group) {
        Some(meant) => Err(tree.error_at("kind", format!("{api_version} has no kind {kind}; did you mean {meant}?"))),
        None if !kind.is_ascii() => Err(tree.error_at("kind", format!("{kind:?} is not a kind: write it in ASCII"))),
        None => Ok(None),
    }
}

//! Objects that make pods from a template.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use serde::Deserialize;
use tenon_model::{Owner, Text};

use super::{InputError, Tree};
use crate::Faults;
use crate::slim::{
    ClaimSpec, ClaimTemplate, EphemeralSource, Named, Pod, PodCondition, PodSpec, PodTemplate, Volume, namespace_of,
};

/// The most replicas that all the workloads of one input may have together.
pub const MOST_PODS: u32 = 2_000_000;

pub(super) const POD_TEMPLATE_HASH: &str = "pod-template-hash";
pub(super) const REVISION_HASH: &str = "controller-revision-hash";

/// A namespace, and a kind and name in it.
pub(super) type WorkloadId = (Text, Owner);

/// Pods that differ only in name.
#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    /// Its owner is the workload, and its name what the replicas' names begin with.
    pub pod: Pod,
    pub(super) id: WorkloadId,
    /// The controller of the workload itself.
    pub(super) parent: Option<WorkloadId>,
    pub(super) replicas: u32,
    first_ordinal: u32,
    /// Ordinals that a Pod or another workload stands for.
    pub(super) elsewhere: BTreeSet<u32>,
    /// The names of the volumes that come from a StatefulSet's claim templates.
    pub(super) claim_templates: Vec<String>,
    progress: Option<Progress>,
}

/// How far a Job has come.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Progress {
    completions: Option<u32>,
    succeeded: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    template: PodTemplate,
    replicas: Option<u32>,
    parallelism: Option<u32>,
    completions: Option<u32>,
    #[serde(default)]
    suspend: bool,
    ordinals: Option<Ordinals>,
    #[serde(default)]
    volume_claim_templates: Vec<VolumeTemplate>,
}

#[derive(Deserialize)]
struct Ordinals {
    #[serde(default)]
    start: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct VolumeTemplate {
    metadata: Named,
    spec: ClaimSpec,
}

#[derive(Deserialize)]
pub(super) struct Object<S> {
    pub spec: S,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CronSpec {
    job_template: Object<Spec>,
    #[serde(default)]
    suspend: bool,
}

/// What is read of any workload beside its spec.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Standing {
    metadata: Owners,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Owners {
    owner_references: Vec<Reference>,
}

#[derive(Deserialize)]
pub(super) struct Reference {
    kind: Text,
    name: Text,
}

impl From<Reference> for Owner {
    fn from(Reference { kind, name }: Reference) -> Self {
        Self { kind, name }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Vec<PodCondition>,
    succeeded: u32,
}

impl Workload {
    pub fn new(pod: Pod, replicas: u32) -> Self {
        let owner = pod.owner().unwrap_or(Owner { kind: "Pod".into(), name: Text::default() });
        Self {
            id: (namespace_of(&pod.metadata).into(), owner),
            pod,
            parent: None,
            replicas,
            first_ordinal: 0,
            elsewhere: BTreeSet::new(),
            claim_templates: Vec::new(),
            progress: None,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        let prefix = self.pod.metadata.name.as_deref().unwrap_or_default();
        self.ordinals().map(move |ordinal| format!("{prefix}-{ordinal}"))
    }

    fn span(&self) -> std::ops::Range<u32> {
        self.first_ordinal..self.first_ordinal.saturating_add(self.replicas)
    }

    pub(super) fn ordinals(&self) -> impl Iterator<Item = u32> {
        self.span().filter(|ordinal| !self.elsewhere.contains(ordinal))
    }

    pub(super) fn count(&self) -> usize {
        self.span().len() - self.elsewhere.range(self.span()).count()
    }

    pub(super) fn only(&self, ordinal: u32) -> Self {
        Self { first_ordinal: ordinal, ..Self::new(self.pod.clone(), 1) }
    }

    pub(super) fn is_stateful(&self) -> bool {
        &*self.id.1.kind == "StatefulSet"
    }

    /// How many more pods it may start. A Job with no `completions` starts none once one has succeeded.
    pub(super) fn work_left(&self, succeeded_pods: u32) -> u32 {
        match self.progress.map(|job| (job.completions, job.succeeded.max(succeeded_pods))) {
            None | Some((None, 0)) => u32::MAX,
            Some((completions, succeeded)) => completions.unwrap_or(0).saturating_sub(succeeded),
        }
    }

    /// A Job or CronJob stands for the pods that one run has at a time.
    pub(super) fn read(tree: &Tree, kind: &str, namespace: &str, name: &str) -> Result<Self, InputError> {
        let (path, spec) = if kind == "CronJob" {
            let CronSpec { job_template, suspend } = tree.read::<Object<CronSpec>>()?.spec;
            ("spec.jobTemplate.spec", Spec { suspend, ..job_template.spec })
        } else {
            ("spec", tree.read::<Object<Spec>>()?.spec)
        };
        check_pod_spec(tree, &format!("{path}.template.spec"), &spec.template.spec)?;
        let Standing { metadata, status } = tree.read()?;

        let ended =
            |condition: &PodCondition| matches!(&*condition.kind, "Complete" | "Failed") && condition.status == "True";
        let is_job = matches!(kind, "Job" | "CronJob");
        let (field, count) = match is_job {
            true if spec.suspend || status.conditions.iter().any(ended) => ("parallelism", 0),
            true => ("parallelism", spec.parallelism.unwrap_or(1).min(spec.completions.unwrap_or(u32::MAX))),
            false => ("replicas", spec.replicas.unwrap_or(1)),
        };
        let replicas = within_limit(tree, &format!("{path}.{field}"), count)?;
        let first_ordinal = spec.ordinals.map_or(0, |ordinals| ordinals.start);
        if i32::try_from(first_ordinal).is_err() {
            return Err(tree.error_at("spec.ordinals.start", format!("write at most {}", i32::MAX)));
        }

        let mut pod = spec.template.into_pod(namespace, kind, name);
        add_controller_labels(pod.metadata.labels.get_or_insert_default(), kind, name);
        let claim_templates: Vec<_> = spec.volume_claim_templates.iter().map(|own| own.metadata.name.clone()).collect();
        pod.spec.volumes.retain(|volume| !claim_templates.contains(&volume.name));
        // Like an ephemeral volume, a claim template gives each replica a new volume of its own.
        pod.spec.volumes.extend(spec.volume_claim_templates.into_iter().map(|template| Volume {
            name: template.metadata.name,
            ephemeral: Some(EphemeralSource { volume_claim_template: ClaimTemplate { spec: template.spec } }),
            persistent_volume_claim: None,
        }));
        Ok(Self {
            parent: metadata.owner_references.into_iter().next().map(|owner| (namespace.into(), owner.into())),
            first_ordinal,
            claim_templates,
            progress: is_job.then_some(Progress { completions: spec.completions, succeeded: status.succeeded }),
            ..Self::new(pod, replicas)
        })
    }
}

/// The real hashes and UIDs cannot be known. All that `matchLabelKeys` needs is a value that is the workload's own.
pub(super) fn add_controller_labels(labels: &mut BTreeMap<String, String>, kind: &str, name: &str) {
    let (hashed, named): (&[&str], &[&str]) = match kind {
        "Deployment" => (&[POD_TEMPLATE_HASH], &[]),
        "StatefulSet" | "DaemonSet" => (&[REVISION_HASH], &[]),
        "Job" | "CronJob" => {
            (&["controller-uid", "batch.kubernetes.io/controller-uid"], &["job-name", "batch.kubernetes.io/job-name"])
        }
        _ => return,
    };
    for key in hashed {
        labels.entry((*key).into()).or_insert_with(|| format!("{:x}", FxBuildHasher.hash_one((kind, name))));
    }
    for key in named {
        labels.entry((*key).into()).or_insert_with(|| name.into());
    }
}

pub(super) fn within_limit(tree: &Tree, field: &str, count: u32) -> Result<u32, InputError> {
    if count > MOST_PODS {
        return Err(tree.error_at(field, format!("{count} is over the limit of {MOST_PODS} pods")));
    }
    Ok(count)
}

/// `web-3` is replica 3 of `web`.
pub(super) fn split_ordinal(name: &str) -> Option<(&str, u32)> {
    let (stem, digits) = name.rsplit_once('-').filter(|(_, digits)| *digits == "0" || !digits.starts_with('0'))?;
    Some((stem, digits.parse().ok()?))
}

/// Refuses what the API server would, where planning with it would count too little.
pub(super) fn check_pod_spec(tree: &Tree, path: &str, spec: &PodSpec) -> Result<(), InputError> {
    let mut faults = Faults::default();
    spec.check(path, &mut faults);
    faults.into_result().map_err(|faults| tree.error_of(&faults))
}

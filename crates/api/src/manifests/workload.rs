//! Objects that make pods from a template.

use std::ops::Range;

use serde::Deserialize;
use tenon_model::Owner;

use super::{InputError, Tree};
use crate::Faults;
use crate::slim::{ClaimSpec, ClaimTemplate, EphemeralSource, Named, Pod, PodCondition, PodSpec, PodTemplate, Volume};

/// The most replicas that all the workloads of one input may have together.
pub const MOST_PODS: u32 = 2_000_000;

/// Pods that differ only in name.
#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    /// Its owner is the workload, and its name what the replicas' names begin with.
    pub pod: Pod,
    pub ordinals: Range<u32>,
    /// The controller of the workload itself.
    pub(super) parent: Option<Owner>,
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
struct Object<S> {
    spec: S,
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
struct Reference {
    kind: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Vec<PodCondition>,
}

impl Workload {
    pub fn new(pod: Pod, replicas: u32) -> Self {
        Self { pod, ordinals: 0..replicas, parent: None }
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        let prefix = self.pod.metadata.name.as_deref().unwrap_or_default();
        self.ordinals.clone().map(move |ordinal| format!("{prefix}-{ordinal}"))
    }

    /// A Job or CronJob stands for the pods that one run has at a time.
    pub(super) fn read(tree: &Tree, kind: &str, namespace: &str, name: &str) -> Result<Self, InputError> {
        let (path, mut spec) = if kind == "CronJob" {
            let CronSpec { job_template, suspend } = tree.read::<Object<CronSpec>>()?.spec;
            ("spec.jobTemplate.spec", Spec { suspend, ..job_template.spec })
        } else {
            ("spec", tree.read::<Object<Spec>>()?.spec)
        };
        check_pod_spec(tree, &format!("{path}.template.spec"), &spec.template.spec)?;
        let Standing { metadata, status } = tree.read()?;

        let ended =
            |condition: &PodCondition| matches!(&*condition.kind, "Complete" | "Failed") && condition.status == "True";
        let (field, count) = match kind {
            "Job" | "CronJob" if spec.suspend || status.conditions.iter().any(ended) => ("parallelism", 0),
            "Job" | "CronJob" => {
                let labels = spec.template.metadata.labels.get_or_insert_default();
                labels.extend(["job-name", "batch.kubernetes.io/job-name"].map(|key| (key.into(), name.into())));
                ("parallelism", spec.parallelism.unwrap_or(1).min(spec.completions.unwrap_or(u32::MAX)))
            }
            _ => ("replicas", spec.replicas.unwrap_or(1)),
        };
        let start = spec.ordinals.map_or(0, |ordinals| ordinals.start);
        let Some(end) = start.checked_add(count).filter(|_| count <= MOST_PODS) else {
            return Err(
                tree.error_at(&format!("{path}.{field}"), format!("{count} is over the limit of {MOST_PODS} pods"))
            );
        };

        let mut pod = spec.template.to_pod(namespace, kind, name);
        // Like an ephemeral volume, a claim template gives each replica a new volume of its own.
        pod.spec.volumes.extend(spec.volume_claim_templates.into_iter().map(|template| Volume {
            name: template.metadata.name,
            ephemeral: Some(EphemeralSource { volume_claim_template: ClaimTemplate { spec: template.spec } }),
            persistent_volume_claim: None,
        }));
        let parent = metadata.owner_references.into_iter().next();
        Ok(Self {
            pod,
            ordinals: start..end,
            parent: parent.map(|own| Owner { kind: own.kind.into(), name: own.name.into() }),
        })
    }
}

/// Refuses what the API server would, where planning with it would count too little.
pub(super) fn check_pod_spec(tree: &Tree, path: &str, spec: &PodSpec) -> Result<(), InputError> {
    if spec.containers.is_empty() {
        return Err(tree.error_at(&format!("{path}.containers"), "a pod needs a container: check the indentation"));
    }
    let mut faults = Faults::default();
    for (list, containers) in [("containers", &spec.containers), ("initContainers", &spec.init_containers)] {
        for (index, container) in containers.iter().enumerate() {
            let field = |part| format!("{path}.{list}[{index}].resources.{part}");
            faults.check_amounts(&field("requests"), &container.resources.requests, &[]);
            faults.check_amounts(&field("limits"), &container.resources.limits, &[]);
        }
    }
    faults.into_result().map_err(|faults| tree.error_of(&faults))
}

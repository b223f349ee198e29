//! The bounds that HorizontalPodAutoscalers keep workloads within.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use tenon_model::Owner;

use super::notes::first_few;
use super::workload::{Object, Reference, WorkloadId, within_limit};
use super::{InputError, Manifests, Tree};

#[derive(PartialEq)]
pub(super) struct Autoscaler {
    name: String,
    target: WorkloadId,
    least: u32,
    most: u32,
}

/// What every version of the API has.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    scale_target_ref: Reference,
    min_replicas: Option<u32>,
    max_replicas: u32,
}

impl Autoscaler {
    pub fn read(tree: &Tree, namespace: &str, name: &str) -> Result<Self, InputError> {
        let Spec { scale_target_ref, min_replicas, max_replicas: most } = tree.read::<Object<Spec>>()?.spec;
        let least = within_limit(tree, "spec.minReplicas", min_replicas.unwrap_or(1))?;
        if most < least {
            return Err(tree.error_at("spec.maxReplicas", format!("{most} is below the minimum of {least}: raise it")));
        }
        Ok(Self { name: name.into(), target: (namespace.into(), scale_target_ref.into()), least, most })
    }
}

impl Manifests<'_> {
    pub(super) fn scale(&mut self, autoscalers: &[Autoscaler]) {
        let mut workloads: FxHashMap<_, _> = self.workloads.iter_mut().map(|own| (own.id.clone(), own)).collect();
        let mut notes = Vec::new();
        for Autoscaler { name, target, least, most } in autoscalers {
            let (namespace, Owner { kind, name: scaled }) = target;
            let outcome = match workloads.get_mut(target) {
                None => format!("scales {kind} {scaled}, which is not in the input"),
                Some(workload) if (*least..=*most).contains(&workload.replicas) => continue,
                Some(workload) if workload.replicas == 0 => format!("is off while {kind} {scaled} has 0 replicas"),
                Some(workload) => {
                    workload.replicas = workload.replicas.clamp(*least, *most);
                    format!("sets the replicas of {kind} {scaled} to {}", workload.replicas)
                }
            };
            notes.push(format!("HorizontalPodAutoscaler {namespace}/{name} {outcome}."));
        }
        self.notes.extend(first_few(notes));
    }
}

//! The replicas of a StatefulSet that differ from the rest: in a claim that exists, or in a label that is selected on.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use tenon_model::PodId;

use super::workload::split_ordinal;
use super::{Manifests, Workload};
use crate::slim::{ClaimSource, Pod, namespace_of};

const POD_NAME: &str = "statefulset.kubernetes.io/pod-name";
const POD_INDEX: &str = "apps.kubernetes.io/pod-index";

impl Manifests<'_> {
    pub(super) fn single_out_stateful_replicas(&mut self) {
        if !self.workloads.iter().any(Workload::is_stateful) {
            return;
        }
        let mut claims: FxHashMap<PodId, BTreeSet<u32>> = FxHashMap::default();
        for meta in self.volume_claims.iter().map(|claim| &claim.metadata) {
            if let Some((stem, ordinal)) = meta.name.as_deref().and_then(split_ordinal) {
                claims.entry(PodId::new(namespace_of(meta), stem)).or_default().insert(ordinal);
            }
        }
        // Replicas that have labels of their own are planned one by one, so they get them only where it matters.
        let labelled = self.pods.iter().chain(self.workloads.iter().map(|own| &own.pod)).any(selects_replicas);

        let mut singles = Vec::new();
        for workload in self.workloads.iter_mut().filter(|workload| workload.is_stateful()) {
            let (namespace, set) = (workload.id.0.clone(), workload.id.1.name.clone());
            let existing = workload.claim_templates.iter().filter_map(|volume| {
                Some((volume.clone(), claims.get(&PodId::new(namespace.clone(), format!("{volume}-{set}")))?))
            });
            let existing: Vec<_> = existing.collect();
            let differs = |ordinal: &u32| labelled || existing.iter().any(|(_, claimed)| claimed.contains(ordinal));
            let ordinals: Vec<_> = workload.ordinals().filter(differs).collect();
            for &ordinal in &ordinals {
                let mut single = workload.only(ordinal);
                for volume in &mut single.pod.spec.volumes {
                    if existing.iter().any(|(name, claimed)| *name == volume.name && claimed.contains(&ordinal)) {
                        let claim_name = format!("{}-{set}-{ordinal}", volume.name).into();
                        (volume.persistent_volume_claim, volume.ephemeral) = (Some(ClaimSource { claim_name }), None);
                    }
                }
                if labelled {
                    let own = [(POD_NAME.into(), format!("{set}-{ordinal}")), (POD_INDEX.into(), ordinal.to_string())];
                    single.pod.metadata.labels.get_or_insert_default().extend(own);
                }
                singles.push(single);
            }
            workload.elsewhere.extend(ordinals);
        }
        self.workloads.retain(|workload| workload.count() > 0);
        self.workloads.append(&mut singles);
    }
}

fn selects_replicas(pod: &Pod) -> bool {
    let rules = [&pod.spec.affinity.pod_affinity, &pod.spec.affinity.pod_anti_affinity].into_iter();
    let terms = rules.flat_map(|own| own.required.iter().chain(own.preferred.iter().map(|p| &p.pod_affinity_term)));
    let of_terms = terms.map(|term| (&term.label_selector, [&term.match_label_keys[..], &term.mismatch_label_keys]));
    let spreads = pod.spec.topology_spread_constraints.iter();
    let of_spreads = spreads.map(|spread| (&spread.label_selector, [&spread.match_label_keys[..], &[]]));
    of_terms.chain(of_spreads).any(|(selector, listed)| {
        let selected = selector.iter().flat_map(|selector| {
            selector.match_labels.keys().chain(selector.match_expressions.iter().map(|expression| &expression.key))
        });
        selected.chain(listed.into_iter().flatten()).any(|key| [POD_NAME, POD_INDEX].contains(&&**key))
    })
}

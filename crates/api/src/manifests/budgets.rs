//! The statuses that a cluster would give PodDisruptionBudgets and pods that were written by hand.

use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec, PodDisruptionBudgetStatus};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use rustc_hash::FxHashMap;
use tenon_model::Requirements;

use super::{InputError, Manifests, Tree};
use crate::slim::{LabelSelector, Pod, PodCondition, namespace_of};

/// A PodDisruptionBudget, with the pods that it selects.
#[derive(PartialEq)]
pub(super) struct Guard {
    object: PodDisruptionBudget,
    selector: Option<Requirements>,
}

impl Guard {
    pub(super) fn read(tree: &Tree, namespace: &str, name: &str) -> Result<Self, InputError> {
        let mut object: PodDisruptionBudget = tree.read()?;
        (object.metadata.namespace, object.metadata.name) = (Some(namespace.into()), Some(name.into()));
        let PodDisruptionBudgetSpec { min_available, max_unavailable, selector, .. } =
            object.spec.get_or_insert_default();
        for (field, share) in [("spec.minAvailable", &*min_available), ("spec.maxUnavailable", &*max_unavailable)] {
            if share.as_ref().is_some_and(|share| pods_in(share, 0).is_none()) {
                return Err(tree.error_at(field, "write a number of pods, or a percentage such as 25%"));
            }
        }
        if min_available.is_some() && max_unavailable.is_some() {
            return Err(tree.error_at("spec.maxUnavailable", "minAvailable is set too: keep one"));
        }
        let selector = selector.as_ref().and_then(|_| tree.get("spec")?.get("selector"));
        let selector = selector.map(Tree::read::<LabelSelector>).transpose();
        let selector = selector.map_err(|error| error.under("selector").under("spec"))?;
        Ok(Self { object, selector: selector.as_ref().map(LabelSelector::to_model) })
    }

    /// `kubectl create --dry-run` prints a status of zeros.
    fn has_status(&self) -> bool {
        self.object.status.as_ref().is_some_and(|status| *status != PodDisruptionBudgetStatus::default())
    }

    /// `pods` are those of its namespace, each with how many it stands for.
    fn judge(&mut self, pods: &[(&Pod, usize)]) {
        let selects = |pod: &Pod| self.selector.as_ref().is_some_and(|own| own.matches_with(|key| pod.label(key)));
        let (mut expected, mut healthy) = (0i32, 0i32);
        for (pod, count) in pods.iter().filter(|(pod, _)| selects(pod)) {
            expected = expected.saturating_add(i32::try_from(*count).unwrap_or(i32::MAX));
            let ready = pod.status.conditions.iter().any(|own| own.kind == "Ready" && own.status == "True");
            healthy += i32::from(ready);
        }
        let spec = self.object.spec.get_or_insert_default();
        let desired = match (&spec.min_available, &spec.max_unavailable) {
            (Some(least), _) => pods_in(least, expected).unwrap_or(expected),
            (None, Some(most)) => (expected - pods_in(most, expected).unwrap_or(0)).max(0),
            // Kubernetes expects no pods of such a budget, and so allows nothing.
            (None, None) => healthy,
        };
        self.object.status = Some(PodDisruptionBudgetStatus {
            current_healthy: healthy,
            desired_healthy: desired,
            disruptions_allowed: (healthy - desired).max(0),
            expected_pods: expected,
            observed_generation: self.object.metadata.generation,
            ..PodDisruptionBudgetStatus::default()
        });
    }
}

/// Percentages round up. `None` for what is neither a count nor a percentage.
fn pods_in(share: &IntOrString, expected: i32) -> Option<i32> {
    match share {
        IntOrString::Int(count) => Some(*count).filter(|count| *count >= 0),
        IntOrString::String(text) => {
            let percent: u64 = text.strip_suffix('%')?.parse().ok().filter(|percent| *percent <= 100)?;
            (u64::try_from(expected).ok()? * percent).div_ceil(100).try_into().ok()
        }
    }
}

impl Manifests<'_> {
    pub(super) fn add_budgets(&mut self, mut guards: Vec<Guard>) {
        if guards.is_empty() {
            return;
        }
        let unreported =
            |pod: &&mut Pod| matches!(&*pod.status.phase, "" | "Running") && pod.status.conditions.is_empty();
        for pod in self.pods.iter_mut().filter(|pod| !pod.spec.node_name.is_empty()).filter(unreported) {
            pod.status.phase = "Running".into();
            pod.status.conditions.push(PodCondition {
                kind: "Ready".into(),
                status: "True".into(),
                reason: String::new(),
            });
        }
        let live = self.pods.iter().filter(|pod| !pod.has_ended() && pod.metadata.deletion_timestamp.is_none());
        let missing = self.workloads.iter().map(|workload| (&workload.pod, workload.count()));
        let mut pods = FxHashMap::<_, Vec<_>>::default();
        for (pod, count) in live.map(|pod| (pod, 1)).chain(missing) {
            pods.entry(namespace_of(&pod.metadata)).or_default().push((pod, count));
        }
        for guard in guards.iter_mut().filter(|guard| !guard.has_status()) {
            guard.judge(pods.get(namespace_of(&guard.object.metadata)).map_or(&[], Vec::as_slice));
        }
        self.budgets = guards.into_iter().map(|guard| guard.object).collect();
    }
}

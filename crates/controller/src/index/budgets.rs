//! PodDisruptionBudgets that can never allow an eviction. The API server enforces the others.

use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::json;
use tenon_api::slim::LabelSelector;
use tenon_model::{Pod, PodId, Requirements};

use super::store::{Kind, Store};
use super::{Change, Index};

impl Kind for PodDisruptionBudget {
    type Key = PodId;
    /// The pods that it pins to their nodes, if any.
    type Kept = Option<Requirements>;

    fn store(index: &mut Index) -> &mut Store<PodId, Self::Kept> {
        &mut index.others.budgets
    }

    fn keep(self, _: &PodId, _: &mut Index) -> Option<Self::Kept> {
        let spec = self.spec.unwrap_or_default();
        let percent = |text: &str| Some(IntOrString::String(text.into()));
        let pins = [Some(IntOrString::Int(0)), percent("0%")].contains(&spec.max_unavailable)
            || spec.min_available == percent("100%");
        let selector = spec.selector.filter(|_| pins).and_then(|selector| serde_json::from_value(json!(selector)).ok());
        Some(selector.as_ref().map(LabelSelector::to_model))
    }

    fn same(old: &Self::Kept, new: &Self::Kept) -> bool {
        old == new
    }

    fn changed(index: &mut Index, _: &PodId, old: Option<&Self::Kept>, new: Option<&Self::Kept>) -> Change {
        let lifted = old.is_some_and(Option::is_some) && new != old;
        let draining = || index.claims().any(|claim| claim.metadata.deletion_timestamp.is_some());
        Change { demand: lifted && draining(), ..Change::PLAN }
    }
}

impl Index {
    /// A test of whether a budget keeps a pod where it is.
    pub(super) fn pinned(&self) -> impl Fn(&Pod) -> bool {
        let budgets = self.others.budgets.iter();
        let pinning: Vec<_> = budgets.filter_map(|(id, pods)| Some((&id.namespace, pods.as_ref()?))).collect();
        move |pod| {
            let label = |key: &str| pod.labels.get(key).map(|value| &**value);
            let mut own = pinning.iter().filter(|(namespace, _)| **namespace == pod.id.namespace);
            !pod.terminating && own.any(|(_, pods)| pods.matches_with(label))
        }
    }
}

//! PodDisruptionBudgets, read as the Eviction API reads them.

use std::hash::BuildHasher;
use std::sync::Arc;

use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde_json::json;
use tenon_api::slim::{Health, LabelSelector};
use tenon_model::{Operator, Pod, PodId, Requirement, Requirements};

use super::links::Links;
use super::store::{Kind, Store};
use super::{Change, Index, PodRecord};

/// With more evictions than this still to be confirmed, the API server grants no other.
const MOST_UNCONFIRMED: usize = 2000;

#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    pub id: PodId,
    /// Its spec can never allow a healthy pod's eviction.
    pub pins: bool,
    /// `None` covers no pod, and an empty selector covers the whole namespace.
    selector: Option<Requirements>,
    /// The evictions that it has to spare: none while its status is out of date.
    spare: usize,
    /// A running pod that is not Ready may go without using it.
    frees_unready: bool,
}

impl Budget {
    pub fn refuses(&self, health: Health) -> bool {
        self.spare == 0 && self.charges(health)
    }

    fn charges(&self, health: Health) -> bool {
        health != Health::Unready || !self.frees_unready
    }

    fn covers(&self, pod: &Pod) -> bool {
        self.id.namespace == pod.id.namespace && self.selector.as_ref().is_some_and(|pods| pods.matches(&pod.labels))
    }

    /// The ways to file it. Every pod that it covers has one mark of each list, and the last list is the widest.
    fn filings(&self) -> Vec<Vec<Mark>> {
        let Some(selector) = &self.selector else { return Vec::new() };
        let namespace = &*self.id.namespace;
        let marks = |Requirement { key, operator, values }: &Requirement| match operator {
            Operator::In => Some(values.iter().map(|value| mark(namespace, Some(key), Some(value))).collect()),
            Operator::Exists => Some(vec![mark(namespace, Some(key), None)]),
            _ => None,
        };
        selector.iter().filter_map(marks).chain([vec![mark(namespace, None, None)]]).collect()
    }
}

/// The hash of a namespace, perhaps with a label's key and value. A collision costs one more comparison.
type Mark = u64;

fn mark(namespace: &str, key: Option<&str>, value: Option<&str>) -> Mark {
    FxBuildHasher.hash_one((namespace, key, value))
}

#[derive(Default)]
pub struct Budgets {
    store: Store<PodId, Arc<Budget>>,
    /// Each is filed where few others are, so that a pod is compared with few.
    filed: Links<Mark, PodId>,
}

impl Budgets {
    fn refile(&mut self, id: &PodId, old: Option<&Budget>, new: Option<&Budget>) {
        for mark in old.into_iter().flat_map(Budget::filings).flatten() {
            self.filed.replace(Some((mark, id.clone())), None);
        }
        let crowd = |marks: &Vec<Mark>| marks.iter().map(|mark| self.filed.get(mark).count()).sum::<usize>();
        for mark in new.into_iter().flat_map(Budget::filings).min_by_key(crowd).into_iter().flatten() {
            self.filed.replace(None, Some((mark, id.clone())));
        }
    }

    fn covering(&self, pod: &Pod) -> Vec<&Budget> {
        let labels = pod.labels.iter().flat_map(|(key, value)| [(Some(&**key), Some(&**value)), (Some(&**key), None)]);
        let marks = labels.chain([(None, None)]).map(|(key, value)| mark(&pod.id.namespace, key, value));
        let near = marks.flat_map(|mark| self.filed.get(&mark)).filter_map(|id| self.store.get(id));
        let mut budgets: Vec<_> = near.map(Arc::as_ref).filter(|budget| budget.covers(pod)).collect();
        budgets.sort_by_key(|budget| &budget.id);
        budgets.dedup_by_key(|budget| &budget.id);
        budgets
    }
}

impl Kind for PodDisruptionBudget {
    type Key = PodId;
    type Kept = Arc<Budget>;

    fn store(index: &mut Index) -> &mut Store<PodId, Self::Kept> {
        &mut index.others.budgets.store
    }

    fn keep(self, id: &PodId, _: &mut Index) -> Option<Self::Kept> {
        let (spec, status) = (self.spec.unwrap_or_default(), json!(self.status));
        let count = |field: &str| status[field].as_i64().unwrap_or(0);
        let percent = |text: &str| Some(IntOrString::String(text.into()));
        let selector = spec.selector.and_then(|selector| serde_json::from_value(json!(selector)).ok());
        let is_current = count("observedGeneration") >= self.metadata.generation.unwrap_or(0)
            && status["disruptedPods"].as_object().is_none_or(|pods| pods.len() <= MOST_UNCONFIRMED);
        Some(Arc::new(Budget {
            id: id.clone(),
            pins: [Some(IntOrString::Int(0)), percent("0%")].contains(&spec.max_unavailable)
                || spec.min_available == percent("100%"),
            selector: selector.as_ref().map(LabelSelector::to_model),
            spare: if is_current { count("disruptionsAllowed").try_into().unwrap_or(0) } else { 0 },
            frees_unready: spec.unhealthy_pod_eviction_policy.as_deref() == Some("AlwaysAllow")
                || (1..=count("currentHealthy")).contains(&count("desiredHealthy")),
        }))
    }

    fn same(old: &Self::Kept, new: &Self::Kept) -> bool {
        // Only whether it has any to spare is worth waking for.
        (old.spare == 0) == (new.spare == 0) && Budget { spare: new.spare, ..Budget::clone(old) } == **new
    }

    fn changed(index: &mut Index, id: &PodId, old: Option<&Self::Kept>, new: Option<&Self::Kept>) -> Change {
        let (old, new) = (old.map(Arc::as_ref), new.map(Arc::as_ref));
        if old.map(|old| &old.selector) != new.map(|new| &new.selector) {
            index.others.budgets.refile(id, old, new);
        }
        // A plan depends only on which pods are pinned.
        let [was, is] = [old, new].map(|budget| budget.filter(|budget| budget.pins)?.selector.as_ref());
        let draining = || index.claims().any(|claim| claim.metadata.deletion_timestamp.is_some());
        Change { plan: was != is, demand: was.is_some() && was != is && draining(), ..Change::OBJECT }
    }
}

impl Index {
    /// Whether the Eviction API would refuse the pod now, by its PodDisruptionBudgets.
    pub fn eviction_refused(&self, pod: &PodRecord) -> bool {
        match self.budgets_of(pod)[..] {
            [] => false,
            [budget] => budget.refuses(pod.health),
            _ => true,
        }
    }

    /// A test that passes, of the pods that it is shown, as many as their budgets can spare together.
    ///
    /// The API server retries evictions that race for a budget even once their client has gone, and one that then wins
    /// takes its share for two minutes without removing the pod.
    pub fn eviction_ration(&self) -> impl FnMut(&PodId) -> bool {
        let mut asked: FxHashMap<&PodId, usize> = FxHashMap::default();
        move |id| {
            let Some(pod) = self.pod(id) else { return false };
            self.budgets_of(pod).into_iter().filter(|budget| budget.charges(pod.health)).all(|budget| {
                let asked = asked.entry(&budget.id).or_default();
                *asked += 1;
                *asked <= budget.spare
            })
        }
    }

    /// Those that its eviction would consult, by name: none for a pod that has not started or is ending.
    pub(super) fn budgets_of(&self, pod: &PodRecord) -> Vec<&Budget> {
        if pod.health == Health::Pending || !pod.is_active() {
            return Vec::new();
        }
        self.others.budgets.covering(&pod.pod)
    }

    /// Whether a budget keeps a pod where it is for good.
    pub(super) fn is_pinned(&self, pod: &Pod) -> bool {
        !pod.terminating && self.others.budgets.covering(pod).iter().any(|budget| budget.pins)
    }
}

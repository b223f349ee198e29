//! Which nodes may go. Most cases have one node, `n`, in the pool `default`.

mod budgets;
mod crowding;
mod motives;
mod protections;
mod replicas;
mod terms;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use serde_json::{Value, json};
use tenon_model::PodId;

use super::{EARLIER, claim, index, merge, node, object, owned_by, pod, pool};
use crate::index::{Activity, Change, Index, Surveyed};

/// When surveys are taken, unless a test says otherwise.
const NOW: i64 = 3600;

/// So many seconds after nodes were initialized and pods started.
fn at(seconds: i64) -> Timestamp {
    EARLIER.parse::<Timestamp>().unwrap() + SignedDuration::from_secs(seconds)
}

fn merged(mut base: Value, patch: Value) -> Value {
    merge(&mut base, patch);
    base
}

fn condition(kind: &str, seconds: i64) -> Value {
    json!({"type": kind, "status": "True", "reason": kind, "message": "", "lastTransitionTime": at(seconds)})
}

fn drifted(seconds: i64) -> Value {
    json!({"status": {"conditions": [condition("Initialized", 0), condition("Drifted", seconds)]}})
}

fn annotated(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

struct Scene {
    index: Index,
    activity: Activity,
}

impl Scene {
    fn empty() -> Self {
        Self { index: index(), activity: Activity::default() }.machine("n", json!({}), json!({}))
    }

    /// With the pod `web`.
    fn with(patch: Value) -> Self {
        Self::empty().pod("web", patch)
    }

    fn machine(mut self, name: &str, of_claim: Value, of_node: Value) -> Self {
        let base = json!({"status": {"providerID": name, "conditions": [condition("Initialized", 0)]}});
        self.index.apply(claim(name, merged(base, of_claim)));
        self.index.apply(node(name, of_node));
        self
    }

    fn claim(self, patch: Value) -> Self {
        self.machine("n", patch, json!({}))
    }

    fn node(self, patch: Value) -> Self {
        self.machine("n", json!({}), patch)
    }

    /// A Ready pod of the ReplicaSet and app `web`.
    fn pod(mut self, name: &str, patch: Value) -> Self {
        let base = json!({
            "metadata": {"labels": {"app": "web"}, "ownerReferences": owned_by("ReplicaSet", "web")},
            "spec": {"nodeName": "n"},
            "status": {"phase": "Running", "startTime": EARLIER, "conditions": [condition("Ready", 0)]},
        });
        self.index.apply(pod(name, merged(base, patch)));
        self
    }

    fn rules(mut self, disruption: Value) -> Self {
        self.index.apply(pool("default", json!({"spec": {"disruption": disruption}})));
        self
    }

    fn budget(mut self, name: &str, patch: Value) -> Self {
        self.set_budget(name, patch);
        self
    }

    /// It covers the app `web`, and allows nothing at the moment.
    fn set_budget(&mut self, name: &str, patch: Value) -> Change {
        let status = json!({
            "observedGeneration": 2, "disruptionsAllowed": 0, "currentHealthy": 1, "desiredHealthy": 2, "expectedPods": 3,
        });
        let spec = json!({"selector": {"matchLabels": {"app": "web"}}});
        let base = json!({"metadata": {"generation": 2}, "spec": spec, "status": status});
        self.index.apply(object::<PodDisruptionBudget>(name, base, patch))
    }

    fn survey_at(&mut self, seconds: i64) -> Surveyed {
        let (snapshot, claims) = self.index.snapshot_with_claims(at(seconds));
        self.index.survey(&snapshot, &claims, &self.activity, at(seconds))
    }

    /// The first node's motive, or the rule that keeps it.
    fn verdict_at(&mut self, seconds: i64) -> String {
        let found = self.survey_at(seconds);
        match (found.survey.candidates.iter().find(|candidate| candidate.node == 0), found.kept.get(&0)) {
            (Some(candidate), None) => format!("{:?}", candidate.motive),
            (None, Some(hindrance)) => hindrance.rule().into(),
            both => panic!("{both:?}"),
        }
    }

    fn verdict(&mut self) -> String {
        self.verdict_at(NOW)
    }

    fn refuses(&self, name: &str) -> bool {
        self.index.eviction_refused(self.index.pod(&PodId::new("default", name)).unwrap())
    }
}

fn owner(kind: &str) -> Value {
    json!({"metadata": {"ownerReferences": owned_by(kind, "owner")}})
}

fn ending() -> Value {
    json!({"metadata": {"deletionTimestamp": at(NOW)}})
}

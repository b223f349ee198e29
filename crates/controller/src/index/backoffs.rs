//! Workloads whose pods did not get the nodes that were planned for them.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use tenon_model::labels::NODE_NAME;
use tenon_model::{Operator, Pod, Requirement, Text};

use crate::clock::since;
use crate::pace;

/// A pod may lose its node to others once or twice by chance.
const TOLERATED_FAILURES: u32 = 2;
const PAUSE: pace::Backoff = pace::Backoff { first: Duration::from_mins(2), longest: Duration::from_hours(4) };
const MEMORY: Duration = Duration::from_hours(24);
const MOST_SHUNNED: usize = 32;
/// Labels by which controllers tell one version of a template from another.
const REVISIONS: [&str; 2] = ["controller-revision-hash", "pod-template-hash"];
/// A CronJob names each Job after itself and the minutes since 1970.
const CRON_DIGITS: usize = 8;

/// The pods that one version of one template makes, or a pod that has no owner.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Workload {
    pub namespace: Text,
    pub kind: Text,
    pub name: Text,
    /// A hash, which another version of Tenon may work out differently.
    template: String,
}

impl Workload {
    pub fn of(pod: &Pod) -> Self {
        let (kind, name) = pod.owner.as_ref().map_or(("Pod", &*pod.id.name), |owner| (&*owner.kind, &*owner.name));
        let is_minute = |suffix: &str| suffix.len() == CRON_DIGITS && suffix.bytes().all(|byte| byte.is_ascii_digit());
        let cron = name.rsplit_once('-').filter(|(_, suffix)| kind == "Job" && is_minute(suffix));
        let (kind, name) = cron.map_or((kind, name), |(name, _)| ("CronJob", name));
        let template = FxBuildHasher.hash_one((&pod.spec, REVISIONS.map(|key| pod.labels.get(key))));
        Self {
            namespace: pod.id.namespace.clone(),
            kind: kind.into(),
            name: name.into(),
            template: format!("{template:016x}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Backoff {
    pub workload: Workload,
    /// Rounds of new nodes, in a row, that did not take its pods.
    pub failures: u32,
    /// The latest failure, or the first refusal if there has been none.
    pub since: Timestamp,
    /// What the scheduler last said of one of its pods.
    pub scheduler: Option<String>,
    /// Nodes that seem to have room but have not taken its pods, and are no longer counted on.
    pub shunned: Vec<Text>,
}

impl Backoff {
    /// Nothing is bought for the workload before this.
    pub fn until(&self) -> Option<Timestamp> {
        let beyond = self.failures.checked_sub(TOLERATED_FAILURES).filter(|beyond| *beyond > 0)?;
        self.since.checked_add(PAUSE.after(beyond)).ok()
    }

    fn sentence(&self, until: Timestamp) -> String {
        let Self { failures, workload: Workload { kind, name, .. }, .. } = self;
        let said = self.scheduler.as_ref().map(|said| format!(". The scheduler last said: {said}")).unwrap_or_default();
        format!(
            "new nodes have failed to take {kind} {name} {failures} times in a row, so none is bought for it until \
             {until:.0} or a change to its pod template{said}"
        )
    }
}

#[derive(Clone, Debug, Default)]
pub struct Backoffs(BTreeMap<Workload, Backoff>);

impl FromIterator<Backoff> for Backoffs {
    fn from_iter<I: IntoIterator<Item = Backoff>>(all: I) -> Self {
        Self(all.into_iter().map(|backoff| (backoff.workload.clone(), backoff)).collect())
    }
}

impl Backoffs {
    pub fn iter(&self) -> impl Iterator<Item = &Backoff> {
        self.0.values()
    }

    pub fn of(&self, pod: &Pod) -> Option<&Backoff> {
        if self.0.is_empty() { None } else { self.0.get(&Workload::of(pod)) }
    }

    pub(crate) fn holds(&self, pod: &Pod, now: Timestamp) -> bool {
        self.of(pod).and_then(Backoff::until).is_some_and(|until| now < until)
    }

    /// Says that an attempt begun at `begun` has failed. Attempts that were under way together count once.
    pub(crate) fn fail(&mut self, pod: &Pod, begun: Timestamp, now: Timestamp) -> bool {
        let backoff = self.entry(pod, now);
        let counts = backoff.failures == 0 || begun >= backoff.since;
        if counts {
            (backoff.failures, backoff.since) = (backoff.failures.saturating_add(1), now);
        }
        counts
    }

    pub(crate) fn succeed(&mut self, pod: &Pod) {
        if !self.0.is_empty() {
            self.0.remove(&Workload::of(pod));
        }
    }

    /// Whether the node is now shunned.
    pub(crate) fn shun(&mut self, pod: &Pod, node: &Text, now: Timestamp) -> bool {
        let shunned = &mut self.entry(pod, now).shunned;
        if !shunned.contains(node) && shunned.len() < MOST_SHUNNED {
            shunned.push(node.clone());
        }
        shunned.contains(node)
    }

    pub(crate) fn quote(&mut self, pod: &Pod, scheduler: String) {
        self.0.entry(Workload::of(pod)).and_modify(|backoff| backoff.scheduler = Some(scheduler));
    }

    pub(crate) fn forget_old(&mut self, now: Timestamp) {
        self.0.retain(|_, backoff| since(backoff.since, now) < MEMORY);
    }

    /// The pod as the planner should see it.
    pub(super) fn restrain(&self, mut pod: Pod, now: Timestamp) -> Pod {
        let Some(backoff) = self.of(&pod).filter(|_| pod.blocked.is_none()) else { return pod };
        if let Some(until) = backoff.until().filter(|until| now < *until) {
            pod.blocked = Some(backoff.sentence(until).into());
        } else if !backoff.shunned.is_empty() {
            let elsewhere =
                Requirement { key: NODE_NAME.into(), operator: Operator::NotIn, values: backoff.shunned.clone() };
            Arc::make_mut(&mut pod.spec).node_selector.0.push(elsewhere);
        }
        pod
    }

    fn entry(&mut self, pod: &Pod, now: Timestamp) -> &mut Backoff {
        self.0.entry(Workload::of(pod)).or_insert_with_key(|workload| Backoff {
            workload: workload.clone(),
            failures: 0,
            since: now,
            scheduler: None,
            shunned: Vec::new(),
        })
    }
}

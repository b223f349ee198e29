//! Whether pods get the nodes that were planned for them.
//!
//! The scheduler has the last word, and may know of rules that the planner does not. Left alone, that either buys
//! nodes in a loop or leaves a pod waiting beside a node that seems to suit it.

#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use rustc_hash::FxHashMap;
use tenon_api::Conditioned;
use tenon_api::conditions::{INITIALIZED, REGISTERED};
use tenon_model::{Node, NodeState, Pod, PodId, Text};

use crate::clock::since;
use crate::index::{Index, PodRecord};

/// The scheduler tries a pod again within seconds of a node's opening, unless it is working through a backlog.
const PATIENCE: Duration = Duration::from_secs(60);
const QUIET: Duration = Duration::from_secs(30);
/// It retries every pod within five minutes, however busy the cluster is.
const LONGEST_PATIENCE: Duration = Duration::from_mins(10);

/// A node on its way for a pod.
struct Trial {
    pod: Pod,
    claim: Text,
    begun: Timestamp,
    /// The claim got its Node. Other failures are the cloud's, and are not held against the pod.
    joined: bool,
}

/// A pod that plan after plan has put on one node.
struct Wait {
    node: Text,
    state: NodeState,
    begun: Timestamp,
}

#[derive(Default)]
pub(crate) struct Trials {
    trials: FxHashMap<PodId, Trial>,
    waits: FxHashMap<PodId, Wait>,
    /// When the scheduler last bound a pod that it had refused.
    progress: Timestamp,
}

/// Where a plan puts a pod.
pub(crate) enum Seat<'a> {
    Launch,
    Node { node: &'a Node, claim: Option<&'a Text> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Finding {
    /// The node that was bought for the pod has come, and yet it needs another.
    BoughtAgain,
    /// The scheduler has not put it on an open node that seems to suit it.
    Refused { node: Text, shunned: bool },
    /// Its node has been on its way for too long.
    Late { node: Text },
}

#[derive(Default)]
pub(crate) struct Review {
    pub findings: Vec<(Pod, Finding)>,
    /// The plan buys for a pod that is now backed off, or counts on a node that is now shunned.
    pub outdated: bool,
}

impl Trials {
    /// For a pod that no longer waits. `record` is `None` if it has gone.
    pub fn settle(&mut self, index: &mut Index, id: &PodId, record: Option<&PodRecord>, now: Timestamp) {
        let (trial, wait) = (self.trials.remove(id), self.waits.remove(id));
        let bound = record.is_some_and(|record| record.node.is_some());
        if bound && (trial.is_some() || wait.is_some()) {
            self.progress = now;
        }
        let Some(trial) = trial else { return };
        let claim = index.claim(&trial.claim).filter(|claim| claim.is_true(INITIALIZED));
        let node = claim.and_then(|claim| index.node_by_provider_id(claim.provider_id()?));
        if bound {
            index.backoffs_mut().succeed(&trial.pod);
        } else if node.is_some_and(|node| !node.is_held()) {
            // Some controllers replace a pod that stays pending, which must not start the count afresh.
            index.backoffs_mut().fail(&trial.pod, trial.begun, now);
        }
    }

    /// Looks at a plan before it is acted on.
    pub fn review<'a>(
        &mut self,
        index: &mut Index,
        seats: impl Iterator<Item = (&'a PodId, Seat<'a>)>,
        now: Timestamp,
    ) -> Review {
        self.trials.retain(|id, trial| {
            trial.joined |= index.claim(&trial.claim).is_some_and(|claim| claim.is_true(REGISTERED));
            index.pod(id).is_some_and(|record| record.wants_node())
        });
        let (mut review, mut earlier) = (Review::default(), std::mem::take(&mut self.waits));
        for (id, seat) in seats {
            let Some(record) = index.pod(id).filter(|record| record.wants_node()).cloned() else { continue };
            let pod = &record.pod;
            let finding = match seat {
                Seat::Launch => {
                    let failed = self.trials.remove(id).filter(|trial| trial.joined);
                    failed
                        .filter(|trial| index.backoffs_mut().fail(pod, trial.begun, now))
                        .map(|_| Finding::BoughtAgain)
                }
                Seat::Node { node, claim } => {
                    if let Some(claim) = claim.filter(|_| node.state == NodeState::Arriving)
                        && !self.trials.get(id).is_some_and(|trial| trial.joined || trial.claim == *claim)
                    {
                        self.begin(pod, claim, now);
                    }
                    let wait = earlier.remove(id).filter(|wait| wait.node == node.name && wait.state == node.state);
                    let mut wait = wait.unwrap_or(Wait { node: node.name.clone(), state: node.state, begun: now });
                    let finding = self.is_overdue(&wait, now).then(|| self.give_up(index, &record, &wait, now));
                    if finding.is_some() {
                        wait.begun = now;
                    }
                    self.waits.insert(id.clone(), wait);
                    finding
                }
            };
            if let Some(finding) = finding {
                review.outdated |=
                    index.backoffs().holds(pod, now) || matches!(finding, Finding::Refused { shunned: true, .. });
                review.findings.push((pod.clone(), finding));
            }
        }
        review
    }

    /// Says that a claim has been made for a pod.
    pub fn begin(&mut self, pod: &Pod, claim: &Text, now: Timestamp) {
        self.trials.insert(pod.id.clone(), Trial { pod: pod.clone(), claim: claim.clone(), begun: now, joined: false });
    }

    fn is_overdue(&self, wait: &Wait, now: Timestamp) -> bool {
        let waited = since(wait.begun, now);
        waited >= LONGEST_PATIENCE
            || wait.state == NodeState::Open && waited >= PATIENCE && since(self.progress, now) >= QUIET
    }

    fn give_up(&self, index: &mut Index, record: &PodRecord, wait: &Wait, now: Timestamp) -> Finding {
        let (node, pod) = (wait.node.clone(), &record.pod);
        if wait.state != NodeState::Open {
            return Finding::Late { node };
        }
        // Beside a new node that stands empty, its like would fare no better, and the scheduler may simply be down.
        let created = index.node(&node).and_then(|node| node.creation_timestamp()).map(|time| time.0);
        let unused = created >= record.created && !index.pods_on(&node).any(|tenant| tenant.is_reschedulable());
        // A spread would leave the node's pods out of its count.
        let shunned = !unused && pod.spec.spreads.is_empty() && index.backoffs_mut().shun(pod, &node, now);
        if !shunned || self.trials.get(&pod.id).is_some_and(|trial| trial.joined) {
            index.backoffs_mut().fail(pod, wait.begun, now);
        }
        Finding::Refused { node, shunned }
    }
}

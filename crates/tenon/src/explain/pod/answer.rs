//! What `explain` has to say about a pod. It is the JSON as it stands, and the text is written from it.

use jiff::Timestamp;
use serde::Serialize;

use crate::explain::machine::{Machine, Node};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub pod: String,
    pub status: Status,
    /// Sentences, the verdict first.
    pub explanation: Vec<String>,
    pub node: Option<Node>,
    /// That of `node`, and any other that was bought for the pod.
    pub claims: Vec<Claim>,
    /// Claims for the pod that were given up lately, oldest first.
    pub failures: Vec<Failure>,
    /// What would be bought if the node's own machine could not be.
    pub runners_up: Vec<Machine>,
    /// Every pool for a pod with no place, and otherwise those that did not win.
    pub pools: Vec<Pool>,
    pub sold_out: Vec<SoldOut>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Bound,
    Terminating,
    Daemon,
    Gated,
    NotJudged,
    Preempting,
    Blocked,
    Unplaced,
    ExistingNode,
    NodeInFlight,
    NewNode,
}

#[derive(Serialize)]
pub struct Claim {
    pub name: String,
    pub deleting: bool,
    pub conditions: Vec<Condition>,
}

#[derive(Serialize)]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub since: Timestamp,
}

#[derive(Serialize)]
pub struct Failure {
    pub claim: String,
    pub reason: String,
    pub message: String,
    pub at: Timestamp,
}

#[derive(Serialize)]
pub struct Pool {
    pub pool: String,
    pub weight: u32,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Verdict {
    Refuses {
        rule: &'static str,
        reason: String,
        remedy: String,
    },
    /// What it would buy for the pod alone.
    Offers(Machine),
}

#[derive(Serialize)]
pub struct SoldOut {
    #[serde(flatten)]
    pub machine: Machine,
    pub until: Timestamp,
}

//! What `explain` has to say. It is the JSON as it stands, and the text is written from it.

use jiff::Timestamp;
use serde::Serialize;
use tenon_model::Choice;

use crate::output::rounded;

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
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub name: String,
    pub node_pool: Option<String>,
    #[serde(flatten)]
    pub machine: Option<Machine>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Machine {
    pub instance_type: String,
    pub zone: String,
    pub capacity_type: String,
    /// Unknown for a node that belongs to no pool.
    pub price: Option<f64>,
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

impl From<&Choice> for Machine {
    fn from(choice: &Choice) -> Self {
        let offering = choice.offering();
        Self {
            instance_type: choice.instance_type.name.to_string(),
            zone: offering.zone.to_string(),
            capacity_type: offering.capacity_type.to_string(),
            price: Some(rounded(offering.price, 9)),
        }
    }
}

impl std::fmt::Display for Machine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {} in {}", self.capacity_type, self.instance_type, self.zone)?;
        self.price.map_or(Ok(()), |price| write!(f, " at ${price:.4} an hour"))
    }
}

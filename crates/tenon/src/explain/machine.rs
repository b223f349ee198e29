//! A node and its machine, as every answer describes them.

use serde::Serialize;
use tenon_api::conditions::{INITIALIZED, LAUNCHED, REGISTERED};
use tenon_api::{Conditioned, NodeClaim};
use tenon_model::Choice;
use tenon_model::labels::{CAPACITY_TYPE, INSTANCE_TYPE, ZONE};

use crate::output::rounded;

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

pub fn describe(node: &tenon_model::Node) -> Node {
    let label = |key| node.label(key).map(String::from);
    let machine = || {
        Some(Machine {
            instance_type: label(INSTANCE_TYPE)?,
            zone: label(ZONE)?,
            capacity_type: label(CAPACITY_TYPE)?,
            price: node.pool.as_ref().map(|_| rounded(node.usage.hourly_cost, 9)),
        })
    };
    Node { name: node.name.to_string(), node_pool: node.pool.as_deref().map(String::from), machine: machine() }
}

/// What the claim waits for.
pub fn stage_of(claim: &NodeClaim) -> String {
    let stages = [
        (LAUNCHED, "Its machine has not been launched"),
        (REGISTERED, "Its machine has been launched, and has not joined the cluster"),
        (INITIALIZED, "It has joined the cluster, and is not initialized"),
    ];
    let Some((kind, stage)) = stages.into_iter().find(|(kind, _)| !claim.is_true(kind)) else {
        return "It is ready, and is held while pods are steered to it.".into();
    };
    let awaited = |condition: &&tenon_api::Condition| condition.reason != tenon_api::conditions::AWAITING;
    match claim.condition(kind).filter(awaited).filter(|condition| !condition.message.is_empty()) {
        Some(condition) => format!("{stage}: {}.", condition.message.trim_end_matches('.')),
        None => format!("{stage} yet."),
    }
}

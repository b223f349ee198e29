//! Nodes that exist or have been asked for.

use std::sync::Arc;

use crate::labels::{self, HOSTNAME, NODE_NAME};
use crate::{Attachments, Labels, Pod, PodId, Resources, StockId, Taint, Text, Usage};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NodeState {
    /// The scheduler may bind pods to it now.
    #[default]
    Open,
    /// Claimed, booting or held by Tenon: it will take pods soon.
    Arriving,
    /// Cordoned by someone else, or not Ready. Its pods stay and it counts against limits, but it takes no more.
    Closed,
    /// Being deleted. The planner ignores it: whichever of its pods need a new home are pending.
    Leaving,
}

/// A Node, a NodeClaim, or the two together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    /// The Node's name, or the claim's until it has one.
    pub name: Text,
    /// `None` for a node that belongs to no pool.
    pub pool: Option<Text>,
    pub state: NodeState,
    /// Shared, as a search for moves copies every node.
    pub labels: Arc<Labels>,
    /// While it is arriving, without the taints that will go by themselves.
    pub taints: Vec<Taint>,
    pub allocatable: Resources,
    /// A driver that is not listed has no limit.
    pub attach_limits: Attachments,
    /// What it counts for against limits. Until a claim is launched, the most that any of its choices would.
    pub usage: Usage,
    /// Until a claim is launched, the reservations among its choices.
    pub may_draw_on: Vec<StockId>,
    /// Pods that are bound to it and have not ended, or that the scheduler has nominated to it.
    pub pods: Vec<Pod>,
    /// Pending pods that it was bought for. They get its room first.
    pub expected: Vec<PodId>,
}

impl Node {
    pub fn takes_pods(&self) -> bool {
        matches!(self.state, NodeState::Open | NodeState::Arriving)
    }

    /// A label as the scheduler will see it: a node from a pool is given the aliases too as it starts.
    pub fn label(&self, key: &str) -> Option<&str> {
        let own = |key: &str| self.labels.get(key).map(|value| &**value);
        match key {
            NODE_NAME => Some(&self.name),
            HOSTNAME => own(key).or(Some(&self.name)),
            _ => own(key).or_else(|| self.pool.as_ref().and_then(|_| own(labels::canonical(key)))),
        }
    }
}

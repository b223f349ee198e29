//! The planner's whole input.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Labels, Limits, Node, NodeState, Pod, Pool, Text, Usage};

/// The same snapshot always gives the same plan, so whoever builds one lists its parts in a stable order.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub pools: Vec<Pool>,
    pub nodes: Vec<Arc<Node>>,
    /// Pods that need a node, those from leaving nodes included.
    pub pending: Vec<Pod>,
    /// One pod for each DaemonSet, which is its owner and gives it its name.
    pub daemons: Vec<Pod>,
    /// The labels of each namespace, for affinity terms that select namespaces.
    pub namespaces: BTreeMap<Text, Labels>,
    /// Over all pools.
    pub limits: Limits,
    pub policy: Policy,
}

impl Snapshot {
    pub fn pool_of(&self, node: &Node) -> Option<&Pool> {
        self.pools.iter().find(|pool| node.pool.as_ref() == Some(&pool.name))
    }

    /// What counts against the limits of one pool, or with `None` against those over all pools.
    pub fn usage(&self, pool: Option<&str>) -> Usage {
        let mut usage = Usage::default();
        for node in self.nodes.iter().filter(|node| node.state != NodeState::Leaving) {
            if node.pool.as_deref().is_some_and(|own| pool.is_none_or(|pool| pool == own)) {
                usage.add(&node.usage);
            }
        }
        usage
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    pub preferences: PreferencePolicy,
    pub min_values: MinValuesPolicy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PreferencePolicy {
    #[default]
    Respect,
    Ignore,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MinValuesPolicy {
    #[default]
    Strict,
    BestEffort,
}

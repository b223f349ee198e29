//! What the pools' nodes cost now, and once the plan and its moves are through.

use tenon_model::disruption::Move;
use tenon_model::{Plan, Snapshot};

#[derive(Clone, Copy)]
pub struct Fleet {
    pub nodes: usize,
    pub hourly_cost: f64,
}

impl Fleet {
    /// Without the nodes that are being deleted.
    pub fn now(snapshot: &Snapshot) -> Self {
        let usage = snapshot.usage(None);
        Self { nodes: usize::try_from(usage.nodes).unwrap_or(usize::MAX), hourly_cost: usage.hourly_cost }
    }

    pub fn with(self, plan: &Plan) -> Self {
        Self { nodes: self.nodes + plan.launches.len(), hourly_cost: self.hourly_cost + plan.hourly_cost() }
    }

    pub fn after<'a>(self, moves: impl IntoIterator<Item = &'a Move>) -> Self {
        moves.into_iter().fold(self, |fleet, each| Self {
            nodes: (fleet.nodes + each.launches.len()).saturating_sub(each.sources.len()),
            hourly_cost: (fleet.hourly_cost - each.saving).max(0.0),
        })
    }
}

//! What the pools' nodes cost now, and once the plan and its moves are through.

use tenon_model::disruption::Move;
use tenon_model::{Plan, Snapshot};

use crate::prospect::Prospect;

#[derive(Clone, Copy, Default)]
pub struct Fleet {
    pub nodes: usize,
    pub hourly_cost: f64,
}

impl Fleet {
    pub fn now(snapshot: &Snapshot, prospect: &Prospect) -> Self {
        let pooled = prospect.serving(snapshot).filter(|(_, node)| node.pool.is_some());
        pooled.fold(Self::default(), |fleet, (_, node)| Self {
            nodes: fleet.nodes + 1,
            hourly_cost: fleet.hourly_cost + node.usage.hourly_cost,
        })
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

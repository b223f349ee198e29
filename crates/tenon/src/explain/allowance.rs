//! How many of a pool's nodes its budgets let go at once, now and next.

use jiff::Timestamp;
use serde::Serialize;
use tenon_api::{DisruptionReason, NodePool};
use tenon_model::disruption::Motive;

use crate::world::World;

#[derive(Serialize)]
pub struct Allowance {
    pub reason: &'static str,
    pub now: usize,
    /// If the pool keeps its size.
    pub next: Option<Next>,
}

#[derive(Serialize)]
pub struct Next {
    pub at: Timestamp,
    pub nodes: usize,
}

impl Allowance {
    pub fn of(motive: Motive, pool: &NodePool, world: &World) -> Self {
        let reason = match motive {
            Motive::Surplus | Motive::Empty => DisruptionReason::Empty,
            Motive::Drifted | Motive::Crowded => DisruptionReason::Drifted,
            Motive::Underutilized => DisruptionReason::Underutilized,
        };
        let (rules, size) = (&pool.spec.disruption, world.index.budgeted_nodes(pool));
        let next = rules.next_allowance(reason, size, world.now).map(|(at, nodes)| Next { at, nodes });
        Self { reason: motive.reason(), now: rules.allowance(reason, size, world.now), next }
    }
}

//! What counts against the limits, with each launch at its worst.

use rustc_hash::FxHashMap;
use tenon_model::{Excess, Launch, Limits, Node, Snapshot, Usage};

/// What some launches add under one set of limits: a pool's, or with `None` those over all pools.
pub struct Draw<'a> {
    scope: Option<&'a str>,
    limits: &'a Limits,
    more: Usage,
}

pub struct Tally<'a> {
    snapshot: &'a Snapshot,
    used: FxHashMap<Option<&'a str>, Usage>,
}

impl<'a> Tally<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, used: FxHashMap::default() }
    }

    /// What the launches need beyond the share of the nodes that they take over from.
    pub fn draws(&self, launches: &[Launch], replaced: &[&Node]) -> Vec<Draw<'a>> {
        let pools = self.snapshot.pools.iter().filter(|pool| launches.iter().any(|launch| launch.pool == pool.name));
        let scopes = pools.map(|pool| (Some(&*pool.name), &pool.limits)).chain([(None, &self.snapshot.limits)]);
        let draw = |(scope, limits): (Option<&'a str>, &'a Limits)| {
            let within = |pool: &str| scope.is_none_or(|scope| scope == pool);
            let mut more = Usage::default();
            launches.iter().filter(|launch| within(&launch.pool)).for_each(|launch| more.add(&launch.worst()));
            let replaced = replaced.iter().filter(|node| node.pool.as_deref().is_some_and(within));
            replaced.for_each(|node| more.deduct(&node.usage));
            // What is left of the share is not another move's to use.
            more.hourly_cost = more.hourly_cost.max(0.0);
            Draw { scope, limits, more }
        };
        scopes.filter(|(_, limits)| !limits.is_empty()).map(draw).collect()
    }

    pub fn excess(&mut self, draws: &[Draw<'a>]) -> Option<Excess> {
        draws.iter().find_map(|draw| draw.limits.excess(self.used(draw.scope), &draw.more))
    }

    pub fn add(&mut self, draws: &[Draw<'a>]) {
        draws.iter().for_each(|draw| self.used(draw.scope).add(&draw.more));
    }

    fn used(&mut self, scope: Option<&'a str>) -> &mut Usage {
        self.used.entry(scope).or_insert_with(|| self.snapshot.usage(scope))
    }
}

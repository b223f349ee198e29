//! Moves that had to stop, and how long their nodes and pools are left alone for it.

use std::collections::HashMap;
use std::time::Duration;

use tenon_model::Text;
use tokio::time::Instant;

use crate::index::Index;
use crate::pace::Backoff;

const NODE_REST: Backoff = Backoff { first: Duration::from_secs(2), longest: Duration::from_mins(30) };
const SPARED: Duration = Duration::from_secs(10);
const POOL_HALT: Backoff = Backoff { first: Duration::from_mins(2), longest: Duration::from_hours(1) };

#[derive(Default)]
pub(crate) struct Setbacks {
    /// By claim, its stops so far and the end of its rest.
    nodes: HashMap<Text, (u32, Instant)>,
    pools: HashMap<Text, Halt>,
}

/// A pool whose replacements do not join.
struct Halt {
    failures: u32,
    until: Instant,
    why: String,
    /// Those of the pool and its class. An edit may be the cure.
    generations: [Option<i64>; 2],
}

fn generations(index: &Index, pool: &str) -> [Option<i64>; 2] {
    let pool = index.node_pool(pool);
    let class = pool.and_then(|pool| index.node_class(&pool.spec.template.spec.node_class_ref));
    [pool.and_then(|pool| pool.metadata.generation), class.map(|class| class.generation)]
}

impl Setbacks {
    pub(super) fn rest(&mut self, claim: &Text) {
        let stops = self.nodes.get(claim).map_or(0, |(stops, _)| *stops) + 1;
        self.nodes.insert(claim.clone(), (stops, Instant::now() + NODE_REST.after(stops)));
    }

    /// Keeps a stopped move's replacement for long enough that the next move can use it.
    pub(super) fn spare(&mut self, claim: &Text) {
        self.nodes.insert(claim.clone(), (0, Instant::now() + SPARED));
    }

    pub(super) fn halt(&mut self, index: &Index, pool: &Text, why: String) {
        let known = self.pools.get(pool);
        // Moves that ran side by side fail together, and count once.
        if known.is_none_or(|halt| halt.until <= Instant::now()) {
            let failures = known.map_or(0, |halt| halt.failures) + 1;
            let (until, generations) = (Instant::now() + POOL_HALT.after(failures), generations(index, pool));
            self.pools.insert(pool.clone(), Halt { failures, until, why, generations });
        }
    }

    /// A replacement has joined.
    pub(super) fn acquit(&mut self, pool: &str) {
        self.pools.remove(pool);
    }

    pub(super) fn refresh(&mut self, index: &Index) {
        self.nodes.retain(|claim, _| index.claim(claim).is_some());
        self.pools.retain(|pool, _| index.node_pool(pool).is_some());
        for (pool, halt) in &mut self.pools {
            if halt.generations != generations(index, pool) {
                (halt.until, halt.generations) = (Instant::now(), generations(index, pool));
            }
        }
    }

    pub(super) fn is_resting(&self, claim: &str) -> bool {
        self.nodes.get(claim).is_some_and(|(_, until)| *until > Instant::now())
    }

    /// Until a replacement joins, the pool buys for one move at a time.
    pub(super) fn is_on_probation(&self, pool: &str) -> bool {
        self.pools.contains_key(pool)
    }

    /// Each with a clause that says why.
    pub fn halted(&self) -> HashMap<Text, Text> {
        let halted = self.pools.iter().filter(|(_, halt)| halt.until > Instant::now());
        halted.map(|(pool, halt)| (pool.clone(), format!("the last move stopped as {}", halt.why).into())).collect()
    }

    pub(super) fn next_end(&self) -> Option<Instant> {
        let ends = self.nodes.values().map(|(_, until)| *until).chain(self.pools.values().map(|halt| halt.until));
        ends.filter(|until| *until > Instant::now()).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_halt_doubles_with_each_round_of_failures_and_ends_with_a_success() {
        let (mut setbacks, index, pool) = (Setbacks::default(), Index::default(), Text::from("web"));
        for minutes in [2, 4] {
            (0..3).for_each(|_| setbacks.halt(&index, &pool, "it never joined".into()));
            assert_eq!(setbacks.next_end(), Some(Instant::now() + Duration::from_mins(minutes)));
            assert!(setbacks.halted().contains_key(&pool));
            tokio::time::advance(Duration::from_mins(minutes)).await;
            assert!(setbacks.halted().is_empty() && setbacks.is_on_probation(&pool));
        }
        setbacks.acquit(&pool);
        assert!(!setbacks.is_on_probation(&pool));
    }
}

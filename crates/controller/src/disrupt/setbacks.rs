//! Moves that had to stop, and how long their nodes and pools are left alone for it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use rustc_hash::{FxHashMap, FxHashSet};
use tenon_api::conditions::INITIALIZED;
use tenon_api::{Conditioned, NodeClaim, keys};
use tenon_model::Text;
use tokio::time::Instant;

use crate::clock::since;
use crate::index::Index;
use crate::objects::is_deleted;
use crate::pace::Backoff;

const NODE_REST: Backoff = Backoff { first: Duration::from_secs(2), longest: Duration::from_mins(30) };
const SPARED: Duration = Duration::from_secs(10);
/// A replacement that has not opened after this long is not waited for.
const LONGEST_ARRIVAL: Duration = Duration::from_mins(15);
/// A replacement that must be replaced within this time may be the start of an endless line.
const SHORT_LIFE: Duration = Duration::from_hours(2);
/// What each link of such a line counts for, in stops.
const STOPS_PER_LINK: u32 = 4;
const POOL_HALT: Backoff = Backoff { first: Duration::from_mins(2), longest: Duration::from_hours(1) };

#[derive(Default)]
pub(crate) struct Setbacks {
    /// By claim, its stops so far and the end of its rest.
    nodes: FxHashMap<Text, (u32, Instant)>,
    pools: FxHashMap<Text, Halt>,
    /// Replacements that are on their way, each with the claims that it is for. Its move may have stopped.
    arriving: FxHashMap<Text, Vec<Text>>,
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

fn age(claim: &NodeClaim, now: Timestamp) -> Duration {
    claim.creation_timestamp().map_or(Duration::ZERO, |created| since(created.0, now))
}

impl Setbacks {
    /// A node that was `drained_in_part` is the best one to go next, so at first it does not rest.
    pub(super) fn rest(&mut self, claim: &Text, drained_in_part: bool) {
        let stops = self.nodes.get(claim).map_or(0, |(stops, _)| *stops) + 1;
        let rest = if drained_in_part && stops <= 2 { Duration::ZERO } else { NODE_REST.after(stops) };
        self.nodes.insert(claim.clone(), (stops, Instant::now() + rest));
    }

    /// Keeps a stopped move's replacement for long enough that the next move can use it.
    pub(super) fn spare(&mut self, claim: &Text) {
        let (_, until) = self.nodes.entry(claim.clone()).or_insert((0, Instant::now()));
        *until = (Instant::now() + SPARED).max(*until);
    }

    /// For a finished rotation. The second replacement in a line rests for minutes, and any later one for longer.
    pub(super) fn succeed(&mut self, source: &NodeClaim, replacement: &Text, now: Timestamp) {
        let known = self.nodes.get(&*source.name_any()).filter(|_| age(source, now) < SHORT_LIFE);
        let links = known.filter(|_| source.annotations().contains_key(keys::REPLACES)).map_or(0, |(stops, _)| *stops);
        let stops = links.saturating_add(STOPS_PER_LINK);
        let rest = if links == 0 { Duration::ZERO } else { NODE_REST.after(stops) };
        self.nodes.insert(replacement.clone(), (stops, Instant::now() + rest));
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

    pub(super) fn refresh(&mut self, index: &Index, now: Timestamp) {
        let is_arriving = |claim: &&Arc<NodeClaim>| {
            let node = claim.provider_id().and_then(|id| index.node_by_provider_id(id));
            let is_open = claim.is_true(INITIALIZED) && !node.is_some_and(|node| node.is_held());
            claim.annotations().contains_key(keys::REPLACES)
                && !is_open
                && !is_deleted(&***claim)
                && age(claim, now) < LONGEST_ARRIVAL
        };
        let sources = |claim: &NodeClaim| claim.annotations()[keys::REPLACES].split(',').map(Text::from).collect();
        let arriving = index.claims().filter(is_arriving).map(|claim| (claim.name_any().into(), sources(claim)));
        for (claim, _) in std::mem::replace(&mut self.arriving, arriving.collect()) {
            if !self.arriving.contains_key(&claim) {
                self.spare(&claim);
            }
        }
        self.nodes.retain(|claim, _| index.claim(claim).is_some());
        self.pools.retain(|pool, _| index.node_pool(pool).is_some());
        for (pool, halt) in &mut self.pools {
            if halt.generations != generations(index, pool) {
                (halt.until, halt.generations) = (Instant::now(), generations(index, pool));
            }
        }
    }

    /// The claims to leave alone for now. One whose replacement is on its way would only be bought another.
    pub(super) fn resting(&self) -> FxHashSet<&str> {
        let resting = self.nodes.iter().filter(|(_, (_, until))| *until > Instant::now()).map(|(claim, _)| claim);
        resting.chain(self.arriving.values().flatten()).map(|claim| &**claim).collect()
    }

    /// Until a replacement joins, the pool buys for one move at a time.
    pub(super) fn is_on_probation(&self, pool: &str) -> bool {
        self.pools.contains_key(pool)
    }

    /// Each with a clause that says why.
    pub fn halted(&self) -> FxHashMap<Text, Text> {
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
    use crate::fixtures::{NOW, claim};
    use crate::script::Script;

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

    fn replacement(name: &str, of: &str, conditions: &[&str]) -> NodeClaim {
        let mut claim = claim(conditions);
        claim.metadata.name = Some(name.into());
        claim.annotations_mut().insert(keys::REPLACES.into(), of.into());
        claim
    }

    #[tokio::test(start_paused = true)]
    async fn replacements_that_need_replacing_at_once_rest_longer_and_longer() {
        let (mut setbacks, mut source) = (Setbacks::default(), claim(&[]));
        for (name, seconds) in [("first", 0), ("second", 256), ("third", 1800)] {
            setbacks.succeed(&source, &name.into(), NOW);
            assert_eq!(setbacks.nodes[name].1 - Instant::now(), Duration::from_secs(seconds));
            source = replacement(name, "earlier", &[]);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_node_waits_for_a_replacement_that_is_on_its_way_which_then_waits_for_it() {
        let (mut setbacks, script) = (Setbacks::default(), Script::new([]));
        for (version, conditions, resting) in [("1", &[][..], "old"), ("2", &[INITIALIZED], "new")] {
            let mut claim = replacement("new", "old", conditions);
            claim.metadata.resource_version = Some(version.into());
            script.context.observe(claim);
            setbacks.refresh(&script.context.state().index, NOW);
            assert_eq!(setbacks.resting(), FxHashSet::from_iter([resting]));
        }
        tokio::time::advance(SPARED).await;
        assert!(setbacks.resting().is_empty());
    }
}

//! What is going on in the cluster that a search should wait for, or keep clear of.

use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use rustc_hash::{FxHashMap, FxHashSet};
use tenon_model::{Owner, OwnerId, Snapshot, Text};
use tokio::time::Instant;

use super::Disruptions;
use crate::index::{Activity, Change, PodRecord};
use crate::objects::is_deleted;
use crate::state::State;

/// A pool is consolidated once its pods have been still for this long, or have not been for so long that they never are.
const STILL: Duration = Duration::from_secs(2);
const LONGEST_STIR: Duration = Duration::from_secs(30);
/// The same for a pool whose new nodes are awaited.
const LONGEST_SCALE_UP: Duration = Duration::from_mins(5);
/// A rollout that has not moved for this long is stuck or paused.
const ROLLOUT_PATIENCE: Duration = Duration::from_mins(10);
/// A pool is busy for this long after a new pod. Autoscalers of pods take their next step within it.
const BUSY: Duration = Duration::from_secs(65);

#[derive(Default)]
pub(crate) struct Stirrings {
    pools: FxHashMap<Text, Stirring>,
    /// By the UID of a Deployment that is replacing its pods: its namespace and name, and when it last changed.
    rollouts: FxHashMap<String, (String, String, Instant)>,
}

#[derive(Default)]
struct Stirring {
    pods: Option<Spell>,
    /// Since when pending pods have been waiting for its nodes.
    awaited: Option<Instant>,
    last_arrival: Option<Instant>,
}

/// Events with no pause between them.
#[derive(Clone, Copy)]
struct Spell {
    first: Instant,
    last: Instant,
}

impl Stirring {
    fn still_at(&self) -> Option<Instant> {
        let pods = self.pods.map(|spell| (spell.last + STILL).min(spell.first + LONGEST_STIR));
        pods.max(self.awaited.map(|since| since + LONGEST_SCALE_UP))
    }
}

impl Stirrings {
    /// A pod has come or gone, and not by Tenon's doing.
    fn note_pod(&mut self, pool: &str, arrived: bool) {
        let stirring = self.pools.entry(pool.into()).or_default();
        let now = Instant::now();
        let first = stirring.pods.filter(|spell| now <= spell.last + STILL).map_or(now, |spell| spell.first);
        stirring.pods = Some(Spell { first, last: now });
        if arrived {
            stirring.last_arrival = Some(now);
        }
    }

    /// `rolling` names the Deployment while it has pods of an earlier revision.
    pub fn note_deployment(&mut self, uid: &str, rolling: Option<(String, String)>) -> bool {
        match rolling {
            Some((namespace, name)) => self.rollouts.insert(uid.into(), (namespace, name, Instant::now())).is_none(),
            None => self.rollouts.remove(uid).is_some(),
        }
    }

    pub(super) fn is_still(&self, pool: &str) -> bool {
        self.pools.get(pool).and_then(Stirring::still_at).is_none_or(|still_at| still_at <= Instant::now())
    }

    /// When time alone next changes what this says.
    pub(super) fn next_change(&self) -> Option<Instant> {
        let pools = self.pools.values().flat_map(|each| [each.still_at(), each.last_arrival.map(|last| last + BUSY)]);
        let rollouts = self.rollouts.values().map(|(.., changed)| *changed + ROLLOUT_PATIENCE);
        pools.flatten().chain(rollouts).filter(|at| *at > Instant::now()).min()
    }

    fn rolling_owners(&self, snapshot: &Snapshot) -> FxHashSet<OwnerId> {
        let rolling: FxHashSet<_> =
            self.rollouts.values().map(|(namespace, name, _)| (&**namespace, &**name)).collect();
        let nodes = if rolling.is_empty() { &[] } else { &snapshot.nodes[..] };
        let owners =
            nodes.iter().flat_map(|node| &node.pods).filter_map(|pod| Some((&pod.id.namespace, pod.owner.as_deref()?)));
        // A Deployment names each ReplicaSet after itself and a hash.
        let rolls = |(namespace, owner): &(&Text, &Owner)| {
            &*owner.kind == "ReplicaSet"
                && owner.name.rsplit_once('-').is_some_and(|(name, _)| rolling.contains(&(namespace, name)))
        };
        owners.filter(rolls).map(|(namespace, owner)| (namespace.clone(), owner.name.clone())).collect()
    }
}

/// Tells the successors of evicted pods from pods that come and go by themselves.
pub(crate) fn note_pod(state: &mut State, change: &Change, before: Option<&PodRecord>, after: Option<&PodRecord>) {
    let (index, Disruptions { successions, stirrings, .. }) = (&state.index, &mut state.disruptions);
    // A StatefulSet's pod may be replaced by its namesake in one change.
    let (before, gone) = match before {
        Some(old) if after.is_none_or(|new| new.uid != old.uid) => (None, Some(old)),
        same => (same, None),
    };
    let is_tenant = |pod: &PodRecord| pod.node.is_some() && pod.is_active() && !pod.daemon;
    let judged = after.filter(|pod| pod.is_active() && (pod.node.is_some() || pod.unschedulable));
    let succeeds = judged.is_some_and(|pod| before.is_none_or(|old| old.node.is_none()) && successions.arrive(pod));
    if succeeds && judged.is_some_and(|pod| pod.node.is_none()) && before.is_none_or(|old| !old.unschedulable) {
        tracing::warn!(pod = judged.map(|pod| pod.pod.id.to_string()), "a moved pod found no node at first");
    }
    let came = after.is_some_and(is_tenant) && !before.is_some_and(is_tenant) && !succeeds;
    let went = gone.or(before.filter(|_| !after.is_some_and(is_tenant)));
    let went = went.is_some_and(|pod| is_tenant(pod) && !successions.is_evicted(&pod.uid));
    gone.into_iter().for_each(|pod| successions.forget(&pod.uid));
    let claim = change.claim.as_ref().and_then(|claim| index.claim(claim)).filter(|claim| !is_deleted(&***claim));
    // What the first list shows is no event.
    if let Some(pool) = claim.and_then(|claim| claim.pool()).filter(|_| (came || went) && state.synced) {
        stirrings.note_pod(pool, came);
    }
}

/// Brings what is remembered up to date, and returns it. `wanted` is from [`wanted`].
pub(super) fn take(
    state: &mut State,
    snapshot: &Snapshot,
    mut wanted: FxHashSet<Text>,
    started: Timestamp,
) -> Activity {
    let (index, disruptions) = (&state.index, &mut state.disruptions);
    let stirrings = &mut disruptions.stirrings;
    stirrings.pools.retain(|pool, _| index.node_pool(pool).is_some());
    stirrings.rollouts.retain(|_, (.., changed)| changed.elapsed() < ROLLOUT_PATIENCE);
    let growing: FxHashSet<&str> = wanted.iter().filter_map(|claim| index.claim(claim)?.pool()).collect();
    growing.iter().for_each(|&pool| _ = stirrings.pools.entry(pool.into()).or_default());
    for (pool, stirring) in &mut stirrings.pools {
        stirring.awaited = growing.contains(&**pool).then(|| stirring.awaited.unwrap_or_else(Instant::now));
    }
    disruptions.setbacks.refresh(index, state.clock.now());
    disruptions.successions.give_up_overdue();
    wanted.extend(disruptions.moves.values().flat_map(|each| each.claims()).cloned());
    let busy = stirrings.pools.iter().filter(|(_, each)| each.last_arrival.is_some_and(|last| last.elapsed() < BUSY));
    Activity {
        pod_events: state.pod_events.clone(),
        started: Some(started),
        taken_over: state.taken_over,
        wanted,
        rollouts: stirrings.rolling_owners(snapshot),
        busy: busy.map(|(pool, _)| pool.clone()).collect(),
        paused: disruptions.setbacks.halted(),
        moved: disruptions.successions.moves(),
        ..Activity::default()
    }
}

/// The claims that pending pods are planned onto or nominated to, or `None` while the plan is out of date.
pub(super) fn wanted(state: &State) -> Option<FxHashSet<Text>> {
    let unplanned =
        (state.batch.is_some() || state.planning) && state.index.unbound().any(|pod| state.index.is_demand(pod));
    if state.intent.is_none() || unplanned {
        return None;
    }
    let nominated = state.index.unbound().filter_map(|pod| state.index.claim_of_node(pod.nominated.as_ref()?));
    let is_going = |node: &str| {
        state.index.node(node).is_some_and(|node| is_deleted(&**node))
            || state.index.claim_of_node(node).is_some_and(|claim| is_deleted(&**claim))
    };
    // A slow drain's replacement stands empty meanwhile, and would be bought again as often as it was removed.
    let planned = state.intent.iter().flatten().filter(|(pod, _)| {
        state.index.pod(pod).is_some_and(|pod| pod.wants_node() || pod.node.as_deref().is_some_and(is_going))
    });
    Some(planned.map(|(_, claim)| claim.clone()).chain(nominated.map(|claim| claim.name_any().into())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_pool_that_is_never_still_is_consolidated_all_the_same() {
        let mut stirrings = Stirrings::default();
        for second in 0..60 {
            stirrings.note_pod("web", false);
            assert_eq!(stirrings.is_still("web"), second >= 30, "after {second} s");
            tokio::time::advance(Duration::from_secs(1)).await;
        }
        tokio::time::advance(STILL).await;
        stirrings.note_pod("web", false);
        assert!(!stirrings.is_still("web") && stirrings.is_still("batch"));
    }
}

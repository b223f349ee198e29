//! Pointing pods at nodes through `status.nominatedNodeName`, and taking the hint back.

use std::cmp::Reverse;
use std::time::Duration;

use futures::{StreamExt, stream};
use kube::ResourceExt;
use prometheus::IntCounterVec;
use rustc_hash::FxHashMap;
use serde_json::json;
use tenon_api::slim;
use tenon_model::resources::{CPU, MEMORY};
use tenon_model::{PodId, Text};
use tokio::time::Instant;

use super::{Seat, WRITES_AT_ONCE};
use crate::context::Context;
use crate::error::{Result, found};
use crate::requests::{Requests, pod_path};
use crate::state::State;

/// The field manager of a nomination, which tells it from the scheduler's own even after a crash.
pub(crate) const NOMINATOR: &str = "tenon";
/// Other autoscalers ignore a nominated pod, and the scheduler keeps room for it.
const LIFETIME: Duration = Duration::from_secs(30);
/// A scheduler that bound a steered pod this recently is still working through them, and has yet to reach the rest.
const PROGRESS: Duration = Duration::from_secs(10);
const LONGEST_LIFETIME: Duration = Duration::from_secs(120);
/// The most that nominations times refused pods may come to: some seconds of the scheduler's time.
const MOST_STRAIN: usize = 5_000_000;
/// Of an opening with so many pods, the smallest are not nominated, up to this share of what all ask for.
const MANY: usize = 100;
const SKIPPED_SHARE: f64 = 0.1;

/// The pods that have been nominated and not yet bound, with their node and when they were.
pub(crate) struct Steered {
    pods: FxHashMap<PodId, (Text, Instant)>,
    last_hit: Option<Instant>,
    outcomes: IntCounterVec,
}

impl Steered {
    pub fn new(outcomes: IntCounterVec) -> Self {
        Self { pods: FxHashMap::default(), last_hit: None, outcomes }
    }

    pub fn contains(&self, pod: &PodId) -> bool {
        self.pods.contains_key(pod)
    }

    /// The pod has been bound to `node`, or has gone.
    pub fn settle(&mut self, pod: &PodId, node: Option<&str>) {
        if let (Some((meant, _)), Some(node)) = (self.pods.remove(pod), node) {
            let hit = *meant == *node;
            self.outcomes.with_label_values(&[if hit { "hit" } else { "miss" }]).inc();
            if hit {
                self.last_hit = Some(Instant::now());
            } else {
                tracing::debug!(%pod, %meant, node, "a steered pod landed elsewhere");
            }
        }
    }
}

fn lapses(made: Instant, last_hit: Option<Instant>) -> Instant {
    last_hit.map_or(made, |hit| hit + PROGRESS).clamp(made + LIFETIME, made + LONGEST_LIFETIME)
}

/// Takes charge of the nominations that an earlier process left.
pub(super) fn adopt(state: &mut State) {
    for pod in state.index.unbound().filter(|pod| state.index.is_demand(pod)) {
        if let Some(node) = &pod.nominated {
            state.steered.pods.insert(pod.pod.id.clone(), (node.clone(), Instant::now()));
        }
    }
}

/// Drops the seats of the smallest pods, which fit in the room that the others leave, and take a third of the writes.
///
/// A few then miss out. That is worth it only beside spread pods, some of which will need another node in any case.
pub(super) fn skip_the_smallest(seats: &mut Vec<Seat>) {
    if seats.len() < MANY || seats.iter().all(|seat| seat.pod.pod.spec.spreads.is_empty()) {
        return;
    }
    let asked = |seat: &Seat| [CPU, MEMORY].map(|name| seat.pod.pod.spec.requests.get(name).as_f64());
    let totals = seats.iter().map(asked).fold([1.0; 2], |sum, own| [sum[0] + own[0], sum[1] + own[1]]);
    let size = |seat: &Seat| f64::max(asked(seat)[0] / totals[0], asked(seat)[1] / totals[1]);
    let mut sizes: Vec<_> = seats.iter().map(size).collect();
    sizes.sort_by(f64::total_cmp);
    let mut left = SKIPPED_SHARE * sizes.iter().sum::<f64>();
    let smallest_kept = sizes.into_iter().find(|size| {
        left -= size;
        left < 0.0
    });
    seats.retain(|seat| Some(size(seat)) >= smallest_kept || seat.pod.has_needs() || needs_device(seat));
}

fn needs_device(seat: &Seat) -> bool {
    seat.pod.pod.spec.requests.iter().any(|(name, _)| name.contains('/'))
}

/// Drops the seats that would slow the scheduler down too much, with `refused` pods in its queue.
///
/// It weighs every nomination for each pod that its own node does not take, so a backlog costs it the square of its size.
/// Steering a part gains little, but for pods that need devices, whose room the others would take.
pub(super) fn spare_the_scheduler(seats: &mut Vec<Seat>, refused: usize) {
    let most = MOST_STRAIN / refused.max(seats.len()).max(1);
    if seats.len() > most {
        seats.retain(needs_device);
        seats.sort_by_key(|seat| Reverse(seat.pod.pod.spec.requests.get(CPU)));
        seats.truncate(most);
    }
}

/// Deals each workload's seats to its replicas in the order in which the scheduler will retry them.
///
/// A spread admits a pod only when its domain's turn has come, and the plan lists seats in such turns. The scheduler
/// retries first the pod that it gave up on first, and it writes to each pod as it gives up.
pub(super) fn match_queue_order(seats: &mut [Seat]) {
    let mut replicas: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (index, seat) in seats.iter().enumerate().filter(|(_, seat)| !seat.pod.pod.spec.spreads.is_empty()) {
        let pod = &seat.pod.pod;
        replicas.entry((pod.id.namespace.clone(), pod.labels.clone(), pod.spec.clone())).or_default().push(index);
    }
    for places in replicas.into_values() {
        let mut pods: Vec<_> = places.iter().map(|&index| seats[index].pod.clone()).collect();
        pods.sort_by_key(|pod| pod.version);
        places.into_iter().zip(pods).for_each(|(index, pod)| seats[index].pod = pod);
    }
}

/// Writes only into an empty field: a nomination that is there may be the scheduler's own, for a preemption.
pub(super) async fn nominate(context: &Context, Seat { pod, node }: &Seat) -> Result<()> {
    let id = &pod.pod.id;
    let mut tried = None;
    loop {
        let version = {
            let mut state = context.state();
            let current =
                state.index.pod(id).filter(|now| now.uid == pod.uid && now.wants_node() && now.nominated.is_none());
            let version = current.map(|pod| pod.version);
            let Some(version) = version.filter(|version| tried != Some(*version)) else { return Ok(()) };
            // Before the write, so that the pod never stops counting as demand and a shutdown knows to clear it.
            state.index.note_nomination(id, node);
            state.steered.pods.insert(id.clone(), (node.clone(), Instant::now()));
            version
        };
        match write(&context.api, id, &version.to_string(), Some(node)).await {
            Err(error) if error.code() == Some(409) => tried = Some(version),
            outcome => return outcome,
        }
    }
}

/// Clears the nominations that have lapsed, and says when the next one will.
pub(super) async fn expire(context: &Context) -> Result<Option<Duration>> {
    let now = Instant::now();
    let lapsed = {
        let state = &mut *context.state();
        let stands =
            |id: &PodId, node: &Text| state.index.pod(id).is_some_and(|pod| pod.nominated.as_ref() == Some(node));
        let last_hit = state.steered.last_hit;
        state.steered.pods.retain(|id, (node, made)| lapses(*made, last_hit) > now || stands(id, node));
        let lapsed = state.steered.pods.iter().filter(|(_, (_, made))| lapses(*made, last_hit) <= now);
        lapsed.map(|(id, (node, _))| (id.clone(), node.clone())).collect()
    };
    clear(context, lapsed).await?;
    let steered = &context.state().steered;
    let oldest = steered.pods.values().map(|(_, made)| *made).min();
    Ok(oldest.map(|made| lapses(made, steered.last_hit).saturating_duration_since(now)))
}

pub(super) async fn clear_all(context: &Context) -> Result<()> {
    let all = context.state().steered.pods.iter().map(|(id, (node, _))| (id.clone(), node.clone())).collect();
    clear(context, all).await
}

async fn clear(context: &Context, nominations: Vec<(PodId, Text)>) -> Result<()> {
    let clears: Vec<_> = nominations.iter().map(|(id, node)| clear_one(context, id, node)).collect();
    let outcomes: Vec<_> = stream::iter(clears).buffer_unordered(WRITES_AT_ONCE).collect().await;
    outcomes.into_iter().collect()
}

async fn clear_one(context: &Context, id: &PodId, node: &str) -> Result<()> {
    withdraw(&context.api, id, node).await?;
    context.state().steered.pods.remove(id);
    Ok(())
}

/// Clears the pod's nomination, if it is still to `node`.
pub(crate) async fn withdraw(api: &Requests, id: &PodId, node: &str) -> Result<()> {
    let is_ours = |pod: &slim::Pod| pod.status.nominated_node_name == node && pod.spec.node_name.is_empty();
    while let Some(pod) = found(api.get(&pod_path(id)).await)?.filter(is_ours) {
        match write(api, id, &pod.resource_version().unwrap_or_default(), None).await {
            Ok(()) => break,
            Err(error) if error.is_stale() => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

async fn write(api: &Requests, id: &PodId, version: &str, node: Option<&str>) -> Result<()> {
    let patch = json!({"metadata": {"resourceVersion": version}, "status": {"nominatedNodeName": node}});
    // The watch brings the result: nothing depends on seeing it sooner.
    api.patch::<serde::de::IgnoredAny>(&format!("{}/status?fieldManager={NOMINATOR}", pod_path(id)), &patch)
        .await
        .map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::tests::{index, pod};

    #[test]
    fn beside_spread_pods_the_smallest_of_many_are_not_steered_unless_they_need_devices() {
        let steered = |small: usize, spreads: &[serde_json::Value]| {
            let mut index = index();
            let kinds = [(20, json!({"cpu": 8})), (small, json!({"cpu": "100m"})), (1, json!({"a.io/gpu": 1}))];
            let requests = kinds.into_iter().flat_map(|(count, requests)| vec![requests; count]);
            let seat = |(number, requests): (usize, _)| {
                let containers = [json!({"resources": {"requests": requests}})];
                let spec = json!({"containers": containers, "topologySpreadConstraints": spreads});
                index.apply(pod(&number.to_string(), json!({"spec": spec})));
                Seat { pod: index.pod(&PodId::new("default", number.to_string())).unwrap().clone(), node: "n".into() }
            };
            let mut seats = requests.enumerate().map(seat).collect();
            skip_the_smallest(&mut seats);
            seats.len()
        };
        let spread = [json!({"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"})];
        assert_eq!(steered(100, &spread), 21);
        assert_eq!(steered(100, &[]), 121, "with no spread, the plan comes true in one round");
        assert_eq!(steered(50, &spread), 71, "they are few");
        assert_eq!(steered(400, &spread), 421, "they ask for over a tenth");
    }

    #[test]
    fn in_a_large_backlog_only_the_largest_pods_that_need_devices_are_steered() {
        let mut index = index();
        let gpu = |cpu| json!({"cpu": cpu, "nvidia.com/gpu": 1});
        let seats = [("plain", json!({"cpu": 64})), ("small", gpu(1)), ("large", gpu(8))].map(|(name, requests)| {
            index.apply(pod(name, json!({"spec": {"containers": [{"resources": {"requests": requests}}]}})));
            Seat { pod: index.pod(&PodId::new("default", name)).unwrap().clone(), node: "n".into() }
        });
        for (most, expected) in [(3, &["plain", "small", "large"][..]), (2, &["large", "small"]), (1, &["large"])] {
            let mut seats = seats.to_vec();
            spare_the_scheduler(&mut seats, MOST_STRAIN / most);
            assert_eq!(Vec::from_iter(seats.iter().map(|seat| &*seat.pod.pod.id.name)), expected);
        }
    }

    #[test]
    fn a_nomination_outlasts_half_a_minute_only_while_the_scheduler_makes_progress() {
        let made = Instant::now();
        let lifetime = |hit: Option<u64>| (lapses(made, hit.map(|s| made + Duration::from_secs(s))) - made).as_secs();
        assert_eq!([None, Some(5), Some(40), Some(500)].map(lifetime), [30, 30, 50, 120]);
    }
}

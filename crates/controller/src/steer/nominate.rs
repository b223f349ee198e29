//! Pointing pods at nodes through `status.nominatedNodeName`, and taking the hint back.

use std::time::Duration;

use futures::{StreamExt, stream};
use kube::ResourceExt;
use prometheus::IntCounterVec;
use rustc_hash::FxHashMap;
use serde_json::json;
use tenon_api::slim;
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

    #[test]
    fn a_nomination_outlasts_half_a_minute_only_while_the_scheduler_makes_progress() {
        let made = Instant::now();
        let lifetime = |hit: Option<u64>| (lapses(made, hit.map(|s| made + Duration::from_secs(s))) - made).as_secs();
        assert_eq!([None, Some(5), Some(40), Some(500)].map(lifetime), [30, 30, 50, 120]);
    }
}

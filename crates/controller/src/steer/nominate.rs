//! Pointing pods at nodes through `status.nominatedNodeName`, and taking the hint back.

use std::time::Duration;

use futures::{StreamExt, stream};
use kube::ResourceExt;
use kube::core::PartialObjectMeta;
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

/// The field manager of a nomination, which tells it from the scheduler's own even after a crash.
const NOMINATOR: &str = "tenon";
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

/// Whether nobody else has written the pod's nomination, as the scheduler does for a preemption.
pub(crate) fn is_nominator_of(pod: &impl ResourceExt) -> bool {
    let mut writers = pod.managed_fields().iter().filter(|entry| {
        entry.fields_v1.as_ref().is_some_and(|fields| fields.0.pointer("/f:status/f:nominatedNodeName").is_some())
    });
    writers.all(|entry| entry.manager.as_deref() == Some(NOMINATOR))
}

/// Takes charge of the nominations that an earlier process left.
pub(super) async fn adopt(context: &Context) -> Result<()> {
    let nominated: Vec<_> = {
        let index = &context.state().index;
        let waiting = index.unbound().filter(|pod| pod.wants_node());
        waiting.filter_map(|pod| Some((pod.pod.id.clone(), pod.nominated.clone()?, index.is_demand(pod)))).collect()
    };
    let checks: Vec<_> =
        nominated.iter().map(|(id, node, is_demand)| adopt_one(context, id, node, *is_demand)).collect();
    let outcomes: Vec<_> = stream::iter(checks).buffer_unordered(WRITES_AT_ONCE).collect().await;
    outcomes.into_iter().collect()
}

async fn adopt_one(context: &Context, id: &PodId, node: &Text, is_demand: bool) -> Result<()> {
    // One that a later plan dealt to another node looks like a preemption, and the index keeps no field managers.
    if !is_demand {
        let pod = found(context.api.get::<PartialObjectMeta<slim::Pod>>(&pod_path(id)).await)?;
        if !pod.as_ref().is_some_and(is_nominator_of) {
            return Ok(());
        }
        let mut state = context.state();
        state.index.note_nomination(id, node);
        state.replan();
    }
    context.state().steered.pods.entry(id.clone()).or_insert((node.clone(), Instant::now()));
    Ok(())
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
    use crate::index::tests::{node, pod};
    use crate::script::Script;

    #[tokio::test]
    async fn a_nomination_to_an_open_node_is_adopted_unless_the_scheduler_made_it() {
        for (manager, is_adopted) in [(NOMINATOR, true), ("kube-scheduler", false)] {
            let written = json!([{"manager": manager, "fieldsV1": {"f:status": {"f:nominatedNodeName": {}}}}]);
            let read = ("GET /api/v1/namespaces/default/pods/a", 200, json!({"metadata": {"managedFields": written}}));
            let (script, id) = (Script::new([read]), PodId::new("default", "a"));
            script.context.observe(node("n", json!({})));
            script.context.observe(pod("a", json!({"status": {"nominatedNodeName": "n"}})));
            adopt(&script.context).await.unwrap();
            let state = script.context.state();
            assert_eq!(state.steered.contains(&id), is_adopted);
            assert_eq!(state.index.is_demand(state.index.pod(&id).unwrap()), is_adopted);
        }
    }

    #[test]
    fn a_nomination_outlasts_half_a_minute_only_while_the_scheduler_makes_progress() {
        let made = Instant::now();
        let lifetime = |hit: Option<u64>| (lapses(made, hit.map(|s| made + Duration::from_secs(s))) - made).as_secs();
        assert_eq!([None, Some(5), Some(40), Some(500)].map(lifetime), [30, 30, 50, 120]);
    }
}

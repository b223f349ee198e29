//! Telling pods why they wait.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use k8s_openapi::api::core::v1 as core;
use tenon_model::{Pod, PodId, WhyNot};

use super::trials::Finding;
use crate::context::Context;
use crate::events::Subject;
use crate::index::Workload;
use crate::requests::pod_path;

pub(super) const MUTE: Duration = Duration::from_mins(5);
/// Planning waits for the quotes, so they are few and brief.
const MOST_QUOTES: usize = 20;
const QUOTE_DEADLINE: Duration = Duration::from_secs(2);
const LONGEST_QUOTE: usize = 600;

/// The reason, and what would mend the nearest miss.
pub(super) fn with_remedy(why: &WhyNot) -> String {
    match why {
        WhyNot::Pools(verdicts) if !verdicts.is_empty() => {
            format!("{why}. To use pool {}: {}", verdicts[0].pool, verdicts[0].obstacle.remedy())
        }
        _ => why.to_string(),
    }
}

pub(super) async fn report(context: &Context, findings: &[(Pod, Finding)]) {
    let examples: BTreeMap<_, _> = findings.iter().map(|(pod, _)| (Workload::of(pod), pod)).collect();
    let quotes = join_all(examples.values().take(MOST_QUOTES).map(|pod| quote(context, &pod.id))).await;
    let mut state = context.state();
    for (pod, said) in examples.values().zip(quotes).filter_map(|(pod, said)| Some((pod, said?))) {
        state.index.backoffs_mut().quote(pod, said);
    }
    for (pod, finding) in findings {
        let said = state.index.backoffs().of(pod).and_then(|backoff| backoff.scheduler.as_ref());
        let said = said.map(|said| format!(". The scheduler last said: {said}")).unwrap_or_default();
        let (kind, message) = match finding {
            Finding::BoughtAgain => ("new_node", format!("the node that was bought for the pod did not take it{said}")),
            Finding::Refused { node, shunned } => {
                let next = if *shunned { "so it is no longer counted on" } else { "and no other is bought beside it" };
                ("open_node", format!("node {node} seems to have room but has not taken the pod, {next}{said}"))
            }
            Finding::Late { node } => {
                ("late_node", format!("the pod waits for {node}, which is still not ready: see its NodeClaim"))
            }
        };
        context.metrics.missed_placements.with_label_values(&[kind]).inc();
        let Some(record) = state.index.pod(&pod.id) else { continue };
        let event = Subject::pod(&pod.id, &record.uid).warning("PlacementMissed", &message);
        if context.events.publish(event.muted_for(MUTE)) {
            tracing::warn!(pod = %pod.id, why = message, "a pod has not got the node that was planned for it");
        }
    }
}

/// The scheduler's own words, which are too long to keep for every pod.
async fn quote(context: &Context, id: &PodId) -> Option<String> {
    let pod: core::Pod = tokio::time::timeout(QUOTE_DEADLINE, context.api.get(&pod_path(id))).await.ok()?.ok()?;
    let said = pod.status?.conditions?.into_iter().find(|condition| condition.type_ == "PodScheduled")?.message?;
    Some(said[..said.floor_char_boundary(LONGEST_QUOTE)].into())
}

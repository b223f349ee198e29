//! What time and edits do to a claim: it expires, drifts, and settles enough to be consolidated.

mod agenda;
mod protection;
mod quiet;

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use tenon_api::conditions::{CONSOLIDATABLE, DRIFTED};
use tenon_api::{Conditioned, NodeClaim, Verdict};
use tenon_model::Text;

pub(crate) use self::agenda::Agenda;
pub(crate) use self::quiet::{POD_EVENT_DELAY, consolidate_after, record_spacing};
use crate::clock::{left_of_stamp, since};
use crate::context::Context;
use crate::drift::{self, Finding};
use crate::error::Result;
use crate::objects::is_deleted;
use crate::queue::{Next, Worker};

/// An edit of a pool touches every claim, which must leave most of the request rate to launches.
const WRITES_AT_ONCE: usize = 4;
const RETRY: Duration = Duration::from_secs(5);
/// Timers stand still while a machine is suspended, and the time of day does not.
const LONGEST_SLEEP: Duration = Duration::from_mins(1);

pub(crate) struct Upkeep(pub Arc<Context>);

impl Worker for Upkeep {
    async fn step(&mut self) -> Result<Next> {
        let context = &*self.0;
        let due = context.state().agenda.take_due(context.clock.now());
        let visits: Vec<_> = due.iter().map(|name| visit(context, name)).collect();
        let expired: Vec<bool> = stream::iter(visits).buffer_unordered(WRITES_AT_ONCE).collect().await;
        let state = &mut context.state();
        // Only now, so that nodes that were bought together are replaced by one plan.
        if expired.contains(&true) {
            state.replan_at_once();
        }
        let wait = state.agenda.first().map(|first| since(context.clock.now(), first));
        Ok(wait.map_or(Next::WhenWoken, |wait| Next::After(wait.min(LONGEST_SLEEP))))
    }
}

/// Whether the claim has just expired.
async fn visit(context: &Context, name: &Text) -> bool {
    // Most visits write nothing, and thousands of those would keep other tasks waiting.
    tokio::task::consume_budget().await;
    let claim = context.state().index.claim(name).cloned();
    let Some(claim) = claim.filter(|claim| claim.metadata.creation_timestamp.is_some() && !is_deleted(&**claim)) else {
        return false;
    };
    let now = context.clock.now();
    let life_left =
        claim.spec.expire_after.get().map(|life| left_of_stamp(claim.metadata.creation_timestamp.as_ref(), life, now));
    let expires = life_left == Some(None);
    let outcome =
        if expires { expire(context, &claim).await.map(|()| None) } else { refresh(context, &claim, now).await };
    let wait = outcome.unwrap_or_else(|error| {
        if !error.is_stale() {
            tracing::error!(claim = &**name, %error, "could not bring a claim up to date, and will try again");
        }
        Some(RETRY)
    });
    if let Some(wait) = wait.into_iter().chain(life_left.flatten()).min() {
        context.state().revisit(name, wait);
    }
    expires
}

async fn expire(context: &Context, claim: &NodeClaim) -> Result<()> {
    context.delete_claim(claim, "expired").await?;
    context.state().replan().arrive(tokio::time::Instant::now());
    Ok(())
}

/// Writes what has changed in one request. Returns how long it is until time alone changes something.
async fn refresh(context: &Context, claim: &NodeClaim, now: Timestamp) -> Result<Option<Duration>> {
    let (drifted, quiet, events) = {
        let state = context.state();
        let (index, node) = (&state.index, state.node_of(claim).map(|node| node.name_any()));
        let class = state.class_drift.get(&*claim.name_any()).cloned().unwrap_or(Finding::Unknown);
        let seen = node.as_deref().and_then(|node| state.pod_events.get(node)).copied();
        let pods = node.iter().flat_map(|node| index.pods_on(node));
        (
            drift::amendment(index, claim, drift::catalog(index, claim, now), class),
            quiet::judge(claim, consolidate_after(index, claim), seen, now),
            pods.filter_map(|pod| protection::event(pod, now)).collect::<Vec<_>>(),
        )
    };
    let waits = events.iter().map(|(_, lasts)| *lasts).chain([quiet.changes_in, drift::too_young_for(claim, now)]);
    let wait = waits.flatten().min();
    for (event, _) in events {
        context.events.publish(event);
    }
    if drifted.is_some() || quiet.record.is_some() || quiet.consolidatable != claim.is_true(CONSOLIDATABLE) {
        let edit = |claim: &mut NodeClaim| {
            if let Some(verdict) = drifted {
                claim.amend_condition(DRIFTED, verdict, now);
            }
            if let Some(time) = quiet.record {
                claim.status.get_or_insert_default().last_pod_event_time = Some(Time(time));
            }
            claim.amend_condition(CONSOLIDATABLE, quiet.consolidatable.then_some(Verdict::TRUE), now);
        };
        context.edit_status(claim, edit).await?;
    }
    Ok(wait)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::{NOW, claim, deleted};
    use crate::script::{Script, refusal};

    const DELETE: &str = "DELETE /apis/karpenter.sh/v1/nodeclaims/web-x";

    fn aged(seconds: u64, expire_after: &str) -> NodeClaim {
        let mut claim = claim(&[tenon_api::conditions::LAUNCHED]);
        claim.metadata.creation_timestamp = Some(Time(NOW - Duration::from_secs(seconds)));
        claim.spec.expire_after = expire_after.parse().unwrap();
        claim
    }

    /// The seconds until the claim's next visit.
    async fn play(script: &Script, claim: NodeClaim) -> Option<u64> {
        script.context.observe(claim);
        Upkeep(script.context.clone()).step().await.unwrap();
        script.assert_played();
        script.context.state().agenda.first().map(|first| since(NOW, first).as_secs())
    }

    #[tokio::test]
    async fn a_claim_is_next_looked_at_when_it_expires_or_is_an_hour_old() {
        for (claim, expected) in
            [(aged(7200, "3h"), Some(3601)), (aged(600, "3h"), Some(3001)), (aged(7200, "Never"), None)]
        {
            assert_eq!(play(&Script::new([]), claim).await, expected);
        }
        assert_eq!(play(&Script::new([]), deleted(aged(7200, "1h"))).await, None);
    }

    #[tokio::test]
    async fn an_expired_claim_is_deleted_and_a_failure_is_tried_again() {
        let script = Script::new([(DELETE, 200, json!({"kind": "Status"}))]);
        assert_eq!(play(&script, aged(7200, "1h")).await, None);
        assert!(script.context.state().batch.is_some());
        assert_eq!(play(&Script::new([refusal(DELETE, 500)]), aged(7200, "1h")).await, Some(RETRY.as_secs()));
    }

    #[tokio::test]
    async fn the_providers_finding_is_written() {
        let script = Script::new([("PATCH /apis/karpenter.sh/v1/nodeclaims/web-x/status", 200, json!(claim(&[])))]);
        script.context.state().class_drift.insert("web-x".into(), Finding::Differs("AMIDrift", String::new()));
        play(&script, aged(0, "Never")).await;
    }
}

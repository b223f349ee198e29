//! Acting on the cloud's notices. Deleting the claim has its node tainted and drained, and its pods planned for.

use futures::{FutureExt, StreamExt, stream};
use kube::ResourceExt;
use tenon_api::NodeClaim;
use tenon_cloud::{Notice, Notices, OfferingId, Threat};
use tenon_model::labels::{CAPACITY_TYPE, INSTANCE_TYPE, ZONE};

use crate::context::Context;
use crate::error::Result;
use crate::events::Subject;
use crate::lifecycle::end_grace;
use crate::objects::{is_deleted, label};
use crate::observe::offer_changed;

/// Runs until it is dropped.
pub(crate) async fn listen(context: &Context) {
    let (notices, mut given) = Notices::channel();
    let act = stream::poll_fn(|task| given.poll_recv(task))
        .for_each_concurrent(None, |(notice, receipt)| async move {
            match heed(context, &notice).await {
                Ok(ours) => drop(receipt.send(ours)),
                Err(error) => tracing::error!(machine = notice.machine, %error, "could not act on a notice"),
            }
        })
        .boxed();
    // The clone keeps the channel open for a provider that has nothing to announce.
    tokio::join!(context.cloud.announce(notices.clone()), act);
}

/// Whether the machine is a claim's. A notice may be given any number of times.
pub(crate) async fn heed(context: &Context, notice: &Notice) -> Result<bool> {
    let (claim, node) = {
        let state = context.state();
        let is_its = |id: &str| id.rsplit('/').next() == Some(&*notice.machine);
        let Some(claim) = state.index.claims().find(|claim| claim.provider_id().is_some_and(is_its)) else {
            return Ok(false);
        };
        (claim.clone(), state.node_of(claim).cloned())
    };
    let leaving = is_deleted(&*claim);
    // The cloud also announces the terminations that Tenon asked for.
    if !(leaving && notice.threat == Threat::Ending) {
        for subject in node.as_deref().map(Subject::of).into_iter().chain([Subject::of(&*claim)]) {
            context.events.publish(match notice.threat {
                Threat::Advisory => subject.normal(notice.reason, &notice.message),
                _ => subject.warning(notice.reason, &notice.message),
            });
        }
    }
    match notice.threat {
        Threat::Advisory => return Ok(true),
        Threat::Ending => {}
        Threat::Reclaimed => set_aside(context, &claim),
        Threat::Broken => end_grace(context, &claim).await?,
    }
    if !leaving {
        context.delete_claim(&claim, notice.kind).await?;
        let state = &mut context.state();
        if node.is_none_or(|node| state.index.pods_on(&node.name_any()).any(|pod| pod.is_reschedulable())) {
            state.replan_at_once();
        }
    }
    Ok(true)
}

/// The index is told at once, or the replacement could be planned on the very offering that is being taken back.
fn set_aside(context: &Context, claim: &NodeClaim) {
    let [instance_type, zone, capacity_type] = [INSTANCE_TYPE, ZONE, CAPACITY_TYPE].map(|key| label(claim, key).into());
    context.cloud.set_aside(OfferingId { instance_type, zone, capacity_type });
    let state = &mut context.state();
    let change = state.index.set_sold_out(context.cloud.sold_out().borrow().clone());
    offer_changed(state, &change);
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;
    use tenon_api::keys;
    use tokio::time::Instant;

    use super::*;
    use crate::BatchWindow;
    use crate::fixtures::{NOW, claim, deleted};
    use crate::script::{Exchange, Script, refusal};

    const DELETE: &str = "DELETE /apis/karpenter.sh/v1/nodeclaims/web-x";

    fn spot(version: u32) -> NodeClaim {
        let mut claim = claim(&[]);
        let labels = [(INSTANCE_TYPE, "small"), (ZONE, "a"), (CAPACITY_TYPE, "spot")];
        claim.labels_mut().extend(labels.map(|(key, value)| (key.into(), value.into())));
        claim.metadata.resource_version = Some(version.to_string());
        claim
    }

    fn cluster(exchanges: impl IntoIterator<Item = Exchange>) -> Script {
        let script = Script::new(exchanges);
        script.context.observe(spot(1));
        script
    }

    fn notice(machine: &str, threat: Threat) -> Notice {
        Notice { machine: machine.into(), threat, reason: "Reason", message: String::new(), kind: "kind" }
    }

    fn set_aside(script: &Script) -> Vec<String> {
        script.context.cloud.sold_out().borrow().iter().map(OfferingId::to_string).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn a_reclaimed_machine_is_deleted_once_and_replaced_from_another_offering_without_a_batch() {
        let script = cluster([(DELETE, 200, json!(deleted(spot(2))))]);
        for _ in 0..2 {
            assert!(heed(&script.context, &notice("n", Threat::Reclaimed)).await.unwrap());
        }
        assert_eq!(set_aside(&script), ["spot small in a"]);
        let window = BatchWindow { idle: Some(Duration::from_secs(10)), max: None };
        let closes = script.context.state().batch.unwrap().closes(window, true);
        assert!(closes - Instant::now() < Duration::from_millis(100));
        script.assert_played();
    }

    #[tokio::test]
    async fn only_a_broken_machine_loses_its_grace() {
        let mut forced = spot(2);
        forced.annotations_mut().insert(keys::TERMINATION_TIMESTAMP.into(), NOW.to_string());
        let patch = ("PATCH /apis/karpenter.sh/v1/nodeclaims/web-x", 200, json!(forced));
        forced.metadata.resource_version = Some("3".into());
        let delete = (DELETE, 200, json!(deleted(forced)));
        for (threat, exchanges) in [(Threat::Broken, vec![patch, delete.clone()]), (Threat::Ending, vec![delete])] {
            let script = cluster(exchanges);
            for _ in 0..2 {
                assert!(heed(&script.context, &notice("n", threat)).await.unwrap());
            }
            assert_eq!(set_aside(&script), [""; 0]);
            script.assert_played();
        }
    }

    #[tokio::test]
    async fn advice_and_notices_about_other_machines_change_nothing() {
        let script = cluster([]);
        assert!(heed(&script.context, &notice("n", Threat::Advisory)).await.unwrap());
        for other in ["", "m", "/n", "kwok://n"] {
            assert!(!heed(&script.context, &notice(other, Threat::Reclaimed)).await.unwrap(), "{other}");
        }
        assert_eq!(set_aside(&script), [""; 0]);
        script.assert_played();
    }

    #[tokio::test]
    async fn a_notice_whose_deletion_fails_is_not_acknowledged() {
        let script = cluster([refusal(DELETE, 500)]);
        assert!(heed(&script.context, &notice("n", Threat::Ending)).await.is_err());
        script.assert_played();
    }
}

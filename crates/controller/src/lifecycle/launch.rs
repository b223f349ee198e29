//! Writing a planned claim, and buying its machine.

use std::collections::BTreeMap;
use std::time::Duration;

use kube::ResourceExt;
use serde_json::json;
use tenon_api::conditions::LAUNCHED;
use tenon_api::{Conditioned, NodeClaim, Verdict, keys};
use tenon_cloud::{CloudError, Machine};
use tenon_model::labels::{CAPACITY_TYPE, INSTANCE_TYPE, ZONE};
use tokio::time::Instant;

use crate::clock::left_of_stamp;
use crate::context::Context;
use crate::error::{Result, found};
use crate::events::Subject;
use crate::objects::is_guarded;
use crate::pace::Backoff;
use crate::provision::price_annotations;
use crate::published::note_failure;
use crate::queue::Next;
use crate::requests::{CLAIMS, claim_path};

const RETRY: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(60) };
/// When a refusal sets no offering aside, the next plan may make the same claim, and must not do so at once.
const FUTILE_PAUSE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Attempts {
    /// A create was sent and not answered, so the claim may exist.
    unanswered: bool,
    /// Bought, but not yet written on the claim.
    machine: Option<Machine>,
    failures: u32,
    retry_at: Option<Instant>,
}

impl Attempts {
    /// The machine that this process bought, which the cloud may be slow to list.
    pub fn bought(&self) -> Option<&str> {
        self.machine.as_ref().map(|machine| &*machine.provider_id)
    }

    /// Until the outcome is known the claim stays in the index, where it holds its pods and counts against limits.
    pub async fn create(&mut self, context: &Context, claim: &NodeClaim) -> Result<Next> {
        let name = claim.name_any();
        let stored = match context.api.post::<NodeClaim>(CLAIMS, claim).await {
            Ok(stored) => stored,
            Err(error) if !error.had_no_effect() || error.code() == Some(429) => {
                self.unanswered = true;
                return Err(error);
            }
            Err(error) => {
                let may_exist = self.unanswered || error.code() == Some(409);
                let stored = if may_exist { found(context.api.get(&claim_path(&name)).await)? } else { None };
                let Some(stored) = stored else {
                    tracing::error!(claim = name, %error, "could not create a NodeClaim");
                    note_failure(context, claim, "FailedCreate", &error);
                    // No plan is asked for: the periodic one tries again, whereas one at once would spin.
                    let mut state = context.state();
                    state.changed |= state.index.forget_claim(&name).plan;
                    if let Some(pool) = claim.pool().and_then(|pool| state.index.node_pool(pool)) {
                        let message = error.to_string().replace(&name, "a new claim");
                        context.events.publish(Subject::of(&**pool).warning("FailedCreate", message));
                    }
                    return Ok(Next::WhenWoken);
                };
                stored
            }
        };
        let relaxed = claim.annotations().get(keys::MIN_VALUES_RELAXED).map_or("false", String::as_str);
        let series = ["provisioned", claim.pool().unwrap_or_default(), relaxed];
        context.metrics.claims_created.with_label_values(&series).inc();
        context.observe(stored);
        // The index disbelieves a reply that is older than its list, as all are after a restore until it lists again.
        let is_believed = context.state().index.claim(&name).is_none_or(|held| held.resource_version().is_some());
        Ok(if is_believed { Next::Now } else { Next::After(Duration::from_secs(1)) })
    }

    pub async fn launch(&mut self, context: &Context, claim: &NodeClaim) -> Result<Next> {
        if !is_guarded(claim) {
            let finalizers = [claim.finalizers(), &[keys::FINALIZER.into()]].concat();
            context.patch(claim, json!({"metadata": {"finalizers": finalizers}})).await?;
            return Ok(Next::Now);
        }
        if let Some(machine) = &self.machine {
            record(context, claim, machine).await?;
            return Ok(Next::Now);
        }
        if let Some(retry_at) = self.retry_at {
            let created = claim.metadata.creation_timestamp.as_ref();
            let Some(time_left) = left_of_stamp(created, context.settings.launch_timeout, context.clock.now()) else {
                super::register::note_outcome(context, claim, Some("LaunchFailed"));
                let last_error = claim.condition(LAUNCHED).map_or("", |condition| &condition.message);
                note_failure(context, claim, "LaunchFailed", last_error);
                context.delete_claim(claim, "launch_timeout").await?;
                return Ok(Next::WhenWoken);
            };
            if retry_at > Instant::now() {
                return Ok(Next::After(time_left.min(retry_at - Instant::now())));
            }
        }
        let choices = context.state().index.choices(claim);
        match context.cloud.launch(claim, &choices).await {
            Ok(machine) => self.machine = Some(machine),
            Err(error @ (CloudError::SoldOut { .. } | CloudError::ClassNotReady(_))) => {
                let (event, reason) = match error {
                    CloudError::SoldOut { .. } => ("InsufficientCapacityError", "insufficient_capacity"),
                    _ => ("NodeClassNotReady", "nodeclass_not_ready"),
                };
                tracing::warn!(claim = claim.name_any(), %error, "no machine can be had for a claim");
                context.events.publish(Subject::of(claim).warning(event, error.to_string()));
                note_failure(context, claim, event, &error);
                if !matches!(&error, CloudError::SoldOut { offerings, .. } if !offerings.is_empty()) {
                    tokio::time::sleep(FUTILE_PAUSE).await;
                }
                context.delete_claim(claim, reason).await?;
                return Ok(Next::WhenWoken);
            }
            Err(error) => {
                tracing::error!(claim = claim.name_any(), %error, "a launch failed");
                self.failures += 1;
                self.retry_at = Some(Instant::now() + RETRY.after(self.failures));
                // The provider may have noted its attempt on the claim.
                let claim: NodeClaim = context.api.get(&claim_path(&claim.name_any())).await?;
                let verdict = Verdict::unknown_because(error.reason(), error.to_string());
                context.set_condition(&claim, LAUNCHED, verdict).await?;
            }
        }
        Ok(Next::Now)
    }
}

/// Labels go first: once the status says that it is launched, nothing looks at the machine again.
async fn record(context: &Context, claim: &NodeClaim, machine: &Machine) -> Result<()> {
    let label = |key| machine.labels.get(key).map_or("", |value| &**value);
    let (instance_type, zone, capacity_type) = (label(INSTANCE_TYPE), label(ZONE), label(CAPACITY_TYPE));
    let bought = {
        let index = &context.state().index;
        let overlaid = |choice| index.catalogs().overlaid(claim.pool().unwrap_or_default(), choice);
        index
            .bought(claim, instance_type, zone, capacity_type)
            .as_ref()
            .map(|choice| (choice.clone(), overlaid(choice)))
    };

    let mut labels = machine.labels.clone();
    let mut annotations: BTreeMap<&str, Option<String>> = BTreeMap::new();
    let new = machine.annotations.iter().filter(|(key, _)| !claim.annotations().contains_key(&***key));
    annotations.extend(new.map(|(key, value)| (&**key, Some(value.to_string()))));
    let (mut capacity, mut allocatable) = (machine.capacity.clone(), machine.allocatable.clone());
    if let Some((choice, overlaid)) = &bought {
        // The machine's own word stands: by now the offering may draw on another reservation, say.
        labels = choice.instance_type.labels_with(choice.offering()).into_iter().chain(labels).collect();
        annotations.extend(price_annotations(choice, *overlaid));
        // What mutators add is unknown to the cloud, but the plan counted on it.
        for (own, mutated) in
            [(&mut capacity, &choice.instance_type.capacity), (&mut allocatable, &choice.instance_type.allocatable)]
        {
            mutated.iter().for_each(|(name, amount)| own.set(name.clone(), amount));
        }
    }
    labels.retain(|key, _| !claim.labels().contains_key(&**key));
    annotations.retain(|key, value| claim.annotations().get(*key) != value.as_ref());
    let claim = if labels.is_empty() && annotations.is_empty() {
        claim.clone()
    } else {
        context.patch(claim, json!({"metadata": {"labels": labels, "annotations": annotations}})).await?
    };

    let now = context.clock.now();
    let launched = |claim: &mut NodeClaim| {
        let status = claim.status.get_or_insert_default();
        status.provider_id = Some(machine.provider_id.clone());
        status.image_id = machine.image_id.clone();
        (status.capacity.0, status.allocatable.0) = (capacity, allocatable);
        claim.set_condition(LAUNCHED, Verdict::TRUE, now);
        super::register::mark_node_missing(claim, now);
    };
    context.edit_status(&claim, launched).await?;
    let price = bought.map(|(choice, _)| choice.offering().price);
    let id = &machine.provider_id;
    tracing::info!(claim = claim.name_any(), provider_id = id, instance_type, zone, capacity_type, price, "launched");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::claim;
    use crate::script::{Script, refusal};

    const CREATE: &str = "POST /apis/karpenter.sh/v1/nodeclaims";

    fn planned(script: &Script) -> NodeClaim {
        let mut claim = claim(&[]);
        (claim.metadata.resource_version, claim.metadata.uid, claim.status) = (None, None, None);
        script.context.observe(claim.clone());
        claim
    }

    fn versions(script: &Script) -> Vec<Option<String>> {
        script.context.state().index.claims().map(|claim| claim.resource_version()).collect()
    }

    #[tokio::test]
    async fn a_create_whose_outcome_is_unknown_keeps_its_place_and_ends_in_one_claim() {
        let read = ("GET /apis/karpenter.sh/v1/nodeclaims/web-x", 200, json!(claim(&[])));
        let script = Script::new([refusal(CREATE, 504), refusal(CREATE, 409), read]);
        let (claim, mut attempts) = (planned(&script), Attempts::default());
        assert!(attempts.create(&script.context, &claim).await.is_err());
        assert_eq!(versions(&script), [None]);
        assert_eq!(attempts.create(&script.context, &claim).await.unwrap(), Next::Now);
        assert_eq!(versions(&script), [Some("1".into())]);
        script.assert_played();
    }

    #[tokio::test]
    async fn a_create_whose_reply_is_older_than_the_list_is_not_repeated_at_once() {
        let script = Script::new([(CREATE, 201, json!(claim(&[])))]);
        script.context.state().index.end_relist::<NodeClaim>(Some("1000"));
        let next = Attempts::default().create(&script.context, &planned(&script)).await.unwrap();
        assert_eq!((next, versions(&script)), (Next::After(Duration::from_secs(1)), vec![None]));
    }

    #[tokio::test]
    async fn a_create_that_is_refused_gives_up_its_place() {
        let script = Script::new([refusal(CREATE, 403)]);
        let claim = planned(&script);
        assert_eq!(Attempts::default().create(&script.context, &claim).await.unwrap(), Next::WhenWoken);
        assert_eq!(versions(&script), []);
        script.assert_played();
    }
}

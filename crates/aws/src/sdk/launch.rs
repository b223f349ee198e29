//! One claim, one instance. [`Attempt`] has the reasoning.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::json;
use tenon_api::NodeClaim;
use tenon_api::keys::LAUNCH_ATTEMPT;
use tenon_cloud::{CloudError, Machine, lock};
use tenon_model::{Choice, Taint};
use tokio::time::Instant;

use super::Shared;
use super::attempt::{Attempt, Step};
use super::clients::CALL_TIMEOUT;
use super::errors::{classify, code};
use super::fleet::Fleet;
use super::instance::Instance;
use super::shortage::{self, FleetError};
use super::subnets::Addresses;

/// After this long a search by tag knows all that is remembered here.
const MEMORY: Duration = Duration::from_mins(10);

pub(super) struct Launches {
    spot_taints: Vec<Taint>,
    addresses: Addresses,
    /// By claim UID.
    known: Mutex<HashMap<String, Known>>,
    /// By both clocks. A claim that is older may have been launched by another process.
    took_over: OnceLock<(Timestamp, Instant)>,
    /// Claims as old as this may have been forgotten.
    forgotten: Mutex<Timestamp>,
}

struct Known {
    attempt: Attempt<Arc<Fleet>>,
    bought: Option<Instance>,
    touched: Instant,
}

impl Launches {
    pub fn new(spot_taints: Vec<Taint>) -> Self {
        let (took_over, forgotten) = (OnceLock::new(), Mutex::new(Timestamp::MIN));
        Self { spot_taints, addresses: Addresses::default(), known: Mutex::default(), took_over, forgotten }
    }

    /// When it was first called. A standby's start would not do, as the leader goes on launching after it.
    pub fn take_over(&self) -> (Timestamp, Instant) {
        *self.took_over.get_or_init(|| (Timestamp::now(), Instant::now()))
    }

    pub async fn launch(&self, shared: &Shared, claim: &NodeClaim, choices: &[Choice]) -> Result<Machine, CloudError> {
        let uid = uid(claim)?;
        if let Some(instance) = self.with(claim, |known| known.bought.clone()) {
            return Ok(instance.machine());
        }
        if self.with(claim, |known| known.attempt.may_have_bought()) {
            let searched = Instant::now();
            if let Some(instance) = shared.instances.of_claim(uid).await? {
                return Ok(self.keep(shared, claim, instance));
            }
            if self.with(claim, |known| known.attempt.found_nothing(searched)) == Step::Wait {
                return Err(too_soon());
            }
        }
        self.record_number(shared, claim).await?;
        let (unanswered, token) =
            self.with(claim, |known| (known.attempt.unanswered.clone(), known.attempt.token(uid)));
        let fleet = match unanswered {
            Some(fleet) => fleet,
            None => Arc::new(self.prepare(shared, claim, choices).await?),
        };
        self.send(shared, claim, fleet, token).await
    }

    pub async fn find(&self, shared: &Shared, claim: &NodeClaim) -> Result<Option<Machine>, CloudError> {
        let bought = || self.with(claim, |known| known.bought.as_ref().map(|instance| instance.machine().provider_id));
        if let Some(provider_id) = claim.provider_id().map(str::to_owned).or_else(bought) {
            return Ok(shared.instances.get(&provider_id).await?.map(|instance| instance.machine()));
        }
        let searched = Instant::now();
        match shared.instances.of_claim(uid(claim)?).await? {
            None if !self.with(claim, |known| known.attempt.trusts(searched)) => Err(too_soon()),
            found => Ok(found.map(|instance| instance.machine())),
        }
    }

    pub fn forget_old(&self) {
        let mut known = lock(&self.known);
        known.retain(|_, known| known.touched.elapsed() < MEMORY);
        known.shrink_to_fit();
        let mut forgotten = lock(&self.forgotten);
        *forgotten = Timestamp::now().checked_sub(MEMORY).unwrap_or(*forgotten);
    }

    async fn prepare(&self, shared: &Shared, claim: &NodeClaim, choices: &[Choice]) -> Result<Fleet, CloudError> {
        let class = &claim.spec.node_class_ref.name;
        let mut classes = shared.resolved.subscribe();
        let settled = classes.wait_for(|all| all.get(class).is_none_or(|class| !class.profile_is_pending));
        let resolved = settled.await.ok().and_then(|all| all.get(class).cloned());
        let resolved =
            resolved.ok_or_else(|| CloudError::ClassNotReady(format!("EC2NodeClass {class} is not Ready")))?;
        let (fleet, templates) = Fleet::new(resolved, claim, choices, &self.spot_taints, &self.addresses)?;
        let made = join_all(templates.iter().map(|template| shared.templates.ensure(template))).await;
        made.into_iter().collect::<Result<(), _>>().map_err(CloudError::not_of_the_machine)?;
        Ok(fleet)
    }

    async fn send(
        &self,
        shared: &Shared,
        claim: &NodeClaim,
        fleet: Arc<Fleet>,
        token: String,
    ) -> Result<Machine, CloudError> {
        let unsure_before =
            self.with(claim, |known| known.attempt.sending(fleet.clone(), Instant::now() + CALL_TIMEOUT));
        let spent = || {
            self.with(claim, |known| known.attempt.token_was_spent(Instant::now()));
            too_soon()
        };
        let reply = match fleet.request.clone().client_token(token).send_with(&shared.clients.ec2).await {
            Ok(reply) => reply,
            Err(error) if code(&error) == Some("IdempotentParameterMismatch") => return Err(spent()),
            Err(error) => {
                let error = match FleetError::of_call(&error).filter(FleetError::concerns_launches) {
                    Some(failure) => shortage::judge(shared, &self.addresses, &fleet, &[failure]),
                    None => classify(error).not_of_the_machine(),
                };
                self.with(claim, |Known { attempt, .. }| match error {
                    CloudError::UnknownOutcome(_) => {}
                    // Another request follows at once, and EC2 may have noted the token.
                    CloudError::SoldOut { .. } | CloudError::Transient(_) if unsure_before.is_none() => {
                        attempt.bought_nothing();
                    }
                    _ => attempt.refused(unsure_before, matches!(error, CloudError::Throttled(_))),
                });
                return Err(error);
            }
        };
        if let Some(launched) = reply.instances().iter().find(|launched| !launched.instance_ids().is_empty()) {
            // A reply that fits nothing that was asked for is settled by the search.
            let (instance, pool) = fleet.bought(launched).ok_or_else(spent)?;
            self.addresses.take(&pool.subnet, &pool.choice);
            return Ok(self.keep(shared, claim, instance));
        }
        let failures: Vec<_> = reply.errors().iter().map(FleetError::of_pool).collect();
        if failures.is_empty() || failures.iter().any(FleetError::leaves_doubt) {
            return Err(spent());
        }
        self.with(claim, |known| known.attempt.bought_nothing());
        Err(shortage::judge(shared, &self.addresses, &fleet, &failures))
    }

    async fn record_number(&self, shared: &Shared, claim: &NodeClaim) -> Result<(), CloudError> {
        let (number, recorded) = self.with(claim, |known| (known.attempt.number, known.attempt.recorded));
        if number != recorded {
            let patch =
                json!({"metadata": {"uid": claim.metadata.uid, "annotations": {LAUNCH_ATTEMPT: number.to_string()}}});
            let claims = Api::<NodeClaim>::all(shared.kube.clone());
            let patched = claims.patch(&claim.name_any(), &PatchParams::default(), &Patch::Merge(patch)).await;
            patched
                .map_err(|error| CloudError::Transient(format!("could not note the attempt on the claim: {error}")))?;
            self.with(claim, |known| known.attempt.recorded = number);
        }
        Ok(())
    }

    fn keep(&self, shared: &Shared, claim: &NodeClaim, instance: Instance) -> Machine {
        let machine = instance.machine();
        shared.instances.note_launch(instance.clone());
        self.with(claim, |known| (known.attempt.unanswered, known.bought) = (None, Some(instance)));
        machine
    }

    fn with<T>(&self, claim: &NodeClaim, edit: impl FnOnce(&mut Known) -> T) -> T {
        let mut all = lock(&self.known);
        let known = all.entry(claim.uid().unwrap_or_default()).or_insert_with(|| {
            let recorded = claim.annotations().get(LAUNCH_ATTEMPT).and_then(|number| number.parse().ok()).unwrap_or(0);
            let (since, took_over) = self.take_over();
            let inherited =
                claim.creation_timestamp().is_none_or(|created| created.0 <= since.max(*lock(&self.forgotten)));
            let attempt = Attempt::new(recorded, inherited.then_some(took_over));
            Known { attempt, bought: None, touched: Instant::now() }
        });
        known.touched = Instant::now();
        edit(known)
    }
}

fn uid(claim: &NodeClaim) -> Result<&str, CloudError> {
    claim.metadata.uid.as_deref().ok_or_else(|| CloudError::Invalid("the claim has no UID".into()))
}

fn too_soon() -> CloudError {
    CloudError::Transient("an earlier call may have launched the claim's instance, which EC2 does not show yet".into())
}

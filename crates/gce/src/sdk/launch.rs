//! Launching, finding, listing and deleting the VMs of claims. [`Once`] has the reasoning of a launch.

use std::sync::Arc;

use futures::future::try_join_all;
use google_cloud_compute_v1::model::Instance;
use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::json;
use tenon_api::NodeClaim;
use tenon_api::keys::{CHOICE, LAUNCH_ATTEMPT};
use tenon_cloud::{CloudError, Machine, OfferingId};
use tenon_model::Choice;

use super::attempt::Attempt;
use super::deletion::Deletions;
use super::errors::{GoogleError, classify};
use super::names::{Address, upstream_name, vm_name};
use super::once::{Ending, Once, Record, Sent, World};
use super::request::Order;
use super::resolve::Resolved;
use super::vm::Vm;
use super::{Shared, operation, shortage, vms};

#[derive(Default)]
pub(super) struct Launches {
    once: Once,
    deletions: Deletions,
}

impl Launches {
    pub async fn launch(&self, shared: &Shared, claim: &NodeClaim, choices: &[Choice]) -> Result<Machine, CloudError> {
        let offerings: Vec<_> = choices.iter().map(OfferingId::of).collect();
        Ok(self.once.launch(&self.world(shared, claim, choices)?, &offerings).await?.machine)
    }

    pub async fn find(&self, shared: &Shared, claim: &NodeClaim) -> Result<Option<Machine>, CloudError> {
        let vm = match claim.provider_id() {
            Some(provider_id) => vms::at(shared, provider_id).await?,
            None => self.once.find(&self.world(shared, claim, &[])?).await?,
        };
        Ok(vm.map(|vm| vm.machine))
    }

    pub async fn delete(&self, shared: &Shared, provider_id: &str) -> Result<(), CloudError> {
        self.deletions.delete(shared, provider_id).await
    }

    pub async fn list(&self, shared: &Shared) -> Result<Vec<Machine>, CloudError> {
        self.once.forget_old();
        self.deletions.forget_old();
        Ok(vms::list(shared, None).await?.into_iter().map(|vm| vm.machine).collect())
    }

    fn world<'a>(
        &'a self,
        shared: &'a Shared,
        claim: &'a NodeClaim,
        choices: &'a [Choice],
    ) -> Result<Launch<'a>, CloudError> {
        let uid = claim.metadata.uid.as_deref().ok_or_else(|| CloudError::Invalid("the claim has no UID".into()))?;
        let class = shared.resolved.borrow().get(&*claim.spec.node_class_ref.name).cloned();
        let name = vm_name(&claim.name_any(), uid);
        Ok(Launch { shared, claim, uid, name, class, choices })
    }
}

struct Launch<'a> {
    shared: &'a Shared,
    claim: &'a NodeClaim,
    uid: &'a str,
    /// The VM's.
    name: String,
    class: Option<Arc<Resolved>>,
    choices: &'a [Choice],
}

impl World for Launch<'_> {
    type Request = Instance;

    fn uid(&self) -> &str {
        self.uid
    }

    async fn record(&self) -> Result<Record, CloudError> {
        let stored = self.claims().get_opt(&self.claim.name_any()).await;
        let stored = stored.map_err(|error| CloudError::Transient(format!("could not read the claim: {error}")))?;
        let stored = stored.filter(|stored| stored.metadata.uid.as_deref() == Some(self.uid));
        let annotations = stored.as_ref().unwrap_or(self.claim).annotations();
        let note = annotations.get(LAUNCH_ATTEMPT);
        let attempt = note.and_then(|note| Attempt::parse(note));
        // Only a claim that Tenon planned is known to have been through no other hands.
        let is_fresh = note.is_none() && annotations.contains_key(CHOICE);
        let untraced = stored.is_none() || (attempt.is_none() && !is_fresh);
        let wanted = stored.filter(|stored| stored.metadata.deletion_timestamp.is_none());
        Ok(Record { attempt, untraced, version: wanted.and_then(|stored| stored.metadata.resource_version) })
    }

    async fn note(&self, record: &Record, attempt: &Attempt) -> Result<(), CloudError> {
        let metadata = json!({"resourceVersion": record.version, "annotations": {LAUNCH_ATTEMPT: attempt.to_string()}});
        let patch = Patch::Merge(json!({"metadata": metadata}));
        match self.claims().patch(&self.claim.name_any(), &PatchParams::default(), &patch).await {
            Ok(_) => Ok(()),
            Err(error) => Err(CloudError::Transient(format!("could not note the attempt on the claim: {error}"))),
        }
    }

    fn prepare(&self, offering: &OfferingId) -> Result<(Instance, Vm), CloudError> {
        let Self { shared, claim, .. } = *self;
        let class = self.class.as_deref().ok_or_else(|| {
            CloudError::ClassNotReady(format!("GCENodeClass {} is not Ready", claim.spec.node_class_ref.name))
        })?;
        let choice = self.choice(offering).ok_or_else(|| CloudError::Invalid(format!("{offering} is no choice")))?;
        let Shared { settings, spot_taints, .. } = shared;
        let address =
            Address { project: settings.project.clone(), zone: offering.zone.to_string(), name: self.name.clone() };
        let instance = Order { settings, class, claim, choice, address: &address, spot_taints }.instance()?;
        let vm = Vm::read(&instance, &offering.zone, settings);
        Ok((instance, vm))
    }

    async fn insert(&self, attempt: &Attempt, instance: Instance) -> Result<Sent, CloudError> {
        let request = self.shared.clients.instances.insert().set_project(&self.shared.settings.project);
        let request = request.set_zone(&*attempt.offering.zone).set_request_id(attempt.request_id(self.uid));
        let error = match request.set_body(instance).send().await {
            Ok(accepted) => return operation::name(accepted).map(Sent::Accepted),
            Err(error) => error,
        };
        match GoogleError::of_call(&error).map(|failure| (failure.status, self.judge(attempt, &failure))) {
            Some((..500, refusal)) => Err(refusal),
            // After a 5xx the insert may be underway, whatever reason is given.
            Some((_, shortage @ CloudError::SoldOut { .. })) => Ok(Sent::Doubtful(shortage)),
            _ => Err(classify(error).not_of_the_machine()),
        }
    }

    async fn operation(&self, attempt: &Attempt) -> Result<Option<String>, CloudError> {
        let filter = format!(r#"clientOperationId = "{}""#, attempt.request_id(self.uid));
        let operations = operation::list(self.shared, &attempt.offering.zone, &filter).await?;
        operations.into_iter().min_by_key(operation::is_done).map(operation::name).transpose()
    }

    async fn follow(&self, attempt: &Attempt, name: &str) -> Result<Ending, CloudError> {
        let Some(done) = operation::follow(self.shared, &attempt.offering.zone, name).await? else {
            return Ok(Ending::Unknown);
        };
        let failure = GoogleError::of_operation(&done);
        Ok(failure.map_or(Ending::Succeeded, |failure| Ending::Failed(self.judge(attempt, &failure))))
    }

    /// The name is the claim's alone, so the VM is too, even if it has lost its labels.
    async fn vm(&self, attempt: &Attempt) -> Result<Option<Vm>, CloudError> {
        vms::get(self.shared, &attempt.offering.zone, &self.name).await
    }

    async fn search(&self) -> Result<Option<Vm>, CloudError> {
        let names: Vec<_> = [self.name.clone()].into_iter().chain(upstream_name(&self.claim.name_any())).collect();
        let zones = vms::zones(self.shared).await;
        let found = try_join_all(zones.iter().map(|zone| self.search_zone(zone, &names))).await?;
        Ok(found.into_iter().flatten().next())
    }
}

impl Launch<'_> {
    async fn search_zone(&self, zone: &str, names: &[String]) -> Result<Option<Vm>, CloudError> {
        if let Some(insert) = operation::underway(self.shared, zone, "insert", names).await? {
            operation::follow(self.shared, zone, &insert).await?;
        }
        let found = try_join_all(names.iter().map(|name| vms::get(self.shared, zone, name))).await?;
        Ok(found.into_iter().flatten().find(|vm| vm.ours))
    }

    fn judge(&self, attempt: &Attempt, failure: &GoogleError) -> CloudError {
        shortage::judge(failure, &attempt.offering, self.choices, self.class.as_deref())
    }

    fn choice(&self, offering: &OfferingId) -> Option<&Choice> {
        self.choices.iter().find(|choice| OfferingId::of(choice) == *offering)
    }

    fn claims(&self) -> Api<NodeClaim> {
        Api::all(self.shared.kube.clone())
    }
}

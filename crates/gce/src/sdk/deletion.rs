//! Deleting VMs, with one operation at a time on each. A VM has gone only when Compute Engine no longer knows it.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use tenon_cloud::{CloudError, lock};
use tokio::time::Instant;
use uuid::Builder;

use super::errors::{GoogleError, classify};
use super::names::Address;
use super::vm::{State, Vm};
use super::{Shared, operation, vms};

const MEMORY: Duration = Duration::from_mins(10);

/// By provider ID.
#[derive(Default)]
pub(super) struct Deletions(Mutex<HashMap<String, Deletion>>);

#[derive(Clone)]
struct Deletion {
    /// A call whose reply was lost is repeated under it.
    request_id: String,
    operation: Option<String>,
    begun: Instant,
}

impl Deletions {
    pub async fn delete(&self, shared: &Shared, provider_id: &str) -> Result<(), CloudError> {
        let begun = lock(&self.0).get(provider_id).and_then(|deletion| deletion.operation.clone());
        let mut failure = None;
        if let Some((name, address)) = begun.as_ref().zip(Address::parse(provider_id)) {
            match operation::get(shared, &address.zone, name).await? {
                Some(operation) if !operation::is_done(&operation) => return Ok(()),
                ended => failure = ended.as_ref().and_then(GoogleError::of_operation),
            }
            lock(&self.0).remove(provider_id);
        }
        let vm = vms::at(shared, provider_id).await?.ok_or_else(|| CloudError::NotFound(provider_id.into()))?;
        if !vm.ours {
            return Err(CloudError::Invalid(format!(
                "{provider_id} lacks the labels or metadata of a VM launched for {}: delete it yourself if it is one",
                shared.settings.cluster_name
            )));
        }
        match failure.map(|failure| failure.classify()) {
            Some(CloudError::NotFound(why)) => Err(CloudError::Transient(why)),
            Some(error) => Err(error),
            None => self.begin(shared, vm).await,
        }
    }

    pub fn forget_old(&self) {
        lock(&self.0).retain(|_, deletion| deletion.begun.elapsed() < MEMORY);
    }

    async fn begin(&self, shared: &Shared, Vm { address, state, machine, .. }: Vm) -> Result<(), CloudError> {
        let Address { project, zone, name } = address;
        let deletion = lock(&self.0).entry(machine.provider_id.clone()).or_insert_with(Deletion::new).clone();
        // An earlier process may have asked already, or the VM is being preempted.
        let underway = match state {
            State::Stopping => operation::underway(shared, &zone, "delete", std::slice::from_ref(&name)).await?,
            _ => None,
        };
        let operation = match underway {
            Some(operation) => operation,
            None => {
                let request = shared.clients.instances.delete().set_project(project).set_zone(zone).set_instance(name);
                operation::name(request.set_request_id(&deletion.request_id).send().await.map_err(classify)?)?
            }
        };
        lock(&self.0).insert(machine.provider_id, Deletion { operation: Some(operation), ..deletion });
        Ok(())
    }
}

impl Deletion {
    fn new() -> Self {
        let request_id = Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().to_string();
        Self { request_id, operation: None, begun: Instant::now() }
    }
}

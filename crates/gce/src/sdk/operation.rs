//! Zonal operations. A call that is accepted has done nothing yet, and an operation that is done may have failed.

use std::time::Duration;

use google_cloud_compute_v1::model::Operation;
use google_cloud_compute_v1::model::operation::Status;
use google_cloud_gax::options::RequestOptionsBuilder;
use google_cloud_gax::paginator::ItemPaginator;
use tenon_cloud::CloudError;
use tokio::time::{Instant, sleep_until};

use super::Shared;
use super::errors::{classify, found};
use super::resolve::last_part;

/// Compute Engine holds a wait for up to two minutes.
const WAIT_TIMEOUT: Duration = Duration::from_secs(140);
/// It may also answer at once.
const LEAST_WAIT: Duration = Duration::from_secs(1);

pub(super) fn is_done(operation: &Operation) -> bool {
    operation.status == Some(Status::Done)
}

/// The name of the VM that it acts on.
pub(super) fn target(operation: &Operation) -> Option<&str> {
    operation.target_link.as_deref().filter(|link| link.contains("/instances/")).map(last_part)
}

/// The name of the operation with which a call was answered.
pub(super) fn name(operation: Operation) -> Result<String, CloudError> {
    operation.name.ok_or_else(|| CloudError::UnknownOutcome("the reply names no operation".into()))
}

/// `None` if Compute Engine does not know it.
pub(super) async fn get(shared: &Shared, zone: &str, name: &str) -> Result<Option<Operation>, CloudError> {
    let request = shared.clients.operations.get().set_project(&shared.settings.project).set_zone(zone);
    found(request.set_operation(name).send().await)
}

/// The operation once it is done. `None` if Compute Engine does not know it.
pub(super) async fn follow(shared: &Shared, zone: &str, name: &str) -> Result<Option<Operation>, CloudError> {
    loop {
        let asked = Instant::now();
        let request = shared.clients.operations.wait().set_project(&shared.settings.project).set_zone(zone);
        match found(request.set_operation(name).with_attempt_timeout(WAIT_TIMEOUT).send().await)? {
            Some(operation) if !is_done(&operation) => sleep_until(asked + LEAST_WAIT).await,
            ended => return Ok(ended),
        }
    }
}

pub(super) async fn list(shared: &Shared, zone: &str, filter: &str) -> Result<Vec<Operation>, CloudError> {
    let request = shared.clients.operations.list().set_project(&shared.settings.project).set_zone(zone);
    let (mut items, mut operations) = (request.set_filter(filter).by_item(), Vec::new());
    while let Some(operation) = items.next().await {
        operations.push(operation.map_err(classify).map_err(CloudError::not_of_the_machine)?);
    }
    Ok(operations)
}

/// The name of an unfinished operation of that type on one of those VMs, whoever began it.
pub(super) async fn underway(
    shared: &Shared,
    zone: &str,
    kind: &str,
    vms: &[String],
) -> Result<Option<String>, CloudError> {
    let unfinished = list(shared, zone, r#"status != "DONE""#).await?;
    let found = unfinished.into_iter().find(|operation| {
        operation.operation_type.as_deref() == Some(kind)
            && target(operation).is_some_and(|target| vms.iter().any(|vm| vm == target))
    });
    found.map(name).transpose()
}

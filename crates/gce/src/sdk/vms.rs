//! Reading VMs.

use futures::future::try_join_all;
use google_cloud_compute_v1::model::instance_list::warning::Code;
use google_cloud_gax::paginator::Paginator;
use tenon_cloud::CloudError;

use super::Shared;
use super::clients::Clients;
use super::errors::{classify, found};
use super::names::{Address, label_value};
use super::vm::{Vm, label};
use crate::Settings;

/// A GKE node's metadata runs to hundreds of kilobytes.
const PAGE: u32 = 100;

/// The VM of that name, whoever's it is.
pub(super) async fn get(shared: &Shared, zone: &str, name: &str) -> Result<Option<Vm>, CloudError> {
    let request = shared.clients.instances.get().set_project(&shared.settings.project).set_zone(zone);
    let instance = found(request.set_instance(name).send().await)?;
    Ok(instance.map(|instance| Vm::read(&instance, zone, &shared.settings)))
}

/// The same, by its provider ID.
pub(super) async fn at(shared: &Shared, provider_id: &str) -> Result<Option<Vm>, CloudError> {
    match Address::parse(provider_id) {
        None => Ok(None),
        Some(address) if address.project == shared.settings.project => get(shared, &address.zone, &address.name).await,
        Some(_) => Err(CloudError::Invalid(format!("{provider_id} is not in the project {}", shared.settings.project))),
    }
}

/// This cluster's VMs that meet `condition`, a term of a filter: all of them, or an error.
pub(super) async fn list(shared: &Shared, condition: Option<&str>) -> Result<Vec<Vm>, CloudError> {
    // An aggregated list may leave out a zone that it cannot reach.
    let zones = zones(shared).await;
    let lists =
        try_join_all(zones.iter().map(|zone| list_zone(&shared.clients, &shared.settings, zone, condition))).await?;
    Ok(lists.into_iter().flatten().collect())
}

/// Every zone of the region, once they are known.
pub(super) async fn zones(shared: &Shared) -> Vec<String> {
    let mut projects = shared.project.subscribe();
    loop {
        let project = projects.borrow_and_update().clone();
        if let Some(project) = project.filter(|project| !project.zones.is_empty()) {
            return project.zones.clone();
        }
        // `shared` holds the sender.
        let _ = projects.changed().await;
    }
}

pub(super) async fn list_zone(
    clients: &Clients,
    settings: &Settings,
    zone: &str,
    condition: Option<&str>,
) -> Result<Vec<Vm>, CloudError> {
    let cluster = format!(r#"labels.{} = "{}""#, label::CLUSTER, label_value(&settings.cluster_name));
    let filter = condition.map_or_else(|| cluster.clone(), |condition| format!("({cluster}) ({condition})"));
    let request = clients.instances.list().set_project(&settings.project).set_zone(zone);
    let mut pages = request.set_filter(filter).set_max_results(PAGE).by_page();
    let mut vms = Vec::new();
    while let Some(page) = pages.next().await {
        let page = page.map_err(classify).map_err(CloudError::not_of_the_machine)?;
        if let Some(warning) = page.warning.filter(|warning| warning.code != Some(Code::NoResultsOnPage)) {
            let message = warning.message.unwrap_or_default();
            return Err(CloudError::Transient(format!("the list of VMs in {zone} may be partial: {message}")));
        }
        vms.extend(page.items.iter().map(|instance| Vm::read(instance, zone, settings)).filter(|vm| vm.ours));
    }
    Ok(vms)
}

//! Inserting and deleting VMs, with the rules that the discovery document gives only in prose.

use super::discovery::matches_whole;
use super::operations::{Effect, Failure};
use super::region::{SUBNETWORK, Type, zone_path};
use super::vm::GONE;
use super::wire::{Answer, Call, Refusal, name_in, refers_to, require};
use super::{Project, Vm, images};
use crate::json::{list, text};

/// A VM that is doomed is listed all the same, until its operation fails.
pub(super) fn insert(project: &mut Project, call: &Call) -> Answer<(Vm, Effect)> {
    let vm = Vm::new(project.next_id(), call.get("zone"), call.body.clone());
    let is_asked_for = |kind: &&Type| {
        refers_to(&vm.resource["machineType"], &format!("{}/machineTypes/{}", zone_path(&vm.zone), kind.name))
    };
    let kind =
        Type::sold_in(&vm.zone).find(is_asked_for).ok_or(Refusal::invalid("the zone has no such machineType"))?;
    let quoted = format!("Invalid value for field 'resource.metadata': '{}'.", vm.resource["metadata"]);
    require(!project.rejecting_metadata, &quoted)?;
    check_names(&vm)?;
    check_disks(&vm, kind)?;
    check_scheduling(&vm, kind)?;
    let subnetwork = &vm.resource["networkInterfaces"][0]["subnetwork"];
    require(refers_to(subnetwork, SUBNETWORK), &format!("the subnetwork {subnetwork} cannot be found"))?;
    if project.vms_in(&vm.zone).any(|other| other.name == vm.name) {
        return Err(Refusal::new(409, "alreadyExists", format!("The resource '{}' already exists", vm.path())));
    }
    let effect = allot(project, &vm, kind)?.map_or(Effect::Become("RUNNING"), Effect::Fail);
    project.vms.push(vm.clone());
    Ok((vm, effect))
}

pub(super) fn delete(project: &mut Project, call: &Call) -> Answer<(Vm, Effect)> {
    let name = call.get("instance");
    let is_meant = |vm: &Vm| vm.name == name && vm.zone == call.get("zone") && vm.exists();
    require(!project.bystanders.iter().any(is_meant), &format!("{name} is not this cluster's to delete"))?;
    let vm = project.vms.iter_mut().find(|vm| is_meant(vm)).ok_or_else(|| Refusal::not_found(name))?;
    if project.failing.strikes() {
        return Ok((vm.clone(), Effect::Fail(Failure::Internal)));
    }
    vm.status = "STOPPING";
    Ok((vm.clone(), Effect::Become(GONE)))
}

/// Takes the VM from the stock, or says why it cannot be had.
fn allot(project: &mut Project, vm: &Vm, kind: &Type) -> Answer<Option<Failure>> {
    if project.failing.strikes() {
        return Ok(Some(Failure::Internal));
    }
    if let Some(name) = &vm.reservation {
        let reservation = project.reservations.iter().find(|each| each.name == *name && each.zone == vm.zone);
        let reservation = reservation.ok_or_else(|| Refusal::not_found(name))?;
        require(reservation.machine_type == kind.name && !vm.spot, "the VM does not match its reservation")?;
        let key = text(&vm.resource["reservationAffinity"]["key"]);
        require(key == "compute.googleapis.com/reservation-name", "the reservation's key is wrong")?;
        return Ok((project.in_use(reservation) >= reservation.count).then_some(Failure::StockOut));
    }
    let counted = project.vms.iter().filter(|other| other.exists() && other.spot == vm.spot);
    let used: u32 = counted.filter_map(|other| Type::named(&other.machine_type)).map(|kind| kind.cpus).sum();
    if let Some(&limit) = project.quotas.get(&vm.spot).filter(|limit| used + kind.cpus > **limit) {
        return Ok(Some(Failure::Quota { spot: vm.spot, limit }));
    }
    match project.stock.get_mut(&(kind.name.into(), vm.zone.clone(), vm.spot)) {
        Some(0) => return Ok(Some(Failure::StockOut)),
        Some(left) => *left -= 1,
        None => {}
    }
    Ok(None)
}

fn check_names(vm: &Vm) -> Answer<()> {
    let check = |what: &str, pattern: &str, value: &str| {
        require(matches_whole(pattern, value).unwrap_or(false), &format!("{value:?} is not a valid {what}"))
    };
    require(!vm.name.is_empty(), "the name is required")?;
    require(vm.labels.len() <= 64, "there are over 64 labels")?;
    for (key, value) in &vm.labels {
        check("label key", "[a-z][a-z0-9_-]{0,62}", key)?;
        check("label value", "[a-z0-9_-]{0,63}", value)?;
    }
    for tag in list(&vm.resource["tags"]["items"]) {
        check("tag", "[a-z]([-a-z0-9]{0,61}[a-z0-9])?", text(tag))?;
    }
    require(vm.metadata.len() == list(&vm.resource["metadata"]["items"]).len(), "a metadata key is repeated")?;
    require(vm.metadata.values().all(|value| value.len() <= 256 << 10), "a metadata value is over 256 KiB")?;
    let size: usize = vm.metadata.iter().map(|(key, value)| key.len() + value.len()).sum();
    require(size < 512 << 10, "the metadata is over 512 KiB")
}

fn check_disks(vm: &Vm, kind: &Type) -> Answer<()> {
    let disks = list(&vm.resource["disks"]);
    require(disks.first().is_some_and(|disk| disk["boot"] == true), "the first disk must be the boot disk")?;
    require(disks.iter().all(|disk| disk["autoDelete"] == true), "a disk would outlive its VM")?;
    let source = &vm.boot_disk()["sourceImage"];
    let image = images::find(source).ok_or_else(|| Refusal::not_found(text(source)))?;
    require(image.contains("arm64") == kind.is_arm(), &format!("{image} is not for {}", kind.name))?;
    for url in disks.iter().filter_map(|disk| disk["initializeParams"].get("diskType")) {
        let name = name_in(url);
        let is_zonal = refers_to(url, &format!("{}/diskTypes/{name}", zone_path(&vm.zone)));
        require(is_zonal && kind.disk_types().contains(&name), &format!("{} cannot use {url}", kind.name))?;
    }
    Ok(())
}

fn check_scheduling(vm: &Vm, kind: &Type) -> Answer<()> {
    let scheduling = &vm.resource["scheduling"];
    let (maintenance, restarts) = (text(&scheduling["onHostMaintenance"]), scheduling["automaticRestart"] == true);
    require(!vm.spot || (maintenance != "MIGRATE" && !restarts), "a Spot VM can neither migrate nor restart")?;
    require(vm.spot || scheduling["instanceTerminationAction"].is_null(), "only Spot has a termination action")?;
    require(kind.gpus == 0 || maintenance == "TERMINATE", "a VM with a GPU must terminate on host maintenance")?;
    require(vm.spot || !kind.name.starts_with("e2-") || maintenance != "TERMINATE", "a standard E2 must migrate")
}

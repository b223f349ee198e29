//! Which code answers each method.

use super::region::{self, PROJECT, ZONES};
use super::wire::{Answer, Call, Refusal, require};
use super::{Joining, Project, billing, gke, images, instances};

pub(super) fn perform(project: &mut Project, call: &Call) -> Answer {
    admit(project, call)?;
    let zone = call.get("zone");
    match call.method {
        "compute.instances.insert" => project.operate_once(call, instances::insert),
        "compute.instances.delete" => project.operate_once(call, instances::delete),
        "compute.instances.get" => call.pick("instance", project.describe_vms(zone)),
        "compute.instances.list" => call.page("items", project.describe_vms(zone)),
        "compute.zoneOperations.get" | "compute.zoneOperations.wait" => {
            call.pick("operation", project.describe_operations(zone))
        }
        "compute.zoneOperations.list" => call.page("items", project.describe_operations(zone)),
        "compute.reservations.get" => call.pick("reservation", project.describe_reservations(zone)),
        "compute.reservations.list" => call.page("items", project.describe_reservations(zone)),
        "compute.zones.list" => call.page("items", region::zones()),
        "compute.machineTypes.get" => call.pick("machineType", region::machine_types(zone)),
        "compute.machineTypes.list" => call.page("items", region::machine_types(zone)),
        "compute.images.get" => call.pick("image", images::of(call.get("project"))),
        "compute.images.getFromFamily" => images::of_family(call.get("project"), call.get("family")),
        "compute.images.list" => call.page("items", images::of(call.get("project"))),
        "compute.instanceGroupManagers.get" => call.pick("instanceGroupManager", gke::group_managers(zone)),
        "compute.instanceTemplates.get" => call.pick("instanceTemplate", gke::templates("")),
        "compute.regionInstanceTemplates.get" => call.pick("instanceTemplate", gke::templates(call.get("region"))),
        "container.projects.locations.clusters.get" => gke::cluster(call, project.joining),
        "container.projects.locations.getServerConfig" => Ok(gke::server_config()),
        "cloudbilling.services.skus.list" => call.page("skus", billing::skus(call.get("servicesId"))?),
        _ => Err(Refusal::invalid("the fake does not have this method")),
    }
}

fn admit(project: &Project, call: &Call) -> Answer<()> {
    if project.revoked.contains(call.method) {
        return Err(Refusal::new(403, "forbidden", format!("Required '{}' permission", call.method)));
    }
    let (owner, zone) = (call.get("project"), call.get("zone"));
    require(["", PROJECT].contains(&owner) || call.method.starts_with("compute.images."), "it is another project")?;
    require(zone.is_empty() || ZONES.contains(&zone), &format!("{zone} is not a zone of the cluster's region"))?;
    require(project.joining != Joining::SelfManaged || !call.method.starts_with("container."), "there is no GKE")?;
    if project.unreachable == Some(zone) {
        return Err(Refusal::new(503, "backendError", format!("{zone} is unreachable")));
    }
    Ok(())
}

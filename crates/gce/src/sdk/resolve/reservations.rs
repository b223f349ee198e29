//! The reservations that a class names.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use google_cloud_compute_v1::model;
use google_cloud_compute_v1::model::reservation::Status;
use jiff::Timestamp;
use tenon_cloud::{Failure, Found};

use super::{Lookup, Reservation, last_part, pages};
use crate::Shape;
use crate::labels::RESERVATION_ID;
use crate::sdk::vm::Vm;
use crate::sdk::vms;

/// The annotation on a class that lists them, with commas between.
pub(crate) const RESERVATIONS: &str = "tenon.sh/reservations";

impl Lookup {
    /// Those with most room first, and the names that no zone has.
    pub async fn reservations(
        &self,
        names: &str,
        zones: &[String],
        shapes: &BTreeMap<String, Shape>,
    ) -> Found<(Vec<Reservation>, Vec<String>)> {
        let names: BTreeSet<_> = names.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
        let (mut reservations, asked) = (Vec::new(), Timestamp::now());
        let zones = if names.is_empty() { &[] } else { zones };
        for (zone, listed) in zones.iter().zip(try_join_all(zones.iter().map(|zone| self.reserved_in(zone))).await?) {
            let named = || listed.iter().filter(|found| found.name.as_deref().is_some_and(|name| names.contains(name)));
            let vms = if named().any(|found| in_use(found) > 0) { self.vms_in(zone).await? } else { Vec::new() };
            for found in named() {
                // A VM that is younger than the figure is not in it.
                let inside = vms.iter().filter(|vm| {
                    vm.machine.created <= asked
                        && vm.machine.labels.get(RESERVATION_ID).map(|id| &**id) == found.name.as_deref()
                });
                let ours = in_use(found).min(inside.count() as i64);
                reservations.push(Reservation { ours, ..read(found, zone, shapes)? });
            }
        }
        reservations.sort_by_key(|reservation| (Reverse(reservation.available), reservation.name.clone()));
        let missing = names.into_iter().filter(|name| reservations.iter().all(|found| found.name != *name));
        let missing = missing.map(String::from).collect();
        Ok((reservations, missing))
    }

    async fn reserved_in(&self, zone: &str) -> Found<Vec<model::Reservation>> {
        let list = |token| {
            let list = self.clients.reservations.list().set_project(&self.settings.project).set_zone(zone);
            list.set_or_clear_page_token(token).send()
        };
        pages("compute.reservations.list", list, |page| (page.items, page.next_page_token)).await
    }

    /// This cluster's.
    async fn vms_in(&self, zone: &str) -> Found<Vec<Vm>> {
        let listed = vms::list_zone(&self.clients, &self.settings, zone, None).await;
        listed.map_err(|error| Failure::of_call("compute.instances.list", &error))
    }
}

fn in_use(found: &model::Reservation) -> i64 {
    found.specific_reservation.as_ref().and_then(|reserved| reserved.in_use_count).unwrap_or_default().max(0)
}

/// One that no VM of Tenon's could match is an error: it would look free, and fail every launch.
fn read(found: &model::Reservation, zone: &str, shapes: &BTreeMap<String, Shape>) -> Found<Reservation> {
    let name = found.name.clone().unwrap_or_default();
    let reserved = found.specific_reservation.clone().unwrap_or_default();
    let machine = reserved.instance_properties.unwrap_or_default();
    let machine_type = last_part(machine.machine_type.as_deref().unwrap_or_default());
    let is_plain = |shape: &Shape| {
        (machine.guest_accelerators.is_empty() || shape.gpu.is_some())
            && (machine.local_ssds.is_empty() || shape.local_ssds > 0)
    };
    if !shapes.get(machine_type).is_some_and(is_plain) {
        let why = format!(
            "the annotation {RESERVATIONS} names {name}, which is not for a predefined machine type without added GPUs \
             or local SSDs: remove it"
        );
        return Err(Failure::lasting("ReservationNotSupported", why));
    }
    let room = reserved.count.unwrap_or_default().saturating_sub(in_use(found));
    Ok(Reservation {
        name,
        zone: zone.into(),
        machine_type: machine_type.into(),
        specific: found.specific_reservation_required == Some(true),
        available: if matches!(found.status, Some(Status::Ready | Status::Updating)) { room.max(0) } else { 0 },
        ours: 0,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn room(status: &str, machine: Value) -> Found<i64> {
        let reserved = json!({"count": "5", "inUseCount": "2", "instanceProperties": machine});
        let found = serde_json::from_value(json!({"name": "r", "status": status, "specificReservation": reserved}));
        read(&found.unwrap(), "a", &[("n1-standard-4".into(), Shape::default())].into()).map(|own| own.available)
    }

    #[test]
    fn only_a_ready_reservation_has_room() {
        let plain = json!({"machineType": "n1-standard-4"});
        assert_eq!([room("READY", plain.clone()), room("CREATING", plain)], [Ok(3), Ok(0)]);
    }

    #[test]
    fn one_that_no_vm_would_match_is_refused() {
        for machine in [
            json!({"machineType": "n1-standard-4", "guestAccelerators": [{"acceleratorCount": 1}]}),
            json!({"machineType": "n1-standard-4", "localSsds": [{"diskSizeGb": "375"}]}),
            json!({"machineType": "n2-custom-8-24576"}),
        ] {
            assert!(room("READY", machine).unwrap_err().to_string().contains("names r,"));
        }
    }
}

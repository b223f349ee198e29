//! One instance of Compute Engine.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::region::{PROJECT, zone_path};
use super::wire::{link, name_in};
use crate::json::{fields, list, text};

/// Not one of Google's states, since a deleted VM is only ever a 404.
pub(super) const GONE: &str = "GONE";

#[derive(Clone)]
pub struct Vm {
    pub name: String,
    pub zone: String,
    pub machine_type: String,
    pub spot: bool,
    /// `PROVISIONING`, `RUNNING`, `STOPPING`, `TERMINATED` or `GONE`.
    pub status: &'static str,
    pub labels: BTreeMap<String, String>,
    pub metadata: BTreeMap<String, String>,
    pub reservation: Option<String>,
    /// As it was asked for.
    pub resource: Value,
    pub(super) id: u64,
    pub(super) created: Timestamp,
    /// One that a test adds does not.
    pub(super) boots: bool,
}

impl Vm {
    pub(super) fn new(id: u64, zone: &str, resource: Value) -> Self {
        let items = list(&resource["metadata"]["items"]).iter();
        let affinity = &resource["reservationAffinity"];
        Self {
            name: text(&resource["name"]).into(),
            zone: zone.into(),
            machine_type: name_in(&resource["machineType"]).into(),
            spot: resource["scheduling"]["provisioningModel"] == "SPOT",
            status: "PROVISIONING",
            labels: fields(&resource["labels"]).map(|(key, value)| (key.clone(), text(value).into())).collect(),
            metadata: items.map(|item| (text(&item["key"]).into(), text(&item["value"]).into())).collect(),
            reservation: (affinity["consumeReservationType"] == "SPECIFIC_RESERVATION")
                .then(|| name_in(&affinity["values"][0]).into()),
            resource,
            id,
            created: Timestamp::now(),
            boots: true,
        }
    }

    pub fn provider_id(&self) -> String {
        format!("gce://{PROJECT}/{}/{}", self.zone, self.name)
    }

    pub fn is_running(&self) -> bool {
        self.status == "RUNNING"
    }

    /// A stopped VM does.
    pub fn exists(&self) -> bool {
        self.status != GONE
    }

    /// The `initializeParams` of its boot disk.
    pub fn boot_disk(&self) -> &Value {
        &self.resource["disks"][0]["initializeParams"]
    }

    pub(super) fn path(&self) -> String {
        format!("{}/instances/{}", zone_path(&self.zone), self.name)
    }

    pub(super) fn describe(&self) -> Value {
        let (mut described, zone) = (self.resource.clone(), zone_path(&self.zone));
        for disk in described.get_mut("disks").and_then(Value::as_array_mut).into_iter().flatten() {
            let input_only = disk.as_object_mut().and_then(|disk| disk.remove("initializeParams")).unwrap_or_default();
            disk["diskSizeGb"] = input_only.get("diskSizeGb").cloned().unwrap_or("10".into());
            disk["source"] = link(&format!("{zone}/disks/{}", self.name)).into();
        }
        described["kind"] = "compute#instance".into();
        described["id"] = self.id.to_string().into();
        described["status"] = self.status.into();
        described["labels"] = json!(self.labels);
        described["creationTimestamp"] = format!("{:.3}", self.created).into();
        described["zone"] = link(&zone).into();
        described["machineType"] = link(&format!("{zone}/machineTypes/{}", self.machine_type)).into();
        described["selfLink"] = link(&self.path()).into();
        described["scheduling"]["provisioningModel"] = if self.spot { "SPOT" } else { "STANDARD" }.into();
        described
    }
}

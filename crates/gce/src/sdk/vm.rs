//! What Tenon keeps of a VM's description, and the marks by which it knows its own.

use google_cloud_compute_v1::model::Instance;
use google_cloud_compute_v1::model::instance::Status;
use google_cloud_compute_v1::model::scheduling::ProvisioningModel;
use jiff::Timestamp;
use tenon_cloud::Machine;
use tenon_model::labels::{CAPACITY_TYPE, INSTANCE_TYPE, ON_DEMAND, RESERVED, SPOT, ZONE, present};

use super::names::{Address, PREFIX, label_value};
use super::resolve::last_part;
use crate::Settings;
use crate::class::STAMP;
use crate::labels::RESERVATION_ID;

/// Labels that the upstream provider sets too. GKE's own VMs have the last two.
pub(super) mod label {
    pub const POOL: &str = "karpenter-sh-nodepool";
    pub const CLASS: &str = "karpenter-k8s-gcp-gcenodeclass";
    pub const CLUSTER: &str = "goog-k8s-cluster-name";
    pub const LOCATION: &str = "goog-k8s-cluster-location";
}

/// Keys of metadata, which unlike a label can hold any text.
pub(super) mod key {
    pub const CLUSTER: &str = "cluster-name";
    pub const LOCATION: &str = "cluster-location";
    /// Compute Engine sets it on the members of a managed group, as those of GKE's pools are.
    pub const GROUP: &str = "created-by";
    pub const CLAIM: &str = "tenon-claim";
    /// A VM's description does not tell its image.
    pub const IMAGE: &str = "tenon-image";
    pub const RESERVATION: &str = "tenon-reservation";
    /// As `VERSION/HASH`.
    pub const CLASS_HASH: &str = "tenon-class-hash";
    /// As `POOL/HASH`.
    pub const TEMPLATE: &str = "tenon-template";
}

/// The annotation that carries [`key::TEMPLATE`] on a claim.
pub(super) const TEMPLATE: &str = "tenon.sh/gke-template";

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Vm {
    pub address: Address,
    /// Compute Engine's number for it.
    pub id: Option<u64>,
    pub state: State,
    /// Whether it was launched for a claim of this cluster.
    pub ours: bool,
    pub machine: Machine,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum State {
    Starting,
    #[default]
    Running,
    Stopping,
    /// It still exists, and its disks are still billed.
    Stopped,
}

impl Vm {
    /// Also reads the body of an insert.
    pub fn read(instance: &Instance, zone: &str, settings: &Settings) -> Self {
        let name = instance.name.clone().unwrap_or_default();
        let spot = instance.scheduling.as_ref().is_some_and(|scheduling| {
            scheduling.provisioning_model == Some(ProvisioningModel::Spot) || scheduling.preemptible == Some(true)
        });
        let reservation = metadata(instance, key::RESERVATION);
        let capacity_type = match (spot, reservation) {
            (true, _) => SPOT,
            (false, Some(_)) => RESERVED,
            (false, None) => ON_DEMAND,
        };
        let claim = metadata(instance, key::CLAIM).or(name.strip_prefix(PREFIX)).map(str::to_owned);
        let mut annotations = STAMP.annotations(metadata(instance, key::CLASS_HASH));
        annotations.extend(present(&[(TEMPLATE, metadata(instance, key::TEMPLATE))]));
        let created = instance.creation_timestamp.as_ref().and_then(|time| time.parse().ok());
        let address = Address { project: settings.project.clone(), zone: zone.into(), name };
        let machine = Machine {
            provider_id: address.to_string(),
            anonymous: claim.is_none(),
            claim,
            labels: present(&[
                (INSTANCE_TYPE, instance.machine_type.as_deref().map(last_part)),
                (ZONE, Some(zone)),
                (CAPACITY_TYPE, Some(capacity_type)),
                (RESERVATION_ID, reservation),
            ]),
            annotations,
            image_id: metadata(instance, key::IMAGE).map(str::to_owned),
            created: created.unwrap_or_else(Timestamp::now),
            ..Machine::default()
        };
        let state = match instance.status {
            Some(Status::Pending | Status::Provisioning | Status::Staging) => State::Starting,
            Some(Status::PendingStop | Status::Stopping | Status::Suspending | Status::Deprovisioning) => {
                State::Stopping
            }
            Some(Status::Stopped | Status::Suspended | Status::Terminated) => State::Stopped,
            _ => State::Running,
        };
        Self { address, id: instance.id, state, ours: is_ours(instance, settings), machine }
    }
}

/// The label of the cluster's name is lossy, and two clusters may share a name, so it is not enough alone.
fn is_ours(instance: &Instance, settings: &Settings) -> bool {
    let value = |key: &str| instance.labels.get(key).map(String::as_str);
    value(label::POOL).is_some()
        && value(label::CLASS).is_some()
        && value(label::CLUSTER) == Some(&*label_value(&settings.cluster_name))
        && metadata(instance, key::CLUSTER) == Some(&*settings.cluster_name)
        && value(label::LOCATION).or(metadata(instance, key::LOCATION)) == Some(&*settings.cluster_location)
        && metadata(instance, key::GROUP).is_none()
}

fn metadata<'a>(instance: &'a Instance, key: &str) -> Option<&'a str> {
    instance.metadata.as_ref()?.items.iter().find(|item| item.key.as_deref() == Some(key))?.value.as_deref()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    /// A stopped VM as the upstream provider launches them, but for `edit`.
    fn read(edit: impl FnOnce(&mut Value)) -> Vm {
        let mut instance = json!({
            "name": "karpenter-web-x7k2p",
            "status": "TERMINATED",
            "creationTimestamp": "2026-01-02T03:04:05.678-08:00",
            "labels": {label::POOL: "web", label::CLASS: "a", label::CLUSTER: "shop-eu", label::LOCATION: "r-1"},
            "metadata": {"items": [{"key": key::CLUSTER, "value": "shop.eu"}, {"key": "other", "value": "r-1"}]},
        });
        edit(&mut instance);
        let settings =
            Settings { cluster_name: "shop.eu".into(), cluster_location: "r-1".into(), ..Default::default() };
        Vm::read(&from_value(instance).unwrap(), "r-1-a", &settings)
    }

    #[test]
    fn a_stopped_vm_of_the_upstream_provider_is_ours_and_names_its_claim() {
        let Vm { ours, state, machine, .. } = read(|_| {});
        assert_eq!((ours, state, machine.claim.as_deref()), (true, State::Stopped, Some("web-x7k2p")));
        assert_eq!(machine.created.to_string(), "2026-01-02T11:04:05.678Z");
    }

    #[test]
    fn a_vm_of_another_cluster_or_of_a_gke_pool_is_not_ours() {
        let unlabel = |vm: &mut Value, key: &str| drop(vm["labels"].as_object_mut().unwrap().remove(key));
        for key in [label::POOL, label::CLASS, label::CLUSTER, label::LOCATION] {
            assert!(!read(|vm| unlabel(vm, key)).ours, "{key}");
        }
        assert!(!read(|vm| vm["labels"][label::LOCATION] = "r-1-b".into()).ours);
        assert!(!read(|vm| vm["metadata"]["items"][0]["value"] = "shop-eu".into()).ours);
        assert!(!read(|vm| vm["metadata"]["items"][1]["key"] = key::GROUP.into()).ours);
        let located_by_gke = read(|vm| {
            unlabel(vm, label::LOCATION);
            vm["metadata"]["items"][1]["key"] = key::LOCATION.into();
        });
        assert!(located_by_gke.ours);
    }
}

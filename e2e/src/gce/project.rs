//! What the project holds, and what a test may do to it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};

use super::operations::{Effect, Operation};
use super::region::{CLUSTER, REGION, Type, ZONES, zone_path};
use super::vm::GONE;
use super::wire::link;
use super::{Joining, Outcome, Vm};
use crate::fake::{Calls, Chance};

pub struct Project {
    /// Every one that there has been, oldest first, but for those whose creation failed.
    pub vms: Vec<Vm>,
    /// From an operation's acceptance until it is done.
    pub operation_time: Duration,
    /// Every call about this zone gets a 503.
    pub unreachable: Option<&'static str>,
    /// While this is false, new VMs wait to boot.
    pub booting: bool,
    /// While this is true, an insertion gets a 400 that quotes its metadata, and that is no complaint.
    pub rejecting_metadata: bool,
    /// Each fails the test.
    pub complaints: BTreeSet<String>,
    pub(super) joining: Joining,
    /// GKE's own VMs, and those of other clusters.
    pub(super) bystanders: Vec<Vm>,
    pub(super) operations: Vec<Operation>,
    pub(super) reservations: Vec<Reservation>,
    /// What is left, by type, zone and whether it is Spot. The rest is endless.
    pub(super) stock: BTreeMap<(String, String, bool), usize>,
    /// The region's vCPUs, by whether they are Spot.
    pub(super) quotas: BTreeMap<bool, u32>,
    pub(super) revoked: BTreeSet<&'static str>,
    pub(super) spoiling: Chance,
    pub(super) failing: Chance,
    pub(super) calls: Calls,
    last_id: u64,
}

pub(super) struct Reservation {
    pub name: String,
    pub zone: String,
    pub machine_type: String,
    pub count: usize,
}

impl Project {
    pub(super) fn new(joining: Joining) -> Self {
        let mut project = Self {
            vms: Vec::new(),
            operation_time: Duration::from_millis(200),
            unreachable: None,
            booting: true,
            rejecting_metadata: false,
            complaints: BTreeSet::new(),
            joining,
            bystanders: Vec::new(),
            operations: Vec::new(),
            reservations: Vec::new(),
            stock: BTreeMap::new(),
            quotas: BTreeMap::new(),
            revoked: BTreeSet::new(),
            spoiling: Chance::default(),
            failing: Chance::default(),
            calls: Calls::default(),
            // Past what a JSON number or an i64 can hold.
            last_id: 1 << 63,
        };
        for number in 0..4 {
            // A user may give a pool any labels.
            let labels =
                if number == 0 { upstream_labels(CLUSTER, REGION, "default") } else { gke_labels(CLUSTER, REGION) };
            let group = format!("{}/instanceGroupManagers/default-pool", zone_path(ZONES[0]));
            project.add(&format!("gke-{CLUSTER}-default-pool-{number}"), labels, &[("created-by", &group)]);
        }
        project.add_old_vm("karpenter-of-a-longer-name", upstream_labels("shop-2", REGION, "default"));
        project.add_old_vm("karpenter-of-a-namesake", upstream_labels(CLUSTER, ZONES[0], "default"));
        project.add_old_vm("database", json!({}));
        project.bystanders = std::mem::take(&mut project.vms);
        project
    }

    pub fn running(&self) -> Vec<&Vm> {
        self.vms.iter().filter(|vm| vm.is_running()).collect()
    }

    pub fn existing(&self) -> Vec<&Vm> {
        self.vms.iter().filter(|vm| vm.exists()).collect()
    }

    /// How many calls were like this. A method is named as in `compute.instances.insert`.
    pub fn count(&self, wanted: impl Fn(&str, Outcome) -> bool) -> usize {
        self.calls.count(wanted)
    }

    /// The error code of each operation that has failed, or will.
    pub fn failures(&self) -> Vec<&'static str> {
        self.operations.iter().filter_map(Operation::failure).collect()
    }

    /// This share of calls gets a 403 rate limit, a 503 or no reply.
    pub fn spoil(&mut self, share: f64) {
        self.spoiling.share = share;
    }

    /// This share of insertions and deletions is accepted, and then ends in an internal error.
    pub fn fail_operations(&mut self, share: f64) {
        self.failing.share = share;
    }

    pub fn revoke(&mut self, method: &'static str) {
        self.revoked.insert(method);
    }

    /// Leaves so many VMs of each offering that is chosen by its type, its zone and whether it is Spot.
    pub fn limit_stock(&mut self, left: usize, chosen: impl Fn(&str, &str, bool) -> bool) {
        for zone in ZONES {
            for (kind, spot) in Type::sold_in(zone).flat_map(|kind| [(kind.name, false), (kind.name, true)]) {
                if chosen(kind, zone, spot) {
                    self.stock.insert((kind.into(), zone.into(), spot), left);
                }
            }
        }
    }

    pub fn limit_quota(&mut self, cpus: u32, spot: bool) {
        self.quotas.insert(spot, cpus);
    }

    /// Only VMs that name the reservation consume it.
    pub fn reserve(&mut self, name: &str, zone: &str, machine_type: &str, count: usize) {
        let [name, zone, machine_type] = [name, zone, machine_type].map(String::from);
        self.reservations.push(Reservation { name, zone, machine_type, count });
    }

    /// Stops a VM, and then deletes it if that is its termination action.
    pub fn preempt(&mut self, name: &str) {
        if let Some(vm) = self.vm_named(name) {
            vm.status = "STOPPING";
            let vm = vm.clone();
            let is_deleted = vm.resource["scheduling"]["instanceTerminationAction"] == "DELETE";
            self.begin(
                "compute.instances.preempted",
                &vm,
                Effect::Become(if is_deleted { GONE } else { "TERMINATED" }),
            );
        }
    }

    pub fn stop(&mut self, name: &str) {
        if let Some(vm) = self.vm_named(name) {
            vm.status = "TERMINATED";
        }
    }

    /// As karpenter-provider-gcp would have launched it for a claim of this cluster, with the class `default`.
    pub fn add_upstream_vm(&mut self, claim: &str, pool: &str) -> Vm {
        self.add_old_vm(&format!("karpenter-{claim}"), upstream_labels(CLUSTER, REGION, pool))
    }

    /// An e2-standard-2 that has run in the first zone for an hour. It makes no Node.
    pub fn add_old_vm(&mut self, name: &str, labels: Value) -> Vm {
        self.add(name, labels, &[])
    }

    /// As on GKE, the metadata names the cluster that the labels do.
    fn add(&mut self, name: &str, labels: Value, metadata: &[(&str, &str)]) -> Vm {
        let labelled = |key| Some((key, labels[format!("goog-k8s-{key}")].as_str()?));
        let items =
            ["cluster-name", "cluster-location"].into_iter().filter_map(labelled).chain(metadata.iter().copied());
        let items: Value = items.map(|(key, value)| json!({"key": key, "value": value})).collect();
        let resource =
            json!({"name": name, "machineType": "e2-standard-2", "labels": labels, "metadata": {"items": items}});
        let mut vm = Vm { status: "RUNNING", boots: false, ..Vm::new(self.next_id(), ZONES[0], resource) };
        vm.created -= Duration::from_hours(1);
        self.vms.push(vm.clone());
        vm
    }

    pub(super) fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// Bystanders too.
    pub(super) fn vms_in(&self, zone: &str) -> impl Iterator<Item = &Vm> {
        self.vms.iter().chain(&self.bystanders).filter(move |vm| vm.zone == zone && vm.exists())
    }

    pub(super) fn describe_vms(&self, zone: &str) -> Vec<Value> {
        self.vms_in(zone).map(Vm::describe).collect()
    }

    pub(super) fn in_use(&self, reservation: &Reservation) -> usize {
        self.vms_in(&reservation.zone).filter(|vm| vm.reservation.as_ref() == Some(&reservation.name)).count()
    }

    pub(super) fn describe_reservations(&self, zone: &str) -> Vec<Value> {
        let describe = |reservation: &Reservation| {
            json!({
                "kind": "compute#reservation",
                "name": reservation.name,
                "status": "READY",
                "zone": link(&zone_path(zone)),
                "selfLink": link(&format!("{}/reservations/{}", zone_path(zone), reservation.name)),
                "specificReservationRequired": true,
                "specificReservation": {
                    "count": reservation.count.to_string(),
                    "assuredCount": reservation.count.to_string(),
                    "inUseCount": self.in_use(reservation).to_string(),
                    "instanceProperties": {"machineType": reservation.machine_type},
                },
            })
        };
        self.reservations.iter().filter(|reservation| reservation.zone == zone).map(describe).collect()
    }

    fn vm_named(&mut self, name: &str) -> Option<&mut Vm> {
        let vm = self.vms.iter_mut().find(|vm| vm.name == name && vm.exists());
        if vm.is_none() {
            self.complaints.insert(format!("the test named {name}, which is no VM"));
        }
        vm
    }
}

fn gke_labels(cluster: &str, location: &str) -> Value {
    json!({"goog-gke-node": "", "goog-k8s-cluster-name": cluster, "goog-k8s-cluster-location": location})
}

fn upstream_labels(cluster: &str, location: &str, pool: &str) -> Value {
    let mut labels = gke_labels(cluster, location);
    labels["karpenter-sh-nodepool"] = pool.into();
    labels["karpenter-k8s-gcp-gcenodeclass"] = "default".into();
    labels
}

//! The body of an insert.

mod disks;
mod network;
#[cfg(test)]
pub(super) mod tests;

use std::collections::BTreeMap;

use google_cloud_compute_v1::model::reservation_affinity::ConsumeReservationType;
use google_cloud_compute_v1::model::scheduling::{InstanceTerminationAction, OnHostMaintenance, ProvisioningModel};
use google_cloud_compute_v1::model::{
    AdvancedMachineFeatures, ConfidentialInstanceConfig, Duration, Instance, InstanceParams, Metadata,
    ReservationAffinity, Scheduling, ServiceAccount, ShieldedInstanceConfig, metadata,
};
use kube::ResourceExt;
use tenon_api::NodeClaim;
use tenon_cloud::{CloudError, OfferingId};
use tenon_model::labels::{RESERVED, SPOT};
use tenon_model::{Choice, Labels, Taint};

use super::names::{Address, label_value};
use super::resolve::Resolved;
use super::vm::{key, label};
use crate::class::{CLASS_LABEL, STAMP};
use crate::labels::RESERVATION_ID;
use crate::{Joining, Settings, Shape, bootstrap};

/// With it, the service account's roles alone decide what a VM may do.
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const RESERVATION_KEY: &str = "compute.googleapis.com/reservation-name";

/// A VM for a claim.
pub(super) struct Order<'a> {
    pub settings: &'a Settings,
    pub class: &'a Resolved,
    pub claim: &'a NodeClaim,
    pub choice: &'a Choice,
    pub address: &'a Address,
    pub spot_taints: &'a [Taint],
}

impl Order<'_> {
    pub fn instance(&self) -> Result<Instance, CloudError> {
        let Self { class, address: Address { zone, name, .. }, .. } = *self;
        let shape = class.shapes.get(&*self.choice.instance_type.name).ok_or_else(|| self.withdrawn("machine type"))?;
        let image = &class.image_for(shape).ok_or_else(|| self.withdrawn("image"))?.source;
        let (spec, gke, labels) = (&class.spec, class.project.gke.as_ref(), self.labels());
        let items = self.metadata(shape, image)?.into_iter();
        let items = items.map(|(key, value)| metadata::Items::new().set_key(key).set_value(value));
        let shielded = &spec.shielded_instance_config;
        let shielded = ShieldedInstanceConfig::new()
            .set_or_clear_enable_secure_boot(shielded.enable_secure_boot)
            .set_or_clear_enable_vtpm(shielded.enable_vtpm)
            .set_or_clear_enable_integrity_monitoring(shielded.enable_integrity_monitoring);
        let features = AdvancedMachineFeatures::new()
            .set_or_clear_enable_nested_virtualization(spec.advanced_machine_features.enable_nested_virtualization)
            .set_or_clear_threads_per_core(spec.advanced_machine_features.threads_per_core);
        let confidential = spec.confidential_instance_type.map(|technology| {
            ConfidentialInstanceConfig::new()
                .set_enable_confidential_compute(true)
                .set_confidential_instance_type(technology.as_str())
        });
        Ok(Instance::new()
            .set_name(name)
            .set_machine_type(format!("zones/{zone}/machineTypes/{}", shape.name))
            .set_disks(disks::attached(spec, zone, image, &labels))
            .set_network_interfaces(network::interfaces(spec, gke, shape))
            .set_or_clear_can_ip_forward(network::can_ip_forward(spec, gke, shape))
            .set_tags(network::tags(spec, gke, &self.settings.cluster_name))
            .set_service_accounts([self.service_account()])
            .set_metadata(Metadata::new().set_items(items))
            .set_labels(labels)
            .set_scheduling(self.scheduling(shape))
            .set_or_clear_reservation_affinity(self.affinity()?)
            .set_or_clear_min_cpu_platform(spec.min_cpu_platform.clone())
            .set_or_clear_confidential_instance_config(confidential)
            .set_or_clear_shielded_instance_config(unless_empty(shielded))
            .set_or_clear_advanced_machine_features(unless_empty(features))
            .set_or_clear_params(unless_empty(
                InstanceParams::new().set_resource_manager_tags(spec.resource_manager_tags.clone()),
            )))
    }

    fn is_spot(&self) -> bool {
        &*self.choice.offering().capacity_type == SPOT
    }

    fn labels(&self) -> BTreeMap<String, String> {
        let marks = [
            (label::POOL, self.claim.pool().unwrap_or_default()),
            (label::CLASS, &*self.class.name),
            (label::CLUSTER, &*self.settings.cluster_name),
            (label::LOCATION, &*self.settings.cluster_location),
        ];
        let marks = marks.map(|(key, value)| (key.to_owned(), label_value(value)));
        self.class.spec.labels.clone().into_iter().chain(marks).collect()
    }

    fn metadata(&self, shape: &Shape, image: &str) -> Result<BTreeMap<String, String>, CloudError> {
        let Self { settings, class, claim, choice, address, .. } = *self;
        let template = match settings.joining {
            Joining::SelfManaged => None,
            Joining::Gke => {
                let template = class.project.gke.as_ref().and_then(|gke| gke.template_for(shape));
                Some(template.ok_or_else(|| self.withdrawn("GKE node pool to borrow from"))?)
            }
        };
        let own = claim.labels().iter().map(|(key, value)| (&**key, &**value)).chain([(CLASS_LABEL, &*class.name)]);
        let mut labels: Labels = choice.instance_type.labels_with(choice.offering()).into_iter().collect();
        labels.extend(own.map(|(key, value)| (key.into(), value.into())));
        let taints = tenon_cloud::first_taints(claim, self.is_spot(), self.spot_taints);
        let node = bootstrap::Node {
            spec: &class.spec,
            shape,
            platform: &class.project.platform(settings),
            zone: &address.zone,
            spot: self.is_spot(),
            provider_id: &address.to_string(),
            labels: &labels,
            taints: &taints,
        };
        let mut metadata =
            bootstrap::metadata(template, &node).map_err(|error| CloudError::Invalid(error.to_string()))?;
        // With it the VM would pass for a pool's, and never be listed.
        metadata.remove(key::GROUP);
        metadata.extend([
            (key::CLUSTER.into(), settings.cluster_name.clone()),
            (key::CLAIM.into(), claim.name_any()),
            (key::IMAGE.into(), image.into()),
            (key::CLASS_HASH.into(), STAMP.mark(&class.hash)),
        ]);
        metadata.extend(self.reservation().map(|name| (key::RESERVATION.into(), name.into())));
        let lender = class.project.gke.as_ref().and_then(|gke| gke.lender_for(shape));
        metadata.extend(lender.map(|lender| (key::TEMPLATE.into(), format!("{}/{}", lender.name, lender.hash))));
        Ok(metadata)
    }

    fn service_account(&self) -> ServiceAccount {
        let pools = self.class.project.gke.as_ref().and_then(|gke| gke.service_account.as_deref());
        let email = self.class.spec.service_account.as_deref().or(self.settings.service_account.as_deref()).or(pools);
        ServiceAccount::new().set_email(email.unwrap_or("default")).set_scopes([SCOPE])
    }

    fn scheduling(&self, shape: &Shape) -> Scheduling {
        let spec = &self.class.spec;
        if self.is_spot() {
            let notice = spec.preemption_notice().and_then(|notice| i64::try_from(notice.as_secs()).ok());
            return Scheduling::new()
                .set_provisioning_model(ProvisioningModel::Spot)
                .set_instance_termination_action(InstanceTerminationAction::Delete)
                .set_automatic_restart(false)
                .set_on_host_maintenance(OnHostMaintenance::Terminate)
                .set_or_clear_preemption_notice_duration(notice.map(|seconds| Duration::new().set_seconds(seconds)));
        }
        let cannot_migrate = !shape.migrates() || spec.confidential_instance_type.is_some();
        Scheduling::new()
            .set_provisioning_model(ProvisioningModel::Standard)
            .set_or_clear_on_host_maintenance(cannot_migrate.then_some(OnHostMaintenance::Terminate))
    }

    fn reservation(&self) -> Option<&str> {
        let offering = self.choice.offering();
        offering.labels.get(RESERVATION_ID).filter(|_| &*offering.capacity_type == RESERVED).map(|name| &**name)
    }

    /// Only a specific reservation can be asked for by name. Any other is drawn on by whatever VM matches it.
    fn affinity(&self) -> Result<Option<ReservationAffinity>, CloudError> {
        let Some(name) = self.reservation() else { return Ok(None) };
        let held = self.class.reservations.iter().find(|one| one.name == name && one.zone == self.address.zone);
        Ok(held.ok_or_else(|| self.withdrawn("reservation"))?.specific.then(|| {
            ReservationAffinity::new()
                .set_consume_reservation_type(ConsumeReservationType::SpecificReservation)
                .set_key(RESERVATION_KEY)
                .set_values([name])
        }))
    }

    /// The class has changed since the claim was planned.
    fn withdrawn(&self, what: &str) -> CloudError {
        let offering = OfferingId::of(self.choice);
        let message = format!("GCENodeClass {} has no {what} for {offering}", self.class.name);
        CloudError::SoldOut { offerings: vec![offering], message }
    }
}

fn unless_empty<T: Default + PartialEq>(part: T) -> Option<T> {
    (part != T::default()).then_some(part)
}

//! Why a fleet launched nothing, and which offerings that rules out.

use std::collections::BTreeSet;

use aws_sdk_ec2::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_ec2::types::CreateFleetError;
use tenon_cloud::{CloudError, OfferingId};
use tenon_model::resources::CPU;
use tenon_model::{Catalog, Choice, InstanceType, Offering};

use super::Shared;
use super::errors::by_code;
use super::fleet::Fleet;
use super::subnets::Addresses;

pub(super) struct FleetError {
    code: String,
    message: String,
    /// With none of these, it is the whole fleet's.
    instance_type: Option<String>,
    subnet: Option<String>,
    zone: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Lack {
    Capacity,
    Quota,
    Addresses,
    /// Nothing of the capacity type can be had.
    Market,
    Template,
}

impl FleetError {
    pub fn of_call<E: ProvideErrorMetadata>(error: &SdkError<E>) -> Option<Self> {
        let error = error.as_service_error()?;
        let (code, message) = (error.code()?.into(), error.message().unwrap_or_default().into());
        Some(Self { code, message, instance_type: None, subnet: None, zone: None })
    }

    pub fn of_pool(error: &CreateFleetError) -> Self {
        let pool = error.launch_template_and_overrides().and_then(|both| both.overrides());
        Self {
            code: error.error_code().unwrap_or_default().into(),
            message: error.error_message().unwrap_or_default().into(),
            instance_type: pool.and_then(|pool| Some(pool.instance_type()?.as_str().into())),
            subnet: pool.and_then(|pool| pool.subnet_id.clone()),
            zone: pool.and_then(|pool| pool.availability_zone.clone()),
        }
    }

    pub fn concerns_launches(&self) -> bool {
        self.lack().is_some()
    }

    pub fn leaves_doubt(&self) -> bool {
        matches!(by_code(&self.code, &self.message), CloudError::UnknownOutcome(_))
    }

    fn lack(&self) -> Option<Lack> {
        Some(match &*self.code {
            "InsufficientInstanceCapacity"
            | "InsufficientCapacity"
            | "UnfulfillableCapacity"
            | "Unsupported"
            | "SpotMaxPriceTooLow"
            | "ReservationCapacityExceeded"
            | "InvalidCapacityReservationId.NotFound"
            | "MaxFleetCountExceeded" => Lack::Capacity,
            "VcpuLimitExceeded" | "MaxSpotInstanceCountExceeded" => Lack::Quota,
            "InsufficientFreeAddressesInSubnet" => Lack::Addresses,
            "AuthFailure.ServiceLinkedRoleCreationNotPermitted" => Lack::Market,
            "InvalidLaunchTemplateName.NotFoundException" | "InvalidLaunchTemplateId.NotFound" => Lack::Template,
            _ => return None,
        })
    }
}

/// Shortages come first, since falling back gets a node whatever else went wrong.
pub(super) fn judge(shared: &Shared, addresses: &Addresses, fleet: &Fleet, failures: &[FleetError]) -> CloudError {
    let Fleet { resolved, pools, .. } = fleet;
    let (mut barred, mut reasons, mut others) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    let mut over_quota: Vec<&Choice> = Vec::new();
    for failure in failures {
        let Some(lack) = failure.lack() else {
            others.push(by_code(&failure.code, &failure.message).not_of_the_machine());
            continue;
        };
        let barred_before = barred.len();
        let (instance_type, subnet) = (failure.instance_type.as_deref(), failure.subnet.as_deref());
        for pool in pools.iter().filter(|pool| pool.is(instance_type, subnet, failure.zone.as_deref())) {
            let own = pool.choice.offering();
            match lack {
                Lack::Capacity => {}
                Lack::Quota if over_quota.iter().any(|seen| shares_fate(seen, &pool.choice.instance_type, own)) => {}
                Lack::Quota => {
                    over_quota.push(&pool.choice);
                    barred.extend(offerings(&resolved.catalog, |other, offer| shares_fate(&pool.choice, other, offer)));
                }
                Lack::Market if barred.contains(&OfferingId::of(&pool.choice)) => {}
                Lack::Market => {
                    barred.extend(offerings(&resolved.catalog, |_, offer| offer.capacity_type == own.capacity_type));
                }
                Lack::Addresses => {
                    addresses.found_full(&pool.subnet);
                    if addresses.best(&resolved.subnets, &own.zone).is_some_and(|other| !addresses.is_full(other)) {
                        continue;
                    }
                }
                Lack::Template => {
                    shared.templates.forget(&pool.template);
                    continue;
                }
            }
            barred.insert(OfferingId::of(&pool.choice));
        }
        if barred.len() > barred_before {
            reasons.insert(&*failure.code);
        } else {
            others.push(CloudError::Transient(format!("{}: {}", failure.code, failure.message)));
        }
    }
    if let Some(example) = failures.iter().find(|failure| reasons.contains(&*failure.code)) {
        let message = format!("{}: {}", Vec::from_iter(reasons).join(", "), example.message);
        return CloudError::SoldOut { offerings: barred.into_iter().collect(), message };
    }
    let worst = others.into_iter().min_by_key(|error| !error.is_retryable());
    worst.unwrap_or_else(|| CloudError::Transient("the fleet launched nothing".into()))
}

fn offerings(catalog: &Catalog, keep: impl Fn(&InstanceType, &Offering) -> bool) -> Vec<OfferingId> {
    let all = catalog.types().iter().flat_map(|of| of.offerings.iter().map(move |offering| (of, offering)));
    all.filter(|(of, offering)| keep(of, offering)).map(|(of, offering)| OfferingId::new(of, offering)).collect()
}

/// A quota counts the vCPUs of a group of families in the whole region, so a smaller type may still fit.
fn shares_fate(refused: &Choice, other: &InstanceType, offering: &Offering) -> bool {
    offering.capacity_type == refused.offering().capacity_type
        && quota_group(&other.name) == quota_group(&refused.instance_type.name)
        && other.capacity.get(CPU) >= refused.instance_type.capacity.get(CPU)
}

fn quota_group(instance_type: &str) -> &str {
    match instance_type.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default() {
        "a" | "c" | "d" | "h" | "i" | "im" | "is" | "m" | "r" | "t" | "z" => "standard",
        "g" | "gr" | "vt" => "g",
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use tenon_model::labels::{ON_DEMAND, SPOT};

    use super::*;

    #[test]
    fn a_quota_bars_its_group_in_every_zone_but_no_smaller_type() {
        let catalog = crate::sample();
        let instance_type = catalog.get("m5.2xlarge").unwrap().clone();
        let offering = instance_type.offerings.iter().position(|offering| &*offering.capacity_type == SPOT).unwrap();
        let refused = Choice { instance_type, offering };
        let barred = offerings(&catalog, |other, offering| shares_fate(&refused, other, offering));
        let zones = |name: &str| barred.iter().filter(|offering| &*offering.instance_type == name).count();
        assert!(zones("m5.2xlarge") > 1 && zones("c6a.4xlarge") > 1);
        assert_eq!(zones("m5.xlarge"), 0);
        assert!(barred.iter().all(|id| &*id.capacity_type != ON_DEMAND && !id.instance_type.starts_with(['g', 'p'])));
        assert_eq!(["inf2.xlarge", "trn1.2xlarge", "u-6tb1.metal"].map(quota_group), ["inf", "trn", "u"]);
    }
}

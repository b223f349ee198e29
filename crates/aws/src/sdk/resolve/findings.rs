//! All the lookups of one generation of a class, and the status that they add up to.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use tenon_api::Conditioned;
use tenon_cloud::class_controller::{self, list};
use tenon_cloud::{Failure, Found, update};
use tokio::time::Instant;

use super::{Account, Facts, Image, PlacementGroup, Reservation, SecurityGroup, Subnet, Validation};
use crate::class::{self, Ec2NodeClass, MatchCriteria, ReservationState, ReservationType, conditions};

/// IAM's rate limits are low, and shared by the whole account.
const PROFILE_TRUSTED: Duration = Duration::from_secs(15 * 60);

pub(crate) struct Findings {
    pub subnets: Found<Vec<Subnet>>,
    pub security_groups: Found<Vec<SecurityGroup>>,
    pub images: Found<Vec<Image>>,
    pub instance_profile: Found<String>,
    pub profile_is_pending: bool,
    pub reservations: Found<Vec<Reservation>>,
    pub placement_group: Found<Option<PlacementGroup>>,
    pub validation: Validation,
    profile_checked: Option<Instant>,
}

impl Findings {
    pub fn new(class: &Ec2NodeClass) -> Self {
        let validated = conditions::VALIDATION_SUCCEEDED;
        let unread = Failure::Transient("it has not been looked up".into());
        Self {
            subnets: Err(unread.clone()),
            security_groups: Err(unread.clone()),
            images: Err(unread.clone()),
            instance_profile: Err(unread.clone()),
            reservations: Err(unread.clone()),
            placement_group: Err(unread),
            validation: Validation::new(class.is_true(validated) && class.is_current(validated)),
            profile_is_pending: false,
            profile_checked: None,
        }
    }

    /// False if some lookup got no answer.
    pub async fn refresh(&mut self, account: &Account, class: &Ec2NodeClass, facts: &Facts, may_write: bool) -> bool {
        let spec = &class.spec;
        let trusted =
            self.instance_profile.is_ok() && self.profile_checked.is_some_and(|at| at.elapsed() < PROFILE_TRUSTED);
        let (subnets, security_groups, images, reservations, placement_group, profile) = tokio::join!(
            account.subnets(spec),
            account.security_groups(spec),
            account.images(spec, &facts.version),
            account.reservations(spec),
            account.placement_group(spec),
            async { if trusted { None } else { Some(account.instance_profile(class, may_write).await) } },
        );
        if let Some(Ok(profile)) = &profile {
            self.profile_is_pending = profile.is_pending;
            self.profile_checked = (!profile.is_pending).then(Instant::now);
        }
        update(&mut self.subnets, subnets)
            & update(&mut self.security_groups, security_groups)
            & update(&mut self.images, images)
            & update(&mut self.reservations, reservations)
            & update(&mut self.placement_group, placement_group)
            & profile.is_none_or(|profile| update(&mut self.instance_profile, profile.map(|own| own.name)))
    }
}

impl class_controller::Findings<Ec2NodeClass> for Findings {
    fn outcomes(&self) -> Vec<(&'static str, Option<&Failure>)> {
        vec![
            (conditions::AMIS_READY, self.images.as_ref().err()),
            (conditions::SUBNETS_READY, self.subnets.as_ref().err()),
            (conditions::SECURITY_GROUPS_READY, self.security_groups.as_ref().err()),
            (conditions::INSTANCE_PROFILE_READY, self.instance_profile.as_ref().err()),
            (conditions::CAPACITY_RESERVATIONS_READY, self.reservations.as_ref().err()),
            (conditions::PLACEMENT_GROUP_READY, self.placement_group.as_ref().err()),
        ]
    }

    /// Lists are in an order that free addresses and room do not change, so that those cause no write.
    fn record(&self, class: &mut Ec2NodeClass) {
        let status = class.status.get_or_insert_default();
        list(&mut status.subnets, &self.subnets, |Subnet { id, zone, zone_id, .. }| class::Subnet {
            id,
            zone,
            zone_id,
        });
        status.subnets.sort_by(|a, b| (&a.zone, &a.id).cmp(&(&b.zone, &b.id)));
        list(&mut status.security_groups, &self.security_groups, |SecurityGroup { id, name }| class::SecurityGroup {
            id,
            name,
        });
        list(&mut status.amis, &self.images, |Image { id, name, deprecated, requirements, .. }| class::Ami {
            id,
            name,
            deprecated,
            requirements: requirements.iter().map(Into::into).collect(),
        });
        list(&mut status.capacity_reservations, &self.reservations, reservation_status);
        status.capacity_reservations.sort_by(|a, b| a.id.cmp(&b.id));
        // The last one is kept through any failure, as deletion needs its name.
        if let Ok(name) = &self.instance_profile {
            status.instance_profile = Some(name.clone());
        }
    }
}

fn reservation_status(reservation: Reservation) -> class::CapacityReservation {
    let targeted = reservation.match_criteria == MatchCriteria::Targeted.as_str();
    class::CapacityReservation {
        id: reservation.id,
        availability_zone: reservation.zone,
        instance_type: reservation.instance_type,
        instance_match_criteria: if targeted { MatchCriteria::Targeted } else { MatchCriteria::Open },
        owner_id: reservation.owner_id,
        end_time: reservation.end.map(Time),
        interruptible: reservation.interruptible,
        reservation_type: if reservation.capacity_block {
            ReservationType::CapacityBlock
        } else {
            ReservationType::Default
        },
        state: if reservation.expiring { ReservationState::Expiring } else { ReservationState::Active },
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use tenon_cloud::class_controller::Findings as _;

    use super::*;

    fn findings(free: [i64; 2]) -> Findings {
        let subnet = |(id, free_addresses): (&str, i64)| Subnet {
            id: id.into(),
            zone: "a".into(),
            zone_id: "1".into(),
            free_addresses,
        };
        let mut subnets: Vec<_> = ["one", "two"].into_iter().zip(free).map(subnet).collect();
        subnets.sort_by_key(|subnet| -subnet.free_addresses);
        Findings {
            subnets: Ok(subnets),
            security_groups: Ok(Vec::new()),
            images: Ok(Vec::new()),
            instance_profile: Ok("nodes".into()),
            reservations: Ok(Vec::new()),
            placement_group: Ok(None),
            ..Findings::new(&Ec2NodeClass::default())
        }
    }

    #[test]
    fn addresses_coming_and_going_change_no_status() {
        let mut class = Ec2NodeClass::default();
        findings([9, 1]).write_status(&mut class, None, Timestamp::UNIX_EPOCH);
        assert!(class.is_true(conditions::READY));
        let before = class.clone();
        findings([1, 9]).write_status(&mut class, None, Timestamp::MAX);
        assert_eq!(class, before);
    }

    #[test]
    fn a_selector_that_matches_nothing_shows_on_ready_with_its_cause() {
        let mut class = Ec2NodeClass::default();
        findings([1, 1]).write_status(&mut class, None, Timestamp::UNIX_EPOCH);
        let lost = Findings { subnets: Err(Failure::lasting("SubnetsNotFound", "no subnet")), ..findings([1, 1]) };
        lost.write_status(&mut class, None, Timestamp::UNIX_EPOCH);
        assert!(class.is_false(conditions::READY));
        assert_eq!(class.condition(conditions::READY).unwrap().message, "SubnetsReady=False: no subnet");
        assert_eq!(class.status.unwrap().subnets, []);
    }
}

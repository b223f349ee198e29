//! Capacity reservations and capacity blocks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_ec2::types::{CapacityReservation, CapacityReservationState, CapacityReservationType};
use jiff::{SignedDuration, Timestamp};
use tenon_cloud::Found;

use super::filters::of_fields;
use super::{Account, Reservation, failed};
use crate::class::{Ec2NodeClassSpec, Family, MatchCriteria};
use crate::sdk::errors::code;
use crate::sdk::instance::Instance;
use crate::sdk::tags;

/// EC2 starts to empty a block half an hour before its end, and a drain needs some time before that.
const EXPIRING: SignedDuration = SignedDuration::from_mins(40);

impl Account {
    /// Finding none is no failure: reservations end, and their class goes on with other capacity.
    pub async fn reservations(&self, spec: &Ec2NodeClassSpec) -> Found<Vec<Reservation>> {
        let (mut by_id, asked) = (BTreeMap::new(), Timestamp::now());
        for term in &spec.capacity_reservation_selector_terms {
            let criteria = term.instance_match_criteria.map(MatchCriteria::as_str);
            let fields = [
                ("state", Some("active")),
                ("owner-id", term.owner_id.as_deref()),
                ("instance-match-criteria", criteria),
            ];
            // Ids are asked for singly, since an unknown one fails its whole call.
            let search = self.ec2.describe_capacity_reservations().set_filters(Some(of_fields(fields, &term.tags)));
            let search = match &term.id {
                Some(id) => search.capacity_reservation_ids(id),
                None => search.max_results(1000),
            };
            let found = match search.into_paginator().items().send().try_collect().await {
                Err(error) if code(&error) == Some("InvalidCapacityReservationId.NotFound") => Vec::new(),
                found => found.map_err(failed("ec2:DescribeCapacityReservations"))?,
            };
            let usable = found.into_iter().filter_map(|found| read(found, spec.family(), Timestamp::now()));
            by_id.extend(usable.map(|reservation| (reservation.id.clone(), reservation)));
        }
        self.count_ours(&mut by_id, asked).await?;
        let mut reservations: Vec<_> = by_id.into_values().collect();
        reservations.sort_by_key(|reservation| Reverse(reservation.available));
        Ok(reservations)
    }

    /// An instance that was launched after EC2 was `asked` for its figures is not in them.
    async fn count_ours(&self, by_id: &mut BTreeMap<String, Reservation>, asked: Timestamp) -> Found<()> {
        if by_id.is_empty() {
            return Ok(());
        }
        let cluster = &self.settings.cluster_name;
        let mut filters = tags::our_filters(cluster);
        filters.push(tags::filter("instance-state-name", ["pending", "running"]));
        filters.push(tags::filter("instance-type", BTreeSet::from_iter(by_id.values().map(|own| &own.instance_type))));
        let search = self.ec2.describe_instances().set_filters(Some(filters)).max_results(1000);
        let found =
            search.into_paginator().items().send().try_collect().await.map_err(failed("ec2:DescribeInstances"))?;
        let instances = found.iter().flat_map(|group| group.instances());
        for instance in instances.filter_map(|instance| Instance::described(instance, cluster)) {
            let reservation = instance.reservation_id.as_ref().and_then(|id| by_id.get_mut(id));
            if let Some(reservation) = reservation.filter(|_| instance.ours && instance.launched <= asked) {
                reservation.ours += 1;
            }
        }
        Ok(())
    }
}

/// `None` if no instance of the family could launch into it.
fn read(found: CapacityReservation, family: Family, now: Timestamp) -> Option<Reservation> {
    let windows = found.instance_platform().map(|platform| platform.as_str().starts_with("Windows"));
    let other_platform = family != Family::Custom && windows.is_some_and(|windows| windows != family.is_windows());
    let dedicated = found.tenancy().is_some_and(|tenancy| tenancy.as_str() != "default");
    if other_platform || dedicated || found.state != Some(CapacityReservationState::Active) {
        return None;
    }
    let capacity_block = found.reservation_type == Some(CapacityReservationType::CapacityBlock);
    let end = found.end_date.and_then(|end| Timestamp::from_second(end.secs()).ok());
    Some(Reservation {
        id: found.capacity_reservation_id?,
        instance_type: found.instance_type?,
        zone: found.availability_zone?,
        owner_id: found.owner_id.unwrap_or_default(),
        match_criteria: found.instance_match_criteria.as_ref().map_or("open", |criteria| criteria.as_str()).into(),
        capacity_block,
        interruptible: found.interruptible.unwrap_or_default(),
        available: found.available_instance_count.unwrap_or_default().into(),
        ours: 0,
        end,
        expiring: capacity_block && end.is_some_and(|end| end.duration_since(now) <= EXPIRING),
    })
}

#[cfg(test)]
mod tests {
    use aws_sdk_ec2::primitives::DateTime;

    use super::*;

    fn ending(kind: &str, minutes: i64) -> CapacityReservation {
        let found = CapacityReservation::builder().capacity_reservation_id("cr-1").instance_type("p5.48xlarge");
        let found = found.availability_zone("a").state("active".into()).instance_platform("Linux/UNIX".into());
        found.reservation_type(kind.into()).end_date(DateTime::from_secs(minutes * 60)).build()
    }

    #[test]
    fn only_a_block_expires_and_forty_minutes_early() {
        let expiring = |found| read(found, Family::Al2023, Timestamp::UNIX_EPOCH).unwrap().expiring;
        let all = [ending("capacity-block", 41), ending("capacity-block", 40), ending("default", 1)];
        assert_eq!(all.map(expiring), [false, true, false]);
    }

    #[test]
    fn a_windows_class_has_no_use_for_a_linux_reservation() {
        assert_eq!(read(ending("default", 1), Family::Windows2022, Timestamp::UNIX_EPOCH), None);
    }
}

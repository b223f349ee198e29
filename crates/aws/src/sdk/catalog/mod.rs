//! What a class can buy.

mod describe;
mod market;

use std::collections::BTreeMap;
use std::sync::Arc;

use tenon_model::labels::{ON_DEMAND, RESERVED, SPOT};
use tenon_model::{Catalog, Labels, Offering, Requirements, Text};

pub(crate) use self::describe::Described;
pub(crate) use self::market::{Market, follow};
use super::prices::{Prices, quote};
use super::resolve::{PlacementGroup, Reservation, Subnet};
use crate::class::Ec2NodeClassSpec;
use crate::labels::{PLACEMENT_GROUP_ID, RESERVATION_ID, RESERVATION_INTERRUPTIBLE, RESERVATION_TYPE, ZONE_ID};
use crate::{Settings, with_ec2_keys};

/// What a class's lookups mean for its catalog.
pub(crate) struct Reach<'a> {
    pub spec: &'a Ec2NodeClassSpec,
    pub subnets: &'a [Subnet],
    /// A type must meet those of some image.
    pub needs: &'a [Requirements],
    /// Those with most room first.
    pub reservations: &'a [Reservation],
    pub placement_group: Option<&'a PlacementGroup>,
}

impl Reach<'_> {
    pub fn catalog(&self, types: &[Described], prices: &Prices, settings: &Settings, region: &str) -> Catalog {
        let zones = self.zones();
        let usable = types.iter().filter_map(|described| {
            let strategies = &described.placement_strategies;
            if self.placement_group.is_some_and(|group| !strategies.is_empty() && !strategies.contains(&group.strategy))
            {
                return None;
            }
            let offerings = self.offerings(described, prices, &zones);
            let own = described.shape.instance_type(self.spec, settings, region, offerings)?;
            let has_image = self.needs.iter().any(|needs| needs.matches(&own.labels));
            (has_image && !own.offerings.is_empty()).then(|| Arc::new(own))
        });
        with_ec2_keys(&Catalog::new(usable.collect()))
    }

    /// With the labels of the offerings there.
    fn zones(&self) -> BTreeMap<Text, Labels> {
        let labels = |subnet: &Subnet| {
            let id = (!subnet.zone_id.is_empty()).then_some((ZONE_ID, subnet.zone_id.as_str()));
            let group = self.placement_group.map(|group| (PLACEMENT_GROUP_ID, group.id.as_str()));
            id.into_iter().chain(group).map(|(key, value)| (key.into(), value.into())).collect()
        };
        self.subnets.iter().map(|subnet| (subnet.zone.as_str().into(), labels(subnet))).collect()
    }

    /// One that the price lists leave out cannot be bought, but a node that it gave earlier still has a rough cost.
    fn offerings(&self, described: &Described, prices: &Prices, zones: &BTreeMap<Text, Labels>) -> Vec<Offering> {
        let shape = &described.shape;
        let mut offerings = Vec::new();
        for (zone, labels) in zones.iter().filter(|(zone, _)| described.zones.contains(&***zone)) {
            let quote = quote(prices, shape, zone);
            let offering = |capacity_type: &str, price: Option<f64>| Offering {
                zone: zone.clone(),
                capacity_type: capacity_type.into(),
                price: price.unwrap_or(quote.usual),
                available: price.is_some(),
                labels: labels.clone(),
                stock: None,
            };
            offerings.extend(described.on_demand.then(|| offering(ON_DEMAND, quote.on_demand)));
            offerings.extend(described.spot.then(|| offering(SPOT, quote.spot)));
            let here = self.reservations.iter().filter(|own| own.instance_type == shape.name && *own.zone == **zone);
            for reservation in here {
                let mut reserved = offering(RESERVED, Some(quote.reserved()));
                reserved.available = reservation.has_room();
                reserved.stock = Some(u32::try_from(reservation.available + reservation.ours).unwrap_or(0));
                reserved.labels.extend(reservation.labels());
                offerings.push(reserved);
            }
        }
        offerings
    }
}

impl Reservation {
    fn has_room(&self) -> bool {
        self.available > 0 && !self.expiring
    }

    fn labels(&self) -> [(Text, Text); 3] {
        [
            (RESERVATION_ID, self.id.as_str()),
            (RESERVATION_TYPE, if self.capacity_block { "capacity-block" } else { "default" }),
            (RESERVATION_INTERRUPTIBLE, if self.interruptible { "true" } else { "false" }),
        ]
        .map(|(key, value)| (key.into(), value.into()))
    }
}

#[cfg(test)]
mod tests {
    use tenon_model::Requirement;
    use tenon_model::labels::ARCH;

    use super::*;
    use crate::Shape;

    fn catalog(reservations: &[Reservation]) -> Catalog {
        let types =
            [("m5.large", false, "a"), ("m6g.large", true, "a"), ("c5.large", false, "c"), ("new.large", false, "a")];
        let types = types.map(|(name, arm, zone)| {
            let shape =
                Shape { cpus: 2, memory_mib: 8192, cards: vec![3], addresses_per_interface: 10, ..Shape::default() };
            let (shape, zones) = (Shape { name: name.into(), arm, ..shape }, [zone.into(), "d".into()].into());
            Described { shape, on_demand: true, spot: true, placement_strategies: Vec::new(), zones }
        });
        let prices = Prices {
            on_demand: Ok([("m5.large".into(), 0.1)].into()),
            spot: Ok([("m5.large".into(), [("a".into(), 0.03)].into())].into()),
        };
        let subnets = ["a", "b"].map(|zone| Subnet {
            id: zone.into(),
            zone: zone.into(),
            zone_id: "az1".into(),
            free_addresses: 1,
        });
        let needs = [Requirements(vec![Requirement::equals(ARCH, "amd64")])];
        let spec = Ec2NodeClassSpec::default();
        let reach = Reach { spec: &spec, subnets: &subnets, needs: &needs, reservations, placement_group: None };
        reach.catalog(&types, &prices, &Settings::default(), "here")
    }

    #[test]
    fn a_type_is_on_sale_with_an_image_a_subnet_and_a_price() {
        let catalog = catalog(&[]);
        assert_eq!(catalog.types().iter().map(|own| &*own.name).collect::<Vec<_>>(), ["m5.large", "new.large"]);
        let offerings = catalog.types().iter().flat_map(|own| &own.offerings).filter(|offering| offering.available);
        let on_sale: Vec<_> = offerings.map(|own| (&*own.zone, &*own.capacity_type, own.price)).collect();
        assert_eq!(on_sale, [("a", ON_DEMAND, 0.1), ("a", SPOT, 0.03)]);
    }

    #[test]
    fn each_reservation_is_offered_nearly_free_with_its_room_and_our_instances_as_stock() {
        let reservations =
            [("ending", 9, true), ("roomy", 5, false), ("small", 1, false)].map(|(id, available, expiring)| {
                Reservation {
                    id: id.into(),
                    instance_type: "m5.large".into(),
                    zone: "a".into(),
                    owner_id: String::new(),
                    match_criteria: "open".into(),
                    capacity_block: expiring,
                    interruptible: false,
                    available,
                    ours: 2,
                    end: None,
                    expiring,
                }
            });
        let reserved = |all: &[Reservation]| catalog(all).types()[0].offering("a", RESERVED).cloned().unwrap();
        let offering = reserved(&reservations[1..]);
        assert!(offering.available && offering.price < 1e-6);
        assert_eq!(&*offering.labels[RESERVATION_ID], "roomy");
        assert!(!reserved(&reservations[..1]).available);
        assert_eq!(Vec::from_iter(catalog(&reservations).stocks().values()), [&11, &7, &3]);
    }
}

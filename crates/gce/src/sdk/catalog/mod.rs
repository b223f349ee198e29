//! What a class can buy.

mod billing;
mod market;
mod types;

use std::sync::Arc;

use tenon_model::labels::{ON_DEMAND, RESERVED, SPOT};
use tenon_model::{Catalog, Offering};

pub(crate) use self::market::{Market, Prices, follow, unpriced};
pub(crate) use self::types::Types;
use super::resolve::{Image, Project, Reservation};
use crate::labels::{self, RESERVATION_ID, with_gce_keys};
use crate::rates::estimate;
use crate::{GceNodeClassSpec, Joining, Settings, Shape};

/// What a class's lookups mean for its catalog.
pub(crate) struct Reach<'a> {
    pub spec: &'a GceNodeClassSpec,
    pub project: &'a Project,
    /// A type must suit one of them. With `None`, every type is taken to have an image.
    pub images: Option<&'a [Image]>,
    /// Those with most room first.
    pub reservations: &'a [Reservation],
}

impl Reach<'_> {
    pub fn catalog(&self, types: &Types, prices: &Prices, settings: &Settings) -> Catalog {
        let platform = self.project.platform(settings);
        let usable = types.shapes.values().filter_map(|shape| {
            let mut own = shape.instance_type(self.spec, &platform)?;
            if let Some(gke) = &self.project.gke {
                own.labels.extend(gke.template_for(shape)?.labels());
            }
            own.offerings = self.offerings(shape, types, prices, settings.joining);
            let has_image = self.images.is_none_or(|images| images.iter().any(|image| image.suits(shape)));
            (has_image && !own.offerings.is_empty()).then(|| Arc::new(own))
        });
        with_gce_keys(&Catalog::new(usable.collect()))
    }

    /// One that the rates leave out cannot be bought, but a node that it gave earlier still has a rough cost.
    fn offerings(&self, shape: &Shape, types: &Types, prices: &Prices, joining: Joining) -> Vec<Offering> {
        let quote = prices.quote(estimate(shape), |rates| rates.price(shape, false), |rates| rates.price(shape, true));
        let is_listed = |zone: &&String| types.by_zone.get(*zone).is_some_and(|names| names.contains(&shape.name));
        let mut offerings = Vec::new();
        for zone in self.project.node_zones.iter().filter(is_listed) {
            let offering = |capacity_type: &str, price: Option<f64>| Offering {
                available: price.is_some(),
                ..labels::offering(zone, capacity_type, price.unwrap_or(quote.usual), joining)
            };
            offerings.extend([offering(ON_DEMAND, quote.on_demand), offering(SPOT, quote.spot)]);
            let here = self.reservations.iter().filter(|own| own.machine_type == shape.name && own.zone == *zone);
            for reservation in here {
                let mut reserved = offering(RESERVED, Some(quote.reserved()));
                reserved.available = reservation.available > 0;
                reserved.stock = Some(u32::try_from(reservation.available + reservation.ours).unwrap_or(0));
                reserved.labels.insert(RESERVATION_ID.into(), reservation.name.as_str().into());
                offerings.push(reserved);
            }
        }
        offerings
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rates::Rates;
    use crate::sdk::resolve::Gke;

    fn types() -> Types {
        let listed = [("n2-standard-4", "r-1-a"), ("t2a-standard-4", "r-1-a"), ("e2-standard-4", "r-1-c")];
        let mut types = Types::default();
        for (name, zone) in listed.into_iter().chain([("n2d-standard-4", "r-1-b")]) {
            let arm = name.starts_with("t2a");
            let shape = Shape { name: name.into(), cpus: 4, memory_mib: 16_384, arm, ..Shape::default() };
            Arc::make_mut(&mut types.shapes).insert(name.into(), shape);
            types.by_zone.entry(zone.into()).or_default().insert(name.into());
        }
        types
    }

    fn prices() -> Prices {
        let mut rates = Rates::default();
        rates.add("N2 Instance Core running in Americas", "OnDemand", "h", 0.125);
        rates.add("N2 Instance Ram running in Americas", "OnDemand", "GiBy.h", 0.031_25);
        Prices { on_demand: Ok(rates.clone()), spot: Ok(rates) }
    }

    fn catalog(prices: &Prices, reservations: &[Reservation], gke: Option<Gke>) -> Catalog {
        let project = Project { node_zones: vec!["r-1-a".into(), "r-1-b".into()], gke, ..Project::default() };
        let (spec, images) = (GceNodeClassSpec::default(), [Image { source: "i".into(), arm: false, gpu: None }]);
        let reach = Reach { spec: &spec, project: &project, images: Some(&images), reservations };
        reach.catalog(&types(), prices, &Settings::default())
    }

    #[test]
    fn a_type_is_on_sale_with_an_image_a_zone_of_the_cluster_and_a_price() {
        let catalog = catalog(&prices(), &[], None);
        let names: Vec<_> = catalog.types().iter().map(|own| &*own.name).collect();
        assert_eq!(names, ["n2-standard-4", "n2d-standard-4"]);
        let offerings = catalog.types().iter().flat_map(|own| &own.offerings).filter(|offering| offering.available);
        let on_sale: Vec<_> = offerings.map(|own| (&*own.zone, &*own.capacity_type, own.price)).collect();
        assert_eq!(on_sale, [("r-1-a", ON_DEMAND, 1.0)]);
        assert!(unpriced(&types(), &prices()).unwrap().ends_with("3 of e2, n2d, t2a."));
    }

    #[test]
    fn without_rates_everything_is_on_sale_at_an_estimate() {
        let catalog = catalog(&Prices::unanswered("Google"), &[], None);
        let [on_demand, spot] = &catalog.types()[1].offerings[..] else { panic!("{catalog:?}") };
        assert!(on_demand.available && spot.available && 0.0 < spot.price && spot.price < on_demand.price);
    }

    #[test]
    fn on_gke_a_type_needs_a_template_of_its_architecture() {
        assert!(catalog(&prices(), &[], Some(Gke::default())).types().is_empty());
    }

    #[test]
    fn each_reservation_is_offered_nearly_free_with_its_room_and_our_vms_as_stock() {
        let reservations = [("roomy", 5), ("full", 0)].map(|(name, available)| Reservation {
            name: name.into(),
            zone: "r-1-a".into(),
            machine_type: "n2-standard-4".into(),
            specific: true,
            available,
            ours: 2,
        });
        let reserved = |all| catalog(&prices(), all, None).types()[0].offering("r-1-a", RESERVED).cloned().unwrap();
        let offering = reserved(&reservations[..]);
        assert!(offering.available && offering.price < 1e-6);
        assert_eq!(&*offering.labels[RESERVATION_ID], "roomy");
        assert!(!reserved(&reservations[1..]).available);
        assert_eq!(Vec::from_iter(catalog(&prices(), &reservations, None).stocks().values()), [&2, &7]);
    }
}

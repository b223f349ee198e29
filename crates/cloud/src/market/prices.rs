//! What machines cost by the hour: from the cloud's lists where it gives them, and otherwise from an estimate.

use crate::{Failure, Found};

/// A usual share of the on-demand price.
const SPOT_SHARE: f64 = 0.4;
/// A reservation is paid for already. It keeps a trace of its price, so that the smaller of two is used first.
const RESERVED_SHARE: f64 = 1e-7;

/// A list that was never fetched holds the reason.
#[derive(Clone, Debug, PartialEq)]
pub struct Prices<OnDemand, Spot> {
    pub on_demand: Found<OnDemand>,
    pub spot: Found<Spot>,
}

/// One type's prices in one zone. A price is `None` if its list leaves the type out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quote {
    pub on_demand: Option<f64>,
    pub spot: Option<f64>,
    /// The on-demand price, or failing that the estimate.
    pub usual: f64,
}

impl<OnDemand, Spot> Prices<OnDemand, Spot> {
    pub fn unanswered(seller: &str) -> Self {
        let late = Failure::Transient(format!("{seller} has not answered yet"));
        Self { on_demand: Err(late.clone()), spot: Err(late) }
    }

    /// The two functions find the type in a list.
    pub fn quote(
        &self,
        estimate: f64,
        on_demand: impl FnOnce(&OnDemand) -> Option<f64>,
        spot: impl FnOnce(&Spot) -> Option<f64>,
    ) -> Quote {
        let on_demand = self.on_demand.as_ref().map_or(Some(estimate), on_demand);
        let spot = self.spot.as_ref().map_or(on_demand.map(|price| price * SPOT_SHARE), spot);
        Quote { on_demand, spot, usual: on_demand.unwrap_or(estimate) }
    }

    /// A sentence for each list that is estimated.
    pub fn caveats(&self) -> Vec<String> {
        let on_demand = self.on_demand.as_ref().err();
        let on_demand = on_demand.map(|why| format!("On-demand prices are estimated from each type's shape ({why})."));
        let spot = self.spot.as_ref().err();
        let spot = spot.map(|why| format!("Spot prices are estimated as {SPOT_SHARE} of on-demand ({why})."));
        on_demand.into_iter().chain(spot).collect()
    }
}

impl Quote {
    pub fn reserved(&self) -> f64 {
        self.usual * RESERVED_SHARE
    }
}

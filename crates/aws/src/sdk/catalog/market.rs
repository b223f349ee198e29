//! Keeps the region's types and prices current.

use std::time::Duration;

use tenon_cloud::market::{self, Cadence, Latest, List, poll};

use super::Described;
use crate::sdk::prices::{OnDemand, Spot};
use crate::sdk::resolve::Account;

const SPOT: Cadence = Cadence { period: Duration::from_hours(1), ..Cadence::PRICES };

pub(crate) type Market = market::Market<Vec<Described>, OnDemand, Spot>;

pub(crate) async fn follow(account: &Account, latest: &Latest<Market>) {
    let (types, on_demand, spot) = (List::default(), List::default(), List::default());
    let list_prices = async {
        match account.lacks_price_list() {
            Some(why) => drop(on_demand.send_replace(Some(Err(why)))),
            None => poll(&on_demand, Cadence::PRICES, || account.on_demand_prices()).await,
        }
    };
    tokio::join!(
        market::publish("AWS", &types, &on_demand, &spot, latest),
        poll(&types, Cadence::TYPES, || account.instance_types()),
        poll(&spot, SPOT, || account.spot_prices()),
        list_prices,
    );
}

//! Keeps the region's types and prices current.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;

use super::Described;
use crate::sdk::prices::Prices;
use crate::sdk::resolve::{Account, Found};

const SLOW_REFRESH: Duration = Duration::from_secs(12 * 3600);
const SPOT_REFRESH: Duration = Duration::from_secs(3600);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_TYPES_RETRY: Duration = Duration::from_secs(60);
const LONGEST_PRICES_RETRY: Duration = Duration::from_secs(15 * 60);
/// How long launches wait at the start for real prices, before they go by estimates.
const PRICES_AWAITED: Duration = Duration::from_secs(45);

pub(crate) struct Market {
    pub types: Found<Vec<Described>>,
    pub prices: Prices,
}

/// `None` until each list has been asked for once.
pub(crate) type Latest = watch::Sender<Option<Arc<Market>>>;

pub(crate) async fn follow(account: &Account, latest: &Latest) {
    let (types, on_demand, spot) = (watch::Sender::new(None), watch::Sender::new(None), watch::Sender::new(None));
    let publish = async {
        let (mut types, mut on_demand, mut spot) = (types.subscribe(), on_demand.subscribe(), spot.subscribe());
        let _ = tokio::time::timeout(PRICES_AWAITED, async { tokio::join!(on_demand.changed(), spot.changed()) }).await;
        loop {
            let mut prices = Prices::default();
            prices.on_demand = on_demand.borrow_and_update().clone().unwrap_or(prices.on_demand);
            prices.spot = spot.borrow_and_update().clone().unwrap_or(prices.spot);
            let described = types.borrow_and_update().clone();
            if let Some(types) = described {
                prices.caveats().iter().for_each(|caveat| tracing::warn!("{caveat}"));
                latest.send_replace(Some(Arc::new(Market { types, prices })));
            }
            tokio::select! {
                _ = types.changed() => {}
                _ = on_demand.changed() => {}
                _ = spot.changed() => {}
            }
        }
    };
    let list_prices = async {
        match account.lacks_price_list() {
            Some(why) => drop(on_demand.send_replace(Some(Err(why)))),
            None => poll(&on_demand, SLOW_REFRESH, LONGEST_PRICES_RETRY, || account.on_demand_prices()).await,
        }
    };
    // The receivers come first, so that they see every first answer as a change.
    tokio::join!(
        publish,
        poll(&types, SLOW_REFRESH, LONGEST_TYPES_RETRY, || account.instance_types()),
        poll(&spot, SPOT_REFRESH, LONGEST_PRICES_RETRY, || account.spot_prices()),
        list_prices,
    );
}

/// Once a list has been had, no failure takes it away.
async fn poll<T: PartialEq, F: Future<Output = Found<T>>>(
    known: &watch::Sender<Option<Found<T>>>,
    period: Duration,
    longest_retry: Duration,
    fetch: impl Fn() -> F,
) {
    let mut retry = FIRST_RETRY;
    loop {
        let new = fetch().await;
        let wait = if new.is_ok() { period } else { retry };
        retry = if new.is_ok() { FIRST_RETRY } else { (retry * 2).min(longest_retry) };
        known.send_if_modified(|known| match (&*known, &new) {
            (Some(Ok(_)), Err(error)) => {
                tracing::warn!(%error, "could not refresh a list of types or prices, so the last one stands");
                false
            }
            (Some(old), _) if *old == new => false,
            _ => {
                *known = Some(new);
                true
            }
        });
        sleep(wait).await;
    }
}

//! Keeps a region's types and prices current.

mod prices;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};

pub use self::prices::{Prices, Quote};
use crate::Found;

const FIRST_RETRY: Duration = Duration::from_secs(2);
/// How long launches wait at the start for real prices, before they go by estimates.
const PRICES_AWAITED: Duration = Duration::from_secs(45);

pub struct Market<Types, OnDemand, Spot> {
    pub types: Found<Types>,
    pub prices: Prices<OnDemand, Spot>,
}

/// `None` until it is first known.
pub type Latest<T> = watch::Sender<Option<Arc<T>>>;

/// `None` until it has been asked for once.
pub type List<T> = watch::Sender<Option<Found<T>>>;

/// How often a list is fetched.
#[derive(Clone, Copy)]
pub struct Cadence {
    pub period: Duration,
    pub longest_retry: Duration,
}

impl Cadence {
    pub const TYPES: Self = Self { period: Duration::from_hours(12), longest_retry: Duration::from_mins(1) };
    pub const PRICES: Self = Self { period: Duration::from_hours(12), longest_retry: Duration::from_mins(15) };
}

/// Puts the lists together whenever one changes. `seller` is named in caveats.
pub async fn publish<Types: Clone, OnDemand: Clone, Spot: Clone>(
    seller: &str,
    types: &List<Types>,
    on_demand: &List<OnDemand>,
    spot: &List<Spot>,
    latest: &Latest<Market<Types, OnDemand, Spot>>,
) {
    let (mut types, mut on_demand, mut spot) = (types.subscribe(), on_demand.subscribe(), spot.subscribe());
    let answered = async {
        let _ = on_demand.wait_for(Option::is_some).await.map(drop);
        let _ = spot.wait_for(Option::is_some).await.map(drop);
    };
    let _ = timeout(PRICES_AWAITED, answered).await;
    loop {
        let mut prices = Prices::unanswered(seller);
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
}

/// Once a list has been had, no failure takes it away.
pub async fn poll<T: PartialEq, F: Future<Output = Found<T>>>(
    known: &List<T>,
    Cadence { period, longest_retry }: Cadence,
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

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::Failure;

    #[tokio::test(start_paused = true)]
    async fn late_prices_are_estimated_until_they_come_and_then_outlast_failures() {
        let (types, prices, latest) = (List::new(Some(Ok(()))), List::default(), Latest::default());
        let calls = Cell::new(0);
        let fetch = || async {
            sleep(PRICES_AWAITED * 2).await;
            if calls.replace(calls.get() + 1) == 0 { Ok(7) } else { Err(Failure::lasting("Unauthorized", "no")) }
        };
        let after = async |wait| {
            sleep(wait).await;
            latest.borrow().as_ref().map(|market: &Arc<Market<(), i32, i32>>| market.prices.on_demand.clone().ok())
        };
        let watch = async {
            assert_eq!(after(PRICES_AWAITED / 2).await, None);
            assert_eq!(after(PRICES_AWAITED).await, Some(None));
            assert_eq!(after(Duration::from_hours(13)).await, Some(Some(7)));
            assert!(calls.get() > 1);
        };
        tokio::select! {
            () = watch => {}
            () = publish("the cloud", &types, &prices, &prices, &latest) => unreachable!(),
            () = poll(&prices, Cadence::PRICES, fetch) => unreachable!(),
        }
    }
}

//! Keeps the region's types and prices current.

use std::collections::BTreeSet;

use tenon_cloud::market::{self, Cadence, Latest, List, poll};

use super::Types;
use crate::rates::Rates;
use crate::sdk::resolve::Lookup;

/// One list has both kinds of price.
pub(crate) type Prices = market::Prices<Rates, Rates>;
pub(crate) type Market = market::Market<Types, Rates, Rates>;

pub(crate) async fn follow(lookup: &Lookup, latest: &Latest<Market>) {
    let (types, rates) = (List::default(), List::default());
    let mut markets = latest.subscribe();
    let report = async {
        while markets.changed().await.is_ok() {
            let market = markets.borrow().clone();
            if let Some(note) = market.and_then(|market| unpriced(market.types.as_ref().ok()?, &market.prices)) {
                tracing::warn!("{note}");
            }
        }
    };
    tokio::join!(
        market::publish("Google", &types, &rates, &rates, latest),
        poll(&types, Cadence::TYPES, || async { lookup.machine_types(&lookup.zones().await?).await }),
        poll(&rates, Cadence::PRICES, || lookup.rates()),
        report,
    );
}

/// A sentence on the types that the rates leave out, if there are any.
pub(crate) fn unpriced(types: &Types, prices: &Prices) -> Option<String> {
    let rates = prices.on_demand.as_ref().ok()?;
    let left_out: Vec<_> = types.shapes.values().filter(|shape| rates.price(shape, false).is_none()).collect();
    let families = Vec::from_iter(left_out.iter().map(|shape| shape.family()).collect::<BTreeSet<_>>()).join(", ");
    let sentence = "Machine types with no on-demand price in the Billing Catalog are not bought on demand";
    (!left_out.is_empty()).then(|| format!("{sentence}: {} of {families}.", left_out.len()))
}

//! Calls that only read. Each is retried, or one lost page would spoil a long listing.

use std::time::Duration;

use google_cloud_gax::error::Error;
use tenon_cloud::{CloudError, Failure, Found};
use tokio::time::sleep;

use super::images::Listings;
use crate::Settings;
use crate::sdk::clients::Clients;
use crate::sdk::errors::classify;

const RETRIES: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);

pub(crate) struct Lookup {
    pub settings: Settings,
    pub clients: Clients,
    pub(super) listings: Listings,
}

impl Lookup {
    pub fn new(settings: Settings, clients: Clients) -> Self {
        Self { settings, clients, listings: Listings::default() }
    }
}

/// `call` is named as an IAM permission.
pub(super) async fn ask<T, F: Future<Output = Result<T, Error>>>(call: &str, send: impl Fn() -> F) -> Found<T> {
    let mut retries = 0;
    loop {
        match send().await.map_err(classify) {
            Ok(answer) => return Ok(answer),
            Err(error) if error.is_retryable() && retries < RETRIES => {}
            Err(CloudError::NotFound(why)) => return Err(Failure::lasting("NotFound", format!("{call}: {why}"))),
            Err(error) => return Err(Failure::of_call(call, &error)),
        }
        sleep(FIRST_BACKOFF.mul_f64(f64::from(1 << retries) * (0.5 + fastrand::f64()))).await;
        retries += 1;
    }
}

/// `send` takes a page's token, and `open` gives a page's items and the next one's token.
pub(crate) async fn pages<Page, Item, F: Future<Output = Result<Page, Error>>>(
    call: &str,
    send: impl Fn(Option<String>) -> F,
    open: impl Fn(Page) -> (Vec<Item>, Option<String>),
) -> Found<Vec<Item>> {
    let (mut all, mut token) = (Vec::new(), None);
    loop {
        let (items, next) = open(ask(call, || send(token.clone())).await?);
        all.extend(items);
        token = next.filter(|next| !next.is_empty());
        if token.is_none() {
            return Ok(all);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    fn refusal(status: u16) -> Error {
        Error::http(status, Default::default(), Default::default())
    }

    #[tokio::test]
    async fn a_listing_goes_past_an_empty_page_and_repeats_only_the_lost_one() {
        let asked = RefCell::new(Vec::new());
        let send = |token: Option<String>| {
            asked.borrow_mut().push(token.unwrap_or_default());
            std::future::ready(match asked.borrow().len() {
                1 => Ok((vec![1], "a")),
                2 => Err(refusal(503)),
                3 => Ok((vec![], "b")),
                _ => Ok((vec![2], "")),
            })
        };
        assert_eq!(pages("list", send, |(items, next)| (items, Some(next.into()))).await, Ok(vec![1, 2]));
        assert_eq!(*asked.borrow(), ["", "a", "a", "b"]);
    }

    #[tokio::test]
    async fn a_denial_lasts_and_names_the_permission() {
        let failure = ask("compute.zones.list", || async { Err::<(), _>(refusal(403)) }).await.unwrap_err();
        assert!(!failure.is_transient() && failure.to_string().starts_with("compute.zones.list: "), "{failure}");
    }
}

//! Repeats a call that may work next time, unchanged, so that the cloud can recognise the repeat.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Sleep, sleep};
use tower::retry::Policy;

use crate::{CloudError, lock};

const RETRIES: u32 = 5;
const FIRST_DELAY: Duration = Duration::from_millis(400);

/// tower clones it for each request, so `retries` counts that request's.
#[derive(Clone)]
pub(super) struct Backoff {
    retries: u32,
    random: Arc<Mutex<fastrand::Rng>>,
}

impl Backoff {
    pub fn new(seed: u64) -> Self {
        Self { retries: 0, random: Arc::new(Mutex::new(fastrand::Rng::with_seed(seed))) }
    }
}

impl<Request: Clone, Reply> Policy<Request, Reply, CloudError> for Backoff {
    type Future = Sleep;

    fn retry(&mut self, _: &mut Request, outcome: &mut Result<Reply, CloudError>) -> Option<Sleep> {
        let error = outcome.as_ref().err().filter(|error| error.is_retryable() && self.retries < RETRIES)?;
        let jitter = lock(&self.random).f64();
        let delay = (FIRST_DELAY * (1 << self.retries)).mul_f64(0.5 + jitter / 2.0);
        self.retries += 1;
        tracing::debug!(%error, ?delay, "retrying a cloud call");
        Some(sleep(delay))
    }

    fn clone_request(&mut self, request: &Request) -> Option<Request> {
        Some(request.clone())
    }
}

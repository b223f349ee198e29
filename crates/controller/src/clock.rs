//! The time of day, as an argument. Waiting goes through tokio's timer, which a test can pause.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use tokio::task::JoinHandle;

#[derive(Clone)]
pub struct Clock {
    now: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    simulated: bool,
}

impl Clock {
    pub fn new(now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { now: Arc::new(now), simulated: false }
    }

    /// For a run that must repeat exactly: nothing is left to another thread, whose timing would differ.
    pub fn simulated(now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { simulated: true, ..Self::new(now) }
    }

    /// Does long work where it holds up no other loop.
    pub(crate) fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        if self.simulated { tokio::spawn(async { work() }) } else { tokio::task::spawn_blocking(work) }
    }

    pub fn now(&self) -> Timestamp {
        (self.now)()
    }
}

/// Zero when `then` is still to come.
pub(crate) fn since(then: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(then).try_into().unwrap_or_default()
}

/// What is left of `span` from `start`, or `None` once it has passed.
pub(crate) fn left(start: Timestamp, span: Duration, now: Timestamp) -> Option<Duration> {
    Some(span.saturating_sub(since(start, now))).filter(|left| !left.is_zero())
}

/// As [`left`], from a time that the API server has rounded down to the second, and so never too soon.
pub(crate) fn left_of_stamp(start: Option<&Time>, span: Duration, now: Timestamp) -> Option<Duration> {
    left(start?.0, span.saturating_add(Duration::from_secs(1)), now)
}

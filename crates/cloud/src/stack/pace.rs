//! A token bucket. tower's own rate limit counts in fixed windows, has no burst and cannot be cloned for a retry.

use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::time::{Instant, sleep};
use tower::{Service, ServiceExt};

use crate::Pace;

#[derive(Clone)]
pub(super) struct Paced<S> {
    inner: S,
    pace: Pace,
    /// When the bucket will have made up for every token taken so far.
    full_at: Arc<Mutex<Instant>>,
}

impl<S> Paced<S> {
    pub fn new(inner: S, pace: Pace) -> Self {
        Self { inner, pace, full_at: Arc::new(Mutex::new(Instant::now())) }
    }

    /// Takes the next token, and says how long it is until that token exists.
    fn take(&self) -> Duration {
        let (now, interval) = (Instant::now(), Duration::from_secs(1) / self.pace.per_second.max(1));
        let mut full_at = self.full_at.lock().unwrap_or_else(PoisonError::into_inner);
        *full_at = now.max(*full_at) + interval;
        (*full_at - now).saturating_sub(interval * self.pace.burst)
    }
}

impl<S, Request> Service<Request> for Paced<S>
where
    S: Service<Request, Future: Send> + Clone + Send + 'static,
    Request: Send + 'static,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let (wait, inner) = (self.take(), self.inner.clone());
        Box::pin(async move {
            if !wait.is_zero() {
                sleep(wait).await;
            }
            inner.oneshot(request).await
        })
    }
}

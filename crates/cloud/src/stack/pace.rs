//! Pacing as a layer. tower's own rate limit counts in fixed windows, has no burst and cannot be cloned for a retry.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::time::{Instant, sleep};
use tower::{Service, ServiceExt};

use crate::{Bucket, Pace, lock};

#[derive(Clone)]
pub(super) struct Paced<S> {
    inner: S,
    bucket: Arc<Mutex<Bucket>>,
}

impl<S> Paced<S> {
    pub fn new(inner: S, pace: Pace) -> Self {
        Self { inner, bucket: Arc::new(Mutex::new(Bucket::new(pace.per_second, pace.burst, Instant::now()))) }
    }

    /// Takes the next token, and says how long it is until that token exists.
    fn take(&self) -> Duration {
        lock(&self.bucket).reserve(Instant::now())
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

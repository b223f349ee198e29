//! The layers between a controller and a provider.

mod metrics;
mod pace;
mod retry;

use std::sync::Arc;

use futures::future::BoxFuture;
use prometheus::Registry;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder};

use self::metrics::Metrics;
use self::pace::Paced;
use self::retry::Backoff;
use crate::{CloudError, Mandate, Method, Provider};

pub(crate) type Stack<Request, Reply> = BoxCloneSyncService<Request, Reply, CloudError>;
type Call<Request, Reply> = fn(Arc<dyn Provider>, Request) -> BoxFuture<'static, Result<Reply, CloudError>>;

pub(crate) struct Stacks {
    provider: Arc<dyn Provider>,
    mandate: Mandate,
    metrics: Metrics,
    backoff: Backoff,
}

impl Stacks {
    pub fn new(
        provider: Arc<dyn Provider>,
        mandate: Mandate,
        registry: &Registry,
        seed: u64,
    ) -> prometheus::Result<Self> {
        Ok(Self {
            metrics: Metrics::new(registry, provider.identity().name)?,
            backoff: Backoff::new(seed),
            provider,
            mandate,
        })
    }

    /// Each method has limits of its own, so a burst of launches does not hold up a deletion.
    pub fn around<Request, Reply>(&self, method: Method, call: Call<Request, Reply>) -> Stack<Request, Reply>
    where
        Request: Clone + Send + 'static,
        Reply: Send + 'static,
    {
        let (provider, metrics, pace) = (self.provider.clone(), self.metrics.clone(), self.provider.pace(method));
        let mandate = self.mandate.clone();
        let guarded = move |request| {
            let (mandate, attempt) = (mandate.clone(), call(provider.clone(), request));
            let cut_off = || Err(CloudError::UnknownOutcome("this process does not lead".into()));
            async move { mandate.guard(attempt).await.unwrap_or_else(cut_off) }
        };
        let stack = ServiceBuilder::new()
            .retry(self.backoff.clone())
            // Inside the retry, so that backing off frees a slot and every attempt takes a token.
            .concurrency_limit(pace.concurrency.max(1))
            .layer_fn(|inner| Paced::new(inner, pace))
            .map_future(move |attempt| metrics.clone().measure(method, attempt))
            .map_err(move |error: BoxError| match error.downcast::<CloudError>() {
                Ok(error) => *error,
                Err(_) => CloudError::UnknownOutcome(format!("no reply within {:?}", pace.timeout)),
            })
            // Innermost, so that waiting for a turn is never mistaken for a lost reply.
            .timeout(pace.timeout)
            .service_fn(guarded);
        BoxCloneSyncService::new(stack)
    }
}

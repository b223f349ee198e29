//! `karpenter_cloudprovider_*`, counted for each attempt.

use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry};
use tokio::time::Instant;

use crate::{CloudError, Method};

#[derive(Clone)]
pub(super) struct Metrics {
    duration: HistogramVec,
    errors: IntCounterVec,
}

impl Metrics {
    pub fn new(registry: &Registry, provider: &str) -> prometheus::Result<Self> {
        let options =
            |name, help| Opts::new(name, help).namespace("karpenter_cloudprovider").const_label("provider", provider);
        let duration = HistogramOpts::from(options("duration_seconds", "How long calls to the cloud took."))
            .buckets(prometheus::exponential_buckets(0.005, 2.0, 16)?);
        let duration = HistogramVec::new(duration, &["controller", "method"])?;
        let errors = options("errors_total", "Calls to the cloud that failed.");
        let errors = IntCounterVec::new(errors, &["controller", "method", "error"])?;
        registry.register(Box::new(duration.clone()))?;
        registry.register(Box::new(errors.clone()))?;
        Ok(Self { duration, errors })
    }

    pub async fn measure<Reply>(
        self,
        method: Method,
        attempt: impl Future<Output = Result<Reply, CloudError>>,
    ) -> Result<Reply, CloudError> {
        // The names that existing dashboards select on.
        let (controller, method) = match method {
            Method::Launch => ("nodeclaim.lifecycle", "Create"),
            Method::Find => ("nodeclaim.lifecycle", "Get"),
            Method::Delete => ("node.termination", "Delete"),
            Method::List => ("nodeclaim.garbagecollection", "List"),
        };
        let start = Instant::now();
        let outcome = attempt.await;
        self.duration.with_label_values(&[controller, method]).observe(start.elapsed().as_secs_f64());
        if let Err(error) = &outcome {
            self.errors.with_label_values(&[controller, method, error.reason()]).inc();
        }
        outcome
    }
}

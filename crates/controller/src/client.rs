//! The Kubernetes client: rate-limited, counted, and without retries of its own.

use std::sync::{Arc, Mutex, PoisonError};

use kube::client::Body;
use kube::{Client, Config};
use tokio::time::Instant;

use crate::metrics::Metrics;
use crate::pace::Bucket;

/// Every caller retries with its own backoff. The library's retry would hold an eviction that a PodDisruptionBudget
/// refuses for minutes, and would hide from a create that its outcome is unknown.
pub fn limited_client(mut config: Config, qps: u32, burst: u32, metrics: &Metrics) -> kube::Result<Client> {
    config.default_retry = false;
    let namespace = config.default_namespace.clone();
    let inner = Client::try_from(config)?;
    let bucket = Arc::new(Mutex::new(Bucket::new(qps, burst, Instant::now())));
    let requests = metrics.api_requests.clone();
    let service = tower::service_fn(move |request: http::Request<Body>| {
        let wait = bucket.lock().unwrap_or_else(PoisonError::into_inner).reserve(Instant::now());
        let (inner, requests) = (inner.clone(), requests.clone());
        async move {
            if !wait.is_zero() {
                tokio::time::sleep(wait).await;
            }
            let method = request.method().clone();
            let reply = inner.send(request).await;
            let status = reply.as_ref().map(http::Response::status).ok();
            let code = status.as_ref().map_or("<error>", http::StatusCode::as_str);
            requests.with_label_values(&[code, method.as_str()]).inc();
            reply
        }
    });
    Ok(Client::new(service, namespace))
}

//! The Kubernetes client: rate-limited, counted, and unable to write without a mandate.

use std::sync::{Arc, Mutex};

use kube::Client;
use kube::client::Body;
use tenon_cloud::{Mandate, lock};
use tokio::time::Instant;

use crate::leadership::LEASE_API;
use crate::metrics::Metrics;
use crate::pace::Bucket;

/// `inner` must not retry. That would hold an eviction that a PodDisruptionBudget refuses for minutes, and would hide
/// from a create that its outcome is unknown.
pub fn governed_client(inner: Client, qps: u32, burst: u32, mandate: Mandate, metrics: &Metrics) -> Client {
    let namespace = inner.default_namespace().to_owned();
    let bucket = Arc::new(Mutex::new(Bucket::new(qps, burst, Instant::now())));
    let requests = metrics.api_requests.clone();
    let service = tower::service_fn(move |request: http::Request<Body>| {
        // The mandate rests on the Lease, whose renewal must not queue behind a burst.
        let is_for_lease = request.uri().path().starts_with(LEASE_API);
        let wait = (!is_for_lease).then(|| lock(&bucket).reserve(Instant::now())).filter(|wait| !wait.is_zero());
        let (inner, requests, mandate) = (inner.clone(), requests.clone(), mandate.clone());
        async move {
            if let Some(wait) = wait {
                tokio::time::sleep(wait).await;
            }
            let method = request.method().clone();
            let reply = if method.is_safe() || is_for_lease {
                inner.send(request).await
            } else {
                let refusal = || kube::Error::Service("this process does not lead, so it writes nothing".into());
                mandate.guard(inner.send(request)).await.ok_or_else(refusal)?
            };
            let status = reply.as_ref().map(http::Response::status).ok();
            let code = status.as_ref().map_or("<error>", http::StatusCode::as_str);
            requests.with_label_values(&[code, method.as_str()]).inc();
            reply
        }
    });
    Client::new(service, namespace)
}

//! A context for unit tests, whose API server answers from a script.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kube::client::Body;
use prometheus::Registry;
use serde_json::{Value, json};
use tenon_api::NodeClaim;
use tenon_cloud::{Cloud, CloudError, Identity, Machine, Mandate, Method, NodeClasses, Pace, Provider};
use tenon_model::Choice;
use tokio::sync::watch;

use crate::context::Context;
use crate::fixtures::NOW;
use crate::{Clock, Controller, Metrics, Parts, Settings};

/// The start of the request that is expected, as `METHOD path`, and the status and body that answer it.
pub type Exchange = (&'static str, u16, Value);

pub struct Script {
    pub context: Arc<Context>,
    left: Arc<Mutex<VecDeque<Exchange>>>,
    strays: Arc<Mutex<Vec<String>>>,
}

pub fn refusal(request: &'static str, code: u16) -> Exchange {
    (request, code, json!({"kind": "Status", "status": "Failure", "code": code}))
}

impl Script {
    pub fn new(exchanges: impl IntoIterator<Item = Exchange>) -> Self {
        let (left, strays) = (Arc::new(Mutex::new(VecDeque::from_iter(exchanges))), Arc::<Mutex<Vec<_>>>::default());
        let (script, unexpected) = (left.clone(), strays.clone());
        let server = tower::service_fn(move |request: http::Request<Body>| {
            let asked = format!("{} {}", request.method(), request.uri());
            let exchange = script.lock().unwrap().pop_front_if(|(expected, ..)| asked.starts_with(*expected));
            let (_, code, body) = exchange.unwrap_or_else(|| {
                unexpected.lock().unwrap().push(asked);
                refusal("", 500)
            });
            std::future::ready(http::Response::builder().status(code).body(Body::from(body.to_string().into_bytes())))
        });
        let registry = Registry::new();
        let settings = Settings {
            config: Default::default(),
            policy: Default::default(),
            overlays: true,
            spot_to_spot: false,
            gates: Default::default(),
            node_repair: false,
            cluster_metrics: true,
            sample: false,
            role: Default::default(),
            namespace: None,
            batch: Default::default(),
            launch_timeout: Duration::MAX,
            registration_timeout: Duration::MAX,
        };
        let controller = Controller::new(Parts {
            client: kube::Client::new(server, "default"),
            cloud: Cloud::new(Arc::new(EmptyCloud), Mandate::standing(), &registry, 0).unwrap(),
            clock: Clock::new(|| NOW),
            random: fastrand::Rng::with_seed(0),
            metrics: Metrics::new(&registry).unwrap(),
            settings,
        });
        Self { context: controller.context, left, strays }
    }

    /// Returns once the last request has been made, for a loop that would go on to ask for more.
    pub async fn played(&self) {
        while !self.left.lock().unwrap().is_empty() {
            assert_eq!(*self.strays.lock().unwrap(), [""; 0], "requests that the script lacks");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    pub fn assert_played(&self) {
        assert_eq!(*self.strays.lock().unwrap(), [""; 0], "requests that the script lacks");
        assert_eq!(*self.left.lock().unwrap(), [], "requests that were never made");
    }
}

struct EmptyCloud;

#[async_trait::async_trait]
impl Provider for EmptyCloud {
    fn identity(&self) -> Identity {
        let domain = "karpenter.kwok.sh";
        Identity { name: "empty", label_domain: domain, class_group: domain, class_kind: "KWOKNodeClass" }
    }

    fn pace(&self, _: Method) -> Pace {
        Pace { burst: 10, per_second: 10, concurrency: 1, timeout: Duration::from_secs(60) }
    }

    fn classes(&self) -> watch::Receiver<Option<Arc<NodeClasses>>> {
        watch::channel(None).1
    }

    async fn run(&self, _: &Mandate) {}

    async fn launch(&self, _: &NodeClaim, _: &[Choice]) -> Result<Machine, CloudError> {
        Err(CloudError::Denied("nothing is for sale".into()))
    }

    async fn find(&self, _: &NodeClaim) -> Result<Option<Machine>, CloudError> {
        Ok(None)
    }

    async fn delete(&self, id: &str) -> Result<(), CloudError> {
        Err(CloudError::NotFound(id.into()))
    }

    async fn list(&self) -> Result<Vec<Machine>, CloudError> {
        Ok(Vec::new())
    }
}

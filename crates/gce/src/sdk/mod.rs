//! The provider that calls Google Cloud.

mod admit;
mod attempt;
mod catalog;
mod classes;
mod clients;
mod deletion;
mod drift;
mod errors;
mod launch;
mod names;
mod once;
mod operation;
mod preemption;
mod request;
mod resolve;
mod shortage;
mod survey;
mod vm;
mod vms;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tenon_api::NodeClaim;
use tenon_cloud::class_controller::Launchable;
use tenon_cloud::market::Latest;
use tenon_cloud::{
    CloudError, Identity, Machine, Mandate, Method, NodeClasses, Notices, Pace, Provider, RepairPolicy, Review,
};
use tenon_model::{Choice, Taint};
use tokio::sync::watch;

use self::clients::Clients;
use self::launch::Launches;
use self::resolve::{Project, Resolved};
pub use self::survey::Survey;
use crate::{IDENTITY, Settings};

pub struct Gce {
    shared: Shared,
    launches: Launches,
}

pub(crate) struct Shared {
    pub settings: Settings,
    pub spot_taints: Vec<Taint>,
    pub clients: Clients,
    pub kube: kube::Client,
    /// `None` until it has been looked up. After that, no failure takes it away.
    pub project: Latest<Project>,
    pub resolved: Launchable<Resolved>,
    pub classes: Latest<NodeClasses>,
}

impl Gce {
    /// `spot_taints` go on every Spot node.
    pub async fn new(settings: Settings, kube: kube::Client, spot_taints: Vec<Taint>) -> Result<Self, CloudError> {
        let shared = Shared {
            clients: Clients::new(&settings).await?,
            project: watch::Sender::default(),
            resolved: watch::Sender::default(),
            classes: watch::Sender::default(),
            settings,
            spot_taints,
            kube,
        };
        Ok(Self { shared, launches: Launches::default() })
    }
}

#[async_trait]
impl Provider for Gce {
    fn identity(&self) -> Identity {
        IDENTITY
    }

    fn pace(&self, method: Method) -> Pace {
        let (burst, per_second, concurrency, seconds) = match method {
            // A launch follows its operations to their end.
            Method::Launch => (50, 10, 200, 180),
            Method::Find | Method::Delete => (100, 20, 100, 120),
            Method::List => (5, 1, 2, 180),
        };
        Pace { burst, per_second, concurrency, timeout: Duration::from_secs(seconds) }
    }

    fn classes(&self) -> watch::Receiver<Option<Arc<NodeClasses>>> {
        self.shared.classes.subscribe()
    }

    async fn run(&self, mandate: &Mandate) {
        classes::run(&self.shared, mandate).await;
    }

    async fn announce(&self, notices: Notices) {
        tokio::join!(preemption::run(&self.shared, &notices), admit::run(&self.shared));
    }

    async fn review(&self, claims: &[Arc<NodeClaim>]) -> Result<BTreeMap<String, Review>, CloudError> {
        Ok(drift::review(&self.shared, claims))
    }

    fn repair_policies(&self) -> &'static [RepairPolicy] {
        const { &[RepairPolicy::minutes("Ready", "False", 30), RepairPolicy::minutes("Ready", "Unknown", 30)] }
    }

    async fn launch(&self, claim: &NodeClaim, choices: &[Choice]) -> Result<Machine, CloudError> {
        self.launches.launch(&self.shared, claim, choices).await
    }

    async fn find(&self, claim: &NodeClaim) -> Result<Option<Machine>, CloudError> {
        self.launches.find(&self.shared, claim).await
    }

    async fn delete(&self, provider_id: &str) -> Result<(), CloudError> {
        self.launches.delete(&self.shared, provider_id).await
    }

    async fn list(&self) -> Result<Vec<Machine>, CloudError> {
        self.launches.list(&self.shared).await
    }
}

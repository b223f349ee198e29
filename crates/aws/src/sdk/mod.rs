//! The provider that calls AWS.

mod attempt;
mod batch;
mod catalog;
mod classes;
mod clients;
mod collect;
mod drift;
mod errors;
mod fleet;
mod health;
mod instances;
mod interruption;
mod launch;
mod metrics;
mod naming;
mod prices;
mod resolve;
mod shortage;
mod tags;
mod template;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tenon_api::NodeClaim;
use tenon_cloud::{CloudError, Identity, Machine, Method, NodeClasses, Pace, Provider};
use tenon_model::{Choice, Taint};
use tokio::sync::watch;

use self::clients::Clients;
use self::instances::Instances;
use self::launch::Launches;
use self::resolve::Resolved;
use self::template::Templates;
use crate::{IDENTITY, Settings};

pub struct Aws {
    shared: Shared,
    launches: Launches,
}

pub(crate) struct Shared {
    pub settings: Settings,
    pub region: String,
    pub clients: Clients,
    pub kube: kube::Client,
    /// The classes that can launch, by name.
    pub resolved: watch::Sender<BTreeMap<String, Arc<Resolved>>>,
    pub classes: watch::Sender<Option<Arc<NodeClasses>>>,
    pub templates: Templates,
    pub instances: Instances,
}

impl Aws {
    /// `spot_taints` go on the spot nodes of every pool.
    pub async fn new(settings: Settings, kube: kube::Client, spot_taints: Vec<Taint>) -> Result<Self, CloudError> {
        let (region, clients) = Clients::from_env().await?;
        let shared = Shared {
            templates: Templates::new(clients.ec2.clone()),
            instances: Instances::new(clients.ec2.clone(), settings.cluster_name.clone()),
            resolved: watch::Sender::default(),
            classes: watch::Sender::default(),
            settings,
            region,
            clients,
            kube,
        };
        Ok(Self { shared, launches: Launches::new(spot_taints) })
    }
}

#[async_trait]
impl Provider for Aws {
    fn identity(&self) -> Identity {
        IDENTITY
    }

    fn pace(&self, method: Method) -> Pace {
        let (burst, per_second, concurrency, seconds) = match method {
            // CreateFleet's own bucket.
            Method::Launch => (50, 5, 50, 90),
            // These are batched, and the batches are paced.
            Method::Find | Method::Delete => (1000, 1000, 1000, 120),
            Method::List => (5, 1, 2, 180),
        };
        Pace { burst, per_second, concurrency, timeout: Duration::from_secs(seconds) }
    }

    fn classes(&self) -> watch::Receiver<Option<Arc<NodeClasses>>> {
        self.shared.classes.subscribe()
    }

    async fn run(&self) {
        let shared = &self.shared;
        tokio::join!(
            classes::run(shared),
            interruption::run(shared),
            health::run(shared),
            collect::run(shared),
        );
    }

    async fn launch(&self, claim: &NodeClaim, choices: &[Choice]) -> Result<Machine, CloudError> {
        self.launches.launch(&self.shared, claim, choices).await
    }

    async fn find(&self, claim: &NodeClaim) -> Result<Option<Machine>, CloudError> {
        self.launches.find(&self.shared, claim).await
    }

    async fn delete(&self, provider_id: &str) -> Result<(), CloudError> {
        self.shared.instances.terminate(provider_id).await
    }

    async fn list(&self) -> Result<Vec<Machine>, CloudError> {
        let instances = self.shared.instances.list().await?;
        Ok(instances.iter().map(|instance| instance.machine()).collect())
    }
}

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
mod instance;
mod instances;
mod interruption;
mod launch;
mod message;
mod metrics;
mod naming;
mod prices;
mod resolve;
mod shortage;
mod subnets;
mod survey;
mod tags;
mod template;
mod templates;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
pub use aws_config::{ConfigLoader, Region};
use prometheus::Registry;
use tenon_api::NodeClaim;
use tenon_cloud::class_controller::Launchable;
use tenon_cloud::market::Latest;
use tenon_cloud::{
    CloudError, Identity, Machine, Mandate, Method, NodeClasses, Notices, Pace, Provider, RepairPolicy, Review,
};
use tenon_model::{Choice, Taint};
use tokio::sync::watch;

use self::clients::Clients;
use self::drift::Drift;
use self::instances::Instances;
use self::launch::Launches;
use self::metrics::Metrics;
use self::naming::Naming;
use self::resolve::Resolved;
pub use self::survey::Survey;
use self::templates::Templates;
use crate::{IDENTITY, Settings};

pub struct Aws {
    shared: Shared,
    launches: Launches,
    drift: Drift,
    naming: Naming,
}

pub(crate) struct Shared {
    pub settings: Settings,
    pub region: String,
    pub clients: Clients,
    pub kube: kube::Client,
    pub resolved: Launchable<Resolved>,
    pub classes: Latest<NodeClasses>,
    pub templates: Templates,
    pub instances: Instances,
    pub metrics: Metrics,
}

impl Aws {
    /// `spot_taints` go on every spot node. The default `sdk` reads the standard environment.
    pub async fn new(
        settings: Settings,
        sdk: ConfigLoader,
        kube: kube::Client,
        spot_taints: Vec<Taint>,
    ) -> Result<Self, CloudError> {
        let (region, clients) = Clients::load(sdk).await?;
        let metrics = Metrics::new().map_err(|error| CloudError::Invalid(error.to_string()))?;
        let shared = Shared {
            templates: Templates::new(clients.ec2.clone()),
            instances: Instances::new(clients.ec2.clone(), settings.cluster_name.clone(), &metrics),
            resolved: watch::Sender::default(),
            classes: watch::Sender::default(),
            metrics,
            settings,
            region,
            clients,
            kube,
        };
        Ok(Self { shared, drift: Drift::default(), naming: Naming::default(), launches: Launches::new(spot_taints) })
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

    async fn run(&self, mandate: &Mandate) {
        let shared = &self.shared;
        let upkeep = mandate.once_granted(async {
            self.launches.take_over();
            tokio::join!(collect::run(shared), self.naming.run(shared));
        });
        tokio::join!(classes::run(shared, mandate), upkeep);
    }

    async fn announce(&self, notices: Notices) {
        tokio::join!(interruption::run(&self.shared, &notices), health::run(&self.shared, &notices));
    }

    async fn review(&self, claims: &[Arc<NodeClaim>]) -> Result<BTreeMap<String, Review>, CloudError> {
        let mut reviews = self.drift.review(&self.shared, claims).await;
        self.naming.review(claims, &mut reviews);
        Ok(reviews)
    }

    /// The kubelet's own condition, and those of the EKS node monitoring agent.
    fn repair_policies(&self) -> &'static [RepairPolicy] {
        const {
            &[
                RepairPolicy::minutes("Ready", "False", 30),
                RepairPolicy::minutes("Ready", "Unknown", 30),
                RepairPolicy::minutes("AcceleratedHardwareReady", "False", 10),
                RepairPolicy::minutes("ContainerRuntimeReady", "False", 30),
                RepairPolicy::minutes("KernelReady", "False", 30),
                RepairPolicy::minutes("NetworkingReady", "False", 30),
                RepairPolicy::minutes("StorageReady", "False", 30),
            ]
        }
    }

    fn register_metrics(&self, registry: &Registry) -> prometheus::Result<()> {
        self.shared.metrics.register(registry)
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
        self.launches.forget_old();
        let instances = self.shared.instances.list().await?;
        Ok(instances.iter().map(|instance| instance.machine()).collect())
    }
}

//! Launches by creating a Node, and deletes by deleting it.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use kube::api::{DeleteParams, ListParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde::de::DeserializeOwned;
use tenon_api::conditions::{LAUNCHED, REGISTERED};
use tenon_api::{Conditioned, NodeClaim, slim};
use tenon_cloud::{
    CloudError, Identity, Machine, Mandate, Method, NodeClasses, OfferingId, Pace, Provider, RepairPolicy,
};
use tenon_model::{Catalog, Choice, StockId, Text};
use tokio::sync::{Mutex, MutexGuard, OnceCell, watch};

use crate::booting::Booting;
use crate::class::Classes;
use crate::{IDENTITY, KWOKNodeClass, node};

const PAGE: u32 = 250;

pub struct Kwok {
    client: Client,
    classes: Classes,
    booting: Booting,
    resumed: OnceCell<()>,
    /// Held from counting the machines in a reservation until the next one exists.
    stockroom: Mutex<()>,
}

impl Kwok {
    /// Every class sells `catalog`.
    pub fn new(client: Client, catalog: Arc<Catalog>) -> Self {
        Self {
            client,
            classes: Classes::new(catalog),
            booting: Booting::new(),
            resumed: OnceCell::new(),
            stockroom: Mutex::default(),
        }
    }

    fn nodes(&self) -> Api<slim::Node> {
        Api::all(self.client.clone())
    }

    fn claims(&self) -> Api<NodeClaim> {
        Api::all(self.client.clone())
    }

    async fn class(&self, name: &str) -> Result<KWOKNodeClass, CloudError> {
        let class = match self.classes.all().await.into_iter().find(|class| class.name_any() == name) {
            Some(class) => Some(class),
            // The watch may not have caught up with a class that was created along with its claim.
            None => Api::<KWOKNodeClass>::all(self.client.clone()).get_opt(name).await.map_err(classify)?,
        };
        let class = class.ok_or_else(|| CloudError::ClassNotReady(format!("there is no KWOKNodeClass {name}")))?;
        match class.not_ready() {
            Some(why) => Err(CloudError::ClassNotReady(format!("KWOKNodeClass {name}: {}", why.message))),
            None => Ok(class),
        }
    }

    async fn existing(&self, provider_id: &str) -> Result<Option<Machine>, CloudError> {
        if let Some(machine) = self.booting.get(provider_id).await {
            return Ok(Some(machine));
        }
        let Some(name) = node::node_name(provider_id) else { return Ok(None) };
        Ok(self.nodes().get_opt(name).await.map_err(classify)?.as_ref().and_then(node::from_node))
    }

    /// Refuses a machine that its reservation has no room for, as a cloud would.
    async fn hold_place(&self, machine: &Machine, choice: &Choice) -> Result<Option<MutexGuard<'_, ()>>, CloudError> {
        let Some((id, stock)) = choice.stock_id().zip(choice.offering().stock) else { return Ok(None) };
        let turn = self.stockroom.lock().await;
        let others = self.list().await?.into_iter().filter(|other| other.provider_id != machine.provider_id);
        if others.filter(|other| StockId::of(&other.labels).as_ref() == Some(&id)).count() < stock as usize {
            return Ok(Some(turn));
        }
        Err(CloudError::SoldOut { offerings: vec![OfferingId::of(choice)], message: format!("{id} is full") })
    }

    /// Whether it was this call that created the Node.
    async fn create(&self, machine: &Machine) -> Result<bool, CloudError> {
        match Api::<Node>::all(self.client.clone()).create(&PostParams::default(), &node::to_node(machine)).await {
            Ok(_) => Ok(true),
            Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(false),
            Err(error) => Err(classify(error)),
        }
    }

    async fn create_if_claimed(&self, machine: Machine) -> Result<(), CloudError> {
        let claim = self.claims().get_opt(machine.claim.as_deref().unwrap_or_default()).await.map_err(classify)?;
        let live = claim.filter(|claim| claim.metadata.deletion_timestamp.is_none());
        if live.is_some_and(|claim| node::provider_id(&claim) == machine.provider_id) {
            self.create(&machine).await?;
        }
        Ok(())
    }

    /// Takes over the delays that an earlier process was waiting out.
    async fn resume(&self) -> Result<(), CloudError> {
        let resume = async || {
            let mut classes = self.classes.all().await;
            classes.retain(|class| !class.delay().is_zero());
            if classes.is_empty() {
                return Ok(());
            }
            let waiting = list_all(self.claims(), ListParams::default(), |claim| {
                let class = classes.iter().find(|class| class.name_any() == claim.spec.node_class_ref.name)?;
                node::node_name(claim.provider_id()?)?;
                let launched = claim.condition(LAUNCHED).map_or_else(Timestamp::now, |c| c.last_transition_time.0);
                let waited = Duration::try_from(Timestamp::now().duration_since(launched)).unwrap_or_default();
                (!claim.is_true(REGISTERED) && claim.metadata.deletion_timestamp.is_none())
                    .then(|| (node::recorded(&claim, launched), class.delay().saturating_sub(waited)))
            });
            for (machine, delay) in waiting.await? {
                self.booting.start(machine, delay).await;
            }
            Ok(())
        };
        self.resumed.get_or_try_init(resume).await.copied()
    }
}

#[async_trait]
impl Provider for Kwok {
    fn identity(&self) -> Identity {
        IDENTITY
    }

    /// The Kubernetes client has a rate limit of its own, which is the one that matters.
    fn pace(&self, method: Method) -> Pace {
        let timeout = Duration::from_secs(if method == Method::List { 120 } else { 30 });
        Pace { burst: 5000, per_second: 1000, concurrency: 64, timeout }
    }

    fn classes(&self) -> watch::Receiver<Option<Arc<NodeClasses>>> {
        self.classes.subscribe()
    }

    fn repair_policies(&self) -> &'static [RepairPolicy] {
        const { &[RepairPolicy::minutes("Ready", "False", 10), RepairPolicy::minutes("Ready", "Unknown", 10)] }
    }

    async fn run(&self, mandate: &Mandate) {
        let resume = async {
            while let Err(error) = self.resume().await {
                tracing::warn!(%error, "could not list the claims that are waiting for a Node");
                tokio::time::sleep(Duration::from_secs(5)).await;
            }
        };
        let boot = self.booting.run(|machine| self.create_if_claimed(machine));
        tokio::join!(
            self.classes.watch(self.client.clone()),
            mandate.once_granted(async { tokio::join!(resume, boot) })
        );
    }

    async fn launch(&self, claim: &NodeClaim, choices: &[Choice]) -> Result<Machine, CloudError> {
        let choice =
            choices.first().ok_or_else(|| CloudError::Invalid("there is no offering to choose from".into()))?;
        let delay = self.class(&claim.spec.node_class_ref.name).await?.delay();
        let machine = node::bought(claim, choice, Timestamp::now());
        let _place = self.hold_place(&machine, choice).await?;
        if !delay.is_zero() {
            return Ok(match self.find(claim).await? {
                Some(earlier) => earlier,
                None => self.booting.start(machine, delay).await,
            });
        }
        if self.booting.get(&machine.provider_id).await.is_none() && self.create(&machine).await? {
            return Ok(machine);
        }
        let taken = || CloudError::Transient(format!("another Node has the name of {}", machine.provider_id));
        self.existing(&machine.provider_id).await?.ok_or_else(taken)
    }

    async fn find(&self, claim: &NodeClaim) -> Result<Option<Machine>, CloudError> {
        self.resume().await?;
        self.existing(&node::provider_id(claim)).await
    }

    async fn delete(&self, provider_id: &str) -> Result<(), CloudError> {
        let name = node::node_name(provider_id);
        let name = name.ok_or_else(|| CloudError::Invalid(format!("{provider_id} is not a KWOK provider ID")))?;
        self.booting.cancel(provider_id).await;
        self.nodes().delete(name, &DeleteParams::default()).await.map_err(classify)?;
        // The Node's finalizer is waiting for the machine to go, and there is no machine.
        Err(CloudError::NotFound(provider_id.into()))
    }

    async fn list(&self) -> Result<Vec<Machine>, CloudError> {
        self.resume().await?;
        // In this order, a machine whose Node appears meanwhile is seen at least once.
        let mut machines = self.booting.all().await;
        let ours = ListParams::default().labels(&IDENTITY.class_label());
        // A large fleet has few distinct labels.
        let mut texts = BTreeSet::<Text>::new();
        let mut share = |text: Text| {
            texts.insert(text.clone());
            texts.get(&text).cloned().unwrap_or(text)
        };
        let machine_of = |node| {
            let machine = node::from_node(&node)?;
            let labels = machine.labels.into_iter().map(|(key, value)| (share(key), share(value))).collect();
            Some(Machine { labels, ..machine })
        };
        let listed = list_all(self.nodes(), ours, machine_of).await?;
        machines.extend(listed.into_iter().map(|machine| (machine.provider_id.clone(), machine)));
        Ok(machines.into_values().collect())
    }
}

async fn list_all<K: Clone + Debug + DeserializeOwned, T>(
    api: Api<K>,
    params: ListParams,
    mut keep: impl FnMut(K) -> Option<T>,
) -> Result<Vec<T>, CloudError> {
    let (mut params, mut kept) = (params.limit(PAGE), Vec::new());
    loop {
        let page = api.list(&params).await.map_err(classify)?;
        kept.extend(page.items.into_iter().filter_map(&mut keep));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(kept);
        }
    }
}

fn classify(error: kube::Error) -> CloudError {
    let kube::Error::Api(status) = &error else { return CloudError::UnknownOutcome(error.to_string()) };
    let class = match status.code {
        401 | 403 => CloudError::Denied,
        404 => CloudError::NotFound,
        409 | 410 => CloudError::Transient,
        429 => CloudError::Throttled,
        400..500 => CloudError::Invalid,
        _ => CloudError::UnknownOutcome,
    };
    class(status.message.clone())
}

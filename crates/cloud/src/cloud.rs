//! A provider as the controllers use it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use futures::FutureExt;
use prometheus::Registry;
use tenon_api::NodeClaim;
use tenon_model::labels::{CAPACITY_TYPE, INSTANCE_TYPE, ZONE};
use tenon_model::{Choice, Text};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use tower::ServiceExt;

use crate::sold_out::Pauses;
use crate::stack::{Stack, Stacks};
use crate::{
    CloudError, Identity, Machine, Mandate, Method, NodeClasses, Notices, OfferingId, Pause, Provider, RepairPolicy,
    Review, lock,
};

/// Calls are paced, timed out, retried and measured, and a launch falls back when an offering is sold out.
#[derive(Clone)]
pub struct Cloud(Arc<Shared>);

struct Shared {
    provider: Arc<dyn Provider>,
    mandate: Mandate,
    launch: Stack<(Arc<NodeClaim>, Arc<[Choice]>), Machine>,
    find: Stack<Arc<NodeClaim>, Option<Machine>>,
    delete: Stack<Text, ()>,
    list: Stack<(), Vec<Machine>>,
    pauses: Mutex<Pauses>,
    sold_out: watch::Sender<BTreeSet<OfferingId>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    Underway,
    Gone,
}

impl Cloud {
    /// `seed` decides the jitter of retries.
    pub fn new(
        provider: Arc<dyn Provider>,
        mandate: Mandate,
        registry: &Registry,
        seed: u64,
    ) -> prometheus::Result<Self> {
        provider.register_metrics(registry)?;
        let stacks = Stacks::new(provider.clone(), mandate.clone(), registry, seed)?;
        Ok(Self(Arc::new(Shared {
            launch: stacks.around(Method::Launch, |provider, (claim, choices): (Arc<NodeClaim>, Arc<[Choice]>)| {
                async move { provider.launch(&claim, &choices).await }.boxed()
            }),
            find: stacks.around(Method::Find, |provider, claim: Arc<NodeClaim>| {
                async move { provider.find(&claim).await }.boxed()
            }),
            delete: stacks
                .around(Method::Delete, |provider, id: Text| async move { provider.delete(&id).await }.boxed()),
            list: stacks.around(Method::List, |provider, ()| async move { provider.list().await }.boxed()),
            provider,
            mandate,
            pauses: Mutex::default(),
            sold_out: watch::Sender::default(),
        })))
    }

    pub fn mandate(&self) -> &Mandate {
        &self.0.mandate
    }

    pub fn identity(&self) -> Identity {
        self.0.provider.identity()
    }

    /// `None` until every class has been seen once.
    pub fn classes(&self) -> watch::Receiver<Option<Arc<NodeClasses>>> {
        self.0.provider.classes()
    }

    pub fn sold_out(&self) -> watch::Receiver<BTreeSet<OfferingId>> {
        self.0.sold_out.subscribe()
    }

    /// What a later process needs to carry on the pauses of sold-out offerings.
    pub fn all_pauses(&self) -> Vec<(OfferingId, Pause)> {
        self.pauses().remembered(Instant::now())
    }

    pub fn resume_pauses(&self, pauses: impl Iterator<Item = (OfferingId, Pause)>) {
        pauses.for_each(|(offering, pause)| self.pauses().resume(offering, pause, Instant::now()));
        self.publish(&BTreeSet::new());
    }

    /// Keeps [`Self::classes`] and [`Self::sold_out`] current, until it is dropped.
    pub async fn run(&self) {
        tokio::join!(self.0.provider.run(&self.0.mandate), self.end_pauses());
    }

    /// Buys the best of `choices` that is not sold out, unless the claim has a machine already.
    ///
    /// After [`CloudError::SoldOut`] or [`CloudError::ClassNotReady`] the claim has no machine.
    pub async fn launch(&self, claim: &NodeClaim, choices: &[Choice]) -> Result<Machine, CloudError> {
        let claim = Arc::new(claim.clone());
        match self.buy(&claim, choices).await {
            // An earlier attempt, perhaps by another process, may have succeeded before the shortage began.
            Err(error @ (CloudError::SoldOut { .. } | CloudError::ClassNotReady(_))) => {
                self.0.find.clone().oneshot(claim).await?.ok_or(error)
            }
            outcome => outcome,
        }
    }

    pub async fn find(&self, claim: &NodeClaim) -> Result<Option<Machine>, CloudError> {
        self.0.find.clone().oneshot(Arc::new(claim.clone())).await
    }

    pub async fn delete(&self, provider_id: &str) -> Result<Deletion, CloudError> {
        match self.0.delete.clone().oneshot(provider_id.into()).await {
            Ok(()) => Ok(Deletion::Underway),
            Err(CloudError::NotFound(_)) => Ok(Deletion::Gone),
            Err(error) => Err(error),
        }
    }

    /// Every machine of this cluster, or an error.
    pub async fn list(&self) -> Result<Vec<Machine>, CloudError> {
        self.0.list.clone().oneshot(()).await
    }

    /// Passes on what the cloud announces, until it is dropped.
    pub async fn announce(&self, notices: Notices) {
        self.0.mandate.guard(self.0.provider.announce(notices)).await;
    }

    /// One attempt, as reviews are made again and again.
    pub async fn review(&self, claims: &[Arc<NodeClaim>]) -> Result<BTreeMap<String, Review>, CloudError> {
        let review = tokio::time::timeout(self.0.provider.pace(Method::List).timeout, self.0.provider.review(claims));
        review.await.map_err(|elapsed| CloudError::UnknownOutcome(elapsed.to_string()))?
    }

    pub fn repair_policies(&self) -> &'static [RepairPolicy] {
        self.0.provider.repair_policies()
    }

    /// Treats the offering as sold out.
    pub fn set_aside(&self, offering: OfferingId) {
        self.publish(&BTreeSet::from([offering]));
    }

    async fn buy(&self, claim: &Arc<NodeClaim>, choices: &[Choice]) -> Result<Machine, CloudError> {
        let mut left = choices.to_vec();
        let mut last_word = "no offering that the claim allows is on sale".to_string();
        loop {
            let now = Instant::now();
            left.retain(|choice| choice.offering().available && !self.pauses().holds(&OfferingId::of(choice), now));
            if left.is_empty() {
                let offerings = choices.iter().map(OfferingId::of).collect();
                return Err(CloudError::SoldOut { offerings, message: last_word });
            }
            match self.0.launch.clone().oneshot((claim.clone(), left.as_slice().into())).await {
                Ok(machine) => {
                    if let Some(offering) = offering_of(&machine) {
                        self.pauses().forget(&offering, Instant::now());
                    }
                    return Ok(machine);
                }
                Err(CloudError::SoldOut { offerings, message }) => {
                    let mut barred: BTreeSet<_> = offerings.into_iter().collect();
                    // A shortage that names none of the choices would otherwise be met again and again.
                    if !left.iter().any(|choice| barred.contains(&OfferingId::of(choice))) {
                        barred.extend(left.iter().map(OfferingId::of));
                    }
                    tracing::info!(claim = claim.metadata.name, offerings = barred.len(), message, "sold out");
                    left.retain(|choice| !barred.contains(&OfferingId::of(choice)));
                    self.publish(&barred);
                    last_word = message;
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Starts pauses for `barred`, and tells listeners if the offerings that are set aside have changed.
    fn publish(&self, barred: &BTreeSet<OfferingId>) {
        let (mut pauses, now) = (self.pauses(), Instant::now());
        barred.iter().for_each(|offering| pauses.record(offering, now));
        let current = pauses.current(now);
        self.0.sold_out.send_if_modified(|published| std::mem::replace(published, current) != *published);
    }

    async fn end_pauses(&self) {
        let mut changes = self.sold_out();
        loop {
            let now = Instant::now();
            self.publish(&BTreeSet::new());
            let next_end = self.pauses().next_end(now);
            tokio::select! {
                _ = changes.changed() => {}
                () = sleep_until(next_end.unwrap_or(now)), if next_end.is_some() => {}
            }
        }
    }

    fn pauses(&self) -> MutexGuard<'_, Pauses> {
        lock(&self.0.pauses)
    }
}

fn offering_of(machine: &Machine) -> Option<OfferingId> {
    let label = |key: &str| machine.labels.get(key).cloned();
    Some(OfferingId { instance_type: label(INSTANCE_TYPE)?, zone: label(ZONE)?, capacity_type: label(CAPACITY_TYPE)? })
}

//! The `Name` tag, which has to wait until the node has a name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use futures::StreamExt;
use kube::ResourceExt;
use tenon_api::NodeClaim;
use tenon_cloud::{CloudError, Review, lock};
use tokio::sync::watch;

use super::Shared;
use super::batch::Turns;
use super::errors::classify;
use super::tags::{self, Tags};

const TAGGED: [&str; 2] = ["karpenter.k8s.aws/tagged", "compatibility.karpenter.k8s.aws/cluster-name-tagged"];
const AT_ONCE: usize = 100;

#[derive(Default)]
pub(super) struct Naming {
    wanted: watch::Sender<Vec<Arc<NodeClaim>>>,
    /// The provider IDs of instances that are tagged, until their claims say so.
    done: Mutex<BTreeSet<String>>,
}

impl Naming {
    /// Has the instances of registered claims tagged, and the claims annotated at a later review.
    pub fn review(&self, claims: &[Arc<NodeClaim>], reviews: &mut BTreeMap<String, Review>) {
        let mut done = lock(&self.done);
        let (before, mut wanted) = (std::mem::take(&mut *done), Vec::new());
        for claim in claims.iter().filter(|claim| node_name(claim).is_some()) {
            let unmarked = TAGGED.iter().any(|key| !claim.annotations().contains_key(*key));
            match claim.provider_id().filter(|_| unmarked && claim.metadata.deletion_timestamp.is_none()) {
                Some(id) if before.contains(id) => {
                    done.insert(id.into());
                    if let Some(review) = reviews.get_mut(&claim.name_any()) {
                        review.annotations.extend(TAGGED.map(|key| (key.into(), "true".into())));
                    }
                }
                Some(_) => wanted.push(claim.clone()),
                None => {}
            }
        }
        self.wanted.send_replace(wanted);
    }

    pub async fn run(&self, shared: &Shared) {
        // Half of the bucket, since the CNI tags its interfaces as nodes start.
        let (turns, mut wanted) = (&Turns::new(50, 5), self.wanted.subscribe());
        loop {
            let claims = wanted.borrow_and_update().clone();
            let name = |claim: Arc<NodeClaim>| async move { self.name(shared, turns, &claim).await };
            let outcomes: Vec<_> = futures::stream::iter(claims).map(name).buffer_unordered(AT_ONCE).collect().await;
            // One failed description fails its whole batch.
            let errors: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
            if let Some(error) = errors.first() {
                tracing::warn!(instances = errors.len(), %error, "could not tag instances with their names");
            }
            if wanted.changed().await.is_err() {
                return;
            }
        }
    }

    async fn name(&self, shared: &Shared, turns: &Turns, claim: &NodeClaim) -> Result<(), CloudError> {
        let Some(provider_id) = claim.provider_id().filter(|id| !lock(&self.done).contains(*id)) else { return Ok(()) };
        let Some(instance) = shared.instances.get(provider_id).await?.filter(|instance| instance.ours) else {
            return Ok(());
        };
        // The policy allows these keys and no others.
        let mut missing = Tags::from([(tags::CLUSTER.into(), shared.settings.cluster_name.clone())]);
        missing.extend(node_name(claim).filter(|_| !instance.named).map(|name| (tags::NAME.into(), name.into())));
        missing.extend(instance.claim.is_none().then(|| (tags::CLAIM.into(), claim.name_any())));
        turns.take(1).await;
        let request = shared.clients.ec2.create_tags().resources(instance.id).set_tags(Some(tags::to_sdk(&missing)));
        request.send().await.map_err(classify)?;
        lock(&self.done).insert(provider_id.into());
        Ok(())
    }
}

fn node_name(claim: &NodeClaim) -> Option<&str> {
    claim.status.as_ref()?.node_name.as_deref()
}

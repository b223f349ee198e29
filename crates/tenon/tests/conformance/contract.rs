//! What the controllers count on from any provider.

use std::assert_matches;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use prometheus::Registry;
use serde_json::json;
use tenon_api::NodeClaim;
use tenon_cloud::{Cloud, CloudError, Deletion, Machine, Mandate, NodeClasses, Provider};
use tenon_e2e::{Cluster, DEADLINE, eventually};
use tenon_model::labels::{ARCH, CAPACITY_TYPE, INSTANCE_TYPE, ON_DEMAND, OS, SPOT, ZONE};
use tenon_model::resources::{CPU, MEMORY, PODS};
use tenon_model::{Catalog, Choice, Quantity, Specialty};
use tokio::task::JoinSet;

/// `start` makes the provider of a new process. The cluster has a class named `default`.
pub async fn check(cluster: &Cluster, start: impl AsyncFn() -> Result<Arc<dyn Provider>>) -> Result<()> {
    let first = Process::run(start().await?).await?;
    let catalog = first.catalog.clone();
    describes_every_type(&catalog);
    let (on_demand, spot) = (choices(&catalog, ON_DEMAND), choices(&catalog, SPOT));
    let here = &on_demand[..1];
    let differs = |other: &&Choice| {
        other.offering().zone != here[0].offering().zone && other.instance_type.name != here[0].instance_type.name
    };
    let elsewhere = [on_demand.iter().find(differs).context("only one zone is on sale")?.clone()];
    assert_eq!(first.cloud.list().await?, [], "it lists machines that are not this cluster's");

    // Creation is stamped in whole seconds, and a provider is slow to trust a claim that may be older than itself.
    tokio::time::sleep(Duration::from_secs(1)).await;
    let (mut web, batch) =
        (first.claim(cluster, "web", "default").await?, first.claim(cluster, "batch", "default").await?);
    assert_eq!(first.cloud.find(&web).await?, None);
    let bought = first.cloud.launch(&web, here).await?;
    is_what_was_asked_for(&bought, &web, &here[0]);
    assert_eq!(first.cloud.launch(&web, &elsewhere).await?.provider_id, bought.provider_id, "a repeat bought again");
    let cheap = first.cloud.launch(&batch, &spot[..1]).await?;
    is_what_was_asked_for(&cheap, &batch, &spot[0]);

    let classless = first.claim(cluster, "lost", "absent").await?;
    let refusal = first.cloud.launch(&classless, here).await;
    assert_matches!(refusal, Err(CloudError::ClassNotReady(_)));
    drop(first);

    // The claims record nothing of their machines, as after a crash.
    let second = Process::run(start().await?).await?;
    let again = second.cloud.launch(&web, &elsewhere).await?;
    assert_eq!(again.provider_id, bought.provider_id, "a new process bought again");
    is_what_was_asked_for(&again, &web, &here[0]);
    assert_eq!(second.cloud.find(&batch).await?.map(|found| found.provider_id), Some(cheap.provider_id.clone()));
    second.comes_to_list(&[&bought, &cheap]).await?;

    let is_gone = async || Ok((second.cloud.delete(&bought.provider_id).await? == Deletion::Gone).then_some(()));
    eventually("the machine has gone", is_gone).await?;
    assert_eq!(is_gone().await?, Some(()), "deleting it again is an error");
    second.comes_to_list(&[&cheap]).await?;
    web.status.get_or_insert_default().provider_id = Some(bought.provider_id);
    assert_eq!(Process::run(start().await?).await?.cloud.find(&web).await?, None);
    Ok(())
}

/// A provider with its background work, which ends when this is dropped.
pub struct Process {
    pub cloud: Cloud,
    pub catalog: Arc<Catalog>,
    _background: JoinSet<()>,
}

impl Process {
    async fn run(provider: Arc<dyn Provider>) -> Result<Self> {
        Self::under(provider, Mandate::standing()).await
    }

    /// Returns once the class is Ready.
    pub async fn under(provider: Arc<dyn Provider>, mandate: Mandate) -> Result<Self> {
        let cloud = Cloud::new(provider, mandate, &Registry::new(), 1)?;
        let (mut background, running, mut classes) = (JoinSet::new(), cloud.clone(), cloud.classes());
        background.spawn(async move { running.run().await });
        let ready = |classes: &Option<Arc<NodeClasses>>| {
            Some(classes.as_ref()?.get("default").filter(|class| class.not_ready.is_none())?.catalog.clone())
        };
        let waited = tokio::time::timeout(DEADLINE, classes.wait_for(|classes| ready(classes).is_some())).await;
        let catalog = ready(&*waited.context("the class never became Ready")??).context("the class is not Ready")?;
        Ok(Self { cloud, catalog, _background: background })
    }

    pub async fn claim(&self, cluster: &Cluster, name: &str, class: &str) -> Result<NodeClaim> {
        let identity = self.cloud.identity();
        let claim = json!({
            "apiVersion": "karpenter.sh/v1",
            "kind": "NodeClaim",
            "metadata": {"name": name, "labels": {"karpenter.sh/nodepool": "default", identity.class_label(): class}},
            "spec": {
                "requirements": [],
                "nodeClassRef": {"group": identity.class_group, "kind": identity.class_kind, "name": class},
            },
        });
        Ok(serde_json::from_value((*cluster.create(claim).await?).clone())?)
    }

    async fn comes_to_list(&self, machines: &[&Machine]) -> Result<()> {
        let named = |machine: &Machine| (machine.provider_id.clone(), machine.claim.clone());
        let wanted: BTreeSet<_> = machines.iter().copied().map(named).collect();
        let is_listed = async || {
            let listed = self.cloud.list().await?;
            Ok((listed.len() == wanted.len() && listed.iter().all(|each| wanted.contains(&named(each)))).then_some(()))
        };
        eventually(&format!("the list is {wanted:?}"), is_listed).await
    }
}

fn describes_every_type(catalog: &Catalog) {
    for each in catalog.types() {
        assert!([ARCH, OS].iter().all(|key| each.labels.contains_key(*key)), "{each:?}");
        assert!([CPU, MEMORY, PODS].iter().all(|name| each.capacity.get(name) > Quantity::ZERO), "{each:?}");
        assert!(each.allocatable.fits_in(&each.capacity), "{each:?}");
        assert!(each.offerings.iter().all(|offering| offering.price > 0.0), "{each:?}");
        let markets: BTreeSet<_> = each.offerings.iter().map(|own| (&own.zone, &own.capacity_type)).collect();
        assert_eq!(markets.len(), each.offerings.len(), "{each:?}");
    }
}

pub fn choices(catalog: &Catalog, capacity_type: &str) -> Vec<Choice> {
    let ordinary = catalog.types().iter().filter(|each| each.specialty == Specialty::Ordinary);
    let all = ordinary
        .flat_map(|each| (0..each.offerings.len()).map(|offering| Choice { instance_type: each.clone(), offering }));
    all.filter(|choice| *choice.offering().capacity_type == *capacity_type).collect()
}

fn is_what_was_asked_for(machine: &Machine, claim: &NodeClaim, choice: &Choice) {
    assert_eq!(machine.claim, claim.metadata.name);
    for key in [INSTANCE_TYPE, ZONE, CAPACITY_TYPE] {
        assert_eq!(machine.labels.get(key), choice.instance_type.label(choice.offering(), key), "{key}");
    }
}

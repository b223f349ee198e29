//! The main calls, against an imitation of AWS that was written elsewhere. Its instances join no cluster.

use anyhow::{Context, Result};
use serde_json::json;
use tenon_e2e::aws::Moto;
use tenon_e2e::manifests::{Ec2Class, Workload};
use tenon_e2e::{Cluster, View};

use super::{once, pool};
use crate::INSTANCE_TYPE;

#[tokio::test]
async fn moto_resolves_a_class_and_launches_and_terminates_its_instances() -> Result<()> {
    let cluster = Cluster::start().await?;
    let moto = Moto::start(&cluster).await?;
    let class = Ec2Class::new("default").with("amiFamily", "AL2023");
    let class = cluster.apply(class.with("amiSelectorTerms", json!([{"id": Moto::IMAGE}]))).await?;
    let _daemon = moto.tenon().start(&cluster).await?;
    let class = once(&cluster, &class, "Ready", "True").await?;
    assert_eq!(class.text("/status/amis/0/id"), Moto::IMAGE);

    let mut deployments = Vec::new();
    for capacity in ["spot", "on-demand"] {
        cluster.apply(pool(capacity).buying(&[capacity])).await?;
        deployments.push(cluster.apply(Workload::deployment(capacity, 1).in_pool(capacity)).await?);
    }
    let launched = |view: &View| view.claims.filter(|claim| claim.is("Launched")).len() == 2;
    let view = cluster.until("two claims are launched", launched).await?;
    for deployment in &deployments {
        cluster.scale(deployment, 0).await?;
    }
    cluster.until("the pods have gone", |view| view.pods.count() == 0).await?;

    for claim in view.claims.iter() {
        let id = claim.text("/status/providerID").rsplit('/').next().context("no provider ID")?;
        let query = format!("Action=DescribeInstances&InstanceId.1={id}");
        let instance = moto.ec2(&query).await?;
        for expected in [claim.label(INSTANCE_TYPE).context("no type")?, Moto::IMAGE, claim.uid(), "running"] {
            assert!(instance.contains(&format!(">{expected}<")), "no {expected} in {instance}");
        }
        assert_eq!(instance.contains("<instanceLifecycle>spot<"), claim.pool() == "spot");
        assert_eq!(claim.capacity_type(), claim.pool());

        cluster.delete(claim).await?;
        cluster.until("the claim has gone", |view| view.claims.get(claim.name()).is_none()).await?;
        assert!(moto.ec2(&query).await?.contains("<name>terminated<"));
    }
    assert_eq!(moto.ec2("Action=DescribeInstances").await?.matches("<instanceState>").count(), 2);
    cluster.finish()
}

//! One statement of the provider contract, held against each provider: KWOK on a real API server, and EC2 and Compute
//! Engine through their SDKs, against fakes on loopback.

mod contract;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use tenon_aws::sdk::{ConfigLoader, Region};
use tenon_e2e::manifests::{Ec2Class, GceClass};
use tenon_e2e::{Cluster, aws, gce};

#[tokio::test]
async fn kwok_keeps_the_contract() -> Result<()> {
    let cluster = Cluster::start().await?;
    let catalog = Arc::new(tenon_kwok::with_kwok_labels(&tenon_aws::sample()));
    contract::check(&cluster, async || {
        Ok(Arc::new(tenon_kwok::Kwok::new(cluster.client.clone(), catalog.clone())) as _)
    })
    .await?;
    cluster.finish()
}

#[tokio::test]
async fn ec2_keeps_the_contract() -> Result<()> {
    let (cluster, fake) = (Cluster::start().await?, aws::Aws::start().await?);
    cluster.apply(Ec2Class::new("default")).await?;
    fake.account().add_old_instance("other");
    let environment: BTreeMap<_, _> = fake.environment().into_iter().collect();
    let start = async || {
        let settings = tenon_aws::Settings { cluster_name: aws::CLUSTER.into(), ..Default::default() };
        let sdk = ConfigLoader::default().empty_test_environment().test_credentials();
        let sdk =
            sdk.endpoint_url(&environment["AWS_ENDPOINT_URL"]).region(Region::new(environment["AWS_REGION"].clone()));
        Ok(Arc::new(tenon_aws::sdk::Aws::new(settings, sdk, cluster.client.clone(), Vec::new()).await?) as _)
    };
    contract::check(&cluster, start).await?;
    fake.finish()?;
    cluster.finish()
}

#[tokio::test]
async fn compute_engine_keeps_the_contract() -> Result<()> {
    let (cluster, fake) = (Cluster::start().await?, gce::Gce::start(gce::Joining::Gke).await?);
    cluster.apply(GceClass::new("default")).await?;
    let start = async || {
        let settings = tenon_gce::Settings {
            project: gce::PROJECT.into(),
            cluster_name: gce::CLUSTER.into(),
            cluster_location: gce::REGION.into(),
            endpoint: Some(fake.url().into()),
            anonymous: true,
            ..Default::default()
        };
        Ok(Arc::new(tenon_gce::sdk::Gce::new(settings, cluster.client.clone(), Vec::new()).await?) as _)
    };
    contract::check(&cluster, start).await?;
    fake.finish()?;
    cluster.finish()
}

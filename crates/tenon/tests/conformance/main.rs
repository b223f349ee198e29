//! One statement of the provider contract, held against each provider: KWOK on a real API server, and EC2 and Compute
//! Engine through their SDKs, against fakes on loopback.

mod contract;
mod standby;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use tenon_aws::sdk::{ConfigLoader, Region};
use tenon_cloud::Provider;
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

async fn ec2(cluster: &Cluster, fake: &aws::Aws) -> Result<Arc<dyn Provider>> {
    let environment: BTreeMap<_, _> = fake.environment().into_iter().collect();
    let settings = tenon_aws::Settings { cluster_name: aws::CLUSTER.into(), ..Default::default() };
    let sdk = ConfigLoader::default().empty_test_environment().test_credentials();
    let sdk = sdk.endpoint_url(&environment["AWS_ENDPOINT_URL"]).region(Region::new(environment["AWS_REGION"].clone()));
    Ok(Arc::new(tenon_aws::sdk::Aws::new(settings, sdk, cluster.client.clone(), Vec::new()).await?))
}

async fn compute_engine(cluster: &Cluster, fake: &gce::Gce) -> Result<Arc<dyn Provider>> {
    let settings = tenon_gce::Settings {
        project: gce::PROJECT.into(),
        cluster_name: gce::CLUSTER.into(),
        cluster_location: gce::REGION.into(),
        endpoint: Some(fake.url().into()),
        anonymous: true,
        ..Default::default()
    };
    Ok(Arc::new(tenon_gce::sdk::Gce::new(settings, cluster.client.clone(), Vec::new()).await?))
}

#[tokio::test]
async fn ec2_keeps_the_contract() -> Result<()> {
    let (cluster, fake) = (Cluster::start().await?, aws::Aws::start().await?);
    cluster.apply(Ec2Class::new("default")).await?;
    fake.account().add_old_instance("other");
    contract::check(&cluster, async || ec2(&cluster, &fake).await).await?;
    fake.finish()?;
    cluster.finish()
}

#[tokio::test]
async fn compute_engine_keeps_the_contract() -> Result<()> {
    let (cluster, fake) = (Cluster::start().await?, gce::Gce::start(gce::Joining::Gke).await?);
    cluster.apply(GceClass::new("default")).await?;
    contract::check(&cluster, async || compute_engine(&cluster, &fake).await).await?;
    fake.finish()?;
    cluster.finish()
}

#[tokio::test]
async fn both_clouds_only_read_without_a_mandate() -> Result<()> {
    let (cluster, account) = (Cluster::start().await?, aws::Aws::start().await?);
    let class = cluster.apply(Ec2Class::new("default")).await?;
    let reads = |action: &str| ["Describe", "Get", "List"].iter().any(|verb| action.contains(verb));
    let writes = || account.account().count(|action, _| !reads(action));
    standby::check(&cluster, &class, ec2(&cluster, &account).await?, writes).await?;
    account.finish()?;

    let project = gce::Gce::start(gce::Joining::Gke).await?;
    let class = cluster.apply(GceClass::new("default")).await?;
    let reads = |method: &str| [".get", ".list", ".aggregatedList", ".wait"].iter().any(|verb| method.contains(verb));
    let writes = || project.project().count(|method, _| !reads(method));
    standby::check(&cluster, &class, compute_engine(&cluster, &project).await?, writes).await?;
    project.finish()?;
    cluster.finish()
}

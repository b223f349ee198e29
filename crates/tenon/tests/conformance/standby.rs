//! What a cloud's provider does before it has a mandate, and after it has lost it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tenon_cloud::{Mandate, Provider};
use tenon_e2e::{Cluster, Object, eventually};
use tenon_model::labels::ON_DEMAND;
use tokio::time::{Instant, sleep};

use crate::contract::{Process, choices};

const A_WHILE: Duration = Duration::from_secs(2);

/// `class` is new and named `default`. `writes` counts the calls to the cloud that do more than read.
pub async fn check(
    cluster: &Cluster,
    class: &Object,
    provider: Arc<dyn Provider>,
    writes: impl Fn() -> usize,
) -> Result<()> {
    let mandate = Mandate::withheld();
    let standby = Process::under(provider.clone(), mandate.clone()).await?;
    let claim = standby.claim(cluster, "web", "default").await?;
    provider.review(&[Arc::new(claim.clone())]).await?;
    sleep(A_WHILE).await;
    assert_eq!((&*cluster.refresh(class).await?, writes()), (&**class, 0));

    mandate.grant_until(Instant::now() + Duration::from_hours(1));
    standby.cloud.launch(&claim, &choices(&standby.catalog, ON_DEMAND)[..1]).await?;
    assert!(writes() > 0);
    let is_adopted = |class: &Object| class.is("Ready") && !class.items("/metadata/finalizers").is_empty();
    eventually("the class is adopted", async || Ok(Some(cluster.refresh(class).await?).filter(is_adopted))).await?;

    mandate.revoke();
    cluster.delete(&serde_json::to_value(&claim)?.into()).await?;
    let (deleted, before) = (cluster.delete(class).await?, writes());
    sleep(A_WHILE).await;
    assert_eq!((&*cluster.refresh(class).await?, writes()), (&*deleted, before));
    Ok(())
}

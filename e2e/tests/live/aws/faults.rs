//! One claim, one instance, whatever happens to the calls and to the daemon.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tenon_e2e::aws::{CLUSTER, Outcome};
use tenon_e2e::manifests::Workload;
use tenon_e2e::{DEADLINE, eventually};

use super::{pool, start};

#[tokio::test]
async fn spoiled_calls_and_kills_lose_no_instance_and_double_none() -> Result<()> {
    let launches: usize = env::var("TENON_LAUNCHES").map_or(Ok(30), |text| text.parse()).context("TENON_LAUNCHES")?;
    let kills = (launches / 20).max(3);
    let (cluster, aws, mut daemon) = start().await?;
    // The second name begins with this cluster's.
    let foreign = ["other", "shop-2"].map(|name| aws.account().add_old_instance(name));
    let foreign_tags = || aws.account().instances[..foreign.len()].iter().map(|each| each.tags.clone()).collect();
    let tags_before: Vec<_> = foreign_tags();
    aws.account().read_lag = Duration::from_secs(3);
    aws.account().spoil(0.2);
    cluster.apply(pool("default").buying(&["spot", "on-demand"])).await?;
    // No type has room for two.
    let web = cluster.apply(Workload::deployment("web", 0).cpu("5")).await?;

    let began = Instant::now();
    let launched = || aws.account().instances.len() - foreign.len();
    for wave in 1..=kills {
        let (before, wanted) = (launches * (wave - 1) / kills, launches * wave / kills);
        cluster.scale(&web, wanted).await?;
        // The daemon dies as a wave's first instance starts, with the other launches under way.
        let has_begun = async {
            while launched() <= before {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        tokio::time::timeout(DEADLINE, has_begun).await.context("a wave launched nothing")?;
        daemon.kill()?;
        daemon = aws.tenon().start(&cluster).await?;
    }
    let view = cluster.until_running(&[("web", launches)]).await?;

    let instances = aws.account().instances.split_at(foreign.len()).1.to_vec();
    let mut by_claim = BTreeMap::<_, Vec<_>>::new();
    for instance in &instances {
        by_claim.entry(&instance.tags["tenon.sh/nodeclaim-uid"]).or_default().push(&instance.id);
    }
    by_claim.retain(|_, instances| instances.len() > 1);
    assert!(by_claim.is_empty(), "claims had several instances: {by_claim:?}");
    let running: BTreeSet<_> =
        instances.iter().filter(|each| each.is_running()).map(|each| each.provider_id()).collect();
    assert_eq!(running, view.claims.iter().map(|claim| claim.text("/status/providerID").to_owned()).collect());
    assert_eq!(instances.len(), launches);
    let calls = aws.account().count(|_, _| true);
    let spoiled = aws.account().count(|_, outcome| outcome == Outcome::Spoiled);
    println!(
        "{launches} launches and {kills} kills took {:.0?}; {spoiled} of {calls} calls were spoiled",
        began.elapsed()
    );

    // A collection that takes this cluster's orphan has also seen the other clusters' instances.
    aws.account().spoil(0.0);
    daemon.kill()?;
    let orphan = aws.account().add_old_instance(CLUSTER);
    let _daemon = aws.tenon().start(&cluster).await?;
    let is_running = |id: &String| aws.account().running().iter().any(|instance| instance.id == *id);
    eventually("the orphan is collected", async || Ok((!is_running(&orphan)).then_some(()))).await?;
    assert!(foreign.iter().all(is_running));
    assert_eq!(tags_before, foreign_tags());
    assert_eq!(aws.account().running().len(), launches + foreign.len());
    aws.finish()?;
    cluster.finish()
}

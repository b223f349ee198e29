//! `--shadow`: what the fleet costs and what Tenon's would, with no write.

use anyhow::{Context, Result};
use serde_json::json;
use tenon_e2e::manifests::Workload;
use tenon_e2e::{Cluster, eventually};

use crate::A_WHILE;
use crate::fleets::{Fleet, consolidate, is_untouched, lay_out, tenon};

#[tokio::test]
async fn a_shadow_prices_the_fleet_and_writes_nothing() -> Result<()> {
    let cluster = Cluster::start().await?;
    let other = tenon().start(&cluster).await?;
    lay_out(&cluster, &[Fleet::oversized("shop")]).await?;
    other.terminate().await?;
    consolidate(&cluster, "shop", json!({})).await?;
    cluster.apply(Workload::deployment("waiting", 1).cpu("8").in_pool("shop")).await?;

    let before = cluster.plane.requests()?.len();
    let shadow = tenon().shadow().start(&cluster).await?;
    let cost = async |fleet: &str| {
        let series = format!(r#"tenon_shadow_hourly_cost{{fleet="{fleet}",nodepool="shop"}} "#);
        let read =
            async || Ok(shadow.metrics().await?.lines().find_map(|line| Some(line.strip_prefix(&series)?.to_owned())));
        eventually(&series, read).await?.parse::<f64>().context("a price")
    };
    assert_eq!((cost("current").await?, cost("tenon").await?), (0.80, 0.10));
    let is_as_it_was = |view: &tenon_e2e::View| view.claims.created() == 1 && is_untouched(view, "shop");
    cluster.throughout(A_WHILE, "the fleet is as it was", is_as_it_was).await?;
    assert!(shadow.terminate().await?.success());

    let requests = cluster.plane.requests()?.split_off(before);
    assert!(requests.iter().any(|request| request.resource == "pods"));
    let stray: Vec<_> = requests
        .iter()
        .filter(|request| request.is_write() || request.verb == "list" && request.resource == "leases")
        .collect();
    assert!(stray.is_empty(), "{stray:?}");
    cluster.finish()
}

//! The chart's dashboards and alerts, against a real Prometheus that scrapes a run.

use anyhow::{Context, Result};
use regex::Regex;
use serde_json::{Value, json};
use tenon_e2e::gce::{Gce, Joining};
use tenon_e2e::manifests::{GceClass, Pool, Workload};
use tenon_e2e::{Cluster, Object, Prometheus, View, chart, eventually};

use crate::INSTANCE_TYPE;

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// With Grafana's variables filled in.
fn dashboard_queries(release: &[Object]) -> Result<Vec<String>> {
    let map = release.iter().find(|object| object.name().ends_with("-dashboards"));
    let files = map.and_then(|map| map["data"].as_object()).context("there are no dashboards")?;
    let mut queries = Vec::new();
    assert_eq!(files.len(), 4);
    for file in files.values() {
        let dashboard: Value = serde_json::from_str(file.as_str().unwrap_or_default())?;
        for target in items(&dashboard["panels"]).flat_map(|panel| items(&panel["targets"])) {
            let query = target["expr"].as_str().context("a panel has no query")?;
            queries.push(query.replace("$__rate_interval", "1m").replace("$__range", "1h").replace("$nodepool", ".*"));
        }
    }
    Ok(queries)
}

/// Pods that no machine can be had for, then a node that is too large and is replaced.
async fn run(cluster: &Cluster, gce: &Gce, prometheus: &Prometheus, pool: impl Fn() -> Pool) -> Result<()> {
    // A rate needs two counts that a scrape came between, so things happen twice.
    for (round, kind) in ["n4-standard-2", "n2-standard-4"].into_iter().enumerate() {
        gce.project().limit_stock(0, |sold, _, _| sold == kind);
        let unlucky = cluster.apply(Workload::deployment(kind, 1).selecting(INSTANCE_TYPE, kind)).await?;
        prometheus.until(&format!("tenon_offering_sold_out{{instance_type=\"{kind}\"}}")).await?;
        if round == 0 {
            prometheus.until("ALERTS{alertname=\"TenonCapacityShort\"}").await?;
        }
        cluster.scale(&unlucky, 0).await?;
    }
    let scaffold = Workload::deployment("scaffold", 1).selecting(INSTANCE_TYPE, "e2-standard-8");
    let scaffold = cluster.apply(scaffold).await?;
    cluster.until_running(&[("scaffold", 1)]).await?;
    cluster.apply(Workload::deployment("web", 1).cpu("500m").needing("memory", "64Mi")).await?;
    cluster.until_running(&[("scaffold", 1), ("web", 1)]).await?;
    prometheus.until("karpenter_nodes_total_pod_requests{instance_type=\"e2-standard-8\"}").await?;
    cluster.scale(&scaffold, 0).await?;
    cluster.apply(pool().with("disruption", json!({"consolidateAfter": "0s", "budgets": [{"nodes": "100%"}]}))).await?;
    let has_shrunk = |view: &View| {
        view.running("web").len() == 1 && view.claims.iter().all(|claim| claim.instance_type() != "e2-standard-8")
    };
    cluster.until("the large node is replaced", has_shrunk).await?;
    prometheus.until("tenon_hourly_savings_total > 0").await
}

#[tokio::test]
async fn every_dashboard_query_has_data_the_alerts_load_and_series_go_with_their_objects() -> Result<()> {
    let cluster = Cluster::start().await?;
    let values = json!({"provider": "kwok", "alerts": {"enabled": true}, "dashboards": {"enabled": true}});
    let release = chart::render(&cluster.plane, "default", &values).await?;
    let queries = dashboard_queries(&release)?;
    let rules =
        &release.iter().find(|object| object["kind"] == "PrometheusRule").context("there are no alerts")?["spec"];
    let gce = Gce::behind(&cluster, Joining::Gke).await?;
    cluster.apply(GceClass::new("default")).await?;
    let daemon = gce.tenon().start(&cluster).await?;
    let prometheus = Prometheus::start(&cluster, &daemon, rules).await?;
    let pool = || Pool::new("shop").gce_class("default").with("limits", json!({"cpu": "100"}));
    let shop = cluster.apply(pool()).await?;
    run(&cluster, &gce, &prometheus, pool).await?;

    let mut empty = queries;
    let filled = eventually("every query has data", async || {
        for query in std::mem::take(&mut empty) {
            if !prometheus.has_data(&query).await? {
                empty.push(query);
            }
        }
        Ok(empty.is_empty().then_some(()))
    })
    .await;
    filled.with_context(|| format!("these have none: {empty:#?}"))?;

    let (loaded, names) =
        (prometheus.get("rules", &[]).await?, Regex::new(r"\b(karpenter|tenon|operator|client)_\w+")?);
    let loaded: Vec<_> = items(&loaded["groups"][0]["rules"]).collect();
    assert_eq!(loaded.len(), items(&rules["groups"][0]["rules"]).count());
    let metrics = daemon.metrics().await?;
    for rule in loaded {
        assert!(rule["health"] == "ok" && rule["annotations"]["description"].is_string(), "{rule}");
        for name in names.find_iter(rule["query"].as_str().unwrap_or_default()) {
            assert!(metrics.contains(&format!("# TYPE {} ", name.as_str())), "there is no {}", name.as_str());
        }
    }

    cluster.delete(&shop).await?;
    let gone = async || Ok((!daemon.metrics().await?.contains("\"shop")).then_some(()));
    eventually("no series names the deleted pool, or a claim of it", gone).await?;
    gce.finish()?;
    cluster.finish()
}

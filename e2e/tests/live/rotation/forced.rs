//! Expiry and repair, which no budget or protection holds back.

use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use tenon_e2e::manifests::Pool;
use tenon_e2e::{Cluster, Object, View};

use super::{DO_NOT_DISRUPT, annotate, app, has_event, is_gone, second};
use crate::{A_WHILE, tenon};

#[tokio::test]
async fn an_observing_daemon_still_expires_nodes_and_repairs_them_unless_too_many_are_unhealthy() -> Result<()> {
    let cluster = Cluster::start().await?;
    let tenon = tenon().config(json!({"disruption": "observe"})).flag("--feature-gates=NodeRepair=true");
    let daemon = tenon.start(&cluster).await?;
    let frozen = |name| Pool::new(name).with("disruption.budgets", json!([{"nodes": "0"}]));
    cluster.apply(frozen("brief").with("template.spec.expireAfter", "10s")).await?;
    cluster.apply(app("brief", 1)).await?;
    let view = cluster.until("a claim is made", |view| view.claims.count() > 0).await?;
    let brief = view.claims.iter().next().context("no claim")?.clone();
    // The claim keeps the lifetime that it was made with, and its successor gets a longer one.
    cluster.apply(frozen("brief")).await?;
    cluster.apply(frozen("ailing")).await?;
    cluster.apply(app("ailing", 3)).await?;

    let view = cluster.until("it has expired", |view| view.claims.get(brief.name()).is_none()).await?;
    let last = view.claims.changes().iter().rfind(|change| change.object.uid() == brief.uid()).context("no history")?;
    assert!(
        second(&last.object, "/metadata/deletionTimestamp")? >= second(&brief, "/metadata/creationTimestamp")? + 10
    );
    let view = cluster.until_running(&[("brief", 1), ("ailing", 3)]).await?;

    let [pod, second_pod, _] = view.running("ailing")[..] else { panic!("ailing has not three pods") };
    let node_of = |pod: &Object| view.nodes.get(pod.node_name()).context("no node");
    let (broken, shaky) = (node_of(pod)?, node_of(second_pod)?);
    annotate(&cluster, pod, DO_NOT_DISRUPT, Some("true")).await?;
    cluster.kubelet.withhold_readiness(|node| node.pool() == "ailing");
    for (node, minutes) in [(shaky, 0), (broken, 11)] {
        let since = format!("{:.0}", Timestamp::now() - Duration::from_mins(minutes));
        let conditions = json!([{"type": "Ready", "status": "False", "lastTransitionTime": since}]);
        cluster.patch_status(node, json!({"conditions": conditions})).await?;
    }
    cluster.until("the repair is blocked", |view| has_event(view, broken, "NodeRepairBlocked")).await?;
    let leavers = |view: &View| view.nodes.ever(|node| node.pool() == "ailing" && node.is_leaving());
    cluster.throughout(A_WHILE, "both nodes stay", |view| leavers(view) == 0).await?;

    let name = broken.name().to_owned();
    cluster.kubelet.withhold_readiness(move |node| node.name() == name);
    cluster.until("the broken node has gone", |view| is_gone(view, broken)).await?;
    assert_eq!(leavers(&cluster.until_running(&[("ailing", 3)]).await?), 1);
    let metrics = daemon.metrics().await?;
    for series in [
        r#"nodepool="brief",reason="expired"}"#,
        r#"nodepool="ailing",reason="unhealthy"} 1"#,
        r#"unhealthy_disrupted_total{capacity_type="on-demand",condition="ready",image_id="",nodepool="ailing"} 1"#,
    ] {
        assert!(metrics.contains(series), "{series} is not in {metrics}");
    }
    cluster.finish()
}

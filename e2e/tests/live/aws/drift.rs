//! Claims that no longer match their class.

use anyhow::Result;
use serde_json::json;
use tenon_e2e::Object;
use tenon_e2e::manifests::{Ec2Class, Workload};

use super::{pool, start};

const HASH: &str = "karpenter.k8s.aws/ec2nodeclass-hash";
const VERSION: &str = "karpenter.k8s.aws/ec2nodeclass-hash-version";

#[tokio::test]
async fn a_takeover_drifts_nothing_but_an_edit_of_the_class_does_until_it_is_undone_or_acted_on() -> Result<()> {
    let (cluster, aws, daemon) = start().await?;
    let with_budget = |nodes| pool("default").with("disruption.budgets", json!([{"nodes": nodes}]));
    cluster.apply(with_budget("0")).await?;
    cluster.apply(Workload::deployment("web", 1)).await?;
    let view = cluster.until_running(&[("web", 1)]).await?;
    let claim = view.claim_of(view.node_of("web")?)?;
    let until = async |what, holds: &dyn Fn(&Object) -> bool| {
        cluster.until(what, |view| view.claims.get(claim.name()).is_some_and(holds)).await
    };

    daemon.kill()?;
    let karpenters = json!({
        HASH: "1234",
        VERSION: "v5",
        "karpenter.sh/nodepool-hash": "6821555240594823858",
        "karpenter.sh/nodepool-hash-version": "v3",
        "tenon.sh/choice": null,
        "tenon.sh/pods": null,
        "tenon.sh/price": null,
    });
    cluster.patch(claim, json!({"metadata": {"annotations": karpenters}})).await?;
    until("it bears Karpenter's stamp", &|now| now.annotation(VERSION) == Some("v5")).await?;
    let daemon = aws.tenon().start(&cluster).await?;
    let is_restamped = |now: &Object| [HASH, VERSION].iter().all(|key| now.annotation(key) == claim.annotation(key));
    let view = until("it is restamped", &is_restamped).await?;
    assert_eq!(view.claims.ever(|claim| claim.is("Drifted")), 0);
    let series = format!("instance_type_cpu_cores{{instance_type=\"{}\"}}", claim.instance_type());
    assert!(daemon.metrics().await?.contains(&series));

    cluster.apply(Ec2Class::new("default").with("detailedMonitoring", true)).await?;
    until("it has drifted", &|now| now.condition("Drifted")["reason"] == "NodeClassDrift").await?;
    cluster.apply(Ec2Class::new("default")).await?;
    let view = until("the drift is withdrawn", &|now| now.condition("Drifted").is_null()).await?;
    assert_eq!((view.claims.created(), view.claims.ever(Object::is_deleting)), (1, 0));

    cluster.apply(with_budget("1")).await?;
    cluster.apply(Ec2Class::new("default").with("detailedMonitoring", true)).await?;
    cluster.until("it is replaced", |view| view.claims.get(claim.name()).is_none()).await?;
    let view = cluster.until_running(&[("web", 1)]).await?;
    assert_eq!((view.claims.created(), view.claims.ever(|claim| claim.is("Drifted"))), (2, 1));
    aws.finish()?;
    cluster.finish()
}

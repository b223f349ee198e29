//! Labels, annotations and taints.

use anyhow::Result;
use serde_json::json;
use tenon_e2e::Cluster;
use tenon_e2e::manifests::{Pool, Workload};

use crate::{A_WHILE, CAPACITY_TYPE, assert_price, refusal, tenon};

#[tokio::test]
async fn nodes_carry_the_labels_annotations_and_taints_of_their_pool_and_the_configuration() -> Result<()> {
    let cluster = Cluster::start().await?;
    let nodes = json!({
        "labels": {"example.com/site": "here"},
        "taints": ["everywhere=yes:NoSchedule", {"key": "soft", "effect": "PreferNoSchedule"}],
        "spotTaints": ["spot:NoSchedule"],
    });
    let _daemon = tenon().config(json!({"nodes": nodes})).start(&cluster).await?;
    let pool = Pool::new("shop")
        .buying(&["spot", "on-demand"])
        .label("example.com/team", "shop")
        .with("template.metadata.annotations", json!({"example.com/note": "a: \"b\""}))
        .taint("team=shop:NoExecute");
    cluster.apply(pool).await?;
    let app = |name| {
        let taints = ["everywhere=yes:NoSchedule", "soft:PreferNoSchedule", "team=shop:NoExecute"];
        taints.into_iter().fold(Workload::deployment(name, 1).cpu("2"), Workload::tolerating)
    };
    cluster.apply(app("steady")).await?;
    cluster.apply(app("thrifty").tolerating("spot:NoSchedule").selecting(CAPACITY_TYPE, "spot")).await?;

    let view = cluster.until_running(&[("steady", 1), ("thrifty", 1)]).await?;
    let (steady, thrifty) = (view.node_of("steady")?, view.node_of("thrifty")?);
    assert_eq!(steady.taints(), ["everywhere=yes:NoSchedule", "soft:PreferNoSchedule", "team=shop:NoExecute"]);
    assert_eq!(
        thrifty.taints(),
        ["everywhere=yes:NoSchedule", "soft:PreferNoSchedule", "spot:NoSchedule", "team=shop:NoExecute"]
    );
    for (node, capacity_type, price) in [(steady, "on-demand", 0.10), (thrifty, "spot", 0.05)] {
        assert_eq!((node.pool(), node.instance_type(), node.capacity_type()), ("shop", "small", capacity_type));
        assert_eq!(node.label("example.com/team"), Some("shop"));
        assert_eq!(node.label("example.com/site"), Some("here"));
        assert_eq!(node.label("karpenter.kwok.sh/kwoknodeclass"), Some("default"));
        assert_eq!(node.label("karpenter.sh/registered"), Some("true"));
        assert_eq!(node.annotation("example.com/note"), Some("a: \"b\""));
        assert!(!node.is_cordoned());
        let claim = view.claim_of(node)?;
        assert_eq!(claim.text("/status/providerID"), node.text("/spec/providerID"));
        assert_price(claim, price);
    }
    assert_eq!(view.claims.created(), 2);
    cluster.finish()
}

#[tokio::test]
async fn a_pod_never_causes_a_node_whose_taint_it_does_not_tolerate() -> Result<()> {
    let cluster = Cluster::start().await?;
    let _daemon = tenon().config(json!({"nodes": {"spotTaints": ["spot=true:NoSchedule"]}})).start(&cluster).await?;
    cluster.apply(Pool::new("tainted").taint("dedicated=batch:NoSchedule").with("weight", 100)).await?;
    cluster.apply(Pool::new("spot").buying(&["spot"]).with("weight", 50)).await?;
    cluster.apply(Workload::deployment("plain", 1)).await?;
    cluster.apply(Workload::deployment("other-value", 1).tolerating("dedicated=web:NoSchedule")).await?;

    let explained = |view: &_| refusal(view, "plain").is_some() && refusal(view, "other-value").is_some();
    cluster.until("both pods are told why they wait", explained).await?;
    cluster.throughout(A_WHILE, "nothing is launched", |view| view.claims.created() == 0).await?;

    // Spot is cheaper here, and the other pools are heavier.
    cluster.apply(Pool::new("mixed").buying(&["spot", "on-demand"])).await?;
    let view = cluster.until_running(&[("plain", 1), ("other-value", 1)]).await?;
    assert_eq!(view.nodes.ever(|node| node.pool() != "mixed" || node.capacity_type() != "on-demand"), 0);

    cluster.apply(Workload::deployment("batch", 1).cpu("2").tolerating("dedicated=batch:NoSchedule")).await?;
    assert_eq!(cluster.until_running(&[("batch", 1)]).await?.node_of("batch")?.pool(), "tainted");
    cluster.finish()
}

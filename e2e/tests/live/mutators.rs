//! Each mutator changes what is bought. Left alone, a pod of one CPU gets a `small` at 0.10.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_e2e::Cluster;
use tenon_e2e::manifests::{NodeClass, Pool, Workload, is, overlay};

use crate::{INSTANCE_TYPE, NODE_POOL, assert_price, refusal, tenon};

const FUSE: &str = "example.com/fuse";
const VETTED: &str = "example.com/vetted";

/// One pod, in the pool of the same name.
fn app(name: &str) -> Workload {
    Workload::deployment(name, 1).in_pool(name)
}

async fn add_pools(cluster: &Cluster, apps: impl IntoIterator<Item = (&str, Workload)>) -> Result<()> {
    for (name, app) in apps {
        cluster.apply(Pool::new(name)).await?;
        cluster.apply(app).await?;
    }
    Ok(())
}

/// Each purchase is an app, the type of its node and that node's price.
async fn assert_bought(cluster: &Cluster, purchases: &[(&str, &str, f64)]) -> Result<()> {
    let apps: Vec<_> = purchases.iter().map(|(app, ..)| (*app, 1)).collect();
    let view = cluster.until_running(&apps).await?;
    for (app, instance_type, price) in purchases {
        let node = view.node_of(app)?;
        assert_eq!(node.instance_type(), *instance_type, "for {app}");
        assert_price(view.claim_of(node)?, *price);
    }
    assert_eq!(view.claims.created(), purchases.len());
    Ok(())
}

fn type_in_pool(instance_type: &str, pool: &str) -> Value {
    json!([is(INSTANCE_TYPE, instance_type), is(NODE_POOL, pool)])
}

#[tokio::test]
async fn a_mutator_confined_to_a_pool_or_class_changes_what_is_bought_there_alone() -> Result<()> {
    let cluster = Cluster::start().await?;
    let mutators = json!([
        {"match": type_in_pool("small", "exclude"), "exclude": true},
        {"match": type_in_pool("large", "price"), "price": "-80%"},
        {"match": type_in_pool("small", "reserve"), "reserve": {"cpu": "1500m"}},
        {"match": type_in_pool("large", "capacity"), "capacity": {FUSE: "10"}},
        {"match": type_in_pool("medium", "labels"), "labels": {VETTED: "true"}},
        {"match": [is(INSTANCE_TYPE, "small"), is("karpenter.kwok.sh/kwoknodeclass", "picky")], "exclude": true},
    ]);
    let _daemon = tenon().config(json!({"mutators": mutators})).start(&cluster).await?;
    let plain = ["untouched", "exclude", "price", "reserve"].map(|name| (name, app(name)));
    let needy = [("capacity", app("capacity").needing(FUSE, "1")), ("labels", app("labels").selecting(VETTED, "true"))];
    add_pools(&cluster, plain.into_iter().chain(needy)).await?;
    cluster.apply(NodeClass::new("picky")).await?;
    cluster.apply(Pool::new("class").class("picky")).await?;
    cluster.apply(app("class")).await?;
    cluster.apply(Workload::deployment("fuse-elsewhere", 1).in_pool("untouched").needing(FUSE, "1")).await?;
    cluster.apply(Workload::deployment("vetted-elsewhere", 1).in_pool("untouched").selecting(VETTED, "true")).await?;

    let refused = |view: &_| ["fuse-elsewhere", "vetted-elsewhere"].iter().all(|app| refusal(view, app).is_some());
    cluster.until("the other pool refuses what only a mutator allows", refused).await?;
    let purchases = [
        ("untouched", "small", 0.10),
        ("exclude", "medium", 0.18),
        ("price", "large", 0.068),
        ("reserve", "medium", 0.18),
        ("capacity", "large", 0.34),
        ("labels", "medium", 0.18),
        ("class", "medium", 0.18),
    ];
    assert_bought(&cluster, &purchases).await?;
    let view = cluster.view();
    assert_eq!(view.node_of("labels")?.label(VETTED), Some("true"));
    assert_eq!(view.nodes.ever(|node| node.label(VETTED).is_some()), 1);
    cluster.finish()
}

#[tokio::test]
async fn unconfined_mutators_reach_every_pool_and_stack_in_order() -> Result<()> {
    let cluster = Cluster::start().await?;
    let mutators = json!([
        {"match": [is(INSTANCE_TYPE, "small")], "exclude": true},
        {"price": "-50%"},
        {"price": "+0.02", "reserve": {"cpu": "500m"}, "capacity": {FUSE: "10"}, "labels": {VETTED: "true"}},
    ]);
    let _daemon = tenon().config(json!({"mutators": mutators})).start(&cluster).await?;
    add_pools(&cluster, [("fuse", app("fuse").needing(FUSE, "10")), ("four-cpus", app("four-cpus").cpu("4"))]).await?;

    assert_bought(&cluster, &[("fuse", "medium", 0.11), ("four-cpus", "large", 0.19)]).await?;
    assert!(cluster.view().nodes.iter().all(|node| node.label(VETTED) == Some("true")), "though no pod asked for it");
    cluster.finish()
}

#[tokio::test]
async fn an_overlay_changes_what_is_bought_while_it_exists() -> Result<()> {
    let cluster = Cluster::start().await?;
    let _daemon = tenon().start(&cluster).await?;
    let overlays = [
        ("dear", json!({"requirements": [is(INSTANCE_TYPE, "small")], "priceAdjustment": "+100%"})),
        ("bargain", json!({"requirements": type_in_pool("large", "bargain"), "price": "0.01"})),
        ("fuse", json!({"requirements": type_in_pool("large", "fuse"), "capacity": {FUSE: "2"}})),
    ];
    for (name, spec) in overlays {
        cluster.apply(overlay(name, spec)).await?;
    }
    let view =
        cluster.until("the overlays are ready", |view| view.overlays.filter(|it| it.is("Ready")).len() == 3).await?;
    add_pools(&cluster, [("any", app("any")), ("bargain", app("bargain")), ("fuse", app("fuse").needing(FUSE, "1"))])
        .await?;

    let mut purchases = vec![("any", "medium", 0.18), ("bargain", "large", 0.01), ("fuse", "large", 0.34)];
    assert_bought(&cluster, &purchases).await?;
    let bought = cluster.view();
    for (app, mark) in [("bargain", "price"), ("fuse", "capacity")] {
        let claim = bought.claim_of(bought.node_of(app)?)?;
        assert_eq!(claim.annotation(&format!("karpenter.sh/{mark}-overlay-applied")), Some("true"));
    }

    for overlay in view.overlays.iter() {
        cluster.delete(overlay).await?;
    }
    // Overlays come down one watch, so a verdict on a later one shows that the deletions have been seen.
    cluster.apply(overlay("later", json!({"requirements": type_in_pool("large", "none"), "price": "1"}))).await?;
    cluster.until("that is seen", |view| view.overlays.get("later").is_some_and(|it| it.is("Ready"))).await?;
    add_pools(&cluster, [("afterwards", app("afterwards"))]).await?;
    purchases.push(("afterwards", "small", 0.10));
    assert_bought(&cluster, &purchases).await?;
    cluster.finish()
}

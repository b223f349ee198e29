//! Objects that Tenon cannot honour.

use anyhow::Result;
use tenon_e2e::manifests::{Pool, Workload};
use tenon_e2e::{Cluster, View};

use crate::{A_WHILE, refusal, tenon};

#[tokio::test]
async fn an_invalid_pool_is_not_ready_and_names_the_field_while_the_others_carry_on() -> Result<()> {
    let cluster = Cluster::start().await?;
    let _daemon = tenon().start(&cluster).await?;
    let heavy = |name| Pool::new(name).with("weight", 100);
    let broken = [
        (
            heavy("twice").startup_taint("a:NoSchedule").startup_taint("a=b:NoSchedule"),
            "spec.template.spec.startupTaints",
        ),
        (
            heavy("reserved").label("karpenter.kwok.sh/mine", "x"),
            "spec.template.metadata.labels[karpenter.kwok.sh/mine]",
        ),
        (heavy("classless").class("missing"), "missing"),
    ];
    for (pool, named) in broken {
        let pool = cluster.apply(pool).await?;
        let says_why = |view: &View| {
            view.pools.get(pool.name()).is_some_and(|pool| {
                let names_it = |message: &str| message.contains(named);
                let conditions = pool.items("/status/conditions");
                pool.condition("Ready")["status"] == "False"
                    && conditions
                        .iter()
                        .any(|it| it["status"] == "False" && it["message"].as_str().is_some_and(names_it))
            })
        };
        cluster.until(&format!("{} is not ready because of {named}", pool.name()), says_why).await?;
    }

    cluster.apply(Pool::new("sound")).await?;
    cluster.apply(Workload::deployment("web", 1)).await?;
    cluster.apply(Workload::deployment("loyal", 1).in_pool("reserved")).await?;
    cluster.until("the pod of an invalid pool is told", |view| refusal(view, "loyal").is_some()).await?;
    let view = cluster.until_running(&[("web", 1)]).await?;
    assert_eq!(view.claims.ever(|claim| claim.pool() != "sound"), 0);

    cluster.apply(Pool::new("reserved")).await?;
    cluster.until_running(&[("loyal", 1)]).await?;
    let mended =
        |view: &View| ["sound", "reserved"].iter().all(|name| view.pools.get(name).is_some_and(|it| it.is("Ready")));
    cluster.until("the mended pool is ready", mended).await?;
    cluster.finish()
}

#[tokio::test]
async fn a_pod_that_nothing_can_hold_gets_an_event_saying_why_and_no_launch() -> Result<()> {
    let cluster = Cluster::start().await?;
    cluster.apply(Pool::new("default")).await?;
    let _daemon = tenon().start(&cluster).await?;
    let app = |name| Workload::deployment(name, 1);
    let impossible = [
        (app("huge").cpu("9"), "cpu"),
        (app("exotic").needing("example.com/fpga", "1"), "example.com/fpga"),
        (app("lost").selecting("topology.kubernetes.io/zone", "zone-z"), "topology.kubernetes.io/zone"),
        (app("picky").selecting("example.com/disk", "ssd"), "example.com/disk"),
    ];
    for (app, cause) in impossible {
        let app = cluster.apply(app).await?;
        let view =
            cluster.until(&format!("{} is told why", app.name()), |view| refusal(view, app.name()).is_some()).await?;
        let event = refusal(&view, app.name()).unwrap();
        assert_eq!(event.text("/type"), "Warning");
        assert!(event.text("/message").to_lowercase().contains(cause), "{} should name {cause}", event["message"]);
    }
    cluster.throughout(A_WHILE, "nothing is launched", |view| view.claims.created() == 0).await?;

    cluster.apply(app("web")).await?;
    assert_eq!(cluster.until_running(&[("web", 1)]).await?.claims.created(), 1);
    cluster.finish()
}

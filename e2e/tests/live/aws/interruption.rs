//! Warnings from the interruption queue.

use std::time::{Duration, Instant};

use anyhow::Result;
use tenon_e2e::manifests::Workload;
use tenon_e2e::{Object, eventually};

use super::{instance_of, pool, start};

#[tokio::test]
async fn a_spot_warning_starts_the_replacement_at_once_and_drains_the_node() -> Result<()> {
    let (cluster, aws, _daemon) = start().await?;
    cluster.apply(pool("default").buying(&["spot"])).await?;
    cluster.apply(Workload::deployment("web", 1)).await?;
    let before = cluster.until_running(&[("web", 1)]).await?;
    let node = before.node_of("web")?;
    let doomed = instance_of(&aws, node)?;

    let warned = Instant::now();
    aws.account().warn_of_interruption("i-0ffffffffffffffff");
    aws.account().warn_of_interruption(&doomed.id);
    cluster.until("a replacement is requested", |view| view.claims.created() == 2).await?;
    let delay = warned.elapsed();
    println!("The replacement was requested {delay:.0?} after the warning");
    assert!(delay < Duration::from_secs(15), "the replacement took {delay:?}");

    cluster.until("the node has gone", |view| view.nodes.get(node.name()).is_none()).await?;
    let view = cluster.until_running(&[("web", 1)]).await?;
    let replacement = instance_of(&aws, view.node_of("web")?)?;
    let zone = |node: &Object| node.label("topology.kubernetes.io/zone").map(String::from);
    assert_ne!((replacement.instance_type(), zone(view.node_of("web")?)), (doomed.instance_type(), zone(node)));
    assert!(cluster.plane.requests()?.iter().any(|request| request.resource == "pods/eviction"));
    assert!(!instance_of(&aws, node)?.is_running());
    assert_eq!(aws.account().instances.len(), 2);
    eventually("the queue is empty", async || Ok((aws.account().queued_messages() == 0).then_some(()))).await?;
    aws.finish()?;
    cluster.finish()
}

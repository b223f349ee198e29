//! What a drain waits for, and for how long.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tenon_e2e::manifests::{Pool, Workload};
use tenon_e2e::{Change, Cluster, Object, View};

use super::{DO_NOT_DISRUPT, annotate, has_event, is_gone, second};
use crate::{A_WHILE, tenon};

fn attachment(node: &Object) -> Value {
    json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "VolumeAttachment",
        "metadata": {"name": node.pool()},
        "spec": {"attacher": "disk.example.com", "nodeName": node.name(), "source": {"persistentVolumeName": node.pool()}},
    })
}

#[tokio::test]
async fn a_drain_goes_in_waves_and_awaits_volumes_but_not_past_its_grace_period() -> Result<()> {
    let cluster = Cluster::start().await?;
    let _daemon = tenon().start(&cluster).await?;
    cluster.apply(Pool::new("patient")).await?;
    cluster.apply(Pool::new("hasty").with("template.spec.terminationGracePeriod", "12s")).await?;
    let small = |name, pool| Workload::deployment(name, 1).cpu("100m").in_pool(pool);
    cluster.apply(Workload::daemon_set("logs").in_pool("patient")).await?;
    cluster.apply(small("job", "patient")).await?;
    cluster.apply(small("stubborn", "hasty").with("terminationGracePeriodSeconds", 2)).await?;
    cluster.until_running(&[("logs", 1), ("job", 1), ("stubborn", 1)]).await?;
    cluster.apply(small("cache", "patient")).await?;
    cluster.apply(small("dns", "patient").with("priorityClassName", "system-cluster-critical")).await?;
    let before = cluster.until_running(&[("cache", 1), ("dns", 1)]).await?;
    let [cache, job, logs, dns, stubborn] =
        ["cache", "job", "logs", "dns", "stubborn"].map(|app| before.running(app)[0]);
    let (patient, hasty) = (before.node_of("job")?, before.node_of("stubborn")?);
    assert_eq!(before.nodes.count(), 2);

    annotate(&cluster, cache, "cluster-autoscaler.kubernetes.io/safe-to-evict", Some("false")).await?;
    let notices = [
        (stubborn, "1h", "DoNotDisruptUntil"),
        (job, "1h", "DoNotDisruptUntil"),
        (logs, "1s", "DoNotDisruptGracePeriodElapsed"),
        (dns, "yes", "InvalidDoNotDisruptAnnotation"),
    ];
    for (pod, value, _) in notices {
        annotate(&cluster, pod, DO_NOT_DISRUPT, Some(value)).await?;
    }
    let volume = cluster.apply(attachment(patient)).await?;
    cluster.apply(attachment(hasty)).await?;
    cluster
        .until("each pod is told", |view| notices.iter().all(|(pod, _, reason)| has_event(view, pod, reason)))
        .await?;

    for node in [patient, hasty] {
        cluster.delete(before.claim_of(node)?).await?;
    }
    let runs = |view: &View, pod: &Object| view.pods.get(pod.name()).is_some_and(Object::is_running);
    let view = cluster.until("the hasty node has gone", |view| is_gone(view, hasty) && !runs(view, cache)).await?;
    assert!([job, logs, dns].iter().all(|pod| runs(&view, pod)), "a protected pod holds the later waves");
    let first_deleting = |changes: &[Change], of: &Object| {
        let found = changes.iter().find(|change| change.object.uid() == of.uid() && change.object.is_deleting());
        second(&found.context("it was never deleted")?.object, "/metadata/deletionTimestamp")
    };
    let deadline = first_deleting(view.claims.changes(), before.claim_of(hasty)?)? + 12;
    assert!(first_deleting(view.pods.changes(), stubborn)? >= deadline - 1, "the pod has all the time there is");

    annotate(&cluster, job, DO_NOT_DISRUPT, None).await?;
    cluster.until("the volume is awaited", |view| has_event(view, patient, "AwaitingVolumeDetachment")).await?;
    cluster.throughout(A_WHILE, "the node stays", |view| !is_gone(view, patient)).await?;
    cluster.delete(&volume).await?;
    cluster.until("the patient node has gone", |view| is_gone(view, patient)).await?;

    let requests = cluster.plane.requests()?;
    let names = |verb, resource| -> Vec<_> {
        requests.iter().filter(|it| it.verb == verb && it.resource == resource).map(|it| &*it.name).collect()
    };
    let mut evicted = names("create", "pods/eviction");
    evicted.dedup();
    assert_eq!(evicted, [cache, job, logs, dns].map(Object::name));
    assert!(names("delete", "pods").contains(&stubborn.name()));
    cluster.finish()
}

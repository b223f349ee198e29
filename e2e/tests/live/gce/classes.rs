//! The life of a GCENodeClass, and classes that cannot work.

use anyhow::Result;
use serde_json::json;
use tenon_e2e::eventually;
use tenon_e2e::gce::Joining;
use tenon_e2e::manifests::{GceClass, Workload};

use super::{finish, pool, start};
use crate::{A_WHILE, once};

#[tokio::test]
async fn a_class_says_what_it_found_or_why_it_cannot_work_and_outlasts_its_claims() -> Result<()> {
    let (cluster, gce, daemon) = start(Joining::Gke).await?;
    let good = once(&cluster, &cluster.apply(GceClass::new("default")).await?, "Ready", "True").await?;
    let build = "projects/gke-node-images/global/images/gke-1343-gke1051003-cos";
    for variant in ["125-19216-104-126-c-pre", "125-19216-104-126-c-nvda", "arm64-125-19216-104-126-c-pre"] {
        let image = format!("{build}-{variant}");
        assert!(good.items("/status/images").iter().any(|each| each["sourceImage"] == image), "{}", good["status"]);
    }

    let (images, validation) = ("ImagesReady", "ValidationSucceeded");
    let misspelt = json!([{"id": "projects/shop-project/global/images/misspelt"}]);
    let unreleased = json!([{"family": "ContainerOptimizedOS", "version": "1.2.3.4"}]);
    let mut classes = Vec::new();
    for (name, field, value, condition, cause) in [
        ("misspelt", "imageSelectorTerms", misspelt, images, "misspelt"),
        ("unreleased", "imageSelectorTerms", unreleased, images, "1.2.3.4"),
        ("unimplemented", "autoGPUTaint", json!(true), validation, "autoGPUTaint"),
        ("scripted", "startupScript", json!("#!/bin/sh"), validation, "startupScript"),
        ("overriding", "metadata.tenon-node-labels", json!("a=b"), validation, "tenon-node-labels"),
        ("posing", "labels.goog-k8s-cluster-name", json!("other"), validation, "goog-k8s-cluster-name"),
    ] {
        let class = cluster.apply(GceClass::new(name).with(field, value)).await?;
        cluster.apply(pool(name).class(name)).await?;
        let class = once(&cluster, &class, condition, "False").await?;
        let found = class.condition(condition);
        assert!(found["message"].as_str().is_some_and(|message| message.contains(cause)), "{found}");
        assert_eq!(class.condition("Ready")["status"], "False");
        classes.push(class);
    }
    cluster.apply(Workload::deployment("web", 1)).await?;
    cluster.throughout(A_WHILE, "nothing is claimed", |view| view.claims.created() == 0).await?;

    let mended = &classes[0];
    cluster.apply(GceClass::new(mended.name())).await?;
    let view = cluster.until_running(&[("web", 1)]).await?;
    assert_eq!(view.node_of("web")?.label("karpenter.k8s.gcp/gcenodeclass"), Some(mended.name()));

    cluster.delete(mended).await?;
    let waiting = once(&cluster, mended, "Ready", "False").await?;
    assert_eq!(waiting.condition(validation)["reason"], "NodeClassTerminating");
    cluster.delete(view.claim_of(view.node_of("web")?)?).await?;
    let path = "/apis/karpenter.k8s.gcp/v1alpha1/gcenodeclasses";
    eventually("the class is gone", async || Ok((!cluster.get(path).await?.contains("misspelt")).then_some(())))
        .await?;
    assert_eq!(gce.project().existing().len(), 0);
    assert_eq!(cluster.refresh(&good).await?["metadata"]["resourceVersion"], good["metadata"]["resourceVersion"]);
    finish(cluster, gce, daemon)
}

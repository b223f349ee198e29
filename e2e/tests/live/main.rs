//! The built daemon against a real control plane. Each test has a cluster of its own.

mod advance;
mod aws;
mod bad_input;
mod chart;
mod consolidation;
mod crashes;
mod crds;
mod differential;
mod explaining;
mod fleets;
mod gce;
mod harness;
mod launching;
mod leadership;
mod learning;
mod limits;
mod marks;
mod monitoring;
mod mutators;
mod operations;
mod outages;
mod placement;
mod protections;
mod retiring;
mod rotation;
mod shadow;
mod takeover;

use std::time::Duration;

use anyhow::{Context, Result};
use tenon_e2e::manifests::Catalog;
use tenon_e2e::{Cluster, Object, Tenon, View, eventually};

/// How long a test watches for something that must not happen.
const A_WHILE: Duration = Duration::from_secs(4);

const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";
const NODE_POOL: &str = "karpenter.sh/nodepool";

/// A daemon with three types to choose from. Each is a little cheaper than two of the one before.
fn tenon() -> Tenon {
    Tenon::kwok()
        .catalog(Catalog::default().selling("small", 2, 0.10).selling("medium", 4, 0.18).selling("large", 8, 0.34))
}

/// Tenon's Event on why it launches nothing for a pod of the app. kube-scheduler's Events have the same reason.
fn refusal<'a>(view: &'a View, app: &str) -> Option<&'a Object> {
    view.events.iter().find(|event| {
        let from_tenon = [event.text("/source/component"), event.text("/reportingComponent")].contains(&"karpenter");
        let pod = view.pods.get(event.text("/involvedObject/name"));
        from_tenon && event["reason"] == "FailedScheduling" && pod.is_some_and(|pod| pod.app() == app)
    })
}

#[track_caller]
fn assert_price(claim: &Object, expected: f64) {
    let price = claim.price();
    assert!(price.is_some_and(|price| (price - expected).abs() < 1e-6), "the price is {price:?}, not {expected}");
}

/// The class, once a condition of its present generation has this status.
async fn once(cluster: &Cluster, class: &Object, condition: &str, status: &str) -> Result<Object> {
    let mut last = class.clone();
    let met = eventually(&format!("{condition} is {status} on {}", class.name()), async || {
        last = cluster.refresh(class).await?;
        let found = last.condition(condition);
        Ok((found["status"] == status && found["observedGeneration"] == last["metadata"]["generation"]).then_some(()))
    })
    .await;
    met.with_context(|| format!("its status is {}", last["status"]))?;
    Ok(last)
}

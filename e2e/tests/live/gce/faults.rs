//! One claim, one VM, whatever happens to the calls, to the operations and to the daemon.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;
use tenon_e2e::gce::{Gce, Joining, Outcome, ZONES};
use tenon_e2e::manifests::Workload;
use tenon_e2e::{DEADLINE, View, eventually};

use super::{pool, start, vm_of};

const INSERT: &str = "compute.instances.insert";

#[tokio::test]
async fn spoiled_calls_failed_operations_and_kills_lose_no_vm_and_double_none() -> Result<()> {
    let launches: usize = env::var("TENON_LAUNCHES").map_or(Ok(30), |text| text.parse()).context("TENON_LAUNCHES")?;
    let kills = (launches / 20).max(3);
    let (cluster, gce, mut daemon) = start(Joining::Gke).await?;
    cluster.apply(pool("default").buying(&["spot", "on-demand"])).await?;
    // No type has room for two.
    let web = cluster.apply(Workload::deployment("web", 1).cpu("5")).await?;
    cluster.until_running(&[("web", 1)]).await?;
    gce.project().spoil(0.2);
    gce.project().fail_operations(0.2);
    gce.project().operation_time = Duration::from_secs(1);
    // Claims must move between zones, where a name is no guard.
    gce.project().limit_stock(1, |_, zone, _| zone != ZONES[2]);

    let began = Instant::now();
    for wave in 1..=kills {
        let before = inserts(&gce);
        cluster.scale(&web, launches * wave / kills).await?;
        // The daemon dies with an operation pending, and the other launches under way.
        let has_begun = async {
            while inserts(&gce) <= before {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        tokio::time::timeout(DEADLINE, has_begun).await.context("a wave launched nothing")?;
        daemon.kill()?;
        daemon = gce.tenon().start(&cluster).await?;
    }
    // An insert that got no answer holds its claim to one zone for a minute, and a claim may meet several.
    cluster.within(DEADLINE * 3, "every pod runs", |view| view.running("web").len() == launches).await?;
    let view = cluster.until_running(&[("web", launches)]).await?;

    let vms = gce.project().vms.clone();
    let mut by_claim = BTreeMap::<_, Vec<_>>::new();
    for vm in &vms {
        by_claim.entry(&vm.metadata["tenon-claim"]).or_default().push(vm.provider_id());
    }
    by_claim.retain(|_, vms| vms.len() > 1);
    assert!(by_claim.is_empty(), "claims had several VMs: {by_claim:?}");
    let running: BTreeSet<_> = vms.iter().filter(|vm| vm.is_running()).map(|vm| vm.provider_id()).collect();
    assert_eq!(running, view.claims.iter().map(|claim| claim.text("/status/providerID").to_owned()).collect());
    assert_eq!(vms.len(), launches);
    let failures = gce.project().failures();
    assert!(BTreeSet::from_iter(&failures).len() > 1, "both a stock-out and an internal error: {failures:?}");
    let calls = gce.project().count(|_, _| true);
    let spoiled = gce.project().count(|_, outcome| outcome == Outcome::Spoiled);
    println!(
        "{launches} launches and {kills} kills took {:.0?}; {spoiled} of {calls} calls were spoiled, and {} operations failed",
        began.elapsed(),
        failures.len()
    );

    // Deletions meet the same faults.
    cluster.scale(&web, 0).await?;
    cluster.until("the pods have gone", |view| view.pods.count() == 0).await?;
    for claim in view.claims.iter() {
        cluster.delete(claim).await?;
    }
    cluster.until("the claims have gone", |view| view.claims.count() == 0).await?;
    assert_eq!(gce.project().existing().len(), 0);
    gce.finish()?;
    cluster.finish()
}

#[tokio::test]
async fn no_vm_is_lost_sight_of_while_pending_stopped_or_launched_by_the_upstream_provider() -> Result<()> {
    let (cluster, gce, daemon) = start(Joining::SelfManaged).await?;
    let is_gone = async |what: &str, name: &str| {
        eventually(what, async || Ok(gce.project().existing().iter().all(|vm| vm.name != name).then_some(()))).await
    };
    cluster.apply(pool("default")).await?;
    cluster.apply(Workload::deployment("web", 1)).await?;
    let view = cluster.until_running(&[("web", 1)]).await?;
    let (stopped, claim) = (vm_of(&gce, view.node_of("web")?)?, view.claim_of(view.node_of("web")?)?.clone());
    assert_eq!(gce.project().count(|method, _| method == INSERT || method == "compute.instances.get"), 1);

    // The next daemon finds a stopped VM, a stopped orphan, and a launch that the upstream provider left unrecorded.
    daemon.kill()?;
    let [orphan, half] = ["orphan", "half"].map(|claim| gce.project().add_upstream_vm(claim, "default"));
    gce.project().stop(&stopped.name);
    gce.project().stop(&orphan.name);
    let mut spec = claim["spec"].clone();
    spec["taints"] = json!([{"key": "unused", "effect": "NoSchedule"}]);
    let metadata = json!({"name": "half", "labels": {"karpenter.sh/nodepool": "default"}});
    let unrecorded = json!({"apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "metadata": metadata, "spec": spec});
    cluster.apply(unrecorded).await?;
    let daemon = gce.tenon().start(&cluster).await?;
    is_gone("the stopped orphan is collected", &orphan.name).await?;
    is_gone("the stopped VM is deleted", &stopped.name).await?;
    let id = half.provider_id();
    cluster.until("the VM is adopted", |view| view.claims.iter().any(|it| it["status"]["providerID"] == id)).await?;
    // The adopted VM makes no Node, so the cluster never settles.
    let has_moved = |view: &View| view.running("web").len() == 1 && view.claims.get(claim.name()).is_none();
    cluster.until("the pod runs elsewhere", has_moved).await?;
    assert_eq!(inserts(&gce), 2);

    // A claim is deleted while its insert is pending and no daemon runs.
    gce.project().operation_time = Duration::from_secs(5);
    let big = cluster.apply(Workload::deployment("big", 1).cpu("5")).await?;
    let pending = eventually("an insert is accepted", async || Ok(gce.project().vms.get(4).cloned())).await?;
    daemon.kill()?;
    gce.project().operation_time = Duration::from_millis(200);
    cluster.scale(&big, 0).await?;
    let name = &pending.metadata["tenon-claim"];
    let view =
        cluster.until("its pod has gone", |view| view.pods.count() == 1 && view.claims.get(name).is_some()).await?;
    cluster.delete(view.claims.get(name).context("the claim")?).await?;
    let _daemon = gce.tenon().start(&cluster).await?;
    cluster.until("the claim has gone", |view| view.claims.get(name).is_none()).await?;
    assert!(gce.project().existing().iter().all(|vm| vm.name != pending.name));
    gce.finish()?;
    cluster.finish()
}

fn inserts(gce: &Gce) -> usize {
    gce.project().count(|method, _| method == INSERT)
}

//! Capacity that is short, reserved, or taken back.

use std::mem;
use std::time::Duration;

use anyhow::Result;
use tenon_e2e::eventually;
use tenon_e2e::gce::{Joining, ZONES};
use tenon_e2e::manifests::{GceClass, Workload};

use super::{finish, pool, start, vm_of};

const ZONE: &str = "topology.kubernetes.io/zone";

#[tokio::test]
async fn a_shortage_falls_to_the_next_zone_or_capacity_type_and_a_reservation_comes_first() -> Result<()> {
    let (cluster, gce, daemon) = start(Joining::Gke).await?;
    // Whichever zone is tried first has sold out. The others are stocked before its operation says so.
    let usual_time = mem::replace(&mut gce.project().operation_time, Duration::MAX);
    gce.project().limit_stock(0, |kind, _, _| kind == "e2-standard-2");
    cluster.apply(pool("zonal")).await?;
    cluster.apply(Workload::deployment("web", 1).in_pool("zonal")).await?;
    let doomed = eventually("a VM is asked for", async || Ok(gce.project().vms.first().cloned())).await?;
    gce.project().limit_stock(1, |kind, zone, _| kind == "e2-standard-2" && zone != doomed.zone);
    gce.project().operation_time = usual_time;
    let view = cluster.until_running(&[("web", 1)]).await?;
    let (node, claim) = (view.node_of("web")?, view.claim_of(view.node_of("web")?)?);
    let vm = vm_of(&gce, node)?;
    assert_ne!(vm.zone, doomed.zone);
    assert_eq!((vm.machine_type, claim.label(ZONE)), (doomed.machine_type, Some(&*vm.zone)));
    assert_eq!((view.claims.created(), gce.project().failures()), (1, vec!["ZONE_RESOURCE_POOL_EXHAUSTED"]));

    gce.project().reserve("paid-for", ZONES[1], "n2-standard-4", 1);
    gce.project().limit_quota(4, true);
    cluster.apply(GceClass::new("reserving").annotated("tenon.sh/reservations", "paid-for")).await?;
    cluster.apply(pool("any").class("reserving").buying(&["reserved", "spot", "on-demand"])).await?;
    cluster.apply(Workload::deployment("batch", 3).cpu("3").in_pool("any").one_a_node()).await?;
    let view = cluster.until_running(&[("web", 1), ("batch", 3)]).await?;
    let mut bought = Vec::new();
    for node in view.nodes.filter(|node| node.pool() == "any") {
        let vm = vm_of(&gce, node)?;
        assert_eq!(node.label("karpenter.k8s.gcp/capacity-reservation-id"), vm.reservation.as_deref());
        bought.push((node.capacity_type(), vm.spot, vm.reservation.is_some()));
    }
    bought.sort_unstable();
    assert_eq!(bought, [("on-demand", false, false), ("reserved", false, true), ("spot", true, false)]);
    assert!(gce.project().failures().contains(&"QUOTA_EXCEEDED"));
    assert_eq!(gce.project().vms.len(), 4);
    // Only one claim asked for the one reserved VM, and the others were sized for their own pods.
    let failures = gce.project().failures();
    assert_eq!(failures.iter().filter(|code| **code == "ZONE_RESOURCE_POOL_EXHAUSTED").count(), 1);
    assert_eq!(gce.project().vms.iter().filter(|vm| vm.machine_type == "n2-standard-4").count(), 1);
    finish(cluster, gce, daemon)
}

#[tokio::test]
async fn a_preempted_node_is_replaced_from_another_offering_and_a_stopped_vm_is_deleted() -> Result<()> {
    let (cluster, gce, daemon) = start(Joining::Gke).await?;
    for capacity in ["spot", "on-demand"] {
        cluster.apply(pool(capacity).buying(&[capacity])).await?;
        cluster.apply(Workload::deployment(capacity, 1).in_pool(capacity)).await?;
    }
    let apps = [("spot", 1), ("on-demand", 1)];
    let view = cluster.until_running(&apps).await?;
    let (preempted, stopped) = (vm_of(&gce, view.node_of("spot")?)?, vm_of(&gce, view.node_of("on-demand")?)?);

    gce.project().preempt(&preempted.name);
    gce.project().stop(&stopped.name);
    let names = [&preempted.name, &stopped.name];
    cluster.until("both nodes have gone", |view| names.iter().all(|name| view.nodes.get(name).is_none())).await?;
    let view = cluster.until_running(&apps).await?;
    let replacement = vm_of(&gce, view.node_of("spot")?)?;
    assert!(replacement.spot);
    assert_ne!((replacement.machine_type, replacement.zone), (preempted.machine_type, preempted.zone));
    assert_eq!(gce.project().vms.len(), 4);
    assert_eq!(gce.project().existing().len(), 2);
    finish(cluster, gce, daemon)
}

//! Capacity that is short, reserved, or taken back.

use anyhow::Result;
use tenon_e2e::gce::{Joining, ZONES};
use tenon_e2e::manifests::{GceClass, Workload};

use super::{finish, pool, start, vm_of};
use crate::INSTANCE_TYPE;

const ZONE: &str = "topology.kubernetes.io/zone";

#[tokio::test]
async fn a_shortage_falls_to_the_next_zone_or_capacity_type_and_a_reservation_comes_first() -> Result<()> {
    let (cluster, gce, daemon) = start(Joining::Gke).await?;
    gce.project().limit_stock(1, |kind, _, _| kind == "e2-standard-2");
    cluster.apply(pool("zonal")).await?;
    let web = Workload::deployment("web", 3).in_pool("zonal").one_a_node();
    cluster.apply(web.selecting(INSTANCE_TYPE, "e2-standard-2")).await?;
    let view = cluster.until_running(&[("web", 3)]).await?;
    for zone in ZONES {
        assert_eq!(view.nodes.filter(|node| node.label(ZONE) == Some(zone)).len(), 1, "the last VM of {zone}");
    }
    assert!(gce.project().failures().contains(&"ZONE_RESOURCE_POOL_EXHAUSTED"));

    gce.project().reserve("paid-for", ZONES[1], "n2-standard-4", 1);
    gce.project().limit_quota(4, true);
    cluster.apply(GceClass::new("reserving").annotated("tenon.sh/reservations", "paid-for")).await?;
    cluster.apply(pool("any").class("reserving").buying(&["reserved", "spot", "on-demand"])).await?;
    cluster.apply(Workload::deployment("batch", 3).cpu("3").in_pool("any").one_a_node()).await?;
    let view = cluster.until_running(&[("web", 3), ("batch", 3)]).await?;
    let mut bought = Vec::new();
    for node in view.nodes.filter(|node| node.pool() == "any") {
        let vm = vm_of(&gce, node)?;
        assert_eq!(node.label("karpenter.k8s.gcp/capacity-reservation-id"), vm.reservation.as_deref());
        bought.push((node.capacity_type(), vm.spot, vm.reservation.is_some()));
    }
    bought.sort_unstable();
    assert_eq!(bought, [("on-demand", false, false), ("reserved", false, true), ("spot", true, false)]);
    assert!(gce.project().failures().contains(&"QUOTA_EXCEEDED"));
    assert_eq!(gce.project().vms.len(), 6);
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

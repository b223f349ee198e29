//! A VM's interfaces and network tags.

use std::collections::BTreeSet;

use google_cloud_compute_v1::model::network_interface::NicType;
use google_cloud_compute_v1::model::{AccessConfig, AliasIpRange, NetworkInterface, Tags, access_config};

use crate::allocatable::max_pods;
use crate::sdk::resolve::Gke;
use crate::{GceNodeClassSpec, Shape};

/// Where no network is named, Compute Engine takes the subnetwork's.
pub(super) fn interfaces(spec: &GceNodeClassSpec, gke: Option<&Gke>, shape: &Shape) -> Vec<NetworkInterface> {
    let config = &spec.network_config;
    let private = config.enable_private_nodes.unwrap_or(gke.is_some_and(|gke| gke.private_nodes));
    let external = AccessConfig::new().set_type(access_config::Type::OneToOneNat).set_name("External NAT");
    let nic = spec.gvnic.as_ref().map(|gvnic| if gvnic.enabled { NicType::Gvnic } else { NicType::VirtioNet });
    let common = NetworkInterface::new().set_access_configs((!private).then_some(external)).set_or_clear_nic_type(nic);

    let pods = spec.pod_range().or(gke.and_then(|gke| gke.pod_range.as_deref())).map(|range| {
        let size = format!("/{}", prefix_length(max_pods(shape, spec)));
        AliasIpRange::new().set_subnetwork_range_name(range).set_ip_cidr_range(size)
    });
    let pools = gke.and_then(|gke| gke.lender_for(shape)).map(|lender| &lender.interface);
    let ipv6 = pools
        .iter()
        .flat_map(|pools| &pools.ipv_6_access_configs)
        .filter(|_| config.enable_private_nodes != Some(true));
    let first = (common.clone())
        .set_or_clear_stack_type(pools.and_then(|pools| pools.stack_type.clone()))
        .set_ipv_6_access_configs(ipv6.cloned())
        .set_or_clear_network(gke.map(|gke| &gke.network))
        .set_or_clear_subnetwork(config.subnetwork.as_ref().or(gke.map(|gke| &gke.subnetwork)))
        .set_alias_ip_ranges(pods);
    let others = (config.additional_network_interfaces.iter())
        .map(|other| common.clone().set_or_clear_network(other.network.as_ref()).set_subnetwork(&other.subnetwork));
    [first].into_iter().chain(others).collect()
}

/// Pods whose addresses are routed to the VM, and not aliases of it, can send nothing without it.
pub(super) fn can_ip_forward(spec: &GceNodeClassSpec, gke: Option<&Gke>, shape: &Shape) -> Option<bool> {
    match gke {
        Some(gke) => gke.lender_for(shape)?.can_ip_forward,
        None => spec.pod_range().is_none().then_some(true),
    }
}

/// GKE's firewall rules let the control plane reach only the kubelets of VMs with the cluster's tag.
pub(super) fn tags(spec: &GceNodeClassSpec, gke: Option<&Gke>, cluster: &str) -> Tags {
    let clusters = gke.map(|gke| format!("gke-{cluster}-{}-node", gke.id.get(..8).unwrap_or(&gke.id)));
    Tags::new().set_items(spec.network_tags.iter().cloned().chain(clusters).collect::<BTreeSet<_>>())
}

/// As on GKE, a node has at least twice as many addresses as pods, and at least 16.
pub(super) fn prefix_length(pods: i64) -> u32 {
    31 - pods.clamp(8, 1 << 16).unsigned_abs().next_power_of_two().ilog2()
}

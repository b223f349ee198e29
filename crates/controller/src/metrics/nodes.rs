//! The gauges of each node, and their sum over the cluster.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::ResourceExt;
use rustc_hash::{FxHashMap, FxHashSet};
use tenon_api::slim;
use tenon_model::Resources;
use tenon_model::labels::WELL_KNOWN;

use super::fleet::Fleet;
use super::text::{Exposition, LabelSet, label_name, resource_type};
use crate::clock::since;
use crate::index::PodRecord;
use crate::objects::label;

type Measure = fn(&slim::Node, &[&PodRecord]) -> Resources;

const MEASURES: [(&str, &str, Measure); 6] = [
    ("allocatable", "What a node has for pods.", |node, _| node.status.allocatable.0.clone()),
    ("system_overhead", "A node's capacity less its allocatable.", |node, _| {
        let mut overhead = node.status.capacity.0.clone();
        overhead.deduct(&node.status.allocatable);
        overhead
    }),
    ("total_pod_requests", "The requests of a node's pods, daemons included.", |_, pods| {
        total(pods.iter().map(|each| &each.pod.spec.requests))
    }),
    ("total_pod_limits", "The limits of a node's pods, daemons included.", |_, pods| {
        total(pods.iter().map(|each| &*each.limits))
    }),
    ("total_daemon_requests", "The requests of a node's DaemonSet pods.", |_, pods| {
        total(pods.iter().filter(|each| each.daemon).map(|each| &each.pod.spec.requests))
    }),
    ("total_daemon_limits", "The limits of a node's DaemonSet pods.", |_, pods| {
        total(pods.iter().filter(|each| each.daemon).map(|each| &*each.limits))
    }),
];

fn total<'a>(amounts: impl Iterator<Item = &'a Resources>) -> Resources {
    let mut total = Resources::default();
    amounts.for_each(|each| total.add(each));
    total
}

/// The keys of the node labels that series bear, by the name that each goes by.
fn well_known(fleet: &Fleet) -> BTreeMap<String, &str> {
    // Of two keys with one name, the later is kept.
    let keys = fleet.provider_keys.iter().map(|key| &**key).chain(WELL_KNOWN);
    let named = keys.filter_map(|key| Some((label_name(key.split_once('/')?.1), key)));
    let is_free = |name: &str| {
        name.starts_with(char::is_alphabetic) && !["node_name", "managed", "resource_type"].contains(&name)
    };
    named.filter(|(name, _)| is_free(name)).collect()
}

pub(super) fn write(out: &mut Exposition, fleet: &Fleet, now: Timestamp) {
    let mut tenants: FxHashMap<&str, Vec<&PodRecord>> = FxHashMap::default();
    for (node, pod) in fleet.pods.iter().filter_map(|pod| Some((pod.node.as_deref()?, &**pod))) {
        tenants.entry(node).or_default().push(pod);
    }
    let pods_on = |node: &slim::Node| tenants.get(&*node.name_any()).map_or(&[][..], Vec::as_slice);
    let claimed: FxHashSet<_> = fleet.claims.iter().filter_map(|claim| claim.provider_id()).collect();
    let keys = well_known(fleet);
    let own = |node: &slim::Node| {
        let managed = node.provider_id().is_some_and(|id| claimed.contains(id));
        let named = LabelSet::default().with("node_name", &node.name_any()).flag("managed", managed);
        keys.iter().fold(named, |labels, (name, key)| labels.with(name, label(node, key)))
    };

    for (name, help, measure) in MEASURES {
        out.gauge(&format!("karpenter_nodes_{name}"), help);
        for node in &fleet.nodes {
            let own = own(node);
            for (resource, amount) in measure(node, pods_on(node)).iter() {
                out.sample(&own.clone().with("resource_type", &resource_type(resource)), amount.as_f64());
            }
        }
    }
    out.gauge("karpenter_nodes_current_lifetime_seconds", "A node's age.");
    for node in &fleet.nodes {
        if let Some(created) = &node.metadata.creation_timestamp {
            out.sample(&own(node), since(created.0, now).as_secs_f64());
        }
    }

    out.gauge("karpenter_cluster_utilization_percent", "The share of allocatable that pods request.");
    let requested = total(fleet.nodes.iter().flat_map(|node| pods_on(node)).map(|each| &each.pod.spec.requests));
    let allocatable = total(fleet.nodes.iter().map(|node| &node.status.allocatable.0));
    for (resource, amount) in allocatable.iter().filter(|(_, amount)| amount.as_f64() > 0.0) {
        let labels = LabelSet::default().with("resource_type", &resource_type(resource));
        out.sample(&labels, 100.0 * requested.get(resource).as_f64() / amount.as_f64());
    }
}

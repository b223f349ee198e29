//! Nodes that have no place for a pod of one of their DaemonSets.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashMap;
use tenon_model::{Node, PodSpec, Quantity, Resources};

use super::{Index, PodRecord};

/// Time for the scheduler to preempt, or for a predecessor to end.
const PATIENCE: SignedDuration = SignedDuration::from_secs(30);

/// The DaemonSet pods that the scheduler has refused, by the node that they are meant for.
pub(super) struct ShutOut<'a>(FxHashMap<&'a str, Vec<&'a PodRecord>>);

impl<'a> ShutOut<'a> {
    pub fn new(index: &'a Index) -> Self {
        let mut by_node: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for record in index.unbound().filter(|pod| pod.unschedulable && pod.is_active() && pod.nominated.is_none()) {
            if let Some(node) = record.meant_for.as_deref().filter(|_| record.pod.blocked.is_none()) {
                by_node.entry(node).or_default().push(&**record);
            }
        }
        Self(by_node)
    }

    /// From when the node counts as crowded, if nothing changes. `pods` are those bound to it.
    pub fn crowded_at(&self, node: &Node, pods: &[Arc<PodRecord>]) -> Option<Timestamp> {
        let crowded_out = self.0.get(&*node.name)?.iter().filter(|daemon| is_crowded_out(&daemon.pod.spec, node, pods));
        // Such a pod is refused as soon as it is created.
        crowded_out.filter_map(|daemon| daemon.created?.checked_add(PATIENCE).ok()).min()
    }
}

/// Whether room or a tenant's port is what it lacks. Anything else would keep it off a replacement too.
fn is_crowded_out(daemon: &PodSpec, node: &Node, pods: &[Arc<PodRecord>]) -> bool {
    let staying = || pods.iter().filter(|pod| pod.is_active());
    let clashes = |other: &Arc<PodRecord>| {
        other.pod.spec.host_ports.iter().any(|held| daemon.host_ports.iter().any(|port| port.clashes(held)))
    };
    let mut used = Resources::default();
    staying().for_each(|pod| used.add(&pod.pod.spec.requests));
    used.add(&daemon.requests);
    let wanted = || daemon.requests.iter().filter(|(_, amount)| *amount > Quantity::ZERO).map(|(name, _)| name);
    let hopeless = wanted().any(|name| node.allocatable.get(name) == Quantity::ZERO)
        || node.taints.iter().any(|taint| taint.is_hard() && !daemon.tolerates(taint))
        || staying().any(|pod| !pod.is_reschedulable() && clashes(pod));
    let short = wanted().any(|name| used.get(name) > node.allocatable.get(name));
    !hopeless && staying().any(|pod| pod.is_reschedulable()) && (short || staying().any(clashes))
}

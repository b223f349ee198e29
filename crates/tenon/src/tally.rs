//! Sums over launches, or over nodes that exist.

use std::collections::BTreeMap;

use tenon_model::{Launch, Node, Resources};

use crate::output::monthly;

#[derive(Default)]
pub struct Tally {
    pub nodes: usize,
    /// Without stand-ins, and those of DaemonSets.
    pub pods: usize,
    pub hourly_cost: f64,
    requests: Resources,
    allocatable: Resources,
}

impl Tally {
    pub fn of<'a>(launches: impl IntoIterator<Item = &'a Launch>) -> Self {
        let mut tally = Self::default();
        for launch in launches {
            tally.nodes += 1;
            tally.pods += launch.real_pods();
            tally.hourly_cost += launch.choice.offering().price;
            tally.requests.add(&launch.pod_requests);
            tally.requests.add(&launch.daemon_requests);
            tally.allocatable.add(&launch.choice.instance_type.allocatable);
        }
        tally
    }

    pub fn of_nodes<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Self {
        let mut tally = Self::default();
        for node in nodes {
            tally.nodes += 1;
            tally.pods += node.pods.iter().filter(|pod| pod.daemon_set().is_none() && !pod.id.is_stand_in()).count();
            tally.hourly_cost += node.usage.hourly_cost;
            node.pods.iter().for_each(|pod| tally.requests.add(&pod.spec.requests));
            tally.allocatable.add(&node.allocatable);
        }
        tally
    }

    pub fn monthly_cost(&self) -> f64 {
        monthly(self.hourly_cost)
    }

    /// The share of allocatable that pods request, those of DaemonSets included.
    pub fn utilisation(&self, resource: &str) -> f64 {
        let room = self.allocatable.get(resource).as_f64();
        if room > 0.0 { self.requests.get(resource).as_f64() / room } else { 0.0 }
    }
}

pub fn grouped<'a, T, K: Ord>(items: &'a [T], key: impl Fn(&'a T) -> K) -> BTreeMap<K, Vec<&'a T>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    items.iter().for_each(|item| groups.entry(key(item)).or_default().push(item));
    groups
}

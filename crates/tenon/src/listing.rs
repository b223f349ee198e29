//! Launches and moves, as the JSON of `plan` and `explain` lists them.

use serde::Serialize;
use tenon_api::Taint;
use tenon_model::disruption::Move;
use tenon_model::{Labels, Launch, Snapshot, Target};

use crate::output::{monthly, rounded};
use crate::prospect::{Start, kind_of, pool_of};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewNode<'a> {
    name: &'a str,
    node_pool: &'a str,
    instance_type: &'a str,
    zone: &'a str,
    capacity_type: &'a str,
    price: f64,
    labels: &'a Labels,
    taints: Vec<Taint>,
    pods: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedMove<'a> {
    kind: &'static str,
    reason: &'static str,
    node_pool: &'a str,
    start: &'static str,
    sources: Vec<&'a str>,
    replacements: Vec<NewNode<'a>>,
    evictions: Vec<Eviction<'a>>,
    /// The pods of a static pool's node, for which no destination is chosen.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    drained: Vec<String>,
    hourly_saving: f64,
    monthly_saving: f64,
}

#[derive(Serialize)]
struct Eviction<'a> {
    pod: String,
    from: &'a str,
    to: &'a str,
}

impl<'a> From<&'a Launch> for NewNode<'a> {
    fn from(launch: &'a Launch) -> Self {
        let offering = launch.choice.offering();
        Self {
            name: &launch.name,
            node_pool: &launch.pool,
            instance_type: &launch.choice.instance_type.name,
            zone: &offering.zone,
            capacity_type: &offering.capacity_type,
            price: rounded(offering.price, 9),
            labels: &launch.labels,
            taints: launch.taints.iter().map(Taint::from).collect(),
            pods: launch.pods.iter().map(ToString::to_string).collect(),
        }
    }
}

impl<'a> ListedMove<'a> {
    pub fn new(each: &'a Move, start: Start, snapshot: &'a Snapshot) -> Self {
        let evictions = each.evictions().map(|hop| Eviction {
            pod: hop.pod.to_string(),
            from: &snapshot.nodes[hop.from].name,
            to: name_of(hop.to, snapshot, &each.launches),
        });
        Self {
            kind: kind_of(each),
            reason: each.motive.reason(),
            node_pool: pool_of(each, snapshot),
            start: start.name(),
            sources: each.sources.iter().map(|&node| &*snapshot.nodes[node].name).collect(),
            replacements: each.launches.iter().map(NewNode::from).collect(),
            evictions: evictions.collect(),
            drained: each.drained.iter().filter(|pod| !pod.is_stand_in()).map(ToString::to_string).collect(),
            hourly_saving: rounded(each.saving, 9),
            monthly_saving: rounded(monthly(each.saving), 2),
        }
    }
}

pub fn name_of<'a>(target: Target, snapshot: &'a Snapshot, launches: &'a [Launch]) -> &'a str {
    match target {
        Target::Node(index) => &snapshot.nodes[index].name,
        Target::Launch(index) => &launches[index].name,
    }
}

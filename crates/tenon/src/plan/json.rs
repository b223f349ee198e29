//! A plan as JSON.

use std::io::{self, Write};

use serde::Serialize;
use tenon_api::Taint;
use tenon_model::resources::{CPU, MEMORY};
use tenon_model::{Labels, Launch, PoolVerdict, Unplaced, WhyNot};

use super::Report;
use super::tally::{Tally, grouped};
use crate::output::rounded;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    nodes: Vec<Node<'a>>,
    placements: Vec<Placed<'a>>,
    unplaced: Vec<Refused<'a>>,
    pools: Vec<Pool<'a>>,
    #[serde(flatten)]
    total: Cost,
    sample_catalog: bool,
    notes: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Node<'a> {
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
struct Placed<'a> {
    pod: String,
    node: &'a str,
}

#[derive(Serialize)]
struct Refused<'a> {
    pod: String,
    reason: String,
    pools: Vec<Verdict<'a>>,
}

#[derive(Serialize)]
struct Verdict<'a> {
    pool: &'a str,
    rule: &'static str,
    remedy: String,
}

#[derive(Serialize)]
struct Pool<'a> {
    name: &'a str,
    nodes: usize,
    pods: usize,
    #[serde(flatten)]
    cost: Cost,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Cost {
    hourly_cost: f64,
    monthly_cost: f64,
    cpu_utilisation: f64,
    memory_utilisation: f64,
}

fn cost(tally: &Tally) -> Cost {
    Cost {
        hourly_cost: rounded(tally.hourly_cost, 9),
        monthly_cost: rounded(tally.monthly_cost(), 2),
        cpu_utilisation: rounded(tally.utilisation(CPU), 4),
        memory_utilisation: rounded(tally.utilisation(MEMORY), 4),
    }
}

fn node(launch: &Launch) -> Node<'_> {
    let offering = launch.choice.offering();
    Node {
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

fn refused(Unplaced { pod, why }: &Unplaced) -> Refused<'_> {
    let verdicts = if let WhyNot::Pools(verdicts) = &**why { &verdicts[..] } else { &[] };
    let pools = verdicts.iter().map(|PoolVerdict { pool, obstacle }| Verdict {
        pool,
        rule: obstacle.rule(),
        remedy: obstacle.remedy(),
    });
    Refused { pod: pod.to_string(), reason: why.to_string(), pools: pools.collect() }
}

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let launches = &report.plan.launches;
    let pools = grouped(launches, |launch| &*launch.pool).into_iter().map(|(name, launches)| {
        let tally = Tally::of(launches);
        Pool { name, nodes: tally.nodes, pods: tally.pods, cost: cost(&tally) }
    });
    let document = Document {
        nodes: launches.iter().map(node).collect(),
        placements: report.placements().map(|(pod, node)| Placed { pod: pod.to_string(), node }).collect(),
        unplaced: report.plan.unplaced.iter().map(refused).collect(),
        pools: pools.collect(),
        total: cost(&Tally::of(launches)),
        sample_catalog: report.sample,
        notes: &report.notes,
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

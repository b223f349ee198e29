//! A plan as JSON.

use std::io::{self, Write};

use serde::Serialize;
use tenon_model::resources::{CPU, MEMORY};
use tenon_model::{PodId, PoolVerdict, Unplaced, WhyNot};

use super::Report;
use super::fleet::Fleet;
use crate::listing::{ListedMove, NewNode};
use crate::output::{self, monthly, rounded};
use crate::prospect::{Keeper, Start};
use crate::tally::{Tally, grouped};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    nodes: Vec<NewNode<'a>>,
    placements: Vec<Placed<'a>>,
    unplaced: Vec<Refused<'a>>,
    pools: Vec<Pool<'a>>,
    #[serde(flatten)]
    total: Cost,
    #[serde(flatten)]
    changes: Option<Changes<'a>>,
    sample_catalog: bool,
    notes: &'a [String],
}

#[derive(Serialize)]
struct Changes<'a> {
    moves: Vec<ListedMove<'a>>,
    stays: Vec<Staying<'a>>,
    fleet: Fleets,
}

#[derive(Serialize)]
struct Staying<'a> {
    node: &'a str,
    rule: &'static str,
    reason: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Fleets {
    now: Size,
    after: Size,
    after_observed: Size,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Size {
    nodes: usize,
    hourly_cost: f64,
    monthly_cost: f64,
}

#[derive(Serialize)]
struct Placed<'a> {
    pod: String,
    node: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    inside: Option<String>,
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

/// `None` for manifests that have no node of a pool.
fn changes(Report { snapshot, plan, prospect, is_cluster, .. }: &Report) -> Option<Changes<'_>> {
    let size = |Fleet { nodes, hourly_cost }| Size {
        nodes,
        hourly_cost: rounded(hourly_cost, 9),
        monthly_cost: rounded(monthly(hourly_cost), 2),
    };
    let now = Fleet::now(snapshot, prospect);
    let made = prospect.moves().filter(|(_, start)| *start != Start::Observed).map(|(each, _)| each);
    let stays = prospect.keepers(snapshot).map(|(node, Keeper { rule, reason })| Staying { node, rule, reason });
    (*is_cluster || now.nodes > 0).then(|| Changes {
        moves: prospect.moves().map(|(each, start)| ListedMove::new(each, start, snapshot)).collect(),
        stays: stays.collect(),
        fleet: Fleets {
            now: size(now),
            after: size(now.with(plan).after(made)),
            after_observed: size(now.with(plan).after(&prospect.outlook.moves)),
        },
    })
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
    let placed = |(pod, node): (&PodId, _)| Placed {
        pod: pod.to_string(),
        node,
        inside: report.riders.get(pod).map(PodId::to_string),
    };
    let document = Document {
        nodes: launches.iter().map(NewNode::from).collect(),
        placements: report.placements().chain(report.rides()).map(placed).collect(),
        unplaced: report.plan.unplaced.iter().map(refused).collect(),
        pools: pools.collect(),
        total: cost(&Tally::of(launches)),
        changes: changes(report),
        sample_catalog: report.sample,
        notes: &report.notes,
    };
    output::json(out, &document)
}

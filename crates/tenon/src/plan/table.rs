//! A plan for a person to read. However large the plan, it stays a screen or two.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

use tenon_model::resources::{CPU, MEMORY};
use tenon_model::{Launch, Plan, Pod, PodId, Target, Unplaced, WhyNot};

use super::{Report, moves};
use crate::output::{self, counted, first_few, tallied};
use crate::tally::{Tally, grouped};

pub const MOST_ROWS: usize = 30;
const MOST_REASONS: usize = 10;
const MOST_POOLS: usize = 5;
const MOST_WORKLOADS: usize = 3;

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let Report { snapshot, plan, notes, .. } = report;
    let workloads = Workloads(snapshot.pending.iter().map(|pod| (&pod.id, pod)).collect());
    if plan.launches.len() > MOST_ROWS {
        types(out, &plan.launches)?;
    } else if !plan.launches.is_empty() {
        nodes(out, &plan.launches, &workloads)?;
    }
    moves::table(out, report)?;
    unplaced(out, &plan.unplaced, &workloads)?;
    if !notes.is_empty() {
        output::notes(out, notes)?;
        writeln!(out)?;
    }
    writeln!(out, "{}", summary(report))?;
    if !plan.launches.is_empty() {
        pools(out, plan)?;
    }
    moves::summary(out, report)
}

struct Workloads<'a>(HashMap<&'a PodId, &'a Pod>);

impl Workloads<'_> {
    /// `web ×3, api ×2, and 4 more`, the most numerous first.
    fn of<'p>(&self, pods: impl Iterator<Item = &'p PodId>, qualified: bool) -> String {
        let counts = tallied(pods.map(|id| {
            let owner = self.0.get(id).and_then(|pod| pod.owner.as_ref());
            (&*id.namespace, owner.map_or(&*id.name, |owner| &owner.name))
        }));
        let names = counts.into_iter().map(|((namespace, name), count)| {
            output::times(if qualified { format!("{namespace}/{name}") } else { name.to_string() }, count)
        });
        first_few(names, MOST_WORKLOADS)
    }
}

/// Pods, CPU, memory and hourly cost.
fn figures(tally: &Tally) -> [String; 4] {
    let percent = |resource| format!("{:.0}%", 100.0 * tally.utilisation(resource));
    [tally.pods.to_string(), percent(CPU), percent(MEMORY), format!("{:.4}", tally.hourly_cost)]
}

fn nodes(out: &mut dyn Write, launches: &[Launch], workloads: &Workloads) -> io::Result<()> {
    let rows = grouped(launches, |launch| &launch.pool).into_values().flatten().map(|launch| {
        let ([pods, cpu, memory, cost], offering) = (figures(&Tally::of([launch])), launch.choice.offering());
        let [name, kind, zone, capacity] =
            [&launch.name, &launch.choice.instance_type.name, &offering.zone, &offering.capacity_type]
                .map(ToString::to_string);
        [name, kind, zone, capacity, pods, cpu, memory, cost, workloads.of(launch.pods.iter(), false)]
    });
    output::table(out, ["NODE", "TYPE", "ZONE", "CAPACITY", ">PODS", ">CPU", ">MEMORY", ">$/HOUR", "FOR"], rows)?;
    writeln!(out)
}

fn types(out: &mut dyn Write, launches: &[Launch]) -> io::Result<()> {
    let groups = grouped(launches, |launch| {
        [&launch.pool, &launch.choice.instance_type.name, &launch.choice.offering().capacity_type].map(|text| &**text)
    });
    let mut groups: Vec<_> =
        groups.into_iter().map(|(key, launches)| (Tally::of(launches.clone()), key, launches)).collect();
    groups.sort_by(|a, b| b.0.hourly_cost.total_cmp(&a.0.hourly_cost));
    let rest: Vec<_> = groups.drain(groups.len().min(MOST_ROWS)..).flat_map(|(_, _, launches)| launches).collect();
    groups.sort_by_key(|(_, [pool, ..], _)| *pool);
    groups.extend((!rest.is_empty()).then(|| (Tally::of(rest.clone()), ["", "(others)", ""], rest)));
    let rows = groups.iter().map(|(tally, key, launches)| {
        let ([pool, kind, capacity], [pods, cpu, memory, cost]) = (key.map(String::from), figures(tally));
        let zones = launches.iter().map(|launch| &launch.choice.offering().zone).collect::<BTreeSet<_>>().len();
        [pool, kind, capacity, tally.nodes.to_string(), zones.to_string(), pods, cpu, memory, cost]
    });
    output::table(out, ["POOL", "TYPE", "CAPACITY", ">NODES", ">ZONES", ">PODS", ">CPU", ">MEMORY", ">$/HOUR"], rows)?;
    writeln!(out, "Nodes are grouped by type; -o json lists each.\n")
}

fn unplaced(out: &mut dyn Write, unplaced: &[Unplaced], workloads: &Workloads) -> io::Result<()> {
    let mut groups: Vec<_> = grouped(unplaced, |each| each.why.to_string()).into_values().collect();
    groups.sort_by_key(|group| Reverse(group.len()));
    for group in groups.iter().take(MOST_REASONS) {
        let who = workloads.of(group.iter().map(|each| &each.pod), true);
        writeln!(out, "No place for {}: {who}", counted(group.len(), "pod"))?;
        match &*group[0].why {
            WhyNot::Pools(verdicts) => {
                for verdict in verdicts.iter().take(MOST_POOLS) {
                    writeln!(out, "  pool {}: {}", verdict.pool, verdict.obstacle)?;
                    writeln!(out, "    fix: {}", verdict.obstacle.remedy())?;
                }
                if verdicts.len() > MOST_POOLS {
                    writeln!(out, "  and {}", counted(verdicts.len() - MOST_POOLS, "more pool"))?;
                }
            }
            other => writeln!(out, "  {other}")?,
        }
        writeln!(out)?;
    }
    match groups.iter().skip(MOST_REASONS).map(Vec::len).sum() {
        0 => Ok(()),
        rest => writeln!(out, "No place for {}, for other reasons; -o json lists each.\n", counted(rest, "more pod")),
    }
}

fn summary(report: &Report) -> String {
    let plan = &report.plan;
    let launched = format!("on {}", counted(plan.launches.len(), "new node"));
    let of_kind = |stand_in: bool, noun| {
        let placed = plan.placements.iter().filter(|placement| placement.pod.is_stand_in() == stand_in);
        let existing = placed.clone().filter(|placement| matches!(placement.target, Target::Node(_))).count();
        let fates = [
            (placed.count() - existing, &*launched),
            (existing, "on nodes that exist"),
            (if stand_in { 0 } else { report.rides().len() }, "in room held in advance"),
            (plan.unplaced.iter().filter(|each| each.pod.is_stand_in() == stand_in).count(), "with no place"),
        ];
        let fates = fates.into_iter().filter(|(pods, _)| *pods > 0);
        let fates: Vec<_> = fates.map(|(pods, fate)| format!("{} {fate}", counted(pods, noun))).collect();
        (!fates.is_empty()).then(|| format!("{}.", fates.join(", ")))
    };
    let sentences: Vec<_> = of_kind(false, "pod").into_iter().chain(of_kind(true, "stand-in")).collect();
    if sentences.is_empty() {
        return "No pod needs a node. To see what more would cost, try --pods 20 --requests cpu=1,memory=2Gi.".into();
    }
    sentences.join(" ")
}

fn pools(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let pools = grouped(&plan.launches, |launch| &*launch.pool);
    let total = (pools.len() > 1).then(|| ("(total)", Tally::of(&plan.launches)));
    let rows =
        pools.into_iter().map(|(name, launches)| (name, Tally::of(launches))).chain(total).map(|(name, tally)| {
            let [pods, cpu, memory, cost] = figures(&tally);
            [name.into(), tally.nodes.to_string(), pods, cpu, memory, cost, format!("{:.2}", tally.monthly_cost())]
        });
    writeln!(out)?;
    output::table(out, ["POOL", ">NODES", ">PODS", ">CPU", ">MEMORY", ">$/HOUR", ">$/MONTH"], rows)
}

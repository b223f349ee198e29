//! The moves of a plan for a person to read, in a screen however many there are.

use std::io::{self, Write};

use tenon_model::Snapshot;
use tenon_model::disruption::Move;

use super::Report;
use super::fleet::Fleet;
use super::table::MOST_ROWS;
use crate::output::{self, counted, first_few, monthly, tallied};
use crate::prospect::{Start, kind_of, pool_of};
use crate::tally::grouped;

const MOST_NAMES: usize = 2;

pub fn table(out: &mut dyn Write, Report { snapshot, prospect, .. }: &Report) -> io::Result<()> {
    let mut moves: Vec<_> = prospect.moves().collect();
    moves.sort_by_key(|(_, start)| *start);
    match moves.len() {
        0 => Ok(()),
        1..=MOST_ROWS => each(out, &moves, snapshot),
        _ => groups(out, &moves, snapshot),
    }
}

fn when(start: Start) -> String {
    match start {
        Start::Now => "now",
        Start::Budget => "waits for budget",
        Start::Later => "after another",
        Start::Observed => "only observed",
    }
    .into()
}

fn each(out: &mut dyn Write, moves: &[(&Move, Start)], snapshot: &Snapshot) -> io::Result<()> {
    let rows = moves.iter().map(|&(each, start)| {
        let sources = each.sources.iter().map(|&node| snapshot.nodes[node].name.to_string());
        let machines = each
            .launches
            .iter()
            .map(|launch| format!("{} {}", launch.choice.offering().capacity_type, launch.choice.instance_type.name));
        let machines = tallied(machines).into_iter().map(|(machine, count)| output::times(machine, count));
        [
            kind_of(each).into(),
            pool_of(each, snapshot).into(),
            first_few(sources, MOST_NAMES),
            if each.launches.is_empty() { "-".into() } else { first_few(machines, MOST_NAMES) },
            each.eviction_count().to_string(),
            format!("{:.4}", each.saving),
            when(start),
        ]
    });
    output::table(out, ["MOVE", "POOL", "REMOVES", "LAUNCHES", ">EVICTS", ">SAVES/HOUR", "STARTS"], rows)?;
    writeln!(out)
}

fn groups(out: &mut dyn Write, moves: &[(&Move, Start)], snapshot: &Snapshot) -> io::Result<()> {
    type Group<'a> = [&'a (&'a Move, Start)];
    let saving = |group: &Group| group.iter().map(|(each, _)| each.saving).sum::<f64>();
    let row = |[kind, pool, start]: [String; 3], group: &Group| {
        let sum = |count: fn(&Move) -> usize| group.iter().map(|(each, _)| count(each)).sum::<usize>().to_string();
        let [moves, sources, launches, hops] = [
            sum(|_| 1),
            sum(|each| each.sources.len()),
            sum(|each| each.launches.len()),
            sum(|each| each.eviction_count()),
        ];
        [kind, pool, moves, sources, launches, hops, format!("{:.4}", saving(group)), start]
    };
    let mut groups = Vec::from_iter(grouped(moves, |&(each, start)| (start, pool_of(each, snapshot), kind_of(each))));
    groups.sort_by(|a, b| saving(&b.1).abs().total_cmp(&saving(&a.1).abs()));
    let rest: Vec<_> = groups.drain(groups.len().min(MOST_ROWS)..).flat_map(|(_, group)| group).collect();
    groups.sort_by_key(|(key, _)| *key);
    let rows =
        groups.iter().map(|&((start, pool, kind), ref group)| row([kind.into(), pool.into(), when(start)], group));
    let others = (!rest.is_empty()).then(|| row(["(others)", "", ""].map(String::from), &rest));
    let headings = ["MOVE", "POOL", ">MOVES", ">REMOVES", ">LAUNCHES", ">EVICTS", ">SAVES/HOUR", "STARTS"];
    output::table(out, headings, rows.chain(others))?;
    writeln!(out, "Moves are grouped; -o json lists each.\n")
}

/// How many moves there are, what keeps the other nodes, and the cost now and after.
pub fn summary(out: &mut dyn Write, Report { snapshot, plan, prospect, .. }: &Report) -> io::Result<()> {
    let (moves, now) = (Vec::from_iter(prospect.moves()), Fleet::now(snapshot, prospect));
    if now.nodes == 0 {
        return Ok(());
    }
    let starts = grouped(&moves, |(_, start)| *start).into_iter().map(|(start, moves)| {
        let fate = match start {
            Start::Now => "to start now",
            Start::Budget => "waiting for budget",
            Start::Later => "waiting for another move",
            Start::Observed => "only observed",
        };
        format!("{} {fate}", moves.len())
    });
    if moves.is_empty() {
        writeln!(out, "\nNo node is to be removed.")?;
    } else {
        let evictions = counted(moves.iter().map(|(each, _)| each.eviction_count()).sum(), "eviction");
        writeln!(out, "\n{} with {evictions}: {}.", counted(moves.len(), "move"), Vec::from_iter(starts).join(", "))?;
    }
    let rules = tallied(prospect.keepers(snapshot).map(|(_, keeper)| keeper.rule));
    if !rules.is_empty() {
        let rules: Vec<_> = rules.iter().map(|(rule, count)| format!("{count} {rule}")).collect();
        writeln!(out, "Nodes that stay: {}. `tenon explain node/NAME` says why.", rules.join(", "))?;
    }

    let (made, observed): (Vec<_>, Vec<_>) = moves.iter().partition(|(_, start)| *start != Start::Observed);
    let after = |fleet: Fleet, moves: &[&(&Move, Start)]| fleet.after(moves.iter().map(|(each, _)| *each));
    let grown = now.with(plan);
    let stages = [
        Some(("now", now)),
        (!plan.launches.is_empty()).then_some(("with the new nodes", grown)),
        (!made.is_empty()).then(|| ("after the moves", after(grown, &made))),
        (!observed.is_empty()).then(|| ("if observed moves were made", after(after(grown, &made), &observed))),
    ];
    let rows = stages.into_iter().flatten().map(|(stage, Fleet { nodes, hourly_cost })| {
        [stage.into(), nodes.to_string(), format!("{hourly_cost:.4}"), format!("{:.2}", monthly(hourly_cost))]
    });
    writeln!(out)?;
    output::table(out, ["FLEET", ">NODES", ">$/HOUR", ">$/MONTH"], rows)
}

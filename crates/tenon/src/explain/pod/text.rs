//! An answer for a person to read.

use std::io::{self, Write};

use super::answer::{Answer, Claim, Failure, Pool, SoldOut, Verdict};
use crate::explain::machine::Machine;
use crate::output::{self, counted};

const MOST_SOLD_OUT: usize = 10;

pub fn write(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    crate::explain::heading(out, "Pod", &answer.pod, &answer.explanation)?;
    answer.claims.iter().try_for_each(|own| claim(out, own))?;
    if !answer.failures.is_empty() {
        writeln!(out, "\nLaunches for it that failed")?;
        for Failure { claim, reason, message, at } in &answer.failures {
            writeln!(out, "  {at:.0} {claim} ({reason}): {message}")?;
        }
    }
    if !answer.runners_up.is_empty() {
        runners_up(out, &answer.runners_up, answer.node.as_ref().and_then(|node| node.machine.as_ref()?.price))?;
    }
    if !answer.pools.is_empty() {
        let heading =
            if answer.node.is_some() { "Other pools, for this pod alone" } else { "Pools, nearest miss first" };
        writeln!(out, "\n{heading}")?;
        answer.pools.iter().try_for_each(|own| pool(out, own))?;
    }
    if !answer.sold_out.is_empty() {
        sold_out(out, &answer.sold_out)?;
    }
    crate::explain::notes(out, &answer.notes)
}

fn claim(out: &mut dyn Write, claim: &Claim) -> io::Result<()> {
    writeln!(out, "\nNodeClaim {}{}", claim.name, if claim.deleting { ", which is being deleted" } else { "" })?;
    claim.conditions.iter().try_for_each(|own| {
        let detail = if own.message.is_empty() { String::new() } else { format!(" ({}): {}", own.reason, own.message) };
        writeln!(out, "  {}={} since {:.0}{detail}", own.kind, own.status, own.since)
    })
}

fn cells(machine: &Machine, last: String) -> [String; 5] {
    let price = machine.price.map_or_default(|price| format!("{price:.4}"));
    [machine.instance_type.clone(), machine.zone.clone(), machine.capacity_type.clone(), price, last]
}

fn runners_up(out: &mut dyn Write, machines: &[Machine], paid: Option<f64>) -> io::Result<()> {
    let rows = machines.iter().map(|machine| {
        let ratio = machine.price.zip(paid).filter(|(_, paid)| *paid > 0.0).map(|(price, paid)| price / paid);
        cells(machine, ratio.map_or_default(|ratio| format!("{:+.0}%", 100.0 * (ratio - 1.0))))
    });
    writeln!(out)?;
    output::table(out, ["RUNNER-UP", "ZONE", "CAPACITY", ">$/HOUR", ">MORE"], rows)
}

fn pool(out: &mut dyn Write, Pool { pool, weight, verdict }: &Pool) -> io::Result<()> {
    let weight = if *weight == 0 { String::new() } else { format!(" (weight {weight})") };
    match verdict {
        Verdict::Offers(machine) => writeln!(out, "  {pool}{weight}: {machine}"),
        Verdict::Refuses { reason, remedy, .. } => writeln!(out, "  {pool}{weight}: {reason}\n    fix: {remedy}"),
    }
}

fn sold_out(out: &mut dyn Write, offerings: &[SoldOut]) -> io::Result<()> {
    let rows = offerings.iter().take(MOST_SOLD_OUT).map(|own| cells(&own.machine, format!("{:.0}", own.until)));
    writeln!(out)?;
    output::table(out, ["SOLD OUT", "ZONE", "CAPACITY", ">$/HOUR", "SET ASIDE UNTIL"], rows)?;
    match offerings.len().saturating_sub(MOST_SOLD_OUT) {
        0 => Ok(()),
        more => writeln!(out, "And {}; -o json lists each.", counted(more, "more offering")),
    }
}

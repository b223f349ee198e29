//! `tenon plan`.

mod json;
mod table;
mod tally;
mod what_if;

use std::process::ExitCode;

use clap::Args;
use jiff::Timestamp;
use tenon_model::{Plan, Snapshot, Target};

use self::what_if::WhatIfArgs;
use crate::BadInput;
use crate::offline::{FileArgs, Offline};
use crate::output::{self, Format, SAMPLE_NOTE};
use crate::setup::SetupArgs;

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    input: FileArgs,
    #[command(flatten)]
    setup: SetupArgs,
    /// json lists every node and every pod
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten, next_help_heading = "What if there were more pods")]
    what_if: WhatIfArgs,
}

struct Report {
    snapshot: Snapshot,
    plan: Plan,
    sample: bool,
    notes: Vec<String>,
}

pub fn print(args: &PlanArgs) -> anyhow::Result<ExitCode> {
    if args.input.files.is_empty() {
        return Err(BadInput::new("there is nothing to plan from: give NodePools and workloads with -f PATH").into());
    }
    let setup = args.setup.load()?;
    let Offline { mut index, mut notes } = args.input.load(&setup, args.what_if.workload()?.into_iter().collect())?;
    let snapshot = index.snapshot(Timestamp::now());
    let plan = tenon_planner::plan(&snapshot);
    if let Some(violation) = tenon_planner::check(&snapshot, &plan).first() {
        anyhow::bail!("the plan failed its own check, which is a bug in Tenon: {violation}");
    }
    if snapshot.daemons.is_empty() && !plan.launches.is_empty() {
        notes.push("The input has no DaemonSets, so no room is kept for them.".into());
    }
    notes.extend(setup.sample.then(|| SAMPLE_NOTE.into()));

    let report = Report { snapshot, plan, sample: setup.sample, notes };
    output::print(|out| match args.output {
        Format::Table => table::write(out, &report),
        Format::Json => json::write(out, &report),
    })?;
    Ok(if report.plan.unplaced.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Report {
    /// Each placed pod with the name of its node, in an order in which they can be bound.
    fn placements(&self) -> impl Iterator<Item = (&tenon_model::PodId, &str)> {
        self.plan.placements.iter().map(|placement| match placement.target {
            Target::Node(index) => (&placement.pod, &*self.snapshot.nodes[index].name),
            Target::Launch(index) => (&placement.pod, &*self.plan.launches[index].name),
        })
    }
}

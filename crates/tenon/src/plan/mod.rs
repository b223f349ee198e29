//! `tenon plan`.

mod fleet;
mod json;
mod moves;
mod table;
mod what_if;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::process::ExitCode;

use clap::Args;
use tenon_model::{Plan, PodId, Snapshot};

pub use self::what_if::WhatIfArgs;
use crate::inputs::InputArgs;
use crate::listing::name_of;
use crate::output::{self, Format};
use crate::policy::PolicyArgs;
use crate::prospect::Prospect;
use crate::world::Decision;

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    policy: PolicyArgs,
    /// json lists every node, pod and move
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten, next_help_heading = "What if there were more pods")]
    what_if: WhatIfArgs,
}

struct Report {
    snapshot: Snapshot,
    plan: Plan,
    /// The pods that will run in a stand-in's room, each with that stand-in.
    riders: BTreeMap<PodId, PodId>,
    prospect: Prospect,
    is_cluster: bool,
    sample: bool,
    notes: Vec<String>,
}

pub fn print(args: &PlanArgs) -> anyhow::Result<ExitCode> {
    let mut world = args.input.load(&args.policy, args.what_if.workload()?)?;
    let decision = world.decide()?;
    let prospect = world.foresee(&decision)?;
    let Decision { snapshot, plan, riders, seated, .. } = decision;
    let report = Report {
        snapshot,
        plan,
        riders,
        prospect,
        is_cluster: world.is_cluster,
        sample: world.sample,
        notes: std::mem::take(&mut world.notes),
    };
    output::print(|out| match args.output {
        Format::Table => table::write(out, &report),
        Format::Json => json::write(out, &report),
    })?;
    let code = if report.plan.unplaced.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    // The process is about to end, and freeing a large input piece by piece takes longer than it took to print.
    std::mem::forget((report, world, seated));
    Ok(code)
}

impl Report {
    /// Each placed pod with the name of its node, in an order in which they can be bound.
    fn placements(&self) -> impl Iterator<Item = (&PodId, &str)> {
        let Self { snapshot, plan, .. } = self;
        plan.placements.iter().map(|placement| (&placement.pod, name_of(placement.target, snapshot, &plan.launches)))
    }

    /// Each rider with its stand-in's node, if that has one.
    fn rides(&self) -> Vec<(&PodId, &str)> {
        if self.riders.is_empty() {
            return Vec::new();
        }
        let held = self.snapshot.nodes.iter().flat_map(|node| node.pods.iter().map(|pod| (&pod.id, &*node.name)));
        let rooms: HashSet<_> = self.riders.values().collect();
        let nodes: HashMap<_, _> = held.chain(self.placements()).filter(|(pod, _)| rooms.contains(pod)).collect();
        self.riders.iter().filter_map(|(pod, stand_in)| Some((pod, *nodes.get(stand_in)?))).collect()
    }
}

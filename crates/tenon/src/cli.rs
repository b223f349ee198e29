//! Subcommands and exit codes.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use crate::{BadInput, catalog, completions, crds, explain, handback, plan, run, snapshot};

const BAD_INPUT: u8 = 2;

/// A Kubernetes node autoscaler that buys the cheapest fleet and explains itself.
#[derive(Parser)]
#[command(name = "tenon", version)]
enum Command {
    /// Launch nodes for pending pods and consolidate or rotate the fleet, until stopped
    Run(Box<run::RunArgs>),
    /// Show the nodes that Tenon would launch and remove for the cluster or some manifests, and the cost
    ///
    /// Exits 0 when every pod has a place, 1 when some have none, and 2 on bad input.
    Plan(plan::PlanArgs),
    /// Show which node a pod gets and why, what keeps a node, or a pool's limits and budgets
    ///
    /// Exits 1 for a pod that needs a place and has none, 2 on bad input, and otherwise 0.
    Explain(explain::ExplainArgs),
    /// Show what can be bought, after NodeOverlays and the configuration's mutators
    Catalog(catalog::CatalogArgs),
    /// Print the cluster as a file that plan, explain and catalog read with -f
    ///
    /// It has no env values, commands or Secrets.
    Snapshot(snapshot::SnapshotArgs),
    /// Print the custom resource definitions, for `kubectl apply --server-side -f -`
    Crds,
    /// Undo what a stopped Tenon left on nodes and pods, and list the settings that Karpenter won't honour
    ///
    /// It refuses while a Tenon leads, and is safe to run again.
    Handback(handback::HandbackArgs),
    /// Print a script that completes commands and flags in a shell
    Completions { shell: Shell },
}

pub fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(args) => run::run(*args).map(|()| ExitCode::SUCCESS),
        Command::Plan(args) => plan::print(&args),
        Command::Explain(args) => explain::print(args),
        Command::Snapshot(args) => snapshot::print(&args).map(|()| ExitCode::SUCCESS),
        Command::Catalog(args) => catalog::print(&args).map(|()| ExitCode::SUCCESS),
        Command::Handback(args) => handback::run(&args).map(|()| ExitCode::SUCCESS),
        Command::Completions { shell } => completions::print(shell, Command::command()).map(|()| ExitCode::SUCCESS),
        Command::Crds => crds::print().map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        // If standard error is closed too, there is nobody to tell.
        let _ = writeln!(io::stderr(), "error: {error:#}");
        if error.chain().any(|cause| cause.is::<BadInput>()) { BAD_INPUT.into() } else { ExitCode::FAILURE }
    })
}

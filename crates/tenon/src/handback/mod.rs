//! `tenon handback`: leaves the cluster fit for Karpenter, and says what will change under it.

mod lease;
mod losses;

use std::io::{self, Write};

use anyhow::ensure;
use clap::Args;
use k8s_openapi::api::core::v1::Pod;
use tenon_api::{NodeClaim, slim};
use tenon_controller::handback::{self, Leftover};

use self::lease::Leader;
use crate::cluster::ClusterArgs;
use crate::output::{self, counted};

#[derive(Args)]
pub struct HandbackArgs {
    /// Say what would be undone, and change nothing. Tenon may still be running
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: &HandbackArgs) -> anyhow::Result<()> {
    let (cluster, mut notes) = (args.cluster.connect()?, Vec::new());
    let leader = if args.dry_run { lease::glance(&cluster)? } else { lease::outwait_tenon(&cluster)? };
    let nodes: Vec<slim::Node> = cluster.select("", &mut notes, Some)?;
    let claims: Vec<NodeClaim> = cluster.select("", &mut notes, Some)?;
    let mut leftovers = cluster.select("spec.nodeName=", &mut notes, |pod: Pod| Leftover::on_pod(&pod))?;
    leftovers.extend(nodes.iter().flat_map(Leftover::on_node));
    match &leader {
        Leader::Karpenter(lease) => {
            notes.push(format!("Karpenter holds {lease}, so the marks of moves are left to it. It clears stray ones."));
        }
        Leader::Tenon(lease) => {
            notes.push(format!("Tenon holds {lease}. Stop it before you run this without --dry-run."));
        }
        Leader::Nobody => {}
    }
    if !matches!(leader, Leader::Karpenter(_)) {
        leftovers.extend(Leftover::of_moves(&nodes, &claims));
    }

    let (mut undone, mut failed) = (Vec::new(), Vec::new());
    if args.dry_run {
        undone.extend(leftovers.iter().map(Leftover::to_string));
    } else {
        for (leftover, outcome) in
            leftovers.iter().zip(cluster.with_client(|client| handback::undo(client, &leftovers)))
        {
            match outcome {
                Ok(()) => undone.push(leftover.to_string()),
                Err(error) => failed.push(format!("{leftover}: {error}")),
            }
        }
    }
    output::print(|out| {
        if leftovers.is_empty() {
            writeln!(out, "Nothing is left to undo.\n")?;
        }
        section(out, if args.dry_run { "Would undo:" } else { "Undone:" }, &undone)?;
        section(out, "Could not undo:", &failed)
    })?;

    let losses = losses::find(&cluster, &nodes, &claims, &mut notes)?;
    output::print(|out| {
        section(out, "Karpenter won't honour:", &losses.settings)?;
        section(out, "Karpenter will replace, as drifted:", &losses.drifted)?;
        output::notes(out, &notes)
    })?;
    ensure!(
        failed.is_empty(),
        "{} could not be undone: mend the cause and run it again",
        counted(failed.len(), "mark")
    );
    Ok(())
}

fn section(out: &mut dyn Write, heading: &str, lines: &[String]) -> io::Result<()> {
    if lines.is_empty() { Ok(()) } else { writeln!(out, "{heading}\n  {}\n", lines.join("\n  ")) }
}

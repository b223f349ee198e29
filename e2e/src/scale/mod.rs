//! The scale benchmark: a large cluster in a real API server, and what the daemon and the commands spend on it.

mod commands;
mod etcd;
mod fleet;
mod pods;
mod subject;
mod trials;
mod usage;

use std::fmt::Display;
use std::path::{self, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;

use crate::{ControlPlane, programs, wait};
use fleet::Fleet;
use subject::Subject;

/// How long a step may take. Two cores need minutes to list a full cluster.
const PATIENCE: Duration = Duration::from_secs(900);

/// Measure Tenon on a large cluster in a local API server. Needs Linux, and about 3 GiB for every 1,000 nodes
#[derive(Parser)]
#[command(bin_name = "cargo xtask scale")]
pub struct Options {
    /// Nodes, with 30 pods each
    #[arg(long, value_name = "N", default_value_t = 5000, value_parser = clap::value_parser!(u16).range(1..))]
    nodes: u16,
    /// Also follow the daemon's memory for this long, while pods come and go
    #[arg(long, value_name = "MINUTES", default_value_t = 0)]
    churn: u32,
    /// The binary to measure [default: a release build]
    #[arg(long, value_name = "PATH")]
    tenon: Option<PathBuf>,
    /// The instance types on sale, as JSON [default: the built-in sample]
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// Afterwards leave the cluster up, without the daemon, until Ctrl-C
    #[arg(long)]
    keep: bool,
}

pub async fn run(options: &Options) -> Result<()> {
    let release = programs::work_folder()?.with_file_name("release").join("tenon");
    let tenon = path::absolute(options.tenon.as_ref().unwrap_or(&release))?;
    let catalog = options.catalog.as_ref().map(path::absolute).transpose()?;
    for file in catalog.iter().chain([&tenon]) {
        ensure!(file.is_file(), "{} is not a file", file.display());
    }
    let began = Instant::now();
    let mut plane = ControlPlane::start_large(PATIENCE).await?;
    let subject = Subject::install(&plane, tenon, catalog).await?;
    let fleet = Fleet::seed(&mut plane, &subject, options.nodes.into()).await?;
    println!("Seeded in {:.0?}. The administrator's kubeconfig is {}", began.elapsed(), plane.kubeconfig().display());
    println!("The daemon runs as: {:?}\n\n| Measure | Result |\n|---|---|", subject.daemon_command());
    row("Cluster", &fleet);
    let outcome = measure(&mut plane, &subject, &fleet, options.churn).await;
    if options.keep {
        if let Err(error) = &outcome {
            eprintln!("error: {error:#}");
        }
        println!("\nThe daemon has stopped. The cluster stays up until Ctrl-C.");
        tokio::signal::ctrl_c().await?;
    }
    outcome?;
    plane.finish()
}

async fn measure(plane: &mut ControlPlane, subject: &Subject, fleet: &Fleet, churn: u32) -> Result<()> {
    let mut daemon = trials::start_up(plane, subject).await?;
    trials::lone_pods(plane, fleet).await?;
    trials::idle(plane, &daemon).await?;
    trials::metrics(subject).await?;
    trials::churn(plane, fleet, &daemon, churn).await?;
    trials::relist(plane, &mut daemon).await?;
    commands::time_all(plane, &subject.binary, &fleet.node_name(0)).await?;
    daemon.check_running()
}

fn row(measure: &str, result: impl Display) {
    println!("| {measure} | {result} |");
}

fn seconds(span: Duration) -> String {
    format!("{:.2} s", span.as_secs_f64())
}

/// As [`crate::eventually`], for steps that grow with the cluster.
async fn patiently(what: &str, interval: Duration, mut is_done: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    wait::poll(interval, PATIENCE, what, async || Ok(is_done().await?.then_some(()))).await
}

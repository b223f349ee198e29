//! What is measured of the commands.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::time::sleep;

use super::usage::{Memory, children_cpu};
use super::{row, seconds};
use crate::ControlPlane;
use crate::process::{Process, tail};

/// A process's peak cannot be read once it has ended, so growth in its last interval is missed.
const SAMPLING: Duration = Duration::from_millis(5);

pub async fn time_all(plane: &ControlPlane, tenon: &Path, node: &str) -> Result<()> {
    time(plane, tenon, &["snapshot"], "snapshot.json").await?;
    time(plane, tenon, &["plan", "-f", "snapshot.json"], "offline-plan.txt").await?;
    time(plane, tenon, &["plan"], "plan.txt").await?;
    time(plane, tenon, &["explain", &format!("node/{node}")], "explain.txt").await?;
    time(plane, tenon, &["catalog"], "catalog.txt").await
}

/// What it prints goes to a file in the control plane's folder.
async fn time(plane: &ControlPlane, tenon: &Path, arguments: &[&str], output: &str) -> Result<()> {
    let (name, output) = (format!("`tenon {}`", arguments.join(" ")), File::create(plane.folder().join(output))?);
    let mut command = Process::command(tenon);
    command.args(arguments).current_dir(plane.folder()).env("KUBECONFIG", plane.kubeconfig());
    let (began, spent, mut peak) = (Instant::now(), children_cpu()?, 0);
    let log = plane.folder().join("command.log");
    let mut child = command.stdout(output.try_clone()?).stderr(File::create(&log)?).spawn()?;
    while child.try_wait()?.is_none() {
        peak = Memory::of(child.id()).map_or(peak, |memory| memory.peak);
        sleep(SAMPLING).await;
    }
    ensure!(child.wait()?.success(), "{name} failed:\n{}", tail(&log));
    let (wall, cpu, size) = (began.elapsed(), children_cpu()? - spent, output.metadata()?.len().div_ceil(1024));
    row(&name, format!("{}, {} of CPU, {peak} MiB at peak, prints {size} KiB", seconds(wall), seconds(cpu)));
    Ok(())
}

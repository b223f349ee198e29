//! A process's CPU time and memory, from `/proc`.

use std::fmt;
use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};

/// Linux counts in these on every architecture.
const TICK: Duration = Duration::from_millis(10);

pub fn cpu(pid: u32) -> Result<Duration> {
    ticks(pid, 11)
}

/// Of the children that this process has waited for.
pub fn children_cpu() -> Result<Duration> {
    ticks(std::process::id(), 13)
}

/// User and system time, which are so many fields after the program's name.
fn ticks(pid: u32, field: usize) -> Result<Duration> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let (_, fields) = stat.rsplit_once(')').context("a process has no name")?;
    fields.split_whitespace().skip(field).take(2).map(|count| Ok(TICK * count.parse::<u32>()?)).sum()
}

/// In MiB.
pub struct Memory {
    pub resident: u64,
    pub peak: u64,
}

impl Memory {
    pub fn of(pid: u32) -> Result<Self> {
        let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
        let mebibytes = |name: &str| -> Result<u64> {
            let line = status.lines().find_map(|line| line.strip_prefix(name)).context("the process has ended")?;
            Ok(line.trim_end_matches("kB").trim().parse::<u64>()? / 1024)
        };
        Ok(Self { resident: mebibytes("VmRSS:")?, peak: mebibytes("VmHWM:")? })
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} MiB resident, {} MiB at peak", self.resident, self.peak)
    }
}

//! The process's own use of the machine, where `/proc` tells it.

use std::fs::read_to_string;

use super::text::{Exposition, LabelSet};

/// Linux reports times in these, whatever its timer's rate.
const TICKS_A_SECOND: f64 = 100.0;

pub(super) fn write(out: &mut Exposition) {
    if let Some(bytes) = resident_bytes() {
        out.single("process_resident_memory_bytes", "Resident memory.", bytes);
    }
    if let Some(seconds) = cpu_seconds() {
        out.family("counter", "process_cpu_seconds_total", "User and system CPU time.");
        out.sample(&LabelSet::default(), seconds);
    }
}

fn resident_bytes() -> Option<f64> {
    let status = read_to_string("/proc/self/status").ok()?;
    let kibibytes: f64 = status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024.0)
}

fn cpu_seconds() -> Option<f64> {
    let stat = read_to_string("/proc/self/stat").ok()?;
    // The program's name, in brackets, may hold spaces. utime and stime are the 12th and 13th fields after it.
    let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    Some(times.map(|ticks| ticks.parse::<f64>().ok()).sum::<Option<f64>>()? / TICKS_A_SECOND)
}

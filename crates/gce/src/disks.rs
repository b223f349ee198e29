//! The disks that each machine family takes.

use crate::Shape;
use crate::class::DiskCategory::{self, *};
use crate::class::GceNodeClassSpec;

const PERSISTENT: [DiskCategory; 3] = [PdStandard, PdBalanced, PdSsd];
/// The families that take the categories beyond the usual, and the fewest vCPUs that each asks for.
const SPECIAL: [(DiskCategory, &[&str], i64); 5] = [
    (PdExtreme, &["n2", "m1", "m2", "m3"], 64),
    (
        HyperdiskExtreme,
        &["n2", "c3", "c3d", "c4", "c4a", "c4d", "m1", "m2", "m3", "m4", "x4", "z3", "a3", "a4", "g4"],
        60,
    ),
    (HyperdiskThroughput, &["n2", "n2d", "t2d", "c3", "c3d", "h3", "m3", "z3", "a3", "g2", "g4", "n4", "c4"], 0),
    (HyperdiskMl, &["c3", "c3d", "a2", "a3", "a4", "g2", "g4"], 0),
    (HyperdiskBalancedHighAvailability, &["c3", "c3d", "c4", "c4a", "n4", "m3", "z3", "a3", "g4"], 0),
];

/// Those that a VM of the type can boot from. A family that is not named is newer than these.
fn usual(shape: &Shape) -> &'static [DiskCategory] {
    match shape.family() {
        _ if shape.is_metal() || shape.name.starts_with("a3-ultragpu") => &[HyperdiskBalanced],
        "e2" | "n1" | "n2" | "n2d" | "t2a" | "t2d" | "c2" | "c2d" | "m1" | "m2" | "f1" | "g1" => &PERSISTENT,
        "a2" | "g2" => &[PdBalanced, PdSsd],
        "c3" | "c3d" | "m3" | "z3" | "a3" => &[PdBalanced, PdSsd, HyperdiskBalanced],
        "h3" => &[PdBalanced, HyperdiskBalanced],
        _ => &[HyperdiskBalanced],
    }
}

pub(crate) fn attachable(shape: &Shape) -> impl Iterator<Item = DiskCategory> {
    let special =
        SPECIAL.iter().filter(|(_, families, cpus)| families.contains(&shape.family()) && shape.cpus >= *cpus);
    usual(shape).iter().copied().chain(special.map(|(category, ..)| *category))
}

/// Whether the type takes each of the class's disks.
pub(crate) fn suit(shape: &Shape, spec: &GceNodeClassSpec) -> bool {
    spec.disks.iter().filter_map(|disk| disk.category).all(|wanted| attachable(shape).any(|own| own == wanted))
}

/// The category of each disk of a VM of the type, with Compute Engine's default where the class names none.
#[cfg(any(feature = "sdk", test))]
pub(crate) fn effective(shape: &Shape, spec: &GceNodeClassSpec) -> Vec<DiskCategory> {
    let default = match shape.family() {
        "z3" | "a3" => HyperdiskBalanced,
        _ => usual(shape).first().copied().unwrap_or(HyperdiskBalanced),
    };
    spec.all_disks().iter().map(|disk| disk.category.unwrap_or(default)).collect()
}

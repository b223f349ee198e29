//! Prices. No SKU names a machine type: its price is the sum of the rates for its vCPUs, memory, GPUs and local SSDs.

use std::collections::BTreeMap;

use crate::Shape;

const HOURS_A_MONTH: f64 = 730.0;
const SPOT_PREFIXES: [&str; 2] = ["spot preemptible ", "preemptible "];
/// What follows a part's name in a description. Anything else there, such as a commitment, makes it another product.
const PLACES: [&str; 4] = [" running in ", " attached to spot ", " attached to preemptible ", " in "];
/// Words that descriptions have or lack with no difference in meaning.
const FILLERS: [&str; 5] = ["instance", "predefined", "amd", "arm", "intel"];
/// The vCPUs that shared-core E2 types are billed for.
const BILLED_CPUS: [(&str, f64); 3] = [("e2-micro", 0.25), ("e2-small", 0.5), ("e2-medium", 1.0)];
/// These are billed whole.
const WHOLE: [(&str, &str); 2] = [("f1-micro", "micro with burstable cpu"), ("g1-small", "small with 1 vcpu")];

/// Each accelerator, its names in descriptions, and about what one costs by the hour.
const GPUS: [(&str, &[&str], f64); 8] = [
    ("nvidia-l4", &["nvidia l4 gpu"], 0.56),
    ("nvidia-tesla-a100", &["nvidia tesla a100 gpu"], 2.93),
    ("nvidia-a100-80gb", &["nvidia tesla a100 80gb gpu"], 3.93),
    ("nvidia-h100-80gb", &["nvidia h100 80gb gpu"], 9.8),
    ("nvidia-h100-mega-80gb", &["nvidia h100 80gb mega gpu", "nvidia h100 80gb plus gpu"], 10.35),
    ("nvidia-h200-141gb", &["nvidia h200 141gb gpu", "h200 141gb gpu"], 9.3),
    ("nvidia-b200", &["nvidia b200 gpu"], 16.0),
    ("nvidia-rtx-pro-6000", &["nvidia rtx pro 6000 gpu", "rtx 6000 96gb"], 1.1),
];
/// Dear, so that a type with an accelerator that is not listed is never taken for a bargain.
const UNKNOWN_GPU: f64 = 10.0;

/// One region's rates by the hour, by the part's name and whether it is Spot.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rates(BTreeMap<(String, bool), f64>);

impl Rates {
    /// Takes in a SKU of the region.
    pub fn add(&mut self, description: &str, usage_type: &str, usage_unit: &str, price: f64) {
        let spot = match usage_type {
            // Some Spot SKUs are filed here.
            "OnDemand" => description.to_lowercase().contains("preemptible"),
            "Preemptible" => true,
            _ => return,
        };
        let hourly = match usage_unit {
            "h" | "GiBy.h" | "GBy.h" => price,
            "GiBy.mo" | "GBy.mo" => price / HOURS_A_MONTH,
            _ => return,
        };
        if hourly.is_finite() && hourly > 0.0 {
            // Of two SKUs for one part, the dearer stands, whichever is listed first.
            let rate = self.0.entry((part_of(description), spot)).or_default();
            *rate = rate.max(hourly);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// By the hour. `None` if any part of the type has no rate.
    pub fn price(&self, shape: &Shape, spot: bool) -> Option<f64> {
        let rate = |part: &str| self.0.get(&(part.into(), spot)).copied();
        if let Some((_, part)) = WHOLE.iter().find(|(name, _)| *name == shape.name) {
            return rate(part);
        }
        let host = |series: &str| {
            Some(billed_cpus(shape) * rate(&format!("{series} core"))? + gib(shape) * rate(&format!("{series} ram"))?)
        };
        let mut price = match shape.family() {
            "c2" => host("compute optimized")?,
            "m1" => host("memory-optimized")?,
            "m2" => host("memory-optimized")? + host("memory optimized upgrade premium for memory-optimized")?,
            "a3" if shape.name.starts_with("a3-megagpu") => host("a3plus")?,
            "a3" if shape.name.starts_with("a3-ultragpu") => host("a3ultra")?,
            family => host(family).or_else(|| host(&format!("{family} memory-optimized")))?,
        };
        if let Some(gpu) = &shape.gpu {
            let (_, parts, _) = GPUS.iter().find(|(name, ..)| *name == gpu.name)?;
            price += gpu.count as f64 * parts.iter().find_map(|part| rate(part))?;
        }
        if shape.local_ssds > 0 {
            let own = rate(&format!("{} local ssd", shape.family())).filter(|_| shape.family() != "z3");
            price += shape.local_gib() as f64 * own.or_else(|| rate("ssd backed local storage"))?;
        }
        Some(price)
    }
}

/// `Spot Preemptible N2D AMD Instance Core running in Americas` is `n2d core`.
fn part_of(description: &str) -> String {
    let description = description.to_lowercase();
    let rest = SPOT_PREFIXES.iter().find_map(|prefix| description.strip_prefix(prefix)).unwrap_or(&description);
    let end = PLACES.iter().filter_map(|place| rest.find(place)).min().unwrap_or(rest.len());
    rest[..end].split_whitespace().filter(|word| !FILLERS.contains(word)).collect::<Vec<_>>().join(" ")
}

/// An on-demand price for a type that has no rates, from its size.
pub fn estimate(shape: &Shape) -> f64 {
    let series = match shape.family() {
        "e2" | "f1" | "g1" => 0.7,
        family if shape.arm || family.ends_with('d') => 0.9,
        _ => 1.0,
    };
    let gpus = shape.gpu.as_ref().map_or(0.0, |gpu| {
        let known = GPUS.iter().find(|(name, ..)| *name == gpu.name);
        gpu.count.max(1) as f64 * known.map_or(UNKNOWN_GPU, |(.., price)| *price)
    });
    (billed_cpus(shape) * 0.033 + gib(shape) * 0.0044) * series + gpus + shape.local_gib() as f64 * 0.00011
}

fn billed_cpus(shape: &Shape) -> f64 {
    BILLED_CPUS.iter().find(|(name, _)| *name == shape.name).map_or(shape.cpus as f64, |(_, cpus)| *cpus)
}

fn gib(shape: &Shape) -> f64 {
    shape.memory_mib as f64 / 1024.0
}

#[cfg(test)]
mod tests;

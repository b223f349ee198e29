//! A short catalog for plans that have no project to ask. Its prices are near those of us-central1, and its Spot prices
//! are made up.

use std::sync::Arc;

use tenon_model::labels::{ON_DEMAND, SPOT};
use tenon_model::{Catalog, InstanceType};

use crate::labels::{offering, with_gce_keys};
use crate::{GceNodeClassSpec, Gpu, Joining, Platform, Shape};

const ZONES: [&str; 3] = ["us-central1-a", "us-central1-b", "us-central1-c"];
const SIZES: [i64; 5] = [2, 4, 8, 16, 32];

/// Family and shape, GiB for each vCPU, the price of 2 vCPUs, and Spot's share of it.
const SERIES: [(&str, i64, f64, f64); 14] = [
    ("e2-highcpu", 1, 0.04947, 0.42),
    ("e2-standard", 4, 0.06701, 0.42),
    ("e2-highmem", 8, 0.0904, 0.42),
    ("n2-highcpu", 1, 0.071696, 0.3),
    ("n2-standard", 4, 0.097118, 0.3),
    ("n2-highmem", 8, 0.131014, 0.3),
    ("n2d-highcpu", 1, 0.062376, 0.28),
    ("n2d-standard", 4, 0.084492, 0.28),
    ("n2d-highmem", 8, 0.11398, 0.28),
    ("n4-highcpu", 2, 0.07654, 0.44),
    ("n4-standard", 4, 0.0907, 0.44),
    ("n4-highmem", 8, 0.11902, 0.44),
    ("t2a-standard", 4, 0.077, 0.4),
    ("c4a-standard", 4, 0.0898, 0.4),
];

/// Name, [vCPUs, GiB, local SSDs, GPUs], the GPUs' name, price.
const SINGLES: [(&str, [i64; 4], &str, f64); 10] = [
    ("e2-small", [2, 2, 0, 0], "", 0.01675),
    ("e2-medium", [2, 4, 0, 0], "", 0.03351),
    ("c3-standard-4-lssd", [4, 16, 1, 0], "", 0.2427),
    ("c3-standard-8-lssd", [8, 32, 2, 0], "", 0.4854),
    ("c3-standard-192-metal", [192, 768, 0, 0], "", 9.677),
    ("g2-standard-4", [4, 16, 0, 1], "nvidia-l4", 0.7068),
    ("g2-standard-8", [8, 32, 0, 1], "nvidia-l4", 0.8536),
    ("g2-standard-24", [24, 96, 0, 2], "nvidia-l4", 2.0008),
    ("g2-standard-48", [48, 192, 0, 4], "nvidia-l4", 4.0017),
    ("a2-highgpu-1g", [12, 85, 0, 1], "nvidia-tesla-a100", 3.6734),
];
const SINGLES_SPOT_SHARE: f64 = 0.4;

pub fn sample() -> Catalog {
    let regular = SERIES.into_iter().flat_map(|(series, gib, price, spot_share)| {
        SIZES.map(|cpus| {
            let (name, arm) = (format!("{series}-{cpus}"), series.starts_with("t2a") || series.starts_with("c4a"));
            let shape = Shape { name, cpus, memory_mib: cpus * gib * 1024, arm, ..Shape::default() };
            instance_type(&shape, price * cpus as f64 / 2.0, spot_share)
        })
    });
    let singles = SINGLES.map(|(name, [cpus, gib, local_ssds, count], gpu, price)| {
        let gpu = (count > 0).then(|| Gpu { name: gpu.into(), count });
        let shared_core = name.starts_with("e2");
        let shape = Shape { name: name.into(), cpus, memory_mib: gib * 1024, shared_core, arm: false, gpu, local_ssds };
        instance_type(&shape, price, SINGLES_SPOT_SHARE)
    });
    with_gce_keys(&Catalog::new(regular.chain(singles).flatten().map(Arc::new).collect()))
}

fn instance_type(shape: &Shape, price: f64, spot_share: f64) -> Option<InstanceType> {
    let offerings = ZONES.into_iter().flat_map(|zone| {
        [(ON_DEMAND, price), (SPOT, price * spot_share)]
            .map(|(capacity_type, price)| offering(zone, capacity_type, (price * 1e5).round() / 1e5, Joining::Gke))
    });
    let own = shape.instance_type(&GceNodeClassSpec::default(), &Platform::default())?;
    Some(InstanceType { offerings: offerings.collect(), ..own })
}

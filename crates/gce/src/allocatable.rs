//! The size of a node: its capacity, and what is left of that for pods.

use std::collections::BTreeMap;

use tenon_cloud::class::{Size, reserved_millicores};
use tenon_model::resources::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS};
use tenon_model::{Quantity, Resources};

use crate::class::{GceNodeClassSpec, ImageFamily};
use crate::{Joining, Platform, Shape};

const MIB: i64 = 1 << 20;
const GIB: i64 = 1 << 30;
const MAX_PODS: i64 = 110;
const SHARED_E2_MILLICORES: i64 = 1060;
/// From this version of GKE on, reserved memory follows the number of pods, and reserved CPU has a ceiling.
const LEANER_FROM: [u64; 4] = [1, 37, 2, 1_325_000];

/// The kubelet's `maxPods`.
pub fn max_pods(shape: &Shape, spec: &GceNodeClassSpec) -> i64 {
    let kubelet = &spec.kubelet_configuration;
    let pods = kubelet.max_pods.map_or(MAX_PODS, i64::from);
    let per_core = kubelet.pods_per_core.filter(|each| *each > 0);
    per_core.map_or(pods, |each| pods.min(shape.visible_cpus(spec).saturating_mul(each.into())))
}

/// The kubelet's `kubeReserved`: GKE's figures, except where the class has its own.
pub fn kube_reserved(shape: &Shape, spec: &GceNodeClassSpec, platform: &Platform) -> BTreeMap<String, String> {
    let is_shared_e2 = shape.shared_core && shape.family() == "e2" && platform.joining == Joining::Gke;
    let mut millicores = reserved_millicores(shape.visible_cpus(spec));
    let mut mib = reserved_mib(shape.memory_mib);
    if platform.version.is_some_and(is_leaner) {
        let base = if spec.family() == ImageFamily::Ubuntu { 700 } else { 500 };
        (millicores, mib) = (millicores.min(1000), mib.min(15 * max_pods(shape, spec) + base));
    }
    let disk = i64::from(spec.boot_gib());
    let usual = [
        (CPU, format!("{}m", if is_shared_e2 { SHARED_E2_MILLICORES } else { millicores })),
        (MEMORY, format!("{mib}Mi")),
        (EPHEMERAL_STORAGE, format!("{}Gi", (disk / 2).min(disk * 35 / 100 + 6).min(100))),
    ];
    let usual = usual.into_iter().map(|(name, amount)| (name.to_string(), amount));
    usual.chain(spec.kubelet_configuration.kube_reserved.clone()).collect()
}

/// 25% of the first 4 GiB, 20% up to 8, 10% up to 16, 6% up to 128 and 2% of the rest.
fn reserved_mib(mib: i64) -> i64 {
    let bands = [(0, 4, 25), (4, 8, 20), (8, 16, 10), (16, 128, 6), (128, i32::MAX.into(), 2)];
    let share = |(from, to, percent): (i64, i64, i64)| (mib.clamp(from * 1024, to * 1024) - from * 1024) * percent;
    if mib < 1024 { 255 } else { bands.into_iter().map(share).sum::<i64>() / 100 }
}

fn is_leaner(version: &str) -> bool {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse::<u64>().ok()).ge(LEANER_FROM)
}

/// What the kernel keeps: page tables, its own image, the bounce buffer for devices, and a margin.
fn kernel_bytes(memory: i64) -> i64 {
    let bounce = if memory > 3 * GIB { 64 * MIB } else { 0 };
    let small = if memory <= 8 * GIB { 8 * MIB } else { 0 };
    memory / 64 + 16 * MIB + bounce + small + (memory / 4000 * 7).min(248 * MIB)
}

impl Shape {
    fn visible_cpus(&self, spec: &GceNodeClassSpec) -> i64 {
        if spec.advanced_machine_features.threads_per_core == Some(1) { self.cpus / 2 } else { self.cpus }
    }

    pub(crate) fn size(&self, spec: &GceNodeClassSpec, platform: &Platform) -> Size {
        let memory = self.memory_mib.saturating_mul(MIB);
        let by_share = platform.vm_memory_overhead_percent.map(|share| (memory as f64 * share) as i64);
        let hidden = by_share.unwrap_or_else(|| kernel_bytes(memory));
        let amounts = [
            (CPU, self.visible_cpus(spec)),
            (MEMORY, (memory - hidden) / MIB * MIB),
            (PODS, max_pods(self, spec)),
            (EPHEMERAL_STORAGE, i64::from(spec.boot_gib()) * GIB),
        ];
        let nvidia = self.gpu.iter().filter(|gpu| gpu.name.starts_with("nvidia") && gpu.count > 0);
        let amounts = amounts.into_iter().chain(nvidia.map(|gpu| ("nvidia.com/gpu", gpu.count)));
        let capacity: Resources = amounts.map(|(name, units)| (name, Quantity::from_units(units))).collect();

        let mut kubelet = spec.kubelet_configuration.common();
        kubelet.kube_reserved = kube_reserved(self, spec, platform);
        let overhead = kubelet.overhead(Resources::default(), &capacity);
        Size::new(capacity, &overhead)
    }
}

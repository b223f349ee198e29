//! The kubelet's settings, and what they keep from pods.

use std::collections::BTreeMap;

use tenon_model::resources::{EPHEMERAL_STORAGE, MEMORY};
use tenon_model::{Quantity, Resources};

/// Defines a struct of the settings that every class has, and a provider's own. Flattening one struct into another
/// would hide a misspelt field from the reader of manifests.
#[macro_export]
macro_rules! kubelet_settings {
    ($name:ident { $($own:tt)* }) => {
        /// Settings that are passed to the kubelet, and that a node's allocatable is worked out from.
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            #[serde(rename = "clusterDNS", default, skip_serializing_if = "Vec::is_empty")]
            pub cluster_dns: Vec<String>,
            /// By default, as many as the node has addresses for.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub max_pods: Option<i32>,
            /// Caps the pods at this many for each vCPU. Zero sets no cap.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub pods_per_core: Option<i32>,
            #[serde(default, skip_serializing_if = "std::collections::BTreeMap::is_empty")]
            pub kube_reserved: std::collections::BTreeMap<String, String>,
            #[serde(default, skip_serializing_if = "std::collections::BTreeMap::is_empty")]
            pub system_reserved: std::collections::BTreeMap<String, String>,
            /// A quantity or a percentage for each signal.
            #[serde(default, skip_serializing_if = "std::collections::BTreeMap::is_empty")]
            pub eviction_hard: std::collections::BTreeMap<String, String>,
            #[serde(default, skip_serializing_if = "std::collections::BTreeMap::is_empty")]
            pub eviction_soft: std::collections::BTreeMap<String, String>,
            /// A duration for each signal in `evictionSoft`.
            #[serde(default, skip_serializing_if = "std::collections::BTreeMap::is_empty")]
            pub eviction_soft_grace_period: std::collections::BTreeMap<String, String>,
            /// In seconds.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub eviction_max_pod_grace_period: Option<i32>,
            #[serde(rename = "imageGCHighThresholdPercent", default, skip_serializing_if = "Option::is_none")]
            pub image_gc_high_threshold_percent: Option<i32>,
            #[serde(rename = "imageGCLowThresholdPercent", default, skip_serializing_if = "Option::is_none")]
            pub image_gc_low_threshold_percent: Option<i32>,
            #[serde(rename = "cpuCFSQuota", default, skip_serializing_if = "Option::is_none")]
            pub cpu_cfs_quota: Option<bool>,
            $($own)*
        }

        impl $name {
            pub fn is_unset(&self) -> bool {
                *self == Self::default()
            }

            /// The settings that every class has.
            pub fn common(&self) -> $crate::class::Kubelet {
                let Self {
                    cluster_dns,
                    max_pods,
                    pods_per_core,
                    kube_reserved,
                    system_reserved,
                    eviction_hard,
                    eviction_soft,
                    eviction_soft_grace_period,
                    eviction_max_pod_grace_period,
                    image_gc_high_threshold_percent,
                    image_gc_low_threshold_percent,
                    cpu_cfs_quota,
                    ..
                } = self.clone();
                $crate::class::Kubelet {
                    cluster_dns,
                    max_pods,
                    pods_per_core,
                    kube_reserved,
                    system_reserved,
                    eviction_hard,
                    eviction_soft,
                    eviction_soft_grace_period,
                    eviction_max_pod_grace_period,
                    image_gc_high_threshold_percent,
                    image_gc_low_threshold_percent,
                    cpu_cfs_quota,
                }
            }
        }
    };
}

kubelet_settings!(Kubelet {});

/// Each resource, its signal, and the margin that the kubelet keeps by default.
const EVICTION: [(&str, &str, Threshold); 2] = [
    (MEMORY, "memory.available", Threshold::Amount(Quantity::from_units(100 << 20))),
    (EPHEMERAL_STORAGE, "nodefs.available", Threshold::Percent(10.0)),
];

impl Kubelet {
    /// What is kept from pods: for Kubernetes, for the system, and as the margin before eviction. `usual` stands for
    /// each resource that `kubeReserved` leaves out.
    pub fn overhead(&self, usual: Resources, capacity: &Resources) -> Resources {
        let mut overhead = usual;
        for (name, amount) in amounts(&self.kube_reserved) {
            overhead.set(name, amount);
        }
        overhead.add(&amounts(&self.system_reserved).collect());
        let margins = EVICTION.map(|(name, signal, default)| {
            let threshold = self.eviction_hard.get(signal).and_then(|text| Threshold::parse(text));
            (name, threshold.unwrap_or(default).of(capacity.get(name)))
        });
        overhead.add(&Resources::from_iter(margins));
        overhead
    }
}

fn amounts(reserved: &BTreeMap<String, String>) -> impl Iterator<Item = (&str, Quantity)> {
    reserved.iter().filter_map(|(name, amount)| Some((name.as_str(), amount.parse().ok()?)))
}

/// 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest.
pub fn reserved_millicores(cpus: i64) -> i64 {
    let bands = [(0, 1, 600), (1, 2, 100), (2, 4, 50), (4, i32::MAX.into(), 25)];
    bands.into_iter().map(|(from, to, basis_points)| (cpus.clamp(from, to) - from) * basis_points / 10).sum()
}

/// How much of a resource must stay free.
#[derive(Clone, Copy, Debug)]
pub(super) enum Threshold {
    Amount(Quantity),
    Percent(f64),
}

impl Threshold {
    pub fn parse(text: &str) -> Option<Self> {
        match text.strip_suffix('%') {
            Some(share) => share.parse().ok().filter(|share| (0.0..=100.0).contains(share)).map(Self::Percent),
            None => text.parse().ok().filter(|amount| *amount >= Quantity::ZERO).map(Self::Amount),
        }
    }

    pub fn of(self, capacity: Quantity) -> Quantity {
        match self {
            Self::Amount(amount) => amount,
            // The kubelet takes it to mean that the signal is off.
            Self::Percent(100.0) => Quantity::ZERO,
            Self::Percent(share) => Quantity::from_units((capacity.as_f64() * share / 100.0).ceil() as i64),
        }
    }
}

//! What never changes: the project, its zones and network, and the machine types on sale.

use serde_json::{Value, json};

use super::wire::link;

pub const PROJECT: &str = "shop-project";
pub const CLUSTER: &str = "shop";
pub const REGION: &str = "us-central1";
pub const ZONES: [&str; 3] = ["us-central1-a", "us-central1-b", "us-central1-c"];
pub const SUBNETWORK: &str = "projects/shop-project/regions/us-central1/subnetworks/shop-nodes";

pub(super) const NETWORK: &str = "projects/shop-project/global/networks/shop";
pub(super) const LONG_AGO: &str = "2026-01-01T00:00:00.000-08:00";

pub(super) struct Type {
    pub name: &'static str,
    pub cpus: u32,
    pub memory_mib: u32,
    pub gpus: u32,
}

const fn sized(name: &'static str, cpus: u32, gib: u32) -> Type {
    Type { name, cpus, memory_mib: gib * 1024, gpus: 0 }
}

static TYPES: [Type; 8] = [
    sized("e2-medium", 2, 4),
    sized("e2-standard-2", 2, 8),
    sized("e2-standard-4", 4, 16),
    sized("e2-standard-8", 8, 32),
    Type { gpus: 1, ..sized("g2-standard-4", 4, 16) },
    sized("n2-standard-4", 4, 16),
    sized("n4-standard-2", 2, 8),
    sized("t2a-standard-2", 2, 8),
];

impl Type {
    /// The last zone has no Arm.
    pub fn sold_in(zone: &str) -> impl Iterator<Item = &'static Self> {
        TYPES.iter().filter(move |kind| !kind.is_arm() || zone != ZONES[2])
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        TYPES.iter().find(|kind| kind.name == name)
    }

    pub fn is_arm(&self) -> bool {
        self.name.starts_with("t2a-")
    }

    /// As Kubernetes names it.
    pub fn arch(&self) -> &'static str {
        if self.is_arm() { "arm64" } else { "amd64" }
    }

    pub fn disk_types(&self) -> &'static [&'static str] {
        match self.name.split('-').next() {
            Some("n4") => &["hyperdisk-balanced"],
            Some("g2") => &["pd-balanced", "pd-ssd"],
            _ => &["pd-standard", "pd-balanced", "pd-ssd"],
        }
    }

    fn describe(&self, zone: &str) -> Value {
        let mut described = json!({
            "kind": "compute#machineType",
            "name": self.name,
            "guestCpus": self.cpus,
            "memoryMb": self.memory_mib,
            "isSharedCpu": self.name == "e2-medium",
            "maximumPersistentDisksSizeGb": "263168",
            "zone": zone,
            "selfLink": link(&format!("{}/machineTypes/{}", zone_path(zone), self.name)),
        });
        if self.is_arm() {
            described["architecture"] = "ARM64".into();
        }
        if self.gpus > 0 {
            described["accelerators"] =
                json!([{"guestAcceleratorType": "nvidia-l4", "guestAcceleratorCount": self.gpus}]);
        }
        described
    }
}

pub(super) fn machine_types(zone: &str) -> Vec<Value> {
    Type::sold_in(zone).map(|kind| kind.describe(zone)).collect()
}

pub(super) fn zone_path(zone: &str) -> String {
    format!("projects/{PROJECT}/zones/{zone}")
}

/// With two of other regions, one of whose names begins with this region's.
pub(super) fn zones() -> Vec<Value> {
    let describe = |zone: &str| {
        let region = zone.rsplit_once('-').unwrap_or_default().0;
        json!({
            "kind": "compute#zone",
            "name": zone,
            "status": "UP",
            "region": link(&format!("projects/{PROJECT}/regions/{region}")),
            "selfLink": link(&zone_path(zone)),
        })
    };
    ZONES.into_iter().chain(["europe-west1-b", "us-central10-a"]).map(describe).collect()
}

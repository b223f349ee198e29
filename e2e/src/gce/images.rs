//! GKE's public images, and one of the project's own.

use serde_json::{Value, json};

use super::region::PROJECT;
use super::wire::{Answer, Refusal, link, refers_to};

/// For self-managed nodes.
pub const OWN_IMAGE: &str = "projects/shop-project/global/images/shop-node-v1";
const OWN_FAMILY: &str = "shop-node";
const COS: &str = "gke-node-images";
const UBUNTU: &str = "ubuntu-os-gke-cloud";

/// Oldest first. The newest builds of Container-Optimized OS are those that this cluster cannot use.
const IMAGES: [(&str, &str); 11] = [
    (PROJECT, "shop-node-v1"),
    (UBUNTU, "ubuntu-gke-2404-1-34-amd64-v20260101"),
    (UBUNTU, "ubuntu-gke-2404-1-34-arm64-v20260101"),
    (COS, "gke-1335-gke1080000-cos-121-18867-199-88-c-pre"),
    (COS, "gke-1343-gke1051003-cos-125-19216-104-126-c-pre"),
    (COS, "gke-1343-gke1051003-cos-arm64-125-19216-104-126-c-pre"),
    (COS, "gke-1343-gke1051003-cos-125-19216-104-126-c-nvda"),
    (COS, "gke-1343-gke1051003-cos-arm64-125-19216-104-126-c-nvda"),
    (COS, "gke-1343-gke1051003-cos-125-19216-104-126-c-cgpv1-pre"),
    (COS, "gke-1343-gke1051003-cos-125-19216-104-126-c-gvisor"),
    (COS, "gke-1351-gke1396002-cos-125-19216-220-57-c-pre"),
];

pub(super) fn of(project: &str) -> Vec<Value> {
    let describe = |(index, (owner, name)): (usize, (&str, &str))| {
        json!({
            "kind": "compute#image",
            "name": name,
            "architecture": if name.contains("arm64") { "ARM64" } else { "X86_64" },
            "status": "READY",
            "diskSizeGb": "10",
            "creationTimestamp": format!("2026-01-{:02}T00:00:00.000-08:00", index + 1),
            "selfLink": link(&path(owner, name)),
        })
    };
    IMAGES.into_iter().enumerate().filter(|(_, (owner, _))| *owner == project).map(describe).collect()
}

pub(super) fn of_family(project: &str, family: &str) -> Answer {
    of(project).pop().filter(|_| (project, family) == (PROJECT, OWN_FAMILY)).ok_or_else(|| Refusal::not_found(family))
}

/// The name of the image that a disk's `sourceImage` refers to.
pub(super) fn find(url: &Value) -> Option<&'static str> {
    let is_family = |owner| owner == PROJECT && refers_to(url, &path(owner, &format!("family/{OWN_FAMILY}")));
    IMAGES
        .into_iter()
        .find(|(owner, name)| refers_to(url, &path(owner, name)) || is_family(owner))
        .map(|(_, name)| name)
}

pub(super) fn suits_the_cluster(name: &str) -> bool {
    name.contains("-1-34-") || (name.starts_with("gke-134") && !name.contains("cgpv1") && !name.contains("gvisor"))
}

fn path(project: &str, name: &str) -> String {
    format!("projects/{project}/global/images/{name}")
}

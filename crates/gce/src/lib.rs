//! The Compute Engine provider. Only the `sdk` module calls Google Cloud.

pub mod allocatable;
pub mod bootstrap;
pub mod class;
mod disks;
pub mod labels;
pub mod offline;
pub mod rates;
mod sample;
#[cfg(feature = "sdk")]
pub mod sdk;
mod settings;
mod shape;

pub use class::{GceNodeClass, GceNodeClassSpec, GceNodeClassStatus, crd};
pub use labels::with_gce_keys;
pub use rates::Rates;
pub use sample::sample;
pub use settings::{Joining, Settings, region_of};
pub use shape::{Gpu, Platform, Shape};
use tenon_cloud::Identity;

pub const IDENTITY: Identity = Identity {
    name: "gce",
    label_domain: "karpenter.k8s.gcp",
    class_group: "karpenter.k8s.gcp",
    class_kind: "GCENodeClass",
};

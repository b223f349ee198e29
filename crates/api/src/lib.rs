//! Tenon's edge with Kubernetes: the custom resources, and the built-in objects that it reads.
//!
//! The same types decode watches and files, and turn into [`tenon_model`]'s.

mod amounts;
mod budget;
mod budget_forecast;
pub mod buffer;
pub mod conditions;
mod duration;
mod faults;
mod hash;
pub mod keys;
mod lenient;
pub mod manifests;
mod node_claim;
mod node_overlay;
mod node_pool;
mod price;
mod provider_labels;
mod requirement;
mod schema;
pub mod slim;
mod taint;
mod validation;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

pub use amounts::{Amount, ResourceList};
pub use budget::{Budget, DisruptionReason};
pub use conditions::{Condition, Conditioned, Verdict};
pub use duration::{Duration, DurationError, DurationOrNever, parse_go_duration};
pub use faults::{Fault, Faults};
pub use hash::POOL_HASH_VERSION;
pub use lenient::is_default;
pub use node_claim::{ClaimResources, NodeClaim, NodeClaimSpec, NodeClaimStatus, NodeClassRef};
pub use node_overlay::{NodeOverlay, NodeOverlaySpec, NodeOverlayStatus};
pub use node_pool::{
    ConsolidationPolicy, Disruption, NODES, NodeClaimTemplate, NodePool, NodePoolSpec, NodePoolStatus, TemplateMeta,
    TemplateSpec,
};
pub use price::{PriceChange, PriceError};
pub use provider_labels::ProviderLabels;
pub use requirement::Requirement;
pub use taint::Taint;

/// The definitions of NodePool, NodeClaim, NodeOverlay and CapacityBuffer. Each provider adds that of its node class.
pub fn crds() -> Vec<CustomResourceDefinition> {
    vec![NodePool::crd(), NodeClaim::crd(), NodeOverlay::crd(), buffer::CapacityBuffer::crd()]
}

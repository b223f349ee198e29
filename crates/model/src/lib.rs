//! Tenon's domain types. This crate has no Kubernetes client, no I/O and no clock.
//!
//! A [`Snapshot`] is everything that a decision may depend on, and a [`Plan`] is the decision. Kubernetes objects
//! become these types once, as they arrive. What many objects have in common (a pod's spec, a catalog) sits behind an
//! `Arc`, so a snapshot is cheap to take.

mod catalog;
pub mod disruption;
pub mod labels;
mod limits;
mod node;
mod plan;
mod pod;
mod pool;
mod quantity;
mod reason;
mod requirement;
pub mod resources;
mod snapshot;
mod stock;
mod taint;
mod toleration;

pub use catalog::{Catalog, InstanceType, Offering, Specialty};
pub use labels::Labels;
pub use limits::{Excess, Limits, Usage};
pub use node::{Node, NodeState};
pub use plan::{Choice, Launch, Placement, Plan, Target, Unplaced};
pub use pod::{AffinityTerm, AnyOf, HostPort, Owner, OwnerId, Pod, PodId, PodSpec, Preferences, Spread, Weighted};
pub use pool::{MinValues, Pool};
pub use quantity::{Quantity, QuantityError};
pub use reason::{Obstacle, PoolVerdict, WhyNot};
pub use requirement::{Operator, Requirement, Requirements};
pub use resources::Resources;
pub use snapshot::{MinValuesPolicy, Policy, PreferencePolicy, Snapshot};
pub use stock::StockId;
pub use taint::{Effect, Taint, TaintError};
pub use toleration::{Toleration, TolerationError};

/// An immutable string that is cheap to clone and can be shared. It is one word, as a large cluster has millions.
pub type Text = arcstr::ArcStr;

/// A number of attached volumes, or the most that may be attached, by CSI driver.
pub type Attachments = std::collections::BTreeMap<Text, u32>;

//! What every cloud has in common.
//!
//! A [`Provider`] lists node classes, each with a raw catalog, and launches machines. Controllers reach it through a
//! [`Cloud`]. [`Mutators`] turn raw catalogs into the [`Catalogs`] that pools buy from, as NodeOverlays and the
//! [`Config`] direct.

mod boot;
mod bucket;
mod catalog_file;
pub mod class;
pub mod class_controller;
mod cloud;
mod config;
mod digest;
mod error;
mod found;
mod lock;
mod mandate;
pub mod market;
mod mutate;
mod notice;
mod provider;
mod sold_out;
mod specialty;
mod stack;
mod stamp;

pub use boot::{Registration, first_taints, unix_text};
pub use bucket::Bucket;
pub use catalog_file::{CatalogFile, checked_catalog};
pub use cloud::{Cloud, Deletion};
pub use config::{Config, DisruptionMode, NodeConfig, PlacementMode};
pub use digest::short_digest;
pub use error::CloudError;
pub use found::{Failure, Found, update};
pub use lock::lock;
pub use mandate::Mandate;
pub use mutate::{Catalogs, Learned, LearnedSizes, Mutator, Mutators, Overlaid, Overlay, Scope};
pub use notice::{Delivery, Notice, Notices, Review, Threat};
pub use provider::{Identity, Machine, Method, NodeClass, NodeClasses, NotReady, Pace, Provider, RepairPolicy};
pub use sold_out::{OfferingId, Pause};
pub use specialty::specialty_of;
pub use stamp::{CLASS_DRIFT, ClassStamp};

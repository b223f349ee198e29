//! The index of the cluster and the loops that act on it.
//!
//! Watches fold each change into one shared state and wake the loops that it concerns. Provisioning turns pending pods
//! into claims; each claim's lifecycle buys, registers and in the end removes its node; steering opens new nodes to
//! their pods; and other loops heed the cloud's notices, report drift, consolidate and rotate nodes, collect garbage, keep
//! statuses and publish what only this process knows. A loop decides under the state's lock, acts outside it, and folds
//! the replies back in.

mod buffers;
mod client;
mod clock;
mod collect;
pub mod collection;
mod context;
mod controller;
mod disrupt;
pub mod drift;
mod endpoints;
mod error;
mod events;
mod evict;
#[cfg(test)]
mod fixtures;
pub mod handback;
pub mod index;
mod interrupt;
mod lead;
pub mod leadership;
mod lifecycle;
mod metrics;
mod objects;
mod observe;
mod pace;
mod provision;
pub mod published;
mod queue;
mod repair;
mod requests;
mod review;
#[cfg(test)]
mod script;
mod shadow;
mod state;
mod status;
mod steer;
mod upkeep;
mod watch;

pub use client::governed_client;
pub use clock::Clock;
pub use context::Settings;
pub use controller::{Controller, Parts};
pub use endpoints::{serve_metrics, serve_probes};
pub use metrics::{Metrics, Scraper};
pub use provision::BatchWindow;

//! The `tenon` command: its arguments, its output, and the wiring of providers to controllers.

mod catalog;
mod classes;
mod cli;
mod cluster;
mod completions;
mod crds;
mod explain;
mod handback;
mod inputs;
mod listing;
mod offline;
mod output;
mod plan;
mod policy;
mod project;
mod prospect;
mod run;
pub mod setup;
mod snapshot;
mod survey;
mod tally;
mod values;
mod world;

pub use cli::main;
/// A command that fails with this, or with an error that wraps it, exits 2.
pub use tenon_api::manifests::InputError as BadInput;

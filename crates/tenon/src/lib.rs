//! The `tenon` command: its arguments, its output, and the wiring of providers to controllers.

mod catalog;
mod cli;
mod crds;
mod offline;
mod output;
mod plan;
mod run;
pub mod setup;

pub use cli::main;
/// A command that fails with this, or with an error that wraps it, exits 2.
pub use tenon_api::manifests::InputError as BadInput;

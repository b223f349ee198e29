//! Reads YAML and JSON files as people write and save them. Errors give the file, line, object and field.
//!
//! A [`Source`] is a file's text, a [`Tree`] one of its documents, and [`Manifests`] the objects in them all.

mod demand;
mod error;
mod objects;
mod source;
mod tree;
mod typed;
mod workload;

pub use error::{InputError, nearest};
pub use objects::{Found, Manifests, NodeClass, Origin};
pub use source::{Source, files_under};
pub use tree::Tree;
pub use workload::{MOST_PODS, Workload};

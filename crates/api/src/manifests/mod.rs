//! Reads YAML and JSON files as people write and save them. Errors give the file, line, object and field.
//!
//! A [`Source`] is a file's text, a [`Tree`] one of its documents, and [`Manifests`] the objects in them all, as a
//! cluster's controllers and admission would leave them.

mod admission;
mod autoscaler;
mod budgets;
mod buffers;
mod demand;
mod error;
mod fields;
mod limit_range;
mod notes;
mod objects;
mod source;
mod stateful;
mod tree;
mod typed;
mod volumes;
mod workload;

use kube::core::ObjectMeta;
use tenon_model::PodId;

pub use error::{InputError, nearest};
pub use objects::{Found, Manifests, NodeClass, Origin};
pub use source::{Source, files_under};
pub use tree::Tree;
pub use workload::{MOST_PODS, Workload};

fn id_of(meta: &ObjectMeta) -> PodId {
    PodId::new(crate::slim::namespace_of(meta), meta.name.as_deref().unwrap_or_default())
}

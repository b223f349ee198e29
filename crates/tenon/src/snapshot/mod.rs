//! `tenon snapshot`, and its files.
//!
//! A file is a stream of JSON values, one a line: a [`Header`], the cluster's objects, and an [`End`]. Every later
//! release must read what this one writes, so the format only ever gains optional fields and kinds.

mod read;
mod write;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use serde::{Deserialize, Serialize};

pub use self::read::{is_snapshot, read};
pub use self::write::{SnapshotArgs, print};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    /// The version of the format.
    tenon_snapshot: u32,
    taken_at: Timestamp,
    /// The release that wrote it.
    written_by: String,
    /// What only the leader knew.
    published: Vec<ConfigMap>,
}

/// It shows that the file is whole.
#[derive(Serialize, Deserialize)]
#[serde(tag = "kind")]
struct End {
    /// What could not be read from the cluster.
    notes: Vec<String>,
}

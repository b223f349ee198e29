//! Reads YAML and JSON files as people write and save them. Errors give the file, line, object and field.

mod error;
mod source;
mod tree;
mod typed;

pub use error::{InputError, nearest};
pub use source::{Source, files_under};
pub use tree::Tree;

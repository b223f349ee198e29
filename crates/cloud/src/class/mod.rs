//! What the providers' node classes have in common.

mod bounds;
mod choice;
mod kubelet;
mod kubelet_rules;
mod size;

pub use bounds::{add_rule, at, bound_numbers, check_filled, check_numbers, roots, values_at};
pub use kubelet::{Kubelet, reserved_millicores};
use serde::Serialize;
pub use size::{Size, has_room, resized};

/// Unset fields are not written and keys are sorted, so a field that is added or moved changes no hash.
pub fn hash(spec: &impl Serialize) -> String {
    let mut hashed = serde_json::json!(spec);
    hashed.sort_all_objects();
    crate::short_digest(&hashed.to_string(), 8)
}

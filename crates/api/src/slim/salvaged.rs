//! A pod as a drain reads it, since one that cannot be decoded must still leave its node in good order.

use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, json};

use super::Pod;

#[derive(Clone, Debug)]
pub enum Salvaged {
    Whole(Pod),
    /// Only its metadata, and what says when and how it may be removed.
    Outline(Pod),
}

impl<'de> Deserialize<'de> for Salvaged {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let pod = Value::deserialize(deserializer)?;
        let outline = |_| {
            let kept = json!({
                "metadata": pod["metadata"],
                "spec": {
                    "priorityClassName": pod["spec"]["priorityClassName"],
                    "terminationGracePeriodSeconds": pod["spec"]["terminationGracePeriodSeconds"],
                },
                "status": {"startTime": pod["status"]["startTime"]},
            });
            Pod::deserialize(kept).map(Self::Outline)
        };
        Pod::deserialize(&pod).map(Self::Whole).or_else(outline).map_err(de::Error::custom)
    }
}

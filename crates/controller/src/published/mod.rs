//! What only the daemon knows, kept in ConfigMaps so that other commands can give its answer and a restart loses nothing.

mod config_maps;
mod publisher;
mod setup;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenon_cloud::{Identity, OfferingId};
use tenon_model::Text;

pub use self::config_maps::SELECTOR;
pub(crate) use self::publisher::{Publisher, note_failure};
pub use self::setup::Setup;
pub use crate::index::{Backoff, LearnedSize};
use crate::index::{Index, Settings};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Published {
    pub setup: Setup,
    pub lessons: Lessons,
}

/// The part that is small and changes often.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lessons {
    pub sold_out: Vec<SoldOut>,
    pub sizes: Vec<LearnedSize>,
    pub backoffs: Vec<Backoff>,
    /// The latest few, oldest first.
    pub failures: Vec<LaunchFailure>,
    /// The pools of which only empty nodes may go, each with a clause that says why. A restart lifts every pause.
    pub paused: BTreeMap<Text, Text>,
    /// When Tenon last took over claims that it had not made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub taken_over: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SoldOut {
    pub offering: OfferingId,
    /// It is kept for a while after this, since another shortage doubles the pause.
    pub until: Timestamp,
    pub pause: Duration,
}

/// A claim that was given up, and so has left no object behind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchFailure {
    pub claim: Text,
    pub pool: Option<Text>,
    /// Each as `NAMESPACE/NAME`.
    pub pods: Vec<String>,
    /// What was planned, as `TYPE/ZONE/CAPACITY-TYPE`.
    pub choice: Option<String>,
    pub reason: String,
    pub message: String,
    pub at: Timestamp,
}

#[derive(Debug, thiserror::Error)]
pub enum PublishedError {
    #[error("several daemons have published their state ({}): delete the ConfigMaps of any that no longer runs", .0.join(", "))]
    Several(Vec<String>),
    #[error("ConfigMap {name} is in format {format:?}, which this version cannot read: use the daemon's version")]
    Format { name: String, format: String },
    #[error("ConfigMap {name} cannot be read: {problem}. Restart the daemon to have it written again")]
    Damaged { name: String, problem: String },
    #[error("the daemon runs the provider {0}, which this version lacks: use the daemon's version")]
    Provider(String),
}

impl Published {
    /// An index that gives the daemon's snapshot, once the cluster's objects are applied to it.
    pub fn index(&self, known: &[Identity], now: Timestamp) -> Result<Index, PublishedError> {
        let Self { setup, lessons } = self;
        let identity = known.iter().find(|identity| identity.name == setup.provider);
        let identity = *identity.ok_or_else(|| PublishedError::Provider(setup.provider.clone()))?;
        let (config, identities) = (setup.config.clone(), vec![identity]);
        let mut index =
            Index::new(Settings { config, policy: setup.policy, gates: setup.gates, identities, offline: false });
        index.set_node_classes(identity, setup.classes.clone());
        lessons.teach(&mut index, now);
        Ok(index)
    }
}

impl Lessons {
    fn teach(&self, index: &mut Index, now: Timestamp) {
        let paused = self.sold_out.iter().filter(|sold_out| now < sold_out.until);
        index.set_sold_out(paused.map(|sold_out| sold_out.offering.clone()).collect());
        index.restore_sizes(&self.sizes, now);
        *index.backoffs_mut() = self.backoffs.iter().cloned().collect();
    }
}

//! What Tenon needs from a cloud.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use prometheus::Registry;
use serde::{Deserialize, Serialize};
use tenon_api::NodeClaim;
use tenon_model::{Catalog, Choice, Labels, Resources, Text};
use tokio::sync::watch;

use crate::{CloudError, Mandate, Notices, Review};

/// A provider makes one attempt at each call. [`Cloud`](crate::Cloud) adds deadlines, retries and pacing, so any call
/// may be dropped midway and made again.
#[async_trait]
pub trait Provider: Send + Sync {
    fn identity(&self) -> Identity;

    fn pace(&self, method: Method) -> Pace;

    /// `None` until every class has been seen once.
    fn classes(&self) -> watch::Receiver<Option<Arc<NodeClasses>>>;

    /// Keeps [`Self::classes`] current and does the provider's other background work, until it is dropped. It
    /// changes nothing, in the cluster or the cloud, unless the mandate holds.
    async fn run(&self, mandate: &Mandate);

    /// Buys one of `choices`, which are never empty and come best first.
    ///
    /// One claim yields at most one machine. If an earlier call for the same claim UID made one, in this process or
    /// another and whatever its choices were, this call returns that machine.
    async fn launch(&self, claim: &NodeClaim, choices: &[Choice]) -> Result<Machine, CloudError>;

    /// The claim's machine, whether or not the claim has recorded it.
    async fn find(&self, claim: &NodeClaim) -> Result<Option<Machine>, CloudError>;

    /// Starts or continues a deletion. Answers [`CloudError::NotFound`] once the machine is gone.
    async fn delete(&self, provider_id: &str) -> Result<(), CloudError>;

    /// All of this cluster's machines and no others. Claims are deleted on its word, so a partial list is an error.
    async fn list(&self) -> Result<Vec<Machine>, CloudError>;

    /// Passes on what the cloud announces, until it is dropped. It is called only once notices can be acted on.
    async fn announce(&self, _notices: Notices) {}

    /// By claim name. A claim that cannot be judged now is left out, and stays as it is.
    async fn review(&self, _claims: &[Arc<NodeClaim>]) -> Result<BTreeMap<String, Review>, CloudError> {
        Ok(BTreeMap::new())
    }

    /// The Node conditions that mean that a machine should be replaced.
    fn repair_policies(&self) -> &'static [RepairPolicy] {
        &[]
    }

    fn register_metrics(&self, _registry: &Registry) -> prometheus::Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    pub name: &'static str,
    /// The domain of the labels that describe its machines. Users may not add labels in it.
    pub label_domain: &'static str,
    pub class_group: &'static str,
    pub class_kind: &'static str,
}

impl Identity {
    pub fn serves(&self, group: &str, kind: &str) -> bool {
        self.class_group == group && self.class_kind == kind
    }

    /// The key of the label that names a node's class.
    pub fn class_label(&self) -> String {
        format!("{}/{}", self.class_group, self.class_kind.to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Launch,
    Find,
    Delete,
    List,
}

/// How fast one method may be called. The rate is a token bucket, as clouds meter their APIs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    pub burst: u32,
    pub per_second: u32,
    pub concurrency: usize,
    /// For one attempt, not counting its wait for a turn.
    pub timeout: Duration,
}

/// A node is unhealthy while it has this condition with this status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RepairPolicy {
    pub condition: &'static str,
    pub status: &'static str,
    /// How long it is given to recover.
    pub toleration: Duration,
}

impl RepairPolicy {
    pub const fn minutes(condition: &'static str, status: &'static str, minutes: u64) -> Self {
        Self { condition, status, toleration: Duration::from_mins(minutes) }
    }
}

/// By name.
pub type NodeClasses = BTreeMap<Text, NodeClass>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeClass {
    /// The object's own, for mutators to match.
    pub labels: Labels,
    pub generation: i64,
    pub not_ready: Option<NotReady>,
    /// Before mutators. Classes that sell the same types share one.
    pub catalog: Arc<Catalog>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NotReady {
    /// For a condition.
    pub reason: Text,
    pub message: Text,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    pub provider_id: String,
    /// The name of the claim that it was bought for, where the machine records it.
    pub claim: Option<String>,
    /// It was bought for some claim, but does not record which.
    pub anonymous: bool,
    /// What was bought: type, zone, capacity type and the rest. The claim takes these and the annotations.
    pub labels: Labels,
    pub annotations: Labels,
    pub capacity: Resources,
    pub allocatable: Resources,
    pub image_id: Option<String>,
    pub created: Timestamp,
}

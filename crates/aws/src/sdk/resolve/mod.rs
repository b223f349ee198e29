//! What an EC2NodeClass's selectors stand for in the account.

mod account;
mod aliases;
mod cluster;
mod dry_run;
mod filters;
mod findings;
mod images;
mod network;
mod placement;
mod profile;
mod reservations;
mod validation;

use std::sync::Arc;

use jiff::Timestamp;
use tenon_model::{Catalog, InstanceType, Requirements};

pub(crate) use self::account::{Account, failed};
pub(crate) use self::cluster::Facts;
pub(crate) use self::findings::Findings;
pub(crate) use self::images::needs_of_images;
use self::validation::Validation;
use crate::class::Ec2NodeClass;
use crate::user_data::Cluster;

/// A class that is Ready. `Shared::resolved` holds no other.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Resolved {
    /// With the status that was worked out from the rest.
    pub class: Ec2NodeClass,
    pub cluster: Cluster,
    /// Those with most free addresses first.
    pub subnets: Vec<Subnet>,
    /// By id.
    pub security_groups: Vec<SecurityGroup>,
    /// Best first.
    pub images: Vec<Image>,
    /// Its name.
    pub instance_profile: String,
    /// The class was resolved without a mandate, and the profile has yet to be made.
    pub profile_is_pending: bool,
    /// Those with most room first.
    pub reservations: Vec<Reservation>,
    pub placement_group: Option<PlacementGroup>,
    /// Before mutators.
    pub catalog: Arc<Catalog>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Subnet {
    pub id: String,
    pub zone: String,
    pub zone_id: String,
    pub free_addresses: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SecurityGroup {
    pub id: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Image {
    pub id: String,
    pub name: String,
    pub created: Timestamp,
    pub deprecated: bool,
    /// On the labels of the types that it suits.
    pub requirements: Requirements,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reservation {
    pub id: String,
    pub instance_type: String,
    pub zone: String,
    pub owner_id: String,
    /// `open` or `targeted`.
    pub match_criteria: String,
    pub capacity_block: bool,
    pub interruptible: bool,
    /// How many more instances it has room for.
    pub available: i64,
    /// How many of the instances that were in it at the time are this cluster's.
    pub ours: i64,
    pub end: Option<Timestamp>,
    /// A block that EC2 is about to empty. Nothing launches into it, and its claims should go.
    pub expiring: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PlacementGroup {
    pub id: String,
    pub name: String,
    /// `cluster`, `partition` or `spread`.
    pub strategy: String,
    /// 0 unless the strategy is `partition`.
    pub partitions: i32,
}

impl Resolved {
    pub fn image_for(&self, instance_type: &InstanceType) -> Option<&Image> {
        self.images.iter().find(|image| image.requirements.matches(&instance_type.labels))
    }
}

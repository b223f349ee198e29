//! What the settings and a GCENodeClass stand for in the project.

mod channels;
mod cluster;
mod findings;
mod image_names;
mod images;
mod link;
mod lookup;
mod pools;
mod reservations;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tenon_model::Catalog;

pub(crate) use self::cluster::Facts;
pub(crate) use self::findings::Findings;
pub(crate) use self::link::last_part;
pub(crate) use self::lookup::{Lookup, pages};
pub(crate) use self::pools::Lender;
pub(crate) use self::reservations::RESERVATIONS;
use crate::bootstrap::Template;
use crate::{GceNodeClassSpec, Platform, Settings, Shape};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Project {
    /// Every zone of the region. VMs are sought in all of them.
    pub zones: Vec<String>,
    /// Those in which VMs are launched.
    pub node_zones: Vec<String>,
    /// `None` for a self-managed cluster, and while GKE has yet to describe this one. No class is Ready then.
    pub gke: Option<Gke>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Gke {
    pub id: String,
    /// The control plane's, such as 1.34.1-gke.123.
    pub version: String,
    /// In lower case, if the cluster is in one.
    pub channel: Option<String>,
    /// As `projects/P/global/networks/N`.
    pub network: String,
    /// As `projects/P/regions/R/subnetworks/S`.
    pub subnetwork: String,
    /// The name of the subnetwork's range for pods. `None` if the cluster uses routes.
    pub pod_range: Option<String>,
    pub private_nodes: bool,
    pub shielded_nodes: bool,
    /// The control plane creates Nodes, and kubelets may not.
    pub creates_nodes: bool,
    /// By architecture: amd64 or arm64.
    pub lenders: BTreeMap<String, Arc<Lender>>,
    /// The names of the pools that exist, but cannot lend at present.
    pub unusable_pools: BTreeSet<String>,
    /// That of the pool whose template is borrowed. `None` for the project's default.
    pub service_account: Option<String>,
}

/// A class that is Ready. `Shared::resolved` holds no other.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Resolved {
    pub name: String,
    pub spec: GceNodeClassSpec,
    pub hash: String,
    pub project: Arc<Project>,
    /// All of the region's, by name.
    pub shapes: Arc<BTreeMap<String, Shape>>,
    /// Before mutators.
    pub catalog: Arc<Catalog>,
    /// Best first.
    pub images: Vec<Image>,
    /// Those with most room first.
    pub reservations: Vec<Reservation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Image {
    /// As `projects/P/global/images/NAME`.
    pub source: String,
    pub arm: bool,
    /// Whether it is only for types with GPUs, or only for those without. `None` if it is for both.
    pub gpu: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reservation {
    pub name: String,
    pub zone: String,
    pub machine_type: String,
    /// Only VMs that name it use it. Otherwise any VM that matches does, and none may name it.
    pub specific: bool,
    /// How many more VMs it has room for.
    pub available: i64,
    /// How many of the VMs that were in it at the time are this cluster's.
    pub ours: i64,
}

impl Project {
    pub fn platform(&self, settings: &Settings) -> Platform<'_> {
        Platform {
            joining: settings.joining,
            version: self.gke.as_ref().map(|gke| gke.version.as_str()),
            vm_memory_overhead_percent: settings.vm_memory_overhead_percent,
        }
    }
}

impl Gke {
    pub fn template_for(&self, shape: &Shape) -> Option<&Template> {
        self.lender_for(shape).map(|lender| &lender.template)
    }

    pub fn lender_for(&self, shape: &Shape) -> Option<&Lender> {
        self.lenders.get(arch(shape.arm)).map(|lender| &**lender)
    }

    /// That of the borrowed kubelet, which may be behind the control plane's.
    fn node_version(&self, arm: bool) -> &str {
        let lender = self.lenders.get(arch(arm)).or(self.lenders.values().next());
        lender.map_or(&self.version, |lender| &lender.version)
    }
}

impl Resolved {
    pub fn image_for(&self, shape: &Shape) -> Option<&Image> {
        self.images.iter().find(|image| image.suits(shape))
    }
}

impl Image {
    pub fn suits(&self, shape: &Shape) -> bool {
        self.arm == shape.arm && self.gpu.is_none_or(|gpu| gpu == shape.gpu.is_some())
    }
}

fn arch(arm: bool) -> &'static str {
    if arm { "arm64" } else { "amd64" }
}

//! The kinds that a plan depends on, and what is kept of them.

use std::fmt::Debug;

use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::Resource;
use kube::api::ObjectMeta;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tenon_api::buffer::{BufferTemplate, CapacityBuffer, TemplateRef};
use tenon_api::{NodeClaim, NodeOverlay, NodePool, keys, slim};
use tenon_controller::index::Indexed;

pub trait Kind: Indexed + Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned {
    /// Without it no answer is worth giving.
    const REQUIRED: bool = false;
    /// Whether the API server lists it.
    const LISTED: bool = true;
    /// Whether it bears on what can be bought.
    const SHAPES_CATALOG: bool = false;
    /// A field selector.
    const ONLY: Option<&'static str> = None;
    /// There are so many that they are listed from the server's cache.
    const NUMEROUS: bool = false;

    /// Removes what may hold a secret. Slim types other than Node never had any of it.
    fn scrub(&mut self) {}

    /// The one other object that is read for its sake.
    fn names(&self) -> Option<TemplateRef> {
        None
    }
}

/// Others may hold anything, such as a whole copy of the object.
pub fn keep_own_annotations(meta: &mut ObjectMeta) {
    meta.managed_fields = None;
    if let Some(annotations) = &mut meta.annotations {
        annotations.retain(|key, _| {
            key.starts_with("karpenter.sh/") || key.starts_with("tenon.sh/") || key == keys::SCALE_DOWN_DISABLED
        });
    }
}

impl Kind for NodePool {
    const REQUIRED: bool = true;
    const SHAPES_CATALOG: bool = true;

    fn scrub(&mut self) {
        keep_own_annotations(&mut self.metadata);
        self.spec.template.metadata.annotations = None;
    }
}

impl Kind for NodeClaim {
    const REQUIRED: bool = true;
    /// One with no pool has a catalog of its own, in which overlays may conflict.
    const SHAPES_CATALOG: bool = true;

    fn scrub(&mut self) {
        keep_own_annotations(&mut self.metadata);
    }
}

impl Kind for NodeOverlay {
    const SHAPES_CATALOG: bool = true;

    fn scrub(&mut self) {
        keep_own_annotations(&mut self.metadata);
    }
}

impl Kind for CapacityBuffer {
    fn scrub(&mut self) {
        keep_own_annotations(&mut self.metadata);
    }

    fn names(&self) -> Option<TemplateRef> {
        self.template_ref().ok()
    }
}

impl Kind for BufferTemplate {
    const LISTED: bool = false;
}

impl Kind for slim::Node {
    const REQUIRED: bool = true;

    fn scrub(&mut self) {
        keep_own_annotations(&mut self.metadata);
    }
}

impl Kind for PodDisruptionBudget {
    fn scrub(&mut self) {
        keep_own_annotations(&mut self.metadata);
    }
}

impl Kind for slim::Pod {
    const REQUIRED: bool = true;
    const ONLY: Option<&'static str> = Some(Self::NOT_ENDED);
    const NUMEROUS: bool = true;
}

impl Kind for slim::DaemonSet {}
impl Kind for slim::Namespace {}
impl Kind for slim::RuntimeClass {}
impl Kind for slim::Reservation {}
impl Kind for slim::StorageClass {}
impl Kind for slim::PersistentVolumeClaim {}
impl Kind for slim::PersistentVolume {}
impl Kind for slim::CsiNode {}

pub trait KindVisitor {
    type Error;

    fn visit<K: Kind>(&mut self) -> Result<(), Self::Error>;
}

/// Lists are not of one moment. Pods come before what they wait for, so that none seems to lack a node or a volume
/// that was made meanwhile.
pub fn each_kind<V: KindVisitor>(visitor: &mut V) -> Result<(), V::Error> {
    visitor.visit::<NodePool>()?;
    visitor.visit::<NodeOverlay>()?;
    visitor.visit::<slim::Pod>()?;
    visitor.visit::<NodeClaim>()?;
    visitor.visit::<slim::Node>()?;
    visitor.visit::<slim::CsiNode>()?;
    visitor.visit::<slim::DaemonSet>()?;
    visitor.visit::<PodDisruptionBudget>()?;
    visitor.visit::<CapacityBuffer>()?;
    visitor.visit::<BufferTemplate>()?;
    visitor.visit::<slim::Namespace>()?;
    visitor.visit::<slim::RuntimeClass>()?;
    visitor.visit::<slim::Reservation>()?;
    visitor.visit::<slim::PersistentVolumeClaim>()?;
    visitor.visit::<slim::PersistentVolume>()?;
    visitor.visit::<slim::StorageClass>()
}

//! The kinds that only inform others: DaemonSets, namespaces, storage and runtime classes.

use std::sync::Arc;

use kube::ResourceExt;
use tenon_api::slim::{
    CsiNode, DaemonSet, Lookup, Namespace, PersistentVolume, PersistentVolumeClaim, Pod, RuntimeClass, StorageClass,
};
use tenon_model::{Attachments, Labels, PodId, Text};

use super::budgets::Budgets;
use super::store::{Kind, Store};
use super::{Change, Index, PodRecord};

#[derive(Default)]
pub struct Others {
    /// The pod that each one's template makes.
    pub daemon_sets: Store<PodId, Arc<PodRecord>>,
    pub namespaces: Store<Text, Labels>,
    pub attach_limits: Store<Text, Attachments>,
    pub budgets: Budgets,
    volume_claims: Store<PodId, Arc<PersistentVolumeClaim>>,
    volumes: Store<Text, Arc<PersistentVolume>>,
    storage_classes: Store<Text, Arc<StorageClass>>,
    runtime_classes: Store<Text, Arc<RuntimeClass>>,
}

impl Lookup for Others {
    fn volume_claim(&self, id: &PodId) -> Option<&PersistentVolumeClaim> {
        self.volume_claims.get(id).map(Arc::as_ref)
    }

    fn volume(&self, name: &str) -> Option<&PersistentVolume> {
        self.volumes.get(name).map(Arc::as_ref)
    }

    fn storage_classes(&self) -> impl Iterator<Item = &StorageClass> {
        self.storage_classes.values().map(Arc::as_ref)
    }

    fn runtime_class(&self, name: &str) -> Option<&RuntimeClass> {
        self.runtime_classes.get(name).map(Arc::as_ref)
    }
}

/// Kinds that pods refer to.
macro_rules! referred_to {
    ($($kind:ty: $key:ty => $store:ident,)*) => {$(
        impl Kind for $kind {
            type Key = $key;
            type Kept = Arc<Self>;

            fn store(index: &mut Index) -> &mut Store<$key, Self::Kept> {
                &mut index.others.$store
            }

            fn keep(mut self, _: &$key, _: &mut Index) -> Option<Self::Kept> {
                self.metadata.resource_version = None;
                self.metadata.finalizers = None;
                self.metadata.owner_references = None;
                Some(Arc::new(self))
            }

            fn same(old: &Self::Kept, new: &Self::Kept) -> bool {
                old == new
            }

            fn changed(index: &mut Index, _: &$key, _: Option<&Self::Kept>, _: Option<&Self::Kept>) -> Change {
                index.pods.needs_stale = true;
                Change::PLAN
            }
        }
    )*};
}

referred_to! {
    PersistentVolumeClaim: PodId => volume_claims,
    PersistentVolume: Text => volumes,
    StorageClass: Text => storage_classes,
    RuntimeClass: Text => runtime_classes,
}

impl Kind for DaemonSet {
    type Key = PodId;
    type Kept = Arc<PodRecord>;

    fn store(index: &mut Index) -> &mut Store<PodId, Self::Kept> {
        &mut index.others.daemon_sets
    }

    fn keep(self, id: &PodId, index: &mut Index) -> Option<Self::Kept> {
        self.metadata.deletion_timestamp.is_none().then(|| Arc::new(index.record(id, &self.to_pod())))
    }

    fn same(old: &Self::Kept, new: &Self::Kept) -> bool {
        Pod::same(old, new)
    }

    fn changed(_: &mut Index, _: &PodId, _: Option<&Self::Kept>, _: Option<&Self::Kept>) -> Change {
        Change::PLAN
    }
}

impl Kind for Namespace {
    type Key = Text;
    type Kept = Labels;

    fn store(index: &mut Index) -> &mut Store<Text, Labels> {
        &mut index.others.namespaces
    }

    fn keep(self, name: &Text, index: &mut Index) -> Option<Labels> {
        let mut labels = index.texts.labels(self.labels());
        labels.extend(implicit_namespace_labels(name));
        Some(labels)
    }

    fn same(old: &Labels, new: &Labels) -> bool {
        old == new
    }

    fn changed(_: &mut Index, _: &Text, _: Option<&Labels>, _: Option<&Labels>) -> Change {
        Change::PLAN
    }
}

/// What the API server labels every namespace with.
pub fn implicit_namespace_labels(name: &Text) -> Labels {
    Labels::from([("kubernetes.io/metadata.name".into(), name.clone())])
}

impl Kind for CsiNode {
    type Key = Text;
    type Kept = Attachments;

    fn store(index: &mut Index) -> &mut Store<Text, Attachments> {
        &mut index.others.attach_limits
    }

    fn keep(self, _: &Text, _: &mut Index) -> Option<Attachments> {
        Some(self.attach_limits())
    }

    fn same(old: &Attachments, new: &Attachments) -> bool {
        old == new
    }

    fn changed(index: &mut Index, node: &Text, _: Option<&Attachments>, _: Option<&Attachments>) -> Change {
        index.machines.touch(node);
        Change { node: Some(node.clone()), ..Change::PLAN }
    }
}

//! Volumes, their claims and classes, and what attaches them to nodes.

use k8s_openapi::api::{core::v1 as core, storage::v1 as storage};
use tenon_model::labels::{self, REGION, ZONE};
use tenon_model::{AnyOf, Attachments, Operator, Requirement, Requirements, Text};

use super::{Demands, NodeSelector};
use crate::ResourceList;

pub(super) const BIND_COMPLETED: &str = "pv.kubernetes.io/bind-completed";
pub(super) const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";
pub(super) const LEGACY_CLASS: &str = "volume.beta.kubernetes.io/storage-class";
pub(super) const LEGACY_DEFAULT_CLASS: &str = "storageclass.beta.kubernetes.io/is-default-class";
pub(super) const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

const PLACE_KEYS: [&str; 4] =
    [ZONE, REGION, "failure-domain.beta.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region"];

// The drivers that in-tree disks have been handed to.
const EBS_DRIVER: &str = "ebs.csi.aws.com";
const GCE_DRIVER: &str = "pd.csi.storage.gke.io";

object!(PersistentVolumeClaim as core::PersistentVolumeClaim, "super::meta::lean" {
    spec "spec": ClaimSpec,
    status "status": ClaimStatus,
});

object!(PersistentVolume as core::PersistentVolume, "super::meta::lean" {
    spec "spec": VolumeSpec,
});

object!(StorageClass as storage::StorageClass, "super::meta::lean" {
    provisioner "provisioner": String,
    volume_binding_mode "volumeBindingMode": String,
    allowed_topologies "allowedTopologies": Vec<Topology>,
});

object!(CsiNode as storage::CSINode, "super::meta::lean" {
    spec "spec": CsiNodeSpec,
});

object!(VolumeAttachment as storage::VolumeAttachment, "super::meta::lean" {
    spec "spec": AttachmentSpec,
});

part! {
    pub struct ClaimSpec {
        /// `None` takes the default class, and an empty name takes none.
        pub storage_class_name: Option<Text>,
        pub volume_name: String,
        pub access_modes: Vec<String>,
        pub resources: Demands,
    }

    pub struct ClaimStatus {
        pub phase: String,
    }

    pub struct VolumeSpec {
        pub node_affinity: VolumeAffinity,
        pub csi: Option<CsiSource>,
        pub aws_elastic_block_store: Option<EbsSource>,
        pub gce_persistent_disk: Option<GceSource>,
        pub access_modes: Vec<String>,
        pub capacity: ResourceList,
    }

    pub struct VolumeAffinity {
        pub required: Option<NodeSelector>,
    }

    pub struct CsiSource {
        pub driver: String,
        pub volume_handle: String,
    }

    pub struct EbsSource {
        #[serde(rename = "volumeID")]
        pub volume_id: String,
    }

    pub struct GceSource {
        pub pd_name: String,
    }

    pub struct Topology {
        pub match_label_expressions: Vec<TopologyLabel>,
    }

    pub struct TopologyLabel {
        pub key: Text,
        pub values: Vec<Text>,
    }

    pub struct CsiNodeSpec {
        pub drivers: Vec<CsiDriver>,
    }

    pub struct CsiDriver {
        pub name: Text,
        #[serde(rename = "nodeID")]
        pub node_id: String,
        pub allocatable: VolumeCount,
    }

    pub struct VolumeCount {
        pub count: Option<u32>,
    }

    pub struct AttachmentSpec {
        pub attacher: String,
        pub node_name: String,
        pub source: AttachmentSource,
    }

    pub struct AttachmentSource {
        pub persistent_volume_name: Option<String>,
    }
}

impl PersistentVolume {
    pub(super) fn driver(&self) -> Option<&str> {
        let spec = &self.spec;
        let ebs = spec.aws_elastic_block_store.as_ref().map(|_| EBS_DRIVER);
        spec.csi.as_ref().map(|csi| &*csi.driver).or(ebs).or(spec.gce_persistent_disk.as_ref().map(|_| GCE_DRIVER))
    }

    /// Its node affinity, and the zones that its labels name, which the scheduler enforces too.
    pub(super) fn reach(&self) -> impl Iterator<Item = AnyOf> {
        let places = self.metadata.labels.iter().flatten().filter_map(|(key, value)| {
            let key = Some(labels::canonical(key)).filter(|key| [ZONE, REGION].contains(key))?;
            let within = Requirements(vec![Requirement::new(key, Operator::In, value.split("__"))]);
            // It lets through a node that has none of these labels.
            let nowhere = PLACE_KEYS.map(|key| Requirement::new::<Text>(key, Operator::DoesNotExist, []));
            Some(AnyOf(vec![within, Requirements(nowhere.into())]))
        });
        self.spec.node_affinity.required.iter().map(NodeSelector::to_model).chain(places)
    }
}

impl StorageClass {
    pub(super) fn driver(&self) -> &str {
        match &*self.provisioner {
            "kubernetes.io/aws-ebs" => EBS_DRIVER,
            "kubernetes.io/gce-pd" => GCE_DRIVER,
            provisioner => provisioner,
        }
    }

    pub(super) fn reach(&self) -> Option<AnyOf> {
        let listed = |label: &TopologyLabel| Requirement::new(label.key.clone(), Operator::In, label.values.clone());
        let terms = self.allowed_topologies.iter().filter(|term| !term.match_label_expressions.is_empty());
        let terms = terms.map(|term| term.match_label_expressions.iter().map(listed).collect());
        (!self.allowed_topologies.is_empty()).then(|| AnyOf(terms.collect()))
    }
}

impl CsiNode {
    pub fn attach_limits(&self) -> Attachments {
        self.spec.drivers.iter().filter_map(|driver| Some((driver.name.clone(), driver.allocatable.count?))).collect()
    }
}

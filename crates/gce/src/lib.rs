//! The Compute Engine provider. Only the `sdk` module calls Google Cloud.

use tenon_cloud::Identity;

pub const IDENTITY: Identity = Identity {
    name: "gce",
    label_domain: "karpenter.k8s.gcp",
    class_group: "karpenter.k8s.gcp",
    class_kind: "GCENodeClass",
};

//! EC2 instance types as Kubernetes sees them. Nothing here calls AWS.

mod allocatable;
mod labels;
mod sample;
mod shape;

pub use labels::with_ec2_keys;
pub use sample::sample;
use tenon_cloud::Identity;

pub const IDENTITY: Identity = Identity {
    name: "aws",
    label_domain: "karpenter.k8s.aws",
    class_group: "karpenter.k8s.aws",
    class_kind: "EC2NodeClass",
};

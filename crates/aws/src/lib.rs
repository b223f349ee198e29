//! The EC2 provider. Only the `sdk` module calls AWS.

pub mod allocatable;
pub mod class;
pub mod labels;
pub mod offline;
mod sample;
#[cfg(feature = "sdk")]
pub mod sdk;
mod settings;
mod shape;
pub mod user_data;

pub use class::{Ec2NodeClass, Ec2NodeClassSpec, Ec2NodeClassStatus, Family, Kubelet, crd};
pub use labels::with_ec2_keys;
pub use sample::sample;
pub use settings::Settings;
pub use shape::{Accelerator, Gpu, Shape};
use tenon_cloud::Identity;

pub const IDENTITY: Identity = Identity {
    name: "aws",
    label_domain: "karpenter.k8s.aws",
    class_group: "karpenter.k8s.aws",
    class_kind: "EC2NodeClass",
};

//! The EC2NodeClass resource.

mod choice;
mod crd;
mod disks;
mod hash;
mod limits;
mod spec;
mod status;
mod terms;
#[cfg(test)]
pub(crate) mod tests;
mod validation;

pub use choice::{
    Family, HttpTokens, InstanceStorePolicy, InterfaceType, MatchCriteria, ReservationState, ReservationType, Switch,
    VolumeType,
};
pub use crd::crd;
pub use disks::{BlockDevice, BlockDeviceMapping};
pub use hash::STAMP;
pub use spec::EC2NodeClass as Ec2NodeClass;
pub use spec::{ConnectionTracking, CpuOptions, Ec2NodeClassSpec, MetadataOptions, NetworkInterface};
pub use status::{Ami, CapacityReservation, Ec2NodeClassStatus, SecurityGroup, Subnet, conditions};
pub use tenon_cloud::class::Kubelet;
pub use terms::{Alias, AmiTerm, PlacementGroupSelector, ReservationTerm, SecurityGroupTerm, SubnetTerm, Tags};

pub const FINALIZER: &str = "karpenter.k8s.aws/termination";
/// The label, and the tag, that names a node's class.
pub const CLASS_LABEL: &str = "karpenter.k8s.aws/ec2nodeclass";

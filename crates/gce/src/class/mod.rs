//! The GCENodeClass resource.

mod choice;
mod crd;
mod disk;
mod hash;
mod image;
mod kubelet;
mod limits;
mod spec;
mod status;
#[cfg(test)]
pub(crate) mod tests;
mod unimplemented;
mod validation;

pub use choice::{
    Channel, Confidential, CpuManagerPolicy, DiskCategory, Family, GpuDriver, ImageFamily, LocalSsdMode,
    SecondaryBootMode, SwapBehavior,
};
pub use crd::crd;
pub use disk::Disk;
pub use hash::STAMP;
pub use image::{ImageTerm, Selection};
pub use kubelet::{KubeletConfiguration, MemorySwap};
pub use spec::GCENodeClass as GceNodeClass;
pub use spec::{
    AdditionalInterface, AdvancedMachineFeatures, GceNodeClassSpec, NetworkConfig, ShieldedInstanceConfig, VirtualNic,
};
pub use status::{GceNodeClassStatus, Image, conditions};

pub const FINALIZER: &str = "karpenter.k8s.gcp/termination";
/// The label that names a node's class.
pub const CLASS_LABEL: &str = "karpenter.k8s.gcp/gcenodeclass";

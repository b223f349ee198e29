//! What EC2 says of an instance type.

use tenon_model::{InstanceType, Offering};

use crate::Settings;
use crate::class::{Ec2NodeClassSpec, Family, Switch};

/// The facts of DescribeInstanceTypes. Names are as EC2 spells them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    /// Such as `m5.large`.
    pub name: String,
    pub arm: bool,
    pub cpus: i64,
    pub memory_mib: i64,
    pub cpu_maker: String,
    /// Zero if unknown.
    pub clock_mhz: i64,
    /// `nitro` or `xen`; empty on metal.
    pub hypervisor: String,
    /// Whether the processor's features include `nested-virtualization`.
    pub nested_virtualization: bool,
    pub encrypts_in_transit: bool,
    /// The most interfaces that each network card takes, by the card's index.
    pub cards: Vec<i64>,
    pub default_card: usize,
    /// Of IPv4.
    pub addresses_per_interface: i64,
    /// `MaximumEfaInterfaces`.
    pub efa_interfaces: i64,
    /// The sum of the cards' baseline bandwidths.
    pub network_mbps: Option<i64>,
    /// `MaximumBandwidthInMbps`, if the type is EBS-optimized by default.
    pub ebs_mbps: Option<i64>,
    /// `MaximumEbsAttachments`.
    pub ebs_attachments: Option<i64>,
    /// Whether `AttachmentLimitType` is `shared`: network interfaces then count as attachments too.
    pub ebs_attachments_shared: bool,
    /// The instance store's total size.
    pub local_gb: Option<i64>,
    /// False if the instance store's `NvmeSupport` is `unsupported`.
    pub local_nvme: bool,
    pub gpus: Vec<Gpu>,
    /// The Neuron devices (whose maker is `aws`) or, with none, the inference accelerators.
    pub accelerators: Vec<Accelerator>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gpu {
    pub name: String,
    pub maker: String,
    /// Zero for a fraction of one.
    pub count: i64,
    /// Of each.
    pub memory_mib: i64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Accelerator {
    pub name: String,
    pub maker: String,
    pub count: i64,
    /// Of each. `None` if it is not a Neuron device.
    pub neuron_cores: Option<i64>,
}

impl Shape {
    /// The type as a node of the class, unless the class cannot use it. The kubelet's `maxPods` is its `pods` capacity.
    pub fn instance_type(
        &self,
        spec: &Ec2NodeClassSpec,
        settings: &Settings,
        region: &str,
        offerings: Vec<Offering>,
    ) -> Option<InstanceType> {
        todo!()
    }
}

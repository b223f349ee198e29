//! What EC2 says of an instance type.

use tenon_cloud::class::{Size, has_room};
use tenon_model::labels::ARCH;
use tenon_model::{InstanceType, Offering};

use crate::Settings;
use crate::class::{Ec2NodeClassSpec, Family, NetworkInterface, Switch};
use crate::labels::HYPERVISOR;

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
        let mut labels = self.labels(region);
        spec.family().label(&mut labels);
        let machine = self.machine(spec, settings);
        let mut capacity = machine.capacity(spec);
        capacity.add(&self.extended_resources(spec));
        let Size { capacity, allocatable } = Size::new(capacity, &machine.overhead(spec));
        let (name, attach_limits) = (self.name.as_str().into(), self.attach_limits(spec));
        let own = InstanceType { name, labels, capacity, allocatable, attach_limits, offerings, ..Default::default() };
        (self.has_hardware_for(spec) && spec.can_use(&own))
            .then(|| InstanceType { specialty: tenon_cloud::specialty_of(&own), ..own })
    }

    fn has_hardware_for(&self, spec: &Ec2NodeClassSpec) -> bool {
        let has_place = |interface: &NetworkInterface| {
            let card = usize::try_from(interface.network_card_index).ok().and_then(|index| self.cards.get(index));
            card.is_some_and(|most| i64::from(interface.device_index) < *most)
        };
        spec.network_interfaces.iter().all(has_place)
            && spec.efa_only_interfaces().count() as i64 <= self.efa_interfaces
            && (self.nested_virtualization || spec.nested_virtualization() != Some(Switch::Enabled))
    }
}

impl Ec2NodeClassSpec {
    /// As far as the type's name, labels and size tell.
    pub(crate) fn can_use(&self, own: &InstanceType) -> bool {
        let is = |key: &str, value: &str| own.labels.get(key).is_some_and(|own| **own == *value);
        let boots = match self.family() {
            Family::Al2023 => !own.name.starts_with("a1."),
            family if family.is_windows() => !is(ARCH, "arm64"),
            _ => true,
        };
        boots && has_room(&own.allocatable) && (self.connection_tracking.is_none() || !is(HYPERVISOR, "xen"))
    }
}

#[cfg(test)]
mod tests;

//! The size of a node: its capacity, and what is left of that for pods.

use tenon_cloud::class::reserved_millicores;
use tenon_model::resources::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS};
use tenon_model::{Attachments, Quantity, Resources};

use crate::{Ec2NodeClassSpec, Family, Settings, Shape};

pub const EFA: &str = "vpc.amazonaws.com/efa";
const WINDOWS_ADDRESSES: &str = "vpc.amazonaws.com/PrivateIPv4Address";
const GPUS: [(&str, &str); 3] = [("nvidia", "nvidia.com/gpu"), ("amd", "amd.com/gpu"), ("habana", "habana.ai/gaudi")];
const EBS_DRIVER: &str = "ebs.csi.aws.com";

const MIB: i64 = 1 << 20;
const GIB: i64 = 1 << 30;
/// Graviton machines set this much aside for devices.
const ARM_MEMORY_MIB: i64 = 64;
const WINDOWS_PODS: i64 = 110;

/// What the formulas need to know of a machine.
pub(crate) struct Machine {
    pub cpus: i64,
    /// As the kubelet sees it.
    pub memory: Quantity,
    /// The pods that its network interfaces have addresses for.
    pub addressable_pods: i64,
    /// The same with no interface reserved, which is what Amazon Linux reserves memory by.
    pub nominal_pods: i64,
    pub local_gb: Option<i64>,
}

impl Machine {
    pub fn capacity(&self, spec: &Ec2NodeClassSpec) -> Resources {
        let local = self.local_gb.filter(|gb| *gb > 0 && spec.raid0()).map(|gb| gb.saturating_mul(1_000_000_000));
        let disk = local.unwrap_or_else(|| i64::from(spec.data_disk_gib()) * GIB);
        let mut capacity = in_units([(CPU, self.cpus), (PODS, self.pods(spec)), (EPHEMERAL_STORAGE, disk)]);
        capacity.set(MEMORY, self.memory);
        capacity
    }

    /// What is kept from pods: for Kubernetes, for the system, and as the margin before eviction.
    pub fn overhead(&self, spec: &Ec2NodeClassSpec) -> Resources {
        let by_limit = spec.family() == Family::Bottlerocket || spec.family().is_windows();
        let pods = if by_limit { self.pods(spec) } else { self.nominal_pods };
        let memory = pods.saturating_mul(11 * MIB).saturating_add(255 * MIB);
        let mut usual = in_units([(MEMORY, memory), (EPHEMERAL_STORAGE, GIB)]);
        usual.set(CPU, Quantity::from_milli(reserved_millicores(self.cpus)));
        spec.kubelet.overhead(usual, &self.capacity(spec))
    }

    fn pods(&self, spec: &Ec2NodeClassSpec) -> i64 {
        let default = if spec.family().is_windows() { WINDOWS_PODS } else { self.addressable_pods };
        let pods = spec.kubelet.max_pods.map_or(default, i64::from);
        let per_core = spec.kubelet.pods_per_core.filter(|each| *each > 0 && spec.family() != Family::Bottlerocket);
        per_core.map_or(pods, |each| pods.min(self.cpus.saturating_mul(each.into())))
    }
}

fn in_units<'a>(amounts: impl IntoIterator<Item = (&'a str, i64)>) -> Resources {
    amounts.into_iter().map(|(name, units)| (name, Quantity::from_units(units))).collect()
}

impl Shape {
    pub(crate) fn machine(&self, spec: &Ec2NodeClassSpec, settings: &Settings) -> Machine {
        let memory = self.memory_mib - if self.arm { ARM_MEMORY_MIB } else { 0 };
        let hidden = (memory as f64 * settings.vm_memory_overhead_percent).ceil() as i64;
        let efa_only = spec.efa_only_interfaces().filter(|interface| interface.network_card_index == 0).count() as i64;
        let interfaces = self.cards.get(self.default_card).copied().unwrap_or_default() - efa_only;
        // Each interface keeps one address for itself, and two pods use the host's network.
        let pods = |count: i64| if count > 0 { count * (self.addresses_per_interface - 1) + 2 } else { 0 };
        Machine {
            cpus: self.cpus,
            memory: Quantity::from_units((memory - hidden) * MIB),
            addressable_pods: pods(interfaces - settings.reserved_enis),
            nominal_pods: pods(interfaces),
            local_gb: self.local_gb,
        }
    }

    pub(crate) fn extended_resources(&self, spec: &Ec2NodeClassSpec) -> Resources {
        let gpus = GPUS.map(|(maker, resource)| {
            (resource, self.gpus.iter().filter(|gpu| gpu.maker.eq_ignore_ascii_case(maker)).map(|gpu| gpu.count).sum())
        });
        let neurons = || self.accelerators.iter().filter_map(|device| Some((device.count, device.neuron_cores?)));
        let listed = !spec.network_interfaces.is_empty();
        let others = [
            ("aws.amazon.com/neuron", neurons().map(|(count, _)| count).sum()),
            ("aws.amazon.com/neuroncore", neurons().map(|(count, cores)| count * cores).sum()),
            (EFA, if listed { spec.efa_only_interfaces().count() as i64 } else { self.efa_interfaces }),
            (WINDOWS_ADDRESSES, if spec.family().is_windows() { self.addresses_per_interface - 1 } else { 0 }),
        ];
        in_units(gpus.into_iter().chain(others).filter(|(_, count)| *count > 0))
    }

    /// EC2's limit counts the node's own disks. Where it is shared, it counts each interface but the first too, and the
    /// VPC CNI attaches a spare one at once. The daemon learns the driver's own figure from the first node.
    pub(crate) fn attach_limits(&self, spec: &Ec2NodeClassSpec) -> Attachments {
        let disks = spec.block_devices().len().max(1);
        let interfaces = if self.ebs_attachments_shared { spec.network_interfaces.len().max(1) } else { 0 };
        let left = self.ebs_attachments.map(|most| u32::try_from(most - (disks + interfaces) as i64).unwrap_or(0));
        left.map(|left| (EBS_DRIVER.into(), left)).into_iter().collect()
    }
}

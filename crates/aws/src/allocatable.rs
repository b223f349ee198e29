//! The size of an Amazon Linux 2023 node with default kubelet settings and the default disk.

use tenon_model::resources::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS};
use tenon_model::{Quantity, Resources};

use crate::shape::{Device, Shape};

const MIB: i64 = 1 << 20;
const GIB: i64 = 1 << 30;
const DISK: i64 = 20 * GIB;
/// The part of a machine's memory that never reaches the kubelet.
const HIDDEN_MEMORY: f64 = 0.075;
/// Graviton machines set this much aside for devices.
const ARM_MEMORY_MIB: i64 = 64;
const EVICTION_MEMORY_MIB: i64 = 100;

impl Shape {
    pub fn capacity(&self) -> Resources {
        let memory = self.memory_mib - if self.arm { ARM_MEMORY_MIB } else { 0 };
        let memory = memory - (memory as f64 * HIDDEN_MEMORY).ceil() as i64;
        let mut amounts =
            vec![(CPU, self.cpus), (MEMORY, memory * MIB), (PODS, self.pods()), (EPHEMERAL_STORAGE, DISK)];
        match self.device {
            Some(Device::Nvidia { count, .. }) => amounts.push(("nvidia.com/gpu", count)),
            Some(Device::Neuron { count, cores_each, .. }) => {
                amounts.extend([("aws.amazon.com/neuron", count), ("aws.amazon.com/neuroncore", count * cores_each)]);
            }
            None => {}
        }
        amounts.into_iter().map(|(name, units)| (name, Quantity::from_units(units))).collect()
    }

    pub fn allocatable(&self) -> Resources {
        let mut allocatable = self.capacity();
        allocatable.deduct(&Resources::from_iter([
            (CPU, Quantity::from_milli(self.reserved_millicores())),
            (MEMORY, Quantity::from_units((255 + 11 * self.pods() + EVICTION_MEMORY_MIB) * MIB)),
            (EPHEMERAL_STORAGE, Quantity::from_units(GIB + DISK / 10)),
        ]));
        allocatable
    }

    /// Each interface keeps one address for itself, and two pods use the host's network.
    fn pods(&self) -> i64 {
        self.interfaces * (self.addresses_per_interface - 1) + 2
    }

    /// 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest.
    fn reserved_millicores(&self) -> i64 {
        let bands = [(0, 1, 600), (1, 2, 100), (2, 4, 50), (4, i64::MAX, 25)];
        bands.into_iter().map(|(from, to, basis_points)| (self.cpus.clamp(from, to) - from) * basis_points / 10).sum()
    }
}

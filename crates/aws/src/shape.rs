//! What EC2 says of an instance type.

use tenon_model::{InstanceType, Offering};

#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub family: &'static str,
    pub size: &'static str,
    pub arm: bool,
    pub cpus: i64,
    pub memory_mib: i64,
    pub cpu_maker: &'static str,
    pub clock_mhz: i64,
    pub encrypts_in_transit: bool,
    pub interfaces: i64,
    pub addresses_per_interface: i64,
    pub network_mbps: i64,
    pub ebs_mbps: i64,
    pub local_nvme_gb: Option<i64>,
    pub device: Option<Device>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Device {
    Nvidia { name: &'static str, count: i64, memory_mib: i64 },
    Neuron { name: &'static str, count: i64, cores_each: i64 },
}

impl Shape {
    pub fn instance_type(&self, region: &str, offerings: Vec<Offering>) -> InstanceType {
        let own = InstanceType {
            name: format!("{}.{}", self.family, self.size).into(),
            labels: self.labels(region),
            capacity: self.capacity(),
            allocatable: self.allocatable(),
            offerings,
            ..InstanceType::default()
        };
        InstanceType { specialty: tenon_cloud::specialty_of(&own), ..own }
    }
}

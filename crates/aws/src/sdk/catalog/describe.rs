//! The region's instance types, and the zones that offer each.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_ec2::types::{self as ec2, InstanceTypeInfo, LocationType};
use tenon_cloud::{Failure, Found};

use crate::sdk::resolve::{Account, failed};
use crate::sdk::tags::filter;
use crate::{Accelerator, Gpu, Shape};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Described {
    pub shape: Shape,
    pub on_demand: bool,
    pub spot: bool,
    pub placement_strategies: Vec<String>,
    pub zones: BTreeSet<String>,
}

impl Account {
    /// By name.
    pub async fn instance_types(&self) -> Found<Vec<Described>> {
        let (mut types, mut zones) = tokio::try_join!(self.describe_types(), self.offered_zones())?;
        for (name, described) in &mut types {
            described.zones = zones.remove(name).unwrap_or_default();
        }
        types.retain(|_, described| !described.zones.is_empty());
        if types.is_empty() {
            return Err(Failure::Transient(format!("EC2 lists no instance types in {}", self.region)));
        }
        Ok(types.into_values().collect())
    }

    async fn describe_types(&self) -> Found<BTreeMap<String, Described>> {
        let search = self.ec2.describe_instance_types().filters(filter("supported-virtualization-type", ["hvm"]));
        let search = search.filters(filter("processor-info.supported-architecture", ["x86_64", "arm64"]));
        let (mut found, mut types) = (search.into_paginator().page_size(100).items().send(), BTreeMap::new());
        while let Some(info) = found.try_next().await.map_err(failed("ec2:DescribeInstanceTypes"))? {
            types.extend(read(&info).map(|described| (described.shape.name.clone(), described)));
        }
        Ok(types)
    }

    async fn offered_zones(&self) -> Found<BTreeMap<String, BTreeSet<String>>> {
        let search = self.ec2.describe_instance_type_offerings().location_type(LocationType::AvailabilityZone);
        let mut found = search.into_paginator().page_size(1000).items().send();
        let mut zones = BTreeMap::<String, BTreeSet<String>>::new();
        while let Some(offering) = found.try_next().await.map_err(failed("ec2:DescribeInstanceTypeOfferings"))? {
            if let Some(name) = offering.instance_type {
                zones.entry(name.as_str().into()).or_default().extend(offering.location);
            }
        }
        Ok(zones)
    }
}

fn number(value: Option<i32>) -> i64 {
    value.unwrap_or_default().into()
}

fn text(value: Option<&str>) -> String {
    value.unwrap_or_default().into()
}

/// `None` for a type that cannot be a node, or of which too little is said.
fn read(info: &InstanceTypeInfo) -> Option<Described> {
    let (processor, network) = (info.processor_info()?, info.network_info()?);
    let runs = |arch: &str| processor.supported_architectures().iter().any(|own| own.as_str() == arch);
    if !runs("x86_64") && !runs("arm64") {
        return None;
    }
    let mut cards: Vec<_> = network.network_cards().iter().collect();
    cards.sort_by_key(|card| card.network_card_index());
    let gbps = cards.iter().filter_map(|card| card.baseline_bandwidth_in_gbps()).reduce(|a, b| a + b);
    let mut cards: Vec<_> = cards.iter().map(|card| number(card.maximum_network_interfaces())).collect();
    if cards.is_empty() {
        cards.push(number(network.maximum_network_interfaces()));
    }
    let (ebs, store) = (info.ebs_info(), info.instance_storage_info());
    let optimized = ebs.filter(|ebs| ebs.ebs_optimized_support() == Some(&ec2::EbsOptimizedSupport::Default));
    let shape = Shape {
        name: info.instance_type()?.as_str().into(),
        arm: runs("arm64"),
        cpus: info.v_cpu_info()?.default_v_cpus()?.into(),
        memory_mib: info.memory_info()?.size_in_mib()?,
        cpu_maker: text(processor.manufacturer()),
        clock_mhz: (processor.sustained_clock_speed_in_ghz().unwrap_or_default() * 1000.0).round() as i64,
        hypervisor: text(info.hypervisor().map(ec2::InstanceTypeHypervisor::as_str)),
        nested_virtualization: processor.supported_features().iter().any(|own| own.as_str() == "nested-virtualization"),
        encrypts_in_transit: network.encryption_in_transit_supported().unwrap_or_default(),
        cards,
        default_card: network.default_network_card_index().and_then(|index| index.try_into().ok()).unwrap_or_default(),
        addresses_per_interface: number(network.ipv4_addresses_per_interface()),
        efa_interfaces: number(network.efa_info().and_then(ec2::EfaInfo::maximum_efa_interfaces)),
        network_mbps: gbps.map(|gbps| (gbps * 1000.0).round() as i64),
        ebs_mbps: optimized.and_then(|ebs| ebs.ebs_optimized_info()?.maximum_bandwidth_in_mbps()).map(i64::from),
        ebs_attachments: ebs.and_then(ec2::EbsInfo::maximum_ebs_attachments).map(i64::from),
        ebs_attachments_shared: ebs.and_then(ec2::EbsInfo::attachment_limit_type)
            == Some(&ec2::AttachmentLimitType::Shared),
        local_gb: store.and_then(ec2::InstanceStorageInfo::total_size_in_gb),
        local_nvme: store.is_some_and(|store| store.nvme_support() != Some(&ec2::EphemeralNvmeSupport::Unsupported)),
        gpus: info.gpu_info().into_iter().flat_map(ec2::GpuInfo::gpus).map(gpu).collect(),
        accelerators: accelerators(info),
    };
    let sold = |class: &str| info.supported_usage_classes().iter().any(|own| own.as_str() == class);
    let strategies = info.placement_group_info().into_iter().flat_map(ec2::PlacementGroupInfo::supported_strategies);
    Some(Described {
        shape,
        on_demand: sold("on-demand"),
        spot: sold("spot"),
        placement_strategies: strategies.map(|strategy| strategy.as_str().into()).collect(),
        zones: BTreeSet::new(),
    })
}

fn gpu(gpu: &ec2::GpuDeviceInfo) -> Gpu {
    Gpu {
        name: text(gpu.name()),
        maker: text(gpu.manufacturer()),
        count: number(gpu.count()),
        memory_mib: number(gpu.memory_info().and_then(ec2::GpuDeviceMemoryInfo::size_in_mib)),
    }
}

fn accelerators(info: &InstanceTypeInfo) -> Vec<Accelerator> {
    let neurons = info.neuron_info().into_iter().flat_map(ec2::NeuronInfo::neuron_devices).map(|device| Accelerator {
        name: text(device.name()),
        maker: "aws".into(),
        count: number(device.count()),
        neuron_cores: Some(number(device.core_info().and_then(ec2::NeuronDeviceCoreInfo::count))),
    });
    let neurons: Vec<_> = neurons.collect();
    if !neurons.is_empty() {
        return neurons;
    }
    let others = info.inference_accelerator_info().into_iter().flat_map(ec2::InferenceAcceleratorInfo::accelerators);
    let other = |device: &ec2::InferenceDeviceInfo| Accelerator {
        name: text(device.name()),
        maker: text(device.manufacturer()),
        count: number(device.count()),
        neuron_cores: None,
    };
    others.map(other).collect()
}

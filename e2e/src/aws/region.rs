//! What never changes: the cluster, its network, and the types and images on sale.

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub const CLUSTER: &str = "shop";
pub const NODE_ROLE: &str = "shop-node";
pub const QUEUE: &str = "shop-interruptions";
pub const ZONES: [&str; 3] = ["us-west-2a", "us-west-2b", "us-west-2c"];

pub(super) const NAME: &str = "us-west-2";
pub(super) const ACCOUNT: &str = "123456789012";
pub(super) const KUBERNETES: &str = "1.34";
pub(super) const ENDPOINT: &str = "https://shop.eks.invalid";
pub(super) const SERVICE_CIDR: &str = "10.100.0.0/16";
pub(super) const SECURITY_GROUP: &str = "sg-00000000000000001";
pub(super) const LONG_AGO: &str = "2026-01-01T00:00:00.000Z";

pub(super) type Tags = BTreeMap<String, String>;

pub(super) struct Type {
    pub name: &'static str,
    pub architecture: &'static str,
    pub cpus: u32,
    pub memory_mib: u32,
    pub interfaces: u32,
    pub addresses: u32,
    on_demand: f64,
}

const fn sized(name: &'static str, architecture: &'static str, cpus: u32, gib: u32, on_demand: f64) -> Type {
    let (interfaces, addresses) = if cpus == 2 { (3, 10) } else { (4, 15) };
    Type { name, architecture, cpus, memory_mib: gib * 1024, interfaces, addresses, on_demand }
}

pub(super) static TYPES: [Type; 7] = [
    sized("c5.large", "x86_64", 2, 4, 0.085),
    sized("c5.xlarge", "x86_64", 4, 8, 0.17),
    sized("m5.large", "x86_64", 2, 8, 0.096),
    sized("m5.xlarge", "x86_64", 4, 16, 0.192),
    sized("m5.2xlarge", "x86_64", 8, 32, 0.384),
    sized("m7g.large", "arm64", 2, 8, 0.0816),
    sized("r5.large", "x86_64", 2, 16, 0.126),
];

impl Type {
    pub fn price(&self, spot: bool) -> f64 {
        if spot { self.on_demand * 0.4 } else { self.on_demand }
    }

    pub fn describe(&self) -> Value {
        json!({
            "instanceType": self.name,
            "currentGeneration": true,
            "supportedUsageClasses": ["on-demand", "spot"],
            "supportedVirtualizationTypes": ["hvm"],
            "bareMetal": false,
            "hypervisor": "nitro",
            "processorInfo": {
                "supportedArchitectures": [self.architecture],
                "sustainedClockSpeedInGhz": 3.1,
                "manufacturer": if self.architecture == "arm64" { "AWS" } else { "Intel" },
            },
            "vCpuInfo": {"defaultVCpus": self.cpus},
            "memoryInfo": {"sizeInMiB": self.memory_mib},
            "instanceStorageSupported": false,
            "ebsInfo": {"ebsOptimizedSupport": "default", "ebsOptimizedInfo": {"maximumBandwidthInMbps": 4750}},
            "networkInfo": {
                "maximumNetworkInterfaces": self.interfaces,
                "maximumNetworkCards": 1,
                "defaultNetworkCardIndex": 0,
                "networkCards": [
                    {"networkCardIndex": 0, "maximumNetworkInterfaces": self.interfaces, "baselineBandwidthInGbps": 0.75},
                ],
                "ipv4AddressesPerInterface": self.addresses,
                "efaSupported": false,
                "encryptionInTransitSupported": false,
            },
        })
    }
}

pub(super) fn zone_id(zone: usize) -> String {
    format!("usw2-az{}", zone + 1)
}

pub(super) fn subnet_id(zone: usize) -> String {
    format!("subnet-{:017}", zone + 1)
}

fn discovered_by(cluster: &str) -> Value {
    json!([{"key": "karpenter.sh/discovery", "value": cluster}])
}

/// One a zone for this cluster, and a roomier one that belongs to another.
pub(super) fn subnets() -> Vec<Value> {
    let subnet = |id: String, zone: usize, free: u32, cluster: &str| {
        json!({
            "subnetId": id,
            "state": "available",
            "vpcId": "vpc-00000000000000001",
            "availabilityZone": ZONES[zone],
            "availabilityZoneId": zone_id(zone),
            "availableIpAddressCount": free,
            "mapPublicIpOnLaunch": false,
            "tagSet": discovered_by(cluster),
        })
    };
    let ours = (0..ZONES.len()).map(|zone| subnet(subnet_id(zone), zone, 8000, CLUSTER));
    ours.chain([subnet(subnet_id(8), 0, 16000, "other")]).collect()
}

pub(super) fn security_groups() -> Vec<Value> {
    let group = |(id, cluster)| json!({"groupId": id, "groupName": cluster, "tagSet": discovered_by(cluster)});
    [(SECURITY_GROUP, CLUSTER), ("sg-00000000000000002", "other")].map(group).into()
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum System {
    Al2023,
    Bottlerocket,
}

pub(super) struct Image {
    pub id: &'static str,
    pub system: System,
    pub architecture: &'static str,
}

pub(super) static IMAGES: [Image; 4] = [
    Image { id: "ami-00000000000000001", system: System::Al2023, architecture: "x86_64" },
    Image { id: "ami-00000000000000002", system: System::Al2023, architecture: "arm64" },
    Image { id: "ami-00000000000000003", system: System::Bottlerocket, architecture: "x86_64" },
    Image { id: "ami-00000000000000004", system: System::Bottlerocket, architecture: "arm64" },
];

impl Image {
    pub fn parameter(&self) -> String {
        let architecture = self.architecture;
        let middle = match self.system {
            System::Al2023 => {
                format!("eks/optimized-ami/{KUBERNETES}/amazon-linux-2023/{architecture}/standard/recommended")
            }
            System::Bottlerocket => format!("bottlerocket/aws-k8s-{KUBERNETES}/{architecture}/latest"),
        };
        format!("/aws/service/{middle}/image_id")
    }

    pub fn describe(&self) -> Value {
        let name = match self.system {
            System::Al2023 => format!("amazon-eks-node-al2023-{}-standard-{KUBERNETES}-v20260101", self.architecture),
            System::Bottlerocket => format!("bottlerocket-aws-k8s-{KUBERNETES}-{}-v1.50.0", self.architecture),
        };
        json!({
            "imageId": self.id,
            "name": name,
            "architecture": self.architecture,
            "imageState": "available",
            "imageOwnerAlias": "amazon",
            "creationDate": LONG_AGO,
        })
    }
}

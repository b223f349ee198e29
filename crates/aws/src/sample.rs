//! A short table of common EC2 types in us-east-1, for planning without an account.
//!
//! On-demand prices are close to the list. Spot prices are a made-up share of them, and bandwidths a rule of thumb.

use std::sync::Arc;

use tenon_model::labels::{ON_DEMAND, SPOT};
use tenon_model::{Catalog, InstanceType, Labels, Offering};

use crate::labels::{ZONE_ID, with_ec2_keys};
use crate::{Accelerator, Ec2NodeClassSpec, Gpu, Settings, Shape};

const REGION: &str = "us-east-1";
/// Name, ID, and the share of the on-demand price that spot costs there.
const ZONES: [(&str, &str, f64); 3] =
    [("us-east-1a", "use1-az1", 0.39), ("us-east-1b", "use1-az2", 0.38), ("us-east-1c", "use1-az4", 0.40)];

/// Name, vCPUs, network interfaces, addresses on each.
const SIZES: [(&str, i64, i64, i64); 7] = [
    ("large", 2, 3, 10),
    ("xlarge", 4, 4, 15),
    ("2xlarge", 8, 4, 15),
    ("4xlarge", 16, 8, 30),
    ("8xlarge", 32, 8, 30),
    ("12xlarge", 48, 8, 30),
    ("16xlarge", 64, 15, 50),
];

/// Families that come in all of [`SIZES`]: name, maker, MHz, GiB for each vCPU, price of the `large`.
const FAMILIES: [(&str, &str, i64, i64, f64); 14] = [
    ("c6a", "amd", 3600, 2, 0.0765),
    ("c6i", "intel", 3500, 2, 0.085),
    ("c7i", "intel", 3200, 2, 0.08925),
    ("c7g", "aws", 2600, 2, 0.0725),
    ("m5", "intel", 3100, 4, 0.096),
    ("m6a", "amd", 3600, 4, 0.0864),
    ("m6i", "intel", 3500, 4, 0.096),
    ("m6id", "intel", 3500, 4, 0.11865),
    ("m7i", "intel", 3200, 4, 0.1008),
    ("m7g", "aws", 2600, 4, 0.0816),
    ("r6a", "amd", 3600, 8, 0.1134),
    ("r6i", "intel", 3500, 8, 0.126),
    ("r7i", "intel", 3200, 8, 0.1323),
    ("r7g", "aws", 2600, 8, 0.1071),
];

#[derive(Clone, Copy)]
enum Device {
    Nvidia { name: &'static str, count: i64, memory_mib: i64 },
    Inferentia,
}

const fn t4(count: i64) -> Option<Device> {
    Some(Device::Nvidia { name: "t4", count, memory_mib: 16_384 })
}

const fn a10g(count: i64) -> Option<Device> {
    Some(Device::Nvidia { name: "a10g", count, memory_mib: 22_888 })
}

const INFERENTIA: Option<Device> = Some(Device::Inferentia);

/// Family, size, maker, [MHz, vCPUs, GiB, interfaces, addresses on each, GB of NVMe], devices, price.
type Row = (&'static str, &'static str, &'static str, [i64; 6], Option<Device>, f64);
const SINGLES: [Row; 17] = [
    ("t3", "medium", "intel", [2500, 2, 4, 3, 6, 0], None, 0.0416),
    ("t3", "large", "intel", [2500, 2, 8, 3, 12, 0], None, 0.0832),
    ("t3", "xlarge", "intel", [2500, 4, 16, 4, 15, 0], None, 0.1664),
    ("t4g", "medium", "aws", [2500, 2, 4, 3, 6, 0], None, 0.0336),
    ("t4g", "large", "aws", [2500, 2, 8, 3, 12, 0], None, 0.0672),
    ("t4g", "xlarge", "aws", [2500, 4, 16, 4, 15, 0], None, 0.1344),
    ("m5", "metal", "intel", [3100, 96, 384, 15, 50, 0], None, 4.608),
    ("c7g", "metal", "aws", [2600, 64, 128, 15, 50, 0], None, 2.32),
    ("g4dn", "xlarge", "intel", [2500, 4, 16, 3, 10, 125], t4(1), 0.526),
    ("g4dn", "2xlarge", "intel", [2500, 8, 32, 3, 10, 225], t4(1), 0.752),
    ("g4dn", "12xlarge", "intel", [2500, 48, 192, 8, 30, 900], t4(4), 3.912),
    ("g5", "xlarge", "amd", [3300, 4, 16, 4, 15, 250], a10g(1), 1.006),
    ("g5", "4xlarge", "amd", [3300, 16, 64, 8, 30, 600], a10g(1), 1.624),
    ("g5", "12xlarge", "amd", [3300, 48, 192, 15, 50, 3800], a10g(4), 5.672),
    ("g5", "48xlarge", "amd", [3300, 192, 768, 7, 50, 7600], a10g(8), 16.288),
    ("inf2", "xlarge", "amd", [3600, 4, 16, 4, 15, 0], INFERENTIA, 0.7582),
    ("inf2", "8xlarge", "amd", [3600, 32, 128, 8, 30, 0], INFERENTIA, 1.96786),
];

pub fn sample() -> Catalog {
    let regular = FAMILIES.into_iter().flat_map(|(family, maker, mhz, gib, price)| {
        SIZES.map(|(size, cpus, interfaces, addresses)| {
            let nvme = if family.ends_with('d') { cpus * 475 / 8 } else { 0 };
            (family, size, maker, [mhz, cpus, cpus * gib, interfaces, addresses, nvme], None, price * cpus as f64 / 2.0)
        })
    });
    with_ec2_keys(&Catalog::new(regular.chain(SINGLES).filter_map(instance_type).map(Arc::new).collect()))
}

fn instance_type((family, size, cpu_maker, numbers, device, price): Row) -> Option<InstanceType> {
    let [clock_mhz, cpus, gib, interfaces, addresses_per_interface, nvme] = numbers;
    let mut shape = Shape {
        name: format!("{family}.{size}"),
        arm: cpu_maker == "aws",
        cpus,
        memory_mib: gib * 1024,
        cpu_maker: cpu_maker.into(),
        clock_mhz,
        hypervisor: if size == "metal" { "" } else { "nitro" }.into(),
        encrypts_in_transit: !["m5", "t3", "t4g"].contains(&family),
        cards: vec![interfaces],
        addresses_per_interface,
        network_mbps: Some(cpus * 3125 / 8),
        ebs_mbps: Some((cpus * 625 / 2).max(10_000)),
        local_gb: Some(nvme).filter(|size| *size > 0),
        local_nvme: true,
        ..Shape::default()
    };
    match device {
        Some(Device::Nvidia { name, count, memory_mib }) => {
            shape.gpus.push(Gpu { name: name.into(), maker: "nvidia".into(), count, memory_mib });
        }
        Some(Device::Inferentia) => {
            let (name, maker) = ("inferentia2".into(), "aws".into());
            shape.accelerators.push(Accelerator { name, maker, count: 1, neuron_cores: Some(2) });
        }
        None => {}
    }
    let offerings = ZONES.into_iter().flat_map(|(zone, id, spot_share)| {
        [(ON_DEMAND, price), (SPOT, price * spot_share)].map(|(capacity_type, price)| Offering {
            zone: zone.into(),
            capacity_type: capacity_type.into(),
            price: (price * 1e5).round() / 1e5,
            available: true,
            labels: Labels::from([(ZONE_ID.into(), id.into())]),
            stock: None,
        })
    });
    shape.instance_type(&Ec2NodeClassSpec::default(), &Settings::default(), REGION, offerings.collect())
}

#[cfg(test)]
mod tests {
    use tenon_model::Specialty;

    use super::*;

    #[test]
    fn allocatable_follows_the_amazon_linux_formulas() {
        let catalog = sample();
        for (name, allocatable) in [
            ("m5.large", "cpu=1930m,ephemeral-storage=17Gi,memory=6903Mi,pods=29"),
            ("c7g.4xlarge", "cpu=15890m,ephemeral-storage=17Gi,memory=27322Mi,pods=234"),
            ("g4dn.xlarge", "cpu=3920m,ephemeral-storage=17Gi,memory=14481Mi,nvidia.com/gpu=1,pods=29"),
        ] {
            assert_eq!(catalog.get(name).unwrap().allocatable.to_string(), allocatable, "{name}");
        }
    }

    #[test]
    fn labels_and_specialty_follow_from_the_shape() {
        let catalog = sample();
        for (name, category, generation, specialty) in [
            ("m6id.large", "m", "6", Specialty::Ordinary),
            ("t4g.medium", "t", "4", Specialty::Burstable),
            ("c7g.metal", "c", "7", Specialty::Metal),
            ("g4dn.xlarge", "g", "4", Specialty::Accelerated),
            ("inf2.xlarge", "inf", "2", Specialty::Accelerated),
        ] {
            let own = catalog.get(name).unwrap();
            assert_eq!(&*own.labels["karpenter.k8s.aws/instance-category"], category);
            assert_eq!(&*own.labels["karpenter.k8s.aws/instance-generation"], generation);
            assert_eq!(own.specialty, specialty, "{name}");
        }
    }

    #[test]
    fn the_sample_passes_the_checks_that_a_catalog_file_must() {
        let types = sample().types().iter().map(|own| InstanceType::clone(own)).collect();
        assert_eq!(tenon_cloud::checked_catalog(types).unwrap().types(), sample().types());
    }
}

//! Block devices, and each family's default ones.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_model::Quantity;

use super::{Ec2NodeClassSpec, Family, VolumeType};

const GIB: f64 = (1u64 << 30) as f64;
/// What a disk is taken to hold when neither the class nor its family says.
const USUAL_GIB: i32 = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BlockDeviceMapping {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ebs: Option<BlockDevice>,
    /// Whether the kubelet keeps its data here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub root_volume: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BlockDevice {
    /// In Gi, G, Ti or T. It is rounded up to whole GiB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub volume_size: Option<String>,
    #[serde(rename = "snapshotID", default, skip_serializing_if = "Option::is_none")]
    pub snapshot_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub volume_type: Option<VolumeType>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub iops: Option<i32>,
    /// In MiB/s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub throughput: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encrypted: Option<bool>,
    #[serde(rename = "kmsKeyID", default, skip_serializing_if = "Option::is_none")]
    pub kms_key_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delete_on_termination: Option<bool>,
    /// How fast the snapshot is copied in, in MiB/s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub volume_initialization_rate: Option<i32>,
}

impl BlockDevice {
    /// The size to ask EC2 for.
    pub fn size_gib(&self) -> Option<i32> {
        let size: Quantity = self.volume_size.as_ref()?.parse().ok()?;
        Some((size.as_f64() / GIB).ceil() as i32)
    }
}

impl Family {
    /// Names and sizes in GiB. The last holds the kubelet's data.
    fn disks(self) -> &'static [(&'static str, i32)] {
        match self {
            Self::Al2 | Self::Al2023 => &[("/dev/xvda", USUAL_GIB)],
            Self::Bottlerocket => &[("/dev/xvda", 4), ("/dev/xvdb", USUAL_GIB)],
            Self::Windows2019 | Self::Windows2022 | Self::Windows2025 => &[("/dev/sda1", 50)],
            Self::Custom => &[],
        }
    }
}

impl Ec2NodeClassSpec {
    /// The class's mappings or, if it has none, its family's.
    pub fn block_devices(&self) -> Vec<BlockDeviceMapping> {
        if !self.block_device_mappings.is_empty() {
            return self.block_device_mappings.clone();
        }
        let mapping = |&(name, gib): &(&str, i32)| BlockDeviceMapping {
            device_name: Some(name.into()),
            ebs: Some(BlockDevice {
                volume_size: Some(format!("{gib}Gi")),
                volume_type: Some(VolumeType::Gp3),
                encrypted: Some(true),
                ..BlockDevice::default()
            }),
            root_volume: false,
        };
        self.family().disks().iter().map(mapping).collect()
    }

    /// The size of the EBS volume that holds the kubelet's data.
    pub(crate) fn data_disk_gib(&self) -> i32 {
        let (mappings, usual) = (&self.block_device_mappings, self.family().disks().last());
        let data = mappings.iter().find(|mapping| mapping.root_volume).or_else(|| match usual {
            Some((name, _)) => mappings.iter().find(|mapping| mapping.device_name.as_deref() == Some(name)),
            None => mappings.last(),
        });
        data.and_then(|mapping| mapping.ebs.as_ref()?.size_gib()).unwrap_or(usual.map_or(USUAL_GIB, |(_, gib)| *gib))
    }
}

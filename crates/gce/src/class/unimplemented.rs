//! The fields that a class may hold but Tenon does not act on. Each makes the class not Ready.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_api::Faults;

use super::choice::GpuSharingStrategy;
use super::{DiskCategory, GceNodeClassSpec, LocalSsdMode, SecondaryBootMode};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GpuSharingConfig {
    pub strategy: GpuSharingStrategy,
    #[serde(rename = "maxSharedClientsPerGPU")]
    pub max_shared_clients_per_gpu: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LinuxNodeConfig {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hugepages: Option<Hugepages>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub swap_config: Option<SwapConfig>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hugepages {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hugepage_size2m: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hugepage_size1g: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SwapConfig {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub enabled: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encryption_config: Option<SwapEncryption>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boot_disk_profile: Option<SwapFile>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SwapEncryption {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disabled: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SwapFile {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub swap_size_gib: Option<i64>,
}

impl GceNodeClassSpec {
    pub(super) fn check_implemented(&self, faults: &mut Faults) {
        let mut refuse = |is_set: bool, field: &str, fix: &str| {
            faults.require(!is_set, format_args!("spec.{field}"), format_args!("Tenon does not implement this: {fix}"));
        };
        let taint = "remove it, and give the NodePools that buy GPUs the taint nvidia.com/gpu=present:NoSchedule";
        refuse(self.auto_gpu_taint, "autoGPUTaint", taint);
        refuse(self.gpu_sharing_config.is_some(), "gpuSharingConfig", "remove it");
        refuse(self.local_ssd_mode == Some(LocalSsdMode::Ephemeral), "localSsdMode", "write RawBlock");
        refuse(self.subnet_range_names.len() > 1, "subnetRangeNames[1]", "list one range, and give each its own class");
        let LinuxNodeConfig { hugepages, swap_config } = &self.linux_node_config;
        refuse(hugepages.iter().any(|own| *own != Hugepages::default()), "linuxNodeConfig.hugepages", "remove it");
        refuse(swap_config.iter().any(|own| *own != SwapConfig::default()), "linuxNodeConfig.swapConfig", "remove it");
        for (index, disk) in self.disks.iter().enumerate() {
            let field = |name: &str| format!("disks[{index}].{name}");
            let caches = disk.secondary_boot_mode == Some(SecondaryBootMode::ContainerImageCache);
            refuse(disk.secondary_boot_image.is_some(), &field("secondaryBootImage"), "remove the disk");
            refuse(caches, &field("secondaryBootMode"), "remove the disk");
            let bundled = "remove the disk, and choose a machine type that comes with local SSDs";
            refuse(disk.category == Some(DiskCategory::LocalSsd), &field("category"), bundled);
        }
    }
}

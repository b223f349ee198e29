//! The disks that a VM is created with.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DiskCategory, GceNodeClassSpec, SecondaryBootMode};

const BOOT_GIB: i32 = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Disk {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub boot: bool,
    #[serde(rename = "sizeGiB", default, skip_serializing_if = "Option::is_none")]
    pub size_gib: Option<i32>,
    /// By default, Compute Engine chooses one that suits the machine type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub category: Option<DiskCategory>,
    /// A data disk appears as `/dev/disk/by-id/google-NAME`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kms_key_name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kms_key_service_account: Option<String>,
    #[serde(rename = "provisionedIOPS", default, skip_serializing_if = "Option::is_none")]
    pub provisioned_iops: Option<i64>,
    /// In MiB a second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provisioned_throughput: Option<i64>,
    /// A class that sets it is not Ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secondary_boot_image: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secondary_boot_mode: Option<SecondaryBootMode>,
}

impl GceNodeClassSpec {
    /// The boot disk, which always has a size, and then the others.
    pub fn all_disks(&self) -> Vec<Disk> {
        let listed = self.disks.iter().find(|disk| disk.boot).cloned().unwrap_or_default();
        let boot = Disk { boot: true, size_gib: Some(self.boot_gib()), ..listed };
        [boot].into_iter().chain(self.disks.iter().filter(|disk| !disk.boot).cloned()).collect()
    }

    pub fn boot_gib(&self) -> i32 {
        self.disks.iter().find(|disk| disk.boot).and_then(|disk| disk.size_gib).unwrap_or(BOOT_GIB)
    }
}

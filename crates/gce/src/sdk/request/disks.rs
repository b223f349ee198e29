//! A VM's disks, which are made with it and deleted with it.

use std::collections::BTreeMap;

use google_cloud_compute_v1::model::{AttachedDisk, AttachedDiskInitializeParams, CustomerEncryptionKey};

use crate::GceNodeClassSpec;
use crate::class::Disk;

pub(super) fn attached(
    spec: &GceNodeClassSpec,
    zone: &str,
    image: &str,
    labels: &BTreeMap<String, String>,
) -> Vec<AttachedDisk> {
    let attach = |disk: Disk| {
        let made = AttachedDiskInitializeParams::new()
            .set_or_clear_source_image(disk.boot.then_some(image))
            .set_or_clear_disk_size_gb(disk.size_gib.map(i64::from))
            .set_or_clear_disk_type(disk.category.map(|category| format!("zones/{zone}/diskTypes/{category}")))
            .set_or_clear_provisioned_iops(disk.provisioned_iops)
            .set_or_clear_provisioned_throughput(disk.provisioned_throughput)
            .set_labels(labels.clone());
        let key = disk.kms_key_name.map(|name| {
            CustomerEncryptionKey::new()
                .set_kms_key_name(name)
                .set_or_clear_kms_key_service_account(disk.kms_key_service_account)
        });
        AttachedDisk::new()
            .set_boot(disk.boot)
            .set_auto_delete(true)
            .set_or_clear_device_name(disk.device_name)
            .set_or_clear_disk_encryption_key(key)
            .set_initialize_params(made)
    };
    spec.all_disks().into_iter().map(attach).collect()
}

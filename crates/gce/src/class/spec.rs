//! What a class asks for.

use std::collections::BTreeMap;
use std::time::Duration;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_api::{is_default, parse_go_duration};

use super::unimplemented::{GpuSharingConfig, LinuxNodeConfig};
use super::{
    Confidential, Disk, GceNodeClassStatus, GpuDriver, ImageFamily, ImageTerm, KubeletConfiguration, LocalSsdMode,
};

/// How Compute Engine VMs are launched.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "karpenter.k8s.gcp",
    version = "v1alpha1",
    kind = "GCENodeClass",
    plural = "gcenodeclasses",
    shortname = "gcenc",
    shortname = "gcencs",
    category = "karpenter",
    doc = "A GCENodeClass describes the Compute Engine VMs behind a NodePool's nodes.",
    status = "GceNodeClassStatus",
    derive = "PartialEq",
    derive = "Default",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct GceNodeClassSpec {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub image_selector_terms: Vec<ImageTerm>,
    /// The system on the images. A term's family or alias implies it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_family: Option<ImageFamily>,
    /// The email address of the VMs' service account.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service_account: Option<String>,
    /// With no boot disk among them, a VM gets one of 100 GiB.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disks: Vec<Disk>,
    /// The subnetwork's secondary range that pods take addresses from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subnet_range_name: Option<String>,
    /// In place of `subnetRangeName`. A class that lists more than one is not Ready.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subnet_range_names: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub network_config: NetworkConfig,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub network_tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gvnic: Option<VirtualNic>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kubelet_configuration: KubeletConfiguration,
    /// Put on VMs and their disks, not on Nodes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Added to the VMs' metadata.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metadata: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub resource_manager_tags: BTreeMap<String, String>,
    /// Joins the VM to a self-managed cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub startup_script: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub shielded_instance_config: ShieldedInstanceConfig,
    /// A class that sets it uses only the machine families that have the technology.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidential_instance_type: Option<Confidential>,
    /// Such as `Intel Ice Lake`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_cpu_platform: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub advanced_machine_features: AdvancedMachineFeatures,
    /// How long before a Spot VM is stopped its metadata says so: at most 120s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preemption_notice_duration: Option<String>,
    /// The NVIDIA driver that GKE installs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_driver_version: Option<GpuDriver>,
    /// A class that sets Ephemeral is not Ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub local_ssd_mode: Option<LocalSsdMode>,
    /// A class that sets it is not Ready. Put the taint on the NodePool.
    #[serde(rename = "autoGPUTaint", default, skip_serializing_if = "std::ops::Not::not")]
    pub auto_gpu_taint: bool,
    /// A class that sets it is not Ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_sharing_config: Option<GpuSharingConfig>,
    /// A class that asks for huge pages or swap is not Ready.
    #[serde(default, skip_serializing_if = "is_default")]
    pub linux_node_config: LinuxNodeConfig,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NetworkConfig {
    /// True gives VMs no external address. By default, as the GKE cluster has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enable_private_nodes: Option<bool>,
    /// As `projects/PROJECT/regions/REGION/subnetworks/NAME`. By default, the GKE cluster's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subnetwork: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub additional_network_interfaces: Vec<AdditionalInterface>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdditionalInterface {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub network: Option<String>,
    pub subnetwork: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VirtualNic {
    /// True makes every interface gVNIC, and false VirtIO.
    pub enabled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShieldedInstanceConfig {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enable_secure_boot: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enable_vtpm: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enable_integrity_monitoring: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdvancedMachineFeatures {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enable_nested_virtualization: Option<bool>,
    /// With 1, a node has half its machine type's vCPUs, at the same price.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threads_per_core: Option<i32>,
}

impl GceNodeClassSpec {
    /// The secondary range for pods, if the class names one.
    pub fn pod_range(&self) -> Option<&str> {
        self.subnet_range_name.as_ref().or(self.subnet_range_names.first()).map(String::as_str)
    }

    pub fn gpu_driver(&self) -> GpuDriver {
        self.gpu_driver_version.unwrap_or(GpuDriver::Default)
    }

    pub fn preemption_notice(&self) -> Option<Duration> {
        parse_go_duration(self.preemption_notice_duration.as_ref()?)
    }
}

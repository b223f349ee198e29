//! The region's machine types.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::try_join_all;
use google_cloud_compute_v1::model::MachineType;
use google_cloud_compute_v1::model::deprecation_status::State;
use google_cloud_compute_v1::model::machine_type::Architecture;
use tenon_cloud::{Failure, Found};

use crate::sdk::resolve::{Lookup, pages};
use crate::{Gpu, Shape};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Types {
    /// By name.
    pub shapes: Arc<BTreeMap<String, Shape>>,
    /// The names that each zone lists.
    pub by_zone: BTreeMap<String, BTreeSet<String>>,
}

impl Lookup {
    pub async fn machine_types(&self, zones: &[String]) -> Found<Types> {
        let listed = try_join_all(zones.iter().map(|zone| self.shapes_in(zone))).await?;
        let names = |shapes: &Vec<Shape>| shapes.iter().map(|shape| shape.name.clone()).collect();
        let by_zone = zones.iter().cloned().zip(listed.iter().map(names)).collect();
        let shapes: BTreeMap<_, _> = listed.into_iter().flatten().map(|shape| (shape.name.clone(), shape)).collect();
        if shapes.is_empty() {
            return Err(Failure::Transient("compute.machineTypes.list lists nothing".into()));
        }
        Ok(Types { shapes: Arc::new(shapes), by_zone })
    }

    async fn shapes_in(&self, zone: &str) -> Found<Vec<Shape>> {
        let list = |token| {
            let list = self.clients.machine_types.list().set_project(&self.settings.project).set_zone(zone);
            list.set_or_clear_page_token(token).send()
        };
        let listed = pages("compute.machineTypes.list", list, |page| (page.items, page.next_page_token)).await?;
        Ok(listed.into_iter().filter_map(read).collect())
    }
}

/// `None` if it can no longer be made, or has accelerators that are not GPUs.
fn read(listed: MachineType) -> Option<Shape> {
    let state = listed.deprecated.and_then(|status| status.state);
    let count = listed.accelerators.iter().filter_map(|own| own.guest_accelerator_count).map(i64::from).sum();
    let gpu =
        listed.accelerators.into_iter().find_map(|own| own.guest_accelerator_type).map(|name| Gpu { name, count });
    let is_tpu = gpu.as_ref().is_some_and(|gpu| !gpu.name.starts_with("nvidia-"));
    if is_tpu || matches!(state, Some(State::Obsolete | State::Deleted)) {
        return None;
    }
    Some(Shape {
        name: listed.name?,
        cpus: listed.guest_cpus.filter(|cpus| *cpus > 0)?.into(),
        memory_mib: listed.memory_mb.filter(|memory| *memory > 0)?.into(),
        shared_core: listed.is_shared_cpu == Some(true),
        arm: listed.architecture == Some(Architecture::Arm64),
        gpu,
        local_ssds: listed.bundled_local_ssds.and_then(|ssds| ssds.partition_count).unwrap_or_default().into(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn shape(key: &str, value: Value) -> Option<Shape> {
        read(serde_json::from_value(json!({"name": "t", "guestCpus": 4, "memoryMb": 8192, key: value})).unwrap())
    }

    #[test]
    fn gpus_are_summed_and_the_architecture_is_taken_at_its_word() {
        let gpus = [2, 6].map(|count| json!({"guestAcceleratorType": "nvidia-l4", "guestAcceleratorCount": count}));
        let own = shape("accelerators", json!(gpus)).unwrap();
        assert_eq!((own.gpu.unwrap().count, own.arm), (8, false));
        assert!(shape("architecture", json!("ARM64")).unwrap().arm);
        assert_eq!(shape("bundledLocalSsds", json!({"partitionCount": 2})).unwrap().local_ssds, 2);
    }

    #[test]
    fn obsolete_types_and_tpus_are_left_out() {
        assert!(shape("deprecated", json!({"state": "DEPRECATED"})).is_some());
        assert_eq!(shape("deprecated", json!({"state": "OBSOLETE"})), None);
        assert_eq!(shape("accelerators", json!([{"guestAcceleratorType": "ct5lp", "guestAcceleratorCount": 4}])), None);
    }
}

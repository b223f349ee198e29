//! Applies a class to a catalog with no project to ask. The catalog's types are taken to be default GKE nodes.

use std::sync::Arc;

use tenon_api::Faults;
use tenon_cloud::class::{has_room, resized};
use tenon_model::labels::ARCH;
use tenon_model::resources::{CPU, MEMORY};
use tenon_model::{Catalog, InstanceType, Specialty};

use crate::labels::{self, GKE_DOMAIN, GKE_GPU_DRIVER, GKE_OS};
use crate::{GceNodeClassSpec, Joining, Platform, Shape};

/// The types that the class can use, as its nodes.
pub fn apply(spec: &GceNodeClassSpec, joining: Joining, catalog: &Catalog) -> Result<Catalog, Faults> {
    spec.validate_for(joining)?;
    let types = catalog.types().iter().filter_map(|listed| as_node_of(spec, joining, listed));
    Ok(catalog.with_types(types.map(Arc::new).collect()))
}

fn as_node_of(spec: &GceNodeClassSpec, joining: Joining, listed: &InstanceType) -> Option<InstanceType> {
    let number = |key: &str| listed.labels.get(key).and_then(|text| text.parse::<u32>().ok()).map(i64::from);
    let shape = Shape {
        name: listed.name.to_string(),
        cpus: number(labels::CPU).unwrap_or(listed.capacity.get(CPU).units()),
        memory_mib: number(labels::MEMORY).unwrap_or(listed.capacity.get(MEMORY).units() >> 20),
        shared_core: listed.specialty == Specialty::Burstable,
        arm: listed.labels.get(ARCH).is_some_and(|arch| &**arch == "arm64"),
        ..Shape::default()
    };
    let usual = shape.size(&GceNodeClassSpec::default(), &Platform::default());
    let mut own = resized(listed, &usual, &shape.size(spec, &Platform { joining, ..Platform::default() }));
    for (key, value) in [(GKE_OS, spec.family().distribution()), (GKE_GPU_DRIVER, spec.gpu_driver().as_str())] {
        if let Some(label) = own.labels.get_mut(key) {
            *label = value.into();
        }
    }
    if joining == Joining::SelfManaged {
        for labels in own.offerings.iter_mut().map(|offering| &mut offering.labels).chain([&mut own.labels]) {
            labels.retain(|key, _| !key.starts_with(GKE_DOMAIN));
        }
    }
    (shape.has_hardware_for(spec) && has_room(&own.allocatable)).then_some(own)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::class::tests::{self_managed, spec};
    use crate::sample;

    #[test]
    fn a_default_class_leaves_the_catalog_as_it_is() {
        assert_eq!(apply(&spec(json!({})), Joining::Gke, &sample()).unwrap(), sample());
    }

    #[test]
    fn a_class_makes_of_a_listed_type_what_it_would_of_the_shape() {
        let spec = spec(json!({
            "imageSelectorTerms": [{"alias": "Ubuntu@latest"}],
            "disks": [{"boot": true, "sizeGiB": 50, "category": "pd-ssd"}],
            "kubeletConfiguration": {"maxPods": 32, "systemReserved": {"memory": "1Gi"}},
            "advancedMachineFeatures": {"threadsPerCore": 1},
        }));
        let catalog = apply(&spec, Joining::Gke, &sample()).unwrap();
        let shape = Shape { name: "n2-standard-4".into(), cpus: 4, memory_mib: 16_384, ..Shape::default() };
        let own = InstanceType { offerings: Vec::new(), ..InstanceType::clone(catalog.get(&shape.name).unwrap()) };
        assert_eq!(Some(own), shape.instance_type(&spec, &Platform::default()));
        assert!(["n4-standard-4", "t2a-standard-4", "e2-medium"].iter().all(|name| catalog.get(name).is_none()));
    }

    #[test]
    fn self_managed_nodes_have_none_of_gkes_labels() {
        let has_any = |catalog: &Catalog| format!("{:?}", catalog.get("g2-standard-4").unwrap()).contains(GKE_DOMAIN);
        assert!(
            has_any(&sample()) && !has_any(&apply(&self_managed(json!({})), Joining::SelfManaged, &sample()).unwrap())
        );
    }
}

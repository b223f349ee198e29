//! Applies a class to a catalog with no account to ask. The catalog's types are taken to be default AL2023 nodes.

use std::sync::Arc;

use tenon_api::Faults;
use tenon_cloud::class::{Size, resized};
use tenon_model::resources::{CPU, MEMORY, PODS};
use tenon_model::{Catalog, InstanceType, Labels};

use crate::Ec2NodeClassSpec;
use crate::allocatable::Machine;
use crate::class::Switch;
use crate::labels::{ACCELERATOR_COUNT, GPU_COUNT, LOCAL_NVME};
use crate::user_data::{self, Bootstrap, Cluster};

/// The types that the class can use, as its nodes.
pub fn apply(spec: &Ec2NodeClassSpec, catalog: &Catalog) -> Result<Catalog, Faults> {
    spec.validate()?;
    check_user_data(spec)?;
    Ok(catalog.with_types(catalog.types().iter().filter_map(|own| as_node_of(spec, own)).map(Arc::new).collect()))
}

/// The fields that are set and would change what is on sale, but need facts that only EC2 has.
pub fn unapplied(spec: &Ec2NodeClassSpec) -> Vec<&'static str> {
    let fields = [
        ("subnetSelectorTerms", true),
        ("amiSelectorTerms", spec.alias().is_none()),
        ("capacityReservationSelectorTerms", !spec.capacity_reservation_selector_terms.is_empty()),
        ("placementGroupSelector", spec.placement_group_selector.is_some()),
        ("networkInterfaces", !spec.network_interfaces.is_empty()),
        ("cpuOptions", spec.nested_virtualization() == Some(Switch::Enabled)),
    ];
    fields.into_iter().filter(|(_, is_set)| *is_set).map(|(field, _)| field).collect()
}

/// A real cluster's certificate and a pool's labels only add to the size, so what fails here would fail there.
fn check_user_data(spec: &Ec2NodeClassSpec) -> Result<(), Faults> {
    let cluster = Cluster {
        name: "c".into(),
        endpoint: "https://c".into(),
        certificate_authority: String::new(),
        service_cidr: "10.0.0.0/16".into(),
        dns_ip: None,
    };
    let bootstrap = Bootstrap { spec, cluster: &cluster, labels: &Labels::new(), taints: &[], max_pods: None };
    let mut faults = Faults::default();
    if let Err(error) = user_data::render(&bootstrap) {
        faults.add("spec.userData", error.to_string().trim_start_matches("spec.userData: "));
    }
    faults.into_result()
}

fn as_node_of(spec: &Ec2NodeClassSpec, listed: &InstanceType) -> Option<InstanceType> {
    // A pod count in a catalog is that of the network interfaces.
    let pods = listed.capacity.get(PODS).units();
    let machine = Machine {
        cpus: listed.capacity.get(CPU).units(),
        memory: listed.capacity.get(MEMORY),
        addressable_pods: pods,
        nominal_pods: pods,
        local_gb: listed.labels.get(LOCAL_NVME).and_then(|size| size.parse().ok()),
    };
    let size = |spec: &Ec2NodeClassSpec| Size::new(machine.capacity(spec), &machine.overhead(spec));
    let default = Ec2NodeClassSpec::default();
    let mut own = resized(listed, &size(&default), &size(spec));
    spec.family().label(&mut own.labels);

    let is_accelerated = [GPU_COUNT, ACCELERATOR_COUNT].iter().any(|key| own.labels.contains_key(*key));
    let lacks_image = is_accelerated && spec.alias().is_some_and(|alias| alias.family.is_windows());
    (spec.can_use(&own) && !lacks_image).then_some(own)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tenon_model::Quantity;

    use super::*;
    use crate::class::tests::spec;

    #[test]
    fn a_default_class_leaves_the_catalog_as_it_is() {
        assert_eq!(apply(&spec(json!({})), &crate::sample()).unwrap(), crate::sample());
    }

    #[test]
    fn a_catalogs_own_figures_stand_where_the_class_keeps_the_default() {
        let mut measured = InstanceType::clone(crate::sample().get("m5.large").unwrap());
        measured.allocatable.set(MEMORY, Quantity::from_units(7 << 30));
        let spec = spec(json!({"kubelet": {"maxPods": 110, "kubeReserved": {"cpu": "500m"}}}));
        let own = as_node_of(&spec, &measured).unwrap();
        assert_eq!(own.allocatable.to_string(), "cpu=1500m,ephemeral-storage=17Gi,memory=7Gi,pods=110");
    }

    #[test]
    fn windows_images_suit_neither_arm_nor_accelerated_types() {
        let windows = spec(json!({"amiSelectorTerms": [{"alias": "windows2022@latest"}]}));
        let catalog = apply(&windows, &crate::sample()).unwrap();
        assert_eq!(&*catalog.get("m5.large").unwrap().labels["kubernetes.io/os"], "windows");
        assert!(["m7g.large", "g5.xlarge", "inf2.xlarge"].iter().all(|name| catalog.get(name).is_none()));
    }
}

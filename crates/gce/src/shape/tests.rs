use serde_json::{Value, json};
use tenon_model::Specialty;
use tenon_model::labels::{ON_DEMAND, REGION, SPOT};

use super::*;
use crate::allocatable::kube_reserved;
use crate::class::tests::spec;
use crate::labels::{GKE_SPOT, offering};
use crate::sample;

fn shape(name: &str, cpus: i64, gib: i64) -> Shape {
    Shape { name: name.into(), cpus, memory_mib: gib * 1024, ..Shape::default() }
}

#[test]
fn reservations_follow_gkes_formulas() {
    let medium = Shape { shared_core: true, ..shape("e2-medium", 2, 4) };
    let (old, new) = ("1.37.2-gke.1324000", "1.37.10-gke.1");
    for (shape, version, cpu, memory) in [
        (shape("n2-standard-4", 4, 16), old, "80m", "2662Mi"),
        (shape("n2-standard-4", 4, 16), new, "80m", "2150Mi"),
        (shape("n2-highmem-32", 32, 256), old, "150m", "12165Mi"),
        (shape("x4-megamem-960-metal", 960, 16_384), new, "1000m", "2150Mi"),
        (Shape { memory_mib: 614, ..shape("f1-micro", 1, 0) }, old, "60m", "255Mi"),
        (medium, old, "1060m", "1024Mi"),
    ] {
        let platform = Platform { version: Some(version), ..Platform::default() };
        let reserved = kube_reserved(&shape, &spec(json!({})), &platform);
        assert_eq!([&reserved["cpu"], &reserved["memory"], &reserved["ephemeral-storage"]], [cpu, memory, "41Gi"]);
    }
}

#[test]
fn allocatable_is_capacity_less_what_the_kubelet_is_told() {
    let allocatable = |fields: Value, vm_memory_overhead_percent| {
        let platform = Platform { vm_memory_overhead_percent, ..Platform::default() };
        shape("n2-standard-4", 4, 16).instance_type(&spec(fields), &platform).map(|own| own.allocatable.to_string())
    };
    assert_eq!(allocatable(json!({}), None).unwrap(), "cpu=3920m,ephemeral-storage=49Gi,memory=13257Mi,pods=110");
    let own = json!({
        "advancedMachineFeatures": {"threadsPerCore": 1},
        "disks": [{"boot": true, "sizeGiB": 20}],
        "kubeletConfiguration": {
            "podsPerCore": 10,
            "kubeReserved": {"memory": "1Gi"},
            "systemReserved": {"cpu": "100m"},
            "evictionHard": {"memory.available": "1Gi"},
        },
    });
    assert_eq!(allocatable(own, Some(0.25)).unwrap(), "cpu=1830m,ephemeral-storage=8Gi,memory=10Gi,pods=20");
    assert_eq!(allocatable(json!({"kubeletConfiguration": {"kubeReserved": {"cpu": "4"}}}), None), None);
}

#[test]
fn a_class_uses_only_the_types_that_have_its_hardware() {
    let shapes = ["e2-standard-2", "n2-standard-2", "n2d-standard-2", "c3-standard-4", "n4-standard-2"];
    let boot = |category: &str| json!({"disks": [{"boot": true, "category": category}]});
    let interfaces = json!([{"subnetwork": "a"}, {"subnetwork": "b"}]);
    for (fields, families) in [
        (json!({}), "e2 n2 n2d c3 n4"),
        (boot("pd-standard"), "e2 n2 n2d"),
        (boot("pd-balanced"), "e2 n2 n2d c3"),
        (boot("hyperdisk-balanced"), "c3 n4"),
        (json!({"confidentialInstanceType": "SEV"}), "n2d"),
        (json!({"confidentialInstanceType": "TDX"}), "c3"),
        (json!({"advancedMachineFeatures": {"enableNestedVirtualization": true}}), "n2 c3 n4"),
        (json!({"gvnic": {"enabled": false}}), "e2 n2 n2d"),
        (json!({"networkConfig": {"additionalNetworkInterfaces": interfaces}}), "c3"),
    ] {
        let shapes = shapes.map(|name| shape(name, if name.ends_with('4') { 4 } else { 2 }, 8));
        let spec = spec(fields.clone());
        let usable = shapes.iter().filter(|shape| shape.instance_type(&spec, &Platform::default()).is_some());
        assert_eq!(usable.map(Shape::family).collect::<Vec<_>>().join(" "), families, "{fields}");
    }
}

#[test]
fn labels_and_specialty_follow_from_the_shape() {
    let catalog = sample();
    for (name, parts, specialty) in [
        ("n2d-highmem-8", ["n2d", "highmem", "2", "8"], Specialty::Ordinary),
        ("t2a-standard-4", ["t2a", "standard", "2", "4"], Specialty::Ordinary),
        ("c3-standard-4-lssd", ["c3", "standard", "3", "4"], Specialty::Ordinary),
        ("e2-medium", ["e2", "medium", "2", "medium"], Specialty::Burstable),
        ("c3-standard-192-metal", ["c3", "standard", "3", "192"], Specialty::Metal),
        ("a2-highgpu-1g", ["a2", "highgpu", "2", "1g"], Specialty::Accelerated),
    ] {
        let own = catalog.get(name).unwrap();
        let label = |name: &str| &*own.labels[&*format!("karpenter.k8s.gcp/instance-{name}")];
        assert_eq!((["family", "shape", "generation", "size"].map(label), own.specialty), (parts, specialty));
    }
    let gpus = catalog.get("g2-standard-24").unwrap();
    assert_eq!(gpus.allocatable.get("nvidia.com/gpu").units(), 2);
    assert_eq!(&*gpus.labels["cloud.google.com/gke-accelerator"], "nvidia-l4");
}

#[test]
fn only_gkes_spot_offerings_have_its_spot_label() {
    let labels = |capacity_type, joining| offering("europe-west4-b", capacity_type, 1.0, joining).labels;
    assert_eq!(&*labels(SPOT, Joining::Gke)[GKE_SPOT], "true");
    assert_eq!(&*labels(SPOT, Joining::SelfManaged)[REGION], "europe-west4");
    assert!(!labels(ON_DEMAND, Joining::Gke).contains_key(GKE_SPOT));
    assert!(!labels(SPOT, Joining::SelfManaged).contains_key(GKE_SPOT));
}

#[test]
fn the_sample_passes_the_checks_that_a_catalog_file_must() {
    let types = sample().types().iter().map(|own| InstanceType::clone(own)).collect();
    assert_eq!(tenon_cloud::checked_catalog(types).unwrap().types(), sample().types());
}

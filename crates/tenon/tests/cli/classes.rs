//! The clouds' node classes in files.

use std::fs;

use crate::{root, tenon};

fn example() -> String {
    fs::read_to_string(root().join("config/aws/pool.yaml")).unwrap()
}

#[test]
fn the_catalog_shows_types_as_nodes_of_the_class() {
    for command in ["catalog -f - -o json", "catalog -f - -o json --pool default"] {
        let catalog = tenon(command, example()).json();
        let own = catalog["instanceTypes"].as_array().unwrap().iter().find(|own| own["name"] == "m5.large").unwrap();
        let expected =
            serde_json::json!({"cpu": "1830m", "memory": "6503Mi", "ephemeral-storage": "89Gi", "pods": "29"});
        assert_eq!(own["allocatable"], expected);
    }
}

#[test]
fn a_mistake_in_a_class_is_refused_with_its_line_and_fix() {
    let oversized = format!("  userData: {}\n  kubelet:", "x".repeat(16_384));
    for (right, wrong, message) in [
        (
            "systemReserved",
            "systemReseved",
            ":19: EC2NodeClass default: spec.kubelet.systemReseved: unknown field; did",
        ),
        ("gp3", "gp33", "did you mean gp3?"),
        ("al2023@", "al2@", ":10: EC2NodeClass default: spec.amiSelectorTerms[0].alias: Amazon Linux 2 has no"),
        ("  kubelet:", &oversized, ":18: EC2NodeClass default: spec.userData: with the generated part"),
    ] {
        tenon("plan -f - --pods 1 --requests cpu=1", example().replace(right, wrong)).assert_refused(message);
    }
}

#[test]
fn two_copies_of_a_class_must_have_one_spec() {
    tenon("catalog -f config/aws -f -", example().replace("100Gi", "50Gi")).assert_refused("the two differ");
}

fn gce_example() -> String {
    fs::read_to_string(root().join("config/gce/pool.yaml")).unwrap()
}

#[test]
fn a_gce_class_has_compute_engines_sample_and_its_catalog_reads_back() {
    let catalog = tenon("catalog -f - -o json", gce_example()).json();
    let types = catalog["instanceTypes"].as_array().unwrap();
    let own = types.iter().find(|own| own["name"] == "n2-standard-4").unwrap();
    let expected = serde_json::json!({"cpu": "3920m", "memory": "13257Mi", "ephemeral-storage": "27Gi", "pods": "64"});
    assert_eq!(own["allocatable"], expected);
    let again = tenon("catalog --provider gce -f config/gce --catalog - -o json", catalog.to_string());
    assert_eq!(again.json(), catalog);
}

#[test]
fn a_mistake_in_a_gce_class_is_refused_with_its_line_and_fix() {
    for (right, wrong, message) in [
        ("maxPods", "maxPod", ":14: GCENodeClass default: spec.kubeletConfiguration.maxPod: unknown field; did"),
        ("sizeGiB: 60", "category: pd-sdd", "did you mean pd-ssd?"),
        ("  disks:", "  autoGPUTaint: true\n  disks:", ":11: GCENodeClass default: spec.autoGPUTaint: Tenon does not"),
        ("instance-family", "instance-famly", "did you mean karpenter.k8s.gcp/instance-family?"),
    ] {
        tenon("plan -f - --pods 1 --requests cpu=1", gce_example().replace(right, wrong)).assert_refused(message);
    }
}

#[test]
fn compute_engine_is_not_asked_without_a_project() {
    tenon("catalog --provider gce -f config/gce", "").assert_refused("give --project-id or PROJECT_ID");
}

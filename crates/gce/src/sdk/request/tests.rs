use std::sync::Arc;

use serde_json::{Value, from_value, json};
use tenon_model::labels::ON_DEMAND;
use tenon_model::{InstanceType, Offering};

use super::*;
use crate::sdk::resolve::{Gke, Image, Lender, Project, Reservation};
use crate::sdk::vm::Vm;
use crate::{GceNodeClassSpec, Gpu};

const IMAGE: &str = "projects/p/global/images/node-1";

pub(in crate::sdk) fn class(spec: Value) -> Resolved {
    let gpu = Some(Gpu { name: "nvidia-l4".into(), count: 1 });
    let shapes = [("n2-standard-4", None), ("g2-standard-4", gpu)].map(|(name, gpu)| {
        (name.to_owned(), Shape { name: name.into(), cpus: 4, memory_mib: 16384, gpu, ..Shape::default() })
    });
    let mut whole = json!({"imageSelectorTerms": [{"id": IMAGE}], "startupScript": "join"});
    whole.as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
    Resolved {
        name: "default".into(),
        spec: from_value(whole).unwrap(),
        hash: "hash".into(),
        project: Arc::new(Project::default()),
        shapes: Arc::new(shapes.into()),
        catalog: Arc::default(),
        images: vec![Image { source: IMAGE.into(), arm: false, gpu: None }],
        reservations: vec![Reservation {
            ours: 0,
            name: "held".into(),
            zone: "r-1-a".into(),
            machine_type: "n2-standard-4".into(),
            available: 1,
            specific: true,
        }],
    }
}

pub(in crate::sdk) fn claim() -> NodeClaim {
    let spec = json!({"requirements": [], "nodeClassRef": {"group": "g", "kind": "k", "name": "default"}});
    from_value(json!({"metadata": {"name": "team.a-x7k2p"}, "spec": spec})).unwrap()
}

/// A dual-stack cluster with one pool, whose `kube-env` ends with `entry`.
pub(in crate::sdk) fn gke(pool: &str, entry: &str) -> Gke {
    let kube_env = format!("KUBELET_ARGS: --v=2\nSERVER_BINARY_TAR_URL: linux-amd64\n{entry}");
    let properties = json!({
        "canIpForward": true,
        "networkInterfaces": [{"stackType": "IPV4_IPV6", "ipv6AccessConfigs": [{"type": "DIRECT_IPV6"}]}],
        "metadata": {"items": [{"key": "kube-env", "value": kube_env}, {"key": "kubelet-config", "value": "a: b"}]},
    });
    let pool = from_value(json!({"name": pool, "version": "1.34.1-gke.1"})).unwrap();
    let lender = Lender::new(&pool, from_value(properties).unwrap()).unwrap();
    Gke { lenders: [("amd64".into(), Arc::new(lender))].into(), ..Gke::default() }
}

/// The request for a self-managed cluster, and what would be read back from it.
fn order(spec: Value, machine_type: &str, capacity_type: &str) -> (Value, Vm) {
    let settings = Settings {
        cluster_name: "Shop.example".into(),
        cluster_location: "r-1".into(),
        joining: Joining::SelfManaged,
        ..Settings::default()
    };
    let labels = [(RESERVATION_ID.into(), "held".into())].into();
    let offering = Offering { labels, ..crate::labels::offering("r-1-a", capacity_type, 1.0, settings.joining) };
    let instance_type = InstanceType { name: machine_type.into(), offerings: vec![offering], ..Default::default() };
    let order = Order {
        settings: &settings,
        class: &class(spec),
        claim: &claim(),
        choice: &Choice { instance_type: Arc::new(instance_type), offering: 0 },
        address: &Address { project: "p".into(), zone: "r-1-a".into(), name: "vm".into() },
        spot_taints: &[],
    };
    let instance = order.instance().unwrap();
    (json!(instance), Vm::read(&instance, "r-1-a", &settings))
}

#[test]
fn every_field_of_the_class_that_concerns_the_vm_is_in_the_request() {
    let data = json!({
        "sizeGiB": 50, "category": "hyperdisk-balanced", "deviceName": "data", "kmsKeyName": "key",
        "kmsKeyServiceAccount": "kms@p", "provisionedIOPS": 3000, "provisionedThroughput": 140,
    });
    let spec = json!({
        "serviceAccount": "nodes@p",
        "disks": [data, {"boot": true, "sizeGiB": 60}],
        "subnetRangeNames": ["pods"],
        "kubeletConfiguration": {"maxPods": 32},
        "networkConfig": {
            "enablePrivateNodes": true,
            "subnetwork": "main",
            "additionalNetworkInterfaces": [{"network": "net-2", "subnetwork": "second"}],
        },
        "networkTags": ["web"],
        "gvnic": {"enabled": true},
        "labels": {"team": "shop"},
        "resourceManagerTags": {"tagKeys/1": "tagValues/2"},
        "shieldedInstanceConfig": {"enableSecureBoot": true, "enableVtpm": false, "enableIntegrityMonitoring": false},
        "confidentialInstanceType": "SEV_SNP",
        "minCpuPlatform": "AMD Milan",
        "advancedMachineFeatures": {"enableNestedVirtualization": true, "threadsPerCore": 1},
        "preemptionNoticeDuration": "2m",
    });
    let (request, _) = order(spec.clone(), "n2-standard-4", SPOT);
    let interfaces = json!([
        {"subnetwork": "main", "nicType": "GVNIC", "aliasIpRanges": [{"subnetworkRangeName": "pods", "ipCidrRange": "/26"}]},
        {"network": "net-2", "subnetwork": "second", "nicType": "GVNIC"},
    ]);
    for (path, value) in [
        ("/serviceAccounts/0/email", json!("nodes@p")),
        ("/disks/0/initializeParams/sourceImage", json!(IMAGE)),
        ("/disks/0/initializeParams/diskSizeGb", json!("60")),
        ("/disks/1/autoDelete", json!(true)),
        ("/disks/1/deviceName", json!("data")),
        ("/disks/1/diskEncryptionKey", json!({"kmsKeyName": "key", "kmsKeyServiceAccount": "kms@p"})),
        ("/disks/1/initializeParams/diskType", json!("zones/r-1-a/diskTypes/hyperdisk-balanced")),
        ("/disks/1/initializeParams/provisionedIops", json!("3000")),
        ("/disks/1/initializeParams/provisionedThroughput", json!("140")),
        ("/disks/1/initializeParams/labels/team", json!("shop")),
        ("/networkInterfaces", interfaces),
        ("/tags/items", json!(["web"])),
        ("/labels/team", json!("shop")),
        ("/params/resourceManagerTags", spec["resourceManagerTags"].clone()),
        ("/shieldedInstanceConfig", spec["shieldedInstanceConfig"].clone()),
        ("/confidentialInstanceConfig/confidentialInstanceType", json!("SEV_SNP")),
        ("/minCpuPlatform", json!("AMD Milan")),
        ("/advancedMachineFeatures", spec["advancedMachineFeatures"].clone()),
        ("/scheduling/preemptionNoticeDuration/seconds", json!("120")),
        ("/scheduling/instanceTerminationAction", json!("DELETE")),
    ] {
        assert_eq!(request.pointer(path), Some(&value), "{path}");
    }
}

#[test]
fn a_vm_tells_what_it_was_launched_for() {
    for capacity_type in [ON_DEMAND, SPOT, RESERVED] {
        let (request, Vm { ours, machine, .. }) = order(json!({}), "n2-standard-4", capacity_type);
        assert!(ours);
        assert_eq!((machine.claim.as_deref(), machine.image_id.as_deref()), (Some("team.a-x7k2p"), Some(IMAGE)));
        assert_eq!(&*machine.labels[tenon_model::labels::CAPACITY_TYPE], capacity_type);
        assert_eq!(machine.labels.contains_key(RESERVATION_ID), capacity_type == RESERVED);
        assert_eq!(request["reservationAffinity"]["values"] == json!(["held"]), capacity_type == RESERVED);
        assert_eq!(&*machine.annotations[crate::class::STAMP.hash_key], "hash");
    }
}

#[test]
fn a_vm_that_cannot_migrate_is_stopped_for_maintenance() {
    let policy = |spec, machine_type| order(spec, machine_type, ON_DEMAND).0["scheduling"]["onHostMaintenance"].clone();
    assert_eq!(policy(json!({}), "n2-standard-4"), Value::Null);
    assert_eq!(policy(json!({}), "g2-standard-4"), "TERMINATE");
    assert_eq!(policy(json!({"confidentialInstanceType": "SEV"}), "n2-standard-4"), "TERMINATE");
}

#[test]
fn a_gke_node_takes_the_clusters_network() {
    let gke = Gke {
        id: "0123456789abcdef".into(),
        network: "net".into(),
        subnetwork: "sub".into(),
        pod_range: Some("pods".into()),
        private_nodes: true,
        ..Gke::default()
    };
    let (spec, shape) = (GceNodeClassSpec::default(), Shape { cpus: 4, ..Shape::default() });
    let pods = json!([{"subnetworkRangeName": "pods", "ipCidrRange": "/24"}]);
    let interfaces = json!(network::interfaces(&spec, Some(&gke), &shape));
    assert_eq!(interfaces, json!([{"network": "net", "subnetwork": "sub", "aliasIpRanges": pods}]));
    assert_eq!(network::tags(&spec, Some(&gke), "shop").items, ["gke-shop-01234567-node"]);
    assert_eq!([1, 8, 9, 64, 65, 256, 512].map(network::prefix_length), [28, 28, 27, 25, 24, 23, 22]);
}

#[test]
fn forwarding_and_ipv6_follow_the_pool_or_else_the_pod_range() {
    let (spec, shape, gke) = (GceNodeClassSpec::default(), Shape::default(), gke("pool", ""));
    let first = json!(network::interfaces(&spec, Some(&gke), &shape)[0]);
    assert_eq!(first["stackType"], "IPV4_IPV6");
    assert_eq!(first["ipv6AccessConfigs"], json!([{"type": "DIRECT_IPV6"}]));
    assert_eq!(network::can_ip_forward(&spec, Some(&gke), &shape), Some(true));
    let forwards = |spec| order(spec, "n2-standard-4", SPOT).0["canIpForward"].clone();
    assert_eq!((forwards(json!({})), forwards(json!({"subnetRangeName": "pods"}))), (json!(true), Value::Null));
}

#[test]
fn hpc_types_and_the_larger_z3_do_not_migrate() {
    let migrates =
        |(name, local_ssds): (&str, i64)| Shape { name: name.into(), local_ssds, ..Shape::default() }.migrates();
    let types = [("z3-highmem-44-highlssd", 6), ("z3-highmem-88", 12), ("h3-standard-88", 0), ("h4d-standard-192", 0)];
    assert_eq!(types.map(migrates), [true, false, false, false]);
}

use serde_json::{Value, json};

use super::*;
use crate::class::tests::spec;

fn m5_large() -> Shape {
    Shape {
        name: "m5.large".into(),
        cpus: 2,
        memory_mib: 8192,
        hypervisor: "nitro".into(),
        cards: vec![3],
        addresses_per_interface: 10,
        ebs_attachments: Some(27),
        ebs_attachments_shared: true,
        ..Shape::default()
    }
}

fn node(shape: &Shape, fields: Value) -> Option<InstanceType> {
    shape.instance_type(&spec(fields), &Settings::default(), "us-east-1", Vec::new())
}

fn aliased(family: &str, kubelet: Value) -> Value {
    json!({"amiSelectorTerms": [{"alias": format!("{family}@latest")}], "kubelet": kubelet})
}

#[test]
fn the_kubelets_settings_and_the_family_decide_the_allocatable() {
    let al = |kubelet| aliased("al2023", kubelet);
    let reserved = json!({"kubeReserved": {"memory": "1Gi"}, "systemReserved": {"cpu": "100m", "pid": "1000"}});
    let evicting = json!({"evictionHard": {"memory.available": "25%", "nodefs.available": "100%"}});
    // The kubelet sees 7577Mi.
    for (fields, expected) in [
        (al(json!({})), "cpu=1930m,ephemeral-storage=17Gi,memory=6903Mi,pods=29"),
        (al(json!({"maxPods": 110})), "cpu=1930m,ephemeral-storage=17Gi,memory=6903Mi,pods=110"),
        (al(json!({"podsPerCore": 4})), "cpu=1930m,ephemeral-storage=17Gi,memory=6903Mi,pods=8"),
        (al(json!({"podsPerCore": 0})), "cpu=1930m,ephemeral-storage=17Gi,memory=6903Mi,pods=29"),
        (al(reserved), "cpu=1830m,ephemeral-storage=17Gi,memory=6453Mi,pods=29"),
        (al(evicting), "cpu=1930m,ephemeral-storage=19Gi,memory=5231360Ki,pods=29"),
        (
            aliased("bottlerocket", json!({"maxPods": 110, "podsPerCore": 4})),
            "cpu=1930m,ephemeral-storage=17Gi,memory=6012Mi,pods=110",
        ),
        (
            aliased("windows2022", json!({})),
            "cpu=1930m,ephemeral-storage=44Gi,memory=6012Mi,pods=110,vpc.amazonaws.com/PrivateIPv4Address=9",
        ),
    ] {
        assert_eq!(node(&m5_large(), fields.clone()).unwrap().allocatable.to_string(), expected, "{fields}");
    }
}

#[test]
fn a_reserved_interface_lowers_the_pods_and_not_the_reserved_memory() {
    let sized = |reserved_enis| {
        let settings = Settings { reserved_enis, ..Settings::default() };
        m5_large().instance_type(&spec(json!({})), &settings, "", Vec::new()).map(|own| own.allocatable.to_string())
    };
    assert_eq!(sized(1).unwrap(), "cpu=1930m,ephemeral-storage=17Gi,memory=6903Mi,pods=20");
    assert_eq!(sized(3), None);
}

#[test]
fn storage_is_that_of_the_disk_which_holds_the_kubelets_data() {
    let disk = |name: &str, size: &str, root: bool| json!({"deviceName": format!("/dev/{name}"), "ebs": {"volumeSize": size}, "rootVolume": root});
    let two = [disk("xvda", "30Gi", false), disk("xvdb", "100G", false)];
    for (family, disks, raid, local_gb, expected) in [
        ("AL2023", json!(two), None, Some(75), "30Gi"),
        ("AL2023", json!(two), Some("RAID0"), Some(75), "75G"),
        ("AL2023", json!(two), Some("RAID0"), None, "30Gi"),
        ("AL2023", json!([disk("xvda", "30Gi", false), disk("xvdc", "1Ti", true)]), None, None, "1Ti"),
        ("AL2023", json!([disk("xvdc", "1Ti", false)]), None, None, "20Gi"),
        ("Bottlerocket", json!(two), None, None, "94Gi"),
        ("Custom", json!(two), None, None, "94Gi"),
        ("Custom", json!([]), None, None, "20Gi"),
    ] {
        let fields = json!({"amiFamily": family, "blockDeviceMappings": disks, "instanceStorePolicy": raid});
        let own = node(&Shape { local_gb, ..m5_large() }, fields.clone()).unwrap();
        assert_eq!(own.capacity.get("ephemeral-storage"), expected.parse().unwrap(), "{fields}");
    }
}

#[test]
fn a_type_that_lacks_what_the_class_asks_for_is_left_out() {
    let interface = |card: i32, kind: &str| json!({"networkCardIndex": card, "deviceIndex": 0, "interfaceType": kind});
    let with_efa = json!({"networkInterfaces": [interface(0, "interface"), interface(1, "efa-only")]});
    let tracking = json!({"connectionTracking": {"udpTimeout": 30}});
    let nested = json!({"cpuOptions": {"nestedVirtualization": "enabled"}});
    let changed = |change: fn(&mut Shape)| {
        let mut shape = m5_large();
        change(&mut shape);
        shape
    };
    for (fields, unfit, fit) in [
        (json!({}), changed(|shape| shape.name = "a1.large".into()), m5_large()),
        (aliased("windows2019", json!({})), changed(|shape| shape.arm = true), m5_large()),
        (tracking, changed(|shape| shape.hypervisor = "xen".into()), m5_large()),
        (nested, m5_large(), changed(|shape| shape.nested_virtualization = true)),
        (with_efa, m5_large(), changed(|shape| (shape.cards, shape.efa_interfaces) = (vec![3, 3], 2))),
        (json!({"kubelet": {"kubeReserved": {"cpu": "2"}}}), m5_large(), changed(|shape| shape.cpus = 4)),
    ] {
        assert!(node(&unfit, fields.clone()).is_none() && node(&fit, fields.clone()).is_some(), "{fields}");
    }
}

#[test]
fn names_become_labels_and_devices_resources() {
    let label = |own: &InstanceType, name: &str| own.labels[&*format!("karpenter.k8s.aws/instance-{name}")].clone();
    for (name, category, generation) in
        [("u-6tb1.metal", "u", "1"), ("u7in-16tb.224xlarge", "u", "7"), ("p6-b200.48xlarge", "p", "6")]
    {
        let own = node(&Shape { name: name.into(), ..m5_large() }, json!({})).unwrap();
        assert_eq!((&*label(&own, "category"), &*label(&own, "generation")), (category, generation));
    }
    let gpu = Gpu { name: "RTX PRO 4500".into(), maker: "NVIDIA".into(), count: 2, memory_mib: 32_768 };
    let own = node(&Shape { gpus: vec![gpu], efa_interfaces: 1, ..m5_large() }, json!({})).unwrap();
    assert_eq!(&*label(&own, "gpu-name"), "rtx-pro-4500");
    assert!(own.allocatable.to_string().ends_with("nvidia.com/gpu=2,pods=29,vpc.amazonaws.com/efa=1"));
}

#[test]
fn the_attach_limit_leaves_room_for_the_nodes_own_disks_and_a_shared_interface() {
    let limit =
        |shape: &Shape, family| node(shape, aliased(family, json!({}))).unwrap().attach_limits["ebs.csi.aws.com"];
    assert_eq!((limit(&m5_large(), "al2023"), limit(&m5_large(), "bottlerocket")), (25, 24));
    assert_eq!(limit(&Shape { ebs_attachments: Some(32), ebs_attachments_shared: false, ..m5_large() }, "al2023"), 31);
}

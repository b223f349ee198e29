use serde_json::json;

use crate::{POOLS, command, tenon};

#[test]
fn what_if_pods_get_the_labels_and_taints_that_they_ask_for() {
    let flags = "--pods 3 --requests cpu=1,memory=2Gi --selector example.com/tier=batch;kubernetes.io/arch=amd64 \
                 --toleration other;example.com/tier=batch:Equal:NoSchedule";
    let plan = tenon(&format!("plan -f {POOLS} -o json {flags}"), "").json();
    let nodes = plan["nodes"].as_array().unwrap();
    assert_eq!(nodes.iter().map(|node| node["pods"].as_array().unwrap().len()).sum::<usize>(), 3);
    for node in nodes {
        assert_eq!(node["taints"], json!([{"key": "example.com/tier", "value": "batch", "effect": "NoSchedule"}]));
        assert_eq!([&node["capacityType"], &node["labels"]["kubernetes.io/arch"]], ["spot", "amd64"]);
    }
    assert_eq!(plan["sampleCatalog"], true);
}

#[test]
fn a_bad_flag_exits_2_and_is_named() {
    for (flags, expected) in [
        ("--pods 1", "--requests"),
        ("--pods 9999999 --requests cpu=1", "--pods"),
        ("--pods 1 --requests memroy=1Gi", "--requests[memroy]: unknown resource; did you mean memory?"),
        ("--pods 1 --requests cpu=1,cpu=2", "cpu is given twice"),
        ("--pods 1 --requests cpu=1 --selector k", "--selector k: write pairs"),
        ("--pods 1 --requests cpu=1 --toleration k=v:Exists", "both a value and the operator Exists"),
        ("--config absent.yaml", "absent.yaml: cannot read it"),
    ] {
        tenon(&format!("plan -f {POOLS} {flags}"), "").assert_refused(expected);
    }
}

#[test]
fn a_printed_catalog_gives_the_same_plan() {
    let catalog = tenon("catalog -o json", "").stdout;
    assert_eq!(tenon("plan -f config/examples --catalog -", catalog), tenon("plan -f config/examples", ""));
}

#[test]
fn instance_types_in_the_kwok_format_lose_their_overhead_and_gain_labels() {
    let is = |key, value| json!({"key": key, "operator": "In", "values": [value]});
    let offering = json!({"Price": 0.5, "Requirements": [is("topology.kubernetes.io/zone", "z"), is("karpenter.sh/capacity-type", "spot")]});
    let types = json!([{
        "Name": "c-2x", "architecture": "arm64", "operatingSystems": ["linux"],
        "resources": {"cpu": "2", "memory": "1Gi"}, "offerings": [offering],
    }]);
    let catalog = tenon("catalog --provider kwok -o json --instance-types-file-path -", types.to_string()).json();
    let own = &catalog["instanceTypes"][0];
    assert_eq!(own["allocatable"], json!({"cpu": "1900m", "memory": "1014Mi", "pods": "110"}));
    assert_eq!(own["offerings"], json!([{"zone": "z", "capacityType": "spot", "price": 0.5}]));
    assert_eq!(["family", "size"].map(|key| &own["labels"][format!("karpenter.kwok.sh/instance-{key}")]), ["c", "2"]);
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    let mut child = command("catalog -o json").spawn().unwrap();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
}

#[test]
fn completions_know_every_command_and_its_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = tenon(&format!("completions {shell}"), "").stdout;
        assert!(["handback", "dry-run", "kubeconfig"].iter().all(|word| script.contains(word)), "{shell}");
    }
    assert_eq!(tenon("completions csh", "").code, 2);
}

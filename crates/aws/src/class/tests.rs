use serde_json::{Value, json};

use super::*;

/// A valid AL2023 spec, with `fields` in place of its own.
pub(crate) fn spec(fields: Value) -> Ec2NodeClassSpec {
    let mut spec = json!({
        "role": "node",
        "amiSelectorTerms": [{"alias": "al2023@latest"}],
        "subnetSelectorTerms": [{"tags": {"cluster": "*"}}],
        "securityGroupSelectorTerms": [{"id": "sg-0a"}],
    });
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    serde_json::from_value(spec).unwrap()
}

#[test]
fn each_fault_names_its_field_and_the_fix() {
    let images = |terms: Value| json!({"amiSelectorTerms": terms});
    let disk = |ebs: Value| json!({"blockDeviceMappings": [{"deviceName": "/dev/xvda", "ebs": ebs}]});
    let efa = json!({"networkCardIndex": 0, "deviceIndex": 0, "interfaceType": "efa-only"});
    for (fields, field, fix) in [
        (json!({"role": null}), "role", "exactly one"),
        (json!({"instanceProfile": "own"}), "role", "exactly one"),
        (json!({"subnetSelectorTerms": []}), "subnetSelectorTerms", "at least one term"),
        (json!({"subnetSelectorTerms": [{"tags": {}}]}), "subnetSelectorTerms[0]", "give id or tags"),
        (json!({"subnetSelectorTerms": [{"tags": {"a": ""}}]}), "subnetSelectorTerms[0].tags", "\"*\""),
        (json!({"subnetSelectorTerms": [{"id": "sg-1"}]}), "subnetSelectorTerms[0].id", "like subnet-"),
        (json!({"securityGroupSelectorTerms": [{"name": ""}]}), "securityGroupSelectorTerms[0].name", "is empty"),
        (images(json!([{"alias": "al2@latest"}])), "amiSelectorTerms[0].alias", "use the alias al2023@latest"),
        (json!({"amiFamily": "AL2", "amiSelectorTerms": [{"id": "ami-1"}]}), "amiFamily", "al2023@latest"),
        (images(json!([{"alias": "al2023"}])), "amiSelectorTerms[0].alias", "family@version"),
        (images(json!([{"alias": "windows2022@v1"}])), "amiSelectorTerms[0].alias", "only the version latest"),
        (images(json!([{"alias": "al2023@latest"}, {"id": "ami-1"}])), "amiSelectorTerms[0]", "only term"),
        (images(json!([{"id": "ami-1"}])), "amiFamily", "required"),
        (json!({"amiFamily": "Custom", "amiSelectorTerms": [{"owner": "self"}]}), "amiSelectorTerms[0]", "name or"),
        (json!({"amiFamily": "Bottlerocket"}), "amiFamily", "the alias is for AL2023"),
        (json!({"tags": {"karpenter.sh/nodepool": "a"}}), "tags[karpenter.sh/nodepool]", "restricted"),
        (json!({"tags": {"kubernetes.io/cluster/a": "b"}}), "tags[kubernetes.io/cluster/a]", "restricted"),
        (json!({"kubelet": {"maxPods": -1}}), "kubelet.maxPods", "0 or more"),
        (json!({"kubelet": {"kubeReserved": {"memroy": "1Gi"}}}), "kubelet.kubeReserved[memroy]", "mean memory?"),
        (json!({"kubelet": {"systemReserved": {"cpu": "-1"}}}), "kubelet.systemReserved[cpu]", "0 or more"),
        (json!({"kubelet": {"evictionHard": {"pid.available": "101%"}}}), "kubelet.evictionHard[pid.available]", "5%"),
        (json!({"kubelet": {"evictionSoft": {"memory.available": "1Gi"}}}), "kubelet.evictionSoft", "same signals"),
        (disk(json!({"volumeSize": "100"})), "blockDeviceMappings[0].ebs.volumeSize", "100Gi"),
        (disk(json!({"volumeSize": "65Ti"})), "blockDeviceMappings[0].ebs.volumeSize", "64Ti"),
        (disk(json!({"iops": 3000})), "blockDeviceMappings[0].ebs", "volumeSize or snapshotID"),
        (json!({"networkInterfaces": [efa]}), "networkInterfaces", "card 0, device 0"),
        (json!({"connectionTracking": {"udpTimeout": 61}}), "connectionTracking.udpTimeout", "30 to 60"),
    ] {
        let faults = spec(fields.clone()).validate().unwrap_err();
        let [fault] = &faults.0[..] else { panic!("{fields}: {faults}") };
        assert_eq!(fault.field, format!("spec.{field}"));
        assert!(fault.problem.contains(fix), "{fields}: {faults}");
    }
}

#[test]
fn custom_may_override_an_aliass_family() {
    let custom = spec(json!({"amiFamily": "Custom"}));
    assert_eq!((custom.validate(), custom.family()), (Ok(()), Family::Custom));
    assert_eq!(custom.block_devices(), []);
}

#[test]
fn the_hash_follows_only_what_a_running_instance_cannot_take_up() {
    let hash = |fields| spec(fields).hash();
    // A change to this value replaces every node, unless the version of STAMP changes with it.
    assert_eq!(hash(json!({})), "22cfa8c230f84e4f");
    for same in [
        json!({"amiFamily": "AL2023", "amiSelectorTerms": [{"id": "ami-1"}]}),
        json!({"subnetSelectorTerms": [{"id": "subnet-1"}], "ipPrefixCount": 2}),
        json!({"metadataOptions": {"httpTokens": "required"}, "kubelet": {}, "tags": {}}),
    ] {
        assert_eq!(hash(same.clone()), hash(json!({})), "{same}");
    }
    for other in [
        json!({"amiSelectorTerms": [{"alias": "bottlerocket@latest"}]}),
        json!({"kubelet": {"maxPods": 20}}),
        json!({"userData": "true"}),
        json!({"role": "other"}),
    ] {
        assert_ne!(hash(other.clone()), hash(json!({})), "{other}");
    }
}

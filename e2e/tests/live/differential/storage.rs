//! Random volumes.

use serde_json::{Value, json};

use super::dice::{Dice, tidy};
use super::machines::{ARCH, DISK_ZONE, HOSTNAME, OLD_ZONE, ZONE, ZONES, requirement};

pub const DRIVERS: [&str; 2] = ["ebs.csi.aws.com", "disk.example.com"];
const CLASSES: [&str; 4] = ["anywhere", "zonal", "by-driver", "either"];

/// The same in every cluster. The first is the default.
pub fn classes() -> Vec<Value> {
    let within = |key: &str, values: &[&str]| json!({"key": key, "values": values});
    let topologies = [
        vec![],
        vec![vec![within(ZONE, &["a"])]],
        vec![vec![within(DISK_ZONE, &["b", "c"])]],
        vec![vec![within(ZONE, &["c"])], vec![within(OLD_ZONE, &["a", "b"]), within(ARCH, &["amd64"])]],
    ];
    let class = |(index, terms): (usize, Vec<Vec<Value>>)| {
        let default = json!({"storageclass.kubernetes.io/is-default-class": (index == 0).to_string()});
        json!({
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {"name": CLASSES[index], "annotations": default},
            "provisioner": DRIVERS[index % 2],
            "volumeBindingMode": "WaitForFirstConsumer",
            "allowedTopologies": Value::from_iter(terms.iter().map(|term| json!({"matchLabelExpressions": term}))),
        })
    };
    topologies.into_iter().enumerate().map(class).collect()
}

pub fn claim_spec(dice: &Dice) -> Value {
    tidy(json!({
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
        "storageClassName": dice.maybe(0.7, || dice.pick(&CLASSES)),
    }))
}

pub fn claim(namespace: &str, name: &str, spec: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"namespace": namespace, "name": name},
        "spec": spec,
    })
}

/// A claim, and the volume that it is bound to.
pub fn bound_claim(namespace: &str, name: &str, driver: &str) -> [Value; 2] {
    let (modes, size) = (["ReadWriteOnce"], json!({"storage": "1Gi"}));
    let spec = json!({"accessModes": modes, "resources": {"requests": size}, "volumeName": name});
    let mut claim = claim(namespace, name, &spec);
    claim["metadata"]["annotations"] = json!({"pv.kubernetes.io/bind-completed": "yes"});
    claim["status"] = json!({"phase": "Bound"});
    let volume = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name},
        "spec": {
            "accessModes": modes,
            "capacity": size,
            "claimRef": {"namespace": namespace, "name": name},
            "csi": {"driver": driver, "volumeHandle": name},
        },
    });
    [claim, volume]
}

/// A claim, with its volume if it has one yet.
pub fn any_claim(dice: &Dice, namespace: &str, name: &str) -> Vec<Value> {
    if dice.chance(0.3) {
        return vec![claim(namespace, name, &claim_spec(dice))];
    }
    let [claim, mut volume] = bound_claim(namespace, name, dice.pick(&DRIVERS));
    if dice.chance(0.15) {
        volume["metadata"]["labels"] = json!({dice.pick(&[ZONE, OLD_ZONE]): dice.some(&ZONES, 2).join("__")});
    } else if dice.chance(0.8) {
        let key = || dice.pick(&[ZONE, ZONE, DISK_ZONE, DISK_ZONE, OLD_ZONE, HOSTNAME]);
        let terms = dice.several(1..=2, |_| json!({"matchExpressions": [requirement(dice, key())]}));
        volume["spec"]["nodeAffinity"] = json!({"required": {"nodeSelectorTerms": terms}});
    }
    vec![claim, volume]
}

pub fn mount(claim: &str) -> Value {
    json!({"name": claim, "persistentVolumeClaim": {"claimName": claim}})
}

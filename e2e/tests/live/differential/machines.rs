//! Random catalogs, pools and nodes, and the labels and taints that they draw on.

use serde_json::{Value, json};

use super::dice::{Dice, items, text, tidy};
use super::storage::DRIVERS;
use crate::{CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL};

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const OLD_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
pub const DISK_ZONE: &str = "topology.ebs.csi.aws.com/zone";
pub const ARCH: &str = "kubernetes.io/arch";
const OLD_ARCH: &str = "beta.kubernetes.io/arch";
const OLD_TYPE: &str = "beta.kubernetes.io/instance-type";
/// A number that some types have.
pub const GENERATION: &str = "example.com/generation";
/// A label of offerings, which spans zones.
pub const CELL: &str = "example.com/cell";
/// Labels that pools give. The second is a number.
pub const TEAM: &str = "example.com/team";
pub const LEVEL: &str = "example.com/level";

pub const ZONES: [&str; 3] = ["a", "b", "c"];
const TYPES: [&str; 4] = ["t0", "t1", "t2", "t3"];
const ARCHES: [&str; 2] = ["amd64", "arm64"];
const CAPACITY_TYPES: [&str; 2] = ["on-demand", "spot"];
const NUMBERS: [&str; 3] = ["1", "2", "3"];
const ALIASES: [(&str, &str); 4] = [(OLD_ZONE, ZONE), (DISK_ZONE, ZONE), (OLD_ARCH, ARCH), (OLD_TYPE, INSTANCE_TYPE)];

pub const NODE_KEYS: [&str; 14] = [
    ZONE,
    OLD_ZONE,
    DISK_ZONE,
    ARCH,
    OLD_ARCH,
    INSTANCE_TYPE,
    OLD_TYPE,
    CAPACITY_TYPE,
    NODE_POOL,
    HOSTNAME,
    GENERATION,
    CELL,
    TEAM,
    LEVEL,
];

pub fn values_of(key: &str) -> &'static [&'static str] {
    match key {
        ZONE | OLD_ZONE | DISK_ZONE => &ZONES,
        ARCH | OLD_ARCH => &ARCHES,
        INSTANCE_TYPE | OLD_TYPE => &TYPES,
        CAPACITY_TYPE => &CAPACITY_TYPES,
        NODE_POOL => &["pool0", "pool1"],
        HOSTNAME => &["old0", "old1"],
        CELL => &["east", "west"],
        TEAM => &["red", "green", "blue"],
        _ => &NUMBERS,
    }
}

/// A node selector's requirement, with any operator that suits the key.
pub fn requirement(dice: &Dice, key: &str) -> Value {
    let values = values_of(key);
    match dice.roll(0..=9) {
        0..4 if values == NUMBERS => json!({"key": key, "operator": dice.pick(&["Gt", "Lt"]), "values": ["2"]}),
        0..6 => json!({"key": key, "operator": "In", "values": dice.some(values, 3)}),
        6..8 => json!({"key": key, "operator": "NotIn", "values": [dice.pick(values)]}),
        _ => json!({"key": key, "operator": dice.pick(&["Exists", "Exists", "DoesNotExist"])}),
    }
}

/// Whether a node with these labels meets a requirement.
pub fn meets(labels: &Value, requirement: &Value) -> bool {
    let (label, values) = (&labels[text(&requirement["key"])], &requirement["values"]);
    let number = |json: &Value| text(json).parse::<i64>().ok();
    let order = number(label).zip(number(&values[0])).map(|(own, bound)| own.cmp(&bound));
    match text(&requirement["operator"]) {
        "In" => items(values).contains(label),
        "NotIn" => !items(values).contains(label),
        "Exists" => !label.is_null(),
        "DoesNotExist" => label.is_null(),
        "Gt" => order.is_some_and(|order| order.is_gt()),
        "Gte" => order.is_some_and(|order| order.is_ge()),
        "Lt" => order.is_some_and(|order| order.is_lt()),
        "Lte" => order.is_some_and(|order| order.is_le()),
        other => panic!("no requirement is made with {other}"),
    }
}

pub fn taint(dice: &Dice) -> Value {
    let effect = dice.pick(&["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"]);
    json!({"key": "dedicated", "value": dice.pick(&["x", "y"]), "effect": effect})
}

pub fn tolerations(dice: &Dice) -> Value {
    json!([
        dice.maybe(0.3, || taint(dice)),
        dice.maybe(0.3, || json!({"key": "dedicated", "operator": "Exists"})),
        dice.maybe(0.4, || json!({"key": "spot", "operator": "Exists", "effect": "NoSchedule"})),
        dice.maybe(0.1, || json!({"operator": "Exists", "effect": dice.maybe(0.5, || "NoSchedule")})),
    ])
}

pub fn config(dice: &Dice) -> Value {
    let spot_taint = || json!({"key": "spot", "effect": dice.pick(&["NoSchedule", "NoSchedule", "PreferNoSchedule"])});
    tidy(json!({"nodes": {"spotTaints": [dice.maybe(0.4, spot_taint)]}}))
}

/// Machines so small that a few pods fill them.
pub fn instance_types(dice: &Dice) -> Vec<Value> {
    let sized = |(name, cpu): (&str, u32)| {
        let allocatable = json!({
            "cpu": format!("{}m", 1000 * cpu - dice.pick(&[0, 0, 100])),
            "memory": format!("{}Mi", cpu * dice.pick(&[1024, 2000, 4096])),
            "pods": dice.roll(3..=12).to_string(),
            "ephemeral-storage": dice.pick(&["4Gi", "10G", "20Gi"]),
            "hugepages-2Mi": dice.maybe(0.5, || "512Mi"),
            "example.com/widget": dice.maybe(0.5, || dice.roll(1..=4).to_string()),
            "nvidia.com/gpu": dice.maybe(0.25, || "2"),
        });
        let mut capacity = allocatable.clone();
        capacity["cpu"] = cpu.to_string().into();
        let offering = |zone, capacity_type| {
            json!({
                "zone": zone,
                "capacityType": capacity_type,
                "price": f64::from(cpu * dice.roll(30..=50)) / if capacity_type == "spot" { 2000.0 } else { 1000.0 },
                "available": dice.maybe(0.05, || false),
                "labels": {CELL: if zone == "c" { "west" } else { "east" }},
            })
        };
        tidy(json!({
            "name": name,
            "labels": {
                ARCH: dice.pick(&ARCHES),
                "kubernetes.io/os": "linux",
                GENERATION: dice.maybe(0.85, || dice.pick(&NUMBERS)),
            },
            "capacity": capacity,
            "allocatable": allocatable,
            "attachLimits": {DRIVERS[0]: dice.roll(1..=4), DRIVERS[1]: dice.maybe(0.5, || dice.roll(1..=3))},
            "offerings": ZONES.map(|zone| CAPACITY_TYPES.map(|kind| dice.maybe(0.85, || offering(zone, kind)))).concat(),
        }))
    };
    TYPES.into_iter().zip([1, 2, 4, dice.pick(&[2, 4, 8])]).map(sized).collect()
}

pub fn pool(dice: &Dice, name: &str) -> Value {
    let among = |key, most| json!({"key": key, "operator": "In", "values": dice.some(values_of(key), most)});
    let bounded = |key| json!({"key": key, "operator": dice.pick(&["Gt", "Gte", "Lt", "Lte"]), "values": ["2"]});
    let team = dice.maybe(0.3, || dice.pick(values_of(TEAM)));
    let requirements = json!([
        {"key": CAPACITY_TYPE, "operator": "In", "values": dice.some(&CAPACITY_TYPES, 3)},
        dice.maybe(0.3, || among(dice.pick(&[ZONE, ZONE, OLD_ZONE]), 3)),
        dice.maybe(0.15, || among(ARCH, 2)),
        dice.maybe(0.15, || json!({"key": INSTANCE_TYPE, "operator": "NotIn", "values": [dice.pick(&TYPES)]})),
        dice.maybe(0.08, || json!({"key": INSTANCE_TYPE, "operator": "Exists", "minValues": 2})),
        dice.maybe(0.15, || bounded(GENERATION)),
        dice.maybe(if team.is_null() { 0.6 } else { 0.0 }, || among(TEAM, 3)),
        dice.maybe(0.4, || dice.pick(&[among(LEVEL, 3), bounded(LEVEL), json!({"key": LEVEL, "operator": "Exists"})])),
    ]);
    let template = json!({
        "metadata": {"labels": {TEAM: team}},
        "spec": {
            "nodeClassRef": {"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass", "name": "default"},
            "requirements": requirements,
            "taints": [dice.maybe(0.25, || taint(dice))],
        },
    });
    tidy(json!({
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {
            "weight": dice.maybe(0.3, || dice.roll(1..=2)),
            "limits": dice.maybe(0.1, || json!({"cpu": dice.roll(2..=12)})),
            "template": template,
        },
    }))
}

pub fn requirements_of(pool: &Value) -> &[Value] {
    items(&pool["spec"]["template"]["spec"]["requirements"])
}

/// A Node and its CSINode.
#[derive(Clone)]
pub struct Machine {
    pub node: Value,
    pub csi_node: Value,
}

impl Machine {
    /// With the labels that the kubelet and the disk driver add.
    pub fn new(name: &str, instance_type: &Value, mut labels: Value, taints: Value) -> Self {
        for (alias, key) in ALIASES {
            labels[alias] = labels[key].clone();
        }
        labels[HOSTNAME] = name.into();
        let drivers = DRIVERS.map(|driver| {
            json!({"name": driver, "nodeID": name, "allocatable": {"count": instance_type["attachLimits"][driver]}})
        });
        let node = json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": labels},
            "spec": {"taints": taints},
            "status": {
                "capacity": instance_type["capacity"],
                "allocatable": instance_type["allocatable"],
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        });
        let csi_node = json!({
            "apiVersion": "storage.k8s.io/v1",
            "kind": "CSINode",
            "metadata": {"name": name},
            "spec": {"drivers": drivers},
        });
        Self { node: tidy(node), csi_node: tidy(csi_node) }
    }

    /// One that is there already, and belongs to no pool.
    pub fn existing(dice: &Dice, name: &str, types: &[Value]) -> Self {
        let instance_type = dice.pick(types);
        let mut labels = instance_type["labels"].clone();
        for (key, probability) in [(ZONE, 0.9), (CAPACITY_TYPE, 0.6), (CELL, 0.7), (TEAM, 0.5), (LEVEL, 0.4)] {
            labels[key] = dice.maybe(probability, || dice.pick(values_of(key)));
        }
        labels[INSTANCE_TYPE] = instance_type["name"].clone();
        let cordon = dice.maybe(0.15, || json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}));
        let mut machine = Self::new(name, &instance_type, labels, json!([dice.maybe(0.2, || taint(dice)), cordon]));
        machine.node["spec"]["unschedulable"] = (!cordon.is_null()).into();
        if dice.chance(0.2) {
            machine.node["metadata"]["labels"][dice.pick(&ALIASES).0] = Value::Null;
        }
        Self { node: tidy(machine.node), ..machine }
    }

    /// One that the pool could launch, unless the dice choose something that it does not allow.
    pub fn launchable(dice: &Dice, name: &str, pool: &Value, types: &[Value], config: &Value) -> Option<Self> {
        let (template, instance_type) = (&pool["spec"]["template"], dice.pick(types));
        let offering = dice.some(items(&instance_type["offerings"]), 1).pop()?;
        let requirements = requirements_of(pool);
        let mut labels = instance_type["labels"].clone();
        labels[NODE_POOL] = pool["metadata"]["name"].clone();
        labels[INSTANCE_TYPE] = instance_type["name"].clone();
        labels[ZONE] = offering["zone"].clone();
        labels[CAPACITY_TYPE] = offering["capacityType"].clone();
        labels[CELL] = offering["labels"][CELL].clone();
        labels[TEAM] = template["metadata"]["labels"][TEAM].clone();
        for key in [TEAM, LEVEL].into_iter().filter(|key| requirements.iter().any(|each| each["key"] == *key)) {
            labels[key] = dice.pick(values_of(key)).into();
        }
        let spot_taints = if offering["capacityType"] == "spot" { items(&config["nodes"]["spotTaints"]) } else { &[] };
        let taints = [items(&template["spec"]["taints"]), spot_taints].concat();
        let machine = Self::new(name, &instance_type, labels, taints.into());
        let allowed = offering["available"] != false && requirements.iter().all(|each| meets(machine.labels(), each));
        allowed.then_some(machine)
    }

    pub fn name(&self) -> &str {
        text(&self.node["metadata"]["name"])
    }

    pub fn labels(&self) -> &Value {
        &self.node["metadata"]["labels"]
    }

    pub fn is_cordoned(&self) -> bool {
        self.node["spec"]["unschedulable"] == true
    }
}

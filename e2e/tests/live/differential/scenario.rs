//! A random cluster: the manifests that Tenon reads, and the objects that Kubernetes' controllers would make of them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::dice::{Dice, items, text, tidy};
use super::machines::{self, Machine, meets};
use super::pods::{self, APPS, NAMESPACES, Templates};
use super::storage;

#[derive(Default)]
pub struct Scenario {
    pub config: Value,
    pub types: Vec<Value>,
    pub pools: Vec<Value>,
    pub machines: Vec<Machine>,
    /// Pods that are bound, and claims and volumes.
    pub objects: Vec<Value>,
    /// By `NAMESPACE/NAME`.
    pub pending: BTreeMap<String, Value>,
    pub manifests: Vec<Value>,
    daemon_sets: Vec<Value>,
}

/// What every cluster has.
pub fn fixtures() -> Vec<Value> {
    [pods::fixtures(), storage::classes()].concat()
}

impl Scenario {
    pub fn new(dice: &Dice) -> Self {
        let apps = &APPS[..dice.roll(2..=6) as usize];
        let (templates, volumes) = (Templates::new(dice, apps), dice.pick(&[0.0, 0.2, 0.6]));
        let types = machines::instance_types(dice);
        let mut scenario = Self {
            config: machines::config(dice),
            pools: dice.several(1..=3, |index| machines::pool(dice, &format!("pool{index}"))),
            machines: dice.several(0..=3, |index| Machine::existing(dice, &format!("old{index}"), &types)),
            daemon_sets: dice.several(0..=2, |index| {
                let name = format!("agent{index}");
                controller("DaemonSet", dice.pick(&NAMESPACES), &name, templates.daemon(&name))
            }),
            types,
            ..Self::default()
        };
        scenario.manifests = [fixtures(), scenario.pools.clone(), scenario.daemon_sets.clone()].concat();
        for machine in scenario.machines.clone() {
            scenario.manifests.extend([machine.node.clone(), machine.csi_node.clone()]);
            // Tenon must keep room for DaemonSet pods that are still to come.
            let daemons = scenario.daemons_on(&machine);
            if machine.is_cordoned() || dice.chance(0.8) {
                scenario.manifests.extend(daemons.clone());
            }
            scenario.objects.extend(daemons);
            for index in 0..dice.roll(0..=2) {
                let name = format!("{}-resident{index}", machine.name());
                let mut pod = pod(namespace(dice), &name, &templates.workload(dice.pick(apps)));
                scenario.give_claims(dice, volumes, &mut pod);
                scenario.add([bound(dice, pod, &machine)]);
            }
        }
        for app in apps {
            scenario.add_workload(dice, volumes, app, templates.workload(app));
        }
        scenario
    }

    /// The pods that the DaemonSet controller would give a node.
    pub fn daemons_on(&self, machine: &Machine) -> Vec<Value> {
        let due = self.daemon_sets.iter().filter(|set| {
            let spec = &set["spec"]["template"]["spec"];
            let terms = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
            let no_bar = |taint: &Value| {
                taint["effect"] == "PreferNoSchedule"
                    || taint["key"] == "node.kubernetes.io/unschedulable"
                    || items(&spec["tolerations"]).iter().any(|toleration| tolerates(toleration, taint))
            };
            items(&terms["nodeSelectorTerms"][0]["matchExpressions"]).iter().all(|each| meets(machine.labels(), each))
                && items(&machine.node["spec"]["taints"]).iter().all(no_bar)
        });
        let daemon = |set: &Value| {
            let (namespace, name) = (text(&set["metadata"]["namespace"]), text(&set["metadata"]["name"]));
            let mut pod = pod(namespace, &format!("{name}-{}", machine.name()), &set["spec"]["template"]);
            pod["metadata"]["ownerReferences"] =
                json!([{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": name, "uid": name, "controller": true}]);
            pod["spec"]["nodeName"] = machine.name().into();
            pod
        };
        due.map(daemon).collect()
    }

    fn add(&mut self, objects: impl IntoIterator<Item = Value>) {
        for object in objects {
            self.manifests.push(object.clone());
            self.objects.push(object);
        }
    }

    fn give_claims(&mut self, dice: &Dice, probability: f64, pod: &mut Value) {
        let (namespace, name) = (text(&pod["metadata"]["namespace"]), text(&pod["metadata"]["name"]));
        if dice.chance(probability) {
            let claims = dice.several(1..=2, |index| format!("{name}-disk{index}"));
            self.add(claims.iter().flat_map(|claim| storage::any_claim(dice, namespace, claim)));
            pod["spec"]["volumes"] = claims.iter().map(|claim| storage::mount(claim)).collect();
        }
    }

    fn add_workload(&mut self, dice: &Dice, volumes: f64, app: &str, template: Value) {
        let (namespace, replicas) = (namespace(dice), dice.roll(1..=6));
        let kind = dice.pick(&["Deployment", "Deployment", "StatefulSet", "Pod"]);
        let claim_spec = (kind != "Pod" && dice.chance(volumes)).then(|| storage::claim_spec(dice));
        for name in (0..replicas).map(|ordinal| format!("{app}-{ordinal}")) {
            let mut pod = pod(namespace, &name, &template);
            if kind == "Pod" {
                self.give_claims(dice, volumes, &mut pod);
                self.manifests.push(pod.clone());
            } else if let Some(spec) = &claim_spec {
                let claim = format!("data-{name}");
                self.objects.push(storage::claim(namespace, &claim, spec));
                pod["spec"]["volumes"] = json!([storage::mount(&claim)]);
            }
            self.pending.insert(format!("{namespace}/{name}"), pod);
        }
        let mut workload = controller(kind, namespace, app, template);
        workload["spec"]["replicas"] = replicas.into();
        match claim_spec {
            Some(spec) if kind == "StatefulSet" => {
                workload["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": spec}]);
            }
            Some(spec) => {
                let volume = json!({"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}});
                workload["spec"]["template"]["spec"]["volumes"] = json!([volume]);
            }
            None => {}
        }
        self.manifests.extend((kind != "Pod").then_some(workload));
    }
}

fn namespace(dice: &Dice) -> &'static str {
    NAMESPACES[usize::from(dice.chance(0.25))]
}

fn tolerates(toleration: &Value, taint: &Value) -> bool {
    ["key", "effect"].iter().all(|field| toleration[field].is_null() || toleration[field] == taint[field])
        && (toleration["operator"] == "Exists" || toleration["value"] == taint["value"])
}

fn controller(kind: &str, namespace: &str, app: &str, template: Value) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"namespace": namespace, "name": app},
        "spec": {"selector": {"matchLabels": {"app": app}}, "template": template},
    })
}

fn pod(namespace: &str, name: &str, template: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": namespace, "name": name, "labels": template["metadata"]["labels"]},
        "spec": template["spec"],
    })
}

/// On the node whatever its rules say. It may be terminating, have ended, or be in the middle of a resize.
fn bound(dice: &Dice, mut pod: Value, machine: &Machine) -> Value {
    pod["spec"]["nodeName"] = machine.name().into();
    pod["metadata"]["deletionTimestamp"] = dice.maybe(0.35, || "2020-01-01T00:00:00Z");
    pod["status"] = match dice.roll(0..=9) {
        0 => json!({"phase": "Succeeded"}),
        1 => {
            let held = json!({"cpu": dice.pick(&["50m", "1200m"])});
            let main = json!({"name": "main", "resources": {"requests": held}, "allocatedResources": held});
            let stuck = || json!({"type": "PodResizePending", "status": "True", "reason": "Infeasible"});
            json!({"phase": "Running", "containerStatuses": [main], "conditions": [dice.maybe(0.3, stuck)]})
        }
        _ => Value::Null,
    };
    tidy(pod)
}

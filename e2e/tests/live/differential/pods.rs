//! Random pod templates.

use serde_json::{Value, json};

use super::dice::{Dice, tidy};
use super::machines::{ARCH, CELL, HOSTNAME, NODE_KEYS, TEAM, ZONE, requirement, tolerations, values_of};

pub const NAMESPACES: [&str; 2] = ["default", "other"];
pub const APPS: [&str; 6] = ["api", "web", "db", "queue", "cache", "batch"];
const TIERS: [&str; 2] = ["front", "back"];

/// The same in every cluster.
pub fn fixtures() -> Vec<Value> {
    let runtime = |name: &str, scheduling: Value| {
        json!({
            "apiVersion": "node.k8s.io/v1",
            "kind": "RuntimeClass",
            "metadata": {"name": name},
            "handler": name,
            "overhead": {"podFixed": {"cpu": "250m", "memory": "200Mi"}},
            "scheduling": scheduling,
        })
    };
    let tolerant = json!([{"key": "dedicated", "operator": "Exists"}]);
    vec![
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "other", "labels": {"stage": "test"}}}),
        runtime("heavy", json!({})),
        runtime("choosy", json!({"nodeSelector": {ARCH: "amd64"}, "tolerations": tolerant})),
    ]
}

/// How likely each family of rules is in one cluster. Most clusters leave some out, so that the others decide.
pub struct Templates<'a> {
    dice: &'a Dice,
    apps: &'a [&'a str],
    selectors: f64,
    spreads: f64,
    affinity: f64,
    anti_affinity: f64,
    ports: f64,
    extras: f64,
}

impl<'a> Templates<'a> {
    pub fn new(dice: &'a Dice, apps: &'a [&'a str]) -> Self {
        let [selectors, spreads, affinity, anti_affinity, ports, extras] =
            [0.3, 0.4, 0.2, 0.3, 0.25, 0.15].map(|usual| usual * dice.pick(&[0.0, 1.0, 1.0, 2.0]));
        Self { dice, apps, selectors, spreads, affinity, anti_affinity, ports, extras }
    }

    pub fn workload(&self, app: &str) -> Value {
        let dice = self.dice;
        let mut spec = self.containers();
        spec["tolerations"] = tolerations(dice);
        spec["runtimeClassName"] = dice.maybe(self.extras, || dice.pick(&["heavy", "choosy"]));
        // The API server refuses a selector that contradicts the RuntimeClass's.
        let key = Some(dice.pick(&NODE_KEYS)).filter(|key| *key != ARCH || spec["runtimeClassName"] != "choosy");
        if let Some(key) = key.filter(|_| dice.chance(self.selectors / 2.0)) {
            spec["nodeSelector"] = json!({key: dice.pick(values_of(key))});
        }
        spec["affinity"] = json!({
            "nodeAffinity": dice.maybe(self.selectors, || self.node_affinity()),
            "podAffinity": dice.maybe(self.affinity, || self.pod_affinity(app)),
            "podAntiAffinity": dice.maybe(self.anti_affinity, || self.pod_affinity(app)),
        });
        spec["topologySpreadConstraints"] = dice.maybe(self.spreads, || {
            let mut keys = dice.several(1..=2, |_| self.topology_key());
            keys.dedup();
            Value::from_iter(keys.into_iter().map(|key| self.spread(app, key)))
        });
        let labels = json!({"app": app, "tier": dice.pick(&TIERS), "revision": dice.pick(&["1", "2"])});
        tidy(json!({"metadata": {"labels": labels}, "spec": spec}))
    }

    /// Its node affinity is one term of `matchExpressions`.
    pub fn daemon(&self, app: &str) -> Value {
        let dice = self.dice;
        let requests = json!({"cpu": dice.pick(&["50m", "100m", "250m"]), "memory": "100Mi"});
        let keys: Vec<_> = NODE_KEYS.into_iter().filter(|key| *key != HOSTNAME).collect();
        let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [requirement(dice, dice.pick(&keys))]}]});
        let spec = json!({
            "containers": [{"name": "main", "image": "none", "resources": {"requests": requests}, "ports": self.port()}],
            "tolerations": tolerations(dice),
            "affinity": dice.maybe(0.6, || json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}})),
        });
        let labels = json!({"app": app, "tier": dice.maybe(0.2, || dice.pick(&TIERS))});
        tidy(json!({"metadata": {"labels": labels}, "spec": spec}))
    }

    fn containers(&self) -> Value {
        let dice = self.dice;
        let mut total = 0;
        let mut container = |name: &str, sizes: &[u32]| {
            let cpu = dice.pick(sizes);
            total += cpu;
            let amounts = json!({"cpu": format!("{cpu}m"), "memory": dice.pick(&["128Mi", "500M", "0.5Gi", "1Gi"])});
            let mut resources = json!({dice.pick(&["requests", "requests", "limits"]): amounts});
            resources["requests"]["ephemeral-storage"] = dice.maybe(self.extras, || dice.pick(&["2Gi", "5G"]));
            for (name, amount) in [("hugepages-2Mi", "256Mi"), ("example.com/widget", "1"), ("nvidia.com/gpu", "1")] {
                resources["limits"][name] = dice.maybe(self.extras / 6.0, || amount);
            }
            json!({"name": name, "image": "none", "resources": resources})
        };
        let mut containers = vec![container("main", &[100, 250, 400, 500, 900, 1000, 1500])];
        containers.extend(dice.chance(self.extras).then(|| container("helper", &[100, 250])));
        let count = if dice.chance(2.0 * self.extras) { 1..=3 } else { 0..=0 };
        let mut first = dice.several(count, |index| {
            let mut init = container(&format!("init{index}"), &[100, 250, 1000]);
            init["restartPolicy"] = dice.maybe(0.5, || "Always");
            init
        });
        let port = self.port();
        let on_host_network = !port.is_null() && port[0]["hostPort"].is_null();
        first.first_mut().filter(|_| dice.chance(0.5)).unwrap_or(&mut containers[0])["ports"] = port;
        let whole = || json!({dice.pick(&["requests", "limits"]): {"cpu": format!("{}m", total + 250)}});
        json!({
            "containers": containers,
            "initContainers": first,
            "resources": dice.maybe(self.extras, whole),
            "hostNetwork": on_host_network.then_some(true),
        })
    }

    /// One with no `hostPort` is taken on the host only by a pod on the host's network.
    fn port(&self) -> Value {
        let dice = self.dice;
        dice.maybe(self.ports, || {
            let number = dice.pick(&[80, 80, 443]);
            json!([{
                "containerPort": number,
                "hostPort": dice.maybe(0.85, || number),
                "hostIP": dice.maybe(0.75, || dice.pick(&["0.0.0.0", "127.0.0.1", "127.0.0.2", "127.0.0.3"])),
                "protocol": dice.maybe(0.4, || dice.pick(&["TCP", "UDP"])),
            }])
        })
    }

    fn node_affinity(&self) -> Value {
        let dice = self.dice;
        let term = || match dice.roll(0..=19) {
            0 => json!({}),
            1..3 => {
                let (operator, name) = (dice.pick(&["In", "NotIn"]), dice.pick(values_of(HOSTNAME)));
                json!({"matchFields": [{"key": "metadata.name", "operator": operator, "values": [name]}]})
            }
            _ => json!({"matchExpressions": dice.several(1..=2, |_| requirement(dice, dice.pick(&NODE_KEYS)))}),
        };
        json!({
            "requiredDuringSchedulingIgnoredDuringExecution":
                dice.maybe(0.8, || json!({"nodeSelectorTerms": dice.several(1..=3, |_| term())})),
            "preferredDuringSchedulingIgnoredDuringExecution":
                dice.maybe(0.3, || dice.several(1..=2, |_| json!({"weight": dice.roll(1..=100), "preference": term()}))),
        })
    }

    fn pod_affinity(&self, app: &str) -> Value {
        let dice = self.dice;
        // A neighbour must match all the required terms, which it seldom does unless they select alike.
        let shared = self.pod_selector(app);
        let term = || {
            let selector = if dice.chance(0.7) { shared.clone() } else { self.pod_selector(app) };
            let mut term = json!({"topologyKey": self.topology_key(), "labelSelector": selector});
            term["namespaces"] = dice.maybe(0.2, || dice.some(&NAMESPACES, 3));
            term["namespaceSelector"] = dice.maybe(0.25, || {
                let by_name = json!({"matchLabels": {"kubernetes.io/metadata.name": "default"}});
                dice.pick(&[json!({}), json!({"matchLabels": {"stage": "test"}}), by_name])
            });
            if !term["labelSelector"].is_null() && dice.chance(0.2) {
                term[dice.pick(&["matchLabelKeys", "mismatchLabelKeys"])] = json!(["revision"]);
            }
            term
        };
        json!({
            "requiredDuringSchedulingIgnoredDuringExecution":
                dice.maybe(0.85, || dice.several(1..=dice.roll(1..=2), |_| term())),
            "preferredDuringSchedulingIgnoredDuringExecution":
                dice.maybe(0.25, || [json!({"weight": dice.roll(1..=100), "podAffinityTerm": term()})]),
        })
    }

    fn spread(&self, app: &str, key: &str) -> Value {
        let dice = self.dice;
        let (selector, hard) = (self.pod_selector(app), dice.chance(0.85));
        let policy = || dice.maybe(0.4, || dice.pick(&["Honor", "Ignore"]));
        json!({
            "topologyKey": key,
            "maxSkew": dice.pick(&[1, 1, 1, 2, 3]),
            "whenUnsatisfiable": if hard { "DoNotSchedule" } else { "ScheduleAnyway" },
            "labelSelector": selector,
            "minDomains": dice.maybe(if hard { 0.2 } else { 0.0 }, || dice.roll(2..=4)),
            "matchLabelKeys": dice.maybe(if selector.is_null() { 0.0 } else { 0.25 }, || ["revision", "absent"]),
            "nodeAffinityPolicy": policy(),
            "nodeTaintsPolicy": policy(),
        })
    }

    fn topology_key(&self) -> &'static str {
        self.dice.pick(&[HOSTNAME, HOSTNAME, ZONE, ZONE, CELL, TEAM, self.dice.pick(&NODE_KEYS)])
    }

    fn pod_selector(&self, app: &str) -> Value {
        let dice = self.dice;
        match dice.roll(0..=19) {
            0 => Value::Null,
            1 => json!({}),
            2..4 => json!({"matchLabels": {"tier": dice.pick(&TIERS)}}),
            4..7 => {
                let operator = dice.pick(&["In", "In", "NotIn"]);
                json!({"matchExpressions": [{"key": "app", "operator": operator, "values": dice.some(self.apps, 3)}]})
            }
            7..11 => json!({"matchLabels": {"app": dice.pick(self.apps)}}),
            _ => json!({"matchLabels": {"app": app}}),
        }
    }
}

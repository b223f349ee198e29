//! What the cluster's users have made, and how they change it.

use serde_json::{Value, json};
use tenon_api::keys;
use tenon_cloud::PlacementMode;
use tenon_model::labels::{CAPACITY_TYPE, HOSTNAME, ON_DEMAND, SPOT, ZONE};

use crate::cloud::{self, IDENTITY, ZONES};
use crate::daemons;
use crate::faults::STORM_MILLIS;
use crate::kubernetes::{self, POD_GRACE};
use crate::objects::{BUDGETS, CLAIMS, Object, PODS, POOLS, REPLICA_SETS};
use crate::world::World;

/// The name of what is not Tenon's. The machine, and so its Node, is the cloud's first.
pub const FOREIGN_CLAIM: &str = "foreign";
pub const FOREIGN_NODE: &str = "m0";

#[derive(Clone, Debug)]
pub struct App {
    pub name: String,
    pub replicas: usize,
    pub millicores: i64,
    pub zone: Option<&'static str>,
    /// No two of its pods share a node.
    pub solitary: bool,
    /// Its pods keep within one of each other in number, zone by zone.
    pub spread: bool,
    /// It has a PodDisruptionBudget.
    pub guarded: bool,
    /// Its pods ask not to be disrupted.
    pub protected: bool,
}

impl App {
    pub fn pod(&self, serial: u64) -> Value {
        let name = &self.name;
        let owner =
            json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": name, "controller": true});
        let mut pod = json!({
            "metadata": {
                "name": format!("{name}-{serial}"),
                "namespace": "default",
                "labels": {"app": name},
                "ownerReferences": [owner],
            },
            "spec": {
                "containers": [{"resources": {"requests": {"cpu": format!("{}m", self.millicores)}}}],
                "terminationGracePeriodSeconds": POD_GRACE.as_secs(),
            },
            "status": {"phase": "Pending"},
        });
        if let Some(zone) = self.zone {
            pod["spec"]["nodeSelector"][ZONE] = zone.into();
        }
        if self.solitary {
            let term = json!({"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": name}}});
            pod["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
                json!([term]);
        }
        if self.spread {
            pod["spec"]["topologySpreadConstraints"] = json!([{
                "topologyKey": ZONE,
                "maxSkew": 1,
                "whenUnsatisfiable": "DoNotSchedule",
                "labelSelector": {"matchLabels": {"app": name}},
            }]);
        }
        if self.protected {
            pod["metadata"]["annotations"][keys::DO_NOT_DISRUPT] = "true".into();
        }
        pod
    }
}

pub fn app_of<'w>(world: &'w World, pod: &Value) -> Option<&'w App> {
    let name = pod.label("app");
    world.apps.iter().find(|app| app.name == name)
}

pub fn begin(world: &mut World) {
    use PlacementMode::{Bind, Nominate, Off};
    world.fleet.placement = world.pick([Nominate, Nominate, Bind, Off]).unwrap();
    world.create("namespaces", json!({"metadata": {"name": "default"}}));
    add_foreigners(world);
    if world.chance(0.5) {
        daemons::add(world);
    }
    let pools = if world.chance(0.25) { 2 } else { 1 };
    (0..pools).for_each(|number| add_pool(world, number));
    (0..world.random.usize(1..=3)).for_each(|number| add_app(world, number));
    for _ in 0..world.random.usize(1..=4) {
        world.after(10_000..STORM_MILLIS, change);
    }
}

/// Lifts what would rightly hold a drain up for ever.
pub fn end_protections(world: &mut World) {
    world.apps.iter_mut().for_each(|app| app.protected = false);
    for pod in world.store.all(PODS).iter().filter(|pod| !pod.annotation(keys::DO_NOT_DISRUPT).is_empty()) {
        world.merge(PODS, pod.name(), &json!({"metadata": {"annotations": {keys::DO_NOT_DISRUPT: null}}}));
    }
}

fn add_foreigners(world: &mut World) {
    let kind = cloud::instance_type(1);
    let machine = cloud::power_on(world, &kind, &kind.offerings[0], None);
    kubernetes::join(world, &machine, json!([]));
    let class = json!({"group": "other.example.com", "kind": "OtherClass", "name": "default"});
    let claim = json!({
        "metadata": {"name": FOREIGN_CLAIM, "finalizers": [keys::FINALIZER]},
        "spec": {"requirements": [], "nodeClassRef": class},
    });
    world.create(CLAIMS, claim);
}

fn add_pool(world: &mut World, number: usize) {
    let capacity_types = if world.chance(0.4) { vec![SPOT, ON_DEMAND] } else { vec![ON_DEMAND] };
    let mut spec = json!({
        "template": {"spec": {
            "nodeClassRef": {"group": IDENTITY.class_group, "kind": IDENTITY.class_kind, "name": "default"},
            "requirements": [{"key": CAPACITY_TYPE, "operator": "In", "values": capacity_types}],
            "expireAfter": "Never",
        }},
        "disruption": {
            "consolidationPolicy": "WhenEmptyOrUnderutilized",
            "consolidateAfter": world.pick(["0s", "10s"]),
            "budgets": [{"nodes": world.pick(["0", "1", "1", "1", "2", "3"])}],
        },
    });
    if world.chance(0.4) {
        spec["limits"]["cpu"] = json!(world.pick(["6", "10", "16"]));
    }
    if world.chance(0.3) {
        spec["template"]["spec"]["terminationGracePeriod"] = json!(world.pick(["15s", "40s"]));
    }
    world.log(format_args!("pool{number} {spec}"));
    world.create(POOLS, json!({"metadata": {"name": format!("pool{number}")}, "spec": spec}));
}

fn add_app(world: &mut World, number: usize) {
    let zone = world.pick(ZONES).filter(|_| world.chance(0.3));
    let app = App {
        name: format!("app{number}"),
        replicas: world.random.usize(1..=3),
        // The largest fits no machine.
        millicores: world.pick([500, 500, 900, 900, 1500, 1500, 1500, 3000, 3000, 5000, 9000]).unwrap(),
        zone,
        spread: zone.is_none() && world.chance(0.4),
        solitary: world.chance(0.3),
        guarded: world.chance(0.6),
        protected: world.chance(0.1),
    };
    let metadata = json!({"name": app.name, "namespace": "default"});
    world.create(REPLICA_SETS, json!({"metadata": metadata, "spec": {"replicas": app.replicas}}));
    if app.guarded {
        let spec = json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": app.name}}});
        world.create(BUDGETS, json!({"metadata": metadata, "spec": spec}));
    }
    world.log(format_args!("{app:?}"));
    world.apps.push(app);
}

fn change(world: &mut World) {
    if world.chance(0.25) {
        let (pool, revision) = (world.pick(world.store.all(POOLS)).unwrap(), world.serial().to_string());
        world.note("drift", pool.name());
        let template = json!({"metadata": {"labels": {"revision": revision}}});
        world.merge(POOLS, pool.name(), &json!({"spec": {"template": template}}));
    } else {
        let (app, replicas) = (world.random.usize(..world.apps.len()), world.random.usize(0..=4));
        world.note("scaling", format_args!("app{app} to {replicas}"));
        world.apps[app].replicas = replicas;
        world.stir();
    }
}

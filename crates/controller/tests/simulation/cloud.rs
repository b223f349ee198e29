//! A cloud that keeps the provider's contract, and its machines from launch to end.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use serde_json::json;
use tenon_api::{NodeClaim, keys};
use tenon_cloud::{
    CloudError, Identity, Machine, Mandate, Method, NodeClass, NodeClasses, Notice, Notices, OfferingId, Pace,
    PlacementMode, Provider, lock,
};
use tenon_model::labels::{ARCH, ON_DEMAND, OS, SPOT};
use tenon_model::{Catalog, Choice, InstanceType, Labels, Offering, Quantity, Resources};
use tokio::sync::watch;

use crate::network::Link;
use crate::world::World;
use crate::{kubernetes, safety};

pub const IDENTITY: Identity =
    Identity { name: "sim", label_domain: "sim.example.com", class_group: "sim.example.com", class_kind: "SimClass" };
pub const ZONES: [&str; 2] = ["a", "b"];
/// The CPUs of each type.
pub const SIZES: [i64; 3] = [2, 4, 8];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Power {
    On,
    Ending,
    Gone,
}

pub struct Instance {
    pub machine: Machine,
    pub claim_uid: Option<String>,
    pub power: Power,
}

#[derive(Default)]
pub struct Fleet {
    /// Every machine that there has been.
    pub instances: Vec<Instance>,
    pub sold_out: BTreeSet<OfferingId>,
    /// Given until they are acknowledged.
    pub notices: Vec<Notice>,
    pub placement: PlacementMode,
}

impl Fleet {
    pub fn existing(&self) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(|each| each.power != Power::Gone)
    }

    pub fn power(&self, id: &str) -> Power {
        self.instances.iter().find(|each| each.machine.provider_id == id).map_or(Power::Gone, |each| each.power)
    }

    fn of_claim(&self, uid: &Option<String>) -> Option<Machine> {
        self.existing().find(|each| each.claim_uid == *uid).map(|each| each.machine.clone())
    }
}

pub fn instance_type(cpus: i64) -> InstanceType {
    let offering = |zone: &str, capacity_type: &str, share: f64| Offering {
        zone: zone.into(),
        capacity_type: capacity_type.into(),
        price: (cpus as f64 + 0.5) * share,
        available: true,
        labels: Labels::new(),
        stock: None,
    };
    let capacity = [("cpu", cpus), ("memory", cpus << 32), ("pods", 110)];
    let capacity = Resources::from_iter(capacity.map(|(name, units)| (name, Quantity::from_units(units))));
    InstanceType {
        name: format!("c{cpus}").into(),
        labels: [(ARCH.into(), "amd64".into()), (OS.into(), "linux".into())].into(),
        allocatable: capacity.clone(),
        capacity,
        offerings: ZONES
            .iter()
            .flat_map(|zone| [offering(zone, ON_DEMAND, 0.05), offering(zone, SPOT, 0.02)])
            .collect(),
        ..InstanceType::default()
    }
}

/// Starts a machine, of which Kubernetes knows nothing yet.
pub fn power_on(
    world: &mut World,
    kind: &InstanceType,
    offering: &Offering,
    claim: Option<(String, String)>,
) -> Machine {
    let (claim, claim_uid) = claim.unzip();
    let machine = Machine {
        provider_id: format!("sim://m{}", world.fleet.instances.len()),
        claim,
        labels: kind.labels_with(offering),
        capacity: kind.capacity.clone(),
        allocatable: kind.allocatable.clone(),
        created: world.now(),
        ..Machine::default()
    };
    world.fleet.instances.push(Instance { machine: machine.clone(), claim_uid, power: Power::On });
    world.stir();
    machine
}

pub fn set_power(world: &mut World, id: &str, power: Power) {
    let instance = world.fleet.instances.iter_mut().find(|each| each.machine.provider_id == id);
    instance.unwrap().power = power;
    world.log(format_args!("{id} is {}", if power == Power::Gone { "gone" } else { "ending" }));
    world.stir();
}

fn launch(world: &mut World, (name, uid): (String, String), choices: &[Choice]) -> Result<Machine, CloudError> {
    if let Some(machine) = world.fleet.of_claim(&Some(uid.clone())) {
        return Ok(machine);
    }
    // A cloud that is given several choices need not take the first.
    let choice = if world.chance(0.2) { world.pick(choices).unwrap() } else { &choices[0] };
    let offering = OfferingId::of(choice);
    if world.fleet.sold_out.contains(&offering) {
        world.note("stock-out", &offering);
        return Err(CloudError::SoldOut { offerings: vec![offering], message: "none left".into() });
    }
    let machine = power_on(world, &choice.instance_type, choice.offering(), Some((name.clone(), uid)));
    world.note("launch", format_args!("{} for {name}, {offering}", machine.provider_id));
    if world.weather.stormy && world.chance(world.weather.duds) {
        world.note("dud", &machine.provider_id);
    } else {
        let (booted, taints) = (machine.clone(), json!([{"key": keys::UNREGISTERED_TAINT, "effect": "NoExecute"}]));
        world.after(1000..12_000, move |world| kubernetes::join(world, &booted, taints));
    }
    Ok(machine)
}

fn delete(world: &mut World, id: String) -> Result<(), CloudError> {
    match world.fleet.power(&id) {
        Power::Gone => return Err(CloudError::NotFound(id)),
        Power::Ending => {}
        Power::On => {
            safety::before_ending(world, &id);
            set_power(world, &id, Power::Ending);
            world.after(500..8000, move |world| set_power(world, &id, Power::Gone));
        }
    }
    Ok(())
}

/// One process's view of the cloud.
pub struct Vendor {
    link: Link,
    classes: watch::Sender<Option<Arc<NodeClasses>>>,
}

impl Vendor {
    pub fn new(link: Link) -> Self {
        let catalog = Arc::new(Catalog::new(SIZES.map(instance_type).map(Arc::new).into()));
        let classes = [("default".into(), NodeClass { catalog, ..NodeClass::default() })];
        Self { link, classes: watch::Sender::new(Some(Arc::new(classes.into()))) }
    }

    async fn call<T: Send + 'static>(
        &self,
        serve: impl FnOnce(&mut World) -> Result<T, CloudError> + Send + 'static,
    ) -> Result<T, CloudError> {
        let throttled = |world: &mut World| {
            if !world.mishap() {
                return serve(world);
            }
            world.note("throttled cloud call", "");
            Err(CloudError::Throttled("slow down".into()))
        };
        self.link.exchange(30_000, throttled).await.unwrap_or(Err(CloudError::UnknownOutcome("no reply".into())))
    }
}

#[async_trait::async_trait]
impl Provider for Vendor {
    fn identity(&self) -> Identity {
        IDENTITY
    }

    fn pace(&self, _: Method) -> Pace {
        Pace { burst: 10, per_second: 5, concurrency: 8, timeout: Duration::from_secs(15) }
    }

    fn classes(&self) -> watch::Receiver<Option<Arc<NodeClasses>>> {
        self.classes.subscribe()
    }

    async fn run(&self, _: &Mandate) {}

    async fn launch(&self, claim: &NodeClaim, choices: &[Choice]) -> Result<Machine, CloudError> {
        safety::before_sending(&mut lock(&self.link.world), self.link.process);
        let (claim, choices) = ((claim.name_any(), claim.uid().unwrap()), choices.to_vec());
        self.call(move |world| launch(world, claim, &choices)).await
    }

    async fn find(&self, claim: &NodeClaim) -> Result<Option<Machine>, CloudError> {
        let uid = claim.uid();
        self.call(move |world| Ok(world.fleet.of_claim(&uid))).await
    }

    async fn delete(&self, id: &str) -> Result<(), CloudError> {
        safety::before_sending(&mut lock(&self.link.world), self.link.process);
        let id = id.to_owned();
        self.call(move |world| delete(world, id)).await
    }

    async fn list(&self) -> Result<Vec<Machine>, CloudError> {
        self.call(|world| Ok(world.fleet.existing().map(|each| each.machine.clone()).collect())).await
    }

    async fn announce(&self, notices: Notices) {
        loop {
            let waiting = lock(&self.link.world).fleet.notices.clone();
            for notice in waiting {
                if notices.give(notice.clone()).await.is_some() {
                    lock(&self.link.world).fleet.notices.retain(|other| *other != notice);
                }
            }
            tokio::time::sleep(Duration::from_secs(3)).await;
        }
    }
}

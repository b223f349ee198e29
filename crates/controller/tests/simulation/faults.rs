//! The storm: what goes wrong, and when it stops.

use std::collections::BTreeMap;
use std::time::Duration;

use tenon_cloud::{Notice, OfferingId, Threat};
use tokio::time::Instant;

use crate::cloud::{self, Power, SIZES};
use crate::objects::{BUDGETS, CLAIMS, LEASES, NODES, Object, PODS, POOLS};
use crate::workload::{self, FOREIGN_CLAIM, FOREIGN_NODE};
use crate::world::World;
use crate::{liveness, process};

pub const STORM_MILLIS: u64 = 90_000;
const WATCHED: [&str; 6] = [PODS, NODES, CLAIMS, POOLS, BUDGETS, LEASES];

#[derive(Default)]
pub struct Weather {
    pub stormy: bool,
    /// The odds that a machine never joins.
    pub duds: f64,
    /// The odds of each thing that can go wrong with one request.
    mishaps: f64,
    /// Until when the watches of a kind deliver nothing.
    stalls: BTreeMap<&'static str, Instant>,
}

impl Weather {
    /// When a watch will show a change that is made now.
    pub fn arrival(&self, kind: &str) -> Instant {
        let soonest = Instant::now() + Duration::from_millis(5);
        self.stalls.get(kind).map_or(soonest, |until| soonest.max(*until))
    }
}

impl World {
    pub fn mishap(&mut self) -> bool {
        self.weather.stormy && self.chance(self.weather.mishaps)
    }
}

pub fn begin(world: &mut World) {
    world.weather.stormy = true;
    world.weather.mishaps = world.pick([0.0, 0.005, 0.02, 0.05]).unwrap();
    world.weather.duds = world.pick([0.0, 0.0, 0.3]).unwrap();
    let faults: [fn(&mut World); 9] =
        [crash, crash, change_leader, stall_watch, stall_watch, expire_watches, preempt, delete_by_hand, leak];
    for _ in 0..world.random.usize(2..=8) {
        let fault = world.pick(faults).unwrap();
        world.after(0..STORM_MILLIS, fault);
    }
    if world.chance(0.3) {
        world.after(0..STORM_MILLIS / 8, sell_out);
    }
    world.after(STORM_MILLIS..STORM_MILLIS + 1, |world| {
        world.log("the faults stop");
        world.weather.stormy = false;
        world.fleet.sold_out.clear();
        world.processes.iter_mut().for_each(|process| process.fuse = None);
        workload::end_protections(world);
        liveness::await_rest(world);
    });
}

fn crash(world: &mut World) {
    let id = process::leader(world).unwrap_or(0);
    if world.chance(0.3) {
        process::crash(world, id);
    } else {
        world.processes[id].fuse = Some(world.random.u32(..30));
    }
}

fn change_leader(world: &mut World) {
    let Some(id) = process::leader(world) else { return };
    if world.chance(0.5) {
        world.processes[id].stop.notify_one();
    } else {
        world.note("partition", format_args!("p{id}"));
        world.processes[id].cut_off_until = Some(Instant::now() + world.millis(5000..30_000));
    }
}

fn stall_watch(world: &mut World) {
    let (kind, length) = (world.pick(WATCHED).unwrap(), world.millis(1000..40_000));
    world.note("lagging watch", format_args!("{kind} for {length:?}"));
    world.weather.stalls.insert(kind, Instant::now() + length);
}

fn expire_watches(world: &mut World) {
    world.store.compacted = world.store.version;
    for kind in WATCHED {
        if world.chance(0.6) {
            world.store.end_watches(kind);
        }
    }
}

fn sell_out(world: &mut World) {
    let share = world.pick([0.5, 0.8, 1.0]).unwrap();
    for kind in SIZES.map(cloud::instance_type) {
        for offering in kind.offerings {
            if world.chance(share) {
                let (instance_type, zone, capacity_type) = (kind.name.clone(), offering.zone, offering.capacity_type);
                world.fleet.sold_out.insert(OfferingId { instance_type, zone, capacity_type });
            }
        }
    }
}

/// The cloud takes a machine back, with or without warning.
fn preempt(world: &mut World) {
    let bought = world.fleet.existing().filter(|each| each.machine.claim.is_some());
    let bought: Vec<_> = bought.map(|each| each.machine.provider_id.clone()).collect();
    let Some(id) = world.pick(bought) else { return };
    world.note("preemption", &id);
    world.ledger.doomed.insert(id.clone());
    let warned = world.chance(0.7);
    if warned {
        let (machine, threat) = (id.replace("sim://", ""), Threat::Reclaimed);
        world.fleet.notices.push(Notice { machine, threat, reason: "Preempted", message: String::new(), kind: "spot" });
    }
    world.after(if warned { 10_000..40_000 } else { 0..1 }, move |world| cloud::set_power(world, &id, Power::Gone));
}

fn delete_by_hand(world: &mut World) {
    let kind = world.pick([NODES, CLAIMS]).unwrap();
    let ours = world.store.all(kind).into_iter().filter(|each| ![FOREIGN_NODE, FOREIGN_CLAIM].contains(&each.name()));
    let Some(object) = world.pick(ours) else { return };
    world.note("deletion by hand", object.name());
    world.ledger.doomed.insert(object.provider_id().into());
    world.delete(kind, object.name());
}

/// A launch that an earlier process sent takes effect after its claim has gone.
fn leak(world: &mut World) {
    let (kind, claim) = (cloud::instance_type(SIZES[0]), format!("gone-{}", world.serial()));
    let machine = cloud::power_on(world, &kind, &kind.offerings[0], Some((claim.clone(), claim)));
    world.note("leak", machine.provider_id);
}

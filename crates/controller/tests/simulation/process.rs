//! The controller's processes: starting one as the daemon does, ending it, and starting the next.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use prometheus::Registry;
use tenon_cloud::{Cloud, Config, lock};
use tenon_controller::leadership::{Election, LEASE_NAME, Role};
use tenon_controller::{Clock, Controller, Metrics, Parts, Settings, governed_client};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use crate::cloud::Vendor;
use crate::network::Link;
use crate::objects::{LEASES, Object};
use crate::world::{Shared, World, time_since};

#[derive(Default)]
pub struct Process {
    pub ended: bool,
    /// It crashes after this many more requests and replies.
    pub fuse: Option<u32>,
    pub cut_off_until: Option<Instant>,
    pub stop: Arc<Notify>,
    kill: Arc<Notify>,
}

impl Process {
    pub fn is_connected(&self) -> bool {
        !self.ended && self.cut_off_until.is_none_or(|until| until <= Instant::now())
    }
}

pub fn leader(world: &World) -> Option<usize> {
    let lease = world.store.get(LEASES, LEASE_NAME)?;
    lease["spec"]["holderIdentity"].text().split('_').nth(1)?.strip_prefix('p')?.parse().ok()
}

pub fn crash(world: &mut World, id: usize) {
    if !std::mem::replace(&mut world.processes[id].ended, true) {
        world.processes[id].kill.notify_one();
        world.note("crash", format_args!("p{id}"));
    }
}

pub fn burn_fuse(world: &mut World, id: usize) {
    match &mut world.processes[id].fuse {
        Some(0) => crash(world, id),
        Some(left) => *left -= 1,
        None => {}
    }
}

/// One replica. A crash drops its tasks wherever they are waiting.
pub async fn keep_running(world: &Shared) {
    loop {
        let process = Process::default();
        let (stop, kill) = (process.stop.clone(), process.kill.clone());
        let id = lock(world).processes.len();
        lock(world).processes.push(process);
        let controller = start(Link { world: world.clone(), process: id });
        tokio::select! {
            biased;
            () = kill.notified() => {}
            outcome = controller.run(stop.notified()) => {
                lock(world).note(if outcome.is_ok() { "shutdown" } else { "lapse" }, format_args!("p{id}"));
            }
        }
        lock(world).processes[id].ended = true;
        let pause = lock(world).millis(100..5000);
        sleep(pause).await;
    }
}

/// A paused clock moves only when every task waits, so a loop that never does would hang the run.
fn clock(began: Instant) -> Clock {
    let readings = Mutex::new((began, 0));
    Clock::simulated(move || {
        let (moment, count) = &mut *lock(&readings);
        (*moment, *count) = (Instant::now(), if *moment == Instant::now() { *count + 1 } else { 0 });
        assert!(*count < 10_000, "a loop spins without waiting");
        time_since(began)
    })
}

fn start(link: Link) -> Controller {
    let (began, mut random, placement) = {
        let world = &mut *lock(&link.world);
        (world.began, world.random.fork(), world.fleet.placement)
    };
    let role =
        Role::Candidate(Election { lease: LEASE_NAME.into(), host: format!("p{}", link.process), pod_uid: None });
    let (registry, mandate) = (Registry::new(), role.mandate());
    let metrics = Metrics::new(&registry).unwrap();
    Controller::new(Parts {
        client: governed_client(link.client(), 200, 300, mandate.clone(), &metrics),
        cloud: Cloud::new(Arc::new(Vendor::new(link)), mandate, &registry, random.u64(..)).unwrap(),
        clock: clock(began),
        random,
        metrics,
        settings: Settings {
            config: Config { placement, ..Config::default() },
            policy: Default::default(),
            gates: Default::default(),
            overlays: false,
            spot_to_spot: false,
            node_repair: false,
            cluster_metrics: false,
            sample: false,
            role,
            namespace: None,
            batch: Default::default(),
            launch_timeout: Duration::from_secs(60),
            registration_timeout: Duration::from_secs(60),
        },
    })
}

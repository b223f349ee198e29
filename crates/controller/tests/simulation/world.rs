//! Everything outside the controller, and the agenda that moves it one step at a time.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use tenon_cloud::lock;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::cloud::Fleet;
use crate::faults::Weather;
use crate::process::Process;
use crate::safety::{self, Ledger};
use crate::store::Store;
use crate::workload::App;

pub type Shared = Arc<Mutex<World>>;
type Step = Box<dyn FnOnce(&mut World) + Send>;

const EPOCH: Timestamp = Timestamp::constant(1_800_000_000, 0);

#[derive(Default)]
pub struct Record {
    pub trace: Vec<String>,
    pub tally: BTreeMap<&'static str, u64>,
    /// The first check that failed.
    pub failure: Option<String>,
}

pub struct World {
    pub random: fastrand::Rng,
    pub began: Instant,
    pub store: Store,
    pub fleet: Fleet,
    pub apps: Vec<App>,
    pub processes: Vec<Process>,
    pub weather: Weather,
    pub ledger: Ledger,
    pub record: Record,
    /// Kubernetes' own controllers have a round on the agenda.
    pub reconciling: bool,
    pub finished: bool,
    agenda: BTreeMap<(Instant, u64), Step>,
    serial: u64,
    alarm: Arc<Notify>,
}

pub fn time_since(began: Instant) -> Timestamp {
    EPOCH + began.elapsed()
}

impl World {
    pub fn new(seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            began: Instant::now(),
            store: Store::default(),
            fleet: Fleet::default(),
            apps: Vec::new(),
            processes: Vec::new(),
            weather: Weather::default(),
            ledger: Ledger::default(),
            record: Record::default(),
            reconciling: false,
            finished: false,
            agenda: BTreeMap::new(),
            serial: 0,
            alarm: Arc::default(),
        }
    }

    pub fn now(&self) -> Timestamp {
        time_since(self.began)
    }

    /// The time as the API server writes it.
    pub fn stamp(&self) -> String {
        format!("{:.0}", self.now())
    }

    pub fn serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn chance(&mut self, odds: f64) -> bool {
        self.random.f64() < odds
    }

    pub fn pick<T>(&mut self, options: impl IntoIterator<Item = T>) -> Option<T> {
        self.random.choice(options.into_iter().collect::<Vec<_>>())
    }

    pub fn millis(&mut self, range: Range<u64>) -> Duration {
        Duration::from_millis(self.random.u64(range))
    }

    /// Takes a step after some milliseconds in the range.
    pub fn after(&mut self, millis: Range<u64>, step: impl FnOnce(&mut Self) + Send + 'static) {
        let place = (Instant::now() + self.millis(millis), self.serial());
        self.agenda.insert(place, Box::new(step));
        self.alarm.notify_one();
    }

    pub fn log(&mut self, line: impl Display) {
        self.record.trace.push(format!("{:>8} {line}", self.began.elapsed().as_millis()));
    }

    /// Logs something that is also counted over all seeds.
    pub fn note(&mut self, what: &'static str, detail: impl Display) {
        *self.record.tally.entry(what).or_default() += 1;
        self.log(format_args!("{what}: {detail}"));
    }

    pub fn fail(&mut self, check: &str, detail: impl Display) {
        self.log(format_args!("FAILED {check}: {detail}"));
        self.record.failure.get_or_insert(format!("{check}: {detail}"));
        self.finished = true;
    }
}

/// Takes each step when it is due, until the run has passed or failed.
pub async fn turn(world: &Shared) {
    let alarm = lock(world).alarm.clone();
    loop {
        let next = {
            let world = &mut *lock(world);
            while let Some(due) = world.agenda.first_entry().filter(|due| due.key().0 <= Instant::now()) {
                due.remove()(world);
                safety::after_step(world);
                if world.finished {
                    return;
                }
            }
            world.agenda.first_key_value().unwrap().0.0
        };
        timeout_at(next, alarm.notified()).await.ok();
    }
}

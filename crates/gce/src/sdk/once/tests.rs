//! Launches against a model of Compute Engine that loses, delays and refuses, in processes that are killed.

use std::cell::RefCell;

use futures::future::join_all;
use tokio::time::{sleep, timeout};

use super::*;
use crate::sdk::names::Address;

#[derive(Default)]
struct Model {
    random: fastrand::Rng,
    /// The share of calls and of operations that go wrong.
    faults: f64,
    attempt: Option<Attempt>,
    version: u32,
    deleted: bool,
    /// Sendings that are on their way, and when each arrives.
    in_transit: Vec<(Attempt, Instant)>,
    /// By request ID.
    operations: HashMap<String, Insert>,
    calls: u32,
    /// Every insert is answered with a 5xx that tells of a shortage.
    is_short: bool,
}

struct Insert {
    zone: String,
    ends: Instant,
    makes_vm: bool,
    error: Option<CloudError>,
}

impl Model {
    fn new(seed: u64, faults: f64) -> RefCell<Self> {
        RefCell::new(Self { random: fastrand::Rng::with_seed(seed), faults, ..Self::default() })
    }

    fn goes_wrong(&mut self) -> bool {
        self.random.f64() < self.faults
    }

    fn pause(&mut self, most_seconds: u64) -> Duration {
        Duration::from_millis(self.random.u64(..most_seconds * 1000))
    }

    fn arrive(&mut self, attempt: &Attempt) -> String {
        let (makes_vm, error) = match self.random.u8(..4) {
            _ if self.faults == 0.0 => (true, None),
            0 => (true, None),
            1 => (self.random.bool(), Some(CloudError::UnknownOutcome("internal".into()))),
            _ => (false, Some(sold_out())),
        };
        let (id, ends) = (attempt.request_id("uid"), Instant::now() + self.pause(150));
        let insert = Insert { zone: attempt.offering.zone.to_string(), ends, makes_vm, error };
        self.operations.entry(id.clone()).or_insert(insert);
        id
    }

    fn deliver(&mut self) {
        let due: Vec<_> = self.in_transit.extract_if(.., |(_, at)| *at <= Instant::now()).collect();
        due.iter().for_each(|(attempt, _)| drop(self.arrive(attempt)));
    }

    /// The zones of the VMs that exist or will.
    fn vms(&self) -> Vec<String> {
        self.operations.values().filter(|insert| insert.makes_vm).map(|insert| insert.zone.clone()).collect()
    }
}

/// The way to a server, or back.
async fn travel(model: &RefCell<Model>) -> Result<(), CloudError> {
    let pause = model.borrow_mut().pause(1);
    sleep(pause).await;
    let model = &mut *model.borrow_mut();
    model.deliver();
    if model.goes_wrong() { Err(CloudError::UnknownOutcome("lost".into())) } else { Ok(()) }
}

fn sold_out() -> CloudError {
    CloudError::SoldOut { offerings: Vec::new(), message: String::new() }
}

fn vm_in(zone: &str) -> Vm {
    Vm { address: Address { zone: zone.into(), ..Address::default() }, ..Vm::default() }
}

impl World for RefCell<Model> {
    type Request = ();

    fn uid(&self) -> &str {
        "uid"
    }

    async fn record(&self) -> Result<Record, CloudError> {
        travel(self).await?;
        let Model { attempt, version, deleted, .. } = &*self.borrow();
        Ok(Record { attempt: attempt.clone(), untraced: false, version: (!deleted).then(|| version.to_string()) })
    }

    async fn note(&self, record: &Record, attempt: &Attempt) -> Result<(), CloudError> {
        travel(self).await?;
        {
            let model = &mut *self.borrow_mut();
            if record.version != Some(model.version.to_string()) {
                return Err(CloudError::Transient("conflict".into()));
            }
            (model.attempt, model.version) = (Some(attempt.clone()), model.version + 1);
        }
        travel(self).await
    }

    fn prepare(&self, offering: &OfferingId) -> Result<((), Vm), CloudError> {
        Ok(((), vm_in(&offering.zone)))
    }

    async fn insert(&self, attempt: &Attempt, (): ()) -> Result<Sent, CloudError> {
        let operation = {
            let model = &mut *self.borrow_mut();
            model.calls += 1;
            if model.is_short {
                return Ok(Sent::Doubtful(sold_out()));
            }
            if model.goes_wrong() {
                return Err(CloudError::Throttled(String::new()));
            }
            if model.goes_wrong() {
                let arrives = Instant::now() + model.pause(50);
                model.in_transit.push((attempt.clone(), arrives));
                let reset = Err(CloudError::UnknownOutcome("reset".into()));
                return if model.random.bool() { Ok(Sent::Doubtful(sold_out())) } else { reset };
            }
            model.arrive(attempt)
        };
        travel(self).await.map(|()| Sent::Accepted(operation))
    }

    async fn operation(&self, attempt: &Attempt) -> Result<Option<String>, CloudError> {
        travel(self).await?;
        self.borrow_mut().calls += 1;
        Ok(Some(attempt.request_id("uid")).filter(|id| self.borrow().operations.contains_key(id)))
    }

    async fn follow(&self, _: &Attempt, operation: &str) -> Result<Ending, CloudError> {
        self.borrow_mut().calls += 1;
        let ends = self.borrow().operations[operation].ends;
        tokio::time::sleep_until(ends).await;
        travel(self).await?;
        Ok(self.borrow().operations[operation].error.clone().map_or(Ending::Succeeded, Ending::Failed))
    }

    async fn vm(&self, attempt: &Attempt) -> Result<Option<Vm>, CloudError> {
        travel(self).await?;
        let model = &mut *self.borrow_mut();
        model.calls += 1;
        let mut made = model.operations.values().filter(|insert| insert.makes_vm && insert.ends <= Instant::now());
        Ok(made.find(|insert| *insert.zone == *attempt.offering.zone).map(|insert| vm_in(&insert.zone)))
    }

    async fn search(&self) -> Result<Option<Vm>, CloudError> {
        panic!("a claim that notes its attempts needs no search")
    }
}

/// Some of the zones, in any order, as prices and shortages change.
fn offerings(model: &RefCell<Model>) -> Vec<OfferingId> {
    let (mut zones, random) = (["a", "b", "c"], &mut model.borrow_mut().random);
    random.shuffle(&mut zones);
    let offering =
        |zone: &&str| OfferingId { instance_type: "t".into(), zone: (*zone).into(), capacity_type: "c".into() };
    zones[..random.usize(1..=3)].iter().map(offering).collect()
}

/// Launches until it has a VM. Any call may be dropped midway, and the process killed with it.
async fn process(model: &RefCell<Model>, tries: u32) -> Option<Vm> {
    let mut once = Once::default();
    for _ in 0..tries {
        let (patience, rest) = (model.borrow_mut().pause(200), Duration::from_secs(2));
        if let Ok(Ok(vm)) = timeout(patience, once.launch(model, &offerings(model))).await {
            return Some(vm);
        }
        if model.borrow_mut().goes_wrong() {
            once = Once::default();
        }
        sleep(rest).await;
    }
    None
}

/// The zones of the VMs that are left when nothing more can happen.
async fn in_the_end(model: &RefCell<Model>) -> Vec<String> {
    sleep(Duration::from_mins(10)).await;
    model.borrow_mut().deliver();
    model.borrow().vms()
}

#[tokio::test(start_paused = true)]
async fn an_ordinary_launch_makes_two_calls() {
    let model = Model::new(0, 0.0);
    Once::default().launch(&model, &offerings(&model)).await.unwrap();
    assert_eq!(model.borrow().calls, 2);
}

#[tokio::test(start_paused = true)]
async fn two_processes_at_once_get_the_same_single_vm() {
    for seed in 0..500 {
        let model = Model::new(seed, 0.15);
        let launched = join_all([process(&model, 2000), process(&model, 2000)]).await;
        let vms = in_the_end(&model).await;
        for vm in launched {
            assert_eq!(vms, [vm.unwrap().address.zone], "seed {seed}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_deleted_claim_is_said_to_have_no_vm_only_if_it_never_will() {
    let mut empty = 0;
    for seed in 0..500 {
        let model = Model::new(seed, 0.25);
        process(&model, 1 + seed as u32 % 6).await;
        model.borrow_mut().deleted = true;
        let successor = Once::default();
        let found = loop {
            if let Ok(found) = successor.find(&model).await {
                break found;
            }
        };
        empty += u32::from(found.is_none());
        assert_eq!(in_the_end(&model).await, Vec::from_iter(found.map(|vm| vm.address.zone)), "seed {seed}");
    }
    assert!((50..450).contains(&empty), "{empty}");
}

#[tokio::test(start_paused = true)]
async fn a_shortage_told_in_a_5xx_is_believed_once_the_insert_cannot_arrive() {
    let (model, once, start) = (Model::new(0, 0.0), Once::default(), Instant::now());
    let offerings = offerings(&model);
    model.borrow_mut().is_short = true;
    while !matches!(once.launch(&model, &offerings).await, Err(CloudError::SoldOut { .. })) {
        assert!(start.elapsed() < 2 * ARRIVAL);
    }
    assert!(start.elapsed() >= ARRIVAL);
    model.borrow_mut().is_short = false;
    let vm = once.launch(&model, &offerings).await.unwrap();
    assert_eq!(in_the_end(&model).await, [vm.address.zone]);
}

//! The layers around a scripted provider, on a paused clock.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures::future::{join_all, pending};
use prometheus::{Registry, TextEncoder};
use tenon_api::{NodeClaim, NodeClaimSpec, TemplateSpec};
use tenon_cloud::{
    Cloud, CloudError, Deletion, Identity, Machine, Mandate, Method, NodeClasses, OfferingId, Pace, Provider,
};
use tenon_model::Choice;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::{IDENTITY, catalog};

const PACE: Pace = Pace { burst: 10, per_second: 5, concurrency: 4, timeout: Duration::from_secs(3) };

enum Step {
    Fail(CloudError),
    FirstSoldOut,
    /// The machine is made, but the reply never comes.
    Lost,
    Slow,
}

/// Launches follow the script, and succeed once it has run out.
#[derive(Default)]
struct Scripted {
    script: Mutex<VecDeque<Step>>,
    calls: Mutex<Vec<(Instant, Vec<OfferingId>)>>,
    machine: Mutex<Option<Machine>>,
}

#[async_trait]
impl Provider for Scripted {
    fn identity(&self) -> Identity {
        IDENTITY
    }

    fn pace(&self, _: Method) -> Pace {
        PACE
    }

    fn classes(&self) -> watch::Receiver<Option<Arc<NodeClasses>>> {
        watch::channel(None).1
    }

    async fn run(&self, _: &Mandate) {}

    async fn launch(&self, _: &NodeClaim, choices: &[Choice]) -> Result<Machine, CloudError> {
        let first = OfferingId::of(&choices[0]);
        self.calls.lock().unwrap().push((Instant::now(), choices.iter().map(OfferingId::of).collect()));
        let machine = Machine { provider_id: first.to_string(), ..Machine::default() };
        let step = self.script.lock().unwrap().pop_front();
        match step {
            Some(Step::Fail(error)) => return Err(error),
            Some(Step::FirstSoldOut) => {
                return Err(CloudError::SoldOut { offerings: vec![first], message: "none".into() });
            }
            Some(Step::Lost) => {
                *self.machine.lock().unwrap() = Some(machine.clone());
                pending().await
            }
            Some(Step::Slow) => sleep(Duration::from_secs(2)).await,
            None => {}
        }
        Ok(machine)
    }

    async fn find(&self, _: &NodeClaim) -> Result<Option<Machine>, CloudError> {
        Ok(self.machine.lock().unwrap().clone())
    }

    async fn delete(&self, id: &str) -> Result<(), CloudError> {
        self.machine.lock().unwrap().take().map(drop).ok_or_else(|| CloudError::NotFound(id.into()))
    }

    async fn list(&self) -> Result<Vec<Machine>, CloudError> {
        Ok(self.machine.lock().unwrap().iter().cloned().collect())
    }
}

struct Rig {
    cloud: Cloud,
    provider: Arc<Scripted>,
    registry: Registry,
    start: Instant,
}

impl Rig {
    fn new(script: impl IntoIterator<Item = Step>) -> Self {
        let provider = Arc::new(Scripted { script: Mutex::new(script.into_iter().collect()), ..Scripted::default() });
        let registry = Registry::new();
        Self {
            cloud: Cloud::new(provider.clone(), Mandate::standing(), &registry, 1).unwrap(),
            provider,
            registry,
            start: Instant::now(),
        }
    }

    /// Spot first, then on demand.
    async fn launch(&self) -> Result<String, CloudError> {
        let choices = [1, 0].map(|offering| Choice { instance_type: catalog().types()[0].clone(), offering });
        let claim = NodeClaim::new("claim", NodeClaimSpec::from(&TemplateSpec::default()));
        Ok(self.cloud.launch(&claim, &choices).await?.provider_id)
    }

    fn call_times(&self) -> Vec<u128> {
        self.provider.calls.lock().unwrap().iter().map(|(time, _)| (*time - self.start).as_millis()).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_is_retried_unchanged_and_counted() {
    let rig = Rig::new([Step::Lost]);
    assert_eq!(rig.launch().await.unwrap(), "spot small in a");
    let calls = rig.provider.calls.lock().unwrap();
    assert!(calls.len() == 2 && calls[0].1 == calls[1].1 && calls[1].0 > calls[0].0 + PACE.timeout);
    let metrics = TextEncoder::new().encode_to_string(&rig.registry.gather()).unwrap();
    let errors =
        r#"errors_total{controller="nodeclaim.lifecycle",error="UnknownOutcome",method="Create",provider="fake"} 1"#;
    assert!(metrics.contains(&format!("karpenter_cloudprovider_{errors}")), "{metrics}");
}

#[tokio::test(start_paused = true)]
async fn throttling_is_retried_ever_more_slowly_and_then_reported() {
    let rig = Rig::new((0..9).map(|_| Step::Fail(CloudError::Throttled("slow down".into()))));
    assert_eq!(rig.launch().await.unwrap_err().reason(), "Throttled");
    let gaps: Vec<_> = rig.call_times().windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert!(gaps.len() == 5 && gaps.is_sorted() && gaps[0] >= 200 && gaps[4] >= 3200, "{gaps:?}");
}

#[tokio::test(start_paused = true)]
async fn a_denied_call_is_not_repeated() {
    let rig = Rig::new([Step::Fail(CloudError::Denied("no".into()))]);
    assert_eq!(rig.launch().await, Err(CloudError::Denied("no".into())));
    assert_eq!(rig.call_times(), [0]);
}

#[tokio::test(start_paused = true)]
async fn a_sold_out_offering_is_passed_over_at_once_and_for_longer_each_time() {
    let rig = Rig::new([]);
    let (cloud, mut sold_out) = (rig.cloud.clone(), rig.cloud.sold_out());
    tokio::spawn(async move { cloud.run().await });
    for minutes in [3, 6, 12, 24, 30] {
        let start = Instant::now();
        rig.provider.script.lock().unwrap().push_back(Step::FirstSoldOut);
        assert_eq!([rig.launch().await.unwrap(), rig.launch().await.unwrap()], ["on-demand small in a"; 2]);
        assert_eq!((start.elapsed(), sold_out.borrow().len()), (Duration::ZERO, 1));
        sold_out.wait_for(|offerings| offerings.is_empty()).await.unwrap();
        assert_eq!(start.elapsed().as_secs(), minutes * 60);
    }
}

#[tokio::test(start_paused = true)]
async fn a_shortage_is_reported_only_if_no_earlier_attempt_made_a_machine() {
    let rig = Rig::new([Step::Lost, Step::FirstSoldOut, Step::FirstSoldOut]);
    let id = rig.launch().await.unwrap();
    assert_eq!(id, "spot small in a");
    assert_eq!(
        [rig.cloud.delete(&id).await, rig.cloud.delete(&id).await],
        [Ok(Deletion::Underway), Ok(Deletion::Gone)]
    );
    assert_eq!(rig.launch().await.unwrap_err().reason(), "InsufficientCapacityError");
    assert_eq!(rig.call_times().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_burst_keeps_to_the_rate_and_waiting_is_no_timeout() {
    let rig = Rig::new([]);
    assert!(join_all((0..50).map(|_| rig.launch())).await.iter().all(Result::is_ok));
    assert_eq!(rig.call_times(), (1..=50u128).map(|nth| nth.saturating_sub(10) * 200).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn only_so_many_calls_are_under_way_at_once() {
    let rig = Rig::new((0..9).map(|_| Step::Slow));
    join_all((0..9).map(|_| rig.launch())).await;
    assert_eq!(rig.call_times(), [0, 0, 0, 0, 2000, 2000, 2000, 2000, 4000]);
}

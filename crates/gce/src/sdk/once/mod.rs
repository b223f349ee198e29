//! One claim, one VM.
//!
//! A name is unique only in its zone, and Compute Engine acts once on a request ID. So a claim has one [`Attempt`] open
//! at a time, in one zone. The attempt is noted on the claim, by compare-and-swap, before it is sent. It may be sent
//! again by any process. The next begins only once its operation has ended, or none has appeared in the time that a
//! request can be on its way, and the zone then has no VM of the claim's.

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use tenon_cloud::{CloudError, OfferingId, lock};
use tokio::time::Instant;

use super::attempt::Attempt;
use super::vm::{State, Vm};

/// A request that has shown no operation after this long never will. It is twice a call's timeout.
const ARRIVAL: Duration = Duration::from_mins(1);
/// Forgetting costs only calls: the claim's note is then read as another process's.
const MEMORY: Duration = Duration::from_mins(10);

/// The API server and Compute Engine, as they concern one claim.
pub(super) trait World {
    type Request;

    fn uid(&self) -> &str;

    /// From the API server, never from a cache.
    async fn record(&self) -> Result<Record, CloudError>;

    /// Fails if the claim has changed since `record`.
    async fn note(&self, record: &Record, attempt: &Attempt) -> Result<(), CloudError>;

    /// An insert, and the VM that it would make.
    fn prepare(&self, offering: &OfferingId) -> Result<(Self::Request, Vm), CloudError>;

    async fn insert(&self, attempt: &Attempt, request: Self::Request) -> Result<Sent, CloudError>;

    /// The name of the attempt's operation, if a sending has arrived.
    async fn operation(&self, attempt: &Attempt) -> Result<Option<String>, CloudError>;

    async fn follow(&self, attempt: &Attempt, operation: &str) -> Result<Ending, CloudError>;

    /// The claim's VM in the attempt's zone.
    async fn vm(&self, attempt: &Attempt) -> Result<Option<Vm>, CloudError>;

    /// The claim's VM in any zone, once the inserts that are underway have ended.
    async fn search(&self) -> Result<Option<Vm>, CloudError>;
}

/// What a claim says of its launch.
pub(super) struct Record {
    pub attempt: Option<Attempt>,
    /// It may have a VM of which no attempt tells, such as one that the upstream provider launched.
    pub untraced: bool,
    /// The claim's resource version. `None` once it has been deleted.
    pub version: Option<String>,
}

pub(super) enum Sent {
    /// The name of the insert's operation.
    Accepted(String),
    /// A shortage, told in a reply that does not rule out a VM.
    Doubtful(CloudError),
}

pub(super) enum Ending {
    Succeeded,
    Failed(CloudError),
    /// Compute Engine does not know the operation.
    Unknown,
}

#[derive(Clone)]
enum Progress {
    /// A sending may yet arrive, until then.
    Unanswered(Instant),
    /// The same, but a shortage was told. Sending again would only put off the next offering.
    Doubtful(Instant, CloudError),
    Accepted(String),
    /// Nothing more will happen, and there may be a VM.
    Ended,
    /// Nothing more will happen, and there is no VM.
    Fruitless,
}

enum Finding {
    Vm(Box<Vm>),
    Nothing,
    /// Nothing so far, but the attempt may arrive until then.
    Open(Attempt, Instant),
}

/// How far each claim's last attempt has come, by claim UID, and when that was learned.
#[derive(Default)]
pub(super) struct Once(Mutex<HashMap<String, (Attempt, Progress, Instant)>>);

impl Once {
    /// `offerings` come best first.
    pub async fn launch(&self, world: &impl World, offerings: &[OfferingId]) -> Result<Vm, CloudError> {
        let record = world.record().await?;
        let shortage = record.attempt.as_ref().and_then(|attempt| match self.progress(world, attempt) {
            Progress::Doubtful(_, shortage) if offerings.contains(&attempt.offering) => Some((attempt, shortage)),
            _ => None,
        });
        let (attempt, open_until) = match self.settle(world, &record).await? {
            // It may be the remains of an insert that failed.
            Finding::Vm(vm) if matches!(vm.state, State::Starting | State::Stopping) => return Err(too_soon()),
            Finding::Vm(vm) => return Ok(*vm),
            Finding::Open(attempt, until) if shortage.is_none() && offerings.contains(&attempt.offering) => {
                (attempt.again(), Some(until))
            }
            Finding::Open(..) => return Err(too_soon()),
            Finding::Nothing => {
                if let Some((attempt, shortage)) = shortage {
                    self.learn(world, attempt, Progress::Fruitless);
                    return Err(shortage);
                }
                let best =
                    offerings.first().ok_or_else(|| CloudError::Invalid("there is no offering to buy".into()))?;
                (Attempt::after(record.attempt.as_ref(), best.clone()), None)
            }
        };
        if record.version.is_none() {
            return Err(CloudError::Invalid("the claim has been deleted".into()));
        }
        let (request, vm) = world.prepare(&attempt.offering)?;
        world.note(&record, &attempt).await?;
        // Before the call, which may be dropped at any point.
        self.learn(world, &attempt, unanswered());
        let sent = world.insert(&attempt, request).await.inspect_err(|error| match (error, open_until) {
            (CloudError::UnknownOutcome(_), _) => {}
            // A refusal says nothing of earlier sendings.
            (_, Some(until)) => self.learn(world, &attempt, Progress::Unanswered(until)),
            (error, None) => self.learn(world, &attempt, after(error)),
        })?;
        let operation = match sent {
            Sent::Accepted(operation) => operation,
            Sent::Doubtful(shortage) => {
                let unknown =
                    CloudError::UnknownOutcome(format!("the insert may yet take effect, despite: {shortage}"));
                self.learn(world, &attempt, Progress::Doubtful(Instant::now() + ARRIVAL, shortage));
                return Err(unknown);
            }
        };
        match self.follow(world, &attempt, operation).await? {
            Ending::Succeeded if open_until.is_none() => Ok(vm),
            // The sending that took effect may have been made from an older class.
            Ending::Succeeded => world.vm(&attempt).await?.ok_or_else(too_soon),
            Ending::Failed(error) => Err(error),
            Ending::Unknown => Err(too_soon()),
        }
    }

    /// `None` only if no insert that has been sent can still succeed.
    pub async fn find(&self, world: &impl World) -> Result<Option<Vm>, CloudError> {
        match self.settle(world, &world.record().await?).await? {
            Finding::Vm(vm) => Ok(Some(*vm)),
            Finding::Nothing => Ok(None),
            Finding::Open(..) => Err(too_soon()),
        }
    }

    pub fn forget_old(&self) {
        let mut known = lock(&self.0);
        known.retain(|_, (.., learned)| learned.elapsed() < MEMORY);
        known.shrink_to_fit();
    }

    /// What has come of all that was sent for the claim.
    async fn settle(&self, world: &impl World, record: &Record) -> Result<Finding, CloudError> {
        if record.untraced
            && let Some(vm) = world.search().await?
        {
            return Ok(Finding::Vm(vm.into()));
        }
        let Some(attempt) = &record.attempt else { return Ok(Finding::Nothing) };
        let mut open_until = None;
        let operation = match self.progress(world, attempt) {
            Progress::Fruitless => return Ok(Finding::Nothing),
            Progress::Ended => None,
            Progress::Accepted(operation) => Some(operation),
            Progress::Unanswered(until) | Progress::Doubtful(until, _) => {
                open_until = Some(until).filter(|until| Instant::now() < *until);
                world.operation(attempt).await?
            }
        };
        if let Some(operation) = operation {
            open_until = None;
            if let Ending::Unknown = self.follow(world, attempt, operation).await? {
                return Err(too_soon());
            }
        }
        Ok(match (world.vm(attempt).await?, open_until) {
            (Some(vm), _) => Finding::Vm(vm.into()),
            (None, Some(until)) => Finding::Open(attempt.clone(), until),
            (None, None) => Finding::Nothing,
        })
    }

    async fn follow(&self, world: &impl World, attempt: &Attempt, operation: String) -> Result<Ending, CloudError> {
        self.learn(world, attempt, Progress::Accepted(operation.clone()));
        let ending = world.follow(attempt, &operation).await?;
        let progress = match &ending {
            Ending::Succeeded => Progress::Ended,
            Ending::Failed(error) => after(error),
            Ending::Unknown => unanswered(),
        };
        self.learn(world, attempt, progress);
        Ok(ending)
    }

    /// An attempt that this process does not remember may have been sent a moment ago.
    fn progress(&self, world: &impl World, attempt: &Attempt) -> Progress {
        let known = lock(&self.0).get(world.uid()).filter(|(known, ..)| known == attempt).cloned();
        let progress = known.map_or_else(unanswered, |(_, progress, _)| progress);
        self.learn(world, attempt, progress.clone());
        progress
    }

    fn learn(&self, world: &impl World, attempt: &Attempt, progress: Progress) {
        lock(&self.0).insert(world.uid().into(), (attempt.clone(), progress, Instant::now()));
    }
}

fn unanswered() -> Progress {
    Progress::Unanswered(Instant::now() + ARRIVAL)
}

/// An internal error may leave a VM behind, and a name that is taken shows that there is one.
fn after(failure: &CloudError) -> Progress {
    match failure {
        CloudError::Transient(_) | CloudError::UnknownOutcome(_) => Progress::Ended,
        _ => Progress::Fruitless,
    }
}

fn too_soon() -> CloudError {
    CloudError::Transient("it is too soon to tell what came of an earlier insert for the claim".into())
}

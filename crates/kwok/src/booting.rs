//! Machines whose Node is not due yet, because of `nodeRegistrationDelay`.
//!
//! They exist only in memory, so a process that dies leaves none behind. The next one learns of them from their claims.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc;
use tenon_cloud::{CloudError, Machine};
use tokio::sync::{Mutex, RwLock};
use tokio::time::{Instant, sleep, sleep_until};

const RETRY: Duration = Duration::from_secs(1);

pub(crate) struct Booting {
    /// By provider ID.
    machines: Mutex<BTreeMap<String, Machine>>,
    /// Held while a Node is being created, so that a deletion cannot slip in before it and miss it.
    creating: RwLock<()>,
    timers: mpsc::UnboundedSender<(String, Instant)>,
    due: Mutex<mpsc::UnboundedReceiver<(String, Instant)>>,
}

impl Booting {
    pub fn new() -> Self {
        let (timers, due) = mpsc::unbounded();
        Self { machines: Mutex::default(), creating: RwLock::default(), timers, due: Mutex::new(due) }
    }

    /// Returns the machine that was started first under this ID.
    pub async fn start(&self, machine: Machine, delay: Duration) -> Machine {
        let mut machines = self.machines.lock().await;
        let started = machines.entry(machine.provider_id.clone()).or_insert_with_key(|id| {
            // The receiver lives as long as `self`.
            let _ = self.timers.unbounded_send((id.clone(), Instant::now() + delay));
            machine
        });
        started.clone()
    }

    pub async fn get(&self, provider_id: &str) -> Option<Machine> {
        self.machines.lock().await.get(provider_id).cloned()
    }

    pub async fn all(&self) -> BTreeMap<String, Machine> {
        self.machines.lock().await.clone()
    }

    /// After this, the machine's Node exists already or never will.
    pub async fn cancel(&self, provider_id: &str) {
        if self.get(provider_id).await.is_some() {
            let _no_creation = self.creating.write().await;
            self.machines.lock().await.remove(provider_id);
        }
    }

    /// Calls `create` for each machine when it is due, until that succeeds or the machine is cancelled.
    pub async fn run<F: Future<Output = Result<(), CloudError>>>(&self, create: impl Fn(Machine) -> F) {
        let create = &create;
        let boot = |(id, due): (String, Instant)| async move {
            sleep_until(due).await;
            while let Err(error) = self.finish(&id, create).await {
                tracing::warn!(%error, provider_id = id, "could not create a Node");
                sleep(RETRY).await;
            }
        };
        self.due.lock().await.by_ref().for_each_concurrent(None, boot).await;
    }

    async fn finish<F>(&self, provider_id: &str, create: impl Fn(Machine) -> F) -> Result<(), CloudError>
    where
        F: Future<Output = Result<(), CloudError>>,
    {
        let _creating = self.creating.read().await;
        if let Some(machine) = self.get(provider_id).await {
            create(machine).await?;
            self.machines.lock().await.remove(provider_id);
        }
        Ok(())
    }
}

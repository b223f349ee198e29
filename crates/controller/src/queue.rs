//! A work queue with a task for each key that has work, so that a slow or failing key holds up no other.

use std::fmt::Display;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use rustc_hash::FxHashMap;
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::error::Result;
use crate::pace::Backoff;

const RETRY: Backoff = Backoff { first: Duration::from_millis(100), longest: Duration::from_secs(30) };
/// A wait of nothing would ask again and again, without yielding, until the clock moved.
const SHORTEST_WAIT: Duration = Duration::from_millis(1);

/// When a key wants its next step. A wake-up brings it forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    Now,
    After(Duration),
    WhenWoken,
}

/// The steps of one key. It is dropped when the key rests, so it holds only what can be learnt again.
pub(crate) trait Worker: Send + 'static {
    fn step(&mut self) -> impl Future<Output = Result<Next>> + Send;
}

/// Steps each key that is sent, one step at a time for each key. Dropping the future stops them all.
pub(crate) async fn serve<K, W>(mut woken: mpsc::UnboundedReceiver<K>, worker: impl Fn(&K) -> W)
where
    K: Clone + Display + Eq + Hash + Send + 'static,
    W: Worker,
{
    let mut alarms: FxHashMap<K, Arc<Notify>> = FxHashMap::default();
    let mut tasks = JoinSet::new();
    loop {
        let key = tokio::select! {
            biased;
            Some(key) = woken.recv() => key,
            Some(ended) = tasks.join_next() => {
                let key: K = joined(ended);
                // It may have been woken between its last step and now.
                match alarms.remove(&key).and_then(|alarm| alarm.notified().now_or_never()) {
                    Some(()) => key,
                    None => continue,
                }
            }
            else => return,
        };
        alarms.entry(key.clone()).and_modify(|alarm| alarm.notify_one()).or_insert_with(|| {
            let alarm = Arc::new(Notify::new());
            tasks.spawn(work(worker(&key), key, alarm.clone()));
            alarm
        });
    }
}

/// A task's result. Its panic becomes ours: a restart loses nothing, whereas a dead loop would go unnoticed.
pub(crate) fn joined<T>(result: Result<T, tokio::task::JoinError>) -> T {
    result.unwrap_or_else(|error| {
        std::panic::resume_unwind(error.try_into_panic().unwrap_or_else(|cancelled| Box::new(cancelled)))
    })
}

/// Steps a worker whenever it asks to be or `alarm` rings, for ever.
pub(crate) async fn repeat(mut worker: impl Worker, name: &'static str, alarm: &Notify) {
    loop {
        until_rest(&mut worker, name.into(), alarm).await;
        alarm.notified().await;
    }
}

async fn work<K: Display>(mut worker: impl Worker, key: K, alarm: Arc<Notify>) -> K {
    let name = key.to_string();
    until_rest(&mut worker, name, &alarm).await;
    key
}

async fn until_rest(worker: &mut impl Worker, name: String, alarm: &Notify) {
    let mut failures = 0;
    loop {
        // A step is large, and thousands of tasks may be waiting for their turn.
        let outcome = Box::pin(worker.step()).await;
        failures = if outcome.is_ok() { 0 } else { failures + 1 };
        match outcome {
            Ok(Next::Now) => {}
            Ok(Next::After(delay)) => drop(timeout(delay.max(SHORTEST_WAIT), alarm.notified()).await),
            Ok(Next::WhenWoken) => return,
            Err(error) if error.is_stale() => {
                tracing::debug!(on = name, %error, "acted on an old version, and will try again");
                drop(timeout(RETRY.after(failures), alarm.notified()).await);
            }
            Err(error) => {
                tracing::error!(on = name, %error, "a step failed, and will be tried again");
                sleep(RETRY.after(failures)).await;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;

    struct Scripted {
        key: &'static str,
        steps: mpsc::UnboundedSender<&'static str>,
        release: Arc<Notify>,
        failed: bool,
    }

    impl Worker for Scripted {
        async fn step(&mut self) -> Result<Next> {
            self.steps.send(self.key).unwrap();
            if self.key == "stuck" {
                self.release.notified().await;
            }
            if self.key == "flaky" && !std::mem::replace(&mut self.failed, true) {
                return Err(Error::Unanswered { request: "GET /".into(), cause: "lost".into() });
            }
            Ok(Next::WhenWoken)
        }
    }

    #[tokio::test]
    async fn a_stuck_key_holds_up_no_other_and_keeps_its_wake_up() {
        let (wake, woken) = mpsc::unbounded_channel();
        let (steps, mut stepped) = mpsc::unbounded_channel();
        let release = Arc::new(Notify::new());
        let held = release.clone();
        tokio::spawn(serve(woken, move |&key| Scripted {
            key,
            steps: steps.clone(),
            release: held.clone(),
            failed: false,
        }));
        for key in ["stuck", "stuck", "stuck", "flaky"] {
            wake.send(key).unwrap();
        }
        for key in ["stuck", "flaky", "flaky"] {
            assert_eq!(stepped.recv().await, Some(key));
        }
        release.notify_one();
        assert_eq!(stepped.recv().await, Some("stuck"));
        release.notify_one();
        drop(wake);
        assert_eq!(stepped.recv().await, None);
    }
}

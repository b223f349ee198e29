//! Staying inside EC2's token buckets: waiting for a turn, and sharing one call among many callers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tenon_cloud::{Bucket, CloudError, lock};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep};

use super::metrics::BatchMetrics;

const LINGER: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub(super) struct Turns(Arc<Mutex<Bucket>>);

impl Turns {
    pub fn new(burst: u32, per_second: u32) -> Self {
        Self(Arc::new(Mutex::new(Bucket::new(per_second, burst, Instant::now()))))
    }

    pub async fn take(&self, tokens: usize) {
        let wait = (0..tokens).map(|_| lock(&self.0).reserve(Instant::now())).max();
        if let Some(wait) = wait.filter(|wait| !wait.is_zero()) {
            sleep(wait).await;
        }
    }
}

/// By key. A key that is left out is answered with `None`.
pub(super) type Answers<T> = Result<HashMap<String, T>, CloudError>;
type Question<T> = (String, oneshot::Sender<Result<Option<T>, CloudError>>);

pub(super) struct Batcher<T>(mpsc::UnboundedSender<Question<T>>);

impl<T: Clone + Send + 'static> Batcher<T> {
    /// Each call takes one of `turns`, and up to `most` keys. The longer a turn takes, the more keys share it.
    pub fn new<Call>(
        most: usize,
        turns: Turns,
        metrics: BatchMetrics,
        call: impl Fn(Vec<String>) -> Call + Send + 'static,
    ) -> Self
    where
        Call: Future<Output = Answers<T>> + Send + 'static,
    {
        let (sender, mut questions) = mpsc::unbounded_channel::<Question<T>>();
        tokio::spawn(async move {
            while let Some(first) = questions.recv().await {
                let opened = Instant::now();
                tokio::join!(sleep(LINGER), turns.take(1));
                let rest = std::iter::from_fn(|| questions.try_recv().ok());
                let batch: Vec<_> = std::iter::once(first).chain(rest).take(most).collect();
                metrics.seconds.observe(opened.elapsed().as_secs_f64());
                metrics.size.observe(batch.len() as f64);
                let mut keys: Vec<_> = batch.iter().map(|(key, _)| key.clone()).collect();
                keys.sort();
                keys.dedup();
                let answers = call(keys);
                tokio::spawn(async move {
                    let answers = answers.await;
                    for (key, asker) in batch {
                        _ = asker.send(answers.as_ref().map(|all| all.get(&key).cloned()).map_err(Clone::clone));
                    }
                });
            }
        });
        Self(sender)
    }

    pub async fn ask(&self, key: &str) -> Result<Option<T>, CloudError> {
        let (asker, answer) = oneshot::channel();
        _ = self.0.send((key.into(), asker));
        answer.await.map_err(|_| CloudError::UnknownOutcome("the call was abandoned".into()))?
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;

    use super::*;
    use crate::sdk::metrics::Metrics;

    #[tokio::test(start_paused = true)]
    async fn callers_share_calls_and_each_gets_its_own_answer() {
        let sizes = Arc::new(Mutex::new(Vec::new()));
        let seen = sizes.clone();
        let metrics = Metrics::new().unwrap();
        let batcher = Batcher::new(4, Turns::new(1, 1), metrics.batcher("test"), move |keys: Vec<String>| {
            lock(&seen).push(keys.len());
            async move { Ok(keys.into_iter().filter(|key| key != "3").map(|key| (key.clone(), key)).collect()) }
        });
        let (keys, start) = ((0..10).map(|n| n.to_string()).collect::<Vec<_>>(), Instant::now());
        let answers = join_all(keys.iter().map(|key| batcher.ask(key))).await;
        for (key, answer) in keys.iter().zip(answers) {
            assert_eq!(answer.unwrap().as_ref(), Some(key).filter(|key| *key != "3"));
        }
        assert_eq!((lock(&sizes).clone(), start.elapsed().as_secs()), (vec![4, 4, 2], 2));
        let sizes = metrics.batcher("test").size;
        assert_eq!((sizes.get_sample_count(), sizes.get_sample_sum()), (3, 10.0));
    }
}

//! The interruption queue. A message is deleted once it has been acted on; otherwise SQS delivers it again.

use std::time::Duration;

use aws_sdk_sqs::types::Message as Queued;
use futures::future::join_all;
use futures::{StreamExt, stream};
use jiff::Timestamp;
use tenon_cloud::{CloudError, Notices};
use tokio::time::{Instant, sleep, sleep_until};

use super::Shared;
use super::errors::classify;
use super::message::Message;

const LONG_POLL_SECONDS: i32 = 20;
const VISIBILITY_SECONDS: i32 = 20;
const MESSAGES_AT_ONCE: usize = 100;
/// SQS may answer a long poll early with nothing.
const SHORTEST_EMPTY_POLL: Duration = Duration::from_millis(200);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(10);

pub(super) async fn run(shared: &Shared, notices: &Notices) {
    let Some(name) = shared.settings.interruption_queue.as_deref() else {
        tracing::warn!("INTERRUPTION_QUEUE is not set, so spot instances will end without being drained");
        return;
    };
    let url = &persist(name, || locate(shared, name)).await;
    let polls = stream::repeat(()).then(|()| persist(name, || receive(shared, url)));
    polls.flat_map(stream::iter).for_each_concurrent(MESSAGES_AT_ONCE, |one| handle(shared, notices, url, one)).await;
}

async fn persist<T, F: Future<Output = Result<T, CloudError>>>(queue: &str, call: impl Fn() -> F) -> T {
    let mut pause = FIRST_RETRY;
    loop {
        match call().await {
            Ok(answer) => return answer,
            Err(error) => tracing::error!(queue, %error, "could not read the interruption queue"),
        }
        sleep(pause).await;
        pause = (pause * 2).min(LONGEST_RETRY);
    }
}

async fn locate(shared: &Shared, name: &str) -> Result<String, CloudError> {
    let answer = shared.clients.sqs.get_queue_url().queue_name(name).send().await.map_err(classify)?;
    answer.queue_url.ok_or_else(|| CloudError::NotFound("the queue has no URL".into()))
}

async fn receive(shared: &Shared, url: &str) -> Result<Vec<Queued>, CloudError> {
    let began = Instant::now();
    let poll = shared.clients.sqs.receive_message().queue_url(url).max_number_of_messages(10);
    let poll = poll.wait_time_seconds(LONG_POLL_SECONDS).visibility_timeout(VISIBILITY_SECONDS);
    let messages = poll.send().await.map_err(classify)?.messages.unwrap_or_default();
    if messages.is_empty() {
        sleep_until(began + SHORTEST_EMPTY_POLL).await;
    }
    Ok(messages)
}

async fn handle(shared: &Shared, notices: &Notices, url: &str, queued: Queued) {
    let (message, metrics) = (Message::read(queued.body().unwrap_or_default()), &shared.metrics);
    metrics.received.with_label_values(&[message.kind()]).inc();
    tracing::debug!(id = queued.message_id(), kind = message.kind(), "received a message");
    if join_all(message.notices.into_iter().map(|notice| notices.give(notice))).await.contains(&None) {
        return;
    }
    if let Some(time) = message.time {
        metrics.queue_seconds.observe(Timestamp::now().duration_since(time).as_secs_f64().max(0.0));
    }
    let delete = shared.clients.sqs.delete_message().queue_url(url).set_receipt_handle(queued.receipt_handle);
    match delete.send().await.map_err(classify) {
        Ok(_) => metrics.deleted.inc(),
        Err(error) => tracing::warn!(%error, "could not delete a message, which will be delivered again"),
    }
}

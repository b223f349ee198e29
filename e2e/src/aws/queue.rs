//! The interruption queue.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::wire::Call;

#[derive(Default)]
pub(super) struct Queue {
    pub url: String,
    /// By receipt handle: the body, and when it may next be received.
    messages: BTreeMap<String, (String, Instant)>,
    sent: usize,
}

impl Queue {
    pub fn send(&mut self, body: Value) {
        self.sent += 1;
        self.messages.insert(self.sent.to_string(), (body.to_string(), Instant::now()));
    }

    pub fn len(&self) -> usize {
        self.messages.len()
    }

    pub fn has_visible(&self) -> bool {
        self.messages.values().any(|(_, visible)| *visible <= Instant::now())
    }

    pub fn perform(&mut self, call: &Call) -> Value {
        let number = |field: &str, default| call.input[field].as_u64().unwrap_or(default);
        match call.name() {
            "GetQueueUrl" => json!({"QueueUrl": self.url}),
            "DeleteMessage" => {
                self.messages.remove(call.input.text("/ReceiptHandle"));
                json!({})
            }
            _ => {
                let now = Instant::now();
                let visible = self.messages.iter_mut().filter(|(_, (_, visible))| *visible <= now);
                let received = visible.take(number("MaxNumberOfMessages", 1) as usize).map(|(id, (body, visible))| {
                    *visible = now + Duration::from_secs(number("VisibilityTimeout", 30));
                    json!({"MessageId": id, "ReceiptHandle": id, "Body": body})
                });
                json!({"Messages": received.collect::<Vec<_>>()})
            }
        }
    }
}

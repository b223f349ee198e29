//! Kubernetes Events. Repeats are muted, and a flood is cut short rather than left to delay real work.

use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use rustc_hash::FxHashMap;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tenon_cloud::lock;
use tenon_model::PodId;
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::clock::Clock;
use crate::pace::Bucket;
use crate::requests::Requests;

const MUTE: Duration = Duration::from_secs(120);
const BACKLOG: usize = 1000;
const LONGEST_MESSAGE: usize = 1024;

#[derive(Clone, Debug)]
pub(crate) struct Event {
    on: ObjectReference,
    kind: &'static str,
    reason: &'static str,
    message: String,
    mute: Duration,
}

/// What an Event is about.
#[derive(Clone, Debug)]
pub(crate) struct Subject(ObjectReference);

impl Subject {
    pub fn new(api_version: &str, kind: &str, name: &str, uid: &str) -> Self {
        Self(ObjectReference {
            api_version: Some(api_version.into()),
            kind: Some(kind.into()),
            name: Some(name.into()),
            uid: Some(uid.into()),
            ..ObjectReference::default()
        })
    }

    pub fn of(object: &impl kube::Resource<DynamicType = ()>) -> Self {
        Self(object.object_ref(&()))
    }

    pub fn pod(id: &PodId, uid: &str) -> Self {
        Self(ObjectReference { namespace: Some(id.namespace.to_string()), ..Self::new("v1", "Pod", &id.name, uid).0 })
    }

    pub fn normal(self, reason: &'static str, message: impl Into<String>) -> Event {
        Event { on: self.0, kind: "Normal", reason, message: message.into(), mute: MUTE }
    }

    pub fn warning(self, reason: &'static str, message: impl Into<String>) -> Event {
        Event { kind: "Warning", ..self.normal(reason, message) }
    }
}

impl From<&ObjectReference> for Subject {
    fn from(object: &ObjectReference) -> Self {
        Self(object.clone())
    }
}

impl Event {
    pub fn muted_for(self, mute: Duration) -> Self {
        Self { mute, ..self }
    }

    fn to_json(&self, now: Timestamp) -> Value {
        let time = format!("{now:.0}");
        let name = self.on.name.as_deref().unwrap_or_default();
        json!({
            "metadata": {"generateName": format!("{name}.{:x}", now.as_millisecond())},
            "involvedObject": self.on,
            "type": self.kind,
            "reason": self.reason,
            "message": &self.message[..self.message.floor_char_boundary(LONGEST_MESSAGE)],
            "source": {"component": "karpenter"},
            "reportingComponent": "karpenter",
            "firstTimestamp": time,
            "lastTimestamp": time,
            "count": 1,
        })
    }
}

/// Decides which Events are worth a request.
struct Gate {
    muted_until: FxHashMap<(Option<String>, &'static str, String), Instant>,
    next_sweep: Instant,
    /// One for each reason, so that a thousand of one kind cannot crowd out another.
    buckets: FxHashMap<&'static str, Bucket>,
}

impl Gate {
    fn new(now: Instant) -> Self {
        Self { muted_until: FxHashMap::default(), next_sweep: now, buckets: FxHashMap::default() }
    }

    fn admit(&mut self, event: &Event, now: Instant) -> bool {
        if now >= self.next_sweep {
            self.muted_until.retain(|_, until| *until > now);
            self.next_sweep = now + MUTE;
        }
        let key = (event.on.uid.clone(), event.reason, event.message.clone());
        if self.muted_until.get(&key).is_some_and(|until| *until > now) {
            return false;
        }
        let burst = if event.reason == "Nominated" { 10 } else { 100 };
        let admitted = self.buckets.entry(event.reason).or_insert_with(|| Bucket::new(5, burst, now)).admit(now);
        if admitted {
            self.muted_until.insert(key, now + event.mute);
        }
        admitted
    }
}

pub(crate) struct Events {
    gate: Mutex<Gate>,
    outbox: mpsc::Sender<Event>,
}

impl Events {
    /// The recorder, and the loop that writes what it lets through.
    pub fn new(api: Requests, clock: Clock) -> (Self, impl Future<Output = ()>) {
        let (outbox, mut queued) = mpsc::channel::<Event>(BACKLOG);
        let writer = async move {
            while let Some(event) = queued.recv().await {
                let path = format!("/api/v1/namespaces/{}/events", event.on.namespace.as_deref().unwrap_or("default"));
                if let Err(error) = api.post::<IgnoredAny>(&path, &event.to_json(clock.now())).await {
                    tracing::warn!(%error, reason = event.reason, "could not record an Event");
                }
            }
        };
        (Self { gate: Mutex::new(Gate::new(Instant::now())), outbox }, writer)
    }

    /// Whether the Event is news and will be written.
    pub fn publish(&self, event: Event) -> bool {
        let Ok(slot) = self.outbox.try_reserve() else { return false };
        let admitted = lock(&self.gate).admit(&event, Instant::now());
        if admitted {
            slot.send(event);
        }
        admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(uid: impl ToString, reason: &'static str, message: &str) -> Event {
        Subject::pod(&PodId::new("shop", "web"), &uid.to_string()).warning(reason, message)
    }

    #[test]
    fn a_repeat_is_muted_for_a_while_but_a_new_message_is_not() {
        let now = Instant::now();
        let mut gate = Gate::new(now);
        assert!(gate.admit(&event(1, "FailedScheduling", "too big"), now));
        assert!(!gate.admit(&event(1, "FailedScheduling", "too big"), now + MUTE / 2));
        assert!(gate.admit(&event(1, "FailedScheduling", "no pool"), now + MUTE / 2));
        assert!(gate.admit(&event(1, "FailedScheduling", "too big"), now + MUTE));
    }

    #[test]
    fn a_flood_spares_other_reasons_and_what_it_dropped_can_be_said_later() {
        let now = Instant::now();
        let mut gate = Gate::new(now);
        assert_eq!((0..500).filter(|uid| gate.admit(&event(uid, "Nominated", ""), now)).count(), 10);
        assert!(gate.admit(&event(0, "FailedScheduling", ""), now));
        assert!(gate.admit(&event(499, "Nominated", ""), now + Duration::from_secs(1)));
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let json = event(1, "FailedScheduling", &"€".repeat(1000)).to_json(Timestamp::UNIX_EPOCH);
        assert_eq!(json["message"], "€".repeat(341));
    }
}

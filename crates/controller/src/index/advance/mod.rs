//! Capacity that is held in advance. Whatever asks for it, the planner sees stand-ins: pods that no API server has.

mod buffers;
mod gangs;
mod koordinator;
mod replicas;
mod seats;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use tenon_api::slim;
use tenon_model::{Owner, Pod, PodId, Text};

pub(super) use self::buffers::Buffers;
pub use self::buffers::{Units, Unresolved};
pub(super) use self::gangs::{Gangs, Membership};
pub(super) use self::koordinator::Reservations;
pub(super) use self::seats::Seats;
use super::{Index, PodRecord};

#[derive(Clone, Debug)]
pub struct StandIn {
    pub pod: Pod,
    pub footing: Footing,
    /// What asks for it, and gets its Events.
    pub source: Arc<ObjectReference>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Footing {
    /// It needs room, and the node that it is planned onto is not disrupted.
    Awaited,
    /// It needs room, which consolidation may move at no toll.
    Spare,
    /// It takes room on this Node, and keeps it from every voluntary disruption.
    Holds(Text),
}

/// Why a pending pod is no demand of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ride {
    /// It will run in the room of this stand-in, or of this placeholder.
    In(PodId),
    /// No node would help it, for this reason.
    Blocked(Text),
}

#[derive(Default)]
pub struct Advance {
    pub stand_ins: BTreeMap<PodId, StandIn>,
    pub rides: BTreeMap<PodId, Ride>,
    /// Objects that are malformed, each with the reason and message of its Event.
    pub faults: Vec<(ObjectReference, &'static str, String)>,
    /// By Node, the stand-ins that hold it.
    holders: BTreeMap<Text, Vec<PodId>>,
}

impl Advance {
    pub fn add(&mut self, stand_in: StandIn) {
        if let Footing::Holds(node) = &stand_in.footing {
            self.holders.entry(node.clone()).or_default().push(stand_in.pod.id.clone());
        }
        self.stand_ins.insert(stand_in.pod.id.clone(), stand_in);
    }

    fn add_fault(&mut self, object: ObjectReference, reason: &'static str, message: String) {
        self.faults.push((object, reason, message));
    }

    pub fn footing(&self, id: &PodId) -> Option<&Footing> {
        self.stand_ins.get(id).map(|stand_in| &stand_in.footing)
    }

    pub(super) fn holders_of(&self, node: &str) -> impl Iterator<Item = &StandIn> {
        self.holders.get(node).into_iter().flatten().filter_map(|id| self.stand_ins.get(id))
    }
}

impl StandIn {
    /// The kind and name of its source.
    pub fn title(&self) -> String {
        let ObjectReference { kind, name, .. } = &*self.source;
        [kind, name].map(|part| part.as_deref().unwrap_or_default()).join(" ")
    }
}

impl Index {
    /// As of the latest snapshot.
    pub fn advance(&self) -> &Advance {
        &self.advance
    }

    /// A source that has no objects costs nothing.
    pub fn refresh_advance(&mut self, now: Timestamp) {
        let mut advance = Advance::default();
        self.add_buffers(&mut advance);
        self.add_gangs(&mut advance, now);
        self.add_reservations(&mut advance, now);
        self.add_replicas_missing(&mut advance);
        self.advance = advance;
    }

    /// For each further unit, clone it and change its `id`.
    fn stand_in_pod(&mut self, id: PodId, template: &slim::Pod, source: &ObjectReference) -> Pod {
        let [kind, name] = [&source.kind, &source.name].map(|part| part.as_deref().unwrap_or_default().into());
        Pod { owner: Some(Arc::new(Owner { kind, name })), terminating: false, ..self.record(&id, template).pod }
    }
}

fn pod_reference(record: &PodRecord) -> ObjectReference {
    ObjectReference {
        api_version: Some("v1".into()),
        kind: Some("Pod".into()),
        namespace: Some(record.pod.id.namespace.to_string()),
        name: Some(record.pod.id.name.to_string()),
        uid: Some(record.uid.to_string()),
        ..ObjectReference::default()
    }
}

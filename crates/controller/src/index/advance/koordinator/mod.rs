//! Koordinator's Reservations: each awaits a node or holds one, and its pending owners ride in it.

mod matching;
mod riders;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::Resource;
use rustc_hash::FxHashMap;
use tenon_api::slim::{self, Reservation, model_labels, namespace_of};
use tenon_model::resources::PODS;
use tenon_model::{Labels, PodId, Quantity, Requirements, Resources, Text};

use self::matching::Miss;
use super::{Advance, Footing, StandIn};
use crate::index::store::{Kind, Store};
use crate::index::{Change, Index};

#[derive(Default)]
pub struct Reservations {
    store: Store<Text, Arc<Kept>>,
    /// Of unbound pods only, since a record has no more than the kind and name of one owner.
    owner_references: FxHashMap<PodId, Box<[OwnerReference]>>,
}

/// A Reservation, with what is worked out from it once.
pub struct Kept {
    name: Text,
    object: Reservation,
    source: Arc<ObjectReference>,
    template: slim::Pod,
    labels: Labels,
    /// One for each owner.
    selectors: Vec<Requirements>,
    reserved: Resources,
    fault: Option<String>,
}

/// A Reservation in one snapshot, as riders fill it.
struct Offer {
    kept: Arc<Kept>,
    /// Its stand-in, or why it has none.
    stand_in: Result<StandIn, Miss>,
    room: Resources,
    tenants: usize,
}

impl Kind for Reservation {
    type Key = Text;
    type Kept = Arc<Kept>;

    fn store(index: &mut Index) -> &mut Store<Text, Self::Kept> {
        &mut index.reservations.store
    }

    fn keep(mut self, name: &Text, _: &mut Index) -> Option<Self::Kept> {
        self.metadata.resource_version = None;
        let template = self.to_pod();
        let reserved = if self.status.allocatable.is_empty() {
            without_pod_slot(&template.requests())
        } else {
            self.status.allocatable.0.clone()
        };
        Some(Arc::new(Kept {
            name: name.clone(),
            source: Arc::new(self.object_ref(&())),
            template,
            labels: model_labels(&self.metadata.labels),
            selectors: self.spec.0.owners.iter().map(|owner| owner.label_selector.to_model()).collect(),
            reserved,
            fault: self.validate().err().map(|faults| faults.to_string()),
            object: self,
        }))
    }

    fn same(old: &Self::Kept, new: &Self::Kept) -> bool {
        old.object == new.object
    }

    fn changed(_: &mut Index, _: &Text, _: Option<&Self::Kept>, _: Option<&Self::Kept>) -> Change {
        Change { demand: true, ..Change::PLAN }
    }
}

impl Reservations {
    pub fn note_owners(&mut self, id: &PodId, pod: slim::Pod) {
        match pod.metadata.owner_references.filter(|_| pod.spec.node_name.is_empty()) {
            Some(owners) => drop(self.owner_references.insert(id.clone(), owners.into())),
            None => self.forget_owners(id),
        }
    }

    pub fn forget_owners(&mut self, id: &PodId) {
        self.owner_references.remove(id);
    }
}

impl Index {
    pub(super) fn add_reservations(&mut self, advance: &mut Advance, now: Timestamp) {
        for record in self.unbound() {
            if let Some(fault) = record.reservation_fault() {
                advance.add_fault(super::pod_reference(record), "InvalidReservationAffinity", fault.to_string());
            }
        }
        let all: Vec<_> = self.reservations.store.values().cloned().collect();
        let mut offers = Vec::with_capacity(all.len());
        for kept in all {
            if let Some(fault) = kept.fault.as_ref().filter(|_| !kept.object.has_ended(now)) {
                advance.add_fault(ObjectReference::clone(&kept.source), "InvalidReservation", fault.clone());
            }
            offers.push(self.offer(kept, now));
        }
        // Room that exists is taken before room that is awaited.
        offers.sort_by_key(|offer| offer.node().is_none());
        self.add_riders(&mut offers, advance, now);
        offers.into_iter().filter_map(|offer| offer.stand_in.ok()).for_each(|stand_in| advance.add(stand_in));
    }

    fn offer(&mut self, kept: Arc<Kept>, now: Timestamp) -> Offer {
        let mut room = kept.reserved.clone();
        room.deduct(&kept.object.status.allocated);
        let stand_in = self.footing_of(&kept, now).map(|footing| {
            let id = PodId::stand_in(namespace_of(&kept.template.metadata), "reservation", &kept.name);
            let mut pod = self.stand_in_pod(id, &kept.template, &kept.source);
            if matches!(footing, Footing::Holds(_)) {
                let mut requests = room.clone();
                requests.set(PODS, room.get(PODS).max(Quantity::from_units(1)));
                Arc::make_mut(&mut pod.spec).requests = requests;
            }
            StandIn { pod, footing, source: kept.source.clone() }
        });
        let status = &kept.object.status;
        let tenants = status.current_owners.len().max(usize::from(!status.allocated.is_empty()));
        Offer { kept, stand_in, room, tenants }
    }

    fn footing_of(&self, Kept { object, fault, .. }: &Kept, now: Timestamp) -> Result<Footing, Miss> {
        match object.node() {
            _ if object.has_ended(now) => Err(Miss::Ended),
            Some(node) if self.node(node).is_none() => Err(Miss::NodeGone),
            Some(node) => Ok(Footing::Holds(node.clone())),
            None if fault.is_some() => Err(Miss::Malformed),
            None if object.is_pinned() || object.metadata.deletion_timestamp.is_some() => Err(Miss::NotScheduled),
            None if object.is_refused() || self.settings.offline => Ok(Footing::Awaited),
            None => Err(Miss::NotScheduled),
        }
    }
}

impl Offer {
    /// The Node that it holds.
    fn node(&self) -> Option<&Text> {
        self.stand_in.as_ref().ok().and(self.kept.object.node())
    }
}

/// Every pod takes one of a node's, but few Reservations count them.
fn without_pod_slot(requests: &Resources) -> Resources {
    requests.iter().filter(|(name, _)| &***name != PODS).map(|(name, amount)| (name.clone(), amount)).collect()
}

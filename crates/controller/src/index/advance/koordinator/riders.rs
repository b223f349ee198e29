//! Shares out the room of Reservations among pending pods, and says why a pod gets none.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashMap;
use tenon_api::slim;
use tenon_model::resources::PODS;
use tenon_model::{PodId, PodSpec, Quantity, Resources, Text};

use super::matching::{Miss, ignores_reservations};
use super::{Offer, without_pod_slot};
use crate::index::{Advance, Index, PodRecord, Ride};

/// How long a pod that could run anywhere waits for room that does not take it, or that no node is found for.
const PATIENCE: SignedDuration = SignedDuration::from_mins(2);

/// By Node, the room that is neither used nor reserved.
type Free = FxHashMap<Text, Resources>;

impl Index {
    pub(super) fn add_riders(&self, offers: &mut [Offer], advance: &mut Advance, now: Timestamp) {
        let any = !offers.is_empty();
        let may_ride = |record: &&Arc<PodRecord>| {
            let is_free = || any && record.pod.blocked.is_none() && !ignores_reservations(record);
            (is_confined(record) || is_free()) && self.is_demand(record) && !advance.rides.contains_key(&record.pod.id)
        };
        let mut pods: Vec<_> = self.unbound().filter(may_ride).collect();
        pods.sort_by_key(|record| (!is_confined(record), Reverse(record.pod.spec.priority), record.created));
        let mut free = self.free_beside(offers);
        // Replicas miss alike, and share the words.
        let mut latest: Option<(Vec<Miss>, Text)> = None;
        for record in pods {
            let ride = match self.board(record, offers, &mut free, now) {
                Ok(stand_in) => Ride::In(stand_in),
                Err(_) if !is_confined(record) => continue,
                Err(misses) => {
                    let said = latest.take().filter(|(before, _)| *before == misses);
                    let text = said.map_or_else(|| describe(offers, &misses), |(_, text)| text);
                    latest = Some((misses, text.clone()));
                    Ride::Blocked(text)
                }
            };
            advance.rides.insert(record.pod.id.clone(), ride);
        }
    }

    /// Gives the pod room in the first Reservation that takes it. For a confined pod, the error has each one's miss.
    fn board(
        &self,
        record: &PodRecord,
        offers: &mut [Offer],
        free: &mut Free,
        now: Timestamp,
    ) -> Result<PodId, Vec<Miss>> {
        let (confined, mut misses) = (is_confined(record), Vec::new());
        for offer in offers {
            if !confined && !self.is_worth_waiting_for(record, offer, now) {
                continue;
            }
            match self.match_reservation(record, offer).and_then(|()| self.take_room(record, offer, free)) {
                Ok(stand_in) => return Ok(stand_in),
                Err(miss) => misses.extend(confined.then_some(miss)),
            }
        }
        Err(misses)
    }

    fn is_worth_waiting_for(&self, record: &PodRecord, offer: &Offer, now: Timestamp) -> bool {
        let Ok(stand_in) = &offer.stand_in else { return false };
        let since = record.created.max(offer.kept.object.since());
        since.is_none_or(|since| now.duration_since(since) < PATIENCE)
            || offer.node().is_none() && self.seat_of(&stand_in.pod.id).is_some()
    }

    fn take_room(&self, record: &PodRecord, offer: &mut Offer, free: &mut Free) -> Result<PodId, Miss> {
        let (pod, node) = (&*record.pod.spec, offer.node().cloned());
        let stand_in = offer.stand_in.as_mut().map_err(|miss| miss.clone())?;
        let reachable = match node.as_ref().and_then(|name| self.node(name)) {
            Some(node) => may_run_on(pod, node),
            // Nothing is bought for a confined pod either way, and its rules are tried once there is a node.
            None => is_confined(record) || may_follow(pod, &stand_in.pod.spec),
        };
        if !reachable {
            return Err(Miss::Node);
        }
        let counts_pods = offer.room.contains(PODS);
        let mut spill = if counts_pods { pod.requests.clone() } else { without_pod_slot(&pod.requests) };
        spill.deduct(&offer.room);
        let beside = node.and_then(|name| free.get_mut(&name));
        let restricted = offer.kept.object.spec.0.is_restricted();
        let allowed = |name: &str| match &beside {
            Some(beside) if !(offer.room.contains(name) && (restricted || name == PODS)) => beside.get(name),
            _ => Quantity::ZERO,
        };
        if let Some((name, _)) = spill.iter().find(|(name, amount)| *amount > allowed(name)) {
            return Err(Miss::Room(name.clone()));
        }
        if let Some(beside) = beside {
            beside.deduct(&spill);
            Arc::make_mut(&mut stand_in.pod.spec).requests.add(&spill);
        }
        offer.room.deduct(&pod.requests);
        offer.tenants += 1;
        Ok(stand_in.pod.id.clone())
    }

    fn free_beside(&self, offers: &[Offer]) -> Free {
        let mut free = Free::default();
        for offer in offers {
            let Some((name, node)) = offer.node().and_then(|name| Some((name, self.node(name)?))) else { continue };
            let room = free.entry(name.clone()).or_insert_with(|| {
                let mut room = node.status.allocatable.0.clone();
                self.pods_on(name).for_each(|record| room.deduct(&record.pod.spec.requests));
                room
            });
            room.deduct(&offer.room);
        }
        free
    }
}

fn is_confined(record: &PodRecord) -> bool {
    record.reservation_wishes().is_some_and(|wishes| wishes.affinity.is_some())
}

fn may_run_on(pod: &PodSpec, node: &slim::Node) -> bool {
    // Tenon's own cordon will be lifted.
    node.metadata.deletion_timestamp.is_none() && (!node.spec.unschedulable || node.is_held()) && node.suits(pod)
}

/// Whether the pod may run on every node that the template may.
fn may_follow(pod: &PodSpec, template: &PodSpec) -> bool {
    pod.node_selector.iter().all(|own| template.node_selector.0.contains(own))
        && (pod.node_affinity.is_none() || pod.node_affinity == template.node_affinity)
        && pod.volume_reach.iter().all(|own| template.volume_reach.contains(own))
        && template.tolerations.iter().all(|theirs| pod.tolerations.contains(theirs))
}

/// The nearest miss comes first, since an Event is cut short.
fn describe(offers: &[Offer], misses: &[Miss]) -> Text {
    const CONFINED: &str = "it runs only inside a Koordinator Reservation";
    if offers.is_empty() {
        return format!("{CONFINED}, and there is none").into();
    }
    let mut misses: Vec<_> = offers.iter().zip(misses).collect();
    misses.sort_by_key(|(_, miss)| Reverse(miss.step()));
    let misses: Vec<_> = misses.iter().map(|(offer, miss)| format!("It misses {} {miss}", offer.kept.name)).collect();
    format!("{CONFINED}. {}", misses.join(". ")).into()
}

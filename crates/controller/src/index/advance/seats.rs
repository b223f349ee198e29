//! Where stand-ins are. Each plan has them pending, and moves take them to be where the latest put them.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tenon_api::keys::DISRUPTED_TAINT;
use tenon_model::{Node, NodeState, Pod, PodId, Resources, Snapshot, Text};

use super::Footing;
use crate::index::Index;

/// The claim, or else the Node, that the latest plan gave each stand-in.
pub type Seats = FxHashMap<PodId, Text>;

/// The index of each of a snapshot's nodes, by what a seat calls it.
fn places(nodes: &[Arc<Node>], claims: &[Option<Text>]) -> FxHashMap<Text, usize> {
    nodes.iter().zip(claims).map(|(node, claim)| claim.as_ref().unwrap_or(&node.name).clone()).zip(0..).collect()
}

impl Index {
    pub fn seat_of(&self, id: &PodId) -> Option<&Text> {
        self.seats.get(id)
    }

    /// Takes a plan's placements, each with its claim or else its Node. `planned` are the pods that it had to place.
    pub fn note_seats<'a>(&mut self, planned: &[Pod], placements: impl Iterator<Item = (&'a PodId, &'a Text)>) {
        for pod in planned.iter().filter(|pod| pod.id.is_stand_in()) {
            self.seats.remove(&pod.id);
        }
        self.seats.retain(|id, _| self.advance.stand_ins.contains_key(id));
        self.seats.extend(placements.filter(|(id, _)| id.is_stand_in()).map(|(id, place)| (id.clone(), place.clone())));
    }

    /// Turns a plan's snapshot into one for moves: each stand-in is on its node, unless pods have taken the room since.
    pub fn seat_stand_ins(&self, snapshot: &mut Snapshot, claims: &[Option<Text>]) {
        self.seat_where(snapshot, claims, |node| node.takes_pods());
    }

    /// Puts stand-ins among a snapshot's pending pods, or on the nodes that they hold.
    pub(in crate::index) fn add_stand_ins(&self, snapshot: &mut Snapshot, claims: &[Option<Text>]) {
        if self.advance.stand_ins.is_empty() {
            return;
        }
        for node in &mut snapshot.nodes {
            for holder in self.advance.holders_of(&node.name.clone()) {
                Arc::make_mut(node).pods.push(holder.pod.clone());
            }
        }
        let unbound = self.advance.stand_ins.values().filter(|each| !matches!(each.footing, Footing::Holds(_)));
        snapshot.pending.extend(unbound.map(|each| each.pod.clone()));
        // A move has room for those of its sources, and a plan would buy that room again.
        let is_source = |node: &Node| {
            node.state == NodeState::Closed && self.node(&node.name).is_some_and(|node| node.has_taint(DISRUPTED_TAINT))
        };
        self.seat_where(snapshot, claims, is_source);
    }

    /// Has each stand-in keep its seat while it fits, since a fresh fit may be worse than the packer's was.
    pub(in crate::index) fn book_seats(&self, Snapshot { nodes, pending, .. }: &mut Snapshot, claims: &[Option<Text>]) {
        if self.seats.is_empty() {
            return;
        }
        let places = places(nodes, claims);
        for node in nodes.iter_mut().filter(|node| node.expected.iter().any(PodId::is_stand_in)) {
            Arc::make_mut(node).expected.retain(|id| !self.seats.contains_key(id));
        }
        for pod in pending {
            if let Some(&at) = self.seats.get(&pod.id).and_then(|place| places.get(place)) {
                Arc::make_mut(&mut nodes[at]).expected.push(pod.id.clone());
            }
        }
    }

    fn seat_where(
        &self,
        Snapshot { nodes, pending, .. }: &mut Snapshot,
        claims: &[Option<Text>],
        may_sit: impl Fn(&Node) -> bool,
    ) {
        if self.seats.is_empty() {
            return;
        }
        let places = places(nodes, claims);
        let mut used = FxHashMap::<usize, Resources>::default();
        pending.retain(|pod| {
            let place = self.seats.get(&pod.id).and_then(|place| places.get(place));
            let Some(&at) = place.filter(|&&at| may_sit(&nodes[at])) else { return true };
            let used = used.entry(at).or_insert_with(|| {
                let mut used = Resources::default();
                nodes[at].pods.iter().for_each(|tenant| used.add(&tenant.spec.requests));
                used
            });
            used.add(&pod.spec.requests);
            let fits = pod.spec.requests.iter().all(|(name, _)| used.get(name) <= nodes[at].allocatable.get(name));
            if fits {
                Arc::make_mut(&mut nodes[at]).pods.push(pod.clone());
            }
            !fits
        });
    }
}

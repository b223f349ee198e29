//! Evicted pods, until their successors have a node. A successor has another name, and is known by its owner.

use std::collections::HashMap;
use std::time::Duration;

use tenon_model::{Pod, Text};
use tokio::time::Instant;

use crate::index::PodRecord;

/// No successor comes if the workload shrank meanwhile. This is how long one is waited for after the last that came.
const PATIENCE: Duration = Duration::from_secs(10);
/// A pod that is moved again within this time has been moved in quick succession.
const LATELY: Duration = Duration::from_hours(1);

#[derive(Default)]
pub(super) struct Successions {
    /// Oldest first.
    awaited: Vec<Succession>,
    last_arrival: Option<Instant>,
    /// By UID, the pods that succeeded evicted ones: how many moves led to each, and when the last was.
    moved: HashMap<Text, (u32, Instant)>,
}

struct Succession {
    pod: Pod,
    uid: Text,
    of_move: u64,
    moves: u32,
    /// From when its successor could exist.
    due: Instant,
}

impl Successions {
    /// Call it before the eviction is sent, since the successor may be seen before the reply.
    pub fn expect(&mut self, record: &PodRecord, of_move: u64) {
        let before = self.moved.get(&record.uid).filter(|(_, at)| at.elapsed() < LATELY).map_or(0, |(moves, _)| *moves);
        // Only a ReplicaSet is sure to replace a pod before it has stopped.
        let at_once = record.pod.owner.as_ref().is_some_and(|owner| &*owner.kind == "ReplicaSet");
        let stopping = if at_once { Duration::ZERO } else { record.grace_period.min(LATELY) };
        let (pod, uid, due) = (record.pod.clone(), record.uid.clone(), Instant::now() + stopping);
        self.awaited.push(Succession { pod, uid, of_move, moves: before + 1, due });
    }

    pub fn withdraw(&mut self, uid: &str) {
        self.awaited.retain(|each| *each.uid != *uid);
    }

    /// Takes a pod that the scheduler has just bound or refused. Returns whether it succeeds an evicted one.
    pub fn arrive(&mut self, record: &PodRecord) -> bool {
        if self.moved.contains_key(&record.uid) {
            return true;
        }
        let Pod { id, owner, .. } = &record.pod;
        let precedes = |each: &Succession| {
            each.pod.owner == *owner
                && each.pod.id.namespace == id.namespace
                && (!record.stateful || each.pod.id == *id)
        };
        let Some(index) = self.awaited.iter().position(precedes) else { return false };
        self.moved.insert(record.uid.clone(), (self.awaited.remove(index).moves, Instant::now()));
        self.last_arrival = Some(Instant::now());
        true
    }

    pub fn forget(&mut self, uid: &str) {
        self.moved.remove(uid);
    }

    pub fn give_up_overdue(&mut self) {
        let last_arrival = self.last_arrival;
        self.awaited.retain(|each| {
            Instant::now()
                < last_arrival.map_or(each.due, |last| last.clamp(each.due, each.due + 6 * PATIENCE)) + PATIENCE
        });
    }

    pub fn is_evicted(&self, uid: &str) -> bool {
        self.awaited.iter().any(|each| *each.uid == *uid)
    }

    pub fn awaits(&self, of_move: u64) -> bool {
        self.awaited.iter().any(|each| each.of_move == of_move)
    }

    pub fn in_flight(&self) -> impl Iterator<Item = &Pod> {
        self.awaited.iter().map(|each| &each.pod)
    }

    pub fn moves(&self) -> HashMap<Text, u32> {
        self.moved.iter().map(|(uid, (moves, _))| (uid.clone(), *moves)).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tenon_api::slim;
    use tenon_model::PodId;

    use super::*;
    use crate::index::Index;

    fn pod(name: &str, kind: &str, owner: &str) -> PodRecord {
        let owner = json!({"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": owner});
        let metadata = json!({"namespace": "shop", "name": name, "uid": name, "ownerReferences": [owner]});
        let mut index = Index::default();
        index.apply::<slim::Pod>(serde_json::from_value(json!({"metadata": metadata, "spec": {}})).unwrap());
        PodRecord::clone(index.pod(&PodId::new("shop", name)).unwrap())
    }

    #[tokio::test(start_paused = true)]
    async fn a_successor_is_known_by_its_owner_and_inherits_the_count_of_moves() {
        let mut successions = Successions::default();
        let [first, second, third] = ["web-a", "web-b", "web-c"].map(|name| pod(name, "ReplicaSet", "web"));
        for (evicted, successor, moves) in [(&first, &second, 1), (&second, &third, 2)] {
            successions.expect(evicted, 7);
            assert!(!successions.arrive(&pod("api-a", "ReplicaSet", "api")) && successions.awaits(7));
            assert!(successions.arrive(successor) && !successions.awaits(7));
            assert_eq!(successions.moves()[&successor.uid], moves);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_stateful_pod_is_awaited_by_name_and_through_its_grace_period_but_not_for_ever() {
        let mut successions = Successions::default();
        successions.expect(&pod("db-0", "StatefulSet", "db"), 1);
        successions.expect(&pod("web-a", "ReplicaSet", "web"), 2);
        assert!(!successions.arrive(&pod("db-1", "StatefulSet", "db")));
        for (seconds, awaited) in [(9, [true, true]), (2, [true, false]), (30, [false, false])] {
            tokio::time::advance(Duration::from_secs(seconds)).await;
            successions.give_up_overdue();
            assert_eq!([1, 2].map(|id| successions.awaits(id)), awaited);
        }
    }
}

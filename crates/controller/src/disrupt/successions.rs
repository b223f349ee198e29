//! Evicted pods, until their successors have a node. A successor has another name, and is known by its owner.

use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_api::slim::Health;
use tenon_model::{OwnerId, Pod, PodId, Text};
use tokio::time::Instant;

use crate::index::{Index, PodRecord};

/// No successor comes if the workload shrank meanwhile. This is how long one is waited for after the last that came.
const PATIENCE: Duration = Duration::from_secs(10);
/// A pod that is moved again within this time has been moved in quick succession.
const LATELY: Duration = Duration::from_hours(1);
/// A StatefulSet's next pod waits this long for the last to be Ready.
const READINESS: Duration = Duration::from_mins(5);

#[derive(Default)]
pub(super) struct Successions {
    /// Oldest first.
    awaited: Vec<Succession>,
    last_arrival: Option<Instant>,
    /// By UID, the pods that succeeded evicted ones.
    moved: FxHashMap<Text, Successor>,
    /// ReplicaSets that are short of pods, each with whether a successor has failed to come.
    short: FxHashMap<OwnerId, bool>,
}

struct Successor {
    id: PodId,
    /// How many moves led to it, and when the last was.
    moves: u32,
    at: Instant,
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
        let before = self.moved.get(&record.uid).filter(|last| last.at.elapsed() < LATELY).map_or(0, |last| last.moves);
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
        let moves = self.awaited.remove(index).moves;
        self.moved.insert(record.uid.clone(), Successor { id: id.clone(), moves, at: Instant::now() });
        self.last_arrival = Some(Instant::now());
        true
    }

    /// For a pod that has gone.
    pub fn forget(&mut self, uid: &str) {
        self.moved.remove(uid);
        for each in self.awaited.iter_mut().filter(|each| *each.uid == *uid) {
            each.due = each.due.min(Instant::now());
        }
    }

    pub fn note_replica_set(&mut self, workload: OwnerId, is_short: bool) {
        if is_short {
            self.short.entry(workload).or_default();
        } else {
            self.short.remove(&workload);
        }
    }

    pub fn give_up_overdue(&mut self) {
        let last_arrival = self.last_arrival;
        let is_overdue = |each: &mut Succession| {
            let quiet_since = last_arrival.map_or(each.due, |last| last.clamp(each.due, each.due + 6 * PATIENCE));
            Instant::now() >= quiet_since + PATIENCE
        };
        for each in self.awaited.extract_if(.., is_overdue) {
            if let Some(missed) = each.pod.owner_id().and_then(|workload| self.short.get_mut(&workload)) {
                *missed = true;
            }
        }
    }

    /// The workloads that have not got over their last eviction, and so must not lose another pod.
    pub fn ailing(&self, index: &Index) -> FxHashSet<OwnerId> {
        let is_well = |successor: &Successor, pod: &PodRecord| {
            pod.node.is_some() && (!pod.stateful || pod.health == Health::Ready || successor.at.elapsed() >= READINESS)
        };
        let unwell = self.moved.values().filter_map(|each| index.pod(&each.id).filter(|pod| !is_well(each, pod)));
        let stateful =
            self.in_flight().filter(|pod| pod.owner.as_ref().is_some_and(|owner| &*owner.kind == "StatefulSet"));
        let missed = self.short.iter().filter(|(_, missed)| **missed).map(|(workload, _)| workload.clone());
        unwell.map(|record| &record.pod).chain(stateful).filter_map(Pod::owner_id).chain(missed).collect()
    }

    pub fn last_arrival(&self) -> Option<Instant> {
        self.last_arrival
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

    pub fn moves(&self) -> FxHashMap<Text, u32> {
        self.moved.iter().map(|(uid, successor)| (uid.clone(), successor.moves)).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tenon_api::slim;

    use super::*;

    fn pod(name: &str, kind: &str, owner: &str) -> PodRecord {
        PodRecord::clone(holding(name, kind, owner).pod(&PodId::new("shop", name)).unwrap())
    }

    fn holding(name: &str, kind: &str, owner: &str) -> Index {
        let owner = json!({"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": owner});
        let metadata = json!({"namespace": "shop", "name": name, "uid": name, "ownerReferences": [owner]});
        let mut index = Index::default();
        index.apply::<slim::Pod>(serde_json::from_value(json!({"metadata": metadata, "spec": {}})).unwrap());
        index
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

    #[tokio::test(start_paused = true)]
    async fn a_pod_that_stops_early_is_not_awaited_through_its_grace_period() {
        let mut successions = Successions::default();
        successions.expect(&pod("job-a", "Job", "job"), 1);
        successions.forget("job-a");
        tokio::time::advance(PATIENCE).await;
        successions.give_up_overdue();
        assert!(!successions.awaits(1));
    }

    #[tokio::test(start_paused = true)]
    async fn a_workload_ails_while_a_successor_is_missing_or_has_no_node() {
        let (mut successions, web) = (Successions::default(), (Text::from("shop"), Text::from("web")));
        successions.expect(&pod("web-a", "ReplicaSet", "web"), 1);
        successions.note_replica_set(web.clone(), true);
        assert!(successions.ailing(&Index::default()).is_empty());
        tokio::time::advance(PATIENCE).await;
        successions.give_up_overdue();
        assert!(successions.ailing(&Index::default()).contains(&web));
        successions.note_replica_set(web.clone(), false);
        assert!(successions.ailing(&Index::default()).is_empty());

        successions.expect(&pod("web-b", "ReplicaSet", "web"), 1);
        assert!(successions.arrive(&pod("web-c", "ReplicaSet", "web")));
        assert!(successions.ailing(&holding("web-c", "ReplicaSet", "web")).contains(&web));
    }
}

use serde_json::json;
use tenon_model::Snapshot;

use super::*;
use crate::fixtures::NOW;
use crate::index::tests::{claim, index, node, pod};
use crate::index::{Activity, Surveyed};

/// A node of 2 CPUs, and a stand-in for 1 that a plan has put on it.
fn seated(footing: Footing) -> (Index, Snapshot, Vec<Option<Text>>) {
    let mut index = index();
    let initialized =
        json!({"type": "Initialized", "status": "True", "reason": "", "message": "", "lastTransitionTime": NOW});
    index.apply(claim("c", json!({"status": {"providerID": "n", "conditions": [initialized]}})));
    index.apply(node("n", json!({"status": {"allocatable": {"pods": 10}}})));
    let (mut snapshot, claims) = index.snapshot_with_claims(NOW);
    let (id, source) = (PodId::stand_in("default", "buffer", "web-0"), Arc::<ObjectReference>::default());
    let pod = index.stand_in_pod(id.clone(), &pod("web", json!({})), &source);
    index.advance.add(StandIn { pod, footing, source });
    index.add_stand_ins(&mut snapshot, &claims);
    index.note_seats(&snapshot.pending, [(&id, &"c".into())].into_iter());
    (index, snapshot, claims)
}

#[test]
fn a_stand_in_is_pending_for_a_plan_and_on_its_node_for_a_move() {
    let verdict = |footing| {
        let (index, mut snapshot, claims) = seated(footing);
        let pending = snapshot.pending.len();
        index.seat_stand_ins(&mut snapshot, &claims);
        assert_eq!((snapshot.pending.len(), snapshot.nodes[0].pods.len()), (0, 1));
        let Surveyed { survey, kept, .. } = index.survey(&snapshot, &claims, &Activity::default(), NOW);
        let movable = survey.candidates.first().map(|each| format!("{:?} at {}", each.motive, each.movers[0].cost));
        (pending, movable.unwrap_or_else(|| kept[&0].rule().into()))
    };
    assert_eq!(verdict(Footing::Spare), (1, "Underutilized at 0".into()));
    assert_eq!(verdict(Footing::Awaited), (1, "wanted".into()));
    assert_eq!(verdict(Footing::Holds("n".into())), (0, "reserved".into()));
}

#[test]
fn a_seat_that_a_pod_has_taken_is_not_sat_in() {
    let (mut index, mut snapshot, claims) = seated(Footing::Spare);
    index
        .apply(pod("big", json!({"spec": {"nodeName": "n", "containers": [{"resources": {"requests": {"cpu": 2}}}]}})));
    snapshot.nodes[0] = index.node_model("c").unwrap();
    index.seat_stand_ins(&mut snapshot, &claims);
    assert_eq!((snapshot.pending.len(), snapshot.nodes[0].pods.len()), (1, 1));
}

#[test]
fn the_next_plan_offers_a_stand_in_the_seat_that_it_had() {
    let (index, mut snapshot, claims) = seated(Footing::Spare);
    index.book_seats(&mut snapshot, &claims);
    assert_eq!(snapshot.nodes[0].expected, [snapshot.pending[0].id.clone()]);
}

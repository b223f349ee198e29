use serde_json::json;
use tenon_model::Target;

use super::*;
use crate::fixtures::NOW;
use crate::index::tests::{claim, index, node, owned_by, pod};

const SECOND: Duration = Duration::from_secs(1);

struct World {
    index: Index,
    trials: Trials,
    now: Timestamp,
    claims: u32,
}

impl World {
    fn new() -> Self {
        Self { index: index(), trials: Trials::default(), now: NOW + SECOND * 3600, claims: 0 }
    }

    fn add_pod(&mut self, name: &str, revision: &str) -> Pod {
        let labels = json!({"controller-revision-hash": revision});
        let owners = owned_by("StatefulSet", "web");
        let metadata = json!({"labels": labels, "ownerReferences": owners, "creationTimestamp": self.now});
        self.index.apply(pod(name, json!({"metadata": metadata})));
        self.index.pod(&PodId::new("default", name)).unwrap().pod.clone()
    }

    /// Reviews a plan that launches for the pods, and buys a node that registers or never does.
    fn buy(&mut self, pods: &[&Pod], joins: bool) -> Review {
        self.now += SECOND;
        let review = self.trials.review(&mut self.index, pods.iter().map(|pod| (&pod.id, Seat::Launch)), self.now);
        if !review.outdated {
            self.claims += 1;
            let name = format!("c{}", self.claims);
            let condition = |kind| json!({"type": kind, "status": "True", "lastTransitionTime": self.now, "reason": "", "message": ""});
            let conditions: Vec<_> = [REGISTERED, INITIALIZED].into_iter().filter(|_| joins).map(condition).collect();
            self.index.apply(claim(&name, json!({"status": {"providerID": name, "conditions": conditions}})));
            self.add_node(&name, self.now);
            pods.iter().for_each(|pod| self.trials.begin(pod, &name.as_str().into(), self.now));
        }
        review
    }

    fn add_node(&mut self, name: &str, created: Timestamp) {
        let status = json!({"allocatable": {"pods": 10}});
        self.index.apply(node(name, json!({"metadata": {"creationTimestamp": created}, "status": status})));
    }

    /// Reviews the real planner's plan, some seconds on.
    fn plan(&mut self, seconds: u32) -> Vec<Finding> {
        self.now += SECOND * seconds;
        let snapshot = self.index.snapshot(self.now);
        let plan = tenon_planner::plan(&snapshot);
        let seats = plan.placements.iter().map(|placement| match placement.target {
            Target::Node(index) => (&placement.pod, Seat::Node { node: &snapshot.nodes[index], claim: None }),
            Target::Launch(_) => (&placement.pod, Seat::Launch),
        });
        self.trials.review(&mut self.index, seats, self.now).findings.into_iter().map(|(_, found)| found).collect()
    }

    fn settle(&mut self, subject: &Pod, node: Option<&str>) {
        let name = &*subject.id.name;
        if node.is_some() {
            self.index.apply(pod(name, json!({"spec": {"nodeName": node}})));
        } else {
            self.index.delete::<tenon_api::slim::Pod>(&pod(name, json!({})).metadata);
        }
        let record = self.index.pod(&subject.id).cloned();
        self.trials.settle(&mut self.index, &subject.id, record.as_deref(), self.now);
    }

    fn blocked(&mut self) -> Vec<bool> {
        self.index.snapshot(self.now).pending.iter().map(|pod| pod.blocked.is_some()).collect()
    }
}

#[test]
fn three_rounds_in_vain_start_a_pause_that_doubles_and_spares_a_new_template() {
    let mut world = World::new();
    let pods = ["a", "b", "c"].map(|name| world.add_pod(name, "1"));
    let pods = pods.each_ref();
    assert_eq!([(); 4].map(|()| world.buy(&pods, true).outdated), [false, false, false, true]);
    world.add_pod("d", "2");
    for minutes in [2, 4, 8] {
        world.now += SECOND * (60 * minutes - 1);
        assert_eq!(world.blocked(), [true, true, true, false]);
        assert_eq!([(); 2].map(|()| world.buy(&pods, true).outdated), [false, true]);
    }
}

#[test]
fn claims_that_never_got_a_node_are_not_held_against_a_pod() {
    let mut world = World::new();
    let pod = world.add_pod("a", "1");
    assert!((0..10).all(|_| world.buy(&[&pod], false).findings.is_empty()));
}

#[test]
fn replacing_the_pod_does_not_restart_the_count_but_a_success_does() {
    for (third_lands_on, expected) in [(None, true), (Some("c3"), false)] {
        let mut world = World::new();
        for (name, node) in [("a", None), ("b", None), ("c", third_lands_on)] {
            let pod = world.add_pod(name, "1");
            world.buy(&[&pod], true);
            world.now += SECOND;
            world.settle(&pod, node);
        }
        world.add_pod("d", "1");
        assert_eq!(world.blocked(), [expected]);
    }
}

#[test]
fn an_old_node_that_does_not_take_a_pod_is_no_longer_counted_on() {
    let mut world = World::new();
    ["n1", "n2"].into_iter().for_each(|name| world.add_node(name, NOW));
    world.add_pod("a", "1");
    let found = [0, 59, 1, 0, 60, 0, 60].map(|seconds| world.plan(seconds));
    let refused = |node: &str| Finding::Refused { node: node.into(), shunned: true };
    assert_eq!(found.each_ref().map(Vec::len), [0, 0, 1, 0, 1, 0, 0]);
    assert!(["n1", "n2"].iter().all(|node| found.concat().contains(&refused(node))));
    assert_eq!(world.blocked(), [false]);
}

#[test]
fn a_new_node_that_stays_empty_gets_no_sibling_and_is_let_go_in_the_end() {
    let mut world = World::new();
    world.add_pod("a", "1");
    world.add_node("n", world.now);
    let found = [0, 60, 60, 60].map(|seconds| world.plan(seconds)).concat();
    assert_eq!(found, vec![Finding::Refused { node: "n".into(), shunned: false }; 3]);
    assert_eq!(world.blocked(), [true]);
}

#[test]
fn a_scheduler_that_is_working_through_a_backlog_is_given_time() {
    let mut world = World::new();
    world.add_node("n", NOW);
    world.add_pod("a", "1");
    let mut overdue = (0..=30).map(|_| {
        world.trials.progress = world.now;
        !world.plan(20).is_empty()
    });
    assert_eq!(overdue.position(|overdue| overdue), Some(30));
}

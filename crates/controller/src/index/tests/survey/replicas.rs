//! Static pools.

use serde_json::json;
use tenon_api::keys::{DISRUPTED_TAINT, DO_NOT_DISRUPT, REPLACES};

use super::{NOW, Scene, annotated, at, claim, drifted, pool};
use crate::index::Gates;

impl Scene {
    /// How many replicas are missing, and each candidate with its motive.
    fn at_size(&mut self, replicas: i64) -> (usize, Vec<String>) {
        self.index.apply(pool("default", json!({"spec": {"replicas": replicas}})));
        let (snapshot, claims) = self.index.snapshot_with_claims(at(NOW));
        let found = self.index.survey(&snapshot, &claims, &self.activity, at(NOW)).survey.candidates;
        let spelt = found.iter().map(|each| format!("{} {:?}", claims[each.node].as_ref().unwrap(), each.motive));
        (snapshot.pending.len(), spelt.collect())
    }
}

#[test]
fn scale_down_takes_what_is_missed_least() {
    let on = |node: &str| json!({"spec": {"nodeName": node}});
    let mut scene = ["a-guarded", "b-busy", "c-light"]
        .into_iter()
        .fold(Scene::empty(), |scene, name| scene.machine(name, json!({}), json!({})).pod(name, on(name)))
        .pod("second", on("b-busy"))
        .pod("a-guarded", super::merged(on("a-guarded"), annotated(DO_NOT_DISRUPT, "true")));
    scene.index.apply(claim("z-unlaunched", json!({})));
    assert_eq!(scene.at_size(7), (2, vec![]));
    let order = ["z-unlaunched", "n", "c-light", "b-busy", "a-guarded"];
    for gone in 0..=order.len() {
        let mut expected: Vec<_> = order[..gone].iter().map(|name| format!("{name} Surplus")).collect();
        expected.sort();
        assert_eq!(scene.at_size((order.len() - gone) as i64), (0, expected));
    }
    scene.index.set_gates(Gates { static_capacity: false, ..Gates::default() });
    assert_eq!([scene.at_size(0), scene.at_size(7)], [(0, vec![]), (0, vec![])]);
}

#[test]
fn a_drifted_node_and_its_replacement_count_as_one() {
    let pair = |of_claim, of_node| {
        Scene::empty().machine("n", of_claim, of_node).machine("new", annotated(REPLACES, "n"), json!({}))
    };
    let tainted = json!({"spec": {"taints": [{"key": DISRUPTED_TAINT, "effect": "NoSchedule"}]}});
    let mut moving = pair(drifted(0), tainted);
    assert_eq!([moving.at_size(1), moving.at_size(2)], [(0, vec![]), (1, vec![])]);

    let mut restarted = pair(drifted(0), json!({}));
    assert_eq!(restarted.at_size(1), (0, vec!["n Drifted".into()]));
    assert_eq!(restarted.survey_at(NOW).survey.replacements, [(0, 1)].into());

    let mut forbidden = pair(drifted(0), annotated(DO_NOT_DISRUPT, "true"));
    assert_eq!(forbidden.at_size(1), (0, vec!["new Surplus".into()]));
}

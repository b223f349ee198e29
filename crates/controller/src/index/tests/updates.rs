use tenon_model::PodId;

use super::*;
use crate::index::{Change, Source};

fn version(number: u32) -> Value {
    json!({"metadata": {"resourceVersion": number.to_string(), "labels": {"version": number.to_string()}}})
}

fn claims(index: &Index) -> Vec<&str> {
    index.claims().filter_map(|claim| claim.metadata.name.as_deref()).collect()
}

#[test]
fn a_new_version_that_says_nothing_new_wakes_nobody_but_is_kept() {
    let mut index = index();
    index.apply(pod("a", json!({})));
    assert_eq!(index.apply(pod("a", json!({"metadata": {"resourceVersion": "2"}}))), Change::default());
    assert_eq!(index.pod(&PodId::new("default", "a")).unwrap().version, 2);
}

#[test]
fn a_late_reply_neither_undoes_a_change_nor_revives_what_is_gone() {
    let mut index = index();
    index.apply(claim("c", version(10)));
    assert!(!index.apply(claim("c", version(9))).any);
    assert!(index.delete::<NodeClaim>(&claim("c", version(12)).metadata).any);
    assert!(!index.apply_from(Source::Reply, claim("c", version(11))).any);
    assert!(claims(&index).is_empty());

    index.apply(claim("c", json!({"metadata": {"uid": "successor", "resourceVersion": "13"}})));
    index.delete::<NodeClaim>(&claim("c", version(12)).metadata);
    assert_eq!(claims(&index), ["c"]);
}

#[test]
fn a_relist_drops_only_what_has_vanished() {
    let mut index = index();
    for name in ["listed", "malformed", "namesake", "vanished"] {
        index.apply(claim(name, version(5)));
    }
    index.apply(claim("placeholder", json!({"metadata": {"uid": null, "resourceVersion": null}})));

    index.begin_relist::<NodeClaim>();
    index.apply_from(Source::Reply, claim("created", version(9)));
    index.apply(claim("listed", version(5)));
    index.retain::<NodeClaim>(&claim("malformed", version(6)).metadata);
    index.retain::<NodeClaim>(&claim("namesake", json!({"metadata": {"uid": "successor"}})).metadata);
    let dropped: Vec<_> =
        index.end_relist::<NodeClaim>(Some("8")).into_iter().filter_map(|change| change.claim).collect();
    assert_eq!(dropped, ["namesake", "vanished"]);

    index.forget_claim("created");
    index.forget_claim("placeholder");
    assert_eq!(claims(&index), ["created", "listed", "malformed"]);
}

#[test]
fn a_reply_keeps_nothing_that_a_later_list_lacks_whenever_it_comes() {
    for (was_held, is_listed) in [(false, false), (false, true), (true, false), (true, true)] {
        for (moment, told) in (0..4).flat_map(|moment| [(moment, 5), (moment, 6), (moment, 8)]) {
            let mut index = index();
            let reply = |index: &mut Index, now| {
                (now == moment).then(|| index.apply_from(Source::Reply, claim("c", version(told))));
            };
            was_held.then(|| index.apply(claim("c", version(5))));
            reply(&mut index, 0);
            index.begin_relist::<NodeClaim>();
            reply(&mut index, 1);
            is_listed.then(|| index.apply(claim("c", version(told.max(6)))));
            reply(&mut index, 2);
            index.end_relist::<NodeClaim>(Some("8"));
            reply(&mut index, 3);
            assert_eq!(claims(&index).len(), usize::from(is_listed), "held: {was_held}, told of {told} at {moment}");
        }
    }
}

#[test]
fn a_reply_at_the_version_that_was_listed_is_taken() {
    let mut index = index();
    index.begin_relist::<NodeClaim>();
    index.apply(claim("c", json!({"metadata": {"finalizers": ["a.io/last"]}})));
    index.end_relist::<NodeClaim>(Some("8"));
    assert!(index.apply_from(Source::Reply, claim("c", json!({}))).any);
}

#[test]
fn a_relist_is_believed_after_versions_have_gone_back() {
    let mut index = index();
    index.apply(claim("c", version(50)));
    index.apply(claim("restored", version(2)));
    index.delete::<NodeClaim>(&claim("restored", version(51)).metadata);
    index.begin_relist::<NodeClaim>();
    assert!(index.apply(claim("c", version(3))).any);
    assert!(index.apply(claim("restored", version(2))).any);
    assert!(index.end_relist::<NodeClaim>(Some("4")).is_empty());
    assert!(index.apply(claim("restored", version(5))).any);
}

#[test]
fn only_the_nodes_that_changed_are_built_again() {
    let mut index = index();
    index.apply(node("a", json!({})));
    index.apply(node("b", json!({})));
    let before = snapshot(&mut index).nodes;
    assert_eq!(index.apply(pod("p", json!({"spec": {"nodeName": "b"}}))).node.as_deref(), Some("b"));
    let after = snapshot(&mut index).nodes;
    assert!(Arc::ptr_eq(&before[0], &after[0]));
    assert_eq!(after[1].pods.len(), 1);
}

/// Whatever was cached along the way, the snapshot is the one that the surviving objects give a new index.
#[test]
fn any_history_ends_in_the_snapshot_of_its_last_state() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut lived = index();
        let mut last = std::collections::BTreeMap::new();
        for step in 2..60 {
            let (kind, name) = (random.u8(..3), format!("x{}", random.u8(..3)));
            let mut pick = |choices: &[Value]| choices[random.usize(..choices.len())].clone();
            let places = [json!("x0"), json!("x1"), json!("x2"), json!(null)];
            let deletion = pick(&[json!(null), json!(null), json!(EARLIER)]);
            let mut patch = match kind {
                0 => json!({"spec": {"nodeName": pick(&places)}, "status": {"nominatedNodeName": pick(&places)}}),
                1 => {
                    json!({"spec": {"providerID": pick(&places), "unschedulable": pick(&[json!(true), json!(false)])}})
                }
                _ => json!({
                    "metadata": {"annotations": {"tenon.sh/pods": pick(&[json!("default/x0"), json!("default/x1")])}},
                    "status": {"providerID": pick(&places)},
                }),
            };
            let (uid, version) = (format!("uid-{step}"), step.to_string());
            merge(
                &mut patch,
                json!({"metadata": {"uid": uid, "resourceVersion": version, "deletionTimestamp": deletion}}),
            );
            let deleted = random.u8(..4) == 0;
            feed(&mut lived, kind, &name, &patch, deleted);
            last.insert((kind, name), (patch, deleted));

            let mut fresh = index();
            for ((kind, name), (patch, deleted)) in &last {
                feed(&mut fresh, *kind, name, patch, *deleted);
            }
            let (lived, fresh) = (snapshot(&mut lived), snapshot(&mut fresh));
            assert_eq!((lived.nodes, lived.pending), (fresh.nodes, fresh.pending), "seed {seed}, step {step}");
        }
    }
}

fn feed(index: &mut Index, kind: u8, name: &str, patch: &Value, deleted: bool) {
    fn send<K: crate::index::Indexed>(index: &mut Index, object: K, deleted: bool) -> Change {
        if deleted { index.delete::<K>(object.meta()) } else { index.apply(object) }
    }
    match kind {
        0 => send(index, pod(name, patch.clone()), deleted),
        1 => send(index, node(name, patch.clone()), deleted),
        _ => send(index, claim(name, patch.clone()), deleted),
    };
}

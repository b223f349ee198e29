use std::assert_matches;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tenon_api::slim::Reservation;
use tenon_model::{PodId, Quantity};

use crate::index::tests::{index, merge, node, object, owned_by, pod};
use crate::index::{Footing, Index, Ride};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;
const AFFINITY: &str = "scheduling.koordinator.sh/reservation-affinity";
const EXACT: &str = "scheduling.koordinator.sh/exact-match-reservation";

fn asking(cpu: u32) -> Value {
    json!({"containers": [{"resources": {"requests": {"cpu": cpu}}}]})
}

/// Two CPUs for any pod, available on `n`.
fn reservation(patch: Value) -> Reservation {
    let base = json!({
        "metadata": {"labels": {"team": "ml"}},
        "spec": {"template": {"spec": asking(2)}, "owners": [{}]},
        "status": {"phase": "Available", "nodeName": "n", "allocatable": {"cpu": 2}},
    });
    object("r", base, patch)
}

fn refused(mut patch: Value) -> Value {
    let conditions = json!([{"type": "Scheduled", "status": "False", "reason": "Unschedulable"}]);
    merge(
        &mut patch,
        json!({"status": {"phase": "Pending", "nodeName": "", "allocatable": null, "conditions": conditions}}),
    );
    patch
}

/// `n` has four CPUs.
fn cluster(patch: Value) -> Index {
    let mut index = index();
    let labels = json!({"zone": "a", "team": "web"});
    index.apply(node("n", json!({"metadata": {"labels": labels}, "status": {"allocatable": {"cpu": 4}}})));
    index.apply(reservation(patch));
    index
}

fn wishing(affinity: Value) -> Value {
    json!({"metadata": {"annotations": {AFFINITY: affinity.to_string()}}})
}

fn pending_at(index: &mut Index, now: Timestamp) -> Vec<String> {
    index.snapshot(now).pending.iter().map(|pod| pod.id.name.to_string()).collect()
}

#[test]
fn each_step_of_the_matching_order_is_taken_in_turn() {
    let spec = |spec: Value| json!({"spec": spec});
    let owner = |owner: Value| spec(json!({"owners": [owner]}));
    let with = |mut patch: Value, more: Value| {
        merge(&mut patch, more);
        patch
    };
    let taint = |effect: &str| spec(json!({"taints": [{"key": "k", "value": "v", "effect": effect}]}));
    let tolerating = |toleration: Value| wishing(json!({"tolerations": [toleration]}));
    let selecting = |labels: Value| wishing(json!({"reservationSelector": labels}));
    let terms = |terms: Value| {
        wishing(json!({"requiredDuringSchedulingIgnoredDuringExecution": {"reservationSelectorTerms": terms}}))
    };
    let zone = |zone: &str| json!({"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]});
    let (none, any, named) = (|| json!({}), || wishing(json!({})), || wishing(json!({"name": "r"})));
    let closed = || spec(json!({"unschedulable": true}));
    let stranger = || owner(json!({"labelSelector": {"matchLabels": {"app": "other"}}}));
    let used = || json!({"status": {"currentOwners": [{"name": "first"}], "allocated": {"cpu": 1}}});
    let exact = || json!({"metadata": {"annotations": {EXACT: r#"{"resourceNames": ["cpu"]}"#}}});
    let past = "1969-01-01T00:00:00Z";
    let (rides, ordinary) = ("rides", "ordinary");
    let cases = [
        (none(), any(), rides),
        (none(), json!({"metadata": {"annotations": {AFFINITY: ""}}}), rides),
        (json!({"status": {"phase": "Succeeded"}}), named(), "step 1 (available): it has ended"),
        (json!({"status": {"phase": "Waiting"}}), any(), "step 1 (available): it still waits"),
        (json!({"status": {"nodeName": "lost"}}), any(), "step 1 (available): its node is gone"),
        (spec(json!({"expires": past})), any(), "step 1 (available): it has ended"),
        (json!({"metadata": {"creationTimestamp": past}}), any(), "step 1 (available): it has ended"),
        (spec(json!({"expires": past, "ttl": "0s"})), any(), rides),
        (with(used(), stranger()), any(), "step 1 (available): it has allocateOnce"),
        (with(used(), spec(json!({"allocateOnce": false}))), any(), rides),
        (stranger(), named(), "step 2"),
        (stranger(), none(), ordinary),
        (
            stranger(),
            with(any(), json!({"metadata": {"labels": {"scheduling.koordinator.sh/reservation-ignored": "true"}}})),
            rides,
        ),
        (spec(json!({"owners": [{"object": {"name": "other"}}, {"object": {"name": "p"}}]})), any(), rides),
        (owner(json!({"object": {"name": "p"}, "controller": {"name": "other"}})), any(), "step 2"),
        (owner(json!({"object": {"namespace": "other"}})), any(), "step 2"),
        (owner(json!({"controller": {"kind": "Job", "uid": "train", "namespace": "default"}})), any(), rides),
        (owner(json!({"controller": {"kind": "Job", "uid": "earlier"}})), any(), "step 2"),
        (owner(json!({"controller": {"controller": false}})), any(), "step 2"),
        (closed(), wishing(json!({"name": "other"})), "step 3"),
        (with(closed(), taint("NoSchedule")), wishing(json!({"name": "r", "reservationSelector": {"a": "b"}})), rides),
        (with(closed(), taint("NoSchedule")), any(), "step 4"),
        (json!({"metadata": {"deletionTimestamp": past}}), any(), "step 4"),
        (closed(), none(), ordinary),
        (closed(), tolerating(json!({"key": "node.kubernetes.io/unschedulable", "operator": "Exists"})), rides),
        (
            taint("NoSchedule"),
            selecting(json!({"a": "b"})),
            "step 5 (taints): the affinity does not tolerate its taint k=v",
        ),
        (taint("NoExecute"), with(any(), spec(json!({"tolerations": [{"operator": "Exists"}]}))), "step 5"),
        (taint("NoSchedule"), tolerating(json!({"key": "k", "value": "w"})), "step 5"),
        (taint("NoSchedule"), tolerating(json!({"key": "k", "value": "v", "effect": "NoSchedule"})), rides),
        (taint("PreferNoSchedule"), any(), rides),
        (taint("NoSchedule"), none(), rides),
        (none(), selecting(json!({"team": "ml", "zone": "a"})), rides),
        (none(), with(selecting(json!({"team": "web"})), exact()), "step 6"),
        (none(), terms(json!([zone("b"), zone("a")])), rides),
        (none(), terms(json!([zone("b")])), "step 6"),
        (none(), terms(json!([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["r"]}]}])), rides),
        (none(), with(named(), exact()), "step 7"),
        (none(), with(with(any(), exact()), spec(asking(2))), rides),
        (none(), with(any(), spec(json!({"nodeSelector": {"zone": "b"}}))), "step 8 (fit): the pod may not run"),
        (none(), with(any(), spec(asking(4))), rides),
        (none(), with(any(), spec(asking(5))), "step 8 (fit): it has too little cpu"),
        (spec(json!({"allocatePolicy": "Restricted"})), with(any(), spec(asking(3))), "step 8"),
        (refused(none()), none(), rides),
        (refused(none()), spec(asking(3)), ordinary),
        (refused(none()), spec(json!({"nodeSelector": {"zone": "b"}})), ordinary),
    ];
    for (reserved, wished, expected) in cases {
        let mut index = cluster(reserved.clone());
        index.apply(pod("p", with(wished.clone(), json!({"metadata": {"ownerReferences": owned_by("Job", "train")}}))));
        index.refresh_advance(NOW);
        let outcome = match index.advance().rides.get(&PodId::new("default", "p")) {
            Some(Ride::In(_)) => rides,
            Some(Ride::Blocked(why)) => why,
            None => ordinary,
        };
        assert!(outcome.contains(expected), "{reserved} and {wished}: {outcome}");
    }
}

#[test]
fn only_a_reservation_that_a_new_node_would_help_is_awaited() {
    for (patch, awaited) in [
        (refused(json!({})), true),
        (json!({"status": {"phase": "Pending", "nodeName": ""}}), false),
        (refused(json!({"spec": {"template": {"spec": {"nodeName": "n"}}}})), false),
        (refused(json!({"spec": {"expires": "1969-01-01T00:00:00Z"}})), false),
        (refused(json!({"spec": {"owners": []}})), false),
    ] {
        assert_eq!(pending_at(&mut cluster(patch.clone()), NOW) == ["reservation:r"], awaited, "{patch}");
    }
}

#[test]
fn a_node_is_charged_once_for_a_reservation_and_its_owners() {
    let mut index = cluster(json!({"spec": {"allocateOnce": false}, "status": {"allocated": {"cpu": 1}}}));
    index.apply(pod("bound", json!({"spec": {"nodeName": "n"}})));
    let charged = |index: &mut Index| {
        let cpus = index.snapshot(NOW).nodes[0].pods.clone().into_iter().map(|pod| pod.spec.requests.get("cpu"));
        cpus.fold(Quantity::ZERO, |sum, cpu| sum + cpu)
    };
    assert_eq!(charged(&mut index), Quantity::from_units(2));
    index.apply(pod("a", json!({})));
    assert_eq!(charged(&mut index), Quantity::from_units(2));
    // Two spill onto the rest of the node.
    for name in ["b", "c", "d"] {
        index.apply(pod(name, json!({})));
    }
    assert_eq!(charged(&mut index), Quantity::from_units(4));
    assert_eq!(pending_at(&mut index, NOW), ["d"]);
}

#[test]
fn a_confined_pod_has_first_call_and_no_other_waits_for_ever() {
    let mut index = cluster(json!({}));
    index.apply(pod("free", json!({"metadata": {"creationTimestamp": NOW}})));
    assert!(pending_at(&mut index, NOW).is_empty());
    assert_eq!(pending_at(&mut index, NOW + SignedDuration::from_mins(3)), ["free"]);
    index.apply(pod("kept", wishing(json!({}))));
    assert_eq!(pending_at(&mut index, NOW), ["free"]);
}

#[test]
fn a_bound_pod_with_the_annotation_cannot_move() {
    let mut patch = wishing(json!({}));
    merge(&mut patch, json!({"spec": {"nodeName": "n"}}));
    let mut index = cluster(json!({"status": {"phase": "Succeeded"}}));
    index.apply(pod("p", patch));
    let pods = &index.snapshot(NOW).nodes[0].pods;
    assert_matches!(&pods[..], [only] if only.blocked.is_some());
}

#[test]
fn what_is_malformed_is_named_and_stops_nothing_else() {
    let mut index = cluster(json!({"spec": {"template": {"spec": {"containers": 7}}}}));
    index.apply(pod("sound", json!({})));
    assert!(
        index
            .apply(pod("p", json!({"metadata": {"annotations": {AFFINITY: r#"{"name": 1}"#}}, "status": null})))
            .demand
    );
    assert_eq!(pending_at(&mut index, NOW), ["sound"]);
    let faults = format!("{:?}", index.advance().faults);
    assert!(faults.contains("spec.template.spec.containers") && faults.contains("malformed: name"), "{faults}");
    let footing = index.advance().footing(&PodId::stand_in("default", "reservation", "r"));
    assert_eq!(footing, Some(&Footing::Holds("n".into())));
}

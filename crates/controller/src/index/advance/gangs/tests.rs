use jiff::SignedDuration;
use serde_json::{Value, json};
use tenon_api::slim;

use super::*;
use crate::fixtures::NOW;
use crate::index::tests::{index, pod};

const GROUPS: &str = r#"[{"name": "a", "minMember": 3, "minResource": {"cpu": 1}},
    {"Name": "b", "minmember": 1, "minResource": {"cpu": "2"}, "nodeSelector": {"disk": "ssd"}}]"#;
const UNTRIED: &str = "";
const REFUSED: &str = "refused";
const BOUND: &str = "bound";

fn of_gang(name: &str, standing: &str, annotations: Value) -> slim::Pod {
    let mut metadata =
        json!({"creationTimestamp": NOW, "labels": {"applicationId": "app"}, "annotations": annotations});
    metadata["annotations"]["yunikorn.apache.org/task-group-name"] = "a".into();
    metadata["resourceVersion"] =
        [UNTRIED, REFUSED, BOUND].iter().position(|each| *each == standing).map(|at| (at + 1).to_string()).into();
    let mut patch = json!({"metadata": metadata, "spec": {"schedulerName": "yunikorn"}});
    if standing != REFUSED {
        patch["status"]["conditions"] = json!([]);
    }
    if standing == BOUND {
        (patch["spec"]["nodeName"], patch["status"]["startTime"]) = ("n".into(), json!(NOW));
    }
    pod(name, patch)
}

fn member(name: &str, standing: &str) -> slim::Pod {
    of_gang(name, standing, json!({"yunikorn.apache.org/task-groups": GROUPS}))
}

fn placeholder(name: &str, standing: &str) -> slim::Pod {
    let marked = json!({"yunikorn.apache.org/task-groups": GROUPS, "internal.yunikorn.apache.org/placeholder": "true"});
    of_gang(name, standing, marked)
}

fn with(pods: impl IntoIterator<Item = slim::Pod>) -> Index {
    let mut index = index();
    pods.into_iter().for_each(|pod| drop(index.apply(pod)));
    index
}

fn demand(index: &mut Index, minutes: i64) -> String {
    let pending = index.snapshot(NOW + SignedDuration::from_mins(minutes)).pending;
    pending.iter().map(|pod| pod.id.name.replace("gang:app:", "")).collect::<Vec<_>>().join(" ")
}

#[test]
fn stand_ins_make_up_what_is_missing_once_a_pod_is_refused() {
    let mut large = member("m", REFUSED);
    large.spec.containers[0].resources.requests = serde_json::from_value(json!({"cpu": 2})).unwrap();
    let mut foreign = member("m", REFUSED);
    foreign.spec.scheduler_name = "default-scheduler".into();
    for (pods, expected) in [
        (vec![member("m", UNTRIED), placeholder("p", UNTRIED)], ""),
        (vec![placeholder("p", BOUND), placeholder("q", UNTRIED)], ""),
        (vec![member("m", REFUSED)], "a-0 a-1 a-2 b-0"),
        (vec![member("m", REFUSED), placeholder("p", REFUSED), placeholder("q", UNTRIED)], "p a-0 a-1 b-0"),
        (vec![member("m", BOUND), placeholder("p", REFUSED), placeholder("q", BOUND)], "p b-0"),
        (["k", "l", "m", "n"].map(|name| member(name, REFUSED)).into(), "n a-0 a-1 a-2 b-0"),
        (vec![member("l", BOUND), member("m", REFUSED)], "m"),
        (vec![large], "m a-0 a-1 a-2 b-0"),
        (vec![foreign], "m"),
    ] {
        assert_eq!(demand(&mut with(pods), 0), expected);
    }
}

#[test]
fn stand_ins_last_until_the_gang_is_placed_times_out_or_goes() {
    let gathering = || with([member("m", UNTRIED), placeholder("p", REFUSED), placeholder("p", BOUND)]);
    assert_eq!(demand(&mut gathering(), 14), "a-0 a-1 b-0");
    assert_eq!(demand(&mut gathering(), 15), "");
    assert_eq!(demand(&mut with([placeholder("p", REFUSED)]), 60), "p a-0 a-1 b-0", "it was in a queue");

    let mut placed = gathering();
    placed.apply(member("m", BOUND));
    assert_eq!(demand(&mut placed, 0), "");

    let mut given_up = gathering();
    given_up.delete::<slim::Pod>(&placeholder("p", BOUND).metadata);
    assert_eq!(demand(&mut given_up, 0), "");
    given_up.apply(member("m", REFUSED));
    assert_eq!(demand(&mut given_up, 15), "m");
    given_up.delete::<slim::Pod>(&member("m", BOUND).metadata);
    assert!(given_up.gangs.0.is_empty());
}

#[test]
fn a_gang_that_is_being_taken_down_gets_no_stand_ins() {
    let gathering = || with([placeholder("p", REFUSED), placeholder("p", BOUND), placeholder("q", BOUND)]);
    assert_eq!(demand(&mut gathering(), 0), "a-0 b-0");

    let mut terminating = placeholder("p", BOUND);
    terminating.metadata.resource_version = Some("9".into());
    terminating.metadata.deletion_timestamp = serde_json::from_value(json!(NOW)).unwrap();
    let mut ending = gathering();
    ending.apply(terminating);
    assert_eq!(demand(&mut ending, 0), "");

    let mut ending = gathering();
    ending.delete::<slim::Pod>(&placeholder("p", BOUND).metadata);
    assert_eq!(demand(&mut ending, 0), "");
}

#[test]
fn a_gangs_pods_share_one_reading() {
    let index = with([member("m", UNTRIED), placeholder("p", UNTRIED)]);
    let specs: Vec<_> = index.all_pods().filter_map(|pod| pod.gang()?.spec.as_ref()).collect();
    assert!(Arc::ptr_eq(specs[0], specs[1]));
    assert_eq!(specs[0].groups[1].placeholder("default", "app").spec.node_selector.len(), 1);
}

#[test]
fn a_fault_is_named_and_leaves_the_pod_ordinary() {
    for (groups, fault) in [
        ("[{", "write a JSON list"),
        (r#"[{"minMember": 1, "minResource": {}}]"#, "[0].name"),
        (r#"[{"name": "a", "minMember": -1, "minResource": {}}]"#, "[0].minMember"),
        (r#"[{"name": "a", "minResource": {}}]"#, "[0].minMember"),
        (r#"[{"name": "a", "minMember": 1}]"#, "[0].minResource"),
        (r#"[{"name": "a", "minMember": 1, "minResource": {"cpu": "lots"}}]"#, "[0].minResource"),
        (r#"[{"name": "a", "minMember": 10001, "minResource": {}}]"#, "over the limit of 10000"),
    ] {
        let mut index = with([of_gang("m", REFUSED, json!({"yunikorn.apache.org/task-groups": groups}))]);
        assert_eq!(demand(&mut index, 0), "m");
        let (_, said) = index.gang_faults().next().unwrap();
        assert!(said.contains(fault), "{said}");
    }
}

#[test]
fn the_timeout_is_the_policys() {
    for (seconds, expected, faults) in [("60", "m", 0), ("0", "a-0 a-1 a-2 b-0", 0), ("1m", "a-0 a-1 a-2 b-0", 1)] {
        let annotations = json!({
            "yunikorn.apache.org/task-groups": GROUPS,
            "yunikorn.apache.org/schedulingPolicyParameters":
                format!("gangSchedulingStyle=Soft placeholderTimeoutInSeconds={seconds}"),
        });
        let mut index = with([of_gang("m", REFUSED, annotations)]);
        assert_eq!((&*demand(&mut index, 2), index.gang_faults().count()), (expected, faults));
    }
}

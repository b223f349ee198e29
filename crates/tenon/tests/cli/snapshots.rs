//! The file here is in the first format, from a live run, with a launch error and a stock-out edited in. It is never
//! written afresh: every later release must read it.

use serde_json::Value;

use crate::{POOLS, tenon};

const FIRST: &str = include_str!("format-1.jsonl");

#[test]
fn a_snapshot_of_the_first_format_still_gives_its_answers() {
    for (pod, status) in
        [("running", "bound"), ("waiting", "node-in-flight"), ("giant", "unplaced"), ("foreign", "not-judged")]
    {
        let outcome = tenon(&format!("explain pod/{pod} -o json -f -"), FIRST);
        let answer: Value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"));
        assert_eq!(answer["status"], status, "{answer:#}");
    }
    // Only the catalog and the configuration that the daemon had published give this.
    let answer = tenon("explain pod/what-if-0 --pods 1 --requests cpu=7 -o json -f -", FIRST).json();
    assert_eq!(
        (answer["node"]["instanceType"].as_str(), answer["node"]["price"].as_f64()),
        (Some("large"), Some(0.36))
    );
    assert_eq!(answer["notes"], Value::Array(Vec::new()));
}

#[test]
fn a_pod_is_followed_to_its_launch_error_and_to_what_was_sold_out_at_the_time() {
    let answer = tenon("explain pod/waiting -o json -f -", FIRST).json();
    assert!(answer["explanation"].to_string().contains("not been launched: the role may not be passed"), "{answer:#}");
    assert_eq!(answer["claims"][0]["conditions"][0]["reason"], "LaunchFailed");
    assert_eq!(answer["failures"][0]["message"], "the cloud has no medium left");

    let answer = tenon("explain pod/foreign -o json -f -", FIRST).json();
    let sold_out: Vec<_> = answer["soldOut"].as_array().unwrap().iter().map(|own| &own["instanceType"]).collect();
    assert_eq!(sold_out, ["medium", "medium"], "the pause of a large had ended");
    assert_eq!(answer["node"]["instanceType"], "large");
}

#[test]
fn drift_is_as_claims_report_it_since_a_snapshot_has_only_part_of_a_pools_template() {
    assert_eq!(tenon("explain nodeclaim/default-tp2wb -o json -f -", FIRST).json()["drift"], Value::Null);
}

#[test]
fn a_snapshot_that_was_saved_again_gives_the_same_plan() {
    let expected = tenon("plan -f -", FIRST);
    assert!(expected.stdout.contains("default/giant"), "{expected:?}");
    let windows = format!("\u{feff}{}", FIRST.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(tenon("plan -f -", utf16), expected);
    assert_eq!(tenon("plan -f -", FIRST.replace("{\"", "{\n  \"")), expected);
}

#[test]
fn a_snapshot_that_is_not_whole_or_not_alone_is_refused() {
    let without_end = FIRST.trim_end().rsplit_once('\n').unwrap().0;
    for (text, expected) in [
        (without_end, "cut short"),
        (&FIRST[..FIRST.len() / 2], "cut short"),
        (&FIRST.repeat(2), "keep one snapshot in a file"),
        (&FIRST.replace("\"tenonSnapshot\":1", "\"tenonSnapshot\":2"), "upgrade"),
    ] {
        tenon("plan -f -", text).assert_refused(expected);
    }
    tenon(&format!("plan -f - -f {POOLS}"), FIRST).assert_refused("give it alone");
}

use std::time::Duration;

use prometheus::Registry;
use serde_json::{from_value, json};
use tenon_api::conditions::LAUNCHED;
use tenon_api::{Conditioned, Verdict, slim};

use super::summary::Summary;
use super::text::{Exposition, LabelSet};
use super::{Scraper, lead};
use crate::fixtures::{NOW, claim, node};
use crate::script::Script;

fn pieces(script: &Script) -> Vec<String> {
    let mut pieces = Vec::new();
    Scraper::new(script.context.clone(), Registry::new()).write(&mut |piece| pieces.push(piece));
    pieces
}

fn values(text: &str, name: &str, labels: &str) -> Vec<f64> {
    let series = text.lines().filter(|line| line.split(['{', ' ']).next() == Some(name) && line.contains(labels));
    series.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
}

fn pod(name: &str, owner: &str, phase: &str, ready: &str) -> slim::Pod {
    let owner = json!({"apiVersion": "apps/v1", "kind": owner, "name": "o", "uid": "o", "controller": true});
    let resources = json!({"requests": {"cpu": "250m"}, "limits": {"cpu": "1"}});
    from_value(json!({
        "metadata": {"name": name, "uid": name, "ownerReferences": [owner], "creationTimestamp": "1969-12-31T23:59:53Z"},
        "spec": {"nodeName": "n", "containers": [{"name": "c", "resources": resources}]},
        "status": {"phase": phase, "conditions": [{"type": "Ready", "status": ready}]},
    }))
    .unwrap()
}

#[tokio::test]
async fn only_a_leader_describes_the_fleet_and_it_does_so_in_small_pieces() {
    let script = Script::new([]);
    script.context.observe(claim(&[LAUNCHED]));
    script.context.observe(node(&[]));
    script.context.observe(pod("agent", "DaemonSet", "Running", "True"));
    (0..999).for_each(|n| script.context.observe(pod(&format!("web-{n}"), "ReplicaSet", "Running", "True")));
    let standby = pieces(&script).concat();
    assert!(["karpenter_nodes", "karpenter_pods", "operator_", "node_count"].iter().all(|it| !standby.contains(it)));

    lead(&script.context);
    let pieces = pieces(&script);
    assert!(pieces.len() > 2 && pieces.iter().all(|piece| piece.len() < 70_000));
    let text = pieces.concat();
    let totals = [("pod_requests", 250.0), ("pod_limits", 1000.0), ("daemon_requests", 0.25), ("daemon_limits", 1.0)];
    for (name, cpu) in totals {
        let labels = r#"{node_name="n",managed="true",resource_type="cpu"}"#;
        assert_eq!(values(&text, &format!("karpenter_nodes_total_{name}"), labels), [cpu], "{name}");
    }
    let owner = r#"owner="/apis/apps/v1/namespaces/default/replicasets/o""#;
    assert_eq!(values(&text, "karpenter_pods_state", owner).len(), 999);
    assert_eq!(values(&text, "operator_nodeclaim_status_condition_count", r#"type="Launched",status="True""#), [1.0]);
}

#[tokio::test]
async fn a_change_is_counted_once_and_a_pod_starts_once() {
    let script = Script::new([]);
    let mut claim = claim(&[]);
    claim.set_condition(LAUNCHED, Verdict::awaiting(), NOW);
    script.context.observe(claim.clone());
    lead(&script.context);
    claim.set_condition(LAUNCHED, Verdict::TRUE, NOW + Duration::from_secs(3));
    (0..2).for_each(|_| script.context.observe(claim.clone()));
    script.context.observe(pod("web", "ReplicaSet", "Pending", "False"));
    for ready in ["False", "True", "False", "True"] {
        script.context.observe(pod("web", "ReplicaSet", "Running", ready));
    }
    let text = pieces(&script).concat();
    assert_eq!(values(&text, "operator_nodeclaim_status_condition_transitions_total", ""), [1.0]);
    assert_eq!(values(&text, "operator_nodeclaim_status_condition_transition_seconds_sum", "Unknown"), [3.0]);
    assert_eq!(values(&text, "karpenter_pods_startup_duration_seconds_sum", ""), [7.0]);
}

#[test]
fn a_summary_has_quantiles_of_the_last_ten_minutes_and_totals_for_ever() {
    let summary = Summary::default();
    summary.observe("web", NOW - Duration::from_secs(1000), NOW);
    let now = NOW + Duration::from_mins(11);
    (1..=100).for_each(|seconds| summary.observe("web", now - Duration::from_secs(seconds), now));
    let mut text = String::new();
    let mut send = |piece: String| text += &piece;
    let mut out = Exposition::new(&mut send);
    summary.write(&mut out, "s", "Help.", now);
    out.sample(&LabelSet::default().with("odd", "a\"\\\nb"), 0.0);
    out.flush();
    assert_eq!(values(&text, "s", "quantile"), [1.0, 50.0, 90.0, 99.0, 100.0]);
    assert_eq!((values(&text, "s_count", ""), values(&text, "s_sum", "")), (vec![101.0], vec![6050.0]));
    assert!(text.ends_with("s{odd=\"a\\\"\\\\\\nb\"} 0\n"), "{text}");
}

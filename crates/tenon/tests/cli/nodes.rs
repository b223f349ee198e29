//! `explain` for nodes and pools.

use serde_json::json;

use crate::fleet::Fleet;
use crate::tenon;

fn wasteful() -> Fleet {
    Fleet::new("on-demand").node("a", "large", &[2])
}

#[test]
fn a_node_and_its_claim_are_followed_to_the_plans_move() {
    let answer = wasteful().json("explain node/a");
    assert_eq!((&answer["status"], &answer["move"]), (&json!("in-move"), &wasteful().json("plan")["moves"][0]));
    assert_eq!([&answer["node"]["price"], &answer["hourlySaving"], &answer["cpuUtilisation"]], [0.38, 0.28, 0.25]);
    assert_eq!(answer["expiresAt"], "2119-12-08T00:00:00Z");
    assert_eq!(wasteful().json("explain nodeclaim.karpenter.sh/main-a"), answer);
}

#[test]
fn a_kept_node_names_its_keeper_and_what_removing_it_would_save() {
    let annotated = |name, key: &str, value| wasteful().set(name, "metadata.annotations", json!({key: value}));
    for (fleet, rule) in [
        (annotated("a", "karpenter.sh/do-not-disrupt", "true"), "node-do-not-disrupt"),
        (annotated("a-0", "cluster-autoscaler.kubernetes.io/safe-to-evict", "false"), "not-safe-to-evict"),
        (wasteful().guarded(json!({"minAvailable": 1})), "pdb"),
        (wasteful().set("a-0", "metadata.ownerReferences", json!([])), "bare-pod"),
        (wasteful().set("main", "spec.disruption.consolidationPolicy", json!("WhenEmpty")), "when-empty"),
    ] {
        let answer = fleet.json("explain node/a");
        assert_eq!([&answer["status"], &answer["rule"]], ["kept", rule], "{answer:#}");
        assert_eq!(answer["hourlySaving"], 0.28, "{answer:#}");
    }
    let answer = Fleet::new("on-demand").node("a", "small", &[2]).json("explain node/a");
    assert!(answer["status"] == "kept" && answer["move"].is_null(), "nothing is cheaper: {answer:#}");
}

#[test]
fn a_node_that_is_going_or_is_not_tenons_is_said_to_be() {
    let going = wasteful().set("main-a", "metadata.deletionTimestamp", json!("2020-01-02T00:00:00Z"));
    assert_eq!(going.json("explain node/a")["status"], "leaving");
    let foreign = wasteful().set("a", "spec.providerID", json!("other://a"));
    assert_eq!(foreign.json("explain node/a")["status"], "unmanaged");
}

#[test]
fn a_node_that_waits_for_budget_says_what_uses_it_and_when_it_opens() {
    let fleet = Fleet::new("on-demand").node("a", "large", &[]).node("b", "small", &[]);
    let answer = fleet.set("main", "spec.disruption.budgets", json!([{"nodes": "1"}])).json("explain node/b");
    let expected = "They let 1 node go at once as Empty, with 0 going or not Ready, and 1 about to go.";
    assert!(answer["explanation"].to_string().contains(expected), "{answer:#}");

    let answer =
        tenon("explain node/node-d -o json -f tests/moves/cluster.jsonl --catalog tests/moves/catalog.json", "").json();
    assert_eq!(answer["drift"]["reason"], "NodePoolDrifted");
    assert!(answer["explanation"].to_string().contains("From 2027-01-04T17:00:00Z they let 3 go."), "{answer:#}");
}

#[test]
fn a_pool_shows_its_use_of_its_limits_and_its_allowances() {
    let budgets = json!([{"nodes": "50%"}, {"nodes": "0", "reasons": ["Drifted"]}]);
    let fleet = wasteful().node("b", "small", &[]).set("main", "spec.disruption.budgets", budgets);
    let answer = fleet.set("main", "spec.limits", json!({"cpu": 10})).json("explain nodepool/main");
    assert_eq!((&answer["ready"], &answer["hourlyCost"]), (&json!(true), &json!(0.48)));
    assert_eq!(answer["usage"][1], json!({"scope": "pool", "resource": "cpu", "used": 10.0, "limit": 10.0}));
    assert_eq!(answer["explanation"][1], "The limit on cpu is reached.");
    let allowance = |reason, now| json!({"reason": reason, "now": now, "next": null});
    assert_eq!(
        answer["allowances"],
        json!([allowance("Empty", 1), allowance("Drifted", 0), allowance("Underutilized", 1)])
    );
}

use serde_json::{Value, json};

use crate::fleet::Fleet;

fn on_demand() -> Fleet {
    Fleet::new("on-demand")
}

fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[field]).collect()
}

#[test]
fn each_kind_of_move_is_listed_with_the_cost_that_it_leaves() {
    for (fleet, kind, evictions, now, after) in [
        (on_demand().node("a", "small", &[]), "empty", 0, 0.1, 0.0),
        (on_demand().node("a", "large", &[7]).node("b", "small", &[1]), "delete", 1, 0.48, 0.38),
        (on_demand().node("a", "large", &[1]), "replace", 1, 0.38, 0.1),
        (on_demand().node("a", "huge", &[7, 7]), "split", 2, 1.6, 0.76),
    ] {
        let plan = fleet.json("plan");
        assert_eq!(each(&plan["moves"], "kind"), [kind], "{plan:#}");
        assert_eq!(plan["moves"][0]["evictions"].as_array().unwrap().len(), evictions);
        assert_eq!([&plan["fleet"]["now"]["hourlyCost"], &plan["fleet"]["after"]["hourlyCost"]], [now, after]);
        assert_eq!((&plan["nodes"], &plan["hourlyCost"]), (&json!([]), &json!(0.0)), "those are for pending pods");
    }
}

#[test]
fn a_move_starts_now_waits_for_budget_or_is_only_observed() {
    let fleet = || on_demand().node("a", "small", &[]).node("b", "small", &[]);
    let tight = fleet().set("main", "spec.disruption.budgets", json!([{"nodes": "1"}]));
    assert_eq!(each(&tight.json("plan")["moves"], "start"), ["now", "budget"]);

    let plan = fleet().set("main", "metadata.annotations", json!({"tenon.sh/disruption": "observe"})).json("plan");
    assert!(each(&plan["moves"], "start").iter().all(|start| *start == "observed"), "{plan:#}");
    assert_eq!([&plan["fleet"]["after"]["nodes"], &plan["fleet"]["afterObserved"]["nodes"]], [2, 0]);
}

#[test]
fn a_pool_that_is_edited_beside_its_claims_shows_the_drift_that_it_would_cause() {
    let fleet = || on_demand().node("a", "small", &[2]);
    assert_eq!(fleet().json("plan")["moves"], json!([]));
    let larger = json!([{"key": "node.kubernetes.io/instance-type", "operator": "In", "values": ["large"]}]);
    let plan = fleet().set("main", "spec.template.spec.requirements", larger).json("plan");
    assert_eq!([&plan["moves"][0]["kind"], &plan["moves"][0]["replacements"][0]["instanceType"]], ["drift", "large"]);
    assert!(plan["moves"][0]["hourlySaving"].as_f64().unwrap() < 0.0, "{plan:#}");
}

#[test]
fn a_node_that_a_pending_pod_needs_stays() {
    let plan = on_demand().node("a", "small", &[]).json("plan --pods 1 --requests cpu=1");
    assert_eq!((&plan["moves"], &plan["stays"][0]["rule"]), (&json!([]), &json!("wanted")));
}

#[test]
fn the_source_of_a_move_under_way_neither_stays_nor_counts() {
    let taints = json!([{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]);
    let plan =
        on_demand().node("a", "large", &[1]).node("b", "small", &[2]).set("a", "spec.taints", taints).json("plan");
    assert_eq!(each(&plan["stays"], "node"), ["b"]);
    assert_eq!(plan["fleet"]["now"]["hourlyCost"], 0.1);
}

#[test]
fn many_moves_fit_on_a_screen() {
    let fleet = (0..200).fold(on_demand(), |fleet, index| fleet.node(&format!("n{index}"), "small", &[]));
    let table = fleet.set("main", "spec.disruption.budgets", json!([{"nodes": "1"}])).run("plan").stdout;
    assert!(table.lines().count() < 25 && table.contains("Moves are grouped") && table.contains("20.0000"), "{table}");
}

#[test]
fn the_spot_gate_is_named_only_where_it_keeps_a_node() {
    let names_gate = |plan: &Value| plan["notes"].to_string().contains("SpotToSpotConsolidation=true");
    let fleet = Fleet::new("spot").node("a", "huge", &[1]);
    let plan = fleet.json("plan");
    assert!(names_gate(&plan) && plan["stays"][0]["rule"] == "spot-gate", "{plan:#}");
    let plan = fleet.json("plan --feature-gates SpotToSpotConsolidation=true");
    assert!(!names_gate(&plan) && plan["stays"][0]["rule"] != "spot-gate", "{plan:#}");
    assert!(!names_gate(&Fleet::new("spot").node("a", "small", &[2]).json("plan")));
}

#[test]
fn a_budget_with_no_status_is_judged_from_its_spec() {
    let fleet = |spec| on_demand().node("a", "huge", &[1, 1]).guarded(spec);
    let is_kept = |fleet: Fleet| fleet.json("plan")["stays"][0]["rule"] == "pdb";
    for (spec, kept) in [
        (json!({"minAvailable": 1}), false),
        (json!({"minAvailable": 2}), true),
        (json!({"minAvailable": "50%"}), false),
        (json!({"minAvailable": "51%"}), true),
        (json!({"maxUnavailable": "1%"}), false),
        (json!({"maxUnavailable": 0}), true),
    ] {
        assert_eq!(is_kept(fleet(spec.clone())), kept, "{spec}");
    }
    let loose = || fleet(json!({"maxUnavailable": 1}));
    let status =
        |expected| json!({"currentHealthy": 0, "desiredHealthy": 0, "disruptionsAllowed": 0, "expectedPods": expected});
    assert!(is_kept(loose().set("guard", "status", status(2))), "a cluster's own status stands");
    assert!(!is_kept(loose().set("guard", "status", status(0))), "that of a dry run does not");
    assert!(is_kept(loose().set("a-0", "status.conditions", json!([{"type": "Ready", "status": "False"}]))));
}

#[test]
fn a_bad_budget_is_refused_only_where_there_are_nodes() {
    for (spec, expected) in [
        (json!({"minAvailable": "half"}), "PodDisruptionBudget default/guard: spec.minAvailable: write a number"),
        (json!({"minAvailable": 1, "maxUnavailable": 1}), "keep one"),
    ] {
        on_demand().node("a", "small", &[]).guarded(spec.clone()).run("plan").assert_refused(expected);
        let plan = on_demand().guarded(spec).json("plan");
        assert_eq!((&plan["notes"][0], plan.get("moves")), (&json!("Skipped: PodDisruptionBudget (1)."), None));
    }
}

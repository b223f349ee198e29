use tenon_api::conditions::{NODE_CLASS_READY, NODE_REGISTRATION_HEALTHY, READY, VALIDATION_SUCCEEDED};
use tenon_api::{Conditioned, NodePool, Verdict};

use crate::{at, pool};

const EARLY: &str = "2026-01-01T00:00:00Z";
const LATE: &str = "2026-01-01T01:00:00Z";

fn ready(pool: &NodePool) -> (&str, &str) {
    pool.condition(READY).map_or(("", ""), |ready| (&ready.status, &ready.reason))
}

fn healthy() -> NodePool {
    let mut pool = pool("");
    pool.set_condition(VALIDATION_SUCCEEDED, Verdict::TRUE, at(EARLY));
    assert_eq!(ready(&pool), ("Unknown", "ReconcilingDependents"));
    pool.set_condition(NODE_CLASS_READY, Verdict::TRUE, at(EARLY));
    pool
}

#[test]
fn ready_sums_up_its_dependents_and_no_others() {
    let mut pool = healthy();
    pool.set_condition(NODE_REGISTRATION_HEALTHY, Verdict::false_because("RegistrationFailed", ""), at(LATE));
    assert_eq!(ready(&pool), ("True", "Ready"));

    pool.set_condition(VALIDATION_SUCCEEDED, Verdict::false_because("Bad", "spec.weight: is 0"), at(LATE));
    assert_eq!(ready(&pool), ("False", "UnhealthyDependents"));
    assert_eq!(pool.condition(READY).unwrap().message, "ValidationSucceeded=False: spec.weight: is 0");
}

#[test]
fn a_new_generation_is_unknown_until_every_dependent_has_seen_it() {
    let mut pool = healthy();
    pool.metadata.generation = Some(2);
    assert!(pool.set_condition(VALIDATION_SUCCEEDED, Verdict::TRUE, at(LATE)));
    assert_eq!(ready(&pool), ("Unknown", "ReconcilingDependents"));
    pool.set_condition(NODE_CLASS_READY, Verdict::TRUE, at(LATE));
    assert_eq!(ready(&pool), ("True", "Ready"));
    assert_eq!(pool.condition(NODE_CLASS_READY).unwrap().last_transition_time.0, at(EARLY));
}

#[test]
fn repeating_a_verdict_changes_nothing() {
    let mut pool = healthy();
    assert!(!pool.set_condition(NODE_CLASS_READY, Verdict::TRUE, at(LATE)));
    assert!(!pool.clear_condition(NODE_REGISTRATION_HEALTHY, at(LATE)));
    assert_eq!(pool, healthy());

    assert!(pool.set_condition(NODE_REGISTRATION_HEALTHY, Verdict::TRUE, at(LATE)));
    assert!(pool.clear_condition(NODE_REGISTRATION_HEALTHY, at(LATE)));
    assert_eq!(pool, healthy());
}

use tenon_api::DisruptionReason::{self, Drifted, Empty};

use crate::{at, pool};

fn allowance(budgets: &str, reason: DisruptionReason, nodes: usize, time: &str) -> usize {
    pool(&format!("disruption: {{budgets: {budgets}}}")).spec.disruption.allowance(reason, nodes, at(time))
}

const MONDAY: &str = "2026-03-02T12:00:00Z";

#[test]
fn the_default_is_a_tenth_rounded_up() {
    let disruption = pool("").spec.disruption;
    assert_eq!([0, 1, 10, 11].map(|nodes| disruption.allowance(Empty, nodes, at(MONDAY))), [0, 1, 1, 2]);
}

#[test]
fn the_smallest_budget_for_the_reason_applies() {
    let budgets = "[{nodes: 50%}, {nodes: 7}, {nodes: '0', reasons: [Drifted]}]";
    assert_eq!(allowance(budgets, Empty, 10, MONDAY), 5);
    assert_eq!(allowance(budgets, Empty, 100, MONDAY), 7);
    assert_eq!(allowance(budgets, Drifted, 100, MONDAY), 0);
    assert_eq!(allowance("[]", Drifted, 100, MONDAY), 100);
}

#[test]
fn a_scheduled_budget_holds_from_its_start_until_its_duration_is_over() {
    let weekdays = "[{nodes: '0', schedule: '0 9 * * mon-fri', duration: 8h}]";
    for (time, allowed) in [
        ("2026-03-02T08:59:59.9Z", 4),
        ("2026-03-02T09:00:00Z", 0),
        ("2026-03-02T16:59:59.9Z", 0),
        ("2026-03-02T17:00:00Z", 4),
        ("2026-03-07T12:00:00Z", 4),
    ] {
        assert_eq!(allowance(weekdays, Empty, 4, time), allowed, "{time}");
    }
    for schedule in ["@midnight", "@daily", "0/30 0 ? * *"] {
        let budgets = format!("[{{nodes: '0', schedule: '{schedule}', duration: 10m}}]");
        assert_eq!(allowance(&budgets, Empty, 4, "2026-03-02T00:05:00Z"), 0, "{schedule}");
        assert_eq!(allowance(&budgets, Empty, 4, "2026-03-02T00:15:00Z"), 4, "{schedule}");
    }
}

#[test]
fn a_budget_that_cannot_be_read_allows_nothing() {
    for budget in ["{nodes: '5', schedule: '61 * * * *', duration: 1m}", "{nodes: lots}", "{nodes: '5', duration: 1h}"]
    {
        assert_eq!(allowance(&format!("[{budget}]"), Empty, 10, MONDAY), 0, "{budget}");
    }
}

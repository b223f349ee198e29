//! When a pool's budgets next allow more or fewer nodes to go.

use jiff::Timestamp;

use crate::{Budget, Disruption, DisruptionReason};

/// Windows may overlap for ever, so that the allowance never changes though they keep opening.
const MOST_EDGES: usize = 20_000;

impl Disruption {
    /// The next moment at which [`Self::allowance`] differs from now, and what it is then.
    pub fn next_allowance(&self, reason: DisruptionReason, nodes: usize, now: Timestamp) -> Option<(Timestamp, usize)> {
        let only = |budgets| Self { budgets, ..Self::default() };
        // The search for a day that never comes, such as 30 February, is too slow to repeat.
        let has_edges = |budget: &Budget| budget.covers(reason) && only(vec![budget.clone()]).changes_at(now).is_some();
        let (scheduled, fixed) = self.budgets.iter().cloned().partition(has_edges);
        let (scheduled, ceiling) = (only(scheduled), only(fixed).allowance(reason, nodes, now));
        let allowance = |at| scheduled.allowance(reason, nodes, at).min(ceiling);
        let (current, edges) = (allowance(now), std::iter::successors(Some(now), |at| scheduled.changes_at(*at)));
        edges.take(MOST_EDGES).map(|at| (at, allowance(at))).find(|(_, then)| *then != current)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_next_allowance_passes_over_edges_that_change_nothing() {
        let window = |nodes, schedule, duration| json!({"nodes": nodes, "schedule": schedule, "duration": duration});
        let office = window("0", "0 9 * * mon-fri", "8h");
        // The 4th is a Monday.
        for (budgets, now, expected) in [
            (json!([{"nodes": "10%"}]), "04T12:00", None),
            (json!([{"nodes": "10%"}, office]), "04T12:00", Some(("04T17:00", 5))),
            (json!([{"nodes": "10%"}, office]), "08T17:00", Some(("11T09:00", 0))),
            (json!([office, window("0", "0 16 * * *", "4h")]), "04T12:00", Some(("04T20:00", 50))),
            (json!([office, window("3", "0 16 * * *", "4h")]), "04T12:00", Some(("04T17:00", 3))),
            (json!([{"nodes": "2"}, window("7", "@yearly", "1h")]), "04T12:00", None),
            (json!([window("1", "@daily", "25h"), window("0", "0 0 30 2 *", "1h")]), "04T12:00", None),
            (json!([{"nodes": "0", "reasons": ["Drifted"], "schedule": "@daily", "duration": "1h"}]), "04T12:00", None),
        ] {
            let at = |time: &str| format!("2027-01-{time}:00Z").parse::<Timestamp>().unwrap();
            let rules: Disruption = serde_json::from_value(json!({"budgets": budgets})).unwrap();
            let next = rules.next_allowance(DisruptionReason::Empty, 50, at(now));
            assert_eq!(next, expected.map(|(time, nodes)| (at(time), nodes)), "{budgets}");
        }
    }
}

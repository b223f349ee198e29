//! Decides which nodes to buy for pending pods, says why where it cannot, and checks the result.
//!
//! [`plan`] is a deterministic function of a snapshot. It compiles the snapshot into integers (`problem`), builds up a
//! `fleet` in the order that `provision` gives, and writes it out (`report`). [`outlook`] repacks running nodes
//! with the same parts. [`check`] states the rules a second time, plainly, and shares no code with the rest.

mod ceilings;
mod check;
mod consolidate;
mod fleet;
mod headroom;
mod launch;
mod ledger;
mod order;
mod pack;
mod problem;
mod provision;
mod quota;
mod replicas;
mod report;
mod scatter;
mod serve;
mod sharing;
mod spare;
mod squeeze;
mod substitutes;
mod why;

use tenon_model::{Plan, Snapshot};

pub use check::{Violation, check, check_hops, check_moves};
pub use consolidate::{outlook, steps};

pub fn plan(snapshot: &Snapshot) -> Plan {
    let lacks_replicas = snapshot.pending.iter().any(|pod| pod.replica_of().is_some());
    if lacks_replicas { replicas::plan(snapshot) } else { plan_pods(snapshot) }
}

fn plan_pods(snapshot: &Snapshot) -> Plan {
    if snapshot.pending.is_empty() {
        return Plan::default();
    }
    let problem = problem::Problem::compile(snapshot);
    let bookings = spare::bookings(&problem);
    let (fleet, steps) = provision::provision(&problem, &bookings);
    report::report(fleet, &steps, &bookings)
}

//! Why a pod is not for the planner to place.

use tenon_controller::index::PodRecord;
use tenon_model::{NodeState, Snapshot};

use super::answer::Status;

/// `None` stands for the pods of a DaemonSet.
pub fn of(record: Option<&PodRecord>, snapshot: &Snapshot) -> (Status, String) {
    const DAEMON: &str = "It belongs to a DaemonSet. No node is bought for it, but each new node that it would run on \
                          keeps room for it.";
    let Some(record) = record else { return (Status::Daemon, DAEMON.into()) };
    match (&record.node, &record.nominated) {
        (Some(node), _) if !record.is_active() => {
            (Status::Terminating, format!("It is being deleted, and holds its room on {node} until it is gone."))
        }
        (Some(node), _) if snapshot.nodes.iter().any(|own| own.name == *node && own.state == NodeState::Leaving) => {
            let fate = if record.is_reschedulable() {
                "A do-not-disrupt annotation or a PodDisruptionBudget keeps it there, so no other node is bought yet"
            } else {
                "It goes with its node"
            };
            (Status::Bound, format!("It is bound to {node}, which is being deleted. {fate}."))
        }
        (Some(node), _) => (Status::Bound, format!("It is bound to {node}, so there is nothing to decide.")),
        _ if !record.is_active() => (Status::Terminating, "It is being deleted, so it needs no node.".into()),
        _ if record.daemon => (Status::Daemon, DAEMON.into()),
        _ if record.mirror => (Status::Daemon, "It mirrors a static pod, which can run only on its own node.".into()),
        _ if record.gated => (Status::Gated, "It has schedulingGates. No node is bought for it until they are removed.".into()),
        (None, Some(node)) if record.unschedulable => {
            (Status::Preempting, format!("The scheduler is making room for it on {node}, so no node is bought."))
        }
        _ if record.default_scheduler => {
            (Status::NotJudged, "kube-scheduler has not marked it Unschedulable. No node is bought for it until then.".into())
        }
        _ => (
            Status::NotJudged,
            "Its own scheduler (spec.schedulerName) has not marked it Unschedulable. No node is bought for it until then.".into(),
        ),
    }
}

//! How much of a pool's disruption budget is left.

use jiff::Timestamp;
use tenon_api::conditions::{INITIALIZED, INSTANCE_TERMINATING};
use tenon_api::{Conditioned, Disruption, DisruptionReason, NodeClaim, keys, slim};

use crate::objects::is_deleted;

/// A pool's nodes, as its budgets count them.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Census {
    size: usize,
    unavailable: usize,
}

impl Census {
    /// A node uses budget from its taint until its Node is gone.
    pub fn count(&mut self, claim: &NodeClaim, node: &slim::Node) {
        let initialized = claim.is_true(INITIALIZED);
        self.size += usize::from(initialized && !claim.is_true(INSTANCE_TERMINATING));
        self.unavailable += usize::from(is_leaving(claim, node) || (initialized && !node.is_ready()));
    }

    pub fn allowance(&self, rules: &Disruption, reason: DisruptionReason, now: Timestamp) -> usize {
        rules.allowance(reason, self.size, now)
    }

    /// Takes budget for a node, if there is any. One that is not Ready has its share already.
    pub fn take(&mut self, allowance: usize, node: &slim::Node) -> bool {
        let unavailable = self.unavailable + usize::from(node.is_ready());
        if unavailable <= allowance {
            self.unavailable = unavailable;
        }
        unavailable <= allowance
    }
}

pub(super) fn is_leaving(claim: &NodeClaim, node: &slim::Node) -> bool {
    is_deleted(claim) || is_deleted(node) || node.has_taint(keys::DISRUPTED_TAINT)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{NOW, claim, deleted, node};

    /// How many more of a pool's Ready nodes the default budget lets go.
    fn spare(healthy: usize, other: Option<(NodeClaim, slim::Node)>) -> usize {
        let mut census = Census::default();
        (0..healthy).for_each(|_| census.count(&claim(&[INITIALIZED]), &node(&[])));
        other.iter().for_each(|(claim, node)| census.count(claim, node));
        let allowance = census.allowance(&Disruption::default(), DisruptionReason::Empty, NOW);
        (0..healthy).filter(|_| census.take(allowance, &node(&[]))).count()
    }

    #[test]
    fn a_node_uses_budget_from_its_taint_until_it_is_gone() {
        assert_eq!(spare(15, None), 2);
        for other in [
            (claim(&[INITIALIZED]), node(&["karpenter.sh/disrupted:NoSchedule"])),
            (deleted(claim(&[INITIALIZED])), node(&[])),
            (deleted(claim(&[INITIALIZED, INSTANCE_TERMINATING])), deleted(node(&[]))),
            (claim(&[INITIALIZED]), slim::Node::default()),
        ] {
            assert_eq!(spare(15, Some(other)), 1);
        }
    }

    #[test]
    fn a_booting_node_neither_earns_nor_uses_budget() {
        assert_eq!(spare(10, Some((claim(&[]), slim::Node::default()))), 1);
    }
}

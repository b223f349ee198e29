//! A pool's disruption rules at one moment, and what evictions weigh.

use jiff::Timestamp;
use kube::ResourceExt;
use tenon_api::conditions::{INITIALIZED, INSTANCE_TERMINATING};
use tenon_api::{Conditioned, ConsolidationPolicy, DisruptionReason, NodeClaim, NodePool, keys, slim};
use tenon_cloud::DisruptionMode;
use tenon_model::disruption::Terms;

use super::{Index, PodRecord};
use crate::objects::is_deleted;

/// The deletion cost and the priority that each weigh as much as one more pod.
const DELETION_COST_UNIT: f64 = (1 << 27) as f64;
const PRIORITY_UNIT: f64 = (1 << 25) as f64;
const HIGHEST_POD_COST: f64 = 10.0;

impl Index {
    /// Only a daemon knows whether the pool is `busy`.
    pub fn terms(&self, pool: &NodePool, now: Timestamp) -> Terms {
        self.terms_over(pool, self.claims_in(pool), now)
    }

    /// How many nodes the pool's budgets are a share of.
    pub fn budgeted_nodes(&self, pool: &NodePool) -> usize {
        let has_node = |claim: &NodeClaim| self.machines.node_name_of(&claim.name_any()).is_some();
        self.claims_in(pool).filter(|claim| earns_budget(claim) && has_node(claim)).count()
    }

    fn claims_in<'a>(&'a self, pool: &'a NodePool) -> impl Iterator<Item = &'a NodeClaim> {
        self.claims().map(|claim| &**claim).filter(|claim| claim.pool() == pool.metadata.name.as_deref())
    }

    /// The error is a warning for the pool's owner, and the pool is then observed.
    pub fn disruption_mode(&self, pool: &NodePool) -> Result<DisruptionMode, String> {
        let key = keys::DISRUPTION_MODE;
        match pool.annotations().get(key).map(|mode| mode.trim().to_lowercase()).as_deref() {
            None => Ok(self.config().disruption),
            Some("act") => Ok(DisruptionMode::Act),
            Some("observe") => Ok(DisruptionMode::Observe),
            Some(other) => Err(format!("{key} is {other:?}, which is taken as observe: write act or observe")),
        }
    }

    pub(super) fn terms_over<'a>(
        &self,
        pool: &NodePool,
        claims: impl Iterator<Item = &'a NodeClaim>,
        now: Timestamp,
    ) -> Terms {
        let rules = &pool.spec.disruption;
        let balanced = rules.consolidation_policy == ConsolidationPolicy::Balanced;
        let (mut size, mut unavailable, mut disruption_cost) = (0, 0, 0.0);
        for claim in claims {
            let Some(name) = self.machines.node_name_of(&claim.name_any()) else { continue };
            let Some(node) = self.node(name) else { continue };
            size += usize::from(earns_budget(claim));
            // A node uses budget from its taint until its Node is gone.
            unavailable += usize::from(is_leaving(claim, node) || (claim.is_true(INITIALIZED) && !node.is_ready()));
            if balanced {
                let tenants = self.pods_on(name).filter(|pod| pod.is_reschedulable());
                disruption_cost += 1.0 + tenants.map(|pod| pod_cost(pod)).sum::<f64>();
            }
        }
        Terms {
            empty: rules.allowance(DisruptionReason::Empty, size, now),
            drifted: rules.allowance(DisruptionReason::Drifted, size, now),
            underutilized: rules.allowance(DisruptionReason::Underutilized, size, now),
            unavailable,
            balanced,
            disruption_cost,
            observe: self.disruption_mode(pool) != Ok(DisruptionMode::Act),
            busy: false,
        }
    }
}

fn earns_budget(claim: &NodeClaim) -> bool {
    claim.is_true(INITIALIZED) && !claim.is_true(INSTANCE_TERMINATING)
}

pub(super) fn is_leaving(claim: &NodeClaim, node: &slim::Node) -> bool {
    is_deleted(claim) || is_deleted(node) || node.has_taint(keys::DISRUPTED_TAINT)
}

pub(super) fn pod_cost(record: &PodRecord) -> f64 {
    let extra =
        f64::from(record.deletion_cost) / DELETION_COST_UNIT + f64::from(record.pod.spec.priority) / PRIORITY_UNIT;
    (1.0 + extra).clamp(0.0, HIGHEST_POD_COST)
}

//! Static pools: which claims count as replicas, how many are missing, and which are too many.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use kube::{Resource, ResourceExt};
use tenon_api::conditions::DRIFTED;
use tenon_api::{Conditioned, NodeClaim, NodePool, keys};
use tenon_model::Pod;

use super::{Advance, Footing, StandIn};
use crate::index::Index;
use crate::index::terms::pod_cost;
use crate::objects::{is_deleted, is_set};

/// Of one pool, in one plan. The next plan asks for the rest.
const MOST_MISSING: usize = 5_000;

/// The claims of a static pool that are not being deleted. It is read from the cluster, so a restart changes nothing.
#[derive(Default)]
pub struct Roster<'a> {
    pub wanted: usize,
    pub members: Vec<&'a NodeClaim>,
    /// By the name of a member, the claim that is to take its place. The two count as one.
    pub replacements: BTreeMap<&'a str, &'a NodeClaim>,
}

impl Index {
    /// `None` unless the pool is static, and is to be kept at its size.
    pub fn roster(&self, pool: &NodePool) -> Option<Roster<'_>> {
        let wanted = pool.spec.replicas.filter(|_| self.gates().static_capacity && !is_deleted(pool))?;
        let mut roster = Roster { wanted: wanted.try_into().ok()?, ..Roster::default() };
        let is_own = |claim: &&NodeClaim| claim.pool() == pool.metadata.name.as_deref() && !is_deleted(*claim);
        for claim in self.claims().map(|claim| &**claim).filter(is_own) {
            let source = claim.annotations().get(keys::REPLACES).filter(|name| {
                let source = self.claim(name).map(|source| &**source).filter(is_own);
                source.is_some_and(|source| source.is_true(DRIFTED) || self.is_being_replaced(source))
                    && **name != claim.name_any()
                    && !roster.replacements.contains_key(name.as_str())
            });
            match source {
                Some(source) => drop(roster.replacements.insert(source, claim)),
                None => roster.members.push(claim),
            }
        }
        Some(roster)
    }

    /// The members beyond `replicas`, those that are missed least.
    pub fn surplus<'a>(&self, roster: &Roster<'a>, now: Timestamp) -> Vec<&'a NodeClaim> {
        let excess = roster.members.len().saturating_sub(roster.wanted);
        if excess == 0 {
            return Vec::new();
        }
        let mut ranked: Vec<_> = roster.members.iter().map(|&claim| (self.loss(claim, now), claim)).collect();
        ranked.sort_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        ranked.into_iter().take(excess).map(|(_, claim)| claim).collect()
    }

    pub(super) fn add_replicas_missing(&self, advance: &mut Advance) {
        for pool in self.node_pools() {
            let Some(roster) = self.roster(pool) else { continue };
            let missing = roster.wanted.saturating_sub(roster.members.len()).min(MOST_MISSING);
            let Some(model) = self.pool(&pool.name_any()).filter(|_| missing > 0) else { continue };
            let (sample, source) = (model.replica(0), Arc::new(pool.object_ref(&())));
            for number in (roster.members.len() + 1..).take(missing) {
                let pod = Pod { id: model.replica_id(number as u64), ..sample.clone() };
                advance.add(StandIn { pod, footing: Footing::Awaited, source: source.clone() });
            }
        }
    }

    pub fn is_static(&self, pool: &str) -> bool {
        self.node_pool(pool).is_some_and(|pool| pool.spec.replicas.is_some())
    }

    fn is_being_replaced(&self, claim: &NodeClaim) -> bool {
        let node = claim.provider_id().and_then(|id| self.node_by_provider_id(id));
        node.is_some_and(|node| node.has_taint(keys::DISRUPTED_TAINT))
    }

    /// What removing the claim would lose, and within that kind how much.
    fn loss(&self, claim: &NodeClaim, now: Timestamp) -> (Loss, f64) {
        let Some(id) = claim.provider_id() else { return (Loss::Unlaunched, 0.0) };
        let Some(node) = self.node_by_provider_id(id) else { return (Loss::Unjoined, 0.0) };
        let name = node.name_any();
        let tenants: Vec<_> = self.pods_on(&name).filter(|pod| pod.is_reschedulable()).collect();
        let is_protected =
            [keys::DO_NOT_DISRUPT, keys::SCALE_DOWN_DISABLED].iter().any(|key| is_set(node.annotations(), key))
                || self.pods_on(&name).any(|pod| pod.is_active() && pod.is_protected(now))
                || tenants
                    .iter()
                    .any(|pod| pod.safe_to_evict == Some(false) || pod.is_placeholder() || pod.pod.blocked.is_some())
                || self.advance.holders_of(&name).next().is_some();
        let kind = match tenants[..] {
            _ if is_protected => Loss::Protected,
            [] => Loss::Empty,
            _ => Loss::Pods,
        };
        (kind, tenants.iter().map(|pod| pod_cost(pod)).sum::<f64>() * life_left(claim, now))
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    Unlaunched,
    Unjoined,
    Empty,
    Pods,
    Protected,
}

/// From 1 down to 0 as it nears its expiry, when its pods would be evicted anyway.
fn life_left(claim: &NodeClaim, now: Timestamp) -> f64 {
    let life = claim.spec.expire_after.get().map(|life| life.as_secs_f64()).filter(|life| *life > 0.0);
    let age = claim.metadata.creation_timestamp.as_ref().map(|made| now.duration_since(made.0).as_secs_f64());
    life.zip(age).map_or(1.0, |(life, age)| (1.0 - age / life).clamp(0.0, 1.0))
}

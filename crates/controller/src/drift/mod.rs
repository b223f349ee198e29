//! Whether a claim is still what its pool and its node class would launch.

use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use tenon_api::conditions::{DRIFTED, LAUNCHED};
use tenon_api::{Conditioned, NodeClaim, NodePool, POOL_HASH_VERSION, Requirement, Verdict, keys};
use tenon_model::labels::{self, CAPACITY_TYPE, INSTANCE_TYPE, ON_DEMAND, RESERVED, ZONE};

use crate::clock::left_of_stamp;
use crate::index::Index;
use crate::objects::{is_deleted, label};

const TEMPLATE: &str = "NodePoolDrifted";
const REQUIREMENTS: &str = "RequirementsDrifted";
const UNLISTED: &str = "InstanceTypeNotFound";
/// A type that is unlisted and yet gets launched is replaced no more often than this.
const UNLISTED_AFTER: Duration = Duration::from_hours(1);

/// The outcome of one comparison.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Finding {
    Same,
    /// With the condition's reason and message.
    Differs(&'static str, String),
    /// What the claim says of this cause stands.
    Unknown,
}

/// The claim with the `Drifted` that its pool now calls for, or `None` if it has that already.
///
/// It compares the pool's template and requirements, so it serves for a pool that only a file has. Drift from the
/// catalog or the node class stays as the claim reports it.
pub fn rejudged(index: &Index, claim: &NodeClaim, now: Timestamp) -> Option<NodeClaim> {
    let verdict = amendment(index, claim, Finding::Unknown, Finding::Unknown)?;
    let mut claim = claim.clone();
    claim.amend_condition(DRIFTED, verdict, now);
    Some(claim)
}

/// Why Karpenter would find the claim drifted. It goes by the claim's labels alone, and keeps a verdict that is there.
pub fn for_karpenter(pool: &NodePool, claim: &NodeClaim) -> Option<String> {
    if !claim.is_true(LAUNCHED) || is_deleted(claim) {
        return None;
    }
    let found =
        [template(pool, claim), requirements(None, pool, claim)].into_iter().find_map(|finding| match finding {
            Finding::Differs(_, message) => Some(message),
            Finding::Same | Finding::Unknown => None,
        });
    let reported = claim.condition(DRIFTED).filter(|_| claim.is_true(DRIFTED));
    found.or_else(|| reported.map(|condition| format!("it has drifted already ({})", condition.reason)))
}

/// What `Drifted` should become, if it should change. The first cause counts, and an inner `None` removes it.
pub(crate) fn amendment(index: &Index, claim: &NodeClaim, catalog: Finding, class: Finding) -> Option<Option<Verdict>> {
    if !claim.is_true(LAUNCHED) || is_deleted(claim) {
        return None;
    }
    let [template, requirements] = match claim.pool().and_then(|name| index.node_pool(name)) {
        Some(pool) => [template(pool, claim), requirements(Some(index), pool, claim)],
        None => [Finding::Unknown, Finding::Unknown],
    };
    let reported = claim.condition(DRIFTED).filter(|_| claim.is_true(DRIFTED));
    let causes = [TEMPLATE, REQUIREMENTS, UNLISTED];
    let reported_cause = reported.map(|old| causes.iter().take_while(|cause| **cause != old.reason).count());
    for (cause, finding) in [template, requirements, catalog, class].into_iter().enumerate() {
        match finding {
            Finding::Differs(reason, message) => {
                // Karpenter's message is its reason again, which is not worth a write.
                let is_told =
                    reported.is_some_and(|old| old.reason == reason && [reason, &message].contains(&&*old.message));
                return (!is_told).then(|| Some(Verdict::true_because(reason, message)));
            }
            Finding::Unknown if reported_cause == Some(cause) => return None,
            Finding::Unknown | Finding::Same => {}
        }
    }
    claim.condition(DRIFTED).map(|_| None)
}

/// The pool's hash is worked out afresh, as its annotation trails its spec.
fn template(pool: &NodePool, claim: &NodeClaim) -> Finding {
    let annotation = |key| claim.annotations().get(key).map(String::as_str);
    match annotation(keys::POOL_HASH).filter(|_| annotation(keys::POOL_HASH_VERSION) == Some(POOL_HASH_VERSION)) {
        None => Finding::Unknown,
        Some(hash) if hash == pool.template_hash() => Finding::Same,
        Some(_) => Finding::Differs(TEMPLATE, "its pool's template has changed".into()),
    }
}

fn requirements(index: Option<&Index>, pool: &NodePool, claim: &NodeClaim) -> Finding {
    let [instance_type, zone, capacity_type] = [INSTANCE_TYPE, ZONE, CAPACITY_TYPE].map(|key| label(claim, key));
    let is_met = |requirement: &tenon_model::Requirement| {
        let key = labels::canonical(&requirement.key);
        let own = claim.labels().get(key).or_else(|| claim.labels().get(&*requirement.key));
        // Its type may have gained the label since, from a mutator or a newer catalog.
        let is_met_by_type = || {
            index.and_then(|index| index.bought(claim, instance_type, zone, capacity_type)).is_some_and(|choice| {
                requirement.admits(choice.instance_type.label(choice.offering(), key).map(|value| &**value))
            })
        };
        requirement.admits(own.map(String::as_str)) || own.is_none() && is_met_by_type()
    };
    let unmet = pool.spec.template.spec.requirements.iter().map(Requirement::to_model).find(|each| !is_met(each));
    unmet.map_or(Finding::Same, |unmet| Finding::Differs(REQUIREMENTS, format!("its pool now requires {unmet}")))
}

/// How long it is until the claim is first compared with the catalog.
pub(crate) fn too_young_for(claim: &NodeClaim, now: Timestamp) -> Option<Duration> {
    left_of_stamp(claim.metadata.creation_timestamp.as_ref(), UNLISTED_AFTER, now)
}

/// It goes by the provider's own list, so neither a mutator nor a stock-out makes a node drift.
pub(crate) fn catalog(index: &Index, claim: &NodeClaim, now: Timestamp) -> Finding {
    if claim.pool().is_none() || too_young_for(claim, now).is_some() {
        return Finding::Same;
    }
    let class = index.node_class(&claim.spec.node_class_ref);
    let Some(class) = class.filter(|class| class.not_ready.is_none() && !class.catalog.types().is_empty()) else {
        return Finding::Unknown;
    };
    let [name, zone, capacity_type] = [INSTANCE_TYPE, ZONE, CAPACITY_TYPE].map(|key| label(claim, key));
    let offers = |capacity_type| class.catalog.get(name).is_some_and(|own| own.offering(zone, capacity_type).is_some());
    // A machine may outlive its reservation, and is relabelled a little later.
    if offers(capacity_type) || capacity_type == RESERVED && offers(ON_DEMAND) {
        return Finding::Same;
    }
    Finding::Differs(UNLISTED, format!("its node class no longer offers {capacity_type} {name} in {zone}"))
}

#[cfg(test)]
mod tests;

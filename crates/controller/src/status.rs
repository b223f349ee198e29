//! The status of NodePools and NodeOverlays, and the gauges that go with it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use kube::ResourceExt;
use rustc_hash::FxHashMap;
use serde_json::json;
use tenon_api::conditions::{DRIFTED, NODE_CLASS_READY, NODE_REGISTRATION_HEALTHY, READY, VALIDATION_SUCCEEDED};
use tenon_api::{Conditioned, NODES, NodeClaim, NodeOverlay, NodePool, POOL_HASH_VERSION, Verdict, keys};
use tenon_model::resources::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS};
use tenon_model::{Quantity, Usage};

use crate::context::Context;
use crate::error::Result;
use crate::events::Subject;
use crate::metrics::resource_type;
use crate::objects::is_deleted;
use crate::queue::{Next, Worker};
use crate::state::State;

/// The least time between two writes to one pool.
const REST: Duration = Duration::from_secs(1);
const REMINDER: Duration = Duration::from_hours(1);

/// How each pool's latest few claims ended: `None` registered, and the others timed out for that reason.
#[derive(Default)]
pub(crate) struct Registrations(FxHashMap<String, VecDeque<Option<&'static str>>>);

impl Registrations {
    pub fn note(&mut self, pool: &str, failure: Option<&'static str>) {
        let latest = self.0.entry(pool.into()).or_default();
        latest.push_front(failure);
        latest.truncate(4);
    }

    /// `None` while there is too little to go on.
    fn verdict(&self, pool: &str) -> Option<Verdict> {
        let latest = self.0.get(pool)?;
        let failures: Vec<_> = latest.iter().flatten().collect();
        match failures[..] {
            [reason, _, ..] => {
                let message = format!("{} of the last {} claims got no node in time", failures.len(), latest.len());
                Some(Verdict::false_because(*reason, message))
            }
            _ => latest.contains(&None).then_some(Verdict::TRUE),
        }
    }
}

pub(crate) struct Status(pub Arc<Context>);

impl Worker for Status {
    async fn step(&mut self) -> Result<Next> {
        let context = &*self.0;
        let (pools, overlays, unstamped) = {
            let (state, now) = (&mut *context.state(), context.clock.now());
            let usage = usage(state);
            let served = |pool: &&Arc<NodePool>| {
                let class = &pool.spec.template.spec.node_class_ref;
                context.cloud.identity().serves(&class.group, &class.kind)
            };
            let pools: Vec<_> = state.index.node_pools().filter(served).cloned().collect();
            state.registrations.0.retain(|name, _| state.index.node_pool(name).is_some());
            publish_gauges(context, &pools, &usage);
            let pools =
                pools.into_iter().map(|pool| (judge_pool(state, &pool, usage.get(&pool.name_any()), now), pool));
            let pools: Vec<_> = pools.collect();
            let overlays = state.index.overlays().map(|overlay| (judge_overlay(state, overlay, now), overlay.clone()));
            let unstamped = state.index.claims().filter(|claim| !has_current_hash(&***claim)).cloned();
            (pools, overlays.collect::<Vec<_>>(), unstamped.collect::<Vec<_>>())
        };
        let idle = pools.iter().map(|(pool, _)| (Subject::of(pool), pool.idle_fields()));
        let idle = idle.chain(overlays.iter().map(|(overlay, _)| (Subject::of(overlay), overlay.idle_fields())));
        for (subject, faults) in idle.filter_map(|(subject, faults)| Some((subject, faults.into_result().err()?))) {
            context.events.publish(subject.warning("FieldHasNoEffect", faults.to_string()).muted_for(REMINDER));
        }
        let outcomes =
            tokio::join!(
                join_all(
                    pools.into_iter().map(async |(judged, pool)| write_pool(context, &pool, judged, &unstamped).await)
                ),
                join_all(overlays.into_iter().map(async |(judged, overlay)| {
                    context.edit_status(&*overlay, |overlay| *overlay = judged).await
                })),
            );
        outcomes.0.into_iter().chain(outcomes.1).collect::<Result<()>>()?;
        tokio::time::sleep(REST).await;
        Ok(Next::WhenWoken)
    }
}

/// What counts against each pool's limits.
fn usage(state: &mut State) -> FxHashMap<String, Usage> {
    let claims: Vec<_> = state.index.claims().filter(|claim| !is_deleted(&***claim)).cloned().collect();
    let mut usage: FxHashMap<String, Usage> = FxHashMap::default();
    for claim in claims.iter().filter(|claim| claim.provider_id().is_some()) {
        if let Some((pool, node)) = claim.pool().zip(state.index.node_model(&claim.name_any())) {
            usage.entry(pool.into()).or_default().add(&node.usage);
        }
    }
    usage
}

fn judge_pool(state: &mut State, pool: &NodePool, usage: Option<&Usage>, now: Timestamp) -> NodePool {
    let mut judged = pool.clone();
    let valid = state.index.validate_pool(pool);
    let valid = valid.map_or_else(
        |faults| Verdict::false_because("NodePoolValidationFailed", faults.to_string()),
        |()| Verdict::TRUE,
    );
    judged.set_condition(VALIDATION_SUCCEEDED, valid, now);

    let wanted = &pool.spec.template.spec.node_class_ref;
    let class = state.index.node_class(wanted);
    let class_ready = match class.map(|class| &class.not_ready) {
        None => {
            Verdict::false_because("NodeClassNotFound", format!("there is no {} named {}", wanted.kind, wanted.name))
        }
        Some(Some(why)) => Verdict::false_because(&*why.reason, &*why.message),
        Some(None) => Verdict::TRUE,
    };
    judged.set_condition(NODE_CLASS_READY, class_ready, now);

    let (status, class_generation) = (judged.status.get_or_insert_default(), class.map(|class| class.generation));
    let class_changed =
        std::mem::replace(&mut status.node_class_observed_generation, class_generation) != class_generation;
    let usage = usage.cloned().unwrap_or_default();
    status.nodes = usage.nodes as i64;
    status.resources.0 =
        [CPU, MEMORY, PODS, EPHEMERAL_STORAGE].map(|name| (name, Quantity::ZERO)).into_iter().collect();
    status.resources.0.add(&usage.capacity);
    status.resources.0.set(NODES, Quantity::from_units(status.nodes));

    let name = pool.name_any();
    let health = if class_changed || !pool.is_current(NODE_REGISTRATION_HEALTHY) {
        state.registrations.0.remove(&name);
        Some(Verdict::awaiting())
    } else {
        state.registrations.verdict(&name)
    };
    if let Some(health) = health {
        judged.set_condition(NODE_REGISTRATION_HEALTHY, health, now);
    }
    judged
}

fn judge_overlay(state: &State, overlay: &NodeOverlay, now: Timestamp) -> NodeOverlay {
    let verdict =
        match (state.index.validate_overlay(overlay), state.index.catalogs().conflicts().get(&*overlay.name_any())) {
            (Err(faults), _) => Verdict::false_because("RuntimeValidation", faults.to_string()),
            (Ok(()), Some(clash)) => Verdict::false_because("Conflict", &**clash),
            (Ok(()), None) => Verdict::TRUE,
        };
    let mut judged = overlay.clone();
    judged.set_condition(VALIDATION_SUCCEEDED, verdict, now);
    judged
}

async fn write_pool(context: &Context, pool: &NodePool, judged: NodePool, unstamped: &[Arc<NodeClaim>]) -> Result<()> {
    let pool = stamp_hash(context, pool, unstamped).await?;
    let ready = judged.condition(READY).filter(|ready| pool.condition(READY) != Some(ready)).cloned();
    context.edit_status(&pool, |pool| pool.status = judged.status).await?;
    if let Some(ready) = ready.filter(|ready| ready.status == "False") {
        tracing::warn!(pool = pool.name_any(), why = ready.message, "a NodePool is not Ready");
        context.events.publish(Subject::of(&pool).warning(READY, ready.message));
    }
    Ok(())
}

fn has_current_hash(object: &impl ResourceExt) -> bool {
    object.annotations().get(keys::POOL_HASH_VERSION).is_some_and(|version| version == POOL_HASH_VERSION)
}

/// Hashes of different versions cannot be compared, so on a new version the pool's claims are restamped before it is.
async fn stamp_hash(context: &Context, pool: &NodePool, unstamped: &[Arc<NodeClaim>]) -> Result<NodePool> {
    let hash = pool.template_hash();
    let stamp = |hash| json!({"metadata": {"annotations": {keys::POOL_HASH: hash, keys::POOL_HASH_VERSION: POOL_HASH_VERSION}}});
    let is_stamped = has_current_hash(pool);
    let outdated = |claim: &&Arc<NodeClaim>| {
        // Under a stamped pool, a claim with no version is one that a user made.
        let is_the_pools = !is_stamped || claim.annotations().contains_key(keys::POOL_HASH_VERSION);
        claim.pool() == pool.metadata.name.as_deref() && is_the_pools
    };
    for claim in unstamped.iter().filter(outdated) {
        let kept = claim.annotations().get(keys::POOL_HASH).filter(|_| claim.is_true(DRIFTED));
        context.patch(&**claim, stamp(kept.unwrap_or(&hash).clone())).await?;
    }
    if is_stamped && pool.annotations().get(keys::POOL_HASH) == Some(&hash) {
        return Ok(pool.clone());
    }
    context.patch(pool, stamp(hash)).await
}

fn publish_gauges(context: &Context, pools: &[Arc<NodePool>], usage: &FxHashMap<String, Usage>) {
    let metrics = &context.metrics;
    [&metrics.pool_limit, &metrics.pool_usage, &metrics.pool_hourly_cost].into_iter().for_each(|gauge| gauge.reset());
    for pool in pools {
        let name = pool.name_any();
        let usage = usage.get(&name).cloned().unwrap_or_default();
        metrics.pool_hourly_cost.with_label_values(&[&name]).set(usage.hourly_cost);
        // It begins at zero, so that `increase()` sees the first saving.
        metrics.savings.with_label_values(&[&name]);
        if !context.settings.cluster_metrics {
            continue;
        }
        for (gauge, amounts) in [(&metrics.pool_limit, &*pool.spec.limits), (&metrics.pool_usage, &usage.capacity)] {
            for (resource, amount) in amounts.iter() {
                gauge.with_label_values(&[&resource_type(resource), &name]).set(amount.as_f64());
            }
        }
        metrics.pool_usage.with_label_values(&[NODES, &name]).set(usage.nodes as f64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registration_is_unhealthy_while_two_of_the_last_four_claims_timed_out() {
        let mut registrations = Registrations::default();
        let mut healthy_after = |failure| {
            registrations.note("web", failure);
            registrations.verdict("web").map(|verdict| verdict == Verdict::TRUE)
        };
        let failed = Some("RegistrationFailed");
        let verdicts = [failed, failed, None, None, None].map(&mut healthy_after);
        assert_eq!(verdicts, [None, Some(false), Some(false), Some(false), Some(true)]);
    }
}

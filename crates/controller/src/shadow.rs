//! Beside another autoscaler: what its fleet costs, and what the fleet would cost after Tenon's moves.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use tenon_api::conditions::DRIFTED;
use tenon_api::{Conditioned, NodeClaim};
use tenon_model::disruption::Outlook;
use tenon_model::{NodeState, Snapshot, Text};
use tokio::time::Instant;

use crate::context::Context;
use crate::drift;
use crate::error::Result;
use crate::index::Activity;
use crate::queue::{Next, Worker, joined};

const PERIOD: Duration = Duration::from_secs(10);
/// The least rest after a search, as a multiple of its time.
const REST: u32 = 50;
/// A review may call the cloud.
const REVIEW_PERIOD: Duration = Duration::from_mins(5);

pub(crate) struct Shadow {
    context: Arc<Context>,
    /// The claims that have drifted from their classes, and when to look again.
    reviewed: (BTreeSet<String>, Instant),
    told: Option<String>,
}

/// By the hour.
#[derive(Clone, Copy, Default)]
struct Costs {
    current: f64,
    tenon: f64,
}

impl Worker for Shadow {
    async fn step(&mut self) -> Result<Next> {
        let (context, began) = (&*self.context.clone(), Instant::now());
        let (snapshot, survey) = {
            let (index, now) = (&mut context.state().index, context.clock.now());
            let (snapshot, claims) = index.seated_snapshot(now);
            let activity = Activity { spot_to_spot: context.settings.spot_to_spot, ..Activity::default() };
            let survey = index.survey(&snapshot, &claims, &activity, now).survey;
            (snapshot, survey)
        };
        let search = move || (tenon_planner::outlook(&snapshot, &survey), snapshot);
        let (outlook, snapshot) = joined(self.context.clock.compute(search).await);
        let (rest, drifted) = (began.elapsed() * REST, self.drifted().await);

        let (metrics, mut all) = (&context.metrics, Costs::default());
        metrics.shadow_hourly_cost.reset();
        for (pool, Costs { current, tenon }) in costs(&snapshot, &outlook) {
            metrics.shadow_hourly_cost.with_label_values(&[pool, "current"]).set(current);
            metrics.shadow_hourly_cost.with_label_values(&[pool, "tenon"]).set(tenon);
            all = Costs { current: all.current + current, tenon: all.tenon + tenon };
        }
        metrics.shadow_drifted_nodes.set(drifted as i64);
        let verdict = format!("the fleet costs ${:.4}/h, and Tenon's would cost ${:.4}/h", all.current, all.tenon);
        if self.told.replace(verdict.clone()).as_ref() != Some(&verdict) {
            let evictions: usize = outlook.moves.iter().map(|each| each.eviction_count()).sum();
            tracing::info!(moves = outlook.moves.len(), evictions, drifted, "{verdict}");
        }
        Ok(Next::After(PERIOD.max(rest)))
    }
}

impl Shadow {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, reviewed: (BTreeSet::new(), Instant::now()), told: None }
    }

    /// How many claims Tenon would call drifted that the other autoscaler does not.
    async fn drifted(&mut self) -> usize {
        let context = &*self.context;
        let is_settled = |claim: &&Arc<NodeClaim>| claim.provider_id().is_some() && !claim.is_true(DRIFTED);
        let claims: Vec<_> = context.state().index.claims().filter(is_settled).cloned().collect();
        if self.reviewed.1 <= Instant::now()
            && let Ok(mut reviews) = context.cloud.review(&claims).await
        {
            reviews.retain(|_, review| review.drift.is_some());
            self.reviewed = (reviews.into_keys().collect(), Instant::now() + REVIEW_PERIOD);
        }
        let (index, now) = (&context.state().index, context.clock.now());
        let differs = |claim: &&Arc<NodeClaim>| {
            self.reviewed.0.contains(&claim.name_any()) || drift::rejudged(index, claim, now).is_some()
        };
        claims.iter().filter(differs).count()
    }
}

fn costs<'a>(snapshot: &'a Snapshot, outlook: &'a Outlook) -> BTreeMap<&'a str, Costs> {
    let mut costs = BTreeMap::<&str, Costs>::new();
    let going: BTreeSet<_> = outlook.moves.iter().flat_map(|each| &each.sources).collect();
    for (at, node) in snapshot.nodes.iter().enumerate().filter(|(_, node)| node.state != NodeState::Leaving) {
        let Some(costs) = node.pool.as_ref().map(|pool: &Text| costs.entry(pool).or_default()) else { continue };
        costs.current += node.usage.hourly_cost;
        costs.tenon += if going.contains(&at) { 0.0 } else { node.usage.hourly_cost };
    }
    for launch in outlook.moves.iter().flat_map(|each| &each.launches) {
        costs.entry(&launch.pool).or_default().tenon += launch.choice.offering().price;
    }
    costs
}

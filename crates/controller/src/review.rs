//! Writing what the provider finds when it compares machines with their classes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use serde_json::json;
use tenon_api::conditions::{DRIFTED, LAUNCHED};
use tenon_api::{Conditioned, NodeClaim, Verdict};
use tenon_cloud::Review;
use tenon_model::labels::{CAPACITY_TYPE, INSTANCE_TYPE, ZONE};

use crate::context::Context;
use crate::error::Result;
use crate::interrupt::heed;
use crate::objects::{is_deleted, label};
use crate::provision::price_annotations;
use crate::queue::{Next, Worker};

const PERIOD: Duration = Duration::from_mins(1);
/// A takeover restamps every claim, which must leave most of the request rate to launches.
const WRITES_AT_ONCE: usize = 2;
/// Reasons that are not a provider's to withdraw.
const POOL_DRIFT: [&str; 3] = ["NodePoolDrifted", "RequirementsDrifted", "InstanceTypeNotFound"];

pub(crate) struct Reviewer(pub Arc<Context>);

impl Worker for Reviewer {
    async fn step(&mut self) -> Result<Next> {
        let context = &*self.0;
        let is_serving = |claim: &&Arc<NodeClaim>| claim.is_true(LAUNCHED) && !is_deleted(&***claim);
        let claims: Vec<_> = context.state().index.claims().filter(is_serving).cloned().collect();
        context.metrics.types.describe(&context.state().index, &context.cloud.sold_out().borrow());
        let reviews = context.cloud.review(&claims).await?;
        let writes: Vec<_> = reviews.iter().map(|(name, review)| write(context, name, review)).collect();
        let outcomes: Vec<_> = stream::iter(writes).buffer_unordered(WRITES_AT_ONCE).collect().await;
        outcomes.into_iter().collect::<Result<()>>()?;
        Ok(Next::After(PERIOD))
    }
}

async fn write(context: &Context, name: &str, review: &Review) -> Result<()> {
    if let Some(notice) = &review.notice {
        return heed(context, notice).await.map(drop);
    }
    let Some(mut claim) = context.state().index.claim(name).cloned() else { return Ok(()) };
    let mut annotations = BTreeMap::new();
    if !review.labels.is_empty() {
        annotations = repriced(context, &claim, review);
        // The Node goes first, since the provider judges by the claim whether anything is left to do.
        let node = context.state().node_of(&claim).cloned();
        if let Some(node) = node {
            context.patch(&*node, json!({"metadata": {"labels": review.labels, "annotations": annotations}})).await?;
        }
    }
    annotations.extend(review.annotations.iter().map(|(key, value)| (&**key, Some(value.to_string()))));
    if !review.labels.is_empty() || !annotations.is_empty() {
        let patch = json!({"metadata": {"labels": review.labels, "annotations": annotations}});
        claim = context.patch(&*claim, patch).await?.into();
    }
    let reported = claim.condition(DRIFTED).map(|condition| &*condition.reason);
    if reported == review.drift || reported.is_some_and(|reason| POOL_DRIFT.contains(&reason)) {
        return Ok(());
    }
    let now = context.clock.now();
    let report = |claim: &mut NodeClaim| {
        _ = match review.drift {
            Some(reason) => {
                let verdict = Verdict::true_because(reason, "its node class would now launch a different machine");
                claim.set_condition(DRIFTED, verdict, now)
            }
            None => claim.clear_condition(DRIFTED, now),
        }
    };
    context.edit_status(&*claim, report).await
}

/// The price annotations of a machine that is now paid for in another way.
fn repriced<'a>(context: &Context, claim: &NodeClaim, review: &Review) -> BTreeMap<&'a str, Option<String>> {
    let Some(Some(capacity_type)) = review.labels.get(CAPACITY_TYPE) else { return BTreeMap::new() };
    let index = &context.state().index;
    let choice = index.bought(claim, label(claim, INSTANCE_TYPE), label(claim, ZONE), capacity_type);
    let Some(choice) = choice else { return BTreeMap::new() };
    let overlaid = index.catalogs().overlaid(claim.pool().unwrap_or_default(), &choice);
    price_annotations(&choice, overlaid)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{NOW, claim};
    use crate::script::Script;

    #[tokio::test]
    async fn drift_is_written_only_when_it_changes_and_a_pools_drift_is_left_alone() {
        for (reported, found, writes) in [
            (None, None, false),
            (None, Some("AMIDrift"), true),
            (Some("AMIDrift"), Some("AMIDrift"), false),
            (Some("AMIDrift"), None, true),
            (Some("NodePoolDrifted"), None, false),
        ] {
            let mut claim = claim(&[LAUNCHED]);
            if let Some(reason) = reported {
                claim.set_condition(DRIFTED, Verdict::true_because(reason, ""), NOW);
            }
            let patch = ("PATCH /apis/karpenter.sh/v1/nodeclaims/web-x/status", 200, json!(claim));
            let script = Script::new(writes.then_some(patch));
            script.context.observe(claim);
            write(&script.context, "web-x", &Review { drift: found, ..Review::default() }).await.unwrap();
            script.assert_played();
        }
    }
}

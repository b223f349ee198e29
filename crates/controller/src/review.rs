//! Taking in what the provider finds when it compares machines with their classes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use serde_json::json;
use tenon_api::conditions::LAUNCHED;
use tenon_api::{Conditioned, NodeClaim};
use tenon_cloud::Review;
use tenon_model::Text;
use tenon_model::labels::{CAPACITY_TYPE, INSTANCE_TYPE, ZONE};

use crate::context::Context;
use crate::drift::Finding;
use crate::error::Result;
use crate::interrupt::heed;
use crate::objects::{is_deleted, label};
use crate::provision::price_annotations;
use crate::queue::{Next, Worker};
use crate::state::State;

const PERIOD: Duration = Duration::from_mins(1);
/// A takeover restamps every claim, which must leave most of the request rate to launches.
const WRITES_AT_ONCE: usize = 2;

pub(crate) struct Reviewer(pub Arc<Context>);

impl Worker for Reviewer {
    async fn step(&mut self) -> Result<Next> {
        let context = &*self.0;
        let is_serving = |claim: &&Arc<NodeClaim>| claim.is_true(LAUNCHED) && !is_deleted(&***claim);
        let claims: Vec<_> = context.state().index.claims().filter(is_serving).cloned().collect();
        context.metrics.types.describe(&context.state().index, &context.cloud.sold_out().borrow());
        let reviews = context.cloud.review(&claims).await?;
        note_drift(&mut context.state(), &reviews);
        let needs_writing =
            |review: &Review| review.notice.is_some() || !review.labels.is_empty() || !review.annotations.is_empty();
        let writes: Vec<_> = reviews
            .iter()
            .filter(|(_, review)| needs_writing(review))
            .map(|(name, review)| write(context, name, review))
            .collect();
        let outcomes: Vec<_> = stream::iter(writes).buffer_unordered(WRITES_AT_ONCE).collect().await;
        outcomes.into_iter().collect::<Result<()>>()?;
        Ok(Next::After(PERIOD))
    }
}

async fn write(context: &Context, name: &str, review: &Review) -> Result<()> {
    if let Some(notice) = &review.notice {
        return heed(context, notice).await.map(drop);
    }
    let Some(claim) = context.state().index.claim(name).cloned() else { return Ok(()) };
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
    context.patch(&*claim, json!({"metadata": {"labels": review.labels, "annotations": annotations}})).await.map(drop)
}

/// Upkeep writes the condition, as the pool's reasons come before the provider's.
fn note_drift(state: &mut State, reviews: &BTreeMap<String, Review>) {
    let finding = |review: &Review| {
        let message = "its node class would now launch a different machine";
        review.drift.map_or(Finding::Same, |reason| Finding::Differs(reason, message.into()))
    };
    let earlier = std::mem::take(&mut state.class_drift);
    for (name, review) in reviews {
        let (name, finding) = (Text::from(&**name), finding(review));
        if earlier.get(&name) != Some(&finding) {
            state.revisit(&name, Duration::ZERO);
        }
        state.class_drift.insert(name, finding);
    }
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

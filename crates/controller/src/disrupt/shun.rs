//! The soft taint on nodes that are to go later. The scheduler favours the emptiest nodes, and those are the next to
//! go, so without it most evicted pods would be evicted again.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;
use tenon_api::{keys, slim};
use tenon_model::disruption::Outlook;

use super::a_few_at_once;
use super::search::View;
use crate::context::Context;
use crate::objects::{NEXT, is_deleted, spec_marked};

pub(super) async fn update(context: &Context, view: &View, outlook: &Outlook) {
    let survey = &view.surveyed.survey;
    // A search that left some candidates out for now says nothing of them.
    let unjudged = |node: &&usize| view.deferred.contains(node) && !view.only_observes(**node);
    let wanted: BTreeSet<usize> =
        outlook.shunned.iter().chain(survey.shunned.iter().filter(unjudged)).copied().collect();
    let changes = wanted.symmetric_difference(&survey.shunned).filter_map(|&node| {
        Some((context.state().index.node(&view.snapshot.nodes[node].name)?.clone(), wanted.contains(&node)))
    });
    write(context, changes.collect()).await;
}

pub(super) async fn lift_all(context: &Context) {
    let nodes = context.state().index.nodes().map(|node| (node.clone(), false)).collect();
    write(context, nodes).await;
}

async fn write(context: &Context, mut changes: Vec<(Arc<slim::Node>, bool)>) {
    // A node that is being drained is not worth a write.
    changes.retain(|(node, shunned)| {
        !is_deleted(&**node) && !node.has_taint(keys::DISRUPTED_TAINT) && node.has_taint(keys::NEXT_TAINT) != *shunned
    });
    let writes = changes
        .iter()
        .map(|(node, shunned)| context.patch(&**node, json!({"spec": spec_marked(node, NEXT, *shunned)})));
    let failures = a_few_at_once(writes.collect()).await.into_iter().filter_map(Result::err);
    if let Some(error) = failures.into_iter().find(|error| !error.is_stale()) {
        tracing::warn!(%error, "could not change a node's soft taint");
    }
}

//! Garbage collection, both ways: claims whose machine has gone, and machines that no claim wants.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use kube::ResourceExt;
use rustc_hash::FxHashSet;
use tenon_api::conditions::REGISTERED;
use tenon_api::{Conditioned, NodeClaim};
use tenon_cloud::Machine;

use crate::clock::left;
use crate::context::Context;
use crate::error::{Result, found};
use crate::objects::{is_deleted, is_guarded};
use crate::queue::{Next, Worker};
use crate::requests::claim_path;

const PERIOD: Duration = Duration::from_secs(120);
/// A younger machine is left for the next round, in case the cloud's list is ahead of what else it tells.
const GRACE: Duration = Duration::from_secs(30);

pub(crate) struct Collector(pub Arc<Context>);

impl Worker for Collector {
    async fn step(&mut self) -> Result<Next> {
        let context = &*self.0;
        // Taken before the list, which may not show a machine that is launched while it is being made.
        let mut claims: Vec<_> =
            context.state().index.claims().filter(|claim| claim.is_true(REGISTERED)).cloned().collect();
        let mut machines = context.cloud.list().await?;
        let listed: FxHashSet<_> = machines.iter().map(|machine| machine.provider_id.clone()).collect();
        let (now, mut wait) = (context.clock.now(), PERIOD);
        {
            let state = context.state();
            claims.retain(|claim| {
                !is_deleted(&**claim)
                    && claim.provider_id().is_some_and(|id| !listed.contains(id))
                    && !state.node_of(claim).is_some_and(|node| node.is_ready())
            });
            machines.retain(|machine| state.index.claim_by_provider_id(&machine.provider_id).is_none());
        }
        machines.retain(|machine| left(machine.created, GRACE, now).inspect(|left| wait = wait.min(*left)).is_none());
        let outcomes = tokio::join!(
            join_all(claims.iter().map(|claim| context.delete_claim(claim, "garbage_collected"))),
            join_all(machines.iter().map(|machine| end_if_orphan(context, machine))),
        );
        outcomes.0.into_iter().chain(outcomes.1).collect::<Result<()>>()?;
        Ok(Next::After(wait))
    }
}

async fn end_if_orphan(context: &Context, machine: &Machine) -> Result<()> {
    let claim: Option<NodeClaim> = match &machine.claim {
        Some(name) => found(context.api.get(&claim_path(name)).await)?,
        None if machine.anonymous => None,
        None => return Ok(()),
    };
    if claim.is_some_and(|claim| claim.provider_id().is_none_or(|id| id == machine.provider_id)) {
        return Ok(());
    }
    let node = context.state().index.node_by_provider_id(&machine.provider_id).cloned();
    tracing::warn!(
        provider_id = machine.provider_id,
        node = node.as_deref().map(ResourceExt::name_any),
        "ending an orphan"
    );
    // The finalizer has its node drained first.
    if !node.as_deref().is_some_and(is_guarded) {
        context.cloud.delete(&machine.provider_id).await?;
    }
    if let Some(node) = node.filter(|node| !is_deleted(&**node)) {
        context.delete(&*node).await?;
    }
    Ok(())
}

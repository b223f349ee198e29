//! The loops that only a leader runs.

use std::sync::Arc;
use std::time::Duration;

use tenon_api::NodeClaim;
use tenon_api::slim::Guarded;
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;

use crate::buffers::BufferStatus;
use crate::collect::Collector;
use crate::context::Context;
use crate::disrupt::{self, Carrier, Search};
use crate::interrupt::listen;
use crate::leadership::Role;
use crate::lifecycle::{Key, Lifecycle};
use crate::metrics;
use crate::provision::Provisioner;
use crate::published::Publisher;
use crate::queue::{Worker, joined, repeat, serve};
use crate::repair::Repair;
use crate::review::Reviewer;
use crate::state::Alarms;
use crate::status::Status;
use crate::steer::{self, Steering};
use crate::upkeep::Upkeep;
use crate::watch::collection;

/// Within the 30 seconds that a pod is given by default.
const SHUTDOWN: Duration = Duration::from_secs(20);
const RETRY: Duration = Duration::from_secs(1);

/// Acts until `stop`, and then undoes its holds, nominations and moves.
pub(crate) async fn lead(
    context: &Arc<Context>,
    mut random: fastrand::Rng,
    woken: mpsc::UnboundedReceiver<Key>,
    stop: impl Future<Output = ()>,
) {
    let mut loops = JoinSet::new();
    let act = async {
        let ((), publisher) = tokio::join!(biased; catch_up(context), Publisher::resume(context.clone()));
        context.state().note_takeover();
        context.state().take_up_work();
        metrics::lead(context);
        let (shared, search) = (context.clone(), Search::new(context.clone(), random.fork()));
        loops.spawn(serve(woken, move |key| Lifecycle::new(shared.clone(), key.clone())));
        loops.spawn(keep(context, Provisioner::new(context.clone(), random), "provisioning", |on| &on.provision));
        loops.spawn(keep(context, Steering::new(context.clone()), "steering", |on| &on.steer));
        loops.spawn(keep(context, search, "disruption", |on| &on.disruption));
        loops.spawn(keep(context, Carrier::new(context.clone()), "moves", |on| &on.moves));
        loops.spawn(keep(context, Status(context.clone()), "status", |on| &on.status));
        loops.spawn(keep(context, BufferStatus(context.clone()), "buffers", |on| &on.buffers));
        loops.spawn(keep(context, Reviewer(context.clone()), "review", |on| &on.review));
        loops.spawn(keep(context, Upkeep(context.clone()), "upkeep", |on| &on.upkeep));
        if context.settings.node_repair {
            loops.spawn(keep(context, Repair(context.clone()), "repair", |on| &on.repair));
        }
        let shared = context.clone();
        loops.spawn(async move { listen(&shared).await });
        let collector = Collector(context.clone());
        loops.spawn(async { repeat(collector, "garbage collection", &Notify::new()).await });
        loops.spawn(async { repeat(publisher, "publishing", &Notify::new()).await });
        loops.join_next().await
    };
    // No loop ends but by a panic.
    tokio::select! {
        biased;
        () = stop => {}
        Some(ended) = act => joined(ended),
    }
    let acted = !loops.is_empty();
    loops.shutdown().await;
    let undo = async { tokio::join!(steer::let_go(context), disrupt::let_go(context)) };
    if acted && tokio::time::timeout(SHUTDOWN, undo).await.is_err() {
        tracing::error!("ran out of time to undo holds, nominations and moves; the next leader will do it");
    }
}

/// The watch may not show the last leader's latest claims yet, and their pods would be bought for again.
async fn catch_up(context: &Context) {
    let observe = |Guarded::<NodeClaim>(claim)| {
        claim.into_iter().for_each(|claim| context.observe(claim));
        kube::Result::<()>::Ok(())
    };
    while matches!(context.settings.role, Role::Candidate(_))
        && let Err(error) = collection::<NodeClaim>(context).list(None, observe).await
    {
        tracing::warn!(%error, "could not read the claims afresh");
        tokio::time::sleep(RETRY).await;
    }
}

fn keep<W: Worker>(
    context: &Context,
    worker: W,
    name: &'static str,
    alarm: fn(&Alarms) -> &Notify,
) -> impl Future<Output = ()> + use<W> {
    let alarms = context.alarms.clone();
    async move { repeat(worker, name, alarm(&alarms)).await }
}

//! Starting and stopping the loops.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use tenon_api::{NodeClaim, NodeOverlay, NodePool, slim};
use tenon_cloud::{Cloud, DisruptionMode};
use tokio::sync::{Notify, mpsc, watch};
use tokio::task::JoinSet;

use crate::clock::Clock;
use crate::collect::Collector;
use crate::context::{Context, Settings};
use crate::disrupt::{self, Carrier, Search};
use crate::events::Events;
use crate::index::{self, Index};
use crate::interrupt::listen;
use crate::lifecycle::{Key, Lifecycle};
use crate::metrics::Metrics;
use crate::observe::{offer_changed, template_changed};
use crate::provision::{Deployment, Provisioner, ReplicaSet};
use crate::published::Publisher;
use crate::queue::{Worker, joined, repeat, serve};
use crate::repair::Repair;
use crate::requests::Requests;
use crate::review::Reviewer;
use crate::state::{Alarms, State};
use crate::status::Status;
use crate::steer::{Steered, Steering, let_go};
use crate::upkeep::Upkeep;
use crate::watch::{Watched, follow};

/// Within the 30 seconds that a pod is given by default.
const SHUTDOWN: Duration = Duration::from_secs(20);

/// Everything that the loops take from outside.
pub struct Parts {
    pub client: kube::Client,
    pub cloud: Cloud,
    pub clock: Clock,
    pub random: fastrand::Rng,
    pub metrics: Metrics,
    pub settings: Settings,
}

pub struct Controller {
    pub(crate) context: Arc<Context>,
    random: fastrand::Rng,
    woken: mpsc::UnboundedReceiver<Key>,
    /// The watches, and what else runs from the start to the very end.
    background: Vec<BoxFuture<'static, ()>>,
}

impl Controller {
    pub fn new(Parts { client, cloud, clock, random, metrics, settings }: Parts) -> Self {
        let (lifecycle, woken) = mpsc::unbounded_channel();
        let [provision, steer, disruption, moves, status, review, upkeep, repair] =
            std::array::from_fn(|_| Notify::new());
        let alarms =
            Arc::new(Alarms { lifecycle, provision, steer, disruption, moves, status, review, upkeep, repair });
        let (config, identities) = (settings.config.clone(), vec![cloud.identity()]);
        let index = Index::new(index::Settings { config, policy: settings.policy, identities, offline: false });
        let state =
            Mutex::new(State::new(index, alarms.clone(), clock.clone(), Steered::new(metrics.steered_pods.clone())));
        let api = Requests(client);
        let (events, writer) = Events::new(api.clone(), clock.clone());
        let unsynced = watch::Sender::new(vec![cloud.identity().class_kind]);
        let context = Arc::new(Context { api, cloud, clock, events, metrics, settings, alarms, unsynced, state });

        let background = vec![writer.boxed(), follow_cloud(context.clone()).boxed()];
        let mut controller = Self { context, random, woken, background };
        controller.watch::<NodePool>("NodePool");
        controller.watch::<NodeClaim>("NodeClaim");
        if controller.context.settings.overlays {
            controller.watch::<NodeOverlay>("NodeOverlay");
        }
        controller.watch::<slim::Node>("Node");
        controller.watch::<slim::Pod>("Pod");
        controller.watch::<slim::DaemonSet>("DaemonSet");
        controller.watch::<slim::Namespace>("Namespace");
        controller.watch::<slim::PersistentVolumeClaim>("PersistentVolumeClaim");
        controller.watch::<slim::PersistentVolume>("PersistentVolume");
        controller.watch::<slim::StorageClass>("StorageClass");
        controller.watch::<slim::CsiNode>("CSINode");
        controller.watch::<slim::RuntimeClass>("RuntimeClass");
        controller.watch::<slim::VolumeAttachment>("VolumeAttachment");
        controller.watch::<PodDisruptionBudget>("PodDisruptionBudget");
        controller.watch::<Deployment>("Deployment");
        controller.watch::<ReplicaSet>("ReplicaSet");
        controller
    }

    /// The kinds whose first list has not arrived. Nothing acts until there are none.
    pub fn unsynced(&self) -> watch::Receiver<Vec<&'static str>> {
        self.context.unsynced.subscribe()
    }

    /// Sets `disruption` for the pools that do not set their own.
    pub fn disruption_switch(&self) -> impl Fn(DisruptionMode) + Send + use<> {
        let context = self.context.clone();
        move |mode| {
            let state = &mut context.state();
            if state.index.switch_disruption(mode) {
                tracing::info!(?mode, "switched disruption");
                state.stir();
            }
        }
    }

    /// Runs until `stop`, and then undoes its holds, nominations and moves.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        let mut unsynced = self.unsynced();
        let Self { context, mut random, woken, background } = self;
        let mut background: JoinSet<()> = background.into_iter().collect();
        let mut loops = JoinSet::new();
        let act = async {
            unsynced.wait_for(Vec::is_empty).await.ok();
            let publisher = Publisher::resume(context.clone()).await;
            context.metrics.synced.set(1);
            tracing::info!("synced");
            let (shared, search) = (context.clone(), Search::new(context.clone(), random.fork()));
            loops.spawn(serve(woken, move |key| Lifecycle::new(shared.clone(), key.clone())));
            loops.spawn(keep(&context, Provisioner::new(context.clone(), random), "provisioning", |on| &on.provision));
            loops.spawn(keep(&context, Steering::new(context.clone()), "steering", |on| &on.steer));
            loops.spawn(keep(&context, search, "disruption", |on| &on.disruption));
            loops.spawn(keep(&context, Carrier::new(context.clone()), "moves", |on| &on.moves));
            loops.spawn(keep(&context, Status(context.clone()), "status", |on| &on.status));
            loops.spawn(keep(&context, Reviewer(context.clone()), "review", |on| &on.review));
            loops.spawn(keep(&context, Upkeep(context.clone()), "upkeep", |on| &on.upkeep));
            if context.settings.node_repair {
                loops.spawn(keep(&context, Repair(context.clone()), "repair", |on| &on.repair));
            }
            let shared = context.clone();
            loops.spawn(async move { listen(&shared).await });
            let collector = Collector(context.clone());
            loops.spawn(async { repeat(collector, "garbage collection", &Notify::new()).await });
            loops.spawn(async { repeat(publisher, "publishing", &Notify::new()).await });
            loops.join_next().await
        };
        // No task ends but by a panic.
        tokio::select! {
            () = stop => {}
            Some(ended) = act => joined(ended),
            Some(ended) = background.join_next() => joined(ended),
        }
        tracing::info!("stopping");
        let acted = !loops.is_empty();
        loops.shutdown().await;
        let undo = async { tokio::join!(let_go(&context), disrupt::let_go(&context)) };
        if acted && tokio::time::timeout(SHUTDOWN, undo).await.is_err() {
            tracing::error!("ran out of time to undo holds, nominations and moves; the next start will do it");
        }
    }

    fn watch<K: Watched>(&mut self, kind: &'static str) {
        let context = self.context.clone();
        context.unsynced.send_modify(|kinds| kinds.push(kind));
        self.background.push(async move { follow::<K>(&context, kind).await }.boxed());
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

/// Feeds the index with the cloud's node classes and stock-outs.
async fn follow_cloud(context: Arc<Context>) {
    let (cloud, identity) = (&context.cloud, context.cloud.identity());
    let (mut classes, mut sold_out) = (cloud.classes(), cloud.sold_out());
    let follow_classes = async {
        loop {
            if let Some(classes) = classes.borrow_and_update().clone() {
                let state = &mut context.state();
                let change = state.index.set_node_classes(identity, classes);
                template_changed(state, &change);
                state.alarms.review.notify_one();
                context.mark_synced(identity.class_kind);
            }
            if classes.changed().await.is_err() {
                return;
            }
        }
    };
    let follow_sold_out = async {
        while sold_out.changed().await.is_ok() {
            let offerings = sold_out.borrow_and_update().clone();
            let state = &mut context.state();
            let change = state.index.set_sold_out(offerings);
            offer_changed(state, &change);
        }
    };
    tokio::join!(cloud.run(), follow_classes, follow_sold_out);
}

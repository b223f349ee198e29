//! Starting the watches, waiting for the lead, and stopping.

use std::pin::pin;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::{self, BoxFuture, OptionFuture};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use tenon_api::buffer::CapacityBuffer;
use tenon_api::{NodeClaim, NodeOverlay, NodePool, slim};
use tenon_cloud::{Cloud, DisruptionMode};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::task::JoinSet;

use crate::buffers::{BUFFERS, TEMPLATES, follow_templates};
use crate::clock::Clock;
use crate::context::{Context, Settings};
use crate::events::Events;
use crate::index::{self, Index};
use crate::lead::lead;
use crate::leadership::{Candidate, Deposed, Role};
use crate::lifecycle::Key;
use crate::metrics::{Metrics, Scraper};
use crate::observe::{offer_changed, template_changed};
use crate::provision::{Deployment, ReplicaSet};
use crate::queue::{joined, repeat};
use crate::requests::Requests;
use crate::shadow::Shadow;
use crate::state::{Alarms, State};
use crate::steer::Steered;
use crate::watch::{Watched, follow};

const LEASE: &str = "Lease";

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
        let alarms = Arc::new(Alarms::default());
        let (config, identities) = (settings.config.clone(), vec![cloud.identity()]);
        let index = Index::new(index::Settings {
            config,
            policy: settings.policy,
            gates: settings.gates,
            identities,
            offline: false,
        });
        let steered = Steered::new(metrics.steered_pods.clone());
        let state = Mutex::new(State::new(index, alarms.clone(), lifecycle, clock.clone(), steered));
        let api = Requests(client);
        let (events, writer) = Events::new(api.clone(), clock.clone());
        let lease = matches!(settings.role, Role::Candidate(_)).then_some(LEASE);
        let unsynced = watch::Sender::new(lease.into_iter().chain([cloud.identity().class_kind]).collect());
        let context = Arc::new(Context { api, cloud, clock, events, metrics, settings, alarms, unsynced, state });

        let background = vec![writer.boxed(), follow_cloud(context.clone()).boxed()];
        let mut controller = Self { context, random, woken, background };
        controller.watch::<NodePool>("NodePool");
        controller.watch::<NodeClaim>("NodeClaim");
        if controller.context.settings.overlays {
            controller.watch::<NodeOverlay>("NodeOverlay");
        }
        if controller.context.settings.gates.capacity_buffer {
            controller.watch::<CapacityBuffer>(BUFFERS);
            controller.context.unsynced.send_modify(|kinds| kinds.push(TEMPLATES));
            controller.background.push(follow_templates(controller.context.clone()).boxed());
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
        controller.watch::<slim::Reservation>("Reservation");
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

    /// What answers `/metrics`, with the series of `registry` among its own.
    pub fn scraper(&self, registry: prometheus::Registry) -> Scraper {
        Scraper::new(self.context.clone(), registry)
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

    /// Runs until `stop`, and then undoes its holds, nominations and moves. A leader that is deposed should exit.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<(), Deposed> {
        let Self { context, mut random, woken, background } = self;
        context.state().standing_by = true;
        let mut background: JoinSet<()> = background.into_iter().collect();
        let candidate = stand(&context, &mut random, &mut background);
        // No task ends but by a panic.
        let stop = async {
            tokio::select! {
                biased;
                () = stop => tracing::info!("stopping"),
                Some(ended) = background.join_next() => joined(ended),
            }
        };
        let (mut stop, mut unsynced) = (pin!(stop), context.unsynced.subscribe());
        let wait_for_turn = async {
            unsynced.wait_for(Vec::is_empty).await.ok();
            context.state().synced = true;
            context.metrics.synced.set(1);
            tracing::info!("synced");
            if matches!(context.settings.role, Role::Shadow) {
                repeat(Shadow::new(context.clone()), "shadow", &Notify::new()).await;
            }
            OptionFuture::from(candidate.as_deref().map(Candidate::campaign)).await
        };
        let term = tokio::select! {
            biased;
            () = &mut stop => {
                // It may have been stopped just as it took the Lease.
                OptionFuture::from(candidate.as_deref().map(Candidate::resign)).await;
                return Ok(());
            }
            term = wait_for_turn => term,
        };
        let Some((candidate, term)) = candidate.zip(term) else {
            lead(&context, random, woken, stop).await;
            return Ok(());
        };
        context.metrics.leading.with_label_values(&[&candidate.leases.name]).set(1);
        let leading =
            |gave_way: oneshot::Receiver<()>| lead(&context, random, woken, future::select(stop, gave_way).map(drop));
        candidate.preside(term, leading).await
    }

    fn watch<K: Watched>(&mut self, kind: &'static str) {
        let context = self.context.clone();
        context.unsynced.send_modify(|kinds| kinds.push(kind));
        self.background.push(async move { follow::<K>(&context, kind).await }.boxed());
    }
}

/// Enters the election, if there is one.
fn stand(context: &Arc<Context>, random: &mut fastrand::Rng, background: &mut JoinSet<()>) -> Option<Arc<Candidate>> {
    let Role::Candidate(election) = &context.settings.role else { return None };
    let (api, clock, mandate) = (context.api.clone(), context.clock.clone(), context.cloud.mandate().clone());
    let candidate = Arc::new(Candidate::new(election, context.namespace(), api, clock, mandate, random));
    context.metrics.leading.with_label_values(&[&election.lease]).set(0);
    let (context, watching) = (context.clone(), candidate.clone());
    background.spawn(async move { watching.leases.follow(|| context.mark_synced(LEASE)).await });
    Some(candidate)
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

//! What the loops share: the index, and the little that is not written in the cluster.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use rustc_hash::{FxHashMap, FxHashSet};
use tenon_api::{NodeClaim, slim};
use tenon_model::{Pod, PodId, Text};
use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;

use crate::clock::Clock;
use crate::disrupt::Disruptions;
use crate::drift::Finding;
use crate::index::{Index, PodRecord};
use crate::lifecycle::Key;
use crate::metrics::History;
use crate::objects::{is_deleted, made_by_another};
use crate::provision::{Batch, Due, Trials};
use crate::published::LaunchFailure;
use crate::status::Registrations;
use crate::steer::Steered;
use crate::upkeep::Agenda;

/// One for each loop.
#[derive(Default)]
pub(crate) struct Alarms {
    pub provision: Notify,
    pub steer: Notify,
    pub disruption: Notify,
    pub moves: Notify,
    pub status: Notify,
    pub review: Notify,
    pub upkeep: Notify,
    pub repair: Notify,
    pub buffers: Notify,
    pub templates: Notify,
}

pub(crate) struct State {
    pub index: Index,
    pub alarms: Arc<Alarms>,
    /// The queue of the claims.
    lifecycle: mpsc::UnboundedSender<Key>,
    pub clock: Clock,
    /// The first list of every kind has arrived.
    pub synced: bool,
    /// No loop runs yet, so no work is queued for one.
    pub standing_by: bool,
    pub taken_over: Option<Timestamp>,
    pub batch: Option<Batch>,
    pub due: Due,
    /// Something has happened since the latest snapshot that could change the plan.
    pub changed: bool,
    /// The claim that the latest plan gives each pod, in the plan's order. `None` before the first plan.
    pub intent: Option<Vec<(PodId, Text)>>,
    /// A plan is being made that `intent` does not show yet.
    pub planning: bool,
    /// One pod for each DaemonSet, as of the latest plan.
    pub daemons: Vec<Pod>,
    pub steered: Steered,
    pub disruptions: Disruptions,
    /// Nodes that bear the annotation of a hold.
    pub held: BTreeSet<Text>,
    /// The claims, and Nodes without one, whose departure a plan has been asked for.
    pub leaving: FxHashSet<Text>,
    /// When a pod other than a daemon last came to a node or left it.
    pub pod_events: FxHashMap<Text, Timestamp>,
    /// The node and the volume of each VolumeAttachment, with whether the current list has shown it.
    pub attachments: FxHashMap<String, (slim::AttachmentSpec, bool)>,
    pub agenda: Agenda,
    /// What the provider last found when it compared each claim with its node class.
    pub class_drift: FxHashMap<Text, Finding>,
    pub registrations: Registrations,
    pub trials: Trials,
    /// `None` unless this process keeps series of single objects.
    pub history: Option<Arc<History>>,
    /// The latest claims that were given up, oldest first.
    pub failures: VecDeque<LaunchFailure>,
}

impl State {
    pub fn new(
        index: Index,
        alarms: Arc<Alarms>,
        lifecycle: mpsc::UnboundedSender<Key>,
        clock: Clock,
        steered: Steered,
    ) -> Self {
        Self {
            index,
            alarms,
            lifecycle,
            clock,
            steered,
            disruptions: Disruptions::default(),
            synced: false,
            standing_by: false,
            taken_over: None,
            batch: None,
            due: Due::default(),
            changed: false,
            intent: None,
            planning: false,
            daemons: Vec::new(),
            held: BTreeSet::new(),
            leaving: FxHashSet::default(),
            pod_events: FxHashMap::default(),
            attachments: FxHashMap::default(),
            agenda: Agenda::default(),
            class_drift: FxHashMap::default(),
            registrations: Registrations::default(),
            history: None,
            trials: Trials::default(),
            failures: VecDeque::new(),
        }
    }

    /// Queues all the work that a standby has left alone.
    pub fn take_up_work(&mut self) {
        self.standing_by = false;
        self.index.claims().for_each(|claim| self.wake(Key::Claim(claim.name_any().into())));
        self.index
            .nodes()
            .filter(|node| is_deleted(&***node))
            .for_each(|node| self.wake(Key::Node(node.name_any().into())));
        self.revisit_all();
    }

    /// Starts the hour of a takeover, if another autoscaler has made claims since the last.
    pub fn note_takeover(&mut self) {
        if self.index.claims().any(|claim| made_by_another(claim).is_some_and(|made| Some(made) > self.taken_over)) {
            self.taken_over = Some(self.clock.now());
        }
    }

    pub fn wake(&self, key: Key) {
        if !self.standing_by {
            // The queue closes only at shutdown.
            self.lifecycle.send(key).ok();
        }
    }

    /// Does nothing unless the node is being terminated.
    pub fn wake_drain(&self, node: &str) {
        match self.index.claim_of_node(node) {
            Some(claim) if is_deleted(&**claim) => self.wake(Key::Claim(claim.name_any().into())),
            None if self.leaving.contains(node) => self.wake(Key::Node(node.into())),
            _ => {}
        }
    }

    /// Has the claim's expiry and conditions looked at, after `delay` at the latest.
    pub fn revisit(&mut self, claim: &Text, delay: Duration) {
        if !self.standing_by && self.agenda.add(claim, self.clock.now().saturating_add(delay).unwrap_or(Timestamp::MAX))
        {
            self.alarms.upkeep.notify_one();
        }
    }

    pub fn revisit_all(&mut self) {
        let claims: Vec<Text> = self.index.claims().map(|claim| claim.name_any().into()).collect();
        claims.iter().for_each(|claim| self.revisit(claim, Duration::ZERO));
    }

    /// For pods that are losing their node with no replacement at hand.
    pub fn replan_at_once(&mut self) {
        self.replan().hurry(Instant::now());
        self.alarms.provision.notify_one();
    }

    /// Asks for a plan, and returns the batch that it will follow.
    pub fn replan(&mut self) -> &mut Batch {
        self.batch.get_or_insert_with(|| {
            self.alarms.provision.notify_one();
            Batch::open(Instant::now())
        })
    }

    /// Plans again if the node shows that its type is smaller than was thought.
    pub fn learn_from(&mut self, node: &str) {
        let Some(size) = self.index.learn_from(node, self.clock.now()) else { return };
        let (class, instance_type, allocatable) = (&*size.class, &*size.instance_type, size.allocatable.to_string());
        tracing::info!(node, class, instance_type, allocatable, attach_limits = ?size.attach_limits, "learned a size");
        self.replan();
    }

    /// Something has changed that a move, or the search for one, may depend on.
    pub fn stir(&self) {
        self.alarms.disruption.notify_one();
        if self.disruptions.any_underway() {
            self.alarms.moves.notify_one();
        }
    }

    pub fn node_of(&self, claim: &NodeClaim) -> Option<&Arc<slim::Node>> {
        self.index.node_by_provider_id(claim.provider_id()?)
    }

    /// The planned pods that still need a node, by claim and in the plan's order.
    pub fn awaited(&self) -> FxHashMap<Text, Vec<Arc<PodRecord>>> {
        let mut awaited: FxHashMap<Text, Vec<_>> = FxHashMap::default();
        for (pod, claim) in self.intent.iter().flatten() {
            if let Some(record) = self.index.pod(pod).filter(|record| self.index.is_demand(record)) {
                awaited.entry(claim.clone()).or_default().push(record.clone());
            }
        }
        awaited
    }
}

//! What each change in the cluster means: how it is folded into the state, and whom it wakes.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::{Resource, ResourceExt};
use tenon_api::buffer::{BufferTemplate, CapacityBuffer};
use tenon_api::{NodeClaim, NodeOverlay, NodePool, keys, slim};
use tokio::time::Instant;

use crate::index::{Change, Indexed, PodRecord};
use crate::lifecycle::Key;
use crate::metrics::Tracked;
use crate::objects::{is_deleted, pod_id, uid};
use crate::provision::{Deployment, ReplicaSet};
use crate::state::State;
use crate::upkeep::POD_EVENT_DELAY;
use crate::watch::{Update, Watched};

/// Folds an update into the index, and returns the changes that are more than a new version.
fn index<K: Indexed>(state: &mut State, update: Update<K>) -> Vec<Change> {
    let mut changes = match update {
        Update::Apply(object, source) => vec![state.index.apply_from(source, object)],
        Update::Delete(meta) => vec![state.index.delete::<K>(&meta)],
        Update::ListEnds(version) => state.index.end_relist::<K>(version.as_deref()),
        Update::ListBegins => {
            state.index.begin_relist::<K>();
            Vec::new()
        }
        Update::Unreadable(meta) => {
            state.index.retain::<K>(&meta);
            Vec::new()
        }
    };
    changes.retain(|change| change.any);
    state.changed |= changes.iter().any(|change| change.plan);
    changes
}

/// As [`index`], and counts the changes to the object's conditions.
fn tracked<K: Indexed + Tracked>(state: &mut State, update: Update<K>) -> Vec<Change> {
    let name = match &update {
        Update::Apply(object, _) => object.meta().name.clone(),
        Update::Delete(meta) => meta.name.clone(),
        _ => None,
    };
    let find = |state: &State| K::find(&state.index, name.as_deref()?).cloned();
    let before = find(state);
    let changes = index(state, update);
    if let Some(history) = &state.history {
        history.note(before.as_deref(), find(state).as_deref(), state.clock.now());
    }
    changes
}

/// For pools, classes, overlays and stock-outs.
pub(crate) fn offer_changed(state: &mut State, change: &Change) {
    if change.plan {
        state.replan();
    }
    state.alarms.status.notify_one();
    state.stir();
}

/// For pools and classes, which claims can drift from.
pub(crate) fn template_changed(state: &mut State, change: &Change) {
    offer_changed(state, change);
    if change.plan {
        state.revisit_all();
    }
}

/// For a claim or a Node.
fn fleet_changed(state: &mut State, change: &Change) {
    let claim = change.claim.as_ref().and_then(|name| state.index.claim(name));
    let node = change.node.as_ref().and_then(|name| state.index.node(name));
    let claim_lost = change.claim.is_some() && claim.is_none_or(|claim| is_deleted(&**claim));
    let node_lost = change.node.is_some() && node.is_none_or(|node| is_deleted(&**node));
    let held = node.is_some_and(|node| node.annotations().contains_key(keys::HELD));
    let gone = node.is_none();
    let ended = if change.claim.is_some() { claim.is_none() } else { gone };
    if let Some(name) = &change.claim {
        state.wake(Key::Claim(name.clone()));
        state.revisit(name, Duration::ZERO);
    }
    if let Some(name) = &change.node {
        state.alarms.repair.notify_one();
        if node_lost || claim_lost {
            state.wake(Key::Node(name.clone()));
        }
        if gone {
            state.pod_events.remove(name);
        }
        if held {
            state.held.insert(name.clone());
        } else {
            state.held.remove(name);
        }
    }
    // Room is lost, and limits are freed, once for each departure.
    let departs = match change.claim.as_ref().or(change.node.as_ref()) {
        Some(name) if ended => !state.leaving.remove(name),
        Some(name) => (claim_lost || node_lost) && state.leaving.insert(name.clone()),
        None => false,
    };
    if change.demand || departs {
        state.replan();
    }
    if !state.held.is_empty() {
        state.alarms.steer.notify_one();
    }
    state.alarms.status.notify_one();
    state.stir();
}

fn input_changed(state: &mut State, change: &Change) {
    state.stir();
    // Other changes wait for the next periodic plan.
    if change.demand {
        state.replan().arrive(Instant::now());
    }
}

fn buffer_changed(state: &mut State, change: &Change) {
    if change.plan {
        state.replan();
        state.stir();
        state.alarms.templates.notify_one();
    }
    state.alarms.buffers.notify_one();
}

fn drivers_changed(state: &mut State, change: &Change) {
    change.node.iter().for_each(|node| state.learn_from(node));
}

macro_rules! indexed {
    ($react:ident: $($kind:ty),*) => { indexed!(index, $react: $($kind),*); };
    ($fold:ident, $react:ident: $($kind:ty),*) => {$(
        impl Watched for $kind {
            fn fold(state: &mut State, update: Update<Self>) {
                $fold(state, update).iter().for_each(|change| $react(state, change));
            }
        }
    )*};
}

indexed!(tracked, template_changed: NodePool);

impl Watched for NodeOverlay {
    const OPTIONAL: bool = true;

    fn fold(state: &mut State, update: Update<Self>) {
        index(state, update).iter().for_each(|change| offer_changed(state, change));
    }
}

indexed!(tracked, fleet_changed: NodeClaim, slim::Node);
indexed!(input_changed: slim::DaemonSet, slim::Namespace, slim::RuntimeClass, PodDisruptionBudget);
indexed!(drivers_changed: slim::CsiNode);
indexed!(input_changed: slim::PersistentVolumeClaim, slim::PersistentVolume, slim::StorageClass);

impl Watched for slim::Pod {
    const ONLY: Option<&'static str> = Some(Self::NOT_ENDED);
    const NUMEROUS: bool = true;

    fn fold(state: &mut State, update: Update<Self>) {
        let id = match &update {
            Update::Apply(Self { metadata, .. }, _) | Update::Delete(metadata) => Some(pod_id(metadata)),
            _ => None,
        };
        let before = id.as_ref().and_then(|id| state.index.pod(id)).cloned();
        let was_demand = before.as_ref().is_some_and(|pod| state.index.is_demand(pod));
        let listed = matches!(update, Update::ListEnds(_));
        for change in index(state, update) {
            input_changed(state, &change);
            let after = id.as_ref().and_then(|id| state.index.pod(id)).cloned();
            pod_changed(state, &change, before.as_deref(), after.as_deref());
            // It may have counted as demand already, but shows that the burst goes on.
            let is_refused = |pod: &Option<Arc<PodRecord>>| pod.as_ref().is_some_and(|pod| pod.unschedulable);
            if let Some(batch) =
                state.batch.as_mut().filter(|_| was_demand && !is_refused(&before) && is_refused(&after))
            {
                batch.arrive(Instant::now());
            }
            // While the scheduler works through a backlog, a plan would buy for it a few stragglers at a time.
            if was_demand && after.is_some_and(|pod| pod.node.is_some()) {
                state.replan().arrive(Instant::now());
            }
        }
        if let Some(history) = state.history.as_ref().filter(|_| listed) {
            history.forget_vanished_pods(&state.index);
        }
    }
}

fn pod_changed(state: &mut State, change: &Change, before: Option<&PodRecord>, after: Option<&PodRecord>) {
    let waiting = after.filter(|pod| pod.wants_node());
    if let Some(pod) = after.or(before) {
        if waiting.is_none() {
            state.steered.settle(&pod.pod.id, after.and_then(|pod| pod.node.as_deref()));
            state.trials.settle(&mut state.index, &pod.pod.id, after, state.clock.now());
        }
        // One refusal speaks for a whole gang, and a queue may hold its pods untried for hours.
        let untried = |pod: &PodRecord| !pod.judged && pod.gang().is_none();
        let undecided = waiting.is_some_and(|pod| untried(pod) || state.steered.contains(&pod.pod.id));
        note_promise(state, &pod.uid, undecided);
    }
    if let Some(history) = &state.history {
        history.note_pod(before, after, state.clock.now());
    }
    crate::disrupt::note_pod(state, change, before, after);
    let Some(node) = &change.node else { return };
    if state.held.contains(node) {
        state.alarms.steer.notify_one();
    }
    let tenancy =
        |pod: Option<&PodRecord>| pod.filter(|pod| pod.node.is_some() && !pod.daemon).map(|pod| pod.is_active());
    let relisted = before.is_none() && after.is_none();
    // What the first list shows is no event.
    if (relisted || tenancy(before) != tenancy(after)) && state.synced && change.claim.is_some() {
        state.pod_events.insert(node.clone(), state.clock.now());
    }
    let protection = |pod: Option<&PodRecord>| pod.map(|pod| pod.protection);
    if let Some(claim) = &change.claim
        && (relisted || tenancy(before) != tenancy(after) || protection(before) != protection(after))
    {
        state.revisit(claim, POD_EVENT_DELAY);
    }
    if after.is_none() {
        state.wake_drain(node);
    }
}

fn note_promise(state: &mut State, uid: &str, promises: bool) {
    if state.due.note(uid, promises, Instant::now()) && state.batch.is_some() {
        state.alarms.provision.notify_one();
    }
}

impl Watched for CapacityBuffer {
    const OPTIONAL: bool = true;

    fn fold(state: &mut State, update: Update<Self>) {
        index(state, update).iter().for_each(|change| buffer_changed(state, change));
    }
}

indexed!(buffer_changed: BufferTemplate);

impl Watched for slim::Reservation {
    const OPTIONAL: bool = true;

    fn fold(state: &mut State, update: Update<Self>) {
        index(state, update).iter().for_each(|change| input_changed(state, change));
    }
}

impl Watched for ReplicaSet {
    const NUMEROUS: bool = true;

    fn fold(state: &mut State, update: Update<Self>) {
        let (meta, promises) = match &update {
            Update::Apply(owner, _) => (owner.meta(), owner.promises_pods()),
            Update::Delete(meta) => (meta, false),
            _ => return,
        };
        note_promise(state, meta.uid.as_deref().unwrap_or_default(), promises);
        state.disruptions.note_replica_set(meta, promises);
    }
}

impl Watched for Deployment {
    const NUMEROUS: bool = true;

    fn fold(state: &mut State, update: Update<Self>) {
        let (uid, promises, rolling) = match update {
            Update::Apply(owner, _) => (uid(&owner).to_owned(), owner.promises_pods(), owner.rolling()),
            Update::Delete(meta) => (meta.uid.unwrap_or_default(), false, None),
            _ => return,
        };
        note_promise(state, &uid, promises);
        if state.disruptions.stirrings.note_deployment(&uid, rolling) {
            state.stir();
        }
    }
}

impl Watched for slim::VolumeAttachment {
    fn fold(state: &mut State, update: Update<Self>) {
        let attachments = &mut state.attachments;
        match update {
            Update::Apply(attachment, _) => drop(attachments.insert(attachment.name_any(), (attachment.spec, true))),
            Update::Delete(meta) => {
                if let Some((detached, _)) = attachments.remove(&meta.name.unwrap_or_default()) {
                    state.wake_drain(&detached.node_name);
                }
            }
            Update::Unreadable(meta) => {
                attachments.entry(meta.name.unwrap_or_default()).and_modify(|(_, listed)| *listed = true);
            }
            Update::ListBegins => attachments.values_mut().for_each(|(_, listed)| *listed = false),
            Update::ListEnds(_) => attachments.retain(|_, (_, listed)| *listed),
        }
    }
}

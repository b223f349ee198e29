//! Pods that have not ended.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

use jiff::Timestamp;
use kube::ResourceExt;
use rustc_hash::FxHashMap;
use tenon_api::slim::{self, Needs, PodFacts, PodTraits};
use tenon_model::{Labels, Owner, OwnerId, Pod, PodId, PodSpec, Resources, Text};

use super::advance::Membership;
use super::interner::Interner;
use super::links::Links;
use super::machines::expected_pods;
use super::store::{Key, Kind, Source, Stamp, Store};
use super::{Change, Index};

/// All that is kept of a pod.
#[derive(Clone, Debug)]
pub struct PodRecord {
    /// What it owes to volumes and runtime classes is brought up to date by each snapshot.
    pub pod: Pod,
    /// Empty for a pod that only a file has.
    pub uid: Text,
    pub facts: PodFacts,
    /// Only metrics read them, so they are apart from the spec, where they would set like pods apart.
    pub limits: Arc<Resources>,
    /// Its resource version.
    pub version: u64,
    rare: Option<Arc<Rare>>,
}

/// What few pods have, so that the others pay one word for it all.
#[derive(Debug, PartialEq)]
struct Rare {
    /// What it refers to, and its spec without that.
    needs: Option<(Needs, Arc<PodSpec>)>,
    gang: Option<Membership>,
}

impl Deref for PodRecord {
    type Target = PodFacts;

    fn deref(&self) -> &PodFacts {
        &self.facts
    }
}

impl PodRecord {
    /// Whether it depends on other objects: volume claims, devices or a runtime class that is yet to be applied.
    pub fn has_needs(&self) -> bool {
        self.needs().is_some()
    }

    pub(super) fn claims_devices(&self) -> bool {
        self.needs().is_some_and(|needs| needs.0.claims_devices())
    }

    fn needs(&self) -> Option<&(Needs, Arc<PodSpec>)> {
        self.rare.as_ref()?.needs.as_ref()
    }

    pub(crate) fn gang(&self) -> Option<&Membership> {
        self.rare.as_ref()?.gang.as_ref()
    }

    pub(super) fn reservation_wishes(&self) -> Option<&slim::ReservationWishes> {
        self.needs()?.0.reservation()
    }

    pub(super) fn reservation_fault(&self) -> Option<&str> {
        self.reservation_wishes()?.fault.as_deref()
    }

    /// What is wrong with its annotations.
    fn fault(&self) -> Option<&str> {
        self.gang_fault().or_else(|| self.reservation_fault())
    }

    fn place(&self) -> Option<&Text> {
        self.node.as_ref().or(self.nominated.as_ref())
    }

    fn refusal_link(&self) -> Option<(OwnerId, PodId)> {
        Some((self.pod.owner_id().filter(|_| self.unschedulable && self.wants_node())?, self.pod.id.clone()))
    }

    fn daemon_link(&self) -> Option<(PodId, (Option<Timestamp>, PodId))> {
        let name = self.pod.daemon_set().filter(|_| self.is_active())?;
        Some((PodId::new(self.pod.id.namespace.clone(), name.clone()), (self.created, self.pod.id.clone())))
    }
}

#[derive(Default)]
pub struct Pods {
    store: Store<PodId, Arc<PodRecord>>,
    /// By the node that they are bound or nominated to.
    placed: Links<Text, PodId>,
    unbound: BTreeSet<PodId>,
    /// Active pods by DaemonSet, oldest first.
    daemons: Links<PodId, (Option<Timestamp>, PodId)>,
    /// Unbound pods that the scheduler has refused, by their namespace and owner.
    refused: Links<OwnerId, PodId>,
    /// The nominations that this process has made.
    nominations: FxHashMap<PodId, Text>,
    with_needs: BTreeSet<PodId>,
    /// An object that pods may refer to has changed since they were resolved.
    pub needs_stale: bool,
    specs: Interner<Arc<PodSpec>>,
    limits: Interner<Arc<Resources>>,
    labels: Interner<Arc<Labels>>,
    owners: Interner<Arc<Owner>>,
    traits: Interner<Arc<PodTraits>>,
}

impl Kind for slim::Pod {
    type Key = PodId;
    type Kept = Arc<PodRecord>;

    fn store(index: &mut Index) -> &mut Store<PodId, Self::Kept> {
        &mut index.pods.store
    }

    fn keep(mut self, id: &PodId, index: &mut Index) -> Option<Self::Kept> {
        if self.has_ended() {
            return None;
        }
        let facts = self.facts();
        if facts.daemon {
            // It names the pod's one node, and would keep the DaemonSet's pods from sharing a spec.
            self.spec.affinity.node_affinity.required = None;
        }
        let record = index.record_with(id, &self, facts);
        index.reservations.note_owners(id, self);
        Some(Arc::new(record))
    }

    fn same(old: &Self::Kept, new: &Self::Kept) -> bool {
        old.uid == new.uid && old.facts == new.facts && old.pod == new.pod && old.rare == new.rare
    }

    fn changed(index: &mut Index, id: &PodId, old: Option<&Self::Kept>, new: Option<&Self::Kept>) -> Change {
        let (old, new) = (old.map(Arc::as_ref), new.map(Arc::as_ref));
        let alike = old.zip(new).is_some_and(|(old, new)| old.uid == new.uid && old.pod == new.pod);
        let was_demand = alike && old.is_some_and(|old| index.is_demand(old));
        index.pods.relink(id, old, new);
        index.gangs.relink(id, old, new);
        // A plan reports the fault.
        let [was_faulty, faulty] = [old, new].map(|record| record.and_then(PodRecord::fault));
        let demand =
            (!was_demand && new.is_some_and(|new| index.is_demand(new))) || (faulty.is_some() && faulty != was_faulty);
        if new.is_none() {
            index.reservations.forget_owners(id);
        }
        let [left, reached] = [old, new].map(|record| record.and_then(PodRecord::place));
        // Every pod starts and becomes ready, which only evictions depend on.
        let plan = !alike
            || old.and_then(PodRecord::gang) != new.and_then(PodRecord::gang)
            || old.zip(new).is_none_or(|(old, new)| PodFacts { health: new.health, ..old.facts.clone() } != new.facts);
        for node in left.into_iter().chain(reached).filter(|_| plan) {
            index.machines.touch(node);
        }
        let node = reached.or(left).cloned();
        let claim = node.as_ref().and_then(|node| index.machines.claim_name_of(node)).cloned();
        Change { demand, node, claim, plan, any: true }
    }
}

impl Pods {
    fn relink(&mut self, id: &PodId, old: Option<&PodRecord>, new: Option<&PodRecord>) {
        let place = |record: &PodRecord| Some((record.place()?.clone(), record.pod.id.clone()));
        self.placed.replace(old.and_then(place), new.and_then(place));
        self.daemons.replace(old.and_then(PodRecord::daemon_link), new.and_then(PodRecord::daemon_link));
        self.refused.replace(old.and_then(PodRecord::refusal_link), new.and_then(PodRecord::refusal_link));
        let unbound = new.is_some_and(|new| new.node.is_none());
        let with_needs = new.is_some_and(|new| new.needs().is_some());
        for (set, member) in [(&mut self.unbound, unbound), (&mut self.with_needs, with_needs)] {
            if member {
                set.insert(id.clone());
            } else {
                set.remove(id);
            }
        }
        if !unbound || old.map(|old| &old.uid) != new.map(|new| &new.uid) {
            self.nominations.remove(id);
        }
    }
}

impl Index {
    pub fn pod(&self, id: &PodId) -> Option<&Arc<PodRecord>> {
        self.pods.store.get(id)
    }

    /// The pods that are bound to a node.
    pub fn pods_on<'a>(&'a self, node: &str) -> impl Iterator<Item = &'a Arc<PodRecord>> + use<'a> {
        self.pods_placed(node).filter(|record| record.node.is_some())
    }

    pub fn unbound(&self) -> impl Iterator<Item = &Arc<PodRecord>> {
        self.pods.unbound.iter().filter_map(|id| self.pod(id))
    }

    /// The names of the PersistentVolumes that a pod mounts.
    pub fn volumes_of(&self, record: &PodRecord) -> Vec<Text> {
        record
            .needs()
            .into_iter()
            .flat_map(|needs| needs.0.volumes(&record.pod.id, &self.others))
            .map(Into::into)
            .collect()
    }

    /// Whether an unbound pod is for the planner to place.
    pub fn is_demand(&self, record: &PodRecord) -> bool {
        record.wants_node()
            && (record.unschedulable || self.settings.offline || self.will_be_refused(record))
            && !self.is_preempting(record)
    }

    /// A busy scheduler refuses a workload's replicas one by one, and each would get a small node of its own.
    fn will_be_refused(&self, record: &PodRecord) -> bool {
        let is_alike = |id: &PodId| self.pod(id).is_some_and(|other| other.pod.spec == record.pod.spec);
        let refused = |workload| self.pods.refused.get(&workload).next().is_some_and(is_alike);
        !record.judged && record.default_scheduler && record.pod.owner_id().is_some_and(refused)
    }

    /// Says that Tenon is about to nominate a pod, which therefore stays demand.
    pub fn note_nomination(&mut self, id: &PodId, node: &str) {
        if self.pods.unbound.contains(id) {
            self.pods.nominations.insert(id.clone(), self.texts.text(node));
            if let Some(nominated) = self.pods.store.get(id).and_then(|record| record.place()) {
                self.machines.touch(nominated);
            }
        }
    }

    /// Adds one copy of `pod` for each name. It is converted only once.
    pub fn add_replicas(&mut self, pod: &slim::Pod, names: impl IntoIterator<Item = impl Into<Text>>) {
        let id = PodId::of(&pod.metadata, &mut self.texts);
        let template = self.record(&id, pod);
        // An ephemeral volume's claim is named after its pod.
        self.pods.needs_stale |= template.needs().is_some();
        for name in names {
            let mut replica = template.clone();
            replica.pod.id.name = name.into();
            let (id, replica) = (replica.pod.id.clone(), Arc::new(replica));
            let old = self.pods.store.insert(id.clone(), replica.clone(), Stamp::default(), Source::Watch);
            slim::Pod::changed(self, &id, old.as_ref(), Some(&replica));
        }
    }

    pub(super) fn pods_placed<'a>(&'a self, node: &str) -> impl Iterator<Item = &'a Arc<PodRecord>> + use<'a> {
        self.pods.placed.get(node).filter_map(|id| self.pod(id))
    }

    pub(crate) fn all_pods(&self) -> impl Iterator<Item = &Arc<PodRecord>> {
        self.pods.store.values()
    }

    pub(super) fn newest_pod_of(&self, daemon_set: &PodId) -> Option<&Arc<PodRecord>> {
        self.pod(&self.pods.daemons.get(daemon_set).next_back()?.1)
    }

    /// Whether the scheduler, and not Tenon, has nominated it to a node that is staying.
    pub(super) fn is_preempting(&self, record: &PodRecord) -> bool {
        let Some(name) = &record.nominated else { return false };
        let (id, claim) = (&record.pod.id, self.claim_of_node(name));
        let expected = |pod: (&str, &str)| pod == (&*id.namespace, &*id.name);
        self.pods.nominations.get(id) != Some(name)
            && self.node(name).is_some_and(|node| !node.is_held() && node.metadata.deletion_timestamp.is_none())
            && claim
                .is_none_or(|claim| claim.metadata.deletion_timestamp.is_none() && !expected_pods(claim).any(expected))
    }

    pub(super) fn record(&mut self, id: &PodId, pod: &slim::Pod) -> PodRecord {
        self.record_with(id, pod, pod.facts())
    }

    fn record_with(&mut self, id: &PodId, pod: &slim::Pod, mut facts: PodFacts) -> PodRecord {
        for name in facts.node.iter_mut().chain(&mut facts.nominated) {
            *name = self.texts.text(name);
        }
        facts.traits = self.pods.traits.share(Arc::unwrap_or_clone(facts.traits));
        let spec = self.pods.specs.share(pod.model_spec());
        let (needs, gang) = (pod.needs().map(|needs| (needs, spec.clone())), self.membership(id, pod));
        let mut record = PodRecord {
            uid: pod.metadata.uid.as_deref().unwrap_or_default().into(),
            version: pod.metadata.resource_version.as_ref().and_then(|version| version.parse().ok()).unwrap_or(0),
            limits: self.pods.limits.share(pod.limits()),
            rare: (needs.is_some() || gang.is_some()).then(|| Arc::new(Rare { needs, gang })),
            pod: Pod {
                id: id.clone(),
                labels: self.pods.labels.share(self.texts.labels(pod.labels())),
                owner: pod.owner().map(|owner| self.pods.owners.share(owner)),
                spec,
                terminating: !facts.is_active(),
                blocked: None,
            },
            facts,
        };
        record.pod = self.resolved(&record);
        record
    }

    /// The pod, with what its volumes and runtime class add as they are now.
    pub(super) fn resolved(&mut self, record: &PodRecord) -> Pod {
        let Some((needs, own)) = record.needs() else { return record.pod.clone() };
        let mut spec = PodSpec::clone(own);
        let blocked = needs.resolve(&record.pod.id, &mut spec, &self.others);
        Pod { spec: self.pods.specs.share(spec), blocked, ..record.pod.clone() }
    }

    pub(super) fn refresh_needs(&mut self) {
        if !std::mem::take(&mut self.pods.needs_stale) {
            return;
        }
        let records: Vec<_> = self.pods.with_needs.iter().filter_map(|id| self.pod(id).cloned()).collect();
        for record in records {
            let pod = self.resolved(&record);
            if pod != record.pod
                && let Some(held) = self.pods.store.get_mut(&record.pod.id)
            {
                Arc::make_mut(held).pod = pod;
                if let Some(node) = record.place() {
                    self.machines.touch(node);
                }
            }
        }
    }
}

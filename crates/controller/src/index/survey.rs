//! Which nodes may be disrupted and why, and what keeps each of the others.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use rustc_hash::{FxHashMap, FxHashSet};
use tenon_api::conditions::{DRIFTED, INITIALIZED};
use tenon_api::{Conditioned, ConsolidationPolicy, NodeClaim, NodePool, keys, slim};
use tenon_model::disruption::{Candidate, Motive, Mover, Survey, Terms};
use tenon_model::{Node, OwnerId, Pod, Snapshot, Text};

use super::crowding::ShutOut;
use super::terms::{is_leaving, pod_cost};
use super::{Footing, Hindrance, Index, PodRecord};
use crate::objects::{is_deleted, made_by_another};
use crate::upkeep::record_spacing;

/// For this long a takeover evicts only for drift, so that it can be watched and undone.
const TAKEOVER: SignedDuration = SignedDuration::from_hours(1);

/// What only a running daemon knows. The default is for the command line.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// When each node last gained or lost a pod. For any other, its claim says, or else `started` stands in.
    pub pod_events: FxHashMap<Text, Timestamp>,
    pub started: Option<Timestamp>,
    /// Claims that pending pods are planned onto, or that a move involves.
    pub wanted: FxHashSet<Text>,
    /// Owners whose rollout or scale-up is arriving. Their pods' nodes are not consolidated.
    pub rollouts: FxHashSet<OwnerId>,
    /// Pools that pods have come to lately.
    pub busy: FxHashSet<Text>,
    /// Pools of which only empty nodes may go, each with a clause that says why.
    pub paused: FxHashMap<Text, Text>,
    /// By pod UID, how often Tenon has moved it and its predecessors in quick succession.
    pub moved: FxHashMap<Text, u32>,
    pub spot_to_spot: bool,
    /// When Tenon took over the claims that it had not made.
    pub taken_over: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub struct Surveyed {
    /// Its progress is left empty.
    pub survey: Survey,
    /// Every node that has a claim and is no candidate.
    pub kept: BTreeMap<usize, Hindrance>,
    /// The next moment at which time alone may change the answer.
    pub changes_at: Option<Timestamp>,
}

/// A node in service, in a pool that lets nodes go.
struct Member<'a> {
    claim: &'a NodeClaim,
    node: &'a slim::Node,
    pool: &'a NodePool,
    /// Those that are bound to it.
    pods: Vec<Arc<PodRecord>>,
    movers: Vec<Mover>,
    /// When its `consolidateAfter` ends, or `None` for never.
    settles_at: Option<Timestamp>,
}

/// One survey, as it is being taken.
struct Surveyor<'a> {
    index: &'a Index,
    activity: &'a Activity,
    now: Timestamp,
    shut_out: ShutOut<'a>,
    found: Surveyed,
}

impl Index {
    /// `snapshot` and `claims` are from [`Self::snapshot_with_claims`].
    pub fn survey(
        &self,
        snapshot: &Snapshot,
        claims: &[Option<Text>],
        activity: &Activity,
        now: Timestamp,
    ) -> Surveyed {
        let mut surveyor =
            Surveyor { index: self, activity, now, shut_out: ShutOut::new(self), found: Surveyed::default() };
        surveyor.add_terms();
        let mut candidates = Vec::new();
        for (at, (model, claim)) in snapshot.nodes.iter().zip(claims).enumerate() {
            let Some(claim) = claim.as_ref().and_then(|name| self.claim(name)) else { continue };
            match surveyor.judge(at, model, claim) {
                Ok(candidate) => candidates.push((claim.true_since(DRIFTED), candidate)),
                Err(hindrance) => drop(surveyor.found.kept.insert(at, hindrance)),
            }
        }
        candidates.sort_by_key(|(drifted, candidate)| (candidate.motive, *drifted));
        let mut found = surveyor.found;
        found.survey.candidates = candidates.into_iter().map(|(_, candidate)| candidate).collect();
        self.add_surplus(&mut found, snapshot, claims, activity, now);
        found.survey.spot_to_spot = activity.spot_to_spot;
        found.survey.shunned = self.shunned(snapshot);
        found
    }

    /// The snapshot's nodes that bear the soft taint.
    pub(crate) fn shunned(&self, snapshot: &Snapshot) -> BTreeSet<usize> {
        let is_shunned = |name: &str| self.node(name).is_some_and(|node| node.has_taint(keys::NEXT_TAINT));
        (0..snapshot.nodes.len()).filter(|&node| is_shunned(&snapshot.nodes[node].name)).collect()
    }

    /// The pods that would need another node, whatever protects them. `model` is from the latest snapshot.
    pub fn movers(&self, model: &Node, activity: &Activity) -> Vec<Mover> {
        self.occupants(model, activity).1
    }

    fn occupants(&self, model: &Node, activity: &Activity) -> (Vec<Arc<PodRecord>>, Vec<Mover>) {
        let (mut pods, mut movers) = (Vec::with_capacity(model.pods.len()), Vec::new());
        for (at, pod) in model.pods.iter().enumerate() {
            if self.advance.footing(&pod.id) == Some(&Footing::Spare) {
                movers.push(Mover { pod: at, cost: 0.0, moves: 0 });
            }
            let Some(record) = self.pod(&pod.id).filter(|record| record.node.is_some()) else { continue };
            if record.is_reschedulable() {
                let moves = activity.moved.get(&record.uid).copied().unwrap_or(0);
                movers.push(Mover { pod: at, cost: pod_cost(record), moves });
            }
            pods.push(record.clone());
        }
        (pods, movers)
    }
}

impl<'a> Surveyor<'a> {
    fn add_terms(&mut self) {
        let index = self.index;
        let mut fleets: FxHashMap<_, Vec<&NodeClaim>> = FxHashMap::default();
        index.claims().for_each(|claim| fleets.entry(claim.pool()).or_default().push(claim));
        for pool in index.node_pools() {
            let name = Text::from(pool.name_any());
            let fleet = fleets.get(&Some(&*name)).into_iter().flatten().copied();
            let terms = Terms { busy: self.activity.busy.contains(&name), ..index.terms_over(pool, fleet, self.now) };
            self.found.survey.terms.insert(name, terms);
            self.look_again_at(pool.spec.disruption.changes_at(self.now));
        }
    }

    fn look_again_at(&mut self, moment: Option<Timestamp>) {
        let moment = moment.filter(|moment| *moment > self.now);
        self.found.changes_at = self.found.changes_at.into_iter().chain(moment).min();
    }

    fn judge(&mut self, at: usize, model: &Node, claim: &'a NodeClaim) -> Result<Candidate, Hindrance> {
        let member = self.member(model, claim)?;
        if member.settles_at.is_some_and(|settles_at| self.now < settles_at) {
            self.found.survey.unsettled.insert(at);
        }
        self.look_again_at(member.settles_at);
        let is_awaited = |pod: &Pod| self.index.advance.footing(&pod.id) == Some(&Footing::Awaited);
        if self.activity.wanted.contains(&*claim.name_any()) || model.pods.iter().any(is_awaited) {
            return Err(Hindrance::Wanted);
        }
        if let Some(nominee) = self.index.pods_placed(&model.name).find(|pod| pod.wants_node()) {
            return Err(Hindrance::Nominated { pod: nominee.pod.id.clone() });
        }
        let motive = self.motive(model, &member)?;
        Ok(Candidate { node: at, motive, movers: member.movers, unavailable: !member.node.is_ready() })
    }

    fn member(&self, model: &Node, claim: &'a NodeClaim) -> Result<Member<'a>, Hindrance> {
        let (index, activity) = (self.index, self.activity);
        let node = index.machines.node_name_of(&claim.name_any()).and_then(|name| index.node(name));
        if is_deleted(claim) || node.is_some_and(|node| is_leaving(claim, node)) {
            return Err(Hindrance::Leaving);
        }
        let initialized = claim.true_since(INITIALIZED).ok_or(Hindrance::NotInitialized)?;
        let node = node.ok_or(Hindrance::Leaving)?;
        if node.is_held() {
            return Err(Hindrance::Held);
        }
        let pool = claim.pool().and_then(|pool| index.node_pool(pool)).ok_or(Hindrance::NoPool)?;
        if pool.spec.replicas.is_some() && !(claim.is_true(DRIFTED) && index.gates().static_capacity) {
            return Err(Hindrance::StaticPool);
        }

        let recorded = claim.status.as_ref().and_then(|status| status.last_pod_event_time.as_ref()).map(|time| time.0);
        let wait = pool.spec.disruption.consolidate_after.get();
        // The record is renewed only now and then, so a pod may have come a little after it.
        let latest = |recorded: Timestamp| recorded.saturating_add(record_spacing(wait?)).ok().min(activity.started);
        let recorded = recorded.map(|recorded| recorded.max(latest(recorded).unwrap_or(recorded)));
        let changed = activity.pod_events.get(&model.name).copied().or(recorded).or(activity.started);
        let changed = changed.map_or(initialized, |changed| changed.max(initialized));
        let (pods, movers) = index.occupants(model, activity);
        // What a stopped move leaves must be used or go, or each new attempt would leave another.
        let unused = claim.annotations().contains_key(keys::REPLACES)
            && movers.is_empty()
            && recorded.is_none()
            && !activity.pod_events.contains_key(&model.name);
        let settles_at = match wait {
            _ if unused => Some(Timestamp::MIN),
            // Another machine's clock may have stamped the claim.
            Some(delay) if delay.is_zero() => Some(Timestamp::MIN),
            delay => delay.and_then(|delay| changed.checked_add(delay).ok()),
        };
        Ok(Member { claim, node, pool, pods, movers, settles_at })
    }

    /// The most pressing motive that nothing hinders, unless its budget is zero and another's is not.
    fn motive(&mut self, model: &Node, member: &Member) -> Result<Motive, Hindrance> {
        if member.pool.spec.replicas.is_some() {
            // An empty node is replaced too, so a pause holds it back as well.
            let paused = member.claim.pool().and_then(|pool| self.activity.paused.get(pool));
            let hindrance =
                self.hindrance(member, Motive::Drifted).or(paused.map(|why| Hindrance::Paused { why: why.clone() }));
            self.look_again_at(hindrance.as_ref().and_then(Hindrance::until));
            return hindrance.map_or(Ok(Motive::Drifted), Err);
        }
        let crowded_at = self.shut_out.crowded_at(model, &member.pods);
        self.look_again_at(crowded_at);
        let saving = if member.movers.is_empty() { Motive::Empty } else { Motive::Underutilized };
        let drifted = member.claim.is_true(DRIFTED).then_some(Motive::Drifted);
        let crowded = crowded_at.is_some_and(|moment| moment <= self.now).then_some(Motive::Crowded);
        let verdicts = [Some(saving), drifted, crowded]
            .map(|motive| motive.map(|motive| (motive, self.hindrance(member, motive))));
        for (_, hindrance) in verdicts.iter().flatten() {
            self.look_again_at(hindrance.as_ref().and_then(Hindrance::until));
        }
        let terms = member.claim.pool().and_then(|pool| self.found.survey.terms.get(pool));
        let rank = |(motive, hindrance): &(Motive, Option<Hindrance>)| match hindrance {
            None => (false, terms.is_none_or(|terms| terms.allowance(*motive) == 0), *motive),
            // What keeps a node that ought to go says more than what keeps it from saving money.
            Some(_) => (true, !motive.is_rotation(), *motive),
        };
        let (motive, hindrance) = verdicts.into_iter().flatten().min_by_key(rank).unwrap_or((saving, None));
        hindrance.map_or(Ok(motive), Err)
    }

    /// What lasts comes before what passes by itself.
    fn hindrance(&self, member: &Member, motive: Motive) -> Option<Hindrance> {
        let Member { claim, node, pool, pods, .. } = member;
        let saves = !motive.is_rotation();
        if saves && member.settles_at.is_none() {
            return Some(Hindrance::Never);
        }
        if motive == Motive::Underutilized
            && pool.spec.disruption.consolidation_policy == ConsolidationPolicy::WhenEmpty
        {
            return Some(Hindrance::WhenEmpty);
        }
        let unsettled = member.settles_at.filter(|until| saves && self.now < *until);
        let paused = claim.pool().and_then(|pool| self.activity.paused.get(pool)).filter(|_| !member.movers.is_empty());
        self.index
            .protection(claim, node, pods, motive, false, self.now)
            .or_else(|| self.takeover(member, motive))
            .or_else(|| unsettled.map(|until| Hindrance::Unsettled { until }))
            .or_else(|| paused.map(|why| Hindrance::Paused { why: why.clone() }))
            .or_else(|| saves.then(|| self.rollout(pods)).flatten())
    }

    fn takeover(&self, member: &Member, motive: Motive) -> Option<Hindrance> {
        let (made, taken_over) = made_by_another(member.claim).zip(self.activity.taken_over)?;
        let until = taken_over.checked_add(TAKEOVER).ok()?;
        let waits = made <= taken_over && self.now < until && motive != Motive::Drifted && !member.movers.is_empty();
        waits.then_some(Hindrance::TakenOver { until })
    }

    fn rollout(&self, pods: &[Arc<PodRecord>]) -> Option<Hindrance> {
        let rollouts = Some(&self.activity.rollouts).filter(|rollouts| !rollouts.is_empty())?;
        let mut tenants = pods.iter().filter(|record| record.is_reschedulable()).map(|record| &record.pod);
        let rolling = tenants.find(|pod| pod.owner_id().is_some_and(|owner| rollouts.contains(&owner)));
        rolling.map(|pod| Hindrance::Rollout { pod: pod.id.clone() })
    }
}

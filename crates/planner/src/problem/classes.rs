//! Pending pods that are interchangeable, and the rules that they are placed under.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use tenon_model::{Pod, PodSpec, Snapshot, Spread, labels};

use super::amounts::{Amounts, Dimensions};
use super::filter::{Filter, FilterId, Filters};
use super::groups::{GroupId, Groups, Key, Members, Membership, Scope};
use super::wishes::Wishes;

pub type ClassId = usize;
pub type CohortId = usize;

/// Pods of one workload that no rule can tell apart.
pub struct Cohort<'a> {
    pub sample: &'a Pod,
    /// Indices into the snapshot's pending pods.
    pub pods: Vec<usize>,
    /// Its classes run from the one with every preference to the one with none.
    pub wishful: ClassId,
    pub plain: ClassId,
    pub workload: usize,
    /// The pending pods of its workload, or 0 if it has none.
    pub replicas: u32,
}

impl Cohort<'_> {
    /// The most pods of its workload that should share a node.
    pub fn half(&self) -> u32 {
        if self.replicas == 0 { u32::MAX } else { self.replicas.div_ceil(2) }
    }
}

/// A cohort at one stage of giving up its preferences.
pub struct Class {
    pub cohort: CohortId,
    pub need: Amounts,
    pub rules: Rules,
    pub counts_in: Vec<GroupId>,
}

#[derive(Clone, Default)]
pub struct Rules {
    pub filter: FilterId,
    pub spreads: Vec<SpreadRule>,
    /// Groups that must be absent from the pod's domain.
    pub avoids: Vec<GroupId>,
    /// Sets of groups that must all be present in the pod's domains. A member of a set that is empty may found it.
    pub joins: Vec<Vec<GroupId>>,
}

#[derive(Clone, Copy)]
pub struct SpreadRule {
    pub group: GroupId,
    pub max_skew: u32,
    pub min_domains: u32,
}

impl Class {
    pub fn counts_in(&self, group: GroupId) -> bool {
        self.counts_in.contains(&group)
    }

    /// The groups whose counts decide where it may go.
    pub fn watches(&self) -> impl Iterator<Item = GroupId> {
        let Rules { spreads, avoids, joins, .. } = &self.rules;
        spreads.iter().map(|rule| rule.group).chain(avoids.iter().chain(joins.iter().flatten()).copied())
    }

    pub fn is_independent(&self) -> bool {
        self.counts_in.is_empty() && self.watches().next().is_none()
    }
}

/// Pods with the same address have the same namespace, labels, spec and owner. It saves comparing them.
pub fn address(pod: &Pod) -> (&str, [usize; 3]) {
    let owner = pod.owner.as_ref().map_or(0, |owner| Arc::as_ptr(owner).addr());
    (&pod.id.namespace, [Arc::as_ptr(&pod.labels).addr(), Arc::as_ptr(&pod.spec).addr(), owner])
}

pub struct Demand<'a> {
    pub dimensions: Dimensions,
    pub filters: Filters<'a>,
    pub groups: Groups<'a>,
    pub cohorts: Vec<Cohort<'a>>,
    pub classes: Vec<Class>,
}

impl<'a> Demand<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let mut alike: IndexMap<_, Vec<usize>, FxBuildHasher> = IndexMap::default();
        for (index, pod) in snapshot.pending.iter().enumerate().filter(|(_, pod)| pod.blocked.is_none()) {
            alike.entry(address(pod)).or_default().push(index);
        }
        let samples: Vec<&Pod> = alike.values().map(|pods| &snapshot.pending[pods[0]]).collect();
        let mut demand = Self {
            dimensions: Dimensions::of(samples.iter().map(|pod| &*pod.spec)),
            filters: Filters::default(),
            groups: Groups::new(&snapshot.namespaces),
            cohorts: Vec::new(),
            classes: Vec::new(),
        };

        // Every group must be known before anyone's membership is.
        let soft_taints: Vec<_> = (snapshot.pools.iter())
            .flat_map(|pool| pool.taints_for(labels::SPOT))
            .filter(|taint| !taint.is_hard())
            .collect();
        let mut stages: IndexMap<(&str, &PodSpec), Vec<Rules>, FxBuildHasher> = IndexMap::default();
        let mut stages_of = Vec::with_capacity(samples.len());
        for pod in &samples {
            let entry = stages.entry((&pod.id.namespace, &pod.spec));
            stages_of.push(entry.index());
            entry.or_insert_with(|| {
                let minds_soft_taints = soft_taints.iter().any(|taint| !pod.spec.tolerates(taint));
                let wishes = Wishes::stages(&pod.spec, snapshot.policy.preferences, minds_soft_taints);
                wishes.iter().map(|wishes| demand.rules(pod, wishes)).collect()
            });
        }
        let residents = snapshot.nodes.iter().flat_map(|node| &node.pods).chain(&snapshot.daemons);
        let mut seen = FxHashSet::default();
        for pod in samples.iter().copied().chain(residents) {
            if !pod.spec.anti_affinity.is_empty() && seen.insert(Arc::as_ptr(&pod.spec)) {
                for term in &pod.spec.anti_affinity {
                    demand.groups.intern(&term.key, Members::Holders(term));
                }
            }
        }

        let mut cohorts: IndexMap<_, Vec<usize>, FxBuildHasher> = IndexMap::default();
        for ((pod, stages), pods) in samples.iter().zip(stages_of).zip(alike.into_values()) {
            cohorts.entry((stages, pod.owner.as_deref(), demand.groups.membership(pod))).or_default().extend(pods);
        }
        let mut workloads = FxHashMap::default();
        for ((index, owner, membership), pods) in cohorts {
            let sample = &snapshot.pending[pods[0]];
            let next = workloads.len();
            let workload = *workloads.entry(owner.map(|owner| (&sample.id.namespace, owner))).or_insert(next);
            demand.add_cohort(sample, pods, workload, &stages[index], &membership);
        }
        demand.count_replicas(workloads.len());
        demand
    }

    fn add_cohort(&mut self, sample: &'a Pod, pods: Vec<usize>, workload: usize, stages: &[Rules], is: &Membership) {
        let (cohort, wishful, need) = (self.cohorts.len(), self.classes.len(), self.dimensions.need(&sample.spec));
        for rules in stages {
            let mut rules = rules.clone();
            rules.avoids.extend(&is.shunned_by);
            self.classes.push(Class { cohort, need: need.clone(), rules, counts_in: is.counts_in.clone() });
        }
        self.cohorts.push(Cohort { sample, pods, wishful, plain: self.classes.len() - 1, workload, replicas: 0 });
    }

    fn count_replicas(&mut self, workloads: usize) {
        let mut replicas = vec![0u32; workloads];
        for cohort in &self.cohorts {
            replicas[cohort.workload] += cohort.pods.len() as u32;
        }
        for cohort in self.cohorts.iter_mut().filter(|cohort| cohort.sample.owner.is_some()) {
            cohort.replicas = replicas[cohort.workload];
        }
    }

    fn rules(&mut self, pod: &'a Pod, wishes: &Wishes<'a>) -> Rules {
        let spec = &*pod.spec;
        let mut filter = Filter { minds_soft_taints: wishes.minds_soft_taints, ..Filter::of(spec) };
        if let Some(&term) = wishes.node_affinity.first() {
            filter.require(term.clone());
        }
        let spread_keys = spec.spreads.iter().chain(wishes.spreads.iter().copied()).map(|spread| &spread.key);
        let affinity_keys = spec.affinity.iter().chain(wishes.affinity.iter().copied()).map(|term| &term.key);
        filter.require_keys(spread_keys.chain(affinity_keys));

        let mut rules = Rules { filter: self.filters.insert_full(filter).0, ..Rules::default() };
        for spread in &spec.spreads {
            rules.spreads.push(self.spread_rule(pod, spread, &spec.spreads));
        }
        for &spread in &wishes.spreads {
            rules.spreads.push(self.spread_rule(pod, spread, std::slice::from_ref(spread)));
        }
        for term in spec.anti_affinity.iter().chain(wishes.anti_affinity.iter().copied()) {
            rules.avoids.push(self.groups.intern(&term.key, Members::Selected(vec![term])));
        }
        for port in &spec.host_ports {
            rules.avoids.push(self.groups.intern(labels::HOSTNAME, Members::Port(port)));
        }
        // kube-scheduler counts a neighbour only if it satisfies all the required terms at once.
        let required: Vec<_> = spec.affinity.iter().collect();
        for terms in std::iter::once(required).chain(wishes.affinity.iter().map(|&term| vec![term])) {
            if !terms.is_empty() {
                let groups = terms.iter().map(|term| self.groups.intern(&term.key, Members::Selected(terms.clone())));
                rules.joins.push(groups.collect());
            }
        }
        rules
    }

    fn spread_rule(&mut self, pod: &'a Pod, spread: &'a Spread, siblings: &[Spread]) -> SpreadRule {
        let filter = self.filters.insert_full(Filter::of_spread(&pod.spec, spread, siblings)).0;
        let key: Key = self.groups.key(&spread.key);
        let scope = self.groups.scopes.insert_full(Scope { key, filter }).0;
        let members = Members::Spread { scope, namespace: &pod.id.namespace, selector: spread.selector.as_ref() };
        let group = self.groups.intern(&spread.key, members);
        SpreadRule { group, max_skew: spread.max_skew, min_domains: spread.min_domains }
    }
}

//! How many pods of each group stand in each domain, and what that leaves room for.

use rustc_hash::FxHashMap;

use crate::problem::classes::{Class, SpreadRule};
use crate::problem::groups::{GroupId, Key};
use crate::problem::{Problem, SiteId};
use crate::quota::Quota;

/// A node, as the ledger sees it.
#[derive(Clone, Copy)]
pub struct Place {
    pub site: SiteId,
    pub host: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Judge {
    /// What kube-scheduler would admit next, given the pods and nodes so far.
    Scheduler,
    /// What keeps the spreads right once all the waiting pods are placed, in whatever order they are packed.
    Quota,
}

/// The rule that leaves no room.
#[derive(Clone, Copy)]
pub enum Refusal {
    Spread(SpreadRule),
    Avoids(GroupId),
    Joins(GroupId),
}

impl Refusal {
    pub fn group(self) -> GroupId {
        match self {
            Self::Spread(SpreadRule { group, .. }) | Self::Avoids(group) | Self::Joins(group) => group,
        }
    }
}

/// Counts by domain. A domain with none has no entry.
#[derive(Clone, Default)]
pub struct Tally {
    by_domain: FxHashMap<u32, u32>,
    total: u32,
}

impl Tally {
    pub fn get(&self, domain: u32) -> u32 {
        self.by_domain.get(&domain).copied().unwrap_or(0)
    }

    pub fn total(&self) -> u32 {
        self.total
    }

    pub fn domains(&self) -> impl Iterator<Item = u32> {
        self.by_domain.keys().copied()
    }

    pub fn add(&mut self, domain: u32, change: i32) {
        self.total = self.total.saturating_add_signed(change);
        match self.get(domain).saturating_add_signed(change) {
            0 => self.by_domain.remove(&domain),
            count => self.by_domain.insert(domain, count),
        };
    }
}

#[derive(Clone)]
pub struct Ledger<'p> {
    problem: &'p Problem<'p>,
    /// Pods, by group.
    pub pods: Vec<Tally>,
    /// Nodes, by scope.
    pub nodes: Vec<Tally>,
    pub quotas: FxHashMap<GroupId, Quota>,
}

impl<'p> Ledger<'p> {
    pub fn new(problem: &'p Problem<'p>) -> Self {
        Self {
            problem,
            pods: vec![Tally::default(); problem.groups.all.len()],
            nodes: vec![Tally::default(); problem.groups.scopes.len()],
            quotas: FxHashMap::default(),
        }
    }

    pub fn count_pods(&mut self, groups: &[GroupId], place: Place, change: i32) {
        for &group in groups {
            if let Some(domain) = self.problem.domain_in(group, place.site, place.host) {
                self.pods[group].add(domain, change);
            }
        }
    }

    /// Counts a node in or out, with the pods of these DaemonSets.
    pub fn count_node(&mut self, place: Place, daemons: &[usize], change: i32) {
        let problem = self.problem;
        for (scope, nodes) in problem.groups.scopes.iter().zip(&mut self.nodes) {
            if let Some(domain) = problem.domain(scope.key, Some(scope.filter), place.site, place.host) {
                nodes.add(domain, change);
            }
        }
        daemons.iter().for_each(|&daemon| self.count_pods(&problem.daemons[daemon].counts_in, place, change));
    }

    /// How many pods of the class the node may take, as far as other pods are concerned. Never `Ok(0)`.
    pub fn room(&self, class: &Class, place: Place, judge: Judge) -> Result<u32, Refusal> {
        let domain = |group| self.problem.domain_in(group, place.site, place.host);
        let mut most = u32::MAX;
        for &group in &class.rules.avoids {
            let Some(domain) = domain(group) else { continue };
            if self.pods[group].get(domain) > 0 {
                return Err(Refusal::Avoids(group));
            }
            let repels_itself = || class.counts_in(group);
            most = if repels_itself() { 1 } else { most };
        }
        for groups in &class.rules.joins {
            let absent = |&&group: &&GroupId| domain(group).is_none_or(|domain| self.pods[group].get(domain) == 0);
            let founds = || groups.iter().all(|&group| self.pods[group].total == 0 && class.counts_in(group));
            if let Some(&group) = groups.iter().find(absent).filter(|_| !founds()) {
                return Err(Refusal::Joins(group));
            }
        }
        for rule in &class.rules.spreads {
            match domain(rule.group).map_or(0, |domain| self.spread_room(class, rule, domain, judge)) {
                0 => return Err(Refusal::Spread(*rule)),
                room => most = most.min(room),
            }
        }
        Ok(most)
    }

    fn spread_room(&self, class: &Class, rule: &SpreadRule, domain: u32, judge: Judge) -> u32 {
        let (group, pods) = (&self.problem.groups.all[rule.group], &self.pods[rule.group]);
        let counted = class.counts_in(rule.group);
        let least = match (judge, self.quotas.get(&rule.group)) {
            // A fresh node can always be had, so the emptiest host is taken to have none.
            (Judge::Quota, _) if group.key == Key::Host => 0,
            (Judge::Quota, Some(quota)) if counted => return quota.room(rule, pods, domain),
            _ => {
                let domains = group.scope().map_or(0, |scope| self.nodes[scope].by_domain.len());
                let all_occupied = pods.by_domain.len() >= domains && domains >= rule.min_domains as usize;
                if all_occupied { pods.by_domain.values().copied().min().unwrap_or(0) } else { 0 }
            }
        };
        match least.saturating_add(rule.max_skew).checked_sub(pods.get(domain)) {
            Some(room) if counted => room,
            Some(_) => u32::MAX,
            None => 0,
        }
    }
}

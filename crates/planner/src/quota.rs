//! Spreads judged by where they must end, so that the packer can fill one node at a time.
//!
//! kube-scheduler admits a pod only while its domain is near the emptiest. Filling a node means running ahead in one
//! domain, which is fine as long as enough pods are kept back to bring the others level.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::fleet::Fleet;
use crate::ledger::Tally;
use crate::problem::SiteId;
use crate::problem::classes::{ClassId, SpreadRule};

#[derive(Clone)]
pub struct Quota {
    /// Domains that the waiting pods can get to.
    reachable: Vec<u32>,
    /// How many domains there will be, reachable or not.
    domains: u32,
    /// What the emptiest domain will hold in the end.
    level: u32,
    /// What all of them will hold together.
    total: u32,
}

impl Quota {
    fn new(reachable: BTreeSet<u32>, waiting: u32, pods: &Tally, nodes: &Tally) -> Self {
        let stuck: Vec<u32> = nodes.domains().filter(|domain| !reachable.contains(domain)).collect();
        let mut counts: Vec<u64> = reachable.iter().map(|&domain| pods.get(domain).into()).collect();
        counts.sort_unstable();
        // Pouring into the emptiest k domains raises them to their mean, and the true level is the lowest such mean.
        let poured = counts.iter().scan(u64::from(waiting), |sum, count| {
            *sum += count;
            Some(*sum)
        });
        let levels = poured.zip(1..).map(|(sum, domains)| (sum / domains) as u32);
        Self {
            level: levels.chain(stuck.iter().map(|&domain| pods.get(domain))).min().unwrap_or(0),
            domains: (reachable.len() + stuck.len()) as u32,
            reachable: reachable.into_iter().collect(),
            total: pods.total() + waiting,
        }
    }

    pub fn room(&self, rule: &SpreadRule, pods: &Tally, domain: u32) -> u32 {
        let level = if self.domains < rule.min_domains { 0 } else { self.level };
        let others = self.reachable.iter().filter(|&&other| other != domain);
        let kept_back: u32 = others.map(|&other| level.saturating_sub(pods.get(other))).sum();
        let spare = self.total.saturating_sub(pods.total()).saturating_sub(kept_back);
        level.saturating_add(rule.max_skew).saturating_sub(pods.get(domain)).min(spare)
    }
}

impl Fleet<'_> {
    /// Sets the quotas for the waiting pods of `classes`, which can reach what pools offer and the `also` sites.
    pub fn set_quotas(&mut self, classes: &[ClassId], also: &BTreeSet<SiteId>) {
        let problem = self.problem;
        let mut demand: BTreeMap<_, (BTreeSet<u32>, u32)> = BTreeMap::new();
        for &id in classes.iter().filter(|&&id| self.waiting[id] > 0) {
            let class = &problem.classes[id];
            // A preference must not narrow the domains, or it would defeat a required spread.
            let plain = problem.cohort_of(id).plain;
            let groups = class.rules.spreads.iter().map(|rule| rule.group);
            let groups = groups.filter(|&group| class.counts_in(group) && !problem.is_by_host(group));
            for group in groups.collect::<BTreeSet<_>>() {
                let offered = problem.lanes.iter().filter(|lane| {
                    problem.admits(lane.site, plain) && lane.offers.holding(&class.need).next().is_some()
                });
                let sites = offered
                    .map(|lane| lane.site)
                    .chain(also.iter().copied().filter(|&site| problem.admits(site, plain)));
                let (reachable, waiting) = demand.entry(group).or_default();
                reachable.extend(sites.filter_map(|site| problem.domain_in(group, site, 0)));
                *waiting += self.waiting[id];
            }
        }
        let ledger = &mut self.ledger;
        let mut quotas = FxHashMap::default();
        for (group, (reachable, waiting)) in demand {
            if let Some(scope) = problem.groups.all[group].scope() {
                quotas.insert(group, Quota::new(reachable, waiting, &ledger.pods[group], &ledger.nodes[scope]));
            }
        }
        ledger.quotas = quotas;
    }
}

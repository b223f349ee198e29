//! Works out, pool by pool, which rule removed the last machine that could have held a pod.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use tenon_model::{AnyOf, Obstacle, PodSpec, PoolVerdict, Text, Usage, WhyNot, labels};

use crate::fleet::{Fleet, Purchase};
use crate::ledger::{Judge, Refusal};
use crate::problem::amounts::{self, BASIC, Dimension, Dimensions};
use crate::problem::classes::ClassId;
use crate::problem::filter::{Filter, FilterId};
use crate::problem::groups::{Key, Members};
use crate::problem::lanes::LaneId;
use crate::problem::template::Template;

/// How far a pod got. The obstacle that it reached last is the one worth telling.
fn progress(obstacle: &Obstacle) -> u8 {
    match obstacle {
        Obstacle::Unusable(_) | Obstacle::Static { .. } | Obstacle::NothingOffered { .. } => 2,
        Obstacle::Taint(_) => 0,
        Obstacle::Selector { .. } | Obstacle::TopologyKey { .. } => 1,
        Obstacle::Volume { .. } => 3,
        Obstacle::TooSmall { .. } | Obstacle::AttachLimit { .. } => 4,
        Obstacle::HostPort { .. } => 5,
        Obstacle::Spread { .. } | Obstacle::Affinity { .. } | Obstacle::AntiAffinity { .. } => 6,
        Obstacle::SoldOut { .. } => 7,
        Obstacle::MinValues { .. } => 8,
        Obstacle::Limit { .. } => 9,
        Obstacle::Conflict => 10,
    }
}

pub struct Inquiry<'f, 'p> {
    fleet: &'f mut Fleet<'p>,
    /// What each pool, and lastly all of them, uses once the plan is carried out.
    usage: Vec<Usage>,
    filtered_out: FxHashMap<(usize, FilterId), Obstacle>,
}

impl<'f, 'p> Inquiry<'f, 'p> {
    pub fn new(fleet: &'f mut Fleet<'p>) -> Self {
        let (problem, snapshot) = (fleet.problem, fleet.problem.snapshot);
        let scopes = snapshot.pools.iter().map(|pool| Some(&*pool.name)).chain([None]);
        let mut usage: Vec<_> = scopes.map(|pool| snapshot.usage(pool)).collect();
        for (_, purchase) in fleet.purchases() {
            for scope in [problem.template_of(purchase.lane).pool_index, snapshot.pools.len()] {
                usage[scope].add(&usage_of(fleet, purchase));
            }
        }
        Self { fleet, usage, filtered_out: FxHashMap::default() }
    }

    pub fn why_not(&mut self, class: ClassId) -> WhyNot {
        let problem = self.fleet.problem;
        let mut verdicts = Vec::new();
        for (index, pool) in problem.snapshot.pools.iter().enumerate() {
            let templates =
                (0..problem.templates.len()).filter(|&template| problem.templates[template].pool_index == index);
            let obstacle = templates.map(|template| self.obstacle(class, template)).max_by_key(progress);
            let obstacle = obstacle.unwrap_or_else(|| match (&pool.unusable, pool.replicas) {
                (Some(why), _) => Obstacle::Unusable(why.clone()),
                (None, Some(replicas)) => Obstacle::Static { replicas },
                (None, None) => Obstacle::NothingOffered { requirement: Some(pool.requirements.to_string()) },
            });
            verdicts.push(PoolVerdict { pool: pool.name.clone(), obstacle });
        }
        verdicts.sort_by_key(|verdict| std::cmp::Reverse(progress(&verdict.obstacle)));
        if verdicts.is_empty() { WhyNot::NoPools } else { WhyNot::Pools(verdicts) }
    }

    fn obstacle(&mut self, class: ClassId, template: usize) -> Obstacle {
        let problem = self.fleet.problem;
        let lanes: Vec<LaneId> = problem.lanes_of[template]
            .clone()
            .filter(|&lane| problem.admits(problem.lanes[lane].site, class))
            .collect();
        if lanes.is_empty() {
            let filter = problem.classes[class].rules.filter;
            let diagnose = || {
                filtered_out(
                    &problem.templates[template],
                    &problem.filters[filter],
                    &problem.cohort_of(class).sample.spec,
                )
            };
            return self.filtered_out.entry((template, filter)).or_insert_with(diagnose).clone();
        }
        let need = &problem.classes[class].need;
        let fitting =
            |lane: LaneId| problem.lanes[lane].offers.all.iter().filter(|offer| amounts::fits(need, &offer.room));
        let roomy: Vec<LaneId> = lanes.iter().copied().filter(|&lane| fitting(lane).next().is_some()).collect();
        let mut sold_out = 0;
        let mut obstacles = Vec::new();
        for &lane in &roomy {
            let obstacle = self.lane_obstacle(class, lane);
            sold_out += if obstacle.is_none() { fitting(lane).count() } else { 0 };
            obstacles.extend(obstacle);
        }
        obstacles.extend((sold_out > 0).then_some(Obstacle::SoldOut { offerings: sold_out }));
        // Lanes are in order of price, and of equal obstacles the cheapest lane's says most.
        obstacles.into_iter().rev().max_by_key(progress).unwrap_or_else(|| self.too_small(class, &lanes))
    }

    /// For a lane that has a machine large enough. `None` when all of those are sold out.
    fn lane_obstacle(&mut self, id: ClassId, lane: LaneId) -> Option<Obstacle> {
        let problem = self.fleet.problem;
        let class = &problem.classes[id];
        let refused = self.fleet.imagine(lane, |fleet, place| {
            fleet
                .ledger
                .room(class, place, Judge::Scheduler)
                .err()
                .map(|refusal| refusal_as_obstacle(fleet, lane, refusal))
        });
        if refused.is_some() {
            return refused;
        }
        let mut machines = problem.lanes[lane].offers.holding(&class.need).map(|(offer, _)| Purchase { lane, offer });
        let in_stock = |&machine: &Purchase| {
            !self.fleet.headroom.is_out_of_stock(problem.template_of(lane), problem.offer(machine).item)
        };
        let cheapest = machines.find(in_stock)?;
        if let Some((wanted, found)) = self.fleet.forbidding_min_values(lane, &[(id, 1)]) {
            return Some(Obstacle::MinValues { key: wanted.key.clone(), wanted: wanted.count, found });
        }
        if self.fleet.affords(cheapest) || machines.any(|machine| self.fleet.affords(machine)) {
            return Some(Obstacle::Conflict);
        }
        let (template, more) = (problem.template_of(lane), usage_of(self.fleet, cheapest));
        let own = template.pool.limits.excess(&self.usage[template.pool_index], &more);
        let all = || problem.snapshot.limits.excess(&self.usage[problem.snapshot.pools.len()], &more);
        let limit = own.map(|excess| (false, excess)).or_else(|| all().map(|excess| (true, excess)));
        Some(limit.map_or(Obstacle::Conflict, |(all_pools, excess)| Obstacle::Limit { all_pools, excess }))
    }

    fn too_small(&self, class: ClassId, lanes: &[LaneId]) -> Obstacle {
        let problem = self.fleet.problem;
        let need = &problem.classes[class].need;
        let mut left: Vec<_> = lanes.iter().flat_map(|&lane| &problem.lanes[lane].offers.all).collect();
        let shelf = &problem.template_of(lanes[0]).shelf;
        // Scarce things such as GPUs first: "the largest type with a GPU has 4 CPU" says more than the reverse.
        for dimension in (BASIC..need.len()).chain(0..BASIC) {
            let Some(largest) = left.iter().copied().rev().max_by_key(|offer| offer.room[dimension]) else { break };
            let (wanted, most) = (need[dimension], largest.room[dimension]);
            if most < wanted {
                return match problem.dimensions.get(dimension) {
                    Dimension::Driver(driver) => {
                        Obstacle::AttachLimit { driver: driver.clone(), wanted: wanted as u32, most: most as u32 }
                    }
                    Dimension::Resource(resource) => Obstacle::TooSmall {
                        resource: resource.clone(),
                        wanted: problem.cohort_of(class).sample.spec.requests.get(resource),
                        free: Dimensions::quantity(dimension, most),
                        instance_type: shelf.instance_type(largest.item).name.clone(),
                    },
                };
            }
            left.retain(|offer| offer.room[dimension] >= wanted);
        }
        Obstacle::NothingOffered { requirement: Some("need for room for its DaemonSets".into()) }
    }
}

fn usage_of(fleet: &Fleet, purchase: Purchase) -> Usage {
    let (shelf, item) = (&fleet.problem.template_of(purchase.lane).shelf, fleet.problem.offer(purchase).item);
    shelf.instance_type(item).usage(shelf.offering(item))
}

fn refusal_as_obstacle(fleet: &Fleet, lane: LaneId, refusal: Refusal) -> Obstacle {
    let problem = fleet.problem;
    let id = refusal.group();
    let group = &problem.groups.all[id];
    let key: Text = problem.groups.key_name(group.key).into();
    match (refusal, &group.members) {
        (Refusal::Joins(_), _) => Obstacle::Affinity { key },
        (Refusal::Avoids(_), Members::Port(port)) => {
            let mut daemons = problem.lanes[lane].daemons.iter().map(|&daemon| &problem.daemons[daemon]);
            let daemon_set =
                daemons.find(|daemon| daemon.counts_in.contains(&id)).map(|daemon| daemon.pod.id.to_string());
            Obstacle::HostPort { port: (*port).clone(), daemon_set: daemon_set.unwrap_or_default().into() }
        }
        (Refusal::Avoids(_), _) => Obstacle::AntiAffinity { key },
        (Refusal::Spread(rule), _) => {
            let domains = group
                .scope()
                .filter(|_| group.key != Key::Host)
                .into_iter()
                .flat_map(|scope| fleet.ledger.nodes[scope].domains());
            let mut counts: Vec<_> = domains
                .map(|domain| (problem.values[domain as usize].clone(), fleet.ledger.pods[id].get(domain)))
                .collect();
            counts.sort();
            Obstacle::Spread { key, max_skew: rule.max_skew, counts, min_domains: rule.min_domains }
        }
    }
}

/// For a template none of whose machines passes the filter.
fn filtered_out(template: &Template, filter: &Filter, spec: &PodSpec) -> Obstacle {
    let mut items = template.shelf.all();
    if items.is_clear() {
        return Obstacle::NothingOffered { requirement: None };
    }
    for requirement in template.own_requirements() {
        template.keep_meeting(&mut items, &requirement);
        if items.is_clear() {
            return Obstacle::NothingOffered { requirement: Some(requirement.to_string()) };
        }
    }
    template.keep_tolerated(&mut items, filter);
    let mut taints = template.pool.taints_for(labels::SPOT);
    if let Some(taint) = taints.find(|taint| filter.minds(taint)).filter(|_| items.is_clear()) {
        return Obstacle::Taint(taint.clone());
    }
    for clause in &filter.clauses {
        let before = items.clone();
        template.keep_matching(&mut items, clause);
        if items.is_clear() && spec.volume_reach.contains(clause) {
            return Obstacle::Volume { wanted: clause.to_string() };
        } else if items.is_clear() {
            // The pod may want what only the spot taint keeps from it.
            let mut tainted = template.allowed();
            filter.clauses.iter().for_each(|clause| template.keep_matching(&mut tainted, clause));
            let taint =
                template.pool.spot_taints.iter().find(|taint| filter.minds(taint)).filter(|_| !tainted.is_clear());
            return taint.map_or_else(|| unmet(template, before, clause, spec), |taint| Obstacle::Taint(taint.clone()));
        }
    }
    Obstacle::Conflict
}

/// Names the requirement of a lone term that removes the last of `items`, with what they offer instead.
fn unmet(template: &Template, mut items: FixedBitSet, clause: &AnyOf, spec: &PodSpec) -> Obstacle {
    if let [term] = &clause.0[..] {
        for requirement in term.iter() {
            let before = items.clone();
            template.keep_meeting(&mut items, requirement);
            if items.is_clear() {
                let key = &requirement.key;
                let mut topology_keys =
                    spec.spreads.iter().map(|each| &each.key).chain(spec.affinity.iter().map(|each| &each.key));
                if requirement.values.is_empty() && topology_keys.any(|topology| topology == key) {
                    return Obstacle::TopologyKey { key: key.clone() };
                }
                let mut offered: BTreeSet<Text> =
                    before.ones().filter_map(|item| template.label(item, key).cloned()).collect();
                let listed =
                    template.pool.requirements.iter().filter(|own| own.key == *key && template.pool.is_custom(key));
                offered.extend(
                    listed
                        .flat_map(|own| own.values.clone())
                        .filter(|value| template.pool.requirements.admits(key, Some(value))),
                );
                return Obstacle::Selector {
                    wanted: requirement.to_string(),
                    offered: Some(offered.into_iter().collect()),
                };
            }
        }
    }
    Obstacle::Selector { wanted: clause.to_string(), offered: None }
}

//! A snapshot compiled into small integers. It does not change while the plan is made.

pub mod amounts;
pub mod classes;
mod custom;
pub mod filter;
pub mod groups;
pub mod lanes;
pub mod offers;
pub mod shelf;
pub mod template;
mod wishes;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tenon_model::{Pod, Snapshot, Text};

use amounts::{Amounts, Dimensions};
use classes::{Class, ClassId, Cohort, Demand};
use filter::{Filter, FilterId, Filters};
use groups::{GroupId, Groups, Key};
use lanes::{Lane, LaneId, SharedOffers};
use shelf::Shelf;
use template::Template;

pub type SiteId = usize;

/// All that the rules can see of a node, existing or new, beside its pods.
#[derive(PartialEq, Eq, Hash)]
pub struct Site {
    /// The filters that it passes.
    pub filters: FixedBitSet,
    /// For each topology key, an index into the problem's values.
    pub domains: Vec<Option<u32>>,
}

pub struct Daemon<'a> {
    pub pod: &'a Pod,
    pub filter: FilterId,
    pub need: Amounts,
    pub counts_in: Vec<GroupId>,
}

pub struct Problem<'a> {
    pub snapshot: &'a Snapshot,
    pub dimensions: Dimensions,
    pub filters: Filters<'a>,
    pub groups: Groups<'a>,
    pub cohorts: Vec<Cohort<'a>>,
    pub classes: Vec<Class>,
    pub daemons: Vec<Daemon<'a>>,
    /// Names of zones, capacity types and other domains.
    pub values: IndexSet<Text, FxBuildHasher>,
    pub sites: IndexSet<Site, FxBuildHasher>,
    /// The site of each node in the snapshot.
    pub node_sites: Vec<SiteId>,
    pub templates: Vec<Template<'a>>,
    pub lanes: Vec<Lane>,
    /// By template.
    pub lanes_of: Vec<Range<LaneId>>,
    /// Groups that some pending pod must be near, and that some pending pod is in.
    pub joined: FixedBitSet,
}

impl<'a> Problem<'a> {
    pub fn compile(snapshot: &'a Snapshot) -> Self {
        let mut demand = Demand::of(snapshot);
        let templates = templates(snapshot, &demand);
        let daemon = |pod: &'a Pod| Daemon {
            pod,
            filter: demand.filters.insert_full(Filter::of(&pod.spec)).0,
            need: demand.dimensions.need(&pod.spec),
            counts_in: demand.groups.membership(pod).counts_in,
        };
        let daemons = snapshot.daemons.iter().map(daemon).collect();
        let Demand { dimensions, filters, groups, cohorts, classes } = demand;
        let demanded = classes.iter().map(|class| class.rules.filter).collect();
        let mut joined: FixedBitSet =
            classes.iter().flat_map(|class| class.rules.joins.iter().flatten().copied()).collect();
        joined.intersect_with(&classes.iter().flat_map(|class| class.counts_in.iter().copied()).collect());
        let (values, sites, node_sites, lanes, lanes_of) = Default::default();
        let mut problem = Self {
            snapshot,
            dimensions,
            filters,
            groups,
            cohorts,
            classes,
            daemons,
            values,
            sites,
            node_sites,
            templates: Vec::new(),
            lanes,
            lanes_of,
            joined,
        };
        for node in &snapshot.nodes {
            let site = problem.intern_site(|_, filter| filter.passes(node), |key| node.label(key));
            problem.node_sites.push(site);
        }
        let mut shared = SharedOffers::default();
        for template in templates {
            problem.add_template(template, &demanded, &mut shared);
        }
        problem
    }

    pub fn cohort_of(&self, class: ClassId) -> &Cohort<'a> {
        &self.cohorts[self.classes[class].cohort]
    }

    pub fn template_of(&self, lane: LaneId) -> &Template<'a> {
        &self.templates[self.lanes[lane].template]
    }

    /// Whether the site's labels and taints let the class in.
    pub fn admits(&self, site: SiteId, class: ClassId) -> bool {
        self.sites[site].filters.contains(self.classes[class].rules.filter)
    }

    /// The domain in which a node counts for `key`, if it counts at all. A node's own domain is its `host` number.
    pub fn domain(&self, key: Key, filter: Option<FilterId>, site: SiteId, host: usize) -> Option<u32> {
        let site = &self.sites[site];
        match key {
            _ if filter.is_some_and(|filter| !site.filters.contains(filter)) => None,
            Key::Host => Some(host as u32),
            Key::Label(index) => site.domains[index],
        }
    }

    pub fn domain_in(&self, group: GroupId, site: SiteId, host: usize) -> Option<u32> {
        let group = &self.groups.all[group];
        self.domain(group.key, group.scope().map(|scope| self.groups.scopes[scope].filter), site, host)
    }

    /// Whether some machine would hold a pod of the class, limits aside.
    pub fn can_buy_for(&self, class: ClassId) -> bool {
        let holds =
            |lane: &Lane| self.admits(lane.site, class) && lane.offers.frontier_holds(&self.classes[class].need);
        self.lanes.iter().any(holds)
    }

    pub fn priority(&self, class: ClassId) -> i32 {
        self.cohort_of(class).sample.spec.priority
    }

    /// The groups in which the class must join other pending pods, or they must join it.
    pub fn bonds(&self, class: ClassId) -> impl Iterator<Item = GroupId> {
        let class = &self.classes[class];
        class.rules.joins.iter().flatten().chain(&class.counts_in).copied().filter(|&group| self.joined.contains(group))
    }

    /// The groups of pending pods with which the class must share a node.
    pub fn hosts_joined(&self, class: ClassId) -> impl Iterator<Item = GroupId> {
        let groups = self.classes[class].rules.joins.iter().flatten().copied();
        groups.filter(|&group| self.joined.contains(group) && self.is_by_host(group))
    }

    pub fn is_by_host(&self, group: GroupId) -> bool {
        self.groups.all[group].key == Key::Host
    }

    /// The most pods of the class that one new node can take, by their own rules.
    pub fn most_per_node(&self, class: ClassId) -> u32 {
        let class = &self.classes[class];
        let repels = class.rules.avoids.iter().filter(|&&group| class.counts_in(group)).map(|_| 1);
        let spreads =
            class.rules.spreads.iter().filter(|rule| self.is_by_host(rule.group) && class.counts_in(rule.group));
        repels.chain(spreads.map(|rule| rule.max_skew.max(1))).min().unwrap_or(u32::MAX)
    }

    fn intern_value(&mut self, value: &str) -> u32 {
        self.values.get_index_of(value).unwrap_or_else(|| self.values.insert_full(value.into()).0) as u32
    }

    fn intern_site<'l>(
        &mut self,
        passes: impl Fn(FilterId, &Filter) -> bool,
        label: impl Fn(&str) -> Option<&'l str>,
    ) -> SiteId {
        let mut filters = FixedBitSet::with_capacity(self.filters.len());
        filters.extend((0..self.filters.len()).filter(|&id| passes(id, &self.filters[id])));
        let domains =
            (0..self.groups.keys.len()).map(|key| label(self.groups.keys[key]).map(|value| self.intern_value(value)));
        let site = Site { filters, domains: domains.collect() };
        self.sites.insert_full(site).0
    }
}

fn templates<'a>(snapshot: &'a Snapshot, demand: &Demand) -> Vec<Template<'a>> {
    let mut shelves = FxHashMap::default();
    let mut templates = Vec::new();
    for (pool_index, pool) in
        snapshot.pools.iter().enumerate().filter(|(_, pool)| pool.unusable.is_none() && !pool.is_static())
    {
        let shelf = shelves
            .entry(Arc::as_ptr(&pool.catalog))
            .or_insert_with(|| Rc::new(Shelf::new(&pool.catalog, &demand.dimensions)));
        for custom in custom::labellings(snapshot, pool, demand) {
            templates.push(Template { pool, pool_index, custom, shelf: shelf.clone(), whereabouts: Vec::new() });
        }
    }
    templates
}

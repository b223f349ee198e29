//! A pool with its custom labels chosen: everything about a new node but the machine.

use std::rc::Rc;
use std::sync::LazyLock;

use fixedbitset::FixedBitSet;
use tenon_model::labels::{self, CAPACITY_TYPE, HOSTNAME, INITIALIZED, NODE_NAME, REGISTERED, SPOT};
use tenon_model::{AnyOf, Labels, Pool, Requirement, Text};

use super::filter::Filter;
use super::shelf::{Item, Shelf};

static TRUE: LazyLock<Text> = LazyLock::new(|| "true".into());
/// No selector can name a node that does not exist yet.
static UNNAMED: LazyLock<Text> = LazyLock::new(|| "(a new name)".into());

pub struct Template<'a> {
    pub pool: &'a Pool,
    /// The pool's place in the snapshot.
    pub pool_index: usize,
    pub custom: Labels,
    pub shelf: Rc<Shelf<'a>>,
    /// For each item that the pool allows, its lane, and its place among the lane's offers if it holds its DaemonSets.
    pub whereabouts: Vec<Option<(u32, Option<u32>)>>,
}

impl<'a> Template<'a> {
    /// The value of a label that the machine does not set.
    fn own_label(&self, key: &str) -> Option<&Text> {
        match key {
            HOSTNAME | NODE_NAME => Some(&UNNAMED),
            REGISTERED | INITIALIZED => Some(&TRUE),
            _ => (self.pool.labels.get(key))
                .or_else(|| self.pool.labels.get(labels::canonical(key)))
                .or_else(|| self.custom.get(key)),
        }
    }

    pub fn label(&self, item: Item, key: &str) -> Option<&Text> {
        let machine = self.shelf.instance_type(item).label(self.shelf.offering(item), labels::canonical(key));
        machine.or_else(|| self.own_label(key))
    }

    pub fn machine_decides(&self, key: &str) -> bool {
        key != labels::NODE_POOL && self.pool.is_well_known(key)
    }

    /// The pool's requirements, and its labels where the machine has a say in them.
    pub fn own_requirements(&self) -> impl Iterator<Item = Requirement> {
        let decided = self.pool.labels.iter().filter(|(key, _)| self.machine_decides(key));
        let labels = decided.map(|(key, value)| Requirement::equals(key.clone(), value.clone()));
        self.pool.requirements.iter().cloned().chain(labels)
    }

    /// The items that the pool may buy.
    pub fn allowed(&self) -> FixedBitSet {
        let mut items = self.shelf.all();
        self.own_requirements().for_each(|requirement| self.keep_meeting(&mut items, &requirement));
        items
    }

    pub fn keep_meeting(&self, items: &mut FixedBitSet, requirement: &Requirement) {
        let own = self.own_label(&requirement.key);
        if self.machine_decides(&requirement.key) {
            let admits = |value: Option<&Text>| requirement.admits(value.or(own).map(|value| &**value));
            items.intersect_with(&self.shelf.select(labels::canonical(&requirement.key), admits));
        } else if !requirement.admits(own.map(|value| &**value)) {
            items.clear();
        }
    }

    pub fn keep_matching(&self, items: &mut FixedBitSet, clause: &AnyOf) {
        let mut matching = self.shelf.none();
        for term in &clause.0 {
            let mut left = items.clone();
            for requirement in term.iter() {
                if !left.is_clear() {
                    self.keep_meeting(&mut left, requirement);
                }
            }
            matching.union_with(&left);
        }
        *items = matching;
    }

    pub fn keep_tolerated(&self, items: &mut FixedBitSet, filter: &Filter) {
        if self.pool.taints.iter().any(|taint| filter.minds(taint)) {
            items.clear();
        } else if self.pool.spot_taints.iter().any(|taint| filter.minds(taint)) {
            items.intersect_with(&self.shelf.select(CAPACITY_TYPE, |value| value.is_none_or(|value| **value != *SPOT)));
        }
    }

    pub fn passing(&self, items: &FixedBitSet, filter: &Filter) -> FixedBitSet {
        let mut items = items.clone();
        self.keep_tolerated(&mut items, filter);
        filter.clauses.iter().for_each(|clause| self.keep_matching(&mut items, clause));
        items
    }
}

//! Spreads, affinities and host ports all come down to counting some group of pods in each domain of a key.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tenon_model::{AffinityTerm, HostPort, Labels, Operator, Pod, Requirements, Text, labels};

use super::filter::FilterId;

pub type GroupId = usize;
pub type ScopeId = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    /// Every node is its own domain.
    Host,
    /// An index into [`Groups::keys`].
    Label(usize),
}

/// The nodes that a spread looks at, and how it divides them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scope {
    pub key: Key,
    pub filter: FilterId,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Group<'a> {
    pub key: Key,
    pub members: Members<'a>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Members<'a> {
    Spread {
        scope: ScopeId,
        namespace: &'a str,
        selector: Option<&'a Requirements>,
    },
    /// Pods that every one of these terms selects.
    Selected(Vec<&'a AffinityTerm>),
    /// Pods that have this term as required anti-affinity.
    Holders(&'a AffinityTerm),
    /// Pods whose host ports clash with this one.
    Port(&'a HostPort),
}

/// What a pod is to the groups.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Membership {
    pub counts_in: Vec<GroupId>,
    /// Groups of pods whose anti-affinity selects it.
    pub shunned_by: Vec<GroupId>,
}

pub struct Groups<'a> {
    pub keys: IndexSet<&'a str, FxBuildHasher>,
    pub scopes: IndexSet<Scope, FxBuildHasher>,
    pub all: IndexSet<Group<'a>, FxBuildHasher>,
    namespaces: &'a BTreeMap<Text, Labels>,
    /// Groups under a label that their pods must have, so that a pod is tested against few of them.
    by_label: FxHashMap<(&'a str, &'a str), Vec<GroupId>>,
    unindexed: Vec<GroupId>,
}

impl Group<'_> {
    pub fn scope(&self) -> Option<ScopeId> {
        if let Members::Spread { scope, .. } = self.members { Some(scope) } else { None }
    }
}

impl<'a> Groups<'a> {
    pub fn new(namespaces: &'a BTreeMap<Text, Labels>) -> Self {
        let (keys, scopes, all, by_label, unindexed) = Default::default();
        Self { keys, scopes, all, namespaces, by_label, unindexed }
    }

    pub fn key(&mut self, label: &'a str) -> Key {
        if label == labels::HOSTNAME { Key::Host } else { Key::Label(self.keys.insert_full(label).0) }
    }

    pub fn key_name(&self, key: Key) -> &'a str {
        match key {
            Key::Host => labels::HOSTNAME,
            Key::Label(index) => self.keys[index],
        }
    }

    pub fn intern(&mut self, label: &'a str, members: Members<'a>) -> GroupId {
        let selector = match &members {
            Members::Spread { selector, .. } => *selector,
            Members::Selected(terms) => terms.first().and_then(|term| term.selector.as_ref()),
            Members::Holders(term) => term.selector.as_ref(),
            Members::Port(_) => None,
        };
        let key = self.key(label);
        let (id, new) = self.all.insert_full(Group { key, members });
        if new {
            // Labels such as `app.kubernetes.io/component` are shared widely, so take the least used.
            let load = |key: &'a str, values: &'a [Text]| -> usize {
                values.iter().filter_map(|value| self.by_label.get(&(key, &**value))).map(Vec::len).sum()
            };
            let listed = selector.into_iter().flat_map(Requirements::iter).filter(|each| each.operator == Operator::In);
            match listed.min_by_key(|requirement| load(&requirement.key, &requirement.values)) {
                Some(requirement) => {
                    for value in &requirement.values {
                        self.by_label.entry((&requirement.key, value)).or_default().push(id);
                    }
                }
                None => self.unindexed.push(id),
            }
        }
        id
    }

    pub fn selects(&self, term: &AffinityTerm, pod: &Pod) -> bool {
        let namespace = &pod.id.namespace;
        let by_label = |selector: &Requirements| {
            let labels = self.namespaces.get(namespace);
            selector.matches_with(|key| match key {
                "kubernetes.io/metadata.name" => Some(namespace),
                _ => labels?.get(key).map(|value| &**value),
            })
        };
        (term.namespaces.contains(namespace) || term.namespace_selector.as_ref().is_some_and(by_label))
            && term.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
    }

    pub fn membership(&self, pod: &'a Pod) -> Membership {
        let mut membership = Membership::default();
        let indexed = pod.labels.iter().filter_map(|(key, value)| self.by_label.get(&(&**key, &**value))).flatten();
        for &id in indexed.chain(&self.unindexed) {
            let counts = match &self.all[id].members {
                Members::Spread { namespace, selector, .. } => {
                    !pod.terminating
                        && **namespace == *pod.id.namespace
                        && selector.is_some_and(|selector| !selector.is_empty() && selector.matches(&pod.labels))
                }
                Members::Selected(terms) => terms.iter().all(|term| self.selects(term, pod)),
                Members::Port(port) => pod.spec.host_ports.iter().any(|own| own.clashes(port)),
                Members::Holders(term) => {
                    if self.selects(term, pod) {
                        membership.shunned_by.push(id);
                    }
                    false
                }
            };
            if counts {
                membership.counts_in.push(id);
            }
        }
        membership.counts_in.extend(pod.spec.anti_affinity.iter().filter_map(|term| self.holders(term)));
        for ids in [&mut membership.counts_in, &mut membership.shunned_by] {
            ids.sort_unstable();
            ids.dedup();
        }
        membership
    }

    fn holders(&self, term: &'a AffinityTerm) -> Option<GroupId> {
        let key =
            if *term.key == *labels::HOSTNAME { Key::Host } else { Key::Label(self.keys.get_index_of(&*term.key)?) };
        self.all.get_index_of(&Group { key, members: Members::Holders(term) })
    }
}

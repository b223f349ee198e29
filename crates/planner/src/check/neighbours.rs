//! The rules that depend on other pods: host ports, affinity, anti-affinity and spread.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tenon_model::{AffinityTerm, Labels, Node, NodeState, Operator, Pod, PodSpec, Requirements, Spread, Text};

use super::stage::selects;

#[derive(Clone, Copy)]
enum Change {
    Came,
    Went,
}

/// A pod, the index of a node, and what the one did to the other.
type Entry<'a> = (&'a Pod, usize, Change);

/// Pods by domain. A domain without any is not listed.
type ByDomain<'a> = FxHashMap<&'a str, u32>;

/// A label that every pod matching some selector has, if there is one. It saves looking at all pods.
type Anchor<'a> = Option<(&'a str, &'a str)>;

/// Matching pods by domain. Lists only ever grow, so a count carries on from where it stopped.
#[derive(Default)]
struct Count<'a> {
    read: usize,
    by_domain: ByDomain<'a>,
}

/// Which rule of which pods a count is for.
type CountKey<'a> = (&'a str, *const PodSpec, &'static str, usize);

#[derive(Default)]
struct Domains<'a> {
    read: usize,
    names: FxHashSet<&'a str>,
}

pub struct Neighbours<'a> {
    pub nodes: Vec<&'a Node>,
    namespaces: &'a BTreeMap<Text, Labels>,
    /// The comings and goings of pods, under the anchors of the placed pods' selectors.
    lists: FxHashMap<Anchor<'a>, Vec<Entry<'a>>>,
    /// Pods that will land nobody knows where, under the same anchors.
    adrift: FxHashMap<Anchor<'a>, Vec<&'a Pod>>,
    with_ports: FxHashMap<usize, Vec<&'a Pod>>,
    /// The anti-affinity terms of bound pods, with the domains that they are held in.
    held: FxHashMap<Anchor<'a>, FxHashMap<&'a AffinityTerm, ByDomain<'a>>>,
    counts: FxHashMap<CountKey<'a>, Count<'a>>,
    domains: FxHashMap<Eligibility<'a>, Domains<'a>>,
}

/// All that decides which nodes a spread counts.
type Eligibility<'a> = (
    &'a str,
    Vec<&'a str>,
    Option<(&'a Requirements, &'a Option<tenon_model::AnyOf>)>,
    Option<&'a [tenon_model::Toleration]>,
);

fn anchor(selector: Option<&Requirements>) -> Anchor<'_> {
    let exact = selector?.iter().rfind(|each| each.operator == Operator::In && each.values.len() == 1)?;
    Some((&exact.key, &exact.values[0]))
}

fn anchors(pod: &Pod) -> impl Iterator<Item = Anchor<'_>> {
    pod.labels.iter().map(|(key, value)| Some((&**key, &**value))).chain([None])
}

fn term_selects(namespaces: &BTreeMap<Text, Labels>, term: &AffinityTerm, pod: &Pod) -> bool {
    let in_namespace = term.namespaces.contains(&pod.id.namespace)
        || term.namespace_selector.as_ref().is_some_and(|selector| {
            let mut labels = namespaces.get(&pod.id.namespace).cloned().unwrap_or_default();
            labels.insert("kubernetes.io/metadata.name".into(), pod.id.namespace.clone());
            selector.matches(&labels)
        });
    in_namespace && term.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
}

fn is_eligible(spec: &PodSpec, spread: &Spread, node: &Node) -> bool {
    node.state != NodeState::Leaving
        && spec.spreads.iter().all(|each| node.label(&each.key).is_some())
        && (!spread.honor_affinity || selects(spec, |key| node.label(key)))
        && (!spread.honor_taints || node.taints.iter().all(|taint| !taint.is_hard() || spec.tolerates(taint)))
}

fn spread_selects(spread: &Spread, pod: &Pod) -> bool {
    spread.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
}

impl Change {
    fn apply<'a>(self, counts: &mut ByDomain<'a>, domain: &'a str) {
        let count = counts.entry(domain).or_default();
        match self {
            Self::Came => *count += 1,
            Self::Went if *count > 1 => *count -= 1,
            Self::Went => _ = counts.remove(domain),
        }
    }
}

impl<'a> Neighbours<'a> {
    pub fn new(namespaces: &'a BTreeMap<Text, Labels>, placed: impl Iterator<Item = &'a Pod>) -> Self {
        let mut lists = FxHashMap::default();
        for pod in placed {
            let terms = pod.spec.affinity.iter().chain(&pod.spec.anti_affinity).map(|term| &term.selector);
            for selector in terms.chain(pod.spec.spreads.iter().map(|spread| &spread.selector)) {
                lists.entry(anchor(selector.as_ref())).or_default();
            }
        }
        let (nodes, adrift, with_ports, held, counts, domains) = Default::default();
        Self { nodes, namespaces, lists, adrift, with_ports, held, counts, domains }
    }

    pub fn add(&mut self, pod: &'a Pod, node: usize) {
        if !pod.spec.host_ports.is_empty() {
            self.with_ports.entry(node).or_default().push(pod);
        }
        self.record(pod, node, Change::Came);
    }

    /// Its host ports stay taken: pods leave only nodes that take no more.
    pub fn remove(&mut self, pod: &'a Pod, node: usize) {
        self.record(pod, node, Change::Went);
    }

    fn record(&mut self, pod: &'a Pod, node: usize, change: Change) {
        if !self.lists.is_empty() {
            anchors(pod).for_each(|anchor| _ = self.lists.get_mut(&anchor).map(|list| list.push((pod, node, change))));
        }
        for term in &pod.spec.anti_affinity {
            if let Some(domain) = self.nodes[node].label(&term.key) {
                let domains = self.held.entry(anchor(term.selector.as_ref())).or_default().entry(term).or_default();
                change.apply(domains, domain);
            }
        }
    }

    /// No spread or affinity that would count this pod can be judged.
    pub fn set_adrift(&mut self, pod: &'a Pod) {
        for anchor in anchors(pod).filter(|anchor| self.lists.contains_key(anchor)) {
            self.adrift.entry(anchor).or_default().push(pod);
        }
    }

    fn any_adrift(&self, selector: Option<&'a Requirements>, counts: impl Fn(&Pod) -> bool) -> bool {
        self.adrift.get(&anchor(selector)).is_some_and(|pods| pods.iter().any(|pod| counts(pod)))
    }

    pub fn admit(&mut self, pod: &'a Pod, index: usize) -> Result<(), String> {
        let (node, spec, namespaces) = (self.nodes[index], &*pod.spec, self.namespaces);
        let mut taken = self.with_ports.get(&index).into_iter().flatten().flat_map(|other| &other.spec.host_ports);
        if let Some(port) = taken.find(|taken| spec.host_ports.iter().any(|port| port.clashes(taken))) {
            return Err(format!("finds host port {port} taken"));
        }
        for (term, domains) in anchors(pod).filter_map(|anchor| self.held.get(&anchor)).flatten() {
            if node.label(&term.key).is_some_and(|domain| domains.contains_key(domain))
                && term_selects(namespaces, term, pod)
            {
                return Err("is shunned by another pod's anti-affinity".into());
            }
        }
        for (position, term) in spec.anti_affinity.iter().enumerate() {
            let counts = self.count(pod, ("anti", position), &term.key, term.selector.as_ref(), |other, _| {
                term_selects(namespaces, term, other)
            });
            if node.label(&term.key).is_some_and(|domain| counts.contains_key(domain)) {
                return Err(format!("breaks its anti-affinity over {}", term.key));
            }
        }
        self.admit_by_affinity(pod, node)?;
        spec.spreads
            .iter()
            .enumerate()
            .try_for_each(|(position, spread)| self.admit_by_spread(pod, node, position, spread))
    }

    fn admit_by_affinity(&mut self, pod: &'a Pod, node: &Node) -> Result<(), String> {
        let namespaces = self.namespaces;
        let wanted = |other: &Pod| pod.spec.affinity.iter().all(|term| term_selects(namespaces, term, other));
        let (mut all_here, mut any_anywhere) = (true, false);
        for (position, term) in pod.spec.affinity.iter().enumerate() {
            let domain = node.label(&term.key).ok_or_else(|| format!("needs a node with {}", term.key))?;
            let counts =
                self.count(pod, ("affinity", position), &term.key, term.selector.as_ref(), |other, _| wanted(other));
            all_here &= counts.contains_key(domain);
            any_anywhere |= !counts.is_empty();
        }
        let in_doubt = || pod.spec.affinity.iter().any(|term| self.any_adrift(term.selector.as_ref(), wanted));
        if all_here || !any_anywhere && wanted(pod) || in_doubt() {
            Ok(())
        } else {
            Err("is not near the pods that it must join".into())
        }
    }

    fn admit_by_spread(
        &mut self,
        pod: &'a Pod,
        node: &Node,
        position: usize,
        spread: &'a Spread,
    ) -> Result<(), String> {
        let spec = &*pod.spec;
        let domain = node.label(&spread.key).ok_or_else(|| format!("needs a node with {}", spread.key))?;
        let keys = spec.spreads.iter().map(|each| &*each.key).collect();
        let affinity = spread.honor_affinity.then_some((&spec.node_selector, &spec.node_affinity));
        let domains = self
            .domains
            .entry((&spread.key, keys, affinity, spread.honor_taints.then_some(&spec.tolerations)))
            .or_default();
        let eligible = self.nodes[domains.read..].iter().filter(|node| is_eligible(spec, spread, node));
        domains.names.extend(eligible.filter_map(|node| node.label(&spread.key)));
        domains.read = self.nodes.len();
        let domains = domains.names.len();

        let selects = |other: &Pod| other.id.namespace == pod.id.namespace && spread_selects(spread, other);
        let counts = self.count(pod, ("spread", position), &spread.key, spread.selector.as_ref(), |other, node| {
            let counted = !other.terminating && spread.selector.as_ref().is_some_and(|selector| !selector.is_empty());
            counted && selects(other) && is_eligible(spec, spread, node)
        });
        let none_empty = counts.len() == domains && domains >= spread.min_domains as usize;
        let least = if none_empty { counts.values().copied().min().unwrap_or(0) } else { 0 };
        let skew = counts.get(domain).copied().unwrap_or(0) + u32::from(selects(pod)) - least;
        if skew <= spread.max_skew || self.any_adrift(spread.selector.as_ref(), selects) {
            Ok(())
        } else {
            Err(format!("makes a skew of {skew} over {}", spread.key))
        }
    }

    fn count(
        &mut self,
        pod: &'a Pod,
        (rule, position): (&'static str, usize),
        key: &str,
        selector: Option<&'a Requirements>,
        counts: impl Fn(&Pod, &Node) -> bool,
    ) -> &ByDomain<'a> {
        let count = self.counts.entry((&pod.id.namespace, Arc::as_ptr(&pod.spec), rule, position)).or_default();
        let list = self.lists.get(&anchor(selector)).map_or(&[][..], Vec::as_slice);
        for &(other, node, change) in &list[count.read..] {
            if let Some(domain) = self.nodes[node].label(key).filter(|_| counts(other, self.nodes[node])) {
                change.apply(&mut count.by_domain, domain);
            }
        }
        count.read = list.len();
        &count.by_domain
    }
}

//! What a node's labels and taints must be like, whatever else runs on it.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use tenon_model::{AnyOf, Node, Operator, PodSpec, Requirement, Requirements, Spread, Taint, Text, Toleration};

pub type FilterId = usize;
pub type Filters<'a> = IndexSet<Filter<'a>, FxBuildHasher>;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Filter<'a> {
    /// Each must hold.
    pub clauses: Vec<AnyOf>,
    /// `None` when taints do not matter.
    pub tolerations: Option<&'a [Toleration]>,
    pub minds_soft_taints: bool,
}

impl<'a> Filter<'a> {
    /// Where the pod may run.
    pub fn of(spec: &'a PodSpec) -> Self {
        let mut filter = Self { tolerations: Some(&spec.tolerations), ..Self::default() };
        filter.require_affinity(spec);
        filter.clauses.extend(spec.volume_reach.iter().cloned());
        filter
    }

    /// The nodes whose pods and domains count for a spread. They need the keys of all its `siblings` too.
    pub fn of_spread(spec: &'a PodSpec, spread: &Spread, siblings: &[Spread]) -> Self {
        let mut filter = Self { tolerations: spread.honor_taints.then_some(&spec.tolerations), ..Self::default() };
        if spread.honor_affinity {
            filter.require_affinity(spec);
        }
        filter.require_keys(siblings.iter().map(|sibling| &sibling.key));
        filter
    }

    pub fn require(&mut self, requirements: Requirements) {
        if !requirements.is_empty() {
            self.clauses.push(AnyOf(vec![requirements]));
        }
    }

    pub fn require_keys<'k>(&mut self, keys: impl Iterator<Item = &'k Text>) {
        self.require(keys.map(|key| Requirement::new::<Text>(key.clone(), Operator::Exists, [])).collect());
    }

    fn require_affinity(&mut self, spec: &PodSpec) {
        self.require(spec.node_selector.clone());
        self.clauses.extend(spec.node_affinity.clone());
    }

    pub fn minds(&self, taint: &Taint) -> bool {
        let tolerated = |tolerations: &[Toleration]| tolerations.iter().any(|toleration| toleration.tolerates(taint));
        (taint.is_hard() || self.minds_soft_taints) && !self.tolerations.is_none_or(tolerated)
    }

    pub fn passes(&self, node: &Node) -> bool {
        !node.taints.iter().any(|taint| self.minds(taint))
            && self.clauses.iter().all(|clause| clause.matches_with(|key| node.label(key)))
    }

    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.clauses.iter().flat_map(|clause| &clause.0).flat_map(Requirements::iter)
    }
}

//! Preferences are treated as rules at first, and given up one at a time.

use std::cmp::Reverse;

use tenon_model::{AffinityTerm, PodSpec, PreferencePolicy, Requirements, Spread, Weighted};

/// The preferences that a pod still insists on. Each list is in the order in which they are given up.
#[derive(Clone, Default)]
pub struct Wishes<'a> {
    pub affinity: Vec<&'a AffinityTerm>,
    pub anti_affinity: Vec<&'a AffinityTerm>,
    /// Only the first is in force: terms are often alternatives, such as one zone or else another.
    pub node_affinity: Vec<&'a Requirements>,
    pub spreads: Vec<&'a Spread>,
    pub minds_soft_taints: bool,
}

fn heaviest_first<T>(terms: &[Weighted<T>]) -> Vec<&T> {
    let mut terms: Vec<_> = terms.iter().collect();
    terms.sort_by_key(|term| Reverse(term.weight));
    terms.into_iter().map(|weighted| &weighted.term).collect()
}

impl<'a> Wishes<'a> {
    /// From every wish down to none.
    pub fn stages(spec: &'a PodSpec, policy: PreferencePolicy, minds_soft_taints: bool) -> Vec<Self> {
        let preferences = &spec.preferences;
        let all = match policy {
            PreferencePolicy::Ignore => Self { minds_soft_taints, ..Self::default() },
            PreferencePolicy::Respect => Self {
                affinity: heaviest_first(&preferences.affinity),
                anti_affinity: heaviest_first(&preferences.anti_affinity),
                node_affinity: heaviest_first(&preferences.node_affinity),
                spreads: preferences.spreads.iter().collect(),
                minds_soft_taints,
            },
        };
        std::iter::successors(Some(all), Self::relaxed).collect()
    }

    fn relaxed(&self) -> Option<Self> {
        fn drop_first<T>(list: &mut Vec<T>) -> bool {
            (!list.is_empty()).then(|| list.remove(0)).is_some()
        }
        let mut next = self.clone();
        let dropped = drop_first(&mut next.affinity)
            || drop_first(&mut next.anti_affinity)
            || drop_first(&mut next.node_affinity)
            || drop_first(&mut next.spreads)
            || std::mem::take(&mut next.minds_soft_taints);
        dropped.then_some(next)
    }
}

//! What static pools add to a survey: the nodes that are too many, and the replacements that wait for a move.

use std::collections::BTreeSet;

use jiff::Timestamp;
use kube::ResourceExt;
use rustc_hash::FxHashMap;
use tenon_model::disruption::{Candidate, Motive};
use tenon_model::{Snapshot, Text};

use super::{Activity, Hindrance, Index, Surveyed};

impl Index {
    pub(super) fn add_surplus(
        &self,
        Surveyed { survey, kept, .. }: &mut Surveyed,
        snapshot: &Snapshot,
        claims: &[Option<Text>],
        activity: &Activity,
        now: Timestamp,
    ) {
        for (pool, roster) in self.node_pools().filter_map(|pool| Some((pool, self.roster(pool)?))) {
            let places: FxHashMap<&str, usize> =
                claims.iter().zip(0..).filter_map(|(claim, at)| Some((claim.as_deref()?, at))).collect();
            let place = |claim: &str| places.get(claim).copied();
            let mut surplus: BTreeSet<_> =
                self.surplus(&roster, now).iter().filter_map(|claim| place(&claim.name_any())).collect();
            let may_rotate = survey.terms.get(&*pool.name_any()).is_some_and(|terms| terms.drifted > 0);
            for (source, replacement) in &roster.replacements {
                let Some((source, replacement)) = place(source).zip(place(&replacement.name_any())) else { continue };
                let is_needed = match kept.get(&source) {
                    Some(Hindrance::Leaving) => true,
                    None | Some(Hindrance::Wanted | Hindrance::Nominated { .. }) => may_rotate,
                    Some(_) => false,
                };
                if is_needed {
                    survey.replacements.insert(source, replacement);
                    survey.candidates.retain(|each| each.node != replacement);
                    kept.insert(replacement, Hindrance::Wanted);
                } else {
                    surplus.insert(replacement);
                }
            }
            survey.candidates.retain(|each| !surplus.contains(&each.node));
            for node in surplus {
                kept.remove(&node);
                let movers = self.movers(&snapshot.nodes[node], activity);
                survey.candidates.push(Candidate { node, motive: Motive::Surplus, movers, unavailable: false });
            }
        }
    }
}

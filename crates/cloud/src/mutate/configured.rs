//! The mutators of the configuration file.

use std::sync::Arc;

use tenon_api::PriceChange;
use tenon_model::{Labels, Requirements, Resources};

use super::{Edited, Scope, matching, set_capacity};

/// Unlike overlays they stack: each sees what the one before it left.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mutator {
    pub requirements: Requirements,
    pub exclude: bool,
    pub price: Option<PriceChange>,
    /// Taken from allocatable.
    pub reserve: Resources,
    /// Extended resources, set in both capacity and allocatable.
    pub capacity: Resources,
    pub labels: Labels,
}

impl Mutator {
    pub(super) fn apply(&self, scope: &Scope, edited: &mut Edited) {
        let matched = matching(&self.requirements, &edited.whole, &[&scope.node_labels, &scope.object_labels]);
        if self.exclude || matched.is_empty() {
            edited.excluded.extend(matched);
            return;
        }
        let own = Arc::make_mut(&mut edited.whole);
        let all = matched.len() == own.offerings.len();
        // The configuration refuses a match that would resize only some offerings. Should a cloud's own labels still
        // split a type, no offering is promised more than it has.
        if all {
            set_capacity(own, &self.capacity);
            own.labels.extend(self.labels.clone());
        }
        own.allocatable.deduct(&self.reserve);
        for index in matched {
            let offering = &mut own.offerings[index];
            offering.price = self.price.map_or(offering.price, |change| change.apply(offering.price));
            if all {
                offering.labels.retain(|key, _| !self.labels.contains_key(key));
            } else {
                offering.labels.extend(self.labels.clone());
            }
        }
    }
}

//! Dropping the series of pools and node classes that have gone.

use std::collections::BTreeSet;

use kube::ResourceExt;
use prometheus::core::{Collector, MetricVec, MetricVecBuilder};
use rustc_hash::FxHashMap;
use tenon_model::labels::NODE_POOL;

use super::fleet::Fleet;
use super::text::label_name;
use crate::objects::label;

/// The names that are still in use. A deleted pool's claims go on being counted until the last has gone.
pub(super) struct Living {
    pools: BTreeSet<String>,
    classes: BTreeSet<String>,
    pool_label: String,
    class_label: String,
}

impl Living {
    pub fn of(fleet: &Fleet, class: &str) -> Self {
        let in_use = |key: &str| -> BTreeSet<String> {
            let of_claims = fleet.claims.iter().map(|claim| label(&**claim, key));
            let names = of_claims.chain(fleet.nodes.iter().map(|node| label(&**node, key)));
            names.chain([""]).map(Into::into).collect()
        };
        let (mut pools, mut classes) = (in_use(NODE_POOL), in_use(class));
        pools.extend(fleet.pools.iter().map(|pool| pool.name_any()));
        classes.extend(fleet.pools.iter().map(|pool| pool.spec.template.spec.node_class_ref.name.clone()));
        Self { pools, classes, pool_label: label_name(NODE_POOL), class_label: label_name(class) }
    }

    pub fn has_pool(&self, name: &str) -> bool {
        self.pools.contains(name)
    }

    pub fn prune<T: MetricVecBuilder>(&self, all: &MetricVec<T>) {
        let has_lapsed = |(&name, &value): (&&str, &&str)| {
            (name == "nodepool" || name == self.pool_label) && !self.has_pool(value)
                || name == self.class_label && !self.classes.contains(value)
        };
        for family in all.collect() {
            for series in family.get_metric() {
                let labels: FxHashMap<_, _> =
                    series.get_label().iter().map(|pair| (pair.name(), pair.value())).collect();
                if labels.iter().any(has_lapsed) {
                    // Another scrape may have been first.
                    all.remove(&labels).ok();
                }
            }
        }
    }
}

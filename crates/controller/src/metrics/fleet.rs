//! What a scrape takes from the index: pointers only, so that the lock is soon given back.

use std::collections::BTreeSet;
use std::sync::Arc;

use tenon_api::{NodeClaim, NodePool, slim};
use tenon_model::Text;

use crate::index::{Index, PodRecord};

pub(super) struct Fleet {
    pub pools: Vec<Arc<NodePool>>,
    pub claims: Vec<Arc<NodeClaim>>,
    pub nodes: Vec<Arc<slim::Node>>,
    pub pods: Vec<Arc<PodRecord>>,
    /// The keys of the labels that instance types have.
    pub provider_keys: BTreeSet<Text>,
}

impl Fleet {
    pub fn of(index: &Index, with_pods: bool) -> Self {
        let classes = index.node_pools().filter_map(|pool| index.node_class(&pool.spec.template.spec.node_class_ref));
        Self {
            pools: index.node_pools().cloned().collect(),
            claims: index.claims().cloned().collect(),
            nodes: index.nodes().cloned().collect(),
            pods: if with_pods { index.all_pods().cloned().collect() } else { Vec::new() },
            provider_keys: classes.flat_map(|class| class.catalog.keys()).cloned().collect(),
        }
    }
}

//! NodeClaims and Nodes, linked by provider ID.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::ResourceExt;
use kube::core::ObjectMeta;
use rustc_hash::FxHashMap;
use tenon_api::{NodeClaim, keys, slim};
use tenon_model::{Node, Text};

use super::links::Links;
use super::store::{Kind, Store, same_meta};
use super::{Change, Index};

#[derive(Default)]
pub struct Machines {
    pub claims: Store<Text, Arc<NodeClaim>>,
    pub nodes: Store<Text, Arc<slim::Node>>,
    claims_by_id: Links<Text, Text>,
    nodes_by_id: Links<Text, Text>,
    /// The joined nodes that are still up to date: by claim, and by Node for those that have none.
    pub claim_models: FxHashMap<Text, Arc<Node>>,
    pub node_models: FxHashMap<Text, Arc<Node>>,
}

impl Machines {
    /// Where several claims or Nodes have one provider ID, the first of each by name go together.
    pub fn node_name_of(&self, claim: &str) -> Option<&Text> {
        let id = self.claims.get(claim)?.provider_id()?;
        self.nodes_by_id.get(id).next().filter(|_| self.claims_by_id.get(id).next().is_some_and(|c| **c == *claim))
    }

    pub fn claim_name_of(&self, node: &str) -> Option<&Text> {
        let id = self.nodes.get(node)?.provider_id()?;
        self.claims_by_id.get(id).next().filter(|_| self.nodes_by_id.get(id).next().is_some_and(|n| **n == *node))
    }

    /// Has the node joined afresh for the next snapshot.
    pub fn touch(&mut self, node: &str) {
        self.node_models.remove(node);
        if let Some(claim) = self.claim_name_of(node).cloned() {
            self.claim_models.remove(&claim);
        }
    }

    fn touch_ids(&mut self, ids: [Option<&str>; 2]) {
        for id in ids.into_iter().flatten() {
            for claim in self.claims_by_id.get(id) {
                self.claim_models.remove(claim);
            }
            for node in self.nodes_by_id.get(id) {
                self.node_models.remove(node);
            }
        }
    }
}

/// The namespace and name of each pod that the claim was bought for.
pub fn expected_pods(claim: &NodeClaim) -> impl Iterator<Item = (&str, &str)> {
    claim.annotations().get(keys::PODS).into_iter().flat_map(|pods| pods.split(',')).filter_map(|id| id.split_once('/'))
}

/// Decoding leaves lists and maps half empty.
fn compact(meta: &mut ObjectMeta) {
    meta.managed_fields = None;
    meta.labels = meta.labels.take().map(BTreeMap::from_iter);
    meta.finalizers.iter_mut().for_each(Vec::shrink_to_fit);
    meta.owner_references.iter_mut().for_each(Vec::shrink_to_fit);
}

impl Kind for NodeClaim {
    type Key = Text;
    type Kept = Arc<Self>;

    fn store(index: &mut Index) -> &mut Store<Text, Self::Kept> {
        &mut index.machines.claims
    }

    fn keep(mut self, _: &Text, index: &mut Index) -> Option<Self::Kept> {
        index.identity(&self.spec.node_class_ref)?;
        compact(&mut self.metadata);
        self.status.iter_mut().for_each(|status| status.conditions.shrink_to_fit());
        self.spec.requirements.shrink_to_fit();
        // Claims list hundreds of instance types, and all much the same ones.
        for requirement in &mut self.spec.requirements {
            requirement.values.shrink_to_fit();
            for text in requirement.values.iter_mut().chain([&mut requirement.key]) {
                *text = index.texts.text(text);
            }
        }
        Some(Arc::new(self))
    }

    fn same(old: &Self::Kept, new: &Self::Kept) -> bool {
        same_meta(&old.metadata, &new.metadata) && old.status == new.status && old.spec == new.spec
    }

    fn changed(index: &mut Index, name: &Text, old: Option<&Self::Kept>, new: Option<&Self::Kept>) -> Change {
        let ids = [old, new].map(|claim| claim?.provider_id());
        let [unlinked, linked] = ids.map(|id| Some((index.texts.text(id?), name.clone())));
        let machines = &mut index.machines;
        machines.claims_by_id.replace(unlinked, linked);
        machines.claim_models.remove(name);
        machines.touch_ids(ids);
        let node = ids[1].or(ids[0]).and_then(|id| machines.nodes_by_id.get(id).next()).cloned();
        if old.is_none() && new.is_some_and(|claim| claim.pool().is_none()) {
            index.rebuild_pools();
        }
        let demand = index.displaces_pods([old, new].map(|claim| Some(&claim?.metadata)), node.as_deref());
        Change { demand, node, claim: Some(name.clone()), ..Change::PLAN }
    }
}

impl Kind for slim::Node {
    type Key = Text;
    type Kept = Arc<Self>;

    fn store(index: &mut Index) -> &mut Store<Text, Self::Kept> {
        &mut index.machines.nodes
    }

    fn keep(mut self, _: &Text, _: &mut Index) -> Option<Self::Kept> {
        compact(&mut self.metadata);
        Some(Arc::new(self))
    }

    fn same(old: &Self::Kept, new: &Self::Kept) -> bool {
        same_meta(&old.metadata, &new.metadata) && old.status == new.status && old.spec == new.spec
    }

    fn changed(index: &mut Index, name: &Text, old: Option<&Self::Kept>, new: Option<&Self::Kept>) -> Change {
        let ids = [old, new].map(|node| node?.provider_id());
        let [unlinked, linked] = ids.map(|id| Some((index.texts.text(id?), name.clone())));
        let machines = &mut index.machines;
        machines.nodes_by_id.replace(unlinked, linked);
        machines.node_models.remove(name);
        machines.touch_ids(ids);
        let claim = ids[1].or(ids[0]).and_then(|id| machines.claims_by_id.get(id).next()).cloned();
        let demand = index.displaces_pods([old, new].map(|node| Some(&node?.metadata)), Some(name));
        Change { demand, node: Some(name.clone()), claim, ..Change::PLAN }
    }
}

impl Index {
    pub fn claim(&self, name: &str) -> Option<&Arc<NodeClaim>> {
        self.machines.claims.get(name)
    }

    pub fn claims(&self) -> impl Iterator<Item = &Arc<NodeClaim>> {
        self.machines.claims.values()
    }

    pub fn claim_by_provider_id(&self, id: &str) -> Option<&Arc<NodeClaim>> {
        self.claim(self.machines.claims_by_id.get(id).next()?)
    }

    pub fn claim_of_node(&self, node: &str) -> Option<&Arc<NodeClaim>> {
        self.claim(self.machines.claim_name_of(node)?)
    }

    /// Drops a claim that was applied, with no resource version, ahead of a creation that then failed.
    pub fn forget_claim(&mut self, name: &str) -> Change {
        if self.claim(name).is_none_or(|claim| claim.metadata.resource_version.is_some()) {
            return Change::default();
        }
        let name = Text::from(name);
        let old = self.machines.claims.remove(&name);
        self.removed::<NodeClaim>(&name, old)
    }

    pub fn node(&self, name: &str) -> Option<&Arc<slim::Node>> {
        self.machines.nodes.get(name)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Arc<slim::Node>> {
        self.machines.nodes.values()
    }

    pub fn node_by_provider_id(&self, id: &str) -> Option<&Arc<slim::Node>> {
        self.nodes_by_provider_id(id).next()
    }

    pub fn nodes_by_provider_id<'a>(&'a self, id: &str) -> impl Iterator<Item = &'a Arc<slim::Node>> + use<'a> {
        self.machines.nodes_by_id.get(id).filter_map(|name| self.node(name))
    }

    /// Whether a deletion has just begun that leaves pods in need of another node.
    fn displaces_pods(&self, versions: [Option<&ObjectMeta>; 2], node: Option<&str>) -> bool {
        versions.map(|meta| meta.is_some_and(|meta| meta.deletion_timestamp.is_some())) == [false, true]
            && node.is_some_and(|node| self.pods_on(node).any(|record| record.is_reschedulable()))
    }
}

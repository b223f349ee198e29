//! What real nodes have shown of their instance types.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use tenon_api::{NodeClaim, ResourceList};
use tenon_cloud::Learned;
use tenon_model::labels::INSTANCE_TYPE;
use tenon_model::resources::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS};
use tenon_model::{Attachments, Quantity, Text};

use super::{Change, Index};
use crate::clock::since;

/// The kubelet reports these whole from the start, whereas devices appear one by one.
const STEADY: [&str; 4] = [CPU, MEMORY, PODS, EPHEMERAL_STORAGE];
/// An older claim may come from an earlier version of its node class.
const FRESH: Duration = Duration::from_hours(1);
/// Unless another node bears it out, so that one odd node does not shrink a type for ever.
const LIFETIME: Duration = Duration::from_hours(7 * 24);
/// So that not every new node causes a write.
const RENEWAL: Duration = Duration::from_hours(6);

/// The lowest figures seen on one node class's nodes of one type, where they fell short of what was expected.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LearnedSize {
    pub class: Text,
    pub class_generation: i64,
    pub instance_type: Text,
    pub allocatable: ResourceList,
    pub attach_limits: Attachments,
    /// The node that last lowered it or bore it out, and when.
    pub node: Text,
    pub seen: Timestamp,
}

/// By class and instance type.
pub type Sizes = BTreeMap<(Text, Text), LearnedSize>;

impl Index {
    pub fn sizes(&self) -> impl Iterator<Item = &LearnedSize> {
        self.sizes.values()
    }

    /// Learns from a Ready node that was launched lately. Returns the lesson if the type has shrunk.
    pub fn learn_from(&mut self, node: &str, now: Timestamp) -> Option<LearnedSize> {
        let (claim, real) = (self.claim_of_node(node)?, self.node(node).filter(|node| node.is_ready())?);
        claim.creation_timestamp().filter(|created| since(created.0, now) < FRESH)?;
        let (key, class) = (key_of(claim)?, self.node_class(&claim.spec.node_class_ref)?);
        let old = self.sizes.get(&key).cloned().unwrap_or_else(|| LearnedSize {
            class: key.0.clone(),
            class_generation: class.generation,
            instance_type: key.1.clone(),
            ..LearnedSize::default()
        });
        let mut new = LearnedSize { node: node.into(), seen: now, ..old.clone() };

        // The claim's figures are those after mutators, so a shortfall that one has allowed for teaches nothing.
        let (promised, real) = (&claim.status.as_ref()?.allocatable, &real.status.allocatable);
        for name in STEADY {
            let expected = if old.allocatable.contains(name) { &old.allocatable } else { promised };
            if Quantity::ZERO < real.get(name) && real.get(name) < expected.get(name) {
                new.allocatable.0.set(name, real.get(name));
            }
        }
        let (listed, limits) = (&class.catalog.get(&key.1)?.attach_limits, self.others.attach_limits.get(node));
        for (driver, &most) in limits.into_iter().flatten().filter(|(_, most)| **most > 0) {
            if old.attach_limits.get(driver).or(listed.get(driver)).is_none_or(|expected| most < *expected) {
                new.attach_limits.insert(driver.clone(), most);
            }
        }

        if new.allocatable != old.allocatable || new.attach_limits != old.attach_limits {
            self.sizes.insert(key, new.clone());
            self.rebuild_pools();
            return Some(new);
        }
        let borne_out = old.allocatable.iter().all(|(name, amount)| real.get(name) == amount)
            && old.attach_limits.iter().all(|(driver, most)| limits.and_then(|own| own.get(driver)) == Some(most));
        if borne_out && since(old.seen, now) >= RENEWAL {
            self.sizes.entry(key).and_modify(|held| *held = new);
        }
        None
    }

    pub fn restore_sizes(&mut self, sizes: &[LearnedSize], now: Timestamp) {
        self.sizes.extend(sizes.iter().map(|size| ((size.class.clone(), size.instance_type.clone()), size.clone())));
        self.forget_sizes_of_changed_classes();
        self.forget_old_sizes(now);
        self.rebuild_pools();
    }

    pub fn forget_old_sizes(&mut self, now: Timestamp) -> Change {
        let before = self.sizes.len();
        self.sizes.retain(|_, size| since(size.seen, now) < LIFETIME);
        if self.sizes.len() < before { self.rebuild_pools() } else { Change::default() }
    }

    pub(super) fn forget_sizes_of_changed_classes(&mut self) {
        self.sizes.retain(|(name, _), size| {
            let mut namesakes = self.pools.classes.values().filter_map(|classes| classes.get(name));
            namesakes.any(|class| class.generation == size.class_generation)
        });
    }

    /// For the mutators, by instance type.
    pub(super) fn learned_of(&self, class: &str) -> BTreeMap<Text, Learned> {
        let learned = |size: &LearnedSize| Learned {
            allocatable: size.allocatable.0.clone(),
            attach_limits: size.attach_limits.clone(),
        };
        let sizes = self.sizes().filter(|size| *size.class == *class);
        sizes.map(|size| (size.instance_type.clone(), learned(size))).collect()
    }

    pub(super) fn size_of(&self, claim: &NodeClaim) -> Option<&LearnedSize> {
        self.sizes.get(&key_of(claim)?)
    }
}

fn key_of(claim: &NodeClaim) -> Option<(Text, Text)> {
    Some((claim.spec.node_class_ref.name.as_str().into(), claim.labels().get(INSTANCE_TYPE)?.as_str().into()))
}

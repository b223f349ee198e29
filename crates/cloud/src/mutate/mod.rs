//! From raw catalogs to what each pool may buy.
//!
//! NodeOverlays apply first, then the configuration's mutators in order, then learned sizes and sold-out offerings.
//! Nothing here does I/O or reads a clock, and a raw catalog is never changed.

mod catalogs;
mod configured;
mod overlay;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tenon_model::{Attachments, Catalog, InstanceType, Labels, Requirements, Resources, Text, labels};

pub use self::catalogs::Catalogs;
use self::catalogs::{Edited, Sharing};
pub use self::configured::Mutator;
pub use self::overlay::{Overlaid, Overlay};
use crate::OfferingId;

/// By pool, then by instance type.
pub type LearnedSizes = BTreeMap<Text, BTreeMap<Text, Learned>>;

/// What real nodes turned out to have. It only ever lowers a type's figures.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Learned {
    pub allocatable: Resources,
    pub attach_limits: Attachments,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mutators {
    /// Those that passed validation, in any order.
    pub overlays: Vec<Overlay>,
    pub configured: Vec<Mutator>,
    pub learned: LearnedSizes,
    pub sold_out: BTreeSet<OfferingId>,
}

/// One pool, as mutators see it.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub pool: Text,
    /// The labels that the pool gives its nodes.
    pub node_labels: Labels,
    /// The labels on the NodePool and node class objects. NodeOverlays do not see them.
    pub object_labels: Labels,
    /// Its node class's catalog.
    pub raw: Arc<Catalog>,
}

impl Mutators {
    /// Whatever comes out as it was in `previous` keeps its `Arc`.
    pub fn apply(&self, scopes: &[Scope], previous: &Catalogs) -> Catalogs {
        // Only one of the pools that no mutator can tell apart is worked out.
        let mut distinct: Vec<&Scope> = Vec::new();
        let mut find = |scope| {
            distinct.iter().position(|other| self.alike(scope, other)).unwrap_or_else(|| {
                distinct.push(scope);
                distinct.len() - 1
            })
        };
        let kinds: Vec<usize> = scopes.iter().map(&mut find).collect();

        let (overlays, conflicts) = overlay::settle(&self.overlays, &distinct);
        let mut sharing = Sharing::new(previous);
        let views = distinct.iter().map(|scope| {
            sharing.view(&scope.raw, scope.raw.types().iter().map(|raw| self.edit(raw, scope, &overlays)))
        });
        let views: Vec<_> = views.collect();
        let pools = scopes.iter().zip(kinds).map(|(scope, kind)| (scope.pool.clone(), views[kind].clone()));
        Catalogs::new(pools, conflicts, previous)
    }

    fn alike(&self, a: &Scope, b: &Scope) -> bool {
        let overlaid = self.overlays.iter().map(|overlay| &overlay.requirements);
        let asked = overlaid.chain(self.configured.iter().map(|mutator| &mutator.requirements));
        let mut keys = asked.flat_map(Requirements::iter).flat_map(|r| [&*r.key, labels::canonical(&r.key)]);
        Arc::ptr_eq(&a.raw, &b.raw)
            && self.learned.get(&a.pool) == self.learned.get(&b.pool)
            && keys.all(|key| {
                a.node_labels.get(key) == b.node_labels.get(key) && a.object_labels.get(key) == b.object_labels.get(key)
            })
    }

    fn edit(&self, raw: &Arc<InstanceType>, scope: &Scope, overlays: &[&Overlay]) -> Edited {
        let mut edited = Edited::from(raw.clone());
        overlay::apply(overlays, scope, &mut edited);
        for mutator in &self.configured {
            mutator.apply(scope, &mut edited);
        }
        let learned = self.learned.get(&scope.pool).and_then(|sizes| sizes.get(&raw.name));
        for (name, real) in learned.into_iter().flat_map(|learned| learned.allocatable.iter()) {
            if real < edited.whole.allocatable.get(name) {
                Arc::make_mut(&mut edited.whole).allocatable.set(name.clone(), real);
            }
        }
        for (driver, real) in learned.into_iter().flat_map(|learned| &learned.attach_limits) {
            if edited.whole.attach_limits.get(driver).is_none_or(|listed| real < listed) {
                Arc::make_mut(&mut edited.whole).attach_limits.insert(driver.clone(), *real);
            }
        }
        for (index, offering) in raw.offerings.iter().enumerate() {
            if !self.sold_out.is_empty() && self.sold_out.contains(&OfferingId::new(raw, offering)) {
                Arc::make_mut(&mut edited.whole).offerings[index].available = false;
            }
        }
        edited
    }
}

/// The indexes of the offerings that meet `requirements`. A label is the machine's, or else the first of `others`'.
fn matching(requirements: &Requirements, instance_type: &InstanceType, others: &[&Labels]) -> Vec<usize> {
    let matches = |index: &usize| {
        requirements.matches_with(|key| {
            let stable = labels::canonical(key);
            let own = instance_type.label(&instance_type.offerings[*index], stable);
            own.or_else(|| others.iter().find_map(|labels| labels.get(key).or(labels.get(stable))))
                .map(|value| &**value)
        })
    };
    (0..instance_type.offerings.len()).filter(matches).collect()
}

fn set_capacity(instance_type: &mut InstanceType, capacity: &Resources) {
    for (name, amount) in capacity.iter() {
        instance_type.capacity.set(name.clone(), amount);
        instance_type.allocatable.set(name.clone(), amount);
    }
}

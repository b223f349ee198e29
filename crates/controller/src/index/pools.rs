//! NodePools, joined with the configuration, their node classes and the overlays.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kube::ResourceExt;
use rustc_hash::FxHashMap;
use tenon_api::slim::model_labels;
use tenon_api::{Faults, NodeClaim, NodeClassRef, NodeOverlay, NodePool, ProviderLabels, Requirement, keys};
use tenon_cloud::{Catalogs, Identity, Mutators, NodeClass, NodeClasses, NodeConfig, OfferingId, Overlay, Scope};
use tenon_model::labels::{INSTANCE_TYPE, NODE_POOL};
use tenon_model::{Choice, InstanceType, Labels, Pool, Taint, Text};

use super::store::{Kind, Store, same_meta};
use super::{Change, Index};
use crate::objects::choice_parts;

#[derive(Default)]
pub struct Pools {
    objects: Store<Text, Arc<NodePool>>,
    overlays: Store<Text, Arc<NodeOverlay>>,
    /// By the group and kind of the class.
    pub classes: BTreeMap<(&'static str, &'static str), Arc<NodeClasses>>,
    sold_out: BTreeSet<OfferingId>,
    catalogs: Catalogs,
    pub models: BTreeMap<Text, Pool>,
}

/// Kinds that pools are built from. Their statuses play no part.
macro_rules! shapes_pools {
    ($($kind:ty => $store:ident,)*) => {$(
        impl Kind for $kind {
            type Key = Text;
            type Kept = Arc<Self>;

            fn store(index: &mut Index) -> &mut Store<Text, Self::Kept> {
                &mut index.pools.$store
            }

            fn keep(mut self, _: &Text, _: &mut Index) -> Option<Self::Kept> {
                self.metadata.managed_fields = None;
                Some(Arc::new(self))
            }

            fn same(old: &Self::Kept, new: &Self::Kept) -> bool {
                same_meta(&old.metadata, &new.metadata) && old.status == new.status && old.spec == new.spec
            }

            fn changed(index: &mut Index, _: &Text, old: Option<&Self::Kept>, new: Option<&Self::Kept>) -> Change {
                let [old, new] =
                    [old, new].map(|kept| kept.map(|kept| (&kept.spec, kept.labels(), &kept.metadata.deletion_timestamp)));
                if old == new { Change::OBJECT } else { index.rebuild_pools() }
            }
        }
    )*};
}

shapes_pools! {
    NodePool => objects,
    NodeOverlay => overlays,
}

impl Index {
    pub fn set_node_classes(&mut self, identity: Identity, classes: Arc<NodeClasses>) -> Change {
        let old = self.pools.classes.insert((identity.class_group, identity.class_kind), classes.clone());
        if old.is_some_and(|old| Arc::ptr_eq(&old, &classes) || old == classes) {
            return Change::default();
        }
        self.forget_sizes_of_changed_classes();
        self.rebuild_pools()
    }

    pub fn set_sold_out(&mut self, sold_out: BTreeSet<OfferingId>) -> Change {
        if self.pools.sold_out == sold_out {
            return Change::default();
        }
        self.pools.sold_out = sold_out;
        self.rebuild_pools()
    }

    /// `None` for a pool of another autoscaler, too.
    pub fn node_pool(&self, name: &str) -> Option<&Arc<NodePool>> {
        self.pools.objects.get(name).filter(|pool| self.identity(class_of(pool)).is_some())
    }

    pub fn node_pools(&self) -> impl Iterator<Item = &Arc<NodePool>> {
        self.pools.objects.values().filter(|pool| self.identity(class_of(pool)).is_some())
    }

    /// As they are now, so that a claim's hash can be that of the template that it was planned from.
    pub(crate) fn node_pools_by_name(&self) -> FxHashMap<Text, Arc<NodePool>> {
        self.node_pools().map(|pool| (pool.name_any().into(), pool.clone())).collect()
    }

    pub fn overlays(&self) -> impl Iterator<Item = &Arc<NodeOverlay>> {
        self.pools.overlays.values()
    }

    pub fn node_class(&self, class: &NodeClassRef) -> Option<&NodeClass> {
        let identity = self.identity(class)?;
        self.pools.classes.get(&(identity.class_group, identity.class_kind))?.get(&*class.name)
    }

    pub fn catalogs(&self) -> &Catalogs {
        &self.pools.catalogs
    }

    pub fn pool(&self, name: &str) -> Option<&Pool> {
        self.pools.models.get(name)
    }

    /// What a claim buys through. One that has no pool gets its class's catalog, after mutators.
    fn pool_for(&self, claim: &NodeClaim) -> Option<Cow<'_, Pool>> {
        if let Some(name) = claim.pool() {
            return self.pool(name).map(Cow::Borrowed);
        }
        let name = scope_name(claim);
        let catalog = self.catalogs().for_sale(&name)?.clone();
        Some(Cow::Owned(Pool { name, catalog, labels: model_labels(&claim.metadata.labels), ..Pool::default() }))
    }

    /// Every offering that a claim allows, sold out or not: the one that was planned, then the rest by price.
    pub fn choices(&self, claim: &NodeClaim) -> Vec<Choice> {
        let Some(pool) = self.pool_for(claim) else { return Vec::new() };
        let requirements = Requirement::all_to_model(&claim.spec.requirements);
        let planned = claim.annotations().get(keys::CHOICE);
        let suits = |instance_type: &&Arc<InstanceType>| {
            // The planner has tested each type that it lists against that type's own DaemonSets.
            requirements.admits(INSTANCE_TYPE, Some(&instance_type.name))
                && (planned.is_some() || claim.spec.resources.requests.fits_in(&instance_type.allocatable))
        };
        let mut choices = Vec::new();
        for instance_type in pool.catalog.types().iter().filter(suits) {
            let offerings = instance_type.offerings.iter().enumerate();
            let allowed = offerings.filter(|(_, offering)| pool.allows(&requirements, instance_type, offering));
            choices.extend(allowed.map(|(offering, _)| Choice { instance_type: instance_type.clone(), offering }));
        }
        choices.sort_by(|a, b| a.offering().price.total_cmp(&b.offering().price));
        let is_planned = |choice: &Choice| planned.is_some_and(|planned| planned.split('/').eq(choice_parts(choice)));
        if let Some(first) = choices.iter().position(is_planned) {
            choices[..=first].rotate_right(1);
        }
        choices
    }

    /// The offering that a claim's machine came from, even if it is no longer for sale.
    pub fn bought(&self, claim: &NodeClaim, instance_type: &str, zone: &str, capacity_type: &str) -> Option<Choice> {
        self.catalogs().known(&scope_name(claim), instance_type, zone, capacity_type)
    }

    /// The pool's own faults, and its collisions with the configuration.
    pub fn validate_pool(&self, pool: &NodePool) -> Result<(), Faults> {
        let (class, unknown) = (class_of(pool), BTreeSet::new());
        let provider = ProviderLabels {
            domain: self.identity(class).map_or("", |identity| identity.label_domain),
            keys: self.node_class(class).map_or(&unknown, |class| class.catalog.keys()),
        };
        let mut faults = pool.validate(provider).err().unwrap_or_default();
        collisions(&mut faults, pool, &self.config().nodes);
        faults.into_result()
    }

    /// Conflicts between overlays are in [`Self::catalogs`].
    pub fn validate_overlay(&self, overlay: &NodeOverlay) -> Result<(), Faults> {
        let classes = self.pools.classes.values().flat_map(|classes| classes.values());
        let keys = classes.flat_map(|class| class.catalog.keys()).cloned().collect();
        let mut domains = self.settings.identities.iter().map(|identity| identity.label_domain).chain([""]);
        domains.try_for_each(|domain| overlay.validate(ProviderLabels { domain, keys: &keys }))
    }

    pub(super) fn identity(&self, class: &NodeClassRef) -> Option<&Identity> {
        self.settings.identities.iter().find(|identity| identity.serves(&class.group, &class.kind))
    }

    pub(super) fn rebuild_pools(&mut self) -> Change {
        let usable =
            |o: &&Arc<NodeOverlay>| o.metadata.deletion_timestamp.is_none() && self.validate_overlay(o).is_ok();
        let scopes = self.scopes();
        let learned = scopes.iter().map(|(scope, class)| (scope.pool.clone(), self.learned_of(class))).collect();
        let scopes: Vec<_> = scopes.into_iter().map(|(scope, _)| scope).collect();
        let mutators = Mutators {
            overlays: self.overlays().filter(usable).map(|overlay| Overlay::from(&**overlay)).collect(),
            configured: self.config().mutators.clone(),
            sold_out: self.pools.sold_out.clone(),
            learned,
        };
        self.pools.catalogs = mutators.apply(&scopes, &self.pools.catalogs);
        self.pools.models =
            self.pools.objects.iter().map(|(name, pool)| (name.clone(), self.model(name, pool))).collect();
        self.machines.claim_models.clear();
        self.machines.node_models.clear();
        Change::PLAN
    }

    /// Each with the name of its node class.
    fn scopes(&self) -> Vec<(Scope, String)> {
        let scope = |pool: Text, class: &NodeClassRef, node_labels: Labels, own_labels: Labels| {
            let name = class.name.clone();
            let class = self.node_class(class)?;
            let object_labels = class.labels.clone().into_iter().chain(own_labels).collect();
            let raw = if self.gates().reserved_capacity {
                class.catalog.clone()
            } else {
                class.catalog.without_reservations()
            };
            Some((Scope { pool, node_labels, object_labels, raw }, name))
        };
        let pools = self.pools.objects.iter().filter_map(|(name, pool)| {
            scope(name.clone(), class_of(pool), self.node_labels(name, pool), model_labels(&pool.metadata.labels))
        });
        let lone = self.claims().filter(|claim| claim.pool().is_none());
        let lone: BTreeMap<_, _> = lone.map(|claim| (scope_name(claim), &claim.spec.node_class_ref)).collect();
        let lone = lone
            .into_iter()
            .filter_map(|(name, class)| scope(name, class, Labels::from([class_label(class)]), Labels::new()));
        pools.chain(lone).collect()
    }

    fn node_labels(&self, name: &Text, pool: &NodePool) -> Labels {
        let mut labels = model_labels(&pool.spec.template.metadata.labels);
        labels.extend(self.config().nodes.labels.clone());
        labels.extend([(NODE_POOL.into(), name.clone()), class_label(class_of(pool))]);
        labels
    }

    fn model(&self, name: &Text, pool: &NodePool) -> Pool {
        let (template, config) = (&pool.spec.template.spec, &self.config().nodes);
        let own: Vec<_> = template.taints.iter().flatten().map(tenon_api::Taint::to_model).collect();
        let beyond = |taints: &[Taint]| taints.iter().filter(|taint| !own.contains(taint)).cloned().collect::<Vec<_>>();
        Pool {
            name: name.clone(),
            weight: pool.spec.weight.and_then(|weight| weight.try_into().ok()).unwrap_or(0),
            labels: self.node_labels(name, pool),
            taints: [own.clone(), beyond(&config.taints)].concat(),
            spot_taints: beyond(&config.spot_taints),
            requirements: Requirement::all_to_model(&template.requirements),
            min_values: pool.spec.min_values(),
            limits: pool.spec.model_limits(),
            catalog: self.catalogs().for_sale(name).cloned().unwrap_or_default(),
            replicas: pool.spec.replicas.map(|replicas| replicas.try_into().unwrap_or(0)),
            unusable: self.unusable(pool).map(Into::into),
        }
    }

    /// It is worked out afresh, not read from the pool's conditions, which trail its spec.
    fn unusable(&self, pool: &NodePool) -> Option<String> {
        let class @ NodeClassRef { group, kind, name } = class_of(pool);
        if pool.metadata.deletion_timestamp.is_some() {
            return Some("is being deleted".into());
        }
        if self.identity(class).is_none() {
            return Some(format!("has a node class of kind {kind} in {group}, which this provider does not serve"));
        }
        if pool.spec.replicas.is_some() && !self.gates().static_capacity {
            return Some("has spec.replicas, and the feature gate StaticCapacity is off".into());
        }
        if let Err(faults) = self.validate_pool(pool) {
            return Some(format!("is not Ready: {faults}"));
        }
        match self.node_class(class) {
            None => Some(format!("is not Ready: {kind} {name} does not exist")),
            Some(class) => class.not_ready.as_ref().map(|why| format!("is not Ready: {kind} {name}: {}", why.message)),
        }
    }
}

fn class_of(pool: &NodePool) -> &NodeClassRef {
    &pool.spec.template.spec.node_class_ref
}

fn class_label(class: &NodeClassRef) -> (Text, Text) {
    (class.label_key().into(), class.name.as_str().into())
}

/// The name that a claim's catalog goes by. No pool's name has a `/`.
fn scope_name(claim: &NodeClaim) -> Text {
    let class = &claim.spec.node_class_ref;
    claim.pool().map_or_else(|| format!("{}/{}", class.label_key(), class.name).into(), Text::from)
}

/// A pool may repeat what the configuration gives every node, but not contradict it.
fn collisions(faults: &mut Faults, pool: &NodePool, config: &NodeConfig) {
    let template = &pool.spec.template;
    for (key, value) in &config.labels {
        let problem = format!("the configuration's nodes.labels sets {key}={value} on every node: change one of them");
        if template.metadata.labels.as_ref().and_then(|labels| labels.get(&**key)).is_some_and(|own| **own != **value) {
            faults.add(format_args!("spec.template.metadata.labels[{key}]"), &problem);
        }
        for (index, requirement) in template.spec.requirements.iter().enumerate() {
            if requirement.key == *key && !requirement.to_model().admits(Some(value)) {
                faults.add(format_args!("spec.template.spec.requirements[{index}]"), &problem);
            }
        }
    }
    let lists = [("taints", &template.spec.taints), ("startupTaints", &template.spec.startup_taints)];
    for (setting, configured) in [("taints", &config.taints), ("spotTaints", &config.spot_taints)] {
        for (list, taints) in lists {
            for (index, own) in taints.iter().flatten().enumerate() {
                let clashes = |t: &&Taint| own.same_slot(&(*t).into()) && (list != "taints" || own.to_model() != **t);
                if let Some(taint) = configured.iter().find(clashes) {
                    let problem = format_args!("the configuration's nodes.{setting} has {taint}: change one of them");
                    faults.add(format_args!("spec.template.spec.{list}[{index}]"), problem);
                }
            }
        }
    }
}

//! A NodePool, joined with the configuration and the catalog that it buys from.

use std::sync::Arc;

use crate::labels::{self, NODE_POOL, SPOT, WELL_KNOWN};
use crate::resources::PODS;
use crate::{
    Catalog, InstanceType, Labels, Limits, Offering, Owner, Pod, PodId, PodSpec, Quantity, Requirement, Requirements,
    Resources, Taint, Text, Toleration,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pool {
    pub name: Text,
    pub weight: u32,
    /// For every node: the template's, the configuration's, and those that name the pool and its node class.
    pub labels: Labels,
    /// For every node, the configuration's included. Startup taints keep no pod out, and are not here.
    pub taints: Vec<Taint>,
    pub spot_taints: Vec<Taint>,
    pub requirements: Requirements,
    pub min_values: Vec<MinValues>,
    pub limits: Limits,
    /// After mutators.
    pub catalog: Arc<Catalog>,
    /// Why it launches nothing for pods, as a clause: "is not Ready: …", "is being deleted".
    pub unusable: Option<Text>,
    /// A static pool has this many nodes, and launches none for pods.
    pub replicas: Option<u64>,
}

/// A claim's instance types must span `count` values of `key`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MinValues {
    pub key: Text,
    pub count: usize,
}

impl Pool {
    pub const KIND: &str = "NodePool";

    pub fn is_static(&self) -> bool {
        self.replicas.is_some()
    }

    /// The stand-in for a node that a static pool lacks.
    pub fn replica(&self, number: u64) -> Pod {
        let spec = PodSpec {
            requests: Resources::from_iter([(PODS, Quantity::from_units(1))]),
            node_selector: [Requirement::equals(Text::from(NODE_POOL), self.name.clone())].into_iter().collect(),
            tolerations: vec![Toleration::default()],
            ..PodSpec::default()
        };
        Pod {
            id: self.replica_id(number),
            owner: Some(Arc::new(Owner { kind: Self::KIND.into(), name: self.name.clone() })),
            spec: Arc::new(spec),
            ..Pod::default()
        }
    }

    pub fn replica_id(&self, number: u64) -> PodId {
        PodId::stand_in(&*self.name, "replica", number)
    }

    /// Whether the machine decides this label. For any other key, a requirement makes Tenon choose a value.
    pub fn is_well_known(&self, key: &str) -> bool {
        WELL_KNOWN.contains(&labels::canonical(key)) || self.catalog.keys().contains(key)
    }

    /// Whether a requirement on `key` is met by labelling the node with a value that it admits.
    pub fn is_custom(&self, key: &str) -> bool {
        !self.is_well_known(key) && !self.labels.contains_key(key)
    }

    /// A label of a node bought through `offering`, custom keys aside.
    pub fn label<'a>(&'a self, instance_type: &'a InstanceType, offering: &'a Offering, key: &str) -> Option<&'a Text> {
        let stable = labels::canonical(key);
        instance_type.label(offering, stable).or_else(|| self.labels.get(key)).or_else(|| self.labels.get(stable))
    }

    /// Whether the offering meets `requirements` (the pool's or a claim's), and contradicts none of the pool's labels.
    pub fn allows(&self, requirements: &Requirements, instance_type: &InstanceType, offering: &Offering) -> bool {
        let agrees = |(key, value): (&Text, &Text)| self.label(instance_type, offering, key) == Some(value);
        self.labels.iter().all(agrees)
            && requirements.iter().all(|requirement| {
                requirement.admits(self.label(instance_type, offering, &requirement.key).map(|value| &**value))
                    || self.is_custom(&requirement.key)
            })
    }

    pub fn taints_for(&self, capacity_type: &str) -> impl Iterator<Item = &Taint> {
        self.taints.iter().chain(if capacity_type == SPOT { &self.spot_taints[..] } else { &[] })
    }
}

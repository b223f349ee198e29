//! The planner's whole output.

use std::sync::Arc;

use crate::{InstanceType, Labels, Offering, PodId, Requirements, Resources, Taint, Text, Usage, WhyNot};

/// Every pending pod is in `placements` or `unplaced`, once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub launches: Vec<Launch>,
    /// In an order in which the scheduler would admit them, once every launch has become a node.
    pub placements: Vec<Placement>,
    pub unplaced: Vec<Unplaced>,
}

impl Plan {
    pub fn hourly_cost(&self) -> f64 {
        self.launches.iter().fold(0.0, |sum, launch| sum + launch.choice.offering().price)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    pub pod: PodId,
    pub target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// An index into the snapshot's nodes.
    Node(usize),
    /// An index into the plan's launches.
    Launch(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Unplaced {
    pub pod: PodId,
    pub why: Arc<WhyNot>,
}

/// One way to buy a machine: a type and one of its offerings.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub instance_type: Arc<InstanceType>,
    /// An index into the type's offerings.
    pub offering: usize,
}

impl Choice {
    pub fn offering(&self) -> &Offering {
        &self.instance_type.offerings[self.offering]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    /// `POOL-1`, `POOL-2`, …: unique within the plan only.
    pub name: Text,
    pub pool: Text,
    /// What to ask for first. `labels`, `taints` and `daemon_requests` describe this machine.
    pub choice: Choice,
    /// What to fall back to, cheapest first. Each holds the same pods and keeps every rule and limit.
    pub alternatives: Vec<Choice>,
    /// For the claim: the pool's, narrowed so that they allow only `choice` and `alternatives`.
    pub requirements: Requirements,
    /// Values chosen for the pool's custom requirement keys. They hold whichever machine is bought.
    pub custom_labels: Labels,
    /// The pool's, the custom ones and the machine's, with the aliases that pods ask for.
    pub labels: Labels,
    pub taints: Vec<Taint>,
    /// Without DaemonSet pods.
    pub pods: Vec<PodId>,
    pub pod_requests: Resources,
    pub daemon_requests: Resources,
    /// Its types fall short of the pool's `minValues`, as the policy `BestEffort` permits.
    pub min_values_relaxed: bool,
}

impl Launch {
    /// Stand-ins are not counted.
    pub fn real_pods(&self) -> usize {
        self.pods.iter().filter(|pod| !pod.is_stand_in()).count()
    }

    /// Every machine that it may become, the first choice first.
    pub fn machines(&self) -> impl Iterator<Item = &Choice> {
        std::iter::once(&self.choice).chain(&self.alternatives)
    }

    /// The most of everything that any of its machines would use.
    pub fn worst(&self) -> Usage {
        Usage::worst_of(self.machines())
    }
}

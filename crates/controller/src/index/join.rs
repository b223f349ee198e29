//! A claim and its Node, described as the planner sees them.

use std::sync::Arc;

use kube::ResourceExt;
use tenon_api::conditions::{INITIALIZED, REGISTERED};
use tenon_api::{Conditioned, NodeClaim, Taint, keys, slim};
use tenon_model::labels::{self, CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL, SPOT, ZONE};
use tenon_model::{Choice, Node, NodeState, Quantity, Resources, Text, Usage};

use super::Index;

impl Index {
    /// A Node by itself, as if it had no claim.
    pub(super) fn describe_node(&mut self, name: &Text, node: &slim::Node) -> Node {
        let mut model = self.observe(name, node);
        model.pool = model.labels.get(NODE_POOL).filter(|pool| self.node_pool(pool).is_some()).cloned();
        if let Some(choice) = model.pool.as_ref().and_then(|pool| {
            by_labels(&model, |[name, zone, capacity_type]| self.catalogs().known(pool, name, zone, capacity_type))
        }) {
            model.usage.hourly_cost = choice.offering().price;
        }
        model
    }

    pub(super) fn describe_claim(&mut self, name: &Text, claim: &NodeClaim) -> Node {
        let node_name = self.machines.node_name_of(name).cloned();
        let node = node_name.as_ref().and_then(|name| self.node(name)).cloned();
        let node = node.as_deref();
        // The Node's label and the claim's condition are written one after the other, and either may be seen first.
        let labelled = |label| node.is_some_and(|node| node.labels().get(label).is_some_and(|value| value == "true"));
        let initialized = claim.is_true(INITIALIZED) || labelled(labels::INITIALIZED);

        let mut model = match node_name.zip(node) {
            Some((name, node)) => self.observe(&name, node),
            None => Node { name: name.clone(), usage: Usage { nodes: 1, ..Usage::default() }, ..Node::default() },
        };
        model.pool = claim.pool().map(|pool| self.texts.text(pool));
        let synced = labelled(labels::REGISTERED) || initialized && node.is_some();
        if !synced {
            Arc::make_mut(&mut model.labels).extend(self.texts.labels(claim.labels()));
        }
        if claim.provider_id().is_some() {
            self.add_launched(&mut model, claim, initialized);
        } else {
            self.add_planned(&mut model, claim);
        }
        if !synced {
            model.taints = self.promised_taints(&model, claim);
        }
        if !initialized {
            let passes = |t: &Taint| t.is_ephemeral() || claim.spec.startup_taints.iter().any(|own| own.same_slot(t));
            model.taints.retain(|taint| !passes(&taint.into()));
            for label in [labels::REGISTERED, labels::INITIALIZED] {
                Arc::make_mut(&mut model.labels).insert(self.texts.text(label), self.texts.text("true"));
            }
        }
        model.state = match node {
            _ if claim.metadata.deletion_timestamp.is_some() || model.state == NodeState::Leaving => NodeState::Leaving,
            // The Node may only be late in reaching the index, but one that was initialized has gone.
            None if initialized => NodeState::Closed,
            _ if claim.is_false(REGISTERED) || node.is_some_and(is_shut) => NodeState::Closed,
            _ if !initialized => NodeState::Arriving,
            _ => model.state,
        };
        model
    }

    /// What the Node itself shows.
    fn observe(&mut self, name: &Text, node: &slim::Node) -> Node {
        // The taint that mirrors a cordon trails it, and Tenon's own cordon will be lifted.
        let cordoned = node.spec.unschedulable && !node.is_held();
        let taints = node.spec.taints.iter().filter(|taint| cordoned || taint.key != keys::UNSCHEDULABLE_TAINT);
        let taints = taints.filter(|taint| taint.key != keys::NEXT_TAINT);
        let labels = Arc::new(self.texts.labels(node.labels()));
        let holds_room = self.pods_placed(name).filter(|record| record.node.is_some() || self.is_preempting(record));
        let mut pods: Vec<_> = holds_room.map(|record| record.pod.clone()).collect();
        pods.shrink_to_fit();
        let state = if node.metadata.deletion_timestamp.is_some() {
            NodeState::Leaving
        } else if is_shut(node) || node.condition("Ready").is_some() && !node.is_ready() {
            NodeState::Closed
        } else if node.is_held() {
            NodeState::Arriving
        } else {
            NodeState::Open
        };
        Node {
            name: name.clone(),
            state,
            labels,
            taints: taints.map(Taint::to_model).collect(),
            allocatable: node.status.allocatable.0.clone(),
            attach_limits: self.others.attach_limits.get(name).cloned().unwrap_or_default(),
            usage: Usage { capacity: node.status.capacity.0.clone(), nodes: 1, hourly_cost: 0.0 },
            pods,
            ..Node::default()
        }
    }

    fn add_launched(&self, model: &mut Node, claim: &NodeClaim, initialized: bool) {
        if let Some(status) = &claim.status {
            // A device plugin that restarts must not make room under a limit.
            fill_gaps(&mut model.usage.capacity, &status.capacity);
            if !initialized {
                fill_gaps(&mut model.allocatable, &status.allocatable);
            }
        }
        // A node that is not Ready may not have told its real size yet.
        let ready = self.node(&model.name).is_some_and(|node| node.is_ready());
        if let Some(size) = self.size_of(claim).filter(|_| !initialized && !ready) {
            for (name, learned) in size.allocatable.iter() {
                model.allocatable.set(name.clone(), learned.min(model.allocatable.get(name)));
            }
        }
        let bought = by_labels(model, |[name, zone, capacity_type]| self.bought(claim, name, zone, capacity_type));
        let noted = claim.annotations().get(keys::PRICE).and_then(|price| price.parse::<f64>().ok());
        let noted = noted.filter(|price| price.is_finite() && *price >= 0.0);
        model.usage.hourly_cost = noted.or(bought.as_ref().map(|choice| choice.offering().price)).unwrap_or(0.0);
        for (driver, most) in bought.iter().flat_map(|choice| &choice.instance_type.attach_limits) {
            model.attach_limits.entry(driver.clone()).or_insert(*most);
        }
    }

    /// Describes the machine that will be asked for first, and charges for the most that any fallback would take.
    fn add_planned(&self, model: &mut Node, claim: &NodeClaim) {
        let choices = self.choices(claim);
        model.usage = Usage { nodes: 1, ..Usage::worst_of(&choices) };
        model.may_draw_on = choices.iter().filter_map(Choice::stock_id).collect();
        match choices.iter().find(|choice| choice.offering().available).or(choices.first()) {
            Some(choice) => {
                Arc::make_mut(&mut model.labels).extend(choice.instance_type.labels_with(choice.offering()));
                model.allocatable = choice.instance_type.allocatable.clone();
                model.attach_limits = choice.instance_type.attach_limits.clone();
            }
            // The catalog has moved on, but a launch may already be under way.
            None => {
                model.allocatable = claim.spec.resources.requests.0.clone();
                model.usage.capacity = model.allocatable.clone();
            }
        }
    }

    /// The taints that registration will give the Node.
    fn promised_taints(&self, model: &Node, claim: &NodeClaim) -> Vec<tenon_model::Taint> {
        let mut taints: Vec<_> = claim.spec.taints.iter().map(Taint::to_model).collect();
        let spot = model.labels.get(CAPACITY_TYPE).is_some_and(|capacity_type| **capacity_type == *SPOT);
        for taint in self.config().nodes.spot_taints.iter().filter(|_| spot && claim.pool().is_some()) {
            if !taints.contains(taint) {
                taints.push(taint.clone());
            }
        }
        taints
    }
}

/// Whether it was closed on purpose, and not just held.
fn is_shut(node: &slim::Node) -> bool {
    node.spec.unschedulable && !node.is_held() || node.has_taint(keys::DISRUPTED_TAINT)
}

/// Looks a node's offering up by its instance type, zone and capacity type.
fn by_labels(node: &Node, look_up: impl FnOnce([&str; 3]) -> Option<Choice>) -> Option<Choice> {
    look_up([INSTANCE_TYPE, ZONE, CAPACITY_TYPE].map(|key| node.label(key).unwrap_or_default()))
}

fn fill_gaps(reported: &mut Resources, expected: &Resources) {
    for (name, amount) in expected.iter() {
        if reported.get(name) == Quantity::ZERO {
            reported.set(name.clone(), amount);
        }
    }
}

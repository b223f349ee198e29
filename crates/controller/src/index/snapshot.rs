//! The planner's input.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use kube::ResourceExt;
use rustc_hash::FxHashMap;
use tenon_api::NodeClaim;
use tenon_api::keys::{DISRUPTED_TAINT, REPLACES, UNREGISTERED_TAINT};
use tenon_model::{Labels, Node, NodeState, Pod, PodSpec, Snapshot, Text};

use super::kinds::implicit_namespace_labels;
use super::machines::expected_pods;
use super::{Index, PodRecord, Ride};

impl Index {
    /// It does not depend on the order in which objects arrived. `now` tells whose protection has run out.
    pub fn snapshot(&mut self, now: Timestamp) -> Snapshot {
        self.snapshot_with_claims(now).0
    }

    /// A snapshot, and the name of the claim of each of its nodes.
    pub fn snapshot_with_claims(&mut self, now: Timestamp) -> (Snapshot, Vec<Option<Text>>) {
        self.refresh_needs();
        self.refresh_advance(now);
        let claims: Vec<_> = self.machines.claims.iter().map(|(name, _)| name.clone()).collect();
        let mut nodes: Vec<_> = claims.iter().filter_map(|name| self.node_model(name)).collect();
        for (node, claim) in nodes.iter_mut().zip(self.claims()) {
            if node.state == NodeState::Arriving && self.is_spoken_for(claim) || self.holds_back_a_spread(node) {
                Arc::make_mut(node).state = NodeState::Closed;
            }
        }
        nodes.extend(self.unclaimed_nodes());
        let mut claims: Vec<_> = claims.into_iter().map(Some).collect();
        claims.resize(nodes.len(), None);

        let pending = self.pending(&nodes, now);
        let mut snapshot = Snapshot {
            pools: self.pools.models.values().cloned().collect(),
            nodes,
            pending,
            daemons: self.daemons(),
            namespaces: self.namespaces(),
            limits: self.config().limits.clone(),
            policy: self.settings.policy,
        };
        self.add_stand_ins(&mut snapshot, &claims);
        self.add_expected(&mut snapshot.nodes, &snapshot.pending);
        self.book_seats(&mut snapshot, &claims);
        (snapshot, claims)
    }

    /// The same, for moves.
    pub fn seated_snapshot(&mut self, now: Timestamp) -> (Snapshot, Vec<Option<Text>>) {
        let (mut snapshot, claims) = self.snapshot_with_claims(now);
        self.seat_stand_ins(&mut snapshot, &claims);
        (snapshot, claims)
    }

    /// A claim, joined with its Node and its pods. Only a snapshot says which pods it expects.
    pub fn node_model(&mut self, claim: &str) -> Option<Arc<Node>> {
        if let Some(model) = self.machines.claim_models.get(claim) {
            return Some(model.clone());
        }
        let (object, name) = (self.claim(claim)?.clone(), self.texts.text(claim));
        let model = Arc::new(self.describe_claim(&name, &object));
        self.machines.claim_models.insert(name, model.clone());
        Some(model)
    }

    /// Whether the claim replaces a node that is waiting for it. Its room is then kept for that node's pods.
    pub fn is_spoken_for(&self, claim: &NodeClaim) -> bool {
        let waits = |source: &str| {
            let node = self.machines.node_name_of(source).and_then(|name| self.node(name));
            node.is_some_and(|node| node.has_taint(DISRUPTED_TAINT))
                && self.claim(source).is_some_and(|claim| claim.metadata.deletion_timestamp.is_none())
        };
        claim.annotations().get(REPLACES).is_some_and(|sources| sources.split(',').any(waits))
    }

    /// The scheduler counts a leaving node and its pods until they go, and a budget may keep them until their like run.
    ///
    /// Once it has refused a plan for such pods, the node is planned with as one that stays.
    fn holds_back_a_spread(&self, node: &Node) -> bool {
        let is_stuck = |pod: &Pod| !pod.terminating && !pod.spec.spreads.is_empty() && self.backoffs.of(pod).is_some();
        node.state == NodeState::Leaving && node.pods.iter().any(is_stuck)
    }

    fn pending(&self, nodes: &[Arc<Node>], now: Timestamp) -> Vec<Pod> {
        let waiting = self.unbound().filter(|record| self.is_demand(record));
        let waiting = waiting.filter_map(|record| match self.advance.rides.get(&record.pod.id) {
            None => Some(self.backoffs.restrain(record.pod.clone(), now)),
            Some(Ride::Blocked(why)) => Some(Pod { blocked: Some(why.clone()), ..record.pod.clone() }),
            Some(Ride::In(_)) => None,
        });
        let leaving = nodes.iter().filter(|node| node.state == NodeState::Leaving);
        let displaced = leaving.flat_map(|node| &node.pods).filter_map(|pod| self.pod(&pod.id));
        let displaced = displaced
            .filter(|record| record.is_reschedulable() && !record.is_protected(now) && !self.is_pinned(&record.pod));
        // A terminating StatefulSet pod stands for its successor.
        waiting.chain(displaced.map(|record| Pod { terminating: false, ..record.pod.clone() })).collect()
    }

    /// It depends on pods that are not on the node, so it is not cached. `nodes` begins with the claims, in order.
    fn add_expected(&self, nodes: &mut [Arc<Node>], pending: &[Pod]) {
        let ids: FxHashMap<_, _> = pending.iter().map(|pod| ((&*pod.id.namespace, &*pod.id.name), &pod.id)).collect();
        for (node, claim) in nodes.iter_mut().zip(self.claims()).filter(|(node, _)| node.takes_pods()) {
            let expected: Vec<_> = expected_pods(claim).filter_map(|id| ids.get(&id).copied().cloned()).collect();
            if !expected.is_empty() {
                Arc::make_mut(node).expected = expected;
            }
        }
    }

    fn unclaimed_nodes(&mut self) -> Vec<Arc<Node>> {
        // An unregistered Node is a claim's that has not recorded its provider ID yet, and would be counted twice.
        let unclaimed =
            self.machines.nodes.iter().filter(|(name, node)| {
                self.machines.claim_name_of(name).is_none() && !node.has_taint(UNREGISTERED_TAINT)
            });
        let unclaimed: Vec<_> = unclaimed.map(|(name, node)| (name.clone(), node.clone())).collect();
        let mut models = Vec::with_capacity(unclaimed.len());
        for (name, node) in unclaimed {
            let cached = self.machines.node_models.get(&name).cloned();
            let model = cached.unwrap_or_else(|| Arc::new(self.describe_node(&name, &node)));
            self.machines.node_models.insert(name, model.clone());
            models.push(model);
        }
        models
    }

    /// A live pod shows what admission adds to the template, such as sidecars and default requests.
    fn daemons(&mut self) -> Vec<Pod> {
        let templates = self.others.daemon_sets.values().filter(|template| !template.claims_devices());
        let templates: Vec<_> = templates.cloned().collect();
        let daemon = |template: Arc<PodRecord>| {
            let mut pod = self.resolved(&template);
            if let Some(live) = self.newest_pod_of(&pod.id).map(|record| &record.pod) {
                let node_affinity = pod.spec.node_affinity.clone();
                pod.spec = Arc::new(PodSpec { node_affinity, ..PodSpec::clone(&live.spec) });
                pod.labels = live.labels.clone();
            }
            Pod { blocked: None, ..pod }
        };
        templates.into_iter().map(daemon).collect()
    }

    fn namespaces(&self) -> BTreeMap<Text, Labels> {
        let known = self.others.namespaces.iter().map(|(name, labels)| (name.clone(), labels.clone()));
        let mut namespaces: BTreeMap<_, _> = known.collect();
        // Files seldom hold the namespaces that their pods are in.
        if self.settings.offline {
            for name in self.all_pods().map(|record| &record.pod.id.namespace) {
                namespaces.entry(name.clone()).or_insert_with(|| implicit_namespace_labels(name));
            }
        }
        namespaces
    }
}

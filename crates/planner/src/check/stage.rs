//! A cluster onto which pods are bound one at a time.

use tenon_model::{Attachments, Node, NodeState, Pod, PodSpec, Resources, Snapshot, Taint, Target, Text};

use super::neighbours::Neighbours;

#[derive(Clone, Default)]
pub struct Used {
    requests: Resources,
    attachments: Attachments,
}

impl Used {
    pub fn add(&mut self, spec: &PodSpec) {
        self.requests.add(&spec.requests);
        spec.attachments
            .iter()
            .for_each(|(driver, count)| *self.attachments.entry(driver.clone()).or_default() += count);
    }

    /// The first thing that `asked` asks for and that there is too little of. Like the scheduler, it minds nothing else.
    pub fn overflow(&self, asked: &Self, allocatable: &Resources, attach_limits: &Attachments) -> Option<Text> {
        self.short_of(&asked.requests, &asked.attachments, allocatable, attach_limits)
    }

    fn short_of(
        &self,
        requests: &Resources,
        attachments: &Attachments,
        room: &Resources,
        limits: &Attachments,
    ) -> Option<Text> {
        let resource =
            requests.iter().find(|(name, amount)| amount.milli() > 0 && self.requests.get(name) > room.get(name));
        let over =
            |driver: &&Text| limits.get(*driver).is_some_and(|limit| self.attachments.get(*driver) > Some(limit));
        resource.map(|(name, _)| name.clone()).or_else(|| attachments.keys().find(over).cloned())
    }
}

/// Whether a node's labels and taints let the pod in.
pub fn suits<'a>(
    spec: &PodSpec,
    mut taints: impl Iterator<Item = &'a Taint>,
    label: impl Fn(&str) -> Option<&'a str>,
) -> Result<(), &'static str> {
    if taints.any(|taint| taint.is_hard() && !spec.tolerates(taint)) {
        Err("does not tolerate a taint")
    } else if !selects(spec, &label) {
        Err("does not select the node")
    } else if !spec.volume_reach.iter().all(|reach| reach.matches_with(&label)) {
        Err("cannot reach a volume")
    } else {
        Ok(())
    }
}

pub fn selects<'a>(spec: &PodSpec, label: impl Fn(&str) -> Option<&'a str>) -> bool {
    spec.node_selector.matches_with(&label)
        && spec.node_affinity.as_ref().is_none_or(|terms| terms.matches_with(&label))
}

pub struct Stage<'a> {
    snapshot: &'a Snapshot,
    new_nodes: &'a [Node],
    /// By node. It is worked out when a node is first used.
    used: Vec<Option<Used>>,
    neighbours: Neighbours<'a>,
}

impl<'a> Stage<'a> {
    pub fn new(snapshot: &'a Snapshot, new_nodes: &'a [Node], placed: impl Iterator<Item = &'a Pod>) -> Self {
        let used = vec![None; snapshot.nodes.len() + new_nodes.len()];
        let neighbours = Neighbours::new(&snapshot.namespaces, placed);
        let mut stage = Self { snapshot, new_nodes, used, neighbours };
        snapshot.nodes.iter().for_each(|node| stage.add(node));
        stage
    }

    /// Makes sure that the first `count` new nodes exist.
    pub fn bring_in_new_nodes(&mut self, count: usize) {
        let present = self.neighbours.nodes.len() - self.snapshot.nodes.len();
        self.new_nodes.iter().take(count).skip(present).for_each(|node| self.add(node));
    }

    pub fn set_adrift(&mut self, pod: &'a Pod) {
        self.neighbours.set_adrift(pod);
    }

    /// Takes a pod off one of the snapshot's nodes. Its room is not freed, since that node takes no more.
    pub fn unbind(&mut self, pod: &'a Pod, index: usize) {
        if self.neighbours.nodes[index].state != NodeState::Leaving {
            self.neighbours.remove(pod, index);
        }
    }

    fn add(&mut self, node: &'a Node) {
        let index = self.neighbours.nodes.len();
        self.neighbours.nodes.push(node);
        if node.state != NodeState::Leaving {
            residents(self.snapshot, node).for_each(|pod| self.neighbours.add(pod, index));
        }
    }

    /// The pod is bound even if it breaks a rule, so that each fault is reported once.
    pub fn bind(&mut self, pod: &'a Pod, target: Target) -> Result<(), String> {
        let index = match target {
            Target::Node(index) if index < self.snapshot.nodes.len() => index,
            Target::Launch(index) if index < self.new_nodes.len() => self.snapshot.nodes.len() + index,
            _ => return Err("is placed on a node that does not exist".into()),
        };
        let node = self.neighbours.nodes[index];
        let used = self.used[index].get_or_insert_with(|| {
            let mut used = Used::default();
            residents(self.snapshot, node).for_each(|resident| used.add(&resident.spec));
            used
        });
        used.add(&pod.spec);
        let verdict = if !node.takes_pods() {
            Err("is on a node that takes no pods".into())
        } else if let Err(problem) = suits(&pod.spec, node.taints.iter(), |key| node.label(key)) {
            Err(problem.into())
        } else if let Some(short) =
            used.short_of(&pod.spec.requests, &pod.spec.attachments, &node.allocatable, &node.attach_limits)
        {
            Err(format!("finds too little {short}"))
        } else {
            self.neighbours.admit(pod, index)
        };
        self.neighbours.add(pod, index);
        verdict.map_err(|problem| format!("{problem} on {}", node.name))
    }
}

/// The node's pods, and the DaemonSet pods that are still to come.
fn residents<'a>(snapshot: &'a Snapshot, node: &'a Node) -> impl Iterator<Item = &'a Pod> {
    let landed = |daemon: &Pod| {
        node.pods.iter().any(|pod| pod.daemon_set() == Some(&daemon.id.name) && pod.id.namespace == daemon.id.namespace)
    };
    let due = move |daemon: &&Pod| {
        node.takes_pods() && !landed(daemon) && suits(&daemon.spec, node.taints.iter(), |key| node.label(key)).is_ok()
    };
    node.pods.iter().chain(snapshot.daemons.iter().filter(due))
}

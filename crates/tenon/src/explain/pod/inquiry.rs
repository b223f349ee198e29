//! Follows a pod through the plan to its node, and from there to its claim.

use std::collections::BTreeSet;

use anyhow::Context;
use kube::ResourceExt;
use tenon_api::conditions::{INITIALIZED, LAUNCHED, REGISTERED};
use tenon_api::{Conditioned, NodeClaim, keys};
use tenon_model::resources::{CPU, MEMORY};
use tenon_model::{Choice, Launch, NodeState, Pod, PodId, Target, WhyNot};

use super::answer::{Answer, Claim, Condition, Failure, Status};
use super::{pools, standing};
use crate::explain::machine::{Machine, Node, describe, stage_of};
use crate::output::counted;
use crate::world::{Decision, World, checked_plan};

const MOST_RUNNERS_UP: usize = 5;

pub fn answer(world: &World, mut decision: Decision, id: &PodId) -> anyhow::Result<Answer> {
    let record = world.index.pod(id).map(|record| &**record);
    let mut answer = Answer {
        pod: id.to_string(),
        status: Status::Unplaced,
        explanation: Vec::new(),
        node: None,
        claims: Vec::new(),
        failures: Vec::new(),
        runners_up: Vec::new(),
        pools: Vec::new(),
        sold_out: Vec::new(),
        notes: world.notes.clone(),
    };
    let bound_to = record.and_then(|record| record.node.as_ref());
    if let Some(pod) = decision.snapshot.pending.iter().find(|pod| pod.id == *id) {
        answer.explanation.extend(bound_to.map(|node| format!("Its node, {node}, is being deleted.")));
        answer.status = Inquiry { world, decision: &decision, pod, answer: &mut answer }.follow()?;
        return Ok(answer);
    }
    let room = |id: &PodId| match world.index.advance().stand_ins.get(id) {
        Some(stand_in) => Some((stand_in.title(), &stand_in.pod)),
        None => Some((format!("the placeholder {id}"), &world.index.pod(id)?.pod)),
    };
    if let Some((title, pod)) = decision.riders.get(id).and_then(room) {
        answer
            .explanation
            .push(format!("It will run in the room of {title}, so nothing is bought for the pod itself."));
        let held = decision.snapshot.nodes.iter().find(|node| node.pods.iter().any(|own| own.id == pod.id));
        answer.status = match held {
            Some(node) => {
                answer.explanation.push(format!("That room is on {}.", node.name));
                answer.node = Some(describe(node));
                Status::ExistingNode
            }
            None => {
                answer.explanation.push("This is the answer for that room:".into());
                Inquiry { world, decision: &decision, pod, answer: &mut answer }.follow()?
            }
        };
        return Ok(answer);
    }
    let (status, sentence) = standing::of(record, &decision.snapshot);
    answer.status = status;
    answer.explanation.push(sentence);
    answer.node = decision.snapshot.nodes.iter().find(|node| Some(&node.name) == bound_to).map(|node| describe(node));
    if let (Status::Gated | Status::NotJudged, Some(record)) = (status, record) {
        let backoff = world.index.backoffs().of(&record.pod).and_then(|backoff| backoff.until());
        if let Some(until) = backoff.filter(|until| world.now < *until) {
            answer.explanation.push(format!("Its workload is also backed off until {until:.0}."));
            return Ok(answer);
        }
        answer.explanation.push("If it were unschedulable now, this would be the answer:".into());
        decision.snapshot.pending.push(record.pod.clone());
        decision.plan = checked_plan(&decision.snapshot)?;
        Inquiry { world, decision: &decision, pod: &record.pod, answer: &mut answer }.follow()?;
    }
    Ok(answer)
}

/// About a pod that is pending in the decision.
struct Inquiry<'a> {
    world: &'a World,
    decision: &'a Decision,
    pod: &'a Pod,
    answer: &'a mut Answer,
}

impl Inquiry<'_> {
    fn follow(mut self) -> anyhow::Result<Status> {
        let (Decision { plan, snapshot, claims, .. }, id) = (self.decision, &self.pod.id);
        let target = plan.placements.iter().find(|placement| placement.pod == *id).map(|placement| placement.target);
        let own_claim = if let Some(Target::Node(index)) = target { claims[index].as_deref() } else { None };
        let status = match target {
            Some(Target::Launch(index)) => self.new_node(&plan.launches[index]),
            Some(Target::Node(index)) if snapshot.nodes[index].state == NodeState::Open => self.existing(index),
            Some(Target::Node(index)) => {
                self.in_flight(index, own_claim.and_then(|name| self.world.index.claim(name)).map(|claim| &**claim))
            }
            None => {
                let unplaced = plan.unplaced.iter().find(|unplaced| unplaced.pod == *id);
                self.unplaced(&unplaced.context("the plan leaves the pod out, which is a bug in Tenon")?.why)
            }
        };
        let concerns = |claim: &&NodeClaim| {
            let bought_for = claim.annotations().get(keys::PODS);
            bought_for.is_some_and(|pods| pods.split(',').any(|pod| pod == self.answer.pod))
                || status == Status::NodeInFlight && claim.metadata.name.as_deref() == own_claim
        };
        let claims = self.world.index.claims().map(|claim| &**claim).filter(concerns).map(progress_of).collect();
        self.answer.claims = claims;
        let failures = self.world.failures.iter().filter(|failure| failure.pods.contains(&self.answer.pod)).cloned();
        let failures = failures.map(|own| Failure {
            claim: own.claim.to_string(),
            reason: own.reason,
            message: own.message,
            at: own.at,
        });
        self.answer.failures = failures.collect();
        if !matches!(status, Status::ExistingNode | Status::Blocked) {
            self.answer.sold_out = pools::sold_out(self.pod, snapshot, &self.world.sold_out);
        }
        Ok(status)
    }

    fn say(&mut self, sentence: impl Into<String>) {
        self.answer.explanation.push(sentence.into());
    }

    fn unplaced(&mut self, why: &WhyNot) -> Status {
        self.answer.pools = pools::refusals(why, &self.decision.snapshot);
        match why {
            WhyNot::Pools(_) => self.say("No node has room for it, and no pool can launch one."),
            other => self.say(format!("No node is bought for it: {}.", other.to_string().trim_end_matches('.'))),
        }
        if matches!(why, WhyNot::Blocked(_)) { Status::Blocked } else { Status::Unplaced }
    }

    fn existing(&mut self, index: usize) -> Status {
        let node = describe(&self.decision.snapshot.nodes[index]);
        self.say(format!("It fits on {}, which exists, so nothing is bought for it.", node.name));
        if self.world.is_cluster {
            self.say(
                "The scheduler has the last word. If the pod stays pending, its Events give the scheduler's reason.",
            );
        }
        self.answer.node = Some(node);
        Status::ExistingNode
    }

    fn in_flight(&mut self, index: usize, claim: Option<&NodeClaim>) -> Status {
        let model = &self.decision.snapshot.nodes[index];
        let mut node = describe(model);
        if let Some(claim) = claim.filter(|claim| claim.provider_id().is_none()) {
            let mut choices = self.world.index.choices(claim);
            choices.retain(|choice| choice.offering().available);
            // Until it is launched, the model is charged for its dearest choice.
            node.machine = choices.first().map(Machine::from);
            self.answer.runners_up =
                choices.split_first().map(|(first, rest)| runners_up(first, rest)).unwrap_or_default();
        }
        let machine = node.machine.as_ref().map_or_default(|machine| format!(": {machine}"));
        self.say(format!("It waits for {}, which is on its way{machine}.", node.name));
        self.say(if model.expected.contains(&self.pod.id) {
            "That node was bought for it."
        } else {
            "That node has room to spare, so nothing more is bought."
        });
        if let Some(claim) = claim {
            self.say(stage_of(claim));
        }
        self.answer.node = Some(node);
        Status::NodeInFlight
    }

    fn new_node(&mut self, launch: &Launch) -> Status {
        let (snapshot, machine) = (&self.decision.snapshot, Machine::from(&launch.choice));
        self.say(format!("It gets a new node, {}, from pool {}: {machine}.", launch.name, launch.pool));
        let share = |resource| {
            let asked = launch.pod_requests.get(resource).as_f64() + launch.daemon_requests.get(resource).as_f64();
            100.0 * asked / launch.choice.instance_type.allocatable.get(resource).as_f64().max(f64::MIN_POSITIVE)
        };
        let company = match launch.real_pods().saturating_sub(1) {
            0 if launch.pods.len() > 1 => "It shares the node with room that is kept in advance".into(),
            0 => "It has the node to itself".into(),
            others => format!("It shares the node with {}", counted(others, "other pod")),
        };
        self.say(format!(
            "{company}; {:.0}% of the CPU and {:.0}% of the memory are taken.",
            share(CPU),
            share(MEMORY)
        ));
        let price = launch.choice.offering().price;
        let cheaper = launch.alternatives.iter().filter(|other| other.offering().price < price).count();
        let offerings = counted(launch.alternatives.len() + 1, "offering");
        self.say(match (launch.alternatives.len(), cheaper) {
            (0, _) => "Its claim would allow no other offering.".into(),
            (_, 0) => format!("Of the {offerings} that its claim would allow, none is cheaper."),
            _ => format!(
                "Its claim would allow {offerings}. The cheapest is passed over for the sake of the whole fleet."
            ),
        });
        self.answer.runners_up = runners_up(&launch.choice, &launch.alternatives);
        self.answer.pools = pools::others(self.pod, &launch.pool, snapshot);
        let winner = snapshot.pools.iter().find(|pool| pool.name == launch.pool);
        self.answer.explanation.extend(winner.and_then(|winner| pools::rivalry(winner, &self.answer.pools)));
        let (name, node_pool) = (launch.name.to_string(), Some(launch.pool.to_string()));
        self.answer.node = Some(Node { name, node_pool, machine: Some(machine) });
        Status::NewNode
    }
}

/// The first few that differ in more than their zone.
fn runners_up(winner: &Choice, rest: &[Choice]) -> Vec<Machine> {
    let sort = |choice: &Choice| (choice.instance_type.name.clone(), choice.offering().capacity_type.clone());
    let mut seen = BTreeSet::new();
    let is_news = |choice: &&Choice| {
        (sort(choice) != sort(winner) || choice.offering().price < winner.offering().price) && seen.insert(sort(choice))
    };
    rest.iter().filter(is_news).take(MOST_RUNNERS_UP).map(Machine::from).collect()
}

fn progress_of(claim: &NodeClaim) -> Claim {
    let conditions = [LAUNCHED, REGISTERED, INITIALIZED].into_iter().filter_map(|kind| claim.condition(kind));
    let conditions = conditions.cloned().map(|own| Condition {
        kind: own.type_,
        status: own.status,
        reason: own.reason,
        message: own.message,
        since: own.last_transition_time.0,
    });
    Claim {
        name: claim.name_any(),
        deleting: claim.metadata.deletion_timestamp.is_some(),
        conditions: conditions.collect(),
    }
}

//! A cluster in which moves run side by side, and everything that Tenon does not control goes as the dice say.

use std::collections::{BTreeMap, BTreeSet};

use tenon_model::disruption::*;
use tenon_model::labels::{CAPACITY_TYPE, INSTANCE_TYPE, ZONE};
use tenon_model::*;
use tenon_planner::{check, check_hops, steps};

use crate::build::*;
use crate::random::Dice;
use crate::running::*;

const MOST_TICKS: usize = 1500;
/// How long a node stays unsettled after a pod lands on it.
const SETTLING_TICKS: usize = 3;

/// What has happened so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub finished: usize,
    pub stopped: usize,
    pub launched: usize,
    pub evicted: usize,
    pub most_at_once: usize,
}

struct Begun {
    sources: Vec<usize>,
    replacements: Vec<(usize, Vec<PodId>)>,
}

/// Nodes keep their indices: one that is gone stays behind, empty and `Leaving`.
pub struct Simulation {
    dice: Dice,
    snapshot: Snapshot,
    /// The budgets and policies, and the motive of each node that must be rotated.
    rules: Survey,
    begun: Vec<Begun>,
    /// Replacements that the scheduler does not know of yet.
    booting: BTreeSet<usize>,
    in_flight: Vec<Pod>,
    shunned: BTreeSet<usize>,
    settles_at: BTreeMap<usize, usize>,
    fleets: BTreeSet<Vec<String>>,
    tick: usize,
    totals: Totals,
}

/// A successor is named after its predecessor, with one more of these.
const MOVED: char = '+';

impl Simulation {
    pub fn new(seed: u64) -> Self {
        let mut dice = Dice::seeded(seed);
        let snapshot = dice.wasteful_cluster();
        Self::of(dice, snapshot)
    }

    pub fn of(mut dice: Dice, mut snapshot: Snapshot) -> Self {
        snapshot.pending.clear();
        let rules = dice.survey(&snapshot);
        let (begun, booting, in_flight, shunned, settles_at, fleets, tick, totals) = Default::default();
        Self { dice, snapshot, rules, begun, booting, in_flight, shunned, settles_at, fleets, tick, totals }
    }

    /// Runs until the fleet is still.
    pub fn run(mut self) -> Result<Totals, String> {
        self.note_fleet()?;
        while self.tick < MOST_TICKS {
            self.tick += 1;
            match self.advance() {
                Ok(true) => return Ok(self.totals),
                Ok(false) => {}
                Err(failure) => return Err(format!("at tick {}, {failure}", self.tick)),
            }
        }
        Err(format!("the fleet never goes still: {} moves are under way after {:?}", self.begun.len(), self.totals))
    }

    /// Says whether the fleet is still.
    fn advance(&mut self) -> Result<bool, String> {
        let is_quiet = self.begun.is_empty() && self.in_flight.is_empty();
        if is_quiet || self.dice.chance(15) {
            self.begin_due_moves()?;
            if is_quiet && self.begun.is_empty() && self.unsettled().is_empty() {
                return Ok(true);
            }
        }
        self.booting.retain(|_| self.dice.chance(70));
        self.take_steps()?;
        self.schedule()?;
        self.end_drained_moves()?;
        Ok(false)
    }

    fn unsettled(&self) -> BTreeSet<usize> {
        self.settles_at.iter().filter(|(_, tick)| **tick > self.tick).map(|(node, _)| *node).collect()
    }

    fn going(&self, pool: &Text) -> usize {
        let is_down = |node: &Node| node.pool.as_ref() == Some(pool) && node.state == NodeState::Closed;
        let held: Vec<_> = self.replacements().collect();
        self.snapshot.nodes.iter().enumerate().filter(|(index, node)| is_down(node) && !held.contains(index)).count()
    }

    fn replacements(&self) -> impl Iterator<Item = usize> {
        self.begun.iter().flat_map(|each| &each.replacements).map(|(node, _)| *node)
    }

    fn progress(&mut self) -> Progress {
        let underway = |each: &Begun| {
            let nodes = &self.snapshot.nodes;
            let pods = each.sources.iter().flat_map(|&node| &nodes[node].pods);
            Underway {
                sources: each.sources.iter().map(|&node| (node, movable(&nodes[node]).collect())).collect(),
                replacements: each.replacements.clone(),
                ready: each.replacements.iter().all(|(node, _)| !self.booting.contains(node)),
                held_back: pods.filter(|_| self.dice.chance(10)).map(|pod| pod.id.clone()).collect(),
                ..Underway::default()
            }
        };
        Progress { moves: self.begun.iter().map(underway).collect(), in_flight: self.in_flight.clone() }
    }

    fn rotation(&self, node: usize) -> Option<Motive> {
        self.rules
            .candidates
            .iter()
            .find(|each| each.node == node)
            .map(|each| each.motive)
            .filter(|motive| motive.is_rotation())
    }

    fn survey(&mut self) -> Survey {
        let (mut now, unsettled) = (survey(&self.snapshot), self.unsettled());
        now.candidates.retain_mut(|each| {
            each.motive = self.rotation(each.node).unwrap_or(each.motive);
            for mover in &mut each.movers {
                mover.moves = self.snapshot.nodes[each.node].pods[mover.pod].id.name.matches(MOVED).count() as u32;
            }
            self.replacements().all(|node| node != each.node)
                && (each.motive.is_rotation() || !unsettled.contains(&each.node))
        });
        for (pool, terms) in &mut now.terms {
            let rules = self.rules.terms.get(pool).unwrap_or(terms).clone();
            *terms = Terms { unavailable: self.going(pool), disruption_cost: terms.disruption_cost, ..rules };
        }
        let (shunned, spot_to_spot) = (self.shunned.clone(), self.rules.spot_to_spot);
        Survey { unsettled, shunned, spot_to_spot, progress: self.progress(), ..now }
    }

    fn begin_due_moves(&mut self) -> Result<(), String> {
        let survey = self.survey();
        let Outlook { moves, shunned, .. } = checked_outlook(&self.snapshot, &survey)?;
        self.shunned = shunned;
        for Move { motive, sources, launches, .. } in moves.into_iter().filter(|each| each.due) {
            sources.iter().for_each(|&node| self.set_disrupted(node, true));
            let replacements = launches.iter().map(|launch| (self.launch(launch), launch.pods.clone())).collect();
            let pool = self.snapshot.nodes[sources[0]].pool.clone().unwrap();
            self.begun.push(Begun { sources, replacements });
            if self.going(&pool) > survey.terms[&pool].allowance(motive) {
                return Err(format!("{} nodes of {pool} are going at once, beyond its budget", self.going(&pool)));
            }
        }
        self.totals.most_at_once = self.totals.most_at_once.max(self.begun.len());
        Ok(())
    }

    fn set_disrupted(&mut self, node: usize, disrupted: bool) {
        let (node, taint) = (edit(&mut self.snapshot, node), "karpenter.sh/disrupted:NoSchedule".parse().unwrap());
        node.state = if disrupted { NodeState::Closed } else { NodeState::Open };
        node.taints.retain(|other| *other != taint);
        node.taints.extend(disrupted.then_some(taint));
    }

    fn launch(&mut self, launch: &Launch) -> usize {
        let fallback = self.dice.0.choice(&launch.alternatives).filter(|_| self.dice.chance(30));
        let node = buy(&mut self.snapshot, launch, fallback.unwrap_or(&launch.choice));
        edit(&mut self.snapshot, node).state = NodeState::Closed;
        self.booting.insert(node);
        self.totals.launched += 1;
        node
    }

    fn open(&mut self, node: usize) {
        self.booting.remove(&node);
        edit(&mut self.snapshot, node).state = NodeState::Open;
    }

    fn take_steps(&mut self) -> Result<(), String> {
        let (progress, before) = (self.progress(), self.snapshot.clone());
        for (index, step) in steps(&before, &progress, &self.shunned).into_iter().enumerate().rev() {
            let underway = &progress.moves[index];
            match step {
                Step::Wait => {}
                Step::Stop(_) => self.stop(index),
                _ if !underway.ready => return Err(format!("a move that is not ready takes the step {step:?}")),
                Step::Open(node) => self.open(node),
                Step::Evict(hops) => {
                    if let Some(violation) = check_hops(&before, &hops).first() {
                        return Err(format!("in a wave, {violation}"));
                    }
                    if let Some(hop) = hops.iter().find(|hop| underway.held_back.contains(&hop.pod)) {
                        return Err(format!("{} is evicted while it is held back", hop.pod));
                    }
                    hops.iter().for_each(|hop| self.evict(hop));
                }
            }
        }
        Ok(())
    }

    fn stop(&mut self, index: usize) {
        let stopped = self.begun.remove(index);
        stopped.sources.iter().for_each(|&node| self.set_disrupted(node, false));
        stopped.replacements.iter().for_each(|&(node, _)| self.open(node));
        // Removing its replacements again is a way back, and a right one.
        self.fleets.clear();
        self.totals.stopped += 1;
    }

    fn evict(&mut self, hop: &Hop) {
        let successor = |pod: Pod| Pod { id: PodId::new("default", format!("{}{MOVED}", pod.id.name)), ..pod };
        let pods = &mut edit(&mut self.snapshot, hop.from).pods;
        self.in_flight.extend(pods.extract_if(.., |pod| pod.id == hop.pod).map(successor));
        self.totals.evicted += 1;
    }

    /// Binds some or all of the pods in flight, in any order, each to any node that admits it.
    fn schedule(&mut self) -> Result<(), String> {
        self.dice.0.shuffle(&mut self.in_flight);
        while !self.in_flight.is_empty() && self.dice.chance(90) {
            let mut bindable = self.in_flight.iter().map(|pod| self.admitting(pod)).enumerate();
            let Some((pod, nodes)) = bindable.find(|(_, nodes)| !nodes.is_empty()) else {
                return Err(format!("{} is stranded", self.in_flight[0].id));
            };
            let node = self.dice.pick(&nodes);
            edit(&mut self.snapshot, node).pods.push(self.in_flight.remove(pod));
            self.settles_at.insert(node, self.tick + SETTLING_TICKS);
        }
        Ok(())
    }

    fn admitting(&self, pod: &Pod) -> Vec<usize> {
        let mut seen = Snapshot { pending: vec![pod.clone()], ..self.snapshot.clone() };
        self.booting.iter().for_each(|&node| edit(&mut seen, node).state = NodeState::Leaving);
        let admits = |&node: &usize| {
            let mut plan = Plan::default();
            put(&mut plan, &pod.id, Target::Node(node));
            seen.nodes[node].state == NodeState::Open && check(&seen, &plan).is_empty()
        };
        (0..seen.nodes.len()).filter(admits).collect()
    }

    fn end_drained_moves(&mut self) -> Result<(), String> {
        for index in (0..self.begun.len()).rev() {
            let is_drained =
                self.begun[index].sources.iter().all(|&node| movable(&self.snapshot.nodes[node]).count() == 0);
            if is_drained && self.dice.chance(40) {
                let ended = self.begun.remove(index);
                ended.replacements.iter().for_each(|&(node, _)| self.open(node));
                for node in ended.sources {
                    *edit(&mut self.snapshot, node) = Node { state: NodeState::Leaving, ..Node::default() };
                }
                self.totals.finished += 1;
                self.note_fleet()?;
            }
        }
        Ok(())
    }

    /// The fleet is what the finished moves have left.
    fn note_fleet(&mut self) -> Result<(), String> {
        let mut fleet = Vec::new();
        for (index, node) in self.snapshot.nodes.iter().enumerate() {
            if node.state != NodeState::Leaving && self.replacements().all(|other| other != index) {
                let machine = [INSTANCE_TYPE, ZONE, CAPACITY_TYPE].map(|key| node.label(key));
                fleet.push(format!("{:?} {machine:?} {:?}", node.pool, self.rotation(index)));
            }
        }
        fleet.sort();
        if self.fleets.insert(fleet) { Ok(()) } else { Err("the fleet is again as it once was".into()) }
    }
}

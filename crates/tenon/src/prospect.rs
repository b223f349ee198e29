//! The moves that the daemon would make in a world, and what keeps each other node.

use std::collections::{BTreeMap, BTreeSet};

use tenon_api::Conditioned;
use tenon_api::conditions::DRIFTED;
use tenon_controller::index::{Activity, Hindrance, Surveyed};
use tenon_model::disruption::{Motive, Move, Outlook, Stay, Survey};
use tenon_model::labels::NODE_POOL;
use tenon_model::{Node, NodeState, Snapshot, Target, Text};

use crate::output::counted;
use crate::policy::{OVERLAY_GATE, SPOT_TO_SPOT_GATE};
use crate::world::{Decision, World};

/// On a larger cluster, what a node that stays would save is given as a bound, which takes half the time.
const MOST_PRICED_EXACTLY: usize = 500;

#[derive(Default)]
pub struct Prospect {
    pub survey: Survey,
    /// The nodes that are no candidates.
    pub kept: BTreeMap<usize, Hindrance>,
    pub outlook: Outlook,
    /// One for each move.
    pub starts: Vec<Start>,
    /// Drifted nodes that stay, as their pools' budgets let none go for that reason now.
    pub barred: BTreeSet<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Start {
    Now,
    /// The moves that start now leave too little of its pool's budget.
    Budget,
    /// It depends on an earlier move.
    Later,
    Observed,
}

impl Start {
    pub fn name(self) -> &'static str {
        match self {
            Self::Now => "now",
            Self::Budget => "budget",
            Self::Later => "later",
            Self::Observed => "observed",
        }
    }
}

impl World {
    /// Surveys as the daemon would, with the nodes that the plan needs set aside.
    fn survey(&self, Decision { seated: snapshot, claims, plan, .. }: &Decision) -> Surveyed {
        let pods = plan.placements.iter().filter(|placement| !placement.pod.is_stand_in());
        let wanted = pods.filter_map(|placement| match placement.target {
            Target::Node(index) => claims[index].clone(),
            Target::Launch(_) => None,
        });
        let activity = Activity {
            wanted: wanted.collect(),
            paused: self.paused.clone().into_iter().collect(),
            spot_to_spot: self.spot_to_spot,
            taken_over: self.taken_over,
            ..Activity::default()
        };
        let mut surveyed = self.index.survey(snapshot, claims, &activity, self.now);
        surveyed.survey.exact = surveyed.survey.candidates.len() <= MOST_PRICED_EXACTLY;
        surveyed
    }

    /// Searches for moves, and notes what the answer rests on.
    pub fn foresee(&mut self, decision: &Decision) -> anyhow::Result<Prospect> {
        let Decision { seated: snapshot, claims, .. } = decision;
        let nodes = snapshot.nodes.iter().zip(claims);
        let unclaimed = nodes.filter(|(node, claim)| claim.is_none() && node.labels.contains_key(NODE_POOL)).count();
        if unclaimed > 0 && !self.is_cluster {
            self.notes.push(format!("Nodes whose NodeClaims are not in the input are never moved ({unclaimed})."));
        }
        if claims.iter().all(Option::is_none) {
            return Ok(Prospect::default());
        }
        let Surveyed { survey, kept, .. } = self.survey(decision);
        let outlook = checked_outlook(snapshot, &survey)?;
        let leaving = kept.values().filter(|hindrance| **hindrance == Hindrance::Leaving).count();
        if leaving > 0 {
            self.notes.push(format!("Nodes that are already being removed are not counted in the fleet ({leaving})."));
        }
        self.notes.extend(spot_gate_note(&outlook));
        let ungated = decision.ungated.as_ref().map(|snapshot| tenon_planner::outlook(snapshot, &survey));
        if let Some(other) = ungated.filter(|other| other.saving() != outlook.saving()) {
            self.notes.push(format!(
                "With the feature gate {OVERLAY_GATE}=true there would be {}, saving ${:.4} an hour.",
                counted(other.moves.len(), "move"),
                other.saving(),
            ));
        }
        if self.lacks_budgets && outlook.moves.iter().any(|each| each.evictions().next().is_some()) {
            self.notes.push("The input has no PodDisruptionBudgets, so none keeps a node.".into());
        }
        let is_barred = |node: &usize| {
            let claim = claims[*node].as_ref().and_then(|name| self.index.claim(name));
            let terms = claim.filter(|claim| claim.is_true(DRIFTED)).and_then(|claim| survey.terms.get(claim.pool()?));
            terms.is_some_and(|terms| terms.drifted == 0)
        };
        let barred: BTreeSet<_> = outlook.stays.keys().copied().filter(is_barred).collect();
        if !barred.is_empty() {
            self.notes
                .push(format!("Budgets that allow no Drifted now keep {}.", counted(barred.len(), "drifted node")));
        }
        Ok(Prospect { starts: starts(snapshot, &survey, &outlook), survey, kept, outlook, barred })
    }
}

pub fn checked_outlook(snapshot: &Snapshot, survey: &Survey) -> anyhow::Result<Outlook> {
    let outlook = tenon_planner::outlook(snapshot, survey);
    if let Some((_, violation)) = tenon_planner::check_moves(snapshot, survey, &outlook).first() {
        anyhow::bail!("the moves failed their own check, which is a bug in Tenon: {violation}");
    }
    Ok(outlook)
}

fn spot_gate_note(outlook: &Outlook) -> Option<String> {
    let gated = outlook.stays.values().filter(|stay| matches!(stay, Stay::SpotGate { .. }));
    let savings: Vec<_> = gated.filter_map(Stay::saving).collect();
    (!savings.is_empty()).then(|| {
        format!(
            "The feature gate {SPOT_TO_SPOT_GATE} is off. With {SPOT_TO_SPOT_GATE}=true, replacing {} might save ${:.4} an hour.",
            counted(savings.len(), "spot node"),
            savings.iter().sum::<f64>(),
        )
    })
}

fn starts(snapshot: &Snapshot, survey: &Survey, outlook: &Outlook) -> Vec<Start> {
    let counted_already = survey.candidates.iter().filter(|candidate| candidate.unavailable);
    let counted_already: Vec<_> = counted_already.map(|candidate| candidate.node).collect();
    let share = |each: &Move| each.sources.iter().filter(|node| !counted_already.contains(node)).count();
    let mut going = BTreeMap::<_, usize>::new();
    for each in outlook.moves.iter().filter(|each| each.due) {
        *going.entry(pool_of(each, snapshot)).or_default() += share(each);
    }
    let start = |each: &Move| {
        let pool = pool_of(each, snapshot);
        let terms = survey.terms.get(pool).cloned().unwrap_or_default();
        let wanted = terms.unavailable + going.get(pool).unwrap_or(&0) + share(each);
        match each.due {
            _ if terms.observe => Start::Observed,
            true => Start::Now,
            false if wanted > terms.allowance(each.motive) => Start::Budget,
            false => Start::Later,
        }
    };
    outlook.moves.iter().map(start).collect()
}

pub fn pool_of<'a>(each: &Move, snapshot: &'a Snapshot) -> &'a str {
    each.sources.first().and_then(|&node| snapshot.nodes[node].pool.as_deref()).unwrap_or_default()
}

pub fn kind_of(each: &Move) -> &'static str {
    match (each.motive, each.sources.len(), each.launches.len()) {
        (Motive::Surplus, ..) => "surplus",
        (Motive::Empty, ..) => "empty",
        (Motive::Drifted, ..) => "drift",
        (Motive::Crowded, ..) => "crowded",
        (Motive::Underutilized, _, 0) => "delete",
        (Motive::Underutilized, sources, launches) if sources > launches => "merge",
        (Motive::Underutilized, sources, launches) if sources < launches => "split",
        (Motive::Underutilized, ..) => "replace",
    }
}

/// Why a node is in no move.
pub struct Keeper {
    pub rule: &'static str,
    /// A clause.
    pub reason: String,
}

impl From<&Stay> for Keeper {
    fn from(stay: &Stay) -> Self {
        Self { rule: stay.rule(), reason: stay.to_string() }
    }
}

impl Prospect {
    pub fn keeper(&self, node: usize) -> Option<Keeper> {
        let hindered = self.kept.get(&node).map(|own| Keeper { rule: own.rule(), reason: own.to_string() });
        hindered.or_else(|| self.outlook.stays.get(&node).map(Keeper::from))
    }

    /// Each node with its index, but for those that are being deleted or that a move under way is emptying.
    pub fn serving<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = (usize, &'a Node)> {
        let nodes = snapshot.nodes.iter().map(|node| &**node).enumerate();
        nodes.filter(|(at, node)| node.state != NodeState::Leaving && self.kept.get(at) != Some(&Hindrance::Leaving))
    }

    /// The nodes with claims that neither are going nor will.
    pub fn keepers<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = (&'a Text, Keeper)> {
        self.serving(snapshot).filter_map(|(at, node)| Some((&node.name, self.keeper(at)?)))
    }

    pub fn moves(&self) -> impl Iterator<Item = (&Move, Start)> + Clone {
        self.outlook.moves.iter().zip(self.starts.iter().copied())
    }
}

//! What keeps a node or the move that removes it, and what it is worth to remove.

use std::io::{self, Write};

use jiff::Timestamp;
use serde::Serialize;
use tenon_api::conditions::DRIFTED;
use tenon_api::{Conditioned, NodeClaim};
use tenon_controller::index::{Activity, Hindrance};
use tenon_model::disruption::{Candidate, Motive, Move, Stay, Survey, Terms};
use tenon_model::resources::{CPU, MEMORY};
use tenon_model::{NodeState, Snapshot};

use super::allowance::Allowance;
use super::machine::{self, Machine, describe, stage_of};
use super::subject::unknown;
use crate::BadInput;
use crate::listing::ListedMove;
use crate::output::{self, counted, first_few, monthly, rounded};
use crate::prospect::{Keeper, Prospect, Start, checked_outlook, kind_of, pool_of};
use crate::tally::Tally;
use crate::world::{Decision, World};

const MOST_NAMES: usize = 5;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer<'a> {
    node: machine::Node,
    node_claim: Option<&'a str>,
    #[serde(flatten)]
    fate: Fate<'a>,
    /// Without those of DaemonSets.
    pods: usize,
    cpu_utilisation: f64,
    memory_utilisation: f64,
    drift: Option<Drift<'a>>,
    expires_at: Option<Timestamp>,
    notes: &'a [String],
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Fate<'a> {
    status: &'static str,
    /// Sentences, the verdict first.
    explanation: Vec<String>,
    /// What keeps it.
    rule: Option<&'static str>,
    #[serde(rename = "move")]
    removal: Option<ListedMove<'a>>,
    /// By its move, or else by its removal alone.
    hourly_saving: Option<f64>,
}

#[derive(Serialize)]
struct Drift<'a> {
    reason: &'a str,
    message: &'a str,
    since: Timestamp,
}

/// Its index in the snapshot. `kind` is `node` or `nodeclaim`.
pub fn find(kind: &str, name: &str, world: &World, decision: &Decision) -> Result<usize, BadInput> {
    let nodes = decision.snapshot.nodes.iter().map(|node| &*node.name).enumerate();
    let nodes = nodes.filter(|(_, name)| world.index.node(name).is_some()).map(|(at, name)| (at, ("node", name)));
    let claims =
        decision.claims.iter().enumerate().filter_map(|(at, name)| Some((at, ("nodeclaim", name.as_deref()?))));
    let mut known: Vec<_> = nodes.chain(claims).collect();
    known.sort_by_key(|(_, (own, _))| *own != kind);
    match known.iter().find(|(_, own)| *own == (kind, name)) {
        Some((at, _)) => Ok(*at),
        None if kind == "node" && world.index.node(name).is_some() => {
            Err(BadInput::new(format!("node {name} is not registered yet: explain its nodeclaim/NAME")))
        }
        None => Err(unknown(kind, name, &Vec::from_iter(known.into_iter().map(|(_, own)| own)))),
    }
}

pub fn answer<'a>(
    world: &'a World,
    decision: &'a Decision,
    prospect: &'a Prospect,
    at: usize,
) -> anyhow::Result<Answer<'a>> {
    let (node, node_claim) = (&*decision.snapshot.nodes[at], decision.claims[at].as_deref());
    let claim = node_claim.and_then(|name| world.index.claim(name)).map(|claim| &**claim);
    let fate = match claim {
        Some(claim) => Inquiry { world, snapshot: &decision.seated, prospect, claim, at }.fate()?,
        None => {
            let explanation = vec!["It has no NodeClaim that Tenon serves, so Tenon never removes it.".into()];
            Fate { status: "unmanaged", explanation, ..Fate::default() }
        }
    };
    let drift = claim.filter(|claim| claim.is_true(DRIFTED)).and_then(|claim| claim.condition(DRIFTED));
    let tally = Tally::of_nodes([node]);
    Ok(Answer {
        node: describe(node),
        node_claim,
        fate,
        pods: tally.pods,
        cpu_utilisation: rounded(tally.utilisation(CPU), 4),
        memory_utilisation: rounded(tally.utilisation(MEMORY), 4),
        drift: drift.map(|own| Drift { reason: &own.reason, message: &own.message, since: own.last_transition_time.0 }),
        expires_at: claim.and_then(expiry),
        notes: &world.notes,
    })
}

fn expiry(claim: &NodeClaim) -> Option<Timestamp> {
    claim.metadata.creation_timestamp.as_ref()?.0.checked_add(claim.spec.expire_after.get()?).ok()
}

/// About a node that has a claim.
struct Inquiry<'a> {
    world: &'a World,
    snapshot: &'a Snapshot,
    prospect: &'a Prospect,
    claim: &'a NodeClaim,
    at: usize,
}

impl<'a> Inquiry<'a> {
    fn fate(&self) -> anyhow::Result<Fate<'a>> {
        let Self { prospect, at, .. } = *self;
        if let Some((each, start)) = prospect.moves().find(|(each, _)| each.sources.contains(&at)) {
            return Ok(self.moved(each, start));
        }
        let Keeper { rule, reason } = prospect.keeper(at).unwrap_or_else(|| Keeper::from(&Stay::Later));
        let mut fate = Fate { status: "kept", rule: Some(rule), ..Fate::default() };
        fate.explanation.push(format!("It stays: {reason}."));
        match (prospect.kept.get(&at), prospect.outlook.stays.get(&at)) {
            (Some(Hindrance::Leaving), _) => {
                let explanation = vec!["It is already being removed.".into()];
                fate = Fate { status: "leaving", explanation, ..Fate::default() };
            }
            (Some(_), _) if self.snapshot.nodes[at].state == NodeState::Arriving => {
                fate.explanation.push(stage_of(self.claim));
            }
            _ if self.claim.pool().is_some_and(|pool| self.world.index.is_static(pool)) => {}
            (Some(_), _) | (None, None | Some(Stay::Later)) => self.weigh_alone(&mut fate)?,
            (None, Some(stay)) => fate.hourly_saving = stay.saving(),
        }
        if prospect.barred.contains(&at) {
            fate.explanation.push("It has drifted, and its replacement waits for its pool's budgets.".into());
            fate.explanation.extend(self.budget(Motive::Drifted));
        }
        fate.hourly_saving = fate.hourly_saving.map(|saving| rounded(saving, 9));
        Ok(fate)
    }

    fn moved(&self, each: &'a Move, start: Start) -> Fate<'a> {
        let (snapshot, pool) = (self.snapshot, pool_of(each, self.snapshot));
        let others = each.sources.iter().filter(|&&node| node != self.at);
        let others: Vec<_> = others.map(|&node| snapshot.nodes[node].name.to_string()).collect();
        let company = if others.is_empty() {
            String::new()
        } else {
            format!(", with {}", first_few(others.into_iter(), MOST_NAMES))
        };
        let why = match each.motive {
            Motive::Surplus => "its pool has more nodes than spec.replicas",
            Motive::Empty => "it is empty",
            Motive::Drifted => "it has drifted",
            Motive::Crowded => "a DaemonSet's pod does not fit on it",
            Motive::Underutilized => "its pods can run for less",
        };
        let mut explanation = vec![format!("A move ({}) removes it{company}, as {why}.", kind_of(each))];
        explanation.extend(each.launches.iter().map(|launch| match launch.real_pods() {
            0 => format!("It launches {} in its place.", Machine::from(&launch.choice)),
            pods => format!("It launches {}, for {}.", Machine::from(&launch.choice), counted(pods, "pod")),
        }));
        explanation.push(format!("It {} {}.", if each.saving < 0.0 { "adds" } else { "saves" }, effect(each)));
        explanation.push(match start {
            Start::Now => "It can start now.".into(),
            Start::Later => "It waits for an earlier move.".into(),
            Start::Observed => format!("Pool {pool} is only observed, so the move is reported and not made."),
            Start::Budget => format!("It waits for the budgets of pool {pool}."),
        });
        if start == Start::Budget {
            explanation.extend(self.budget(each.motive));
        }
        let removal = Some(ListedMove::new(each, start, snapshot));
        Fate { status: "in-move", explanation, rule: None, removal, hourly_saving: Some(rounded(each.saving, 9)) }
    }

    /// What its pool's budgets allow, what uses them, and what they will allow next.
    fn budget(&self, motive: Motive) -> Vec<String> {
        let name = self.claim.pool().unwrap_or_default();
        let Some((terms, pool)) = self.prospect.survey.terms.get(name).zip(self.world.index.node_pool(name)) else {
            return Vec::new();
        };
        let Allowance { reason, now, next } = Allowance::of(motive, pool, self.world);
        let due =
            self.prospect.moves().filter(|(each, start)| *start == Start::Now && pool_of(each, self.snapshot) == name);
        let (going, starting) = (terms.unavailable, due.map(|(each, _)| each.sources.len()).sum::<usize>());
        let current = match now {
            0 => format!("They let no node go as {reason}."),
            _ => format!(
                "They let {} go at once as {reason}, with {going} going or not Ready, and {starting} about to go.",
                counted(now, "node"),
            ),
        };
        [current]
            .into_iter()
            .chain(next.map(|next| format!("From {:.0} they let {} go.", next.at, next.nodes)))
            .collect()
    }

    /// Searches as if it were the only candidate, and neither a protection nor a budget kept it.
    fn weigh_alone(&self, fate: &mut Fate) -> anyhow::Result<()> {
        let (node, survey) = (&self.snapshot.nodes[self.at], &self.prospect.survey);
        let Some((pool, terms)) = node.pool.as_ref().and_then(|pool| survey.terms.get_key_value(pool)) else {
            return Ok(());
        };
        let movers = self.world.index.movers(node, &Activity::default());
        let motive = match movers[..] {
            [] => Motive::Empty,
            _ if self.claim.is_true(DRIFTED) => Motive::Drifted,
            _ => Motive::Underutilized,
        };
        let free = Terms { empty: 1, drifted: 1, underutilized: 1, unavailable: 0, observe: false, ..terms.clone() };
        let mut alone = Survey {
            candidates: vec![Candidate { node: self.at, motive, movers, unavailable: false }],
            exact: true,
            ..survey.clone()
        };
        alone.terms.insert(pool.clone(), free);
        let outlook = checked_outlook(self.snapshot, &alone)?;
        if let Some(each) = outlook.moves.first() {
            fate.hourly_saving = Some(each.saving);
            let verb = if each.saving < 0.0 { "add" } else { "save" };
            fate.explanation.push(format!("Removing it would {verb} {}.", effect(each)));
        } else if let Some(stay) = outlook.stays.get(&self.at) {
            fate.hourly_saving = stay.saving();
            fate.explanation.push(format!("It would stay even without that: {stay}."));
        }
        Ok(())
    }
}

/// `$0.1000 an hour, $73.00 a month, with 2 evictions and 1 new node`.
fn effect(each: &Move) -> String {
    let (amount, evictions) = (each.saving.abs(), counted(each.eviction_count(), "eviction"));
    let launches =
        if each.launches.is_empty() { "no new node".into() } else { counted(each.launches.len(), "new node") };
    format!("${amount:.4} an hour, ${:.2} a month, with {evictions} and {launches}", monthly(amount))
}

pub fn write(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    let Answer { node, node_claim, pods, cpu_utilisation, memory_utilisation, .. } = answer;
    super::heading(out, "Node", &node.name, &answer.fate.explanation)?;
    let (cpu, memory) = (100.0 * cpu_utilisation, 100.0 * memory_utilisation);
    let drift = answer.drift.as_ref().map_or("none".into(), |Drift { reason, message, since }| {
        format!("{reason} since {since:.0}{}{message}", if message.is_empty() { "" } else { ": " })
    });
    let expiry = answer.expires_at.map_or("never".into(), |at| format!("{at:.0}, whatever keeps it until then"));
    let month = |price| format!(", ${:.2} a month", monthly(price));
    let machine = node.machine.as_ref().map(|own| format!("{own}{}", own.price.map(month).unwrap_or_default()));
    let facts = [
        ("Pool", node.node_pool.clone()),
        ("NodeClaim", node_claim.map(String::from)),
        ("Machine", machine),
        ("Use", Some(format!("{}; {cpu:.0}% of the CPU and {memory:.0}% of the memory", counted(*pods, "pod")))),
        ("Drift", node_claim.map(|_| drift)),
        ("Expiry", node_claim.map(|_| expiry)),
    ];
    output::facts(out, facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))))?;
    super::notes(out, answer.notes)
}

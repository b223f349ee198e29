//! A pool's readiness, its use of its limits, and its rules for disruption.

use std::io::{self, Write};

use kube::ResourceExt;
use serde::Serialize;
use tenon_api::{Budget, ConsolidationPolicy, DurationOrNever, NODES};
use tenon_cloud::DisruptionMode;
use tenon_model::disruption::Motive;
use tenon_model::resources::{self, CPU, MEMORY};
use tenon_model::{Limits, NodeState, Quantity, Snapshot, Usage};

use super::allowance::Allowance;
use super::subject::unknown;
use crate::BadInput;
use crate::output::{self, counted, monthly, rounded};
use crate::tally::Tally;
use crate::world::World;

const HOURLY_COST: &str = "hourlyCost";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer<'a> {
    node_pool: &'a str,
    ready: bool,
    /// Sentences, the verdict first.
    explanation: Vec<String>,
    weight: u32,
    nodes: usize,
    pods: usize,
    hourly_cost: f64,
    monthly_cost: f64,
    cpu_utilisation: f64,
    memory_utilisation: f64,
    usage: Vec<Use>,
    consolidation_policy: ConsolidationPolicy,
    consolidate_after: &'a DurationOrNever,
    expire_after: &'a DurationOrNever,
    disruption: DisruptionMode,
    paused: Option<&'a str>,
    /// Its nodes that use budget now.
    unavailable: usize,
    allowances: [Allowance; 3],
    budgets: Vec<Rule<'a>>,
    notes: &'a [String],
}

#[derive(Serialize)]
struct Use {
    /// `pool`, or `all` for a limit of the configuration over all pools.
    scope: &'static str,
    resource: String,
    used: f64,
    limit: Option<f64>,
}

#[derive(Serialize)]
struct Rule<'a> {
    #[serde(flatten)]
    budget: &'a Budget,
    /// `None` if its schedule cannot be read.
    active: Option<bool>,
}

pub fn answer<'a>(world: &'a World, snapshot: &Snapshot, name: &'a str) -> Result<Answer<'a>, BadInput> {
    let index = &world.index;
    let Some(model) = index.pool(name) else {
        return Err(unknown(
            "nodepool",
            name,
            &Vec::from_iter(snapshot.pools.iter().map(|own| ("nodepool", &*own.name))),
        ));
    };
    let standing = model.unusable.as_deref().unwrap_or("is Ready").trim_end_matches('.');
    let pool = index.node_pool(name).ok_or_else(|| BadInput::new(format!("nodepool {name} {standing}")))?;
    let mut explanation = vec![format!("It {standing}.")];
    if let Some(roster) = index.roster(pool) {
        let (wanted, has) = (roster.wanted, roster.members.len());
        explanation.push(format!("It is static: spec.replicas is {wanted}, and it has {has}."));
        let surplus: Vec<_> = index.surplus(&roster, world.now).iter().map(|claim| claim.name_any()).collect();
        explanation.extend((!surplus.is_empty()).then(|| format!("To be removed: {}.", surplus.join(", "))));
        explanation
            .extend((wanted > has).then(|| format!("It lacks {}: `tenon plan` shows the launches.", wanted - has)));
    }
    let mode = index.disruption_mode(pool);
    explanation.extend(mode.as_ref().err().map(|warning| format!("{warning}.")));
    let disruption = mode.unwrap_or(DisruptionMode::Observe);
    if disruption == DisruptionMode::Observe {
        explanation.push("It is only observed: its moves are reported and not made.".into());
    }
    let paused = world.paused.get(&*pool.name_any()).map(|why| &**why);
    explanation.extend(paused.map(|why| format!("Only its empty nodes may go: {why}.")));

    let own =
        snapshot.nodes.iter().filter(|node| node.pool.as_deref() == Some(name) && node.state != NodeState::Leaving);
    let (tally, rules) = (Tally::of_nodes(own.map(|node| &**node)), &pool.spec.disruption);
    let shared = uses("all", &snapshot.usage(None), &snapshot.limits).filter(|own| own.limit.is_some());
    let usage: Vec<_> = uses("pool", &snapshot.usage(Some(name)), &model.limits).chain(shared).collect();
    let reached = usage.iter().filter(|own| own.limit.is_some_and(|limit| own.used >= limit));
    explanation.extend(reached.map(|own| format!("The limit on {} is reached.", own.title())));
    Ok(Answer {
        node_pool: name,
        ready: model.unusable.is_none(),
        explanation,
        weight: model.weight,
        nodes: tally.nodes,
        pods: tally.pods,
        hourly_cost: rounded(tally.hourly_cost, 9),
        monthly_cost: rounded(tally.monthly_cost(), 2),
        cpu_utilisation: rounded(tally.utilisation(CPU), 4),
        memory_utilisation: rounded(tally.utilisation(MEMORY), 4),
        usage,
        consolidation_policy: rules.consolidation_policy,
        consolidate_after: &rules.consolidate_after,
        expire_after: &pool.spec.template.spec.expire_after,
        disruption,
        paused,
        unavailable: index.terms(pool, world.now).unavailable,
        allowances: [Motive::Empty, Motive::Drifted, Motive::Underutilized].map(|own| Allowance::of(own, pool, world)),
        budgets: rules.budgets.iter().map(|budget| Rule { budget, active: budget.is_active(world.now) }).collect(),
        notes: &world.notes,
    })
}

/// Nodes, CPU, memory, and whatever else has a limit.
fn uses(scope: &'static str, usage: &Usage, limits: &Limits) -> impl Iterator<Item = Use> + use<> {
    let row = |resource: &str, used, limit| Use { scope, resource: resource.into(), used: rounded(used, 9), limit };
    let limited = limits.capacity.iter().map(|(name, _)| &**name).filter(|name| ![CPU, MEMORY].contains(name));
    let mut rows = vec![row(NODES, usage.nodes as f64, limits.nodes.map(|nodes| nodes as f64))];
    rows.extend([CPU, MEMORY].into_iter().chain(limited).map(|name| {
        let limit = limits.capacity.contains(name).then(|| limits.capacity.get(name).as_f64());
        row(name, usage.capacity.get(name).as_f64(), limit)
    }));
    rows.extend(limits.hourly_cost.map(|limit| row(HOURLY_COST, usage.hourly_cost, Some(limit))));
    rows.into_iter()
}

impl Use {
    fn title(&self) -> String {
        format!("{}{}", self.resource, if self.scope == "all" { " over all pools" } else { "" })
    }

    fn spell(&self, amount: f64) -> String {
        if self.resource == HOURLY_COST {
            return format!("${amount:.4}");
        }
        let described = resources::describe(&self.resource, Quantity::from_milli((amount * 1000.0).round() as i64));
        described.split(' ').next().unwrap_or_default().into()
    }
}

pub fn write(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    let Answer { hourly_cost, consolidation_policy, consolidate_after, .. } = answer;
    super::heading(out, "NodePool", answer.node_pool, &answer.explanation)?;
    let (cpu, memory) = (100.0 * answer.cpu_utilisation, 100.0 * answer.memory_utilisation);
    let (pods, nodes) = (counted(answer.pods, "pod"), counted(answer.nodes, "node"));
    let spelt = |duration: &DurationOrNever| String::from(duration.clone());
    let facts = [
        ("Weight", answer.weight.to_string()),
        ("Use", format!("{pods} on {nodes}; {cpu:.0}% of the CPU and {memory:.0}% of the memory")),
        ("Cost", format!("${hourly_cost:.4} an hour, ${:.2} a month", monthly(*hourly_cost))),
        ("Policy", format!("{consolidation_policy:?}, consolidateAfter {}", spelt(consolidate_after))),
        ("Expiry", spelt(answer.expire_after)),
    ];
    output::facts(out, facts)?;

    let rows = answer
        .usage
        .iter()
        .map(|own| [own.title(), own.spell(own.used), own.limit.map_or("none".into(), |limit| own.spell(limit))]);
    writeln!(out)?;
    output::table(out, ["RESOURCE", ">USED", ">LIMIT"], rows)?;

    if !answer.budgets.is_empty() {
        writeln!(out)?;
        output::table(out, ["BUDGET", "REASONS", "WHEN (UTC)", "IN FORCE"], answer.budgets.iter().map(rule))?;
    }
    let rows = answer.allowances.iter().map(|Allowance { reason, now, next }| {
        let next = next.as_ref().map_or("no change".into(), |next| format!("{} from {:.0}", next.nodes, next.at));
        [(*reason).into(), now.to_string(), answer.unavailable.to_string(), next]
    });
    writeln!(out)?;
    output::table(out, ["REASON", ">MAY GO AT ONCE", ">GOING OR NOT READY", "NEXT"], rows)?;
    super::notes(out, answer.notes)
}

fn rule(Rule { budget, active }: &Rule) -> [String; 4] {
    let reasons = budget.reasons.as_ref().map(|reasons| Vec::from_iter(reasons.iter().map(|own| format!("{own:?}"))));
    let window = budget.schedule.as_ref().zip(budget.duration.clone());
    let window = window.map(|(schedule, duration)| format!("{schedule}, for {}", String::from(duration)));
    let active = active.map_or("unreadable, so nothing may go", |active| if active { "yes" } else { "no" });
    [
        budget.nodes.clone(),
        reasons.map_or("all".into(), |each| each.join(", ")),
        window.unwrap_or("always".into()),
        active.into(),
    ]
}

//! Plans a scenario with the built binary, and puts the plan before kube-scheduler.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tenon_e2e::programs;

use super::dice::{Dice, items, text};
use super::machines::{LEVEL, Machine, requirements_of};
use super::scenario::Scenario;
use super::scheduler::Scheduler;
use crate::NODE_POOL;

/// How many further nodes are offered to the pods that a plan leaves out, and how often the dice are asked for one.
const FURTHER_NODES: usize = 5;
const DRAWS: usize = 40;
/// Reasons to launch nothing that kube-scheduler knows nothing of.
const POLICIES: [&str; 3] = ["limit", "min-values", "conflict"];

#[derive(Debug, Default)]
pub struct Tally {
    pub placements: usize,
    pub new_nodes: usize,
    pub unplaced: usize,
    pub further_nodes: usize,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Disagreement {
    #[error("tenon plan gave no plan: {0}")]
    NoPlan(String),
    #[error("the plan does not list each pending pod once")]
    Miscounted,
    #[error("{pod} is planned on {node}, where it does not pass: {message}")]
    Refused { pod: String, node: String, message: String },
    #[error("{pod} passes on {node}, but is unplaced: {reason}")]
    HasRoom { pod: String, node: String, reason: String },
    #[error("{pod} passes on a further node, with the labels {labels}, but is unplaced: {reason}")]
    CouldLaunch { pod: String, labels: String, reason: String },
}

pub fn manifests(scenario: &Scenario) -> String {
    scenario.manifests.iter().map(|manifest| format!("---\n{manifest}\n")).collect()
}

/// The input stays in `folder`.
pub fn plan(scenario: &Scenario, folder: &Path) -> Result<Value> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join("cluster.yaml"), manifests(scenario))?;
    fs::write(folder.join("catalog.json"), json!({"instanceTypes": scenario.types}).to_string())?;
    fs::write(folder.join("config.json"), scenario.config.to_string())?;
    let mut command = Command::new(programs::tenon()?);
    command.args(["plan", "-f", "cluster.yaml", "--catalog=catalog.json", "--config=config.json", "--output=json"]);
    let output = command.env_clear().current_dir(folder).output()?;
    fs::write(folder.join("plan.json"), &output.stdout)?;
    let failure = |_| Disagreement::NoPlan(String::from_utf8_lossy(&output.stderr).into()).into();
    serde_json::from_slice(&output.stdout).map_err(failure)
}

pub struct Trial<'a> {
    pub scheduler: &'a mut Scheduler,
    pub scenario: &'a Scenario,
    pub plan: &'a Value,
    pub tally: &'a mut Tally,
}

impl Trial<'_> {
    /// Ends at the first [`Disagreement`].
    pub async fn run(mut self, dice: &Dice) -> Result<()> {
        let (scenario, placements, unplaced) =
            (self.scenario, items(&self.plan["placements"]), items(&self.plan["unplaced"]));
        let mut listed: Vec<_> = placements.iter().chain(unplaced).map(|entry| text(&entry["pod"])).collect();
        listed.sort_unstable();
        if !listed.into_iter().eq(scenario.pending.keys()) {
            return Err(Disagreement::Miscounted.into());
        }

        self.scheduler.clear().await?;
        let nodes = scenario.machines.iter().flat_map(|machine| [&machine.node, &machine.csi_node]);
        self.scheduler.create(&Vec::from_iter(nodes.chain(&scenario.objects).cloned())).await?;
        let is_old = |placement: &&Value| scenario.machines.iter().any(|machine| placement["node"] == machine.name());
        let (leading, rest) = placements.split_at(placements.iter().take_while(is_old).count());
        self.place(leading).await?;
        let planned: Vec<_> =
            items(&self.plan["nodes"]).iter().map(|node| self.machine(node)).collect::<Result<_>>()?;
        self.tally.new_nodes += planned.len();
        self.launch(&planned).await?;
        self.place(rest).await?;

        // Of replicas that are alike, one speaks for all.
        let mut specs = BTreeSet::new();
        let is_new = |entry: &&Value| {
            let pod = &scenario.pending[text(&entry["pod"])];
            specs.insert(json!([pod["metadata"]["labels"], pod["spec"]]).to_string())
        };
        let unplaced: Vec<_> = unplaced.iter().filter(is_new).collect();
        // Tenon plans nothing on a cordoned node, even a pod that tolerates the cordon.
        let open: Vec<_> = scenario.machines.iter().filter(|old| !old.is_cordoned()).chain(&planned).collect();
        self.offer_room(&unplaced, &open).await?;
        self.offer_further_nodes(&unplaced, &open, dice).await
    }

    fn machine(&self, node: &Value) -> Result<Machine> {
        let instance_type = self.scenario.types.iter().find(|own| own["name"] == node["instanceType"]);
        let instance_type = instance_type.context("a planned type is not in the catalog")?;
        Ok(Machine::new(text(&node["name"]), instance_type, node["labels"].clone(), node["taints"].clone()))
    }

    async fn launch(&mut self, machines: &[Machine]) -> Result<()> {
        let mut objects = Vec::new();
        for machine in machines {
            objects.extend([machine.node.clone(), machine.csi_node.clone()]);
            objects.extend(self.scenario.daemons_on(machine));
        }
        self.scheduler.create(&objects).await
    }

    async fn place(&mut self, placements: &[Value]) -> Result<()> {
        for placement in placements {
            let (pod, node) = (text(&placement["pod"]), text(&placement["node"]));
            let verdict = self.scheduler.judge(&self.scenario.pending[pod], Some(node)).await?;
            self.tally.placements += 1;
            if !verdict.passes.contains(node) {
                return Err(
                    Disagreement::Refused { pod: pod.into(), node: node.into(), message: verdict.message }.into()
                );
            }
        }
        Ok(())
    }

    async fn offer_room(&mut self, unplaced: &[&Value], machines: &[&Machine]) -> Result<()> {
        // Under `minValues`, one more pod may leave a planned node's claim with too few types to choose from.
        let may_fill = |machine: &Machine| {
            let pools =
                self.scenario.pools.iter().filter(|pool| pool["metadata"]["name"] == machine.labels()[NODE_POOL]);
            pools.flat_map(requirements_of).all(|each| each["minValues"].is_null())
        };
        for entry in unplaced {
            let (pod, reason) = (text(&entry["pod"]), text(&entry["reason"]).into());
            let verdict = self.scheduler.judge(&self.scenario.pending[pod], None).await?;
            self.tally.unplaced += 1;
            if let Some(machine) = machines.iter().find(|own| verdict.passes.contains(own.name()) && may_fill(own)) {
                return Err(Disagreement::HasRoom { pod: pod.into(), node: machine.name().into(), reason }.into());
            }
        }
        Ok(())
    }

    async fn offer_further_nodes(&mut self, unplaced: &[&Value], open: &[&Machine], dice: &Dice) -> Result<()> {
        let Scenario { pools, types, config, pending, .. } = self.scenario;
        // Several nodes at once could make up a spread's `minDomains`, which says nothing about any one of them.
        let counts_domains = |entry: &Value| {
            let spreads = items(&pending[text(&entry["pod"])]["spec"]["topologySpreadConstraints"]);
            spreads.iter().any(|spread| !spread["minDomains"].is_null())
        };
        let unplaced: Vec<_> = unplaced.iter().filter(|entry| !counts_domains(entry)).collect();
        if unplaced.is_empty() {
            return Ok(());
        }
        let draw = |index| Machine::launchable(dice, &format!("further{index}"), &dice.pick(pools), types, config);
        let machines: Vec<_> = (0..DRAWS).filter_map(draw).take(FURTHER_NODES).collect();
        if machines.is_empty() {
            return Ok(());
        }
        self.tally.further_nodes += machines.len();
        self.launch(&machines).await?;
        // Where a pool leaves a label's value open, Tenon does not make one up just to gain a domain.
        let is_made_up = |machine: &Machine| {
            let level = &machine.labels()[LEVEL];
            let requirements = pools.iter().flat_map(requirements_of);
            let mut listed = requirements.filter(|each| each["key"] == LEVEL && each["operator"] == "In");
            !level.is_null()
                && !listed.any(|each| items(&each["values"]).contains(level))
                && open.iter().all(|other| other.labels()[LEVEL] != *level)
        };
        let mut suspects = Vec::new();
        for entry in unplaced {
            let verdict = self.scheduler.judge(&pending[text(&entry["pod"])], None).await?;
            let is_excused = |machine: &Machine| {
                let rule = rule_against(entry, machine);
                POLICIES.contains(&rule) || ["spread", "anti-affinity"].contains(&rule) && is_made_up(machine)
            };
            let hits = machines.iter().filter(|new| verdict.passes.contains(new.name()) && !is_excused(new));
            suspects.extend(hits.map(|machine| (*entry, machine)));
        }
        if !suspects.is_empty() {
            for machine in &machines {
                self.scheduler.delete(&machine.node).await?;
            }
        }
        self.offer_alone(&suspects).await
    }

    /// A pod may have passed on one further node only thanks to a DaemonSet's pod on another.
    async fn offer_alone(&mut self, suspects: &[(&Value, &Machine)]) -> Result<()> {
        for (entry, machine) in suspects {
            let (pod, reason) = (text(&entry["pod"]), text(&entry["reason"]).into());
            self.scheduler.create(std::slice::from_ref(&machine.node)).await?;
            if self.scheduler.judge(&self.scenario.pending[pod], None).await?.passes.contains(machine.name()) {
                let labels = machine.labels().to_string();
                return Err(Disagreement::CouldLaunch { pod: pod.into(), labels, reason }.into());
            }
            self.scheduler.delete(&machine.node).await?;
        }
        Ok(())
    }
}

/// Why Tenon says that the machine's pool launches nothing for an unplaced pod.
fn rule_against<'a>(unplaced: &'a Value, machine: &Machine) -> &'a str {
    let verdict = items(&unplaced["pools"]).iter().find(|verdict| verdict["pool"] == machine.labels()[NODE_POOL]);
    verdict.map_or("", |verdict| text(&verdict["rule"]))
}

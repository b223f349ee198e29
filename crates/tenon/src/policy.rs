//! The flags that change what is decided. `run`, `plan` and `explain` take them alike.

use std::collections::BTreeMap;

use clap::{Args, ValueEnum};
use tenon_controller::index::Gates;
use tenon_model::{MinValuesPolicy, Policy, PreferencePolicy};

pub const OVERLAY_GATE: &str = "NodeOverlay";
pub const SPOT_TO_SPOT_GATE: &str = "SpotToSpotConsolidation";
const REPAIR_GATE: &str = "NodeRepair";

#[derive(Args)]
pub struct PolicyArgs {
    /// Whether to plan for pods' preferred affinities and soft spreads [default: Respect]
    #[arg(long, env, value_name = "POLICY", ignore_case = true)]
    preference_policy: Option<Preferences>,
    /// Whether a pool's minValues may be lowered to place a pod [default: Strict]
    #[arg(long, env, value_name = "POLICY", ignore_case = true)]
    min_values_policy: Option<MinValues>,
    /// Such as NodeOverlay=false,SpotToSpotConsolidation=true,NodeRepair=true
    #[arg(long, env, value_name = "GATES", default_value = "", hide_default_value = true, value_parser = gates)]
    feature_gates: BTreeMap<String, bool>,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "PascalCase")]
enum Preferences {
    Respect,
    Ignore,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "PascalCase")]
enum MinValues {
    Strict,
    BestEffort,
}

impl PolicyArgs {
    /// `base`, with whatever was given in its place.
    pub fn over(&self, base: Policy) -> Policy {
        Policy {
            preferences: self.preference_policy.map_or(base.preferences, |given| match given {
                Preferences::Respect => PreferencePolicy::Respect,
                Preferences::Ignore => PreferencePolicy::Ignore,
            }),
            min_values: self.min_values_policy.map_or(base.min_values, |given| match given {
                MinValues::Strict => MinValuesPolicy::Strict,
                MinValues::BestEffort => MinValuesPolicy::BestEffort,
            }),
        }
    }

    /// `base`, with whichever of its gates were given in their place.
    pub fn gates_over(&self, mut base: Gates) -> Gates {
        for (name, on) in base.each() {
            *on = self.feature_gates.get(name).copied().unwrap_or(*on);
        }
        base
    }

    /// Whether NodeOverlays apply, if their gate was given.
    pub fn overlays(&self) -> Option<bool> {
        self.feature_gates.get(OVERLAY_GATE).copied()
    }

    /// Whether consolidation may replace spot machines with other spot machines, if its gate was given.
    pub fn spot_to_spot(&self) -> Option<bool> {
        self.feature_gates.get(SPOT_TO_SPOT_GATE).copied()
    }

    /// Whether nodes that stay unhealthy are removed, if that gate was given.
    pub fn node_repair(&self) -> Option<bool> {
        self.feature_gates.get(REPAIR_GATE).copied()
    }

    /// The gates that were given but change nothing.
    pub fn inert_gates(&self) -> impl Iterator<Item = &String> {
        let known = [Gates::default().each().map(|(name, _)| name), [OVERLAY_GATE, SPOT_TO_SPOT_GATE, REPAIR_GATE]];
        self.feature_gates.keys().filter(move |gate| !known.as_flattened().contains(&gate.as_str()))
    }
}

fn gates(text: &str) -> Result<BTreeMap<String, bool>, String> {
    let gate = |entry: &str| {
        let (name, value) = entry.split_once('=')?;
        Some((name.trim().to_owned(), value.trim().to_lowercase().parse().ok()?))
    };
    let entries = text.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    entries.map(|entry| gate(entry).ok_or_else(|| format!("{entry:?} should be NAME=true or NAME=false"))).collect()
}

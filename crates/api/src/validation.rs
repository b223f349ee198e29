//! What a NodePool or NodeOverlay must meet. Files never reach an API server, so this covers the CRDs' rules too.

use std::collections::BTreeSet;

use tenon_model::Operator;
use tenon_model::labels::{self, CAPACITY_TYPE, ON_DEMAND, RESERVED, SPOT};

use crate::budget::parse_schedule;
use crate::faults::STANDARD_RESOURCES;
use crate::keys::{DISRUPTED_TAINT, UNREGISTERED_TAINT};
use crate::{
    Budget, Faults, NODES, NodeOverlay, NodePool, PriceChange, ProviderLabels, Requirement, TemplateMeta, TemplateSpec,
};

impl Requirement {
    /// Checks the syntax of its key and values, and that the values suit the operator.
    pub fn check(&self) -> Result<(), String> {
        labels::check_key(&self.key).map_err(|error| error.to_string())?;
        self.check_values()?;
        self.check_for_idle_values()
    }

    fn check_for_idle_values(&self) -> Result<(), String> {
        match self.operator {
            operator @ (Operator::Exists | Operator::DoesNotExist) if !self.values.is_empty() => {
                Err(format!("the operator {operator:?} takes no values: remove them, or write In or NotIn"))
            }
            _ => Ok(()),
        }
    }

    fn check_values(&self) -> Result<(), String> {
        let operator = self.operator;
        match (operator, &self.values[..]) {
            (Operator::In, []) => Err("the operator In needs at least one value".into()),
            (Operator::In | Operator::NotIn, values) => {
                values.iter().try_for_each(|value| labels::check_value(value)).map_err(|error| error.to_string())
            }
            (Operator::Exists | Operator::DoesNotExist, _) => Ok(()),
            (_, [bound]) if bound.parse::<i64>().is_ok_and(|bound| bound >= 0) => Ok(()),
            _ => Err(format!("the operator {operator:?} needs exactly one value, a whole number that is not negative")),
        }
    }
}

impl NodePool {
    pub fn validate(&self, provider: ProviderLabels<'_>) -> Result<(), Faults> {
        let (spec, mut faults) = (&self.spec, Faults::default());
        let name = self.metadata.name.as_deref().unwrap_or_default();
        faults.require(
            labels::check_value(name).is_ok() && labels::check_key(&format!("{name}/x")).is_ok(),
            "metadata.name",
            format_args!("{name:?} cannot label a node: write at most 63 lower-case letters, digits, '-' or '.'"),
        );
        template_meta(&mut faults, &spec.template.metadata, provider);
        pool_requirements(&mut faults, &spec.template.spec.requirements, provider);
        node_class(&mut faults, &spec.template.spec);
        taints(&mut faults, &spec.template.spec);
        faults.at_most("spec.disruption.budgets", spec.disruption.budgets.len(), 50);
        for (index, each) in spec.disruption.budgets.iter().enumerate() {
            budget(&mut faults, &format!("spec.disruption.budgets[{index}]"), each);
        }
        faults.check_signs("spec.limits", &spec.limits);
        faults.within("spec.weight", spec.weight, 100);
        if let Some(replicas) = spec.replicas {
            faults.require(replicas >= 0, "spec.replicas", "must not be negative");
            faults.require(spec.weight.is_none(), "spec.weight", "a pool with replicas takes no weight: remove it");
            for (name, _) in spec.limits.iter().filter(|(name, _)| ***name != *NODES) {
                faults.add(
                    format_args!("spec.limits[{name}]"),
                    "a pool with replicas takes no limit but nodes: remove it",
                );
            }
        }
        faults.into_result()
    }

    /// Likely mistakes that have no effect. Karpenter launches from such a pool, so they must not stop it here.
    pub fn idle_fields(&self) -> Faults {
        let mut faults = idle_values("spec.template.spec.requirements", &self.spec.template.spec.requirements);
        faults.check_resource_names("spec.limits", &self.spec.limits, &[NODES]);
        faults
    }
}

impl NodeOverlay {
    pub fn validate(&self, provider: ProviderLabels<'_>) -> Result<(), Faults> {
        let (spec, mut faults) = (&self.spec, Faults::default());
        faults.at_most("spec.requirements", spec.requirements.len(), 100);
        for (index, requirement) in spec.requirements.iter().enumerate() {
            let field = format!("spec.requirements[{index}]");
            faults.check(format_args!("{field}.key"), provider.check_key(&requirement.key));
            requirement_values(&mut faults, &field, requirement);
            let listed = requirement.operator != Operator::NotIn || !requirement.values.is_empty();
            faults.require(listed, format_args!("{field}.values"), "the operator NotIn needs at least one value");
            let problem = "has no meaning in an overlay: remove it";
            faults.require(requirement.min_values.is_none(), format_args!("{field}.minValues"), problem);
        }
        match (&spec.price, &spec.price_adjustment, spec.price_change()) {
            (Some(_), Some(_), _) => faults.add("spec.priceAdjustment", "give price or priceAdjustment, not both"),
            (Some(_), _, Err(error)) => faults.add("spec.price", error),
            (_, _, Err(error)) => faults.add("spec.priceAdjustment", error),
            (Some(_), _, Ok(Some(PriceChange::Add(_) | PriceChange::Percent(_)))) => {
                faults.add("spec.price", "has a sign: remove it, or use priceAdjustment");
            }
            (_, Some(_), Ok(Some(PriceChange::Set(_)))) => {
                faults.add("spec.priceAdjustment", "has no sign: begin it with + or -, in quotes, or use price");
            }
            _ => {}
        }
        faults.check_amounts("spec.capacity", &spec.capacity, &[]);
        for name in STANDARD_RESOURCES.into_iter().filter(|name| spec.capacity.contains(name)) {
            faults.add(format_args!("spec.capacity[{name}]"), "only extended resources can be overlaid: remove it");
        }
        faults.within("spec.weight", spec.weight, 10_000);
        faults.into_result()
    }

    /// As [`NodePool::idle_fields`].
    pub fn idle_fields(&self) -> Faults {
        idle_values("spec.requirements", &self.spec.requirements)
    }
}

fn idle_values(field: &str, requirements: &[Requirement]) -> Faults {
    let mut faults = Faults::default();
    for (index, requirement) in requirements.iter().enumerate() {
        faults.check(format_args!("{field}[{index}].values"), requirement.check_for_idle_values());
    }
    faults
}

fn template_meta(faults: &mut Faults, meta: &TemplateMeta, provider: ProviderLabels<'_>) {
    let field = "spec.template.metadata";
    faults.at_most(&format!("{field}.labels"), meta.labels.iter().flatten().count(), 100);
    for (key, value) in meta.labels.iter().flatten() {
        faults.check(format_args!("{field}.labels[{key}]"), provider.check_label(key, value));
    }
    for (key, _) in meta.annotations.iter().flatten() {
        // Unlike a label's, an annotation's prefix may have capitals.
        faults.check(format_args!("{field}.annotations[{key}]"), labels::check_key(&key.to_lowercase()));
    }
}

fn requirement_values(faults: &mut Faults, field: &str, requirement: &Requirement) {
    faults.check(format_args!("{field}.values"), requirement.check_values());
    if *requirement.key == *CAPACITY_TYPE && requirement.operator == Operator::In && !requirement.values.is_empty() {
        let valid = [ON_DEMAND, SPOT, RESERVED].into_iter().filter(|v| requirement.values.iter().any(|x| **x == **v));
        faults.require(
            valid.count() as i64 >= requirement.min_values.unwrap_or(1),
            format_args!("{field}.values"),
            format_args!("has too few capacity types: choose from {ON_DEMAND}, {SPOT} and {RESERVED}"),
        );
    }
}

fn pool_requirements(faults: &mut Faults, requirements: &[Requirement], provider: ProviderLabels<'_>) {
    let field = "spec.template.spec.requirements";
    faults.at_most(field, requirements.len(), 100);
    for (index, requirement) in requirements.iter().enumerate() {
        let field = format!("{field}[{index}]");
        faults.check(format_args!("{field}.key"), provider.check_pool_key(&requirement.key));
        requirement_values(faults, &field, requirement);
        faults.within(format_args!("{field}.minValues"), requirement.min_values, 50);
        let listed = requirement.values.len() as i64;
        faults.require(
            requirement.operator != Operator::In || requirement.min_values.is_none_or(|least| least <= listed),
            format_args!("{field}.minValues"),
            format_args!("is more than the {listed} listed: lower it, or list more values"),
        );
    }
}

fn node_class(faults: &mut Faults, spec: &TemplateSpec) {
    let (field, class) = ("spec.template.spec.nodeClassRef", &spec.node_class_ref);
    for (part, value) in [("group", &class.group), ("kind", &class.kind), ("name", &class.name)] {
        let problem = format_args!("is empty: give the node class's {part}");
        faults.require(!value.is_empty(), format_args!("{field}.{part}"), problem);
    }
    faults.require(!class.group.contains('/'), format_args!("{field}.group"), "has a '/': leave the version out");
    faults.check(format_args!("{field}.name"), labels::check_value(&class.name));
}

fn taints(faults: &mut Faults, spec: &TemplateSpec) {
    let mut seen = BTreeSet::new();
    for (list, taints) in [("taints", &spec.taints), ("startupTaints", &spec.startup_taints)] {
        for (index, taint) in taints.iter().flatten().enumerate() {
            let (field, key, effect) = (format!("spec.template.spec.{list}[{index}]"), &taint.key, taint.effect);
            faults.check(&field, taint.checked());
            let ours = key == DISRUPTED_TAINT || key == UNREGISTERED_TAINT && list == "taints";
            faults.require(!ours, &field, format_args!("{key} is reserved: use a key of your own"));
            let problem = format_args!("{key}:{effect} is given twice among taints and startupTaints: remove one");
            faults.require(seen.insert((key, effect)), &field, problem);
        }
    }
}

fn budget(faults: &mut Faults, field: &str, budget: &Budget) {
    faults.require(
        budget.size(0).is_some(),
        format_args!("{field}.nodes"),
        format_args!("{:?} is not a budget: write a whole number, or 0% to 100%", budget.nodes),
    );
    let reasons = budget.reasons.as_deref().unwrap_or_default();
    let distinct = reasons.iter().enumerate().all(|(index, reason)| !reasons[..index].contains(reason));
    faults.require(distinct, format_args!("{field}.reasons"), "lists a reason twice: remove one");
    let paired = budget.schedule.is_some() == budget.duration.is_some();
    faults.require(paired, field, "give both schedule and duration, or neither");
    if let Some(schedule) = &budget.schedule {
        let explain = |error| format!("{schedule:?} is not a schedule ({error}): write five cron fields, or @daily");
        faults.check(format_args!("{field}.schedule"), parse_schedule(schedule).map_err(explain));
    }
    if let Some(duration) = &budget.duration {
        let units: String = duration.to_string().chars().filter(char::is_ascii_alphabetic).collect();
        let whole = ["h", "m", "hm", "hs", "ms", "hms"].contains(&&*units) && duration.get().as_secs() % 60 == 0;
        faults.require(whole, format_args!("{field}.duration"), "write hours and minutes only, such as 1h30m");
    }
}

//! What is wrong with an object, field by field.

use std::fmt;

use tenon_model::resources::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS, is_extended};
use tenon_model::{Quantity, Resources, labels};

use crate::manifests::nearest;

pub(crate) const STANDARD_RESOURCES: [&str; 4] = [CPU, MEMORY, EPHEMERAL_STORAGE, PODS];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// A path such as `spec.template.spec.taints[1]`.
    pub field: String,
    /// What is wrong, and the fix.
    pub problem: String,
}

/// Everything that is wrong with one object.
#[derive(Clone, Debug, Default, PartialEq, Eq, thiserror::Error)]
pub struct Faults(pub Vec<Fault>);

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A condition's message has a limited size.
        const SHOWN: usize = 10;
        let shown = self.0.iter().take(SHOWN).map(|fault| format!("{}: {}", fault.field, fault.problem));
        let more = (self.0.len() > SHOWN).then(|| format!("and {} more", self.0.len() - SHOWN));
        f.write_str(&shown.chain(more).collect::<Vec<_>>().join("; "))
    }
}

impl Faults {
    pub fn add(&mut self, field: impl fmt::Display, problem: impl fmt::Display) {
        self.0.push(Fault { field: field.to_string(), problem: problem.to_string() });
    }

    pub fn into_result(self) -> Result<(), Self> {
        if self.0.is_empty() { Ok(()) } else { Err(self) }
    }

    pub fn check_amounts(&mut self, field: &str, amounts: &Resources, other_keys: &[&str]) {
        self.check_resource_names(field, amounts, other_keys);
        self.check_signs(field, amounts);
    }

    /// A name with no domain is one of Kubernetes' own resources, one of `other_keys`, or a mistake.
    pub(crate) fn check_resource_names(&mut self, field: &str, amounts: &Resources, other_keys: &[&str]) {
        let plain = || STANDARD_RESOURCES.iter().chain(other_keys).copied();
        for (name, _) in amounts.iter().filter(|(name, _)| !plain().any(|known| *known == ***name)) {
            let field = format!("{field}[{name}]");
            if let Err(problem) = labels::check_key(name) {
                self.add(field, problem);
            } else if is_extended(name) || name.starts_with("hugepages-") {
                continue;
            } else if let Some(meant) = nearest(name, plain()).filter(|_| &**name != "gpu") {
                self.add(field, format_args!("unknown resource; did you mean {meant}?"));
            } else {
                self.add(field, "unknown resource; an extended resource has a domain, as in nvidia.com/gpu");
            }
        }
    }

    pub(crate) fn check_signs(&mut self, field: &str, amounts: &Resources) {
        for (name, amount) in amounts.iter() {
            self.require(amount >= Quantity::ZERO, format_args!("{field}[{name}]"), "is negative: write 0 or more");
        }
    }

    pub fn check<T>(&mut self, field: impl fmt::Display, result: Result<T, impl fmt::Display>) {
        if let Err(problem) = result {
            self.add(field, problem);
        }
    }

    pub fn require(&mut self, holds: bool, field: impl fmt::Display, problem: impl fmt::Display) {
        if !holds {
            self.add(field, problem);
        }
    }

    pub fn at_most(&mut self, field: &str, count: usize, most: usize) {
        self.require(count <= most, field, format_args!("has {count} entries: keep at most {most}"));
    }

    pub(crate) fn within(&mut self, field: impl fmt::Display, number: Option<impl Into<i64>>, most: i64) {
        if let Some(number) = number.map(Into::into).filter(|number| !(1..=most).contains(number)) {
            self.add(field, format_args!("is {number}: write 1 to {most}, or leave it out"));
        }
    }
}

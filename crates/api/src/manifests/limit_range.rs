//! A namespace's defaults and bounds for what pods ask.

use serde::Deserialize;
use tenon_model::{Quantity, Resources};

use super::{InputError, Tree};
use crate::slim::{Demands, Pod};
use crate::{Faults, ResourceList};

#[derive(PartialEq)]
pub(super) struct LimitRange {
    pub namespace: String,
    name: String,
    rules: Vec<Rule>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    #[serde(rename = "type")]
    scope: String,
    #[serde(default)]
    min: ResourceList,
    #[serde(default)]
    max: ResourceList,
    #[serde(default)]
    default: ResourceList,
    #[serde(default)]
    default_request: ResourceList,
    #[serde(default)]
    max_limit_request_ratio: ResourceList,
}

const CONTAINER: &str = "Container";
const POD: &str = "Pod";

impl LimitRange {
    pub fn read(tree: &Tree, namespace: &str, name: &str) -> Result<Self, InputError> {
        let limits = tree.get("spec").and_then(|spec| spec.get("limits"));
        let rules = limits.map(Tree::read::<Vec<Rule>>).transpose().map_err(|error| error.under("spec.limits"))?;
        let (mut rules, mut faults) = (rules.unwrap_or_default(), Faults::default());
        for (index, rule) in rules.iter_mut().enumerate() {
            let field = |part| format!("spec.limits[{index}].{part}");
            if rule.scope == CONTAINER {
                faults.check_amounts(&field("default"), &rule.default, &[]);
                faults.check_amounts(&field("defaultRequest"), &rule.default_request, &[]);
                rule.default.fill_from(&rule.max);
                rule.default_request.fill_from(&rule.default);
                rule.default_request.fill_from(&rule.min);
            } else if ![POD, "PersistentVolumeClaim"].contains(&&*rule.scope) && !rule.scope.contains('/') {
                faults.add(field("type"), "write Container, Pod or PersistentVolumeClaim");
            }
        }
        faults.into_result().map_err(|faults| tree.error_of(&faults))?;
        Ok(Self { namespace: namespace.into(), name: name.into(), rules })
    }

    fn rules_for(&self, scope: &str) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.scope == scope)
    }

    pub fn apply_defaults(&self, pod: &mut Pod) {
        for rule in self.rules_for(CONTAINER) {
            for container in pod.spec.containers.iter_mut().chain(&mut pod.spec.init_containers) {
                container.resources.limits.fill_from(&rule.default);
                container.resources.requests.fill_from(&rule.default_request);
            }
        }
    }

    /// The first bound that the pod breaks, as a clause.
    pub fn objection(&self, pod: &Pod) -> Option<String> {
        let of_container = self.rules_for(CONTAINER).find_map(|rule| {
            let mut containers = pod.spec.containers.iter().chain(&pod.spec.init_containers);
            containers.find_map(|own| Some((format!("container {}", own.name), rule.broken_by(&own.resources)?)))
        });
        let of_pod = || self.rules_for(POD).find_map(|rule| Some(("the pod".into(), rule.broken_by(&pod.totals())?)));
        let (subject, bound) = of_container.or_else(of_pod)?;
        Some(format!("LimitRange {}/{} needs {subject} to have {bound}", self.namespace, self.name))
    }
}

impl Rule {
    fn broken_by(&self, demands: &Demands) -> Option<String> {
        let given = |name: &str| {
            let of = |list: &Resources| list.contains(name).then(|| list.get(name));
            (of(&demands.requests), of(&demands.limits))
        };
        let under = self.min.iter().find_map(|(name, least)| {
            let (request, limit) = given(name);
            let broken = request.is_none_or(|own| own < least) || limit.is_some_and(|own| own < least);
            broken.then(|| format!("a {name} request of at least {least}"))
        });
        let over = self.max.iter().find_map(|(name, most)| {
            let (request, limit) = given(name);
            let broken = limit.is_none_or(|own| own > most) || request.is_some_and(|own| own > most);
            broken.then(|| format!("a {name} limit of at most {most}, and a request within it"))
        });
        let stretched = self.max_limit_request_ratio.iter().find_map(|(name, ratio)| {
            let (request, limit) = (demands.requests.get(name), demands.limits.get(name));
            let broken = request.min(limit) == Quantity::ZERO
                || i128::from(limit.milli()) * 1000 > i128::from(request.milli()) * i128::from(ratio.milli());
            broken.then(|| format!("a {name} limit of at most {} times its request", ratio.as_f64()))
        });
        under.or(over).or(stretched)
    }
}

//! A pod's scheduling rules, in the model's terms.

use tenon_model::{
    self as model, AffinityTerm, Effect, HostPort, Operator, Preferences, Requirement, Requirements, Spread, Text,
    Weighted,
};

use super::facts::system_priority;
use super::selector::each_equal;
use super::{
    InclusionPolicy, LabelSelector, NodeSelector, Pod, PodAffinity, PodAffinityTerm, Port, PreferredNodes,
    SpreadConstraint, ToleratedEffect, Toleration, TolerationOperator, WhenUnsatisfiable, namespace_of,
};

impl Pod {
    /// All that the pod says by itself. [`Self::needs`] has what depends on other objects.
    pub fn model_spec(&self) -> model::PodSpec {
        let (spec, affinity) = (&self.spec, &self.spec.affinity);
        let spreads = |soft: bool| {
            let is_soft =
                |spread: &SpreadConstraint| spread.when_unsatisfiable == Some(WhenUnsatisfiable::ScheduleAnyway);
            let chosen = spec.topology_spread_constraints.iter().filter(|spread| is_soft(spread) == soft);
            chosen.map(|spread| self.spread(spread)).collect()
        };
        let required = |rules: &PodAffinity| rules.required.iter().map(|term| self.affinity_term(term)).collect();
        let preferred = |rules: &PodAffinity| {
            let each = rules.preferred.iter();
            each.map(|p| Weighted { weight: p.weight, term: self.affinity_term(&p.pod_affinity_term) }).collect()
        };
        let preferred_nodes = |p: &PreferredNodes| Some(Weighted { weight: p.weight, term: p.preference.to_model()? });
        model::PodSpec {
            requests: self.requests(),
            priority: spec.priority.or(system_priority(&spec.priority_class_name)).unwrap_or(0),
            node_selector: each_equal(&spec.node_selector).collect(),
            node_affinity: affinity.node_affinity.required.as_ref().map(NodeSelector::to_model),
            tolerations: spec.tolerations.iter().map(Toleration::to_model).collect(),
            spreads: spreads(false),
            affinity: required(&affinity.pod_affinity),
            anti_affinity: required(&affinity.pod_anti_affinity),
            host_ports: self.host_ports(),
            preferences: Preferences {
                node_affinity: affinity.node_affinity.preferred.iter().filter_map(preferred_nodes).collect(),
                affinity: preferred(&affinity.pod_affinity),
                anti_affinity: preferred(&affinity.pod_anti_affinity),
                spreads: spreads(true),
            },
            ..model::PodSpec::default()
        }
    }

    fn spread(&self, spread: &SpreadConstraint) -> Spread {
        Spread {
            key: spread.topology_key.clone(),
            max_skew: spread.max_skew.max(1),
            min_domains: spread.min_domains.unwrap_or(1),
            selector: self.selector(&spread.label_selector, &spread.match_label_keys, &[]),
            honor_affinity: spread.node_affinity_policy != Some(InclusionPolicy::Ignore),
            honor_taints: spread.node_taints_policy == Some(InclusionPolicy::Honor),
        }
    }

    fn affinity_term(&self, term: &PodAffinityTerm) -> AffinityTerm {
        let own = term.namespaces.is_empty() && term.namespace_selector.is_none();
        AffinityTerm {
            key: term.topology_key.clone(),
            selector: self.selector(&term.label_selector, &term.match_label_keys, &term.mismatch_label_keys),
            namespaces: if own { vec![namespace_of(&self.metadata).into()] } else { term.namespaces.clone() },
            namespace_selector: term.namespace_selector.as_ref().map(LabelSelector::to_model),
        }
    }

    /// The selector, narrowed to pods that share this pod's values of `same` and do not share those of `different`.
    fn selector(&self, selector: &Option<LabelSelector>, same: &[Text], different: &[Text]) -> Option<Requirements> {
        let mut all = selector.as_ref()?.to_model();
        for (keys, operator) in [(same, Operator::In), (different, Operator::NotIn)] {
            for key in keys {
                // The API server has already done this to a pod that it admitted.
                let merged = all.iter().any(|present| present.key == *key && present.operator == operator);
                let value = self.label(key).filter(|_| !merged);
                all.0.extend(value.map(|value| Requirement::new(key.clone(), operator, [value])));
            }
        }
        Some(all)
    }

    fn host_ports(&self) -> Vec<HostPort> {
        let sidecars = self.spec.init_containers.iter().filter(|container| container.is_sidecar());
        let on_host = |port: &Port| {
            let number =
                if port.host_port == 0 && self.spec.host_network { port.container_port } else { port.host_port };
            (number != 0).then(|| HostPort {
                port: number,
                protocol: if port.protocol.is_empty() { "TCP" } else { &port.protocol }.into(),
                ip: Some(&*port.host_ip).filter(|ip| !["", "0.0.0.0"].contains(ip)).map(Into::into),
            })
        };
        sidecars.chain(&self.spec.containers).flat_map(|container| &container.ports).filter_map(on_host).collect()
    }
}

impl Toleration {
    pub fn to_model(&self) -> model::Toleration {
        model::Toleration {
            key: Some(&*self.key).filter(|key| !key.is_empty()).map(Into::into),
            value: (self.operator == TolerationOperator::Equal).then(|| self.value.as_str().into()),
            effect: match self.effect {
                ToleratedEffect::Any => None,
                ToleratedEffect::NoSchedule => Some(Effect::NoSchedule),
                ToleratedEffect::PreferNoSchedule => Some(Effect::PreferNoSchedule),
                ToleratedEffect::NoExecute => Some(Effect::NoExecute),
            },
        }
    }
}

impl From<&model::Toleration> for Toleration {
    fn from(toleration: &model::Toleration) -> Self {
        Self {
            key: toleration.key.as_deref().unwrap_or_default().into(),
            operator: if toleration.value.is_some() { TolerationOperator::Equal } else { TolerationOperator::Exists },
            value: toleration.value.as_deref().unwrap_or_default().into(),
            effect: match toleration.effect {
                None => ToleratedEffect::Any,
                Some(Effect::NoSchedule) => ToleratedEffect::NoSchedule,
                Some(Effect::PreferNoSchedule) => ToleratedEffect::PreferNoSchedule,
                Some(Effect::NoExecute) => ToleratedEffect::NoExecute,
            },
        }
    }
}

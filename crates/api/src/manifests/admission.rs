//! What the API server does to a new pod, where it bears on placement.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::limit_range::LimitRange;
use super::notes::{first_few, listing};
use super::{Manifests, id_of};
use crate::keys::{NOT_READY_TAINT, UNREACHABLE_TAINT};
use crate::slim::{
    Named, Pod, PodSpec, RuntimeClass, ToleratedEffect, Toleration, TolerationOperator, namespace_of, system_priority,
};

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PriorityClass {
    metadata: Named,
    #[serde(default)]
    value: i32,
    #[serde(default)]
    global_default: bool,
}

#[derive(Default)]
struct Admission<'a> {
    ranges: FxHashMap<&'a str, Vec<&'a LimitRange>>,
    priorities: FxHashMap<&'a str, i32>,
    default_priority: Option<i32>,
    runtimes: FxHashMap<&'a str, &'a RuntimeClass>,
    missing_priorities: BTreeSet<String>,
    missing_runtimes: BTreeSet<String>,
}

impl Manifests<'_> {
    /// A Pod that has a UID comes from a cluster, and has been through this.
    pub(super) fn admit(&mut self, ranges: &[LimitRange], priorities: &[PriorityClass]) {
        let runtimes = self.runtime_classes.iter().filter_map(|class| Some((class.metadata.name.as_deref()?, class)));
        let mut admission = Admission {
            priorities: priorities.iter().map(|class| (&*class.metadata.name, class.value)).collect(),
            default_priority: priorities.iter().filter(|class| class.global_default).map(|class| class.value).min(),
            runtimes: runtimes.collect(),
            ..Admission::default()
        };
        for range in ranges {
            admission.ranges.entry(&range.namespace).or_default().push(range);
        }

        let new_pods = self.pods.iter_mut().filter(|pod| pod.metadata.uid.is_none() && !pod.has_ended());
        for pod in new_pods.chain(self.workloads.iter_mut().map(|workload| &mut workload.pod)) {
            let objection = admission.admit(pod);
            pod.status.refusal = objection.map(|why| format!("the API server would refuse the pod: {why}").into());
            tolerate_brief_outages(&mut pod.spec);
        }
        let mut refused = Vec::new();
        for daemons in &mut self.daemon_sets {
            let mut pod = daemons.spec.template.to_pod(namespace_of(&daemons.metadata), "DaemonSet", "");
            if let Some(why) = admission.admit(&mut pod) {
                let id = id_of(&daemons.metadata);
                refused.push(format!("Room is kept for DaemonSet {id}, but its pods would be refused: {why}."));
            }
            daemons.spec.template.spec = pod.spec;
        }

        self.notes.extend(first_few(refused));
        let heading = "PriorityClasses that are not in the input count as priority 0";
        self.notes.extend(listing(heading, &admission.missing_priorities));
        let heading = "RuntimeClasses that are not in the input add no overhead, selector or toleration";
        self.notes.extend(listing(heading, &admission.missing_runtimes));
    }
}

impl Admission<'_> {
    /// Completes the pod, and returns why it would be refused. A class that the input lacks is no reason, since the
    /// cluster may well have it.
    fn admit(&mut self, pod: &mut Pod) -> Option<String> {
        let ranges = self.ranges.get(namespace_of(&pod.metadata)).map(Vec::as_slice).unwrap_or_default();
        if !ranges.is_empty() {
            // The pod's own limits stand in for its requests before the namespace's defaults get the chance.
            pod.default_requests();
        }
        for range in ranges {
            range.apply_defaults(pod);
        }
        let objection = ranges.iter().find_map(|range| range.objection(pod));
        self.set_priority(&mut pod.spec);
        self.runtime_conflict(&pod.spec).or_else(|| request_over_limit(&pod.spec)).or(objection)
    }

    fn set_priority(&mut self, spec: &mut PodSpec) {
        let name = &*spec.priority_class_name;
        let of_class = if name.is_empty() { self.default_priority } else { self.priorities.get(name).copied() };
        spec.priority = spec.priority.or(system_priority(name)).or(of_class);
        if spec.priority.is_none() && !name.is_empty() {
            self.missing_priorities.insert(name.into());
        }
    }

    /// The class itself is merged in later, as one of the pod's needs.
    fn runtime_conflict(&mut self, spec: &PodSpec) -> Option<String> {
        let name = Some(&*spec.runtime_class_name).filter(|name| !name.is_empty())?;
        let Some(class) = self.runtimes.get(name) else {
            self.missing_runtimes.insert(name.into());
            return None;
        };
        if !spec.overhead.is_empty() && spec.overhead != class.overhead.pod_fixed {
            return Some(format!("its overhead differs from that of RuntimeClass {name}"));
        }
        let mut selected = class.scheduling.node_selector.iter();
        let (key, value) =
            selected.find(|(key, value)| spec.node_selector.get(*key).is_some_and(|own| own != *value))?;
        Some(format!("its nodeSelector conflicts with {key}={value} of RuntimeClass {name}"))
    }
}

fn request_over_limit(spec: &PodSpec) -> Option<String> {
    spec.containers.iter().chain(&spec.init_containers).find_map(|container| {
        let requests = &container.resources.requests;
        let (name, limit) = container.resources.limits.iter().find(|(name, limit)| requests.get(name) > *limit)?;
        Some(format!("container {} requests {} {name}, over its limit of {limit}", container.name, requests.get(name)))
    })
}

fn tolerate_brief_outages(spec: &mut PodSpec) {
    for key in [NOT_READY_TAINT, UNREACHABLE_TAINT] {
        let decides = |own: &Toleration| {
            (own.key == key || own.key.is_empty())
                && matches!(own.effect, ToleratedEffect::Any | ToleratedEffect::NoExecute)
        };
        if !spec.tolerations.iter().any(decides) {
            let (operator, effect) = (TolerationOperator::Exists, ToleratedEffect::NoExecute);
            spec.tolerations.push(Toleration { key: key.into(), operator, value: String::new(), effect });
        }
    }
}

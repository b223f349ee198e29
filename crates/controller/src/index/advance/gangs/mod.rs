//! YuniKorn gangs: once one of an application's pods is refused, there is demand for all its task groups.

mod roster;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use tenon_api::slim::{GangSpec, TaskGroup};
use tenon_model::{Pod, PodId, Text};

pub use self::roster::{Gangs, Membership};
use super::{Advance, Footing, Ride, StandIn};
use crate::index::{Index, PodRecord};

/// Over all gangs, so that a few small pods cannot fill the memory.
const MOST_STAND_INS: usize = 50_000;

/// An application's pods that are not being deleted.
struct Gang {
    id: PodId,
    pods: Vec<Arc<PodRecord>>,
    refused: bool,
}

/// The pods of one task group.
#[derive(Default)]
struct Crew<'a> {
    /// Placeholders that are bound, or are demand.
    counted: Vec<&'a PodRecord>,
    /// Placeholders that YuniKorn has not refused.
    untried: Vec<&'a PodRecord>,
    running: usize,
    waiting: Vec<&'a PodRecord>,
}

impl Gang {
    fn placeholders(&self) -> impl Iterator<Item = &Arc<PodRecord>> {
        self.pods.iter().filter(|pod| pod.is_placeholder())
    }

    fn members(&self) -> impl Iterator<Item = &Arc<PodRecord>> {
        self.pods.iter().filter(|pod| !pod.is_placeholder())
    }

    /// The first pod to declare it, and what that says.
    fn declared(&self) -> Option<(&PodRecord, &GangSpec)> {
        let specs = self.pods.iter().filter_map(|pod| Some((&**pod, pod.gang()?.spec.as_deref()?)));
        specs.filter(|(_, spec)| !spec.groups.is_empty()).min_by_key(|(pod, _)| (pod.is_placeholder(), pod.created))
    }

    /// Time in a queue does not count, so the clock starts with the first placeholder that runs. With none left, the
    /// age of the members tells a gang that was given up from one that has just come.
    fn has_timed_out(&self, spec: &GangSpec, now: Timestamp) -> bool {
        let start = match self.placeholders().next() {
            Some(_) => self.placeholders().filter_map(|pod| pod.gang()?.started).min(),
            None => self.members().filter_map(|pod| pod.created).min(),
        };
        start.and_then(|start| start.checked_add(spec.timeout).ok()).is_some_and(|end| end <= now)
    }
}

impl Index {
    pub(super) fn add_gangs(&mut self, advance: &mut Advance, now: Timestamp) {
        for (record, fault) in self.gang_faults() {
            advance.add_fault(super::pod_reference(record), "InvalidGang", fault.into());
        }
        let gangs = self.gangs.0.iter().filter_map(|(id, application)| {
            let pods = || application.pods.iter().filter_map(|id| self.pod(id)).filter(|pod| pod.is_active());
            let waits = application.refused || pods().any(|pod| self.is_demand(pod));
            waits.then(|| Gang { id: id.clone(), pods: pods().cloned().collect(), refused: application.refused })
        });
        let (mut gangs, mut room) = (gangs.collect::<Vec<_>>(), MOST_STAND_INS);
        gangs.sort_by_cached_key(|gang| gang.pods.iter().map(|pod| pod.created).min());
        for gang in gangs {
            let mut crews = self.crews(&gang);
            let mut stand_ins = BTreeMap::new();
            if let Some((first, spec)) = gang.declared().filter(|(_, spec)| self.is_gathering(&gang, spec, now)) {
                let source = Arc::new(super::pod_reference(first));
                for group in &spec.groups {
                    let crew = crews.entry(&group.name).or_default();
                    let missing = (group.min_member as usize).saturating_sub(crew.counted.len() + crew.running);
                    let Some(left) = room.checked_sub(missing) else {
                        let fault = format!(
                            "older gangs have used up the limit of {MOST_STAND_INS} missing members, so its pods are planned for one by one"
                        );
                        advance.add_fault(ObjectReference::clone(&source), "InvalidGang", fault);
                        break;
                    };
                    room = left;
                    let pods = self.missing_placeholders(&gang.id, group, missing, &source);
                    for pod in &pods {
                        advance.add(StandIn { pod: pod.clone(), footing: Footing::Awaited, source: source.clone() });
                    }
                    stand_ins.insert(&group.name, pods);
                }
            }
            for (group, crew) in crews {
                crew.board(stand_ins.get(group).map_or(&[], Vec::as_slice), advance);
            }
        }
    }

    fn is_gathering(&self, gang: &Gang, spec: &GangSpec, now: Timestamp) -> bool {
        // YuniKorn binds no member before it has placed the gang or given it up.
        let begun = gang.members().any(|pod| pod.node.is_some());
        let wanted = gang.refused || !begun || gang.placeholders().any(|pod| self.is_demand(pod));
        wanted && (self.settings.offline || !gang.has_timed_out(spec, now))
    }

    fn crews<'a>(&self, gang: &'a Gang) -> BTreeMap<&'a Text, Crew<'a>> {
        let mut crews = BTreeMap::<_, Crew>::new();
        for pod in &gang.pods {
            let Some(group) = pod.gang().and_then(|gang| gang.group.as_ref()) else { continue };
            let crew = crews.entry(group).or_default();
            match (pod.is_placeholder(), pod.node.is_some()) {
                (true, bound) if bound || self.is_demand(pod) => crew.counted.push(pod),
                (true, _) => crew.untried.push(pod),
                (false, true) => crew.running += 1,
                (false, false) => crew.waiting.push(pod),
            }
        }
        crews
    }

    fn missing_placeholders(
        &mut self,
        application: &PodId,
        group: &TaskGroup,
        count: usize,
        source: &ObjectReference,
    ) -> Vec<Pod> {
        let stem = format!("{}:{}", application.name, group.name).replace([',', '/'], "_");
        let id = |number| PodId::stand_in(application.namespace.clone(), "gang", format_args!("{stem}-{number}"));
        let pod = self.stand_in_pod(id(0), &group.placeholder(&application.namespace, &application.name), source);
        (0..count).map(|number| Pod { id: id(number), ..pod.clone() }).collect()
    }
}

impl Crew<'_> {
    /// Gives each placeholder's or stand-in's room to one member that fits it. Any other member is an ordinary pod.
    fn board(mut self, stand_ins: &[Pod], advance: &mut Advance) {
        for (placeholder, room) in self.untried.iter().zip(stand_ins) {
            advance.rides.insert(placeholder.pod.id.clone(), Ride::In(room.id.clone()));
        }
        // A refusal says that there was no placeholder left for it.
        self.waiting.sort_by_key(|member| member.unschedulable);
        let mut rooms = self.counted.iter().map(|placeholder| &placeholder.pod).chain(stand_ins).peekable();
        for member in self.waiting.iter().filter(|member| member.wants_node() && member.pod.blocked.is_none()) {
            if let Some(room) = rooms.next_if(|room| member.pod.spec.requests.fits_in(&room.spec.requests)) {
                advance.rides.insert(member.pod.id.clone(), Ride::In(room.id.clone()));
            }
        }
    }
}

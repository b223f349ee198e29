//! CapacityBuffers. Each unit is a stand-in that takes whatever room real pods leave.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use kube::{Resource, ResourceExt};
use tenon_api::buffer::{BufferTemplate, CapacityBuffer, Reading, TemplateRef};
use tenon_api::slim::{self, namespace_of};
use tenon_model::{Pod, PodId};

use super::{Advance, Footing, StandIn};
use crate::index::store::{Kind, Store, same_meta};
use crate::index::{Change, Index};

/// Of one buffer, and of all together. Anyone who may write to a namespace can ask for units, and each takes memory.
const MOST_UNITS: u64 = 10_000;
const MOST_UNITS_IN_ALL: u64 = 50_000;

const RESIZED: Change = Change { any: true, plan: true, demand: true, node: None, claim: None };

#[derive(Default)]
pub struct Buffers {
    store: Store<PodId, Arc<CapacityBuffer>>,
    /// Only those that a buffer names.
    templates: Store<PodId, Arc<BufferTemplate>>,
}

/// What a buffer comes to.
pub struct Units {
    pub count: u64,
    /// That of its template.
    pub generation: Option<i64>,
    pod: slim::Pod,
}

/// Why a buffer keeps no room.
pub struct Unresolved {
    /// That of its condition.
    pub reason: &'static str,
    pub message: String,
}

impl Unresolved {
    fn failed(message: impl ToString) -> Self {
        Self { reason: "ResolutionFailed", message: message.to_string() }
    }
}

impl Kind for CapacityBuffer {
    type Key = PodId;
    type Kept = Arc<Self>;

    fn store(index: &mut Index) -> &mut Store<PodId, Self::Kept> {
        &mut index.buffers.store
    }

    fn keep(mut self, _: &PodId, _: &mut Index) -> Option<Self::Kept> {
        (self.metadata.managed_fields, self.metadata.annotations) = (None, None);
        self.metadata.deletion_timestamp.is_none().then(|| Arc::new(self))
    }

    fn same(old: &Self::Kept, new: &Self::Kept) -> bool {
        same_meta(&old.metadata, &new.metadata) && old.spec == new.spec && old.status == new.status
    }

    fn changed(_: &mut Index, _: &PodId, old: Option<&Self::Kept>, new: Option<&Self::Kept>) -> Change {
        if old.map(|old| &old.spec) == new.map(|new| &new.spec) { Change::OBJECT } else { RESIZED }
    }
}

impl Kind for BufferTemplate {
    type Key = PodId;
    type Kept = Arc<Self>;

    fn store(index: &mut Index) -> &mut Store<PodId, Self::Kept> {
        &mut index.buffers.templates
    }

    fn keep(self, _: &PodId, _: &mut Index) -> Option<Self::Kept> {
        Some(Arc::new(self))
    }

    fn same(old: &Self::Kept, new: &Self::Kept) -> bool {
        old == new
    }

    fn changed(_: &mut Index, _: &PodId, _: Option<&Self::Kept>, _: Option<&Self::Kept>) -> Change {
        RESIZED
    }
}

fn unit_ids(buffer: &CapacityBuffer, count: u64) -> impl Iterator<Item = PodId> {
    let (namespace, name) = (namespace_of(&buffer.metadata), buffer.name_any());
    (0..count).map(move |unit| PodId::stand_in(namespace, "buffer", format_args!("{name}-{unit}")))
}

impl Index {
    /// Oldest first, which is who has the first claim on the limit. One whose template is not read yet is left out.
    pub fn resolve_buffers(&self) -> Vec<(Arc<CapacityBuffer>, Result<Units, Unresolved>)> {
        let mut buffers: Vec<_> = self.buffers.store.values().filter(|_| self.gates().capacity_buffer).collect();
        buffers.sort_by_key(|buffer| buffer.creation_timestamp());
        let mut left = MOST_UNITS_IN_ALL;
        let resolve = |buffer: &Arc<CapacityBuffer>| {
            let units = self.units_of(buffer, left).transpose()?;
            left -= units.as_ref().map_or(0, |units| units.count);
            Some((buffer.clone(), units))
        };
        buffers.into_iter().filter_map(resolve).collect()
    }

    /// What is wrong with buffers, as sentences.
    pub fn buffer_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (buffer, units) in self.resolve_buffers() {
            let title = format!("CapacityBuffer {}/{}", namespace_of(&buffer.metadata), buffer.name_any());
            notes.extend(units.err().map(|why| format!("{title} keeps no room: {}.", why.message)));
            notes.extend(buffer.idle_fields().into_result().err().map(|idle| format!("No effect: {title}: {idle}.")));
        }
        notes
    }

    /// How many of its first `count` units the latest plan put on nodes that can run a pod now.
    pub(crate) fn units_at_hand(&self, buffer: &CapacityBuffer, count: u64) -> u64 {
        let is_up = |place: &str| {
            let node = self.machines.node_name_of(place).map_or(place, |name| &**name);
            self.node(node).is_some_and(|node| node.is_ready() && !node.spec.unschedulable)
        };
        unit_ids(buffer, count).filter(|id| self.seat_of(id).is_some_and(|place| is_up(place))).count() as u64
    }

    pub(crate) fn named_templates(&self) -> BTreeSet<TemplateRef> {
        self.buffers.store.values().filter_map(|buffer| buffer.template_ref().ok()).collect()
    }

    pub(crate) fn has_template(&self, target: &TemplateRef) -> bool {
        self.buffers.templates.get(&target.id()).is_some()
    }

    pub(crate) fn forget_templates_but(&mut self, named: &BTreeSet<TemplateRef>) {
        let kept: BTreeSet<_> = named.iter().map(TemplateRef::id).collect();
        let held: Vec<_> = self.buffers.templates.iter().map(|(id, _)| id.clone()).collect();
        for id in held.iter().filter(|id| !kept.contains(id)) {
            self.buffers.templates.remove(id);
        }
    }

    pub(super) fn add_buffers(&mut self, advance: &mut Advance) {
        for (buffer, units) in self.resolve_buffers() {
            let Ok(units) = units else { continue };
            let (source, mut first) = (Arc::new(buffer.object_ref(&())), None);
            for id in unit_ids(&buffer, units.count) {
                let unit = first.get_or_insert_with(|| self.stand_in_pod(id.clone(), &units.pod, &source));
                advance.add(StandIn {
                    pod: Pod { id, ..unit.clone() },
                    footing: Footing::Spare,
                    source: source.clone(),
                });
            }
        }
    }

    /// `left` is what older buffers leave of the limit.
    fn units_of(&self, buffer: &CapacityBuffer, left: u64) -> Result<Option<Units>, Unresolved> {
        let target = buffer.template_ref().map_err(Unresolved::failed)?;
        let Some(held) = self.buffers.templates.get(&target.id()) else { return Ok(None) };
        let (template, scale, generation) = match &held.reading {
            Reading::Found { template, replicas, generation } => (template, *replicas, *generation),
            Reading::Unreadable(why) => return Err(Unresolved::failed(format!("{target} cannot be read: {why}"))),
            Reading::Missing => {
                let reason = if target.is_pod_template() { "PodTemplateNotFound" } else { "ScalableRefNotFound" };
                return Err(Unresolved { reason, message: format!("there is no {target}") });
            }
        };
        let mut pod = template.to_pod(namespace_of(&buffer.metadata), "CapacityBuffer", &buffer.name_any());
        pod.spec.priority = Some(i32::MIN);
        // The pods that take the room will have claims of their own.
        pod.spec.volumes.clear();
        let count = buffer.spec.units(&pod.requests(), scale).map_err(Unresolved::failed)?;
        if count > MOST_UNITS.min(left) {
            let limit = if count > MOST_UNITS {
                format!("{MOST_UNITS} for one buffer")
            } else {
                format!("{MOST_UNITS_IN_ALL} for all buffers together")
            };
            return Err(Unresolved::failed(format!("{count} units are over the limit of {limit}: ask for fewer")));
        }
        Ok(Some(Units { count, generation, pod }))
    }
}

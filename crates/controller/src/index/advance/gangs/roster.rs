//! Which pods belong to which YuniKorn application.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use tenon_api::slim::{self, GangSpec};
use tenon_model::{PodId, Text};

use crate::index::{Index, PodRecord};

/// What is kept of a pod's part in a gang.
#[derive(Clone, Debug, PartialEq)]
pub struct Membership {
    /// Its namespace and ID.
    pub(super) application: PodId,
    pub(super) group: Option<Text>,
    pub(super) placeholder: bool,
    pub(super) spec: Option<Arc<GangSpec>>,
    pub(super) started: Option<Timestamp>,
}

#[derive(Default)]
pub(super) struct Application {
    pub pods: BTreeSet<PodId>,
    /// A placeholder has been refused, and the gang has since been neither placed nor given up. YuniKorn may bind
    /// that one before it tries the next.
    pub refused: bool,
    /// The latest to be read, for the next pod to share.
    spec: Option<Arc<GangSpec>>,
}

#[derive(Default)]
pub struct Gangs(pub(super) BTreeMap<PodId, Application>);

impl PodRecord {
    pub fn is_placeholder(&self) -> bool {
        self.gang().is_some_and(|gang| gang.placeholder)
    }

    pub(in crate::index) fn gang_fault(&self) -> Option<&str> {
        self.gang()?.spec.as_ref()?.fault.as_deref()
    }
}

impl Gangs {
    pub(in crate::index) fn relink(&mut self, id: &PodId, old: Option<&PodRecord>, new: Option<&PodRecord>) {
        let [left, joined] = [old, new].map(|record| record.and_then(PodRecord::gang));
        if let Some((record, gang)) = new.zip(joined) {
            let application = self.0.entry(gang.application.clone()).or_default();
            application.pods.insert(id.clone());
            application.spec = gang.spec.clone().or(application.spec.take());
            if gang.placeholder {
                application.refused |= record.unschedulable && record.is_active();
            } else if record.node.is_some() && old.is_none_or(|old| old.node.is_none()) {
                application.refused = false;
            }
        }
        if let Some(gang) = left
            && let Some(application) = self.0.get_mut(&gang.application)
        {
            // Placeholders go one by one when a gang ends, and no room should be bought for the first to go.
            let holds_room = |record: &PodRecord| record.is_placeholder() && record.is_active();
            if old.is_some_and(holds_room) && !new.is_some_and(holds_room) {
                application.refused = false;
            }
            if joined.is_none_or(|joined| joined.application != gang.application) {
                application.pods.remove(id);
            }
            if application.pods.is_empty() {
                self.0.remove(&gang.application);
            }
        }
    }
}

impl Index {
    pub(in crate::index) fn membership(&mut self, id: &PodId, pod: &slim::Pod) -> Option<Membership> {
        let role = pod.gang_role()?;
        let application = PodId::new(id.namespace.clone(), self.texts.text(&role.application));
        let known = self.gangs.0.get(&application).and_then(|application| application.spec.as_ref());
        let spec = role.declaration.map(|written| {
            let shared = known.filter(|spec| spec.is_read_from(written));
            shared.cloned().unwrap_or_else(|| Arc::new(GangSpec::read(written)))
        });
        Some(Membership {
            application,
            group: role.group.map(|group| self.texts.text(group)),
            placeholder: role.placeholder,
            spec,
            started: pod.status.start_time.as_ref().map(|time| time.0),
        })
    }

    /// For each application whose annotations are at fault, the oldest pod that has them, and the fault.
    pub(super) fn gang_faults(&self) -> impl Iterator<Item = (&PodRecord, &str)> {
        self.gangs.0.values().filter_map(|application| {
            let pods = application.pods.iter().filter_map(|id| self.pod(id));
            let faulty = pods.filter_map(|record| Some((&**record, record.gang_fault()?)));
            faulty.min_by_key(|(record, _)| (record.is_placeholder(), record.created))
        })
    }
}

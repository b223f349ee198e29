//! Whether a pod may use a Reservation, in the steps that Koordinator's scheduler takes.

use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use tenon_api::keys::UNSCHEDULABLE_TAINT;
use tenon_api::slim::{OwnerPattern, ReservationAffinity};
use tenon_model::labels::NODE_NAME;
use tenon_model::{Effect, Resources, Taint, Text};

use super::{Kept, Offer};
use crate::index::{Index, PodRecord};

const IGNORED: &str = "scheduling.koordinator.sh/reservation-ignored";

/// Why a pod cannot use a Reservation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Miss {
    Ended,
    NodeGone,
    Malformed,
    NotScheduled,
    Waiting,
    UsedUp,
    NotOwner,
    Name,
    Unschedulable,
    Taint(Taint),
    Selector,
    Terms,
    Size(Text),
    Node,
    Room(Text),
}

impl Miss {
    /// Its place in the matching order, and the name of that.
    pub fn step(&self) -> (u8, &'static str) {
        match self {
            Self::Ended | Self::NodeGone | Self::Malformed | Self::NotScheduled | Self::Waiting | Self::UsedUp => {
                (1, "available")
            }
            Self::NotOwner => (2, "owners"),
            Self::Name => (3, "name"),
            Self::Unschedulable => (4, "unschedulable"),
            Self::Taint(_) => (5, "taints"),
            Self::Selector | Self::Terms => (6, "selector"),
            Self::Size(_) => (7, "exact match"),
            Self::Node | Self::Room(_) => (8, "fit"),
        }
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, step) = self.step();
        write!(f, "at step {number} ({step}): ")?;
        match self {
            Self::Ended => write!(f, "it has ended"),
            Self::NodeGone => write!(f, "its node is gone"),
            Self::Malformed => write!(f, "it is malformed"),
            Self::NotScheduled => write!(f, "it is not scheduled yet"),
            Self::Waiting => write!(f, "it still waits for its room"),
            Self::UsedUp => write!(f, "it has allocateOnce, and another pod takes it"),
            Self::NotOwner => write!(f, "the pod is none of its owners"),
            Self::Name => write!(f, "the affinity names another"),
            Self::Unschedulable => {
                write!(
                    f,
                    "it is unschedulable or terminating, and the affinity does not tolerate {UNSCHEDULABLE_TAINT}"
                )
            }
            Self::Taint(taint) => write!(f, "the affinity does not tolerate its taint {taint}"),
            Self::Selector => write!(f, "its labels and its node's do not meet reservationSelector"),
            Self::Terms => write!(f, "its labels and its node's meet none of reservationSelectorTerms"),
            Self::Size(resource) => write!(f, "its {resource} is not just what the pod asks for"),
            Self::Node => write!(f, "the pod may not run on its node"),
            Self::Room(resource) => write!(f, "it has too little {resource} left"),
        }
    }
}

/// Whether the pod uses reserved room as if it were free.
pub fn ignores_reservations(record: &PodRecord) -> bool {
    record.pod.labels.get(IGNORED).is_some_and(|value| &**value == "true")
}

fn require(holds: bool, miss: Miss) -> Result<(), Miss> {
    if holds { Ok(()) } else { Err(miss) }
}

impl Index {
    /// Every step but the last.
    pub(super) fn match_reservation(&self, record: &PodRecord, offer: &Offer) -> Result<(), Miss> {
        let (kept, spec, wishes) = (&*offer.kept, &offer.kept.object.spec.0, record.reservation_wishes());
        offer.stand_in.as_ref().map_err(Miss::clone)?;
        require(kept.fault.is_none(), Miss::Malformed)?;
        require(kept.object.status.phase != "Waiting", Miss::Waiting)?;
        require(!spec.is_for_one_pod() || offer.tenants == 0, Miss::UsedUp)?;
        if ignores_reservations(record) {
            return Ok(());
        }
        require(self.owns(record, kept), Miss::NotOwner)?;
        let closed = spec.unschedulable || kept.object.metadata.deletion_timestamp.is_some();
        match wishes.and_then(|wishes| wishes.affinity.as_ref()) {
            Some(ReservationAffinity { name: Some(name), .. }) => require(*name == kept.name, Miss::Name)?,
            Some(affinity) => self.match_affinity(affinity, offer, closed)?,
            None => require(!closed, Miss::Unschedulable)?,
        }
        let exact = wishes.map(|wishes| &wishes.exact[..]).unwrap_or_default();
        match_sizes(exact, &record.pod.spec.requests, &kept.reserved)
    }

    fn owns(&self, record: &PodRecord, kept: &Kept) -> bool {
        kept.object.spec.0.owners.iter().zip(&kept.selectors).any(|(owner, selector)| {
            let (object, id) = (&owner.object, &record.pod.id);
            selector.matches(&record.pod.labels)
                && admits(&object.uid, &record.uid)
                && admits(&object.name, &id.name)
                && admits(&object.namespace, &id.namespace)
                && admits(&object.api_version, "v1")
                && owner.controller.as_ref().is_none_or(|pattern| self.has_controller(record, pattern))
        })
    }

    fn has_controller(&self, record: &PodRecord, pattern: &OwnerPattern) -> bool {
        let named = |kind: &str, name: &str| admits(&pattern.kind, kind) && admits(&pattern.name, name);
        let is_it = |owner: &OwnerReference| {
            named(&owner.kind, &owner.name)
                && admits(&pattern.uid, &owner.uid)
                && admits(&pattern.api_version, &owner.api_version)
                && pattern.controller.is_none_or(|wanted| owner.controller == Some(wanted))
        };
        admits(&pattern.namespace, &record.pod.id.namespace)
            && match self.reservations.owner_references.get(&record.pod.id).filter(|_| !record.uid.is_empty()) {
                Some(owners) => owners.iter().any(is_it),
                // Of the owner of a pod from a file, no more is known.
                None => record.pod.owner.as_ref().is_some_and(|owner| named(&owner.kind, &owner.name)),
            }
    }

    fn match_affinity(&self, affinity: &ReservationAffinity, offer: &Offer, closed: bool) -> Result<(), Miss> {
        let kept = &*offer.kept;
        let tolerates = |taint: &Taint| affinity.tolerations.iter().any(|toleration| toleration.tolerates(taint));
        let cordon = || Taint { key: UNSCHEDULABLE_TAINT.into(), value: "".into(), effect: Effect::NoSchedule };
        require(!closed || tolerates(&cordon()), Miss::Unschedulable)?;
        let mut taints = kept.object.spec.0.taints.iter().map(|taint| taint.to_model());
        taints.find(|taint| taint.is_hard() && !tolerates(taint)).map_or(Ok(()), |taint| Err(Miss::Taint(taint)))?;

        let node = offer.node().and_then(|name| self.node(name));
        let of_node = |key: &str| match node {
            Some(node) => node.metadata.labels.as_ref()?.get(key).map(String::as_str),
            None => kept.template.spec.node_selector.get(key).map(|value| &**value),
        };
        let label = |key: &str| match key {
            NODE_NAME => Some(&*kept.name),
            _ => kept.labels.get(key).map(|value| &**value).or_else(|| of_node(key)),
        };
        require(affinity.selector.matches_with(label), Miss::Selector)?;
        require(affinity.terms.as_ref().is_none_or(|terms| terms.matches_with(label)), Miss::Terms)
    }
}

fn admits(pattern: &str, value: &str) -> bool {
    pattern.is_empty() || pattern == value
}

/// Koordinator looks no further than the first resource that neither has.
fn match_sizes(exact: &[Text], requests: &Resources, reserved: &Resources) -> Result<(), Miss> {
    let mut compared = exact.iter().take_while(|name| requests.contains(name) || reserved.contains(name));
    let unequal = compared.find(|name| requests.get(name) != reserved.get(name));
    unequal.map_or(Ok(()), |name| Err(Miss::Size(name.clone())))
}

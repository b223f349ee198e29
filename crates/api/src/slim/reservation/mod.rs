//! Koordinator's Reservations, and what pods ask of them.

mod wishes;

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use tenon_model::Text;

pub(super) use self::wishes::{AFFINITY, EXACT_MATCH};
pub use self::wishes::{ReservationAffinity, ReservationWishes};
use super::{LabelSelector, Pod, PodTemplate, namespace_of};
use crate::{Faults, ResourceList, Taint, parse_go_duration};

const DEFAULT_TTL: Duration = Duration::from_hours(24);

/// Names the kind, which k8s-openapi does not have.
pub struct ReservationKind;

impl k8s_openapi::Resource for ReservationKind {
    const API_VERSION: &'static str = "scheduling.koordinator.sh/v1alpha1";
    const GROUP: &'static str = "scheduling.koordinator.sh";
    const KIND: &'static str = "Reservation";
    const VERSION: &'static str = "v1alpha1";
    const URL_PATH_SEGMENT: &'static str = "reservations";
    type Scope = k8s_openapi::ClusterResourceScope;
}

object!(Reservation as ReservationKind, "super::meta::lean" {
    spec "spec": SpecOrFault,
    status "status": ReservationStatus,
});

/// Koordinator's CRD admits any template. One that cannot be read must still get its Event, and keep its node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SpecOrFault(pub ReservationSpec);

part! {
    pub struct ReservationSpec {
        pub template: Option<PodTemplate>,
        pub owners: Vec<ReservationOwner>,
        pub ttl: Option<String>,
        pub expires: Option<Time>,
        pub allocate_once: Option<bool>,
        pub allocate_policy: String,
        pub unschedulable: bool,
        pub taints: Vec<Taint>,
        /// The field that could not be read, and why. It is no field of Koordinator's, and is written for snapshots.
        pub unreadable: Option<(String, String)>,
    }

    pub struct ReservationOwner {
        pub object: OwnerPattern,
        pub controller: Option<OwnerPattern>,
        pub label_selector: LabelSelector,
    }

    /// A field that is empty matches anything.
    pub struct OwnerPattern {
        pub api_version: String,
        pub kind: String,
        pub namespace: String,
        pub name: String,
        pub uid: String,
        pub controller: Option<bool>,
    }

    pub struct ReservationStatus {
        pub phase: String,
        pub node_name: Text,
        pub allocatable: ResourceList,
        pub allocated: ResourceList,
        pub current_owners: Vec<OwnerPattern>,
        pub conditions: Vec<ReservationCondition>,
    }

    pub struct ReservationCondition {
        #[serde(rename = "type")]
        pub kind: String,
        pub status: String,
        pub reason: String,
        pub last_transition_time: Option<Time>,
    }
}

impl<'de> Deserialize<'de> for SpecOrFault {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spec = serde_path_to_error::deserialize(Value::deserialize(deserializer)?);
        Ok(Self(spec.unwrap_or_else(|error| {
            let field = format!("spec.{}", error.path()).trim_end_matches('.').into();
            ReservationSpec { unreadable: Some((field, error.inner().to_string())), ..ReservationSpec::default() }
        })))
    }
}

impl Serialize for SpecOrFault {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl ReservationSpec {
    pub fn is_restricted(&self) -> bool {
        self.allocate_policy == "Restricted"
    }

    pub fn is_for_one_pod(&self) -> bool {
        self.allocate_once.unwrap_or(true)
    }

    fn ttl(&self) -> Option<Duration> {
        self.ttl.as_deref().map_or(Some(DEFAULT_TTL), parse_go_duration)
    }
}

impl Reservation {
    pub fn validate(&self) -> Result<(), Faults> {
        let (spec, mut faults) = (&self.spec.0, Faults::default());
        if let Some((field, problem)) = &spec.unreadable {
            faults.add(field, problem);
            return Err(faults);
        }
        match &spec.template {
            Some(template) => template.spec.check("spec.template.spec", &mut faults),
            None => faults.add("spec.template", "this field is required: add a pod template"),
        }
        faults.require(!spec.owners.is_empty(), "spec.owners", "no pod could use it: add an owner, or {} for any pod");
        for (at, owner) in spec.owners.iter().enumerate() {
            for (index, requirement) in owner.label_selector.match_expressions.iter().enumerate() {
                let field = format_args!("spec.owners[{at}].labelSelector.matchExpressions[{index}]");
                faults.check(field, requirement.check());
            }
        }
        faults.require(
            spec.ttl().is_some(),
            "spec.ttl",
            "this is not a duration: write one such as 2h, or 0s for ever",
        );
        let known = matches!(&*spec.allocate_policy, "" | "Aligned" | "Restricted");
        faults.require(known, "spec.allocatePolicy", "unknown policy: write Aligned or Restricted");
        faults.into_result()
    }

    /// By its phase, or by the clock if Koordinator has yet to notice.
    pub fn has_ended(&self, now: Timestamp) -> bool {
        matches!(&*self.status.phase, "Succeeded" | "Failed") || self.expiry().is_some_and(|expiry| expiry < now)
    }

    fn expiry(&self) -> Option<Timestamp> {
        let spec = Some(&self.spec.0).filter(|spec| spec.unreadable.is_none())?;
        let ttl = spec.ttl().filter(|ttl| !ttl.is_zero())?;
        let aged = self.metadata.creation_timestamp.as_ref().and_then(|created| created.0.checked_add(ttl).ok());
        aged.into_iter().chain(spec.expires.as_ref().map(|time| time.0)).min()
    }

    /// The node that it has been given.
    pub fn node(&self) -> Option<&Text> {
        Some(&self.status.node_name).filter(|name| !name.is_empty())
    }

    pub fn is_pinned(&self) -> bool {
        self.spec.0.template.as_ref().is_some_and(|template| !template.spec.node_name.is_empty())
    }

    /// Whether the scheduler has found no node for it.
    pub fn is_refused(&self) -> bool {
        self.condition("Scheduled").is_some_and(|own| own.status == "False" && own.reason == "Unschedulable")
    }

    /// When it became available, or else when it was made.
    pub fn since(&self) -> Option<Timestamp> {
        let ready = self.condition("Ready").and_then(|ready| ready.last_transition_time.as_ref());
        ready.or(self.metadata.creation_timestamp.as_ref()).map(|time| time.0)
    }

    /// The pod that Koordinator schedules in its place.
    pub fn to_pod(&self) -> Pod {
        let mut template = self.spec.0.template.clone().unwrap_or_default();
        template.metadata.annotations = None;
        template.metadata.labels.get_or_insert_default().extend(self.metadata.labels.clone().unwrap_or_default());
        let namespace = namespace_of(&template.metadata).to_owned();
        template.into_pod(&namespace, "Reservation", self.metadata.name.as_deref().unwrap_or_default())
    }

    fn condition(&self, kind: &str) -> Option<&ReservationCondition> {
        self.status.conditions.iter().find(|condition| condition.kind == kind)
    }
}

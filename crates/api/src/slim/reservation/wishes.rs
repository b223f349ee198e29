//! The annotations by which a pod chooses among Reservations.

use serde::de::DeserializeOwned;
use tenon_model::{self as model, AnyOf, Labels, Requirements, Text};

use crate::slim::selector::each_equal;
use crate::slim::{NodeSelector, NodeSelectorTerm, Pod, Toleration, annotation};

pub(in crate::slim) const AFFINITY: &str = "scheduling.koordinator.sh/reservation-affinity";
pub(in crate::slim) const EXACT_MATCH: &str = "scheduling.koordinator.sh/exact-match-reservation";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReservationWishes {
    /// With one, even an empty one, the pod runs only inside a Reservation.
    pub affinity: Option<ReservationAffinity>,
    /// The resources of which a Reservation must have just what the pod asks for.
    pub exact: Vec<Text>,
    /// What is wrong with an annotation. Koordinator schedules such a pod nowhere.
    pub fault: Option<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReservationAffinity {
    pub name: Option<Text>,
    pub selector: Requirements,
    pub terms: Option<AnyOf>,
    pub tolerations: Vec<model::Toleration>,
}

part! {
    pub struct WrittenAffinity {
        pub name: Text,
        pub reservation_selector: Labels,
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Option<WrittenTerms>,
        pub tolerations: Vec<Toleration>,
    }

    pub struct WrittenTerms {
        pub reservation_selector_terms: Vec<NodeSelectorTerm>,
    }

    pub struct WrittenExactMatch {
        pub resource_names: Vec<Text>,
    }
}

impl ReservationWishes {
    /// `None` for the many pods that have neither annotation.
    pub(in crate::slim) fn of(pod: &Pod) -> Option<Self> {
        let [affinity, exact] = [AFFINITY, EXACT_MATCH].map(|key| annotation(&pod.metadata, key));
        affinity.or(exact)?;
        let read = || {
            let affinity = affinity.map(read_affinity).transpose().map_err(|problem| (AFFINITY, problem))?;
            let exact: WrittenExactMatch = read(exact.unwrap_or_default()).map_err(|problem| (EXACT_MATCH, problem))?;
            Ok(Self { affinity, exact: exact.resource_names, fault: None })
        };
        Some(read().unwrap_or_else(|(key, problem): (&str, String)| Self {
            fault: Some(format!("the annotation {key} is malformed: {problem}. Correct it, or remove it").into()),
            ..Self::default()
        }))
    }

    /// Why ordinary room is of no use to the pod.
    pub(in crate::slim) fn obstacle(&self) -> Option<Text> {
        let confined = || format!("it has {AFFINITY}, so it runs only inside a Reservation").into();
        self.fault.clone().or_else(|| self.affinity.is_some().then(confined))
    }
}

fn read<T: DeserializeOwned + Default>(text: &str) -> Result<T, String> {
    if text.is_empty() {
        return Ok(T::default());
    }
    let value: serde_json::Value = serde_json::from_str(text).map_err(|error| format!("it is not JSON ({error})"))?;
    if value.is_array() {
        return Err("it is a list, and must be an object".into());
    }
    let read: Option<T> = serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?;
    Ok(read.unwrap_or_default())
}

fn read_affinity(text: &str) -> Result<ReservationAffinity, String> {
    let written: WrittenAffinity = read(text)?;
    let terms = written.required.map(|terms| NodeSelector { node_selector_terms: terms.reservation_selector_terms });
    for (at, term) in terms.iter().flat_map(|terms| &terms.node_selector_terms).enumerate() {
        for (index, requirement) in term.match_expressions.iter().enumerate() {
            let blame = |problem| format!("reservationSelectorTerms[{at}].matchExpressions[{index}]: {problem}");
            requirement.check().map_err(blame)?;
        }
    }
    Ok(ReservationAffinity {
        name: Some(written.name).filter(|name| !name.is_empty()),
        selector: each_equal(&written.reservation_selector).collect(),
        terms: terms.as_ref().map(NodeSelector::to_model),
        tolerations: written.tolerations.iter().map(Toleration::to_model).collect(),
    })
}

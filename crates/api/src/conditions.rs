//! Status conditions, and the `Ready` condition that sums them up.

use jiff::Timestamp;
pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::Resource;

pub const READY: &str = "Ready";
pub const VALIDATION_SUCCEEDED: &str = "ValidationSucceeded";
pub const NODE_CLASS_READY: &str = "NodeClassReady";
pub const NODE_REGISTRATION_HEALTHY: &str = "NodeRegistrationHealthy";
pub const LAUNCHED: &str = "Launched";
pub const REGISTERED: &str = "Registered";
pub const INITIALIZED: &str = "Initialized";
pub const CONSOLIDATABLE: &str = "Consolidatable";
pub const DRIFTED: &str = "Drifted";
pub const DISRUPTION_REASON: &str = "DisruptionReason";
pub const DRAINED: &str = "Drained";
pub const VOLUMES_DETACHED: &str = "VolumesDetached";
pub const INSTANCE_TERMINATING: &str = "InstanceTerminating";
pub const READY_FOR_PROVISIONING: &str = "ReadyForProvisioning";
pub const PROVISIONING: &str = "Provisioning";

/// The reason of a condition that has no verdict yet.
pub const AWAITING: &str = "AwaitingReconciliation";

const TRUE: &str = "True";
const FALSE: &str = "False";
const UNKNOWN: &str = "Unknown";

/// What a condition should say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    status: &'static str,
    /// `None` stands for the condition's type.
    reason: Option<String>,
    message: String,
}

impl Verdict {
    pub const TRUE: Self = Self { status: TRUE, reason: None, message: String::new() };

    pub fn true_because(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { status: TRUE, reason: Some(reason.into()), message: message.into() }
    }

    pub fn false_because(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { status: FALSE, ..Self::true_because(reason, message) }
    }

    pub fn unknown_because(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { status: UNKNOWN, ..Self::true_because(reason, message) }
    }

    /// How every condition starts.
    pub fn awaiting() -> Self {
        Self::unknown_because(AWAITING, "the object has not been reconciled yet")
    }
}

/// An object with conditions. Each method that writes them tells whether anything changed.
pub trait Conditioned: Resource {
    /// The conditions that `Ready` sums up. With none, `Ready` is set like any other.
    const DEPENDENTS: &'static [&'static str];

    fn conditions(&self) -> &[Condition];

    fn conditions_mut(&mut self) -> &mut Vec<Condition>;

    fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions().iter().find(|condition| condition.type_ == kind)
    }

    fn is_true(&self, kind: &str) -> bool {
        self.condition(kind).is_some_and(|condition| condition.status == TRUE)
    }

    /// When it became true, if it is.
    fn true_since(&self, kind: &str) -> Option<Timestamp> {
        self.condition(kind).filter(|condition| condition.status == TRUE).map(|found| found.last_transition_time.0)
    }

    fn is_false(&self, kind: &str) -> bool {
        self.condition(kind).is_some_and(|condition| condition.status == FALSE)
    }

    /// Whether the condition was written for the spec as it is now.
    fn is_current(&self, kind: &str) -> bool {
        self.condition(kind).is_some_and(|condition| condition.observed_generation == self.meta().generation)
    }

    /// Sets one condition for the current generation, then refreshes `Ready`.
    fn set_condition(&mut self, kind: &str, verdict: Verdict, now: Timestamp) -> bool {
        write(self, kind, verdict, now) | self.refresh_ready(now)
    }

    fn clear_condition(&mut self, kind: &str, now: Timestamp) -> bool {
        let present = self.condition(kind).is_some();
        if present {
            self.conditions_mut().retain(|condition| condition.type_ != kind);
        }
        present | self.refresh_ready(now)
    }

    /// Sets a condition that is absent whenever it has no verdict.
    fn amend_condition(&mut self, kind: &str, verdict: Option<Verdict>, now: Timestamp) -> bool {
        match verdict {
            Some(verdict) => self.set_condition(kind, verdict, now),
            None => self.clear_condition(kind, now),
        }
    }

    /// Starts the dependents that are missing as Unknown, and sums them all up in `Ready`.
    fn refresh_ready(&mut self, now: Timestamp) -> bool {
        if Self::DEPENDENTS.is_empty() {
            return false;
        }
        let mut changed = false;
        for kind in Self::DEPENDENTS {
            if self.condition(kind).is_none() {
                changed |= write(self, kind, Verdict::awaiting(), now);
            }
        }
        let dependents = Self::DEPENDENTS.iter().filter_map(|kind| self.condition(kind));
        let unmet: Vec<_> = dependents.filter(|c| c.status != TRUE || !self.is_current(&c.type_)).collect();
        let message = unmet.iter().map(|condition| self.describe(condition)).collect::<Vec<_>>().join("; ");
        let verdict = if unmet.is_empty() {
            Verdict::TRUE
        } else if unmet.iter().any(|condition| condition.status == FALSE) {
            Verdict::false_because("UnhealthyDependents", message)
        } else {
            Verdict::unknown_because("ReconcilingDependents", message)
        };
        changed | write(self, READY, verdict, now)
    }

    /// One of its conditions, as a clause.
    fn describe(&self, condition: &Condition) -> String {
        let Condition { type_, status, message, .. } = condition;
        match &**status {
            TRUE if !self.is_current(type_) => format!("{type_} is out of date"),
            FALSE if !message.is_empty() => format!("{type_}={status}: {message}"),
            _ => format!("{type_}={status}"),
        }
    }
}

fn write<K: Conditioned + ?Sized>(object: &mut K, kind: &str, verdict: Verdict, now: Timestamp) -> bool {
    let unchanged = object.condition(kind).filter(|old| old.status == verdict.status);
    // The API server keeps whole seconds, and what it sends back should equal what was written.
    let now = Time(Timestamp::from_second(now.as_second()).unwrap_or(now));
    let new = Condition {
        type_: kind.into(),
        status: verdict.status.into(),
        reason: verdict.reason.unwrap_or_else(|| kind.into()),
        message: verdict.message,
        observed_generation: object.meta().generation,
        last_transition_time: unchanged.map_or(now, |old| old.last_transition_time.clone()),
    };
    let conditions = object.conditions_mut();
    match conditions.iter_mut().find(|old| old.type_ == kind) {
        Some(old) if *old == new => return false,
        Some(old) => *old = new,
        None => conditions.push(new),
    }
    true
}

/// Implements [`Conditioned`] for a custom resource whose status has a default and a list `conditions`.
#[macro_export]
macro_rules! conditioned {
    ($kind:ty, $dependents:expr) => {
        impl $crate::Conditioned for $kind {
            const DEPENDENTS: &'static [&'static str] = &$dependents;

            fn conditions(&self) -> &[$crate::Condition] {
                self.status.as_ref().map_or(&[], |status| &status.conditions)
            }

            fn conditions_mut(&mut self) -> &mut Vec<$crate::Condition> {
                &mut self.status.get_or_insert_default().conditions
            }
        }
    };
}

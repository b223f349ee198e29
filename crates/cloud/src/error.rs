//! Cloud errors, classed by what to do about them.

use crate::OfferingId;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CloudError {
    /// Nothing was launched. A quota may bar more offerings than were asked for.
    #[error("sold out: {message}")]
    SoldOut { offerings: Vec<OfferingId>, message: String },
    #[error("the cloud is throttling calls: {0}")]
    Throttled(String),
    /// The call had no effect, and may work next time.
    #[error("the cloud failed for now: {0}")]
    Transient(String),
    /// The call may have had its effect.
    #[error("the cloud did not answer: {0}")]
    UnknownOutcome(String),
    /// Nothing was launched.
    #[error("the node class is not ready: {0}")]
    ClassNotReady(String),
    #[error("the cloud denied the call: {0}")]
    Denied(String),
    #[error("not found: {0}")]
    NotFound(String),
    /// The same call would be refused again.
    #[error("the cloud refused the request: {0}")]
    Invalid(String),
}

impl CloudError {
    /// A fixed name for conditions, Events and metric labels.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::SoldOut { .. } => "InsufficientCapacityError",
            Self::Throttled(_) => "Throttled",
            Self::Transient(_) => "TransientError",
            Self::UnknownOutcome(_) => "UnknownOutcome",
            Self::ClassNotReady(_) => "NodeClassNotReadyError",
            Self::Denied(_) => "Unauthorized",
            Self::NotFound(_) => "NodeClaimNotFoundError",
            Self::Invalid(_) => "InvalidRequest",
        }
    }

    /// For a call in which what is missing is an image, a subnet or the like: [`Self::NotFound`] speaks of the machine.
    pub fn not_of_the_machine(self) -> Self {
        match self {
            Self::NotFound(why) => Self::Invalid(why),
            error => error,
        }
    }

    pub fn is_retryable(&self) -> bool {
        matches!(self, Self::Throttled(_) | Self::Transient(_) | Self::UnknownOutcome(_))
    }
}

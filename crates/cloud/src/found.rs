//! The two ways in which a lookup fails.

use crate::CloudError;

pub type Found<T> = Result<T, Failure>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// It says nothing of the account, so what was known before still stands.
    #[error("{0}")]
    Transient(String),
    #[error("{message}")]
    Lasting { reason: &'static str, message: String },
}

impl Failure {
    pub fn lasting(reason: &'static str, message: impl Into<String>) -> Self {
        Self::Lasting { reason, message: message.into() }
    }

    pub fn of_call(call: &str, error: &CloudError) -> Self {
        let message = format!("{call}: {error}");
        if error.is_retryable() { Self::Transient(message) } else { Self::lasting(error.reason(), message) }
    }

    /// With another reason, if it is lasting.
    pub fn because(self, reason: &'static str) -> Self {
        match self {
            Self::Lasting { message, .. } => Self::Lasting { reason, message },
            transient => transient,
        }
    }

    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Transient(_))
    }
}

/// Takes the new answer, unless it is a transient failure and there is an answer to keep. False for such a failure.
pub fn update<T>(known: &mut Found<T>, new: Found<T>) -> bool {
    let transient = new.as_ref().err().filter(|failure| failure.is_transient());
    if let Some(error) = transient {
        tracing::warn!(%error, "a lookup failed, and will be tried again");
    }
    let answered = transient.is_none();
    if answered || known.as_ref().is_err_and(Failure::is_transient) {
        *known = new;
    }
    answered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_answer_replaces_an_answer() {
        let throttled = || Failure::of_call("list", &CloudError::Throttled("slow down".into()));
        let denied = Failure::of_call("list", &CloudError::Denied("no".into()));
        let mut known = Ok(1);
        assert!(!update(&mut known, Err(throttled())));
        assert_eq!(known, Ok(1));
        assert!(update(&mut known, Err(denied.clone())));
        assert!(!update(&mut known, Err(throttled())));
        assert_eq!(known, Err(denied));
        assert!(update(&mut known, Ok(2)));
        assert_eq!(known, Ok(2));
    }
}

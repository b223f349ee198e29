//! Why a step failed. Whoever ran the step logs it and tries again.

use tenon_cloud::CloudError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{request} was refused: {message}")]
    Refused { request: String, code: u16, message: String },
    #[error("{request} got no usable answer: {cause}")]
    Unanswered { request: String, cause: String },
    #[error("the state could not be packed: {0}")]
    Unpackable(std::io::Error),
    #[error(transparent)]
    Cloud(#[from] CloudError),
}

impl Error {
    /// The API server's status, if it gave one.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// The object changed or went since it was read, and a watch is about to say so.
    pub fn is_stale(&self) -> bool {
        matches!(self.code(), Some(404 | 409))
    }

    /// The API server certainly did not carry the request out.
    pub fn had_no_effect(&self) -> bool {
        self.code().is_some_and(|code| code < 500)
    }
}

/// Turns "not found" into `None`.
pub(crate) fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code() == Some(404) => Ok(None),
        other => other.map(Some),
    }
}

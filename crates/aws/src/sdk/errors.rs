//! AWS's errors, classed by what to do about them. The SDKs of all services share these types.

use std::error::Error;

use aws_sdk_ec2::error::{ProvideErrorMetadata, SdkError};
use tenon_cloud::CloudError;

pub(crate) fn code<E: ProvideErrorMetadata>(error: &SdkError<E>) -> Option<&str> {
    error.as_service_error()?.code()
}

pub(crate) fn classify<E: ProvideErrorMetadata + Error + 'static>(error: SdkError<E>) -> CloudError {
    match &error {
        SdkError::ServiceError(refusal) => {
            let status = refusal.raw().status().as_u16();
            let code = refusal.err().code().map_or_else(|| format!("HTTP {status}"), str::to_owned);
            match by_code(&code, refusal.err().message().unwrap_or("no message")) {
                CloudError::Invalid(text) if status >= 500 || status == 408 => CloudError::UnknownOutcome(text),
                CloudError::Invalid(text) if status == 429 => CloudError::Throttled(text),
                CloudError::Invalid(text) if status == 401 || status == 403 => CloudError::Denied(text),
                classed => classed,
            }
        }
        SdkError::ConstructionFailure(_) => CloudError::Invalid(causes(&error)),
        _ => CloudError::UnknownOutcome(causes(&error)),
    }
}

/// Also for the errors that a fleet lists inside a successful reply.
pub(crate) fn by_code(code: &str, message: &str) -> CloudError {
    let class = match code {
        "RequestLimitExceeded"
        | "RequestThrottled"
        | "RequestThrottledException"
        | "EC2ThrottledException"
        | "Throttling"
        | "ThrottlingException"
        | "TooManyRequestsException" => CloudError::Throttled,
        "InternalError" | "InternalFailure" | "ServerInternal" | "ServiceUnavailable" | "Unavailable" => {
            CloudError::UnknownOutcome
        }
        "RequestExpired" | "ExpiredToken" | "ExpiredTokenException" => CloudError::Transient,
        // A new profile takes some seconds to reach EC2.
        "InvalidParameterValue" if message.contains("Invalid IAM Instance Profile") => CloudError::Transient,
        "UnauthorizedOperation" | "AccessDenied" | "AccessDeniedException" => CloudError::Denied,
        "NoSuchEntity" | "QueueDoesNotExist" | "AWS.SimpleQueueService.NonExistentQueue" => CloudError::NotFound,
        _ if code.starts_with("AuthFailure") => CloudError::Denied,
        _ if code.ends_with("NotFound") || code.ends_with("NotFoundException") => CloudError::NotFound,
        _ => CloudError::Invalid,
    };
    // The encoded part is a kilobyte that differs on every call.
    let message = message.split(" Encoded authorization failure message").next().unwrap_or(message);
    class(format!("{code}: {message}"))
}

/// The SDK's own display of a chain ends with the raw response, which may hold secrets.
fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_says_what_to_do() {
        for (code, message, reason) in [
            ("RequestLimitExceeded", "", "Throttled"),
            ("InternalError", "", "UnknownOutcome"),
            ("InvalidParameterValue", "Invalid IAM Instance Profile name", "TransientError"),
            ("InvalidParameterValue", "Invalid value", "InvalidRequest"),
            ("UnauthorizedOperation", "", "Unauthorized"),
            ("InvalidInstanceID.NotFound", "", "NodeClaimNotFoundError"),
        ] {
            assert_eq!(by_code(code, message).reason(), reason, "{code}");
        }
    }
}

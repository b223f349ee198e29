//! Google's errors, classed by what to do about them. A refused call and a failed operation are read alike.

use std::error::Error as _;

use google_cloud_compute_v1::model::Operation;
use google_cloud_gax::error::Error;
use google_cloud_gax::error::rpc::StatusDetails;
use tenon_cloud::CloudError;

const LONGEST_MESSAGE: usize = 600;

/// What Google said of a call or an operation that failed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct GoogleError {
    pub status: u16,
    /// Calls spell them in camel case and operations in upper case.
    pub reasons: Vec<String>,
    pub message: String,
    /// The metric of the quota that was exceeded, as in `PREEMPTIBLE_CPUS`.
    pub quota: Option<String>,
}

pub(crate) fn classify(error: Error) -> CloudError {
    if let Some(failure) = GoogleError::of_call(&error) {
        return failure.classify();
    }
    // A body that could not be read is never quoted: it may hold a VM's metadata.
    match error.http_status_code().filter(|status| *status >= 300) {
        // It is not Google's word that anything has gone.
        Some(404) => CloudError::Invalid("HTTP 404 from something other than the API: check the endpoint".into()),
        Some(status) => {
            GoogleError { status, message: "no reason was given".into(), ..GoogleError::default() }.classify()
        }
        None if error.is_deserialization() => CloudError::UnknownOutcome("the reply could not be read".into()),
        None if error.is_binding() || error.is_serialization() => CloudError::Invalid(causes(&error)),
        None if error.is_connect() || error.is_transient_and_before_rpc() => CloudError::Transient(causes(&error)),
        None if error.is_authentication() => CloudError::Denied(causes(&error)),
        None => CloudError::UnknownOutcome(causes(&error)),
    }
}

pub(crate) fn found<T>(reply: Result<T, Error>) -> Result<Option<T>, CloudError> {
    match reply.map_err(classify) {
        Err(CloudError::NotFound(_)) => Ok(None),
        reply => reply.map(Some),
    }
}

impl GoogleError {
    pub fn of_call(error: &Error) -> Option<Self> {
        let status = error.status()?;
        let reasons = status.details.iter().filter_map(|detail| match detail {
            StatusDetails::ErrorInfo(info) => Some(info.reason.clone()),
            _ => None,
        });
        Some(Self::new(error.http_status_code().unwrap_or(500), reasons.collect(), &status.message, None))
    }

    /// `None` unless the operation has failed.
    pub fn of_operation(operation: &Operation) -> Option<Self> {
        let status = operation.http_error_status_code.and_then(|status| u16::try_from(status).ok());
        let status = status.filter(|status| *status >= 400);
        let errors = operation.error.as_ref().map_or(&[][..], |error| &error.errors);
        if errors.is_empty() && status.is_none() {
            return None;
        }
        let details = || errors.iter().flat_map(|error| &error.error_details);
        let codes = errors.iter().filter_map(|error| error.code.clone());
        let reasons = codes.chain(details().filter_map(|detail| detail.error_info.as_ref()?.reason.clone()));
        let message = errors.iter().find_map(|error| error.message.as_ref()).or(operation.http_error_message.as_ref());
        let quota = details().find_map(|detail| detail.quota_info.as_ref()?.metric_name.clone());
        Some(Self::new(status.unwrap_or(400), reasons.collect(), message.map_or("", String::as_str), quota))
    }

    fn new(status: u16, reasons: Vec<String>, message: &str, quota: Option<String>) -> Self {
        let quoted = || Some(message.split_once("Quota '")?.1.split_once('\'')?.0.to_owned());
        let quota = quota.map(|metric| metric.trim_start_matches("compute.googleapis.com/").to_ascii_uppercase());
        Self { status, reasons, quota: quota.or_else(quoted), message: without_metadata(message) }
    }

    /// Whether a reason begins with one of `prefixes`, which are in lower case without underscores.
    pub fn is(&self, prefixes: &[&str]) -> bool {
        let mut reasons = self.reasons.iter().map(|reason| reason.replace('_', "").to_ascii_lowercase());
        reasons.any(|reason| prefixes.iter().any(|prefix| reason.starts_with(prefix)))
    }

    /// Compute Engine throttles with a 403.
    pub fn is_throttling(&self) -> bool {
        self.is(&[
            "ratelimitexceeded",
            "userratelimitexceeded",
            "resourceoperationrateexceeded",
            "concurrentoperationsquotaexceeded",
        ])
    }

    pub fn classify(&self) -> CloudError {
        let class = match self.status {
            _ if self.is_throttling() => CloudError::Throttled,
            _ if self.is(&["resourcenotready", "alreadyexists", "resourcealreadyexists"]) => CloudError::Transient,
            _ if self.is(&["internalerror", "backenderror"]) => CloudError::UnknownOutcome,
            _ if self.is(&["resourcenotfound"]) => CloudError::NotFound,
            _ if self.is(&["permissionserror"]) => CloudError::Denied,
            429 => CloudError::Throttled,
            408 | 499.. => CloudError::UnknownOutcome,
            401 | 403 => CloudError::Denied,
            404 => CloudError::NotFound,
            409 => CloudError::Transient,
            _ => CloudError::Invalid,
        };
        class(self.to_string())
    }
}

impl std::fmt::Display for GoogleError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.reasons.first() {
            Some(reason) => write!(formatter, "{reason}: {}", self.message),
            None => write!(formatter, "HTTP {}: {}", self.status, self.message),
        }
    }
}

/// A refusal quotes the value at fault after the field's name, and metadata holds the cluster's credentials.
fn without_metadata(message: &str) -> String {
    let field = ["resource.metadata", "metadata.items"].iter().find_map(|field| message.find(field));
    let Some((before, rest)) = field.map(|start| message.split_at(start)) else {
        return message.chars().take(LONGEST_MESSAGE).collect();
    };
    format!("{before}{}' (the value is withheld)", rest.split(['\'', ' ', ':']).next().unwrap_or_default())
}

fn causes(error: &Error) -> String {
    let root = std::iter::successors(error.source(), |&cause| cause.source()).skip(1).last();
    root.map_or_else(|| error.to_string(), |root| format!("{error}: {root}"))
}

#[cfg(test)]
mod tests {
    use google_cloud_gax::error::rpc::Status;
    use serde_json::{from_value, json};

    use super::*;

    fn refusal(status: u16, reason: &str, message: &str) -> CloudError {
        let body = json!({"error": {"code": status, "message": message, "errors": [{"reason": reason}]}});
        let raw = Error::http(status, Default::default(), body.to_string().into());
        let parsed = Status::try_from(raw.http_payload().unwrap()).unwrap();
        classify(Error::service_with_http_metadata(parsed, Some(status), None))
    }

    #[test]
    fn the_reason_outranks_the_status() {
        for (status, reason, class) in [
            (403, "rateLimitExceeded", "Throttled"),
            (403, "RATE_LIMIT_EXCEEDED", "Throttled"),
            (403, "forbidden", "Unauthorized"),
            (400, "resourceNotReady", "TransientError"),
            (412, "conditionNotMet", "InvalidRequest"),
            (404, "notFound", "NodeClaimNotFoundError"),
            (503, "", "UnknownOutcome"),
        ] {
            assert_eq!(refusal(status, reason, "").reason(), class, "{reason}");
        }
    }

    #[test]
    fn a_404_that_is_not_the_apis_says_nothing_of_a_vm() {
        assert_eq!(classify(Error::http(404, Default::default(), "<html>".into())).reason(), "InvalidRequest");
    }

    #[test]
    fn metadata_is_never_quoted() {
        let message = "Invalid value for field 'resource.metadata.items[2].value': 'KUBE_PROXY_TOKEN: abc'. Too long";
        let shown = refusal(400, "invalid", message).to_string();
        assert!(shown.contains("items[2].value") && !shown.contains("abc"), "{shown}");
    }

    #[test]
    fn an_operation_that_is_done_may_have_failed() {
        assert_eq!(GoogleError::of_operation(&from_value(json!({"status": "DONE"})).unwrap()), None);
        let error = json!({"errors": [{"code": "QUOTA_EXCEEDED", "message": "Quota 'N2_CPUS' exceeded."}]});
        let failure =
            GoogleError::of_operation(&from_value(json!({"status": "DONE", "error": error})).unwrap()).unwrap();
        assert!(failure.is(&["quotaexceeded"]) && failure.quota.as_deref() == Some("N2_CPUS"));
    }
}

//! The account that lookups are made in, and the two ways in which they fail.

use std::error::Error;
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_ec2::error::{ProvideErrorMetadata, SdkError};
use tenon_cloud::CloudError;

use super::aliases::Parameters;
use crate::Settings;
use crate::sdk::clients::Clients;
use crate::sdk::errors::classify;

const ATTEMPTS: u32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(15);
const CALL_TIMEOUT: Duration = Duration::from_secs(60);

/// Its clients retry each call, or one lost page would spoil a long listing. All that they do is safe to repeat.
pub(crate) struct Account {
    pub settings: Settings,
    pub region: String,
    pub ec2: aws_sdk_ec2::Client,
    pub eks: aws_sdk_eks::Client,
    pub iam: aws_sdk_iam::Client,
    pub pricing: aws_sdk_pricing::Client,
    pub ssm: aws_sdk_ssm::Client,
    pub(super) parameters: Parameters,
}

impl Account {
    pub fn new(settings: Settings, region: String, clients: &Clients) -> Self {
        let retries = RetryConfig::standard().with_max_attempts(ATTEMPTS).with_initial_backoff(FIRST_BACKOFF);
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT);
        let timeouts = timeouts.operation_timeout(CALL_TIMEOUT).build();
        macro_rules! retrying {
            ($sdk:ident, $client:expr) => {
                $sdk::Client::from_conf(
                    $client
                        .config()
                        .to_builder()
                        .retry_config(retries.clone())
                        .timeout_config(timeouts.clone())
                        .build(),
                )
            };
        }
        Self {
            settings,
            region,
            ec2: retrying!(aws_sdk_ec2, clients.ec2),
            eks: retrying!(aws_sdk_eks, clients.eks),
            iam: retrying!(aws_sdk_iam, clients.iam),
            pricing: retrying!(aws_sdk_pricing, clients.pricing),
            ssm: retrying!(aws_sdk_ssm, clients.ssm),
            parameters: Parameters::default(),
        }
    }
}

pub(crate) type Found<T> = Result<T, Failure>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Failure {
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

/// `call` is named as in an IAM policy.
pub(crate) fn failed<E: ProvideErrorMetadata + Error + 'static>(call: &str) -> impl FnOnce(SdkError<E>) -> Failure {
    move |error| Failure::of_call(call, &classify(error))
}

/// Takes the new answer, unless it is a transient failure and there is an answer to keep. False for such a failure.
pub(crate) fn update<T>(known: &mut Found<T>, new: Found<T>) -> bool {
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
        let throttled = || Failure::of_call("ec2:DescribeSubnets", &CloudError::Throttled("slow down".into()));
        let denied = Failure::of_call("ec2:DescribeSubnets", &CloudError::Denied("no".into()));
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

//! The account that lookups are made in.

use std::error::Error;
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_ec2::error::{ProvideErrorMetadata, SdkError};
use tenon_cloud::Failure;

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

/// `call` is named as in an IAM policy.
pub(crate) fn failed<E: ProvideErrorMetadata + Error + 'static>(call: &str) -> impl FnOnce(SdkError<E>) -> Failure {
    move |error| Failure::of_call(call, &classify(error))
}

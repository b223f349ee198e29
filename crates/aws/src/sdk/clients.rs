//! The SDK's clients, set up from the standard environment.

use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, ConfigLoader, Region, SdkConfig};
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::{Builder, Connector, tls};
use aws_smithy_runtime_api::client::http::SharedHttpClient;
use tenon_cloud::CloudError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Longer than the queue's long poll.
pub(super) const CALL_TIMEOUT: Duration = Duration::from_secs(30);

/// Each makes one attempt at a call: it is for the caller to know whether another is safe.
#[derive(Clone)]
pub(crate) struct Clients {
    pub ec2: aws_sdk_ec2::Client,
    pub eks: aws_sdk_eks::Client,
    pub iam: aws_sdk_iam::Client,
    pub pricing: aws_sdk_pricing::Client,
    pub sqs: aws_sdk_sqs::Client,
    pub ssm: aws_sdk_ssm::Client,
}

impl Clients {
    /// The region, and its clients.
    pub async fn load(loader: ConfigLoader) -> Result<(String, Self), CloudError> {
        let config = loader
            .behavior_version(BehaviorVersion::latest())
            .http_client(http_client())
            .timeout_config(
                TimeoutConfig::builder().connect_timeout(CONNECT_TIMEOUT).operation_timeout(CALL_TIMEOUT).build(),
            )
            .load()
            .await;
        let region = config.region().map(ToString::to_string).filter(|region| !region.is_empty());
        let region = region.ok_or_else(|| CloudError::Invalid("no AWS region is known: set AWS_REGION".into()))?;
        // Only now, so that fetching credentials keeps its retries.
        let config = config.into_builder().retry_config(RetryConfig::disabled()).build();
        let clients = Self::new(&config, &region);
        Ok((region, clients))
    }

    fn new(config: &SdkConfig, region: &str) -> Self {
        let pricing = config.to_builder().region(Region::from_static(pricing_region(region))).build();
        Self {
            ec2: aws_sdk_ec2::Client::new(config),
            eks: aws_sdk_eks::Client::new(config),
            iam: aws_sdk_iam::Client::new(config),
            pricing: aws_sdk_pricing::Client::new(&pricing),
            sqs: aws_sdk_sqs::Client::new(config),
            ssm: aws_sdk_ssm::Client::new(config),
        }
    }
}

/// The SDK's ready-made client for this TLS provider would ignore `HTTPS_PROXY` and `NO_PROXY`.
fn http_client() -> SharedHttpClient {
    Builder::new().build_with_connector_fn(|settings, components| {
        let ring = tls::Provider::Rustls(tls::rustls_provider::CryptoMode::Ring);
        let mut connector = Connector::builder().tls_provider(ring).proxy_config(ProxyConfig::from_env());
        connector.set_connector_settings(settings.cloned());
        connector.set_sleep_impl(components.and_then(|components| components.sleep_impl()));
        connector.build()
    })
}

/// Few regions serve the price list.
fn pricing_region(region: &str) -> &'static str {
    match region.split('-').next() {
        Some("ap") => "ap-south-1",
        Some("eu") => "eu-central-1",
        Some("cn") => "cn-northwest-1",
        _ => "us-east-1",
    }
}

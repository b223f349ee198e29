//! The clients of the Compute, Container and Billing APIs.

use std::time::Duration;

use google_cloud_auth::credentials::{self, Credentials, anonymous};
use google_cloud_billing_v1::client::CloudCatalog;
use google_cloud_compute_v1::client::{
    Images, InstanceGroupManagers, InstanceTemplates, Instances, MachineTypes, RegionInstanceTemplates, Reservations,
    ZoneOperations, Zones,
};
use google_cloud_container_v1::client::ClusterManager;
use google_cloud_gax::retry_policy::NeverRetry;
use tenon_cloud::CloudError;

use crate::Settings;

const CALL_TIMEOUT: Duration = Duration::from_secs(30);

/// Each makes one attempt at a call: it is for the caller to know whether another is safe.
#[derive(Clone)]
pub(crate) struct Clients {
    pub instances: Instances,
    pub operations: ZoneOperations,
    pub machine_types: MachineTypes,
    pub zones: Zones,
    pub images: Images,
    pub reservations: Reservations,
    pub groups: InstanceGroupManagers,
    pub global_templates: InstanceTemplates,
    pub regional_templates: RegionInstanceTemplates,
    pub clusters: ClusterManager,
    pub billing: CloudCatalog,
}

impl Clients {
    pub async fn new(settings: &Settings) -> Result<Self, CloudError> {
        // Google's crates bring no TLS provider. This fails only where there is one already.
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but the other clients use it too")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A builder that is given no credentials loads the default ones, even with an endpoint.
        let credentials = credentials(settings)?;
        macro_rules! client {
            ($client:ident) => {{
                let builder = $client::builder().with_credentials(credentials.clone());
                let mut builder = builder.with_retry_policy(NeverRetry).with_attempt_timeout(CALL_TIMEOUT);
                if let Some(endpoint) = &settings.endpoint {
                    builder = builder.with_endpoint(endpoint.trim_end_matches('/'));
                }
                let built = builder.build().await;
                built
                    .map_err(|error| CloudError::Invalid(format!("could not set up a Google Cloud client: {error}")))?
            }};
        }
        Ok(Self {
            instances: client!(Instances),
            operations: client!(ZoneOperations),
            machine_types: client!(MachineTypes),
            zones: client!(Zones),
            images: client!(Images),
            reservations: client!(Reservations),
            groups: client!(InstanceGroupManagers),
            global_templates: client!(InstanceTemplates),
            regional_templates: client!(RegionInstanceTemplates),
            clusters: client!(ClusterManager),
            billing: client!(CloudCatalog),
        })
    }
}

fn credentials(settings: &Settings) -> Result<Credentials, CloudError> {
    if settings.anonymous {
        return Ok(anonymous::Builder::new().build());
    }
    // A parser's complaint may quote the key file.
    credentials::Builder::default().build().map_err(|error| {
        let fault = if error.is_loading() { "could not be read" } else { "are not a valid credentials file" };
        CloudError::Invalid(format!("the default Google credentials {fault}: check GOOGLE_APPLICATION_CREDENTIALS"))
    })
}

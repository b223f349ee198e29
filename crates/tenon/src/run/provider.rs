//! Where the daemon launches nodes.

use std::sync::Arc;

use tenon_cloud::Provider;
use tenon_kwok::Kwok;

use super::RunArgs;
use crate::BadInput;
use crate::setup::{ProviderName, Setup};

pub(super) enum Launcher {
    Kwok,
    #[cfg(feature = "aws")]
    Aws(tenon_aws::Settings),
    #[cfg(feature = "gce")]
    Gce(tenon_gce::Settings),
}

impl Launcher {
    pub fn of(args: &RunArgs) -> Result<Self, BadInput> {
        match args.setup.provider() {
            Some(ProviderName::Kwok) => Ok(Self::Kwok),
            Some(ProviderName::Aws) if args.setup.gives_catalog() => {
                Err(BadInput::new("--provider aws buys what EC2 lists: leave out the catalog file"))
            }
            Some(ProviderName::Gce) if args.setup.gives_catalog() => {
                Err(BadInput::new("--provider gce buys what Compute Engine lists: leave out the catalog file"))
            }
            Some(ProviderName::Aws) => args.aws.settings(&args.cloud).and_then(Self::aws),
            Some(ProviderName::Gce) => args.gce.settings(&args.setup.project, &args.cloud).and_then(Self::gce),
            None => Err(BadInput::new("say where to launch nodes: add --provider kwok, aws or gce")),
        }
    }

    #[cfg(feature = "aws")]
    fn aws(settings: tenon_aws::Settings) -> Result<Self, BadInput> {
        Ok(Self::Aws(settings))
    }

    #[cfg(not(feature = "aws"))]
    fn aws(_: tenon_aws::Settings) -> Result<Self, BadInput> {
        Err(BadInput::new("this build cannot call AWS: build tenon with its `aws` feature"))
    }

    #[cfg(feature = "gce")]
    fn gce(settings: tenon_gce::Settings) -> Result<Self, BadInput> {
        Ok(Self::Gce(settings))
    }

    #[cfg(not(feature = "gce"))]
    fn gce(_: tenon_gce::Settings) -> Result<Self, BadInput> {
        Err(BadInput::new("this build cannot call Google Cloud: build tenon with its `gce` feature"))
    }

    pub async fn provider(self, setup: &Setup, client: kube::Client) -> anyhow::Result<Arc<dyn Provider>> {
        Ok(match self {
            Self::Kwok => Arc::new(Kwok::new(client, setup.kwok_catalog())),
            #[cfg(feature = "aws")]
            Self::Aws(settings) => Arc::new(
                tenon_aws::sdk::Aws::new(settings, Default::default(), client, setup.config.nodes.spot_taints.clone())
                    .await?,
            ),
            #[cfg(feature = "gce")]
            Self::Gce(settings) => {
                Arc::new(tenon_gce::sdk::Gce::new(settings, client, setup.config.nodes.spot_taints.clone()).await?)
            }
        })
    }
}

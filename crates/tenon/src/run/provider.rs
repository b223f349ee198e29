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
}

impl Launcher {
    pub fn of(args: &RunArgs) -> Result<Self, BadInput> {
        match args.setup.provider() {
            Some(ProviderName::Kwok) => Ok(Self::Kwok),
            Some(ProviderName::Aws) if args.setup.gives_catalog() => {
                Err(BadInput::new("--provider aws buys what EC2 lists: leave out the catalog file"))
            }
            Some(ProviderName::Aws) => args.aws.settings().and_then(Self::aws),
            None => Err(BadInput::new("say where to launch nodes: add --provider kwok or --provider aws")),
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

    pub async fn provider(self, setup: &Setup, client: kube::Client) -> anyhow::Result<Arc<dyn Provider>> {
        Ok(match self {
            Self::Kwok => Arc::new(Kwok::new(client, setup.kwok_catalog())),
            #[cfg(feature = "aws")]
            Self::Aws(settings) => Arc::new(
                tenon_aws::sdk::Aws::new(settings, Default::default(), client, setup.config.nodes.spot_taints.clone())
                    .await?,
            ),
        })
    }
}

//! The provider, catalog and configuration that every command starts from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, ValueEnum};
use tenon_api::manifests::Source;
use tenon_cloud::{CatalogFile, Config, Identity};
use tenon_model::Catalog;

use crate::BadInput;
use crate::survey::Survey;

#[derive(Args, Clone, Debug)]
pub struct SetupArgs {
    /// Whose node classes to serve. Offline, leave it out to serve them all
    #[arg(long, value_enum)]
    provider: Option<ProviderName>,
    /// The instance types on sale, as JSON [default: the cluster's; else EC2's with --provider aws; else a sample]
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// In place of --catalog, instance types in the format of Karpenter's KWOK provider
    #[arg(long, value_name = "FILE", env = "INSTANCE_TYPES_FILE_PATH")]
    instance_types_file_path: Option<PathBuf>,
    /// Tenon's configuration, as YAML
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum ProviderName {
    Aws,
    Kwok,
}

impl ProviderName {
    pub fn identity(self) -> Identity {
        match self {
            Self::Aws => tenon_aws::IDENTITY,
            Self::Kwok => tenon_kwok::IDENTITY,
        }
    }
}

pub struct Setup {
    pub config: Config,
    /// The catalog is a sample, so its prices are approximate.
    pub sample: bool,
    /// Where the catalog came from, if it is EC2's own.
    pub survey: Option<Survey>,
    chosen: Option<ProviderName>,
    ec2: Arc<Catalog>,
    kwok: Arc<Catalog>,
}

/// `catalog` is the one that its mutators will edit.
pub fn parse_config(source: &Source, catalog: &Catalog) -> Result<Config, BadInput> {
    let identities: Vec<_> = ProviderName::value_variants().iter().map(|name| name.identity()).collect();
    Config::read(source, &identities, catalog)
}

impl SetupArgs {
    pub fn provider(&self) -> Option<ProviderName> {
        self.provider
    }

    pub fn gives_catalog(&self) -> bool {
        self.catalog.is_some() || self.instance_types().is_some()
    }

    pub fn config_path(&self) -> Option<&Path> {
        self.config.as_deref()
    }

    pub fn gives_config(&self) -> bool {
        self.config.is_some()
    }

    fn instance_types(&self) -> Option<&PathBuf> {
        self.instance_types_file_path.as_ref().filter(|path| !path.as_os_str().is_empty())
    }

    pub fn load(&self) -> Result<Setup, BadInput> {
        self.load_beside(None)
    }

    /// For a command that has no daemon's catalog to go by. Only `--provider aws` with no catalog file calls AWS.
    pub fn load_or_survey(&self) -> Result<Setup, BadInput> {
        if self.provider != Some(ProviderName::Aws) || self.gives_catalog() {
            return self.load();
        }
        let survey = Survey::take(tenon_aws::Settings::default()).map_err(|cause| {
            BadInput::new(format!(
                "--provider aws could not read EC2's catalog ({cause}). To do without AWS, give --catalog, or leave out \
                 --provider for a sample"
            ))
        })?;
        let file = CatalogFile { catalog: Arc::new(survey.catalog()), sample: false };
        Ok(Setup { survey: Some(survey), ..self.set_up(file, None)? })
    }

    /// Unless a catalog is given, the configuration is checked against `published`, the one that it will edit.
    pub fn load_beside(&self, published: Option<&Catalog>) -> Result<Setup, BadInput> {
        let file = match (&self.catalog, self.instance_types()) {
            (Some(_), Some(_)) => {
                return Err(BadInput::new("give --catalog or --instance-types-file-path (or its variable), not both"));
            }
            (Some(path), None) => CatalogFile::read(&Source::read(path)?)?,
            (None, Some(path)) => {
                CatalogFile { catalog: tenon_kwok::read_instance_types(&Source::read(path)?)?, sample: false }
            }
            (None, None) => CatalogFile { catalog: Arc::new(tenon_aws::sample()), sample: true },
        };
        self.set_up(file, published)
    }

    fn set_up(
        &self,
        CatalogFile { catalog, sample }: CatalogFile,
        published: Option<&Catalog>,
    ) -> Result<Setup, BadInput> {
        let ec2 = Arc::new(tenon_aws::with_ec2_keys(&catalog));
        let kwok = Arc::new(tenon_kwok::with_kwok_labels(&ec2));
        let edited = published.filter(|_| !self.gives_catalog()).unwrap_or(&kwok);
        let config = self.config.as_ref().map(|path| parse_config(&Source::read(path)?, edited));
        Ok(Setup {
            config: config.transpose()?.unwrap_or_default(),
            sample,
            survey: None,
            chosen: self.provider,
            ec2,
            kwok,
        })
    }
}

impl Setup {
    /// The providers whose pools an offline command plans for, each with its raw catalog.
    pub fn offline(&self) -> Vec<(Identity, Arc<Catalog>)> {
        let all = [(ProviderName::Aws, &self.ec2), (ProviderName::Kwok, &self.kwok)].into_iter();
        let served = all.filter(|(name, _)| self.chosen.is_none_or(|chosen| chosen == *name));
        served.map(|(name, catalog)| (name.identity(), catalog.clone())).collect()
    }

    pub fn kwok_catalog(&self) -> Arc<Catalog> {
        self.kwok.clone()
    }
}

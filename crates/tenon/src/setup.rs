//! The provider, catalog and configuration that every command starts from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, ValueEnum};
use tenon_api::manifests::Source;
use tenon_cloud::{CatalogFile, Config, Identity};
use tenon_gce::Joining;
use tenon_model::Catalog;

use crate::BadInput;
use crate::project::ProjectArgs;
use crate::survey::{Ec2Survey, GceSurvey, Survey};

#[derive(Args, Clone, Debug)]
pub struct SetupArgs {
    /// Whose node classes to serve. Offline, leave it out to serve them all
    #[arg(long, value_enum)]
    provider: Option<ProviderName>,
    /// The instance types on sale, as JSON [default: the cluster's; else that of the --provider's cloud; else a sample]
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// In place of --catalog, instance types in the format of Karpenter's KWOK provider
    #[arg(long, value_name = "FILE", env = "INSTANCE_TYPES_FILE_PATH")]
    instance_types_file_path: Option<PathBuf>,
    /// Tenon's configuration, as YAML
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    pub project: ProjectArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum ProviderName {
    Aws,
    Gce,
    Kwok,
}

impl ProviderName {
    pub fn identities() -> Vec<Identity> {
        Self::value_variants().iter().map(|name| name.identity()).collect()
    }

    fn identity(self) -> Identity {
        match self {
            Self::Aws => tenon_aws::IDENTITY,
            Self::Gce => tenon_gce::IDENTITY,
            Self::Kwok => tenon_kwok::IDENTITY,
        }
    }
}

pub struct Setup {
    pub config: Config,
    /// The catalog is a sample, so its prices are approximate.
    pub sample: bool,
    /// Where the catalog came from, if it is a cloud's own.
    pub survey: Option<Survey>,
    /// How Compute Engine's VMs join, unless each class is left to imply it.
    pub joining: Option<Joining>,
    chosen: Option<ProviderName>,
    ec2: Arc<Catalog>,
    gce: Arc<Catalog>,
    kwok: Arc<Catalog>,
}

/// `catalog` is the one that its mutators will edit.
pub fn parse_config(source: &Source, catalog: &Catalog) -> Result<Config, BadInput> {
    Config::read(source, &ProviderName::identities(), catalog)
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

    /// For a command that has no daemon's catalog to go by. Only `--provider` with no catalog file calls a cloud.
    pub fn load_or_survey(&self) -> Result<Setup, BadInput> {
        let without = "give --catalog, or leave out --provider for a sample";
        let (survey, joining) = match self.provider.filter(|_| !self.gives_catalog()) {
            None | Some(ProviderName::Kwok) => return self.load(),
            Some(ProviderName::Aws) => {
                let survey = Ec2Survey::take(tenon_aws::Settings::default()).map_err(|cause| {
                    BadInput::new(format!(
                        "--provider aws could not read EC2's catalog ({cause}). To do without AWS, {without}"
                    ))
                })?;
                (Survey::Ec2(Box::new(survey)), None)
            }
            Some(ProviderName::Gce) => {
                let refuse =
                    |problem: String| BadInput::new(format!("{problem}. To do without Google Cloud, {without}"));
                let settings = self.project.settings().map_err(|error| refuse(error.to_string()))?;
                let joining = settings.joining;
                let survey = GceSurvey::take(settings)
                    .map_err(|cause| refuse(format!("--provider gce could not read the catalog ({cause})")))?;
                (Survey::Gce(Box::new(survey)), Some(joining))
            }
        };
        let file = CatalogFile { catalog: Arc::new(survey.catalog()), sample: false };
        Ok(Setup { survey: Some(survey), joining, ..self.set_up(Some(file), None)? })
    }

    /// Unless a catalog is given, the configuration is checked against `published`, the one that it will edit.
    pub fn load_beside(&self, published: Option<&Catalog>) -> Result<Setup, BadInput> {
        let file = match (&self.catalog, self.instance_types()) {
            (Some(_), Some(_)) => {
                return Err(BadInput::new("give --catalog or --instance-types-file-path (or its variable), not both"));
            }
            (Some(path), None) => Some(CatalogFile::read(&Source::read(path)?)?),
            (None, Some(path)) => {
                Some(CatalogFile { catalog: tenon_kwok::read_instance_types(&Source::read(path)?)?, sample: false })
            }
            (None, None) => None,
        };
        self.set_up(file, published)
    }

    /// With no file, each cloud has its sample.
    fn set_up(&self, file: Option<CatalogFile>, published: Option<&Catalog>) -> Result<Setup, BadInput> {
        let (ec2, gce, sample) = match file {
            Some(CatalogFile { catalog, sample }) => {
                (tenon_aws::with_ec2_keys(&catalog), tenon_gce::with_gce_keys(&catalog), sample)
            }
            None => (tenon_aws::sample(), tenon_gce::sample(), true),
        };
        let mut setup = Setup {
            config: Config::default(),
            sample,
            survey: None,
            joining: self.project.gce_joining,
            chosen: self.provider,
            kwok: Arc::new(tenon_kwok::with_kwok_labels(&ec2)),
            ec2: Arc::new(ec2),
            gce: Arc::new(gce),
        };
        if let Some(path) = &self.config {
            let source = Source::read(path)?;
            setup.config = match published.filter(|_| !self.gives_catalog()) {
                Some(published) => parse_config(&source, published)?,
                // With no provider chosen, it may be meant for either cloud.
                None => parse_config(&source, &setup.edited_catalog()).or_else(|error| match self.provider {
                    None => parse_config(&source, &setup.gce).map_err(|_| error),
                    Some(_) => Err(error),
                })?,
            };
        }
        Ok(setup)
    }
}

impl Setup {
    /// The providers whose pools an offline command plans for, each with its raw catalog.
    pub fn offline(&self) -> Vec<(Identity, Arc<Catalog>)> {
        let all = [(ProviderName::Aws, &self.ec2), (ProviderName::Gce, &self.gce), (ProviderName::Kwok, &self.kwok)];
        let served = all.into_iter().filter(|(name, _)| self.chosen.is_none_or(|chosen| chosen == *name));
        served.map(|(name, catalog)| (name.identity(), catalog.clone())).collect()
    }

    /// The one that the configuration's mutators are checked against.
    pub fn edited_catalog(&self) -> Arc<Catalog> {
        if self.chosen == Some(ProviderName::Gce) { self.gce.clone() } else { self.kwok.clone() }
    }

    pub fn kwok_catalog(&self) -> Arc<Catalog> {
        self.kwok.clone()
    }
}

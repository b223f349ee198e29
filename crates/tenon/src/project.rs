//! The Google Cloud project that `--provider gce` reads, for every command.

use tenon_gce::{Joining, Settings};

use crate::BadInput;
use crate::values::{given, set_flags, switch};

#[derive(clap::Args, Clone, Debug)]
pub struct ProjectArgs {
    /// With --provider gce, the project's ID
    #[arg(long, env, value_name = "ID")]
    project_id: Option<String>,
    /// With --provider gce, the cluster's region or zone
    #[arg(long, env, value_name = "LOCATION")]
    cluster_location: Option<String>,
    /// How a Compute Engine VM becomes a Node: gke or self-managed [default: gke]
    #[arg(long, env, value_name = "WAY", value_parser = joining)]
    pub gce_joining: Option<Joining>,
    /// Stands in for Google's Compute, Container and Billing APIs
    #[arg(long, env, value_name = "URL")]
    gce_endpoint: Option<String>,
    /// Send no credentials to --gce-endpoint
    #[arg(long, env, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", value_parser = switch)]
    gce_anonymous: Option<bool>,
}

impl ProjectArgs {
    /// All that reading the catalog takes.
    pub fn settings(&self) -> Result<Settings, BadInput> {
        let project = given(&self.project_id)
            .ok_or_else(|| BadInput::new("--provider gce needs the project: give --project-id or PROJECT_ID"))?;
        if !project.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.:".contains(c))
            || !project.starts_with(|c: char| c.is_ascii_lowercase())
        {
            return Err(BadInput::new("--project-id takes an ID such as my-project-123, not a name or a number"));
        }
        let cluster_location = location(&self.cluster_location, "--cluster-location")?.ok_or_else(|| {
            BadInput::new("--provider gce needs the region or zone: give --cluster-location or CLUSTER_LOCATION")
        })?;
        let (endpoint, anonymous) = (given(&self.gce_endpoint), self.gce_anonymous.unwrap_or_default());
        match &endpoint {
            None if anonymous => {
                Err("Google's APIs need credentials: give --gce-endpoint, or leave out --gce-anonymous")
            }
            Some(url) if !(url.starts_with("https://") || anonymous && url.starts_with("http://")) => Err(
                "--gce-endpoint is sent credentials: begin it with https://, or with http:// and add --gce-anonymous",
            ),
            _ => Ok(()),
        }
        .map_err(BadInput::new)?;
        let joining = self.gce_joining.unwrap_or_default();
        Ok(Settings { project, cluster_location, joining, endpoint, anonymous, ..Settings::default() })
    }

    /// The flags that were given.
    pub fn given(&self) -> Vec<&'static str> {
        set_flags([
            ("project-id", self.project_id.is_some()),
            ("cluster-location", self.cluster_location.is_some()),
            ("gce-joining", self.gce_joining.is_some()),
            ("gce-endpoint", self.gce_endpoint.is_some()),
            ("gce-anonymous", self.gce_anonymous.is_some()),
        ])
    }
}

pub fn location(text: &Option<String>, flag: &str) -> Result<Option<String>, BadInput> {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    match given(text) {
        Some(text) if !((2..=3).contains(&text.split('-').count()) && text.split('-').all(is_word)) => {
            Err(BadInput::new(format!("{flag} takes a region or a zone, such as us-central1 or us-central1-a")))
        }
        sound => Ok(sound),
    }
}

fn joining(text: &str) -> Result<Joining, &'static str> {
    match text {
        "gke" | "" => Ok(Joining::Gke),
        "self-managed" => Ok(Joining::SelfManaged),
        _ => Err("write gke or self-managed"),
    }
}

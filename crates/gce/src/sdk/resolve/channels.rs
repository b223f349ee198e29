//! The versions that GKE's release channels offer.

use google_cloud_container_v1::model::server_config::ReleaseChannelConfig;
use tenon_cloud::Found;

use super::image_names::Version;
use super::images::unresolved;
use super::lookup::ask;
use super::{Gke, Lookup};
use crate::class::Channel;

impl Lookup {
    /// A cluster that is in no channel follows its own control plane.
    pub(super) async fn version_in(&self, channel: Channel, gke: &Gke, own: Version) -> Found<Version> {
        let name = if channel == Channel::Cluster { gke.channel.as_deref() } else { Some(channel.as_str()) };
        let Some(name) = name else { return Ok(own) };
        let location = format!("projects/{}/locations/{}", self.settings.project, self.settings.gke_location());
        let get = || self.clients.clusters.get_server_config().set_name(&location).send();
        let channels = ask("container.getServerConfig", get).await?.channels;
        let config = channels.iter().find(|config| config.channel.name().is_some_and(|n| n.eq_ignore_ascii_case(name)));
        config.and_then(|config| offered(config, own)).ok_or_else(|| {
            let why =
                format!("the channel {name} has no version 1.{}: choose another, or `version: latest`", own.minor);
            unresolved(why)
        })
    }
}

/// The default, if it has the cluster's minor version, and otherwise the highest that does.
fn offered(config: &ReleaseChannelConfig, own: Version) -> Option<Version> {
    let suitable = |text: &String| Version::parse(text).filter(|version| version.minor == own.minor);
    suitable(&config.default_version).or_else(|| config.valid_versions.iter().filter_map(suitable).max())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_channel_gives_only_the_clusters_minor_version() {
        let valid = ["1.34.9-gke.1", "1.33.9-gke.5", "1.33.10-gke.2", "1.34.1-gke.1"];
        let config = ReleaseChannelConfig::new().set_default_version("1.34.1-gke.1").set_valid_versions(valid);
        let offered = |own| offered(&config, Version::parse(own).unwrap());
        assert_eq!(offered("1.34.5-gke.7"), Version::parse("1.34.1-gke.1"));
        assert_eq!(offered("1.33.1-gke.7"), Version::parse("1.33.10-gke.2"));
        assert_eq!(offered("1.35.0-gke.7"), None);
    }
}

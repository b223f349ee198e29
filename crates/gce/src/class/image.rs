//! How a class selects its images.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Channel, Family, GceNodeClassSpec, ImageFamily};

/// Has one of `id`, `alias` and `family`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImageTerm {
    /// As `projects/PROJECT/global/images/NAME`, or the image's URL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// `ContainerOptimizedOS@VERSION` or `Ubuntu@VERSION`: an older way to write `family` and `version`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub family: Option<Family>,
    /// `latest`, or a release such as `125.19216.104.126` or, for Ubuntu, `v20260416`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// In place of `version`: the release channel to follow. `cluster` is the cluster's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<Channel>,
}

/// What a term means, whichever way it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection<'a> {
    Id(&'a str),
    /// GKE's images. With no version or channel, the newest that suit the cluster.
    Family {
        family: Family,
        version: Option<&'a str>,
        channel: Option<Channel>,
    },
}

impl ImageTerm {
    /// `None` only if the term is invalid.
    pub fn selection(&self) -> Option<Selection<'_>> {
        let (family, version) = match (&self.id, &self.alias) {
            (Some(id), _) => return Some(Selection::Id(id)),
            (_, Some(alias)) => match alias.split_once('@')? {
                ("ContainerOptimizedOS", version) => (Family::ContainerOptimizedOs, Some(version)),
                ("Ubuntu", version) => (Family::Ubuntu2404, Some(version)),
                _ => return None,
            },
            _ => (self.family?, self.version.as_deref()),
        };
        Some(Selection::Family {
            family,
            version: version.filter(|version| *version != "latest"),
            channel: self.channel,
        })
    }

    pub(super) fn image_family(&self) -> Option<ImageFamily> {
        match self.selection()? {
            Selection::Id(_) => None,
            Selection::Family { family, .. } => Some(family.image_family()),
        }
    }
}

impl GceNodeClassSpec {
    /// `imageFamily`, or else the terms'. Images that are selected only by id count as Container-Optimized OS.
    pub fn family(&self) -> ImageFamily {
        let implied = || self.image_selector_terms.iter().find_map(ImageTerm::image_family);
        self.image_family.or_else(implied).unwrap_or(ImageFamily::ContainerOptimizedOs)
    }
}

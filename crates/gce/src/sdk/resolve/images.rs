//! The images that a class's terms select.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use google_cloud_compute_v1::model::deprecation_status::State;
use google_cloud_compute_v1::model::image::{Architecture, Status};
use tenon_cloud::{Failure, Found};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::image_names::{Listed, Search, Version};
use super::link::parts;
use super::lookup::ask;
use super::{Gke, Image, Lookup, pages};
use crate::GceNodeClassSpec;
use crate::class::{ImageTerm, Selection};

const UNRESOLVED: &str = "ImageResolutionFailed";
/// GKE's projects hold so many images that searches count against a quota.
const LISTING_TRUSTED: Duration = Duration::from_mins(5);

/// Recent searches, by pattern. All classes share them.
#[derive(Default)]
pub(super) struct Listings(Mutex<BTreeMap<String, Listing>>);

type Listing = (Instant, Arc<[Listed]>);

impl Lookup {
    /// In the order of their terms, each of which must select something.
    pub async fn images(&self, spec: &GceNodeClassSpec, gke: Option<&Gke>) -> Found<Vec<Image>> {
        let mut images = Vec::new();
        for (index, term) in spec.image_selector_terms.iter().enumerate() {
            let found = self.selected(term, gke).await.map_err(|failure| match failure {
                Failure::Lasting { message, .. } => unresolved(format!("spec.imageSelectorTerms[{index}]: {message}")),
                transient => transient,
            })?;
            let new: Vec<_> = found.into_iter().filter(|image| !images.contains(image)).collect();
            images.extend(new);
        }
        Ok(images)
    }

    async fn selected(&self, term: &ImageTerm, gke: Option<&Gke>) -> Found<Vec<Image>> {
        let (family, pin, channel) = match term.selection().ok_or_else(|| unresolved("it is not valid".into()))? {
            Selection::Id(id) => return Ok(vec![self.image(id).await?]),
            Selection::Family { family, version, channel } => (family, version, channel),
        };
        let known = gke.and_then(|gke| Some((gke, Version::parse(&gke.version)?)));
        let (gke, own) = known.ok_or_else(|| unresolved("the cluster has no GKE version: give an id".into()))?;
        let version = match channel {
            Some(channel) => self.version_in(channel, gke, own).await?,
            None => own,
        };
        let is_latest = pin.is_none() && channel.is_none();
        let search_for = |arm| {
            let pools = Version::parse(gke.node_version(arm)).filter(|_| is_latest);
            Search { family, pin, exact: channel.is_some(), version: pools.unwrap_or(version) }
        };
        let mut images = Vec::new();
        for arm in [false, true] {
            let search = search_for(arm);
            images.extend(search.choose(&self.listing(&search).await?).into_iter().filter(|image| image.arm == arm));
        }
        if images.is_empty() {
            let search = search_for(false);
            let (project, pattern) = (search.project(), search.pattern());
            let wanted = pin.or(channel.map(|channel| channel.as_str())).unwrap_or("latest");
            return Err(unresolved(format!(
                "the project {project} has no image {pattern} for `{wanted}` on GKE {}: choose another version, or an id",
                if is_latest { gke.node_version(false) } else { &gke.version }
            )));
        }
        Ok(images)
    }

    async fn listing(&self, search: &Search<'_>) -> Found<Arc<[Listed]>> {
        let pattern = search.pattern();
        let mut recent = self.listings.0.lock().await;
        recent.retain(|_, (at, _)| at.elapsed() < LISTING_TRUSTED);
        if let Some((_, listed)) = recent.get(&pattern) {
            return Ok(listed.clone());
        }
        let list = |token| {
            let list = self.clients.images.list().set_project(search.project());
            list.set_filter(format!("name eq {pattern}")).set_or_clear_page_token(token).send()
        };
        let found = pages("compute.images.list", list, |page| (page.items, page.next_page_token)).await?;
        let listed: Arc<[_]> = found.iter().filter_map(bootable).collect();
        recent.insert(pattern, (Instant::now(), listed.clone()));
        Ok(listed)
    }

    pub async fn image(&self, id: &str) -> Found<Image> {
        let images = &self.clients.images;
        let (project, found) = match parts(id)[..] {
            ["projects", project, "global", "images", "family", family] => {
                let get = || images.get_from_family().set_project(project).set_family(family).send();
                (project, ask("compute.images.getFromFamily", get).await?)
            }
            ["projects", project, "global", "images", name] => {
                (project, ask("compute.images.get", || images.get().set_project(project).set_image(name).send()).await?)
            }
            _ => return Err(unresolved(format!("write {id} as projects/PROJECT/global/images/NAME"))),
        };
        let unfit = || unresolved(format!("{id} is obsolete or not READY: choose another image"));
        let Listed { name, .. } = bootable(&found).ok_or_else(unfit)?;
        let arm = found.architecture == Some(Architecture::Arm64);
        Ok(Image { source: format!("projects/{project}/global/images/{name}"), arm, gpu: None })
    }
}

fn bootable(image: &google_cloud_compute_v1::model::Image) -> Option<Listed> {
    let state = image.deprecated.as_ref().and_then(|status| status.state.as_ref());
    let is_ready = image.status.as_ref().is_none_or(|status| *status == Status::Ready);
    (is_ready && !matches!(state, Some(State::Obsolete | State::Deleted))).then_some(Listed {
        name: image.name.clone()?,
        created: image.creation_timestamp.as_ref().and_then(|time| time.parse().ok()),
        deprecated: state == Some(&State::Deprecated),
    })
}

pub(super) fn unresolved(why: String) -> Failure {
    Failure::lasting(UNRESOLVED, why)
}

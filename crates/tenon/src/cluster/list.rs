//! One kind's objects, with failures put in a user's words.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{bail, ensure};
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;
use tenon_api::slim::Guarded;
use tenon_controller::collection::{ANY_VERSION, Collection};

use super::Cluster;
use super::progress::Progress;
use crate::output::counted;

pub(super) const PATIENCE: Duration = Duration::from_secs(60);
const MOST_NOTES: usize = 5;

/// Which objects, and from where.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub namespace: Option<&'a str>,
    pub fields: Option<&'a str>,
    pub labels: Option<&'a str>,
    /// The server's cache will do, which is faster and may lag.
    pub cached: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listed {
    Whole,
    Forbidden,
    /// The server has no such kind.
    Unknown,
}

impl Cluster {
    /// An object that cannot be decoded is left out, with a note.
    pub(super) fn list<K: Resource<DynamicType = ()> + Clone + DeserializeOwned>(
        &self,
        Scope { namespace, fields, labels, cached }: Scope,
        notes: &mut Vec<String>,
        mut take: impl FnMut(K) -> anyhow::Result<()>,
    ) -> anyhow::Result<Listed> {
        let (path, plural, server) = (K::url_path(&(), namespace), K::plural(&()), &self.server);
        let collection = Collection { client: &self.client, path, fields, labels, patience: PATIENCE };
        let (mut progress, mut malformed) = (Progress::start(&plural), 0);
        let mut seen = HashSet::new();
        let mut take_once = |object: Guarded<K>| {
            if cached && !seen.insert((object.namespace(), object.name_any())) {
                return Ok(());
            }
            progress.advance();
            object.0.map(&mut take).unwrap_or_else(|invalid| {
                malformed += 1;
                if malformed <= MOST_NOTES {
                    let parts = [invalid.metadata.namespace, invalid.metadata.name];
                    let (kind, name) = (K::kind(&()), Vec::from_iter(parts.into_iter().flatten()).join("/"));
                    notes.push(format!("{kind} {name} is left out, as it cannot be read: {}.", invalid.error));
                }
                Ok(())
            })
        };
        let mut outcome = self.runtime.block_on(collection.list(cached.then_some(ANY_VERSION), &mut take_once));
        // The server cuts off a reply that takes over a minute, as the cache's one page may on a slow link.
        let is_cut_off = |error: &anyhow::Error| {
            matches!(error.downcast_ref(), Some(kube::Error::ReadEvents(_) | kube::Error::SerdeError(_)))
        };
        if cached && outcome.as_ref().is_err_and(is_cut_off) {
            outcome = self.runtime.block_on(collection.list(None, take_once));
        }
        if let Err(error) = outcome {
            let Some(kube::Error::Api(status)) = error.downcast_ref() else {
                ensure!(!error.is::<kube::Error>(), "could not read the cluster at {server}: {}", error.root_cause());
                return Err(error);
            };
            return match status.code {
                403 if progress.count == 0 => Ok(Listed::Forbidden),
                404 if progress.count == 0 => Ok(Listed::Unknown),
                401 => bail!("{server} did not accept your credentials: log in again"),
                code => bail!("{server} refused to list {plural} ({code}): {}", status.message),
            };
        }
        if malformed > MOST_NOTES {
            notes.push(format!("The same goes for {}.", counted(malformed - MOST_NOTES, "more object")));
        }
        Ok(Listed::Whole)
    }
}

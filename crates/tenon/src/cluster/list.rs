//! One kind's objects, a page at a time.

use std::fmt::Debug;
use std::time::Duration;

use anyhow::{anyhow, bail};
use kube::api::ListParams;
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use tenon_api::slim::Guarded;

use super::Cluster;
use super::progress::Progress;
use crate::output::counted;

const PAGE: u32 = 1000;
pub(super) const PAGE_TIMEOUT: Duration = Duration::from_secs(60);
const MOST_NOTES: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listed {
    Whole,
    Forbidden,
    /// The server has no such kind.
    Unknown,
}

impl Cluster {
    /// An object that cannot be decoded is left out, with a note.
    pub(super) fn list<K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned>(
        &self,
        api: &Api<Guarded<K>>,
        params: ListParams,
        notes: &mut Vec<String>,
        mut take: impl FnMut(K) -> anyhow::Result<()>,
    ) -> anyhow::Result<Listed> {
        let (mut params, plural, server) = (params.limit(PAGE), K::plural(&()), &self.server);
        let (mut progress, mut malformed) = (Progress::start(&plural), 0);
        loop {
            let first = params.continue_token.is_none();
            let reply = self.runtime.block_on(async { tokio::time::timeout(PAGE_TIMEOUT, api.list(&params)).await });
            let page = match reply.map_err(|_| anyhow!("{server} did not list {plural} within a minute"))? {
                Ok(page) => page,
                Err(kube::Error::Api(status)) => match status.code {
                    403 if first => return Ok(Listed::Forbidden),
                    404 if first => return Ok(Listed::Unknown),
                    401 => bail!("{server} did not accept your credentials: log in again"),
                    code => bail!("{server} refused to list {plural} ({code}): {}", status.message),
                },
                Err(error) => {
                    let error = anyhow::Error::from(error);
                    bail!("could not read the cluster at {server}: {}", error.root_cause());
                }
            };
            progress.advance(page.items.len());
            for Guarded(object) in page.items {
                match object {
                    Ok(object) => take(object)?,
                    Err(invalid) => {
                        malformed += 1;
                        if malformed <= MOST_NOTES {
                            let parts = [invalid.metadata.namespace, invalid.metadata.name];
                            let (kind, name) = (K::kind(&()), Vec::from_iter(parts.into_iter().flatten()).join("/"));
                            notes.push(format!("{kind} {name} is left out, as it cannot be read: {}.", invalid.error));
                        }
                    }
                }
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                break;
            }
        }
        if malformed > MOST_NOTES {
            notes.push(format!("The same goes for {}.", counted(malformed - MOST_NOTES, "more object")));
        }
        Ok(Listed::Whole)
    }
}

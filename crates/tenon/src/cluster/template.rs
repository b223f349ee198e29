//! The one object that a CapacityBuffer names.

use anyhow::{Context, anyhow};
use kube::api::GetParams;
use kube::core::Request;
use tenon_api::buffer::{BufferTemplate, Reading, TemplateRef};

use super::Cluster;
use super::list::PATIENCE;

impl Cluster {
    pub(super) fn template(&self, target: &TemplateRef) -> anyhow::Result<BufferTemplate> {
        let (path, server) = (target.path(), &self.server);
        let (collection, name) = path.rsplit_once('/').unwrap_or_default();
        let request = Request::new(collection).get(name, &GetParams::default())?;
        let reply =
            self.runtime.block_on(async { tokio::time::timeout(PATIENCE, self.client.request_text(request)).await });
        let reading = match reply.map_err(|_| anyhow!("{server} did not send {target} within a minute"))? {
            Ok(object) => Reading::of(&object),
            Err(kube::Error::Api(status)) => Reading::of_refusal(status.code, &status.message)
                .with_context(|| format!("{server} refused to send {target} ({}): {}", status.code, status.message))?,
            Err(error) => return Err(error).with_context(|| format!("could not read {target} at {server}")),
        };
        Ok(target.with(reading))
    }
}

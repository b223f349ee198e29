//! The GKE node pools whose bootstrap data is borrowed.

use std::sync::Arc;

use google_cloud_compute_v1::model::{InstanceProperties, NetworkInterface};
use google_cloud_container_v1::model::NodePool;
use google_cloud_container_v1::model::node_pool::Status;
use tenon_cloud::{Failure, Found};

use super::link::parts;
use super::lookup::ask;
use super::{Gke, Lookup};
use crate::bootstrap::{self, Template};

const ARCHITECTURES: usize = 2;

/// A pool, and what its instance template gives.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Lender {
    pub name: String,
    /// Such as 1.34.1-gke.123.
    pub version: String,
    pub template: Template,
    /// The template's.
    pub hash: String,
    pub can_ip_forward: Option<bool>,
    /// The first.
    pub interface: NetworkInterface,
}

impl Lender {
    pub fn new(pool: &NodePool, properties: InstanceProperties) -> Result<Self, bootstrap::Error> {
        let items = properties.metadata.unwrap_or_default().items;
        let template = Template::new(items.into_iter().filter_map(|item| item.key.zip(item.value)).collect())?;
        Ok(Self {
            name: pool.name.clone(),
            version: pool.version.clone(),
            hash: template.hash(),
            template,
            can_ip_forward: properties.can_ip_forward,
            interface: properties.network_interfaces.into_iter().next().unwrap_or_default(),
        })
    }
}

impl Lookup {
    /// Takes the template of the best pool of each architecture.
    pub(super) async fn with_templates(&self, mut gke: Gke, pools: &[NodePool]) -> Found<Gke> {
        let named = self.settings.template_pool.as_deref();
        let mut fault = None;
        gke.unusable_pools = pools.iter().filter(|pool| !can_lend(pool)).map(|pool| pool.name.clone()).collect();
        for pool in ranked(pools, named)? {
            match self.lender(pool).await {
                Ok(lender) => {
                    if gke.lenders.is_empty() {
                        let account = pool.config.as_ref().map(|config| config.service_account.clone());
                        gke.service_account = account.filter(|account| !matches!(&**account, "" | "default"));
                    }
                    gke.lenders.entry(lender.template.arch().into()).or_insert_with(|| Arc::new(lender));
                }
                Err(failure) if failure.is_transient() || named == Some(&pool.name) => return Err(failure),
                Err(failure) => {
                    tracing::warn!(pool = pool.name, %failure, "a node pool's template cannot be borrowed");
                    gke.unusable_pools.insert(pool.name.clone());
                    fault.get_or_insert(failure);
                }
            }
            if gke.lenders.len() == ARCHITECTURES {
                break;
            }
        }
        fault.filter(|_| gke.lenders.is_empty()).map_or(Ok(gke), Err)
    }

    /// By way of the pool's group: a search of templates would find stale ones too.
    async fn lender(&self, pool: &NodePool) -> Found<Lender> {
        let unusable = |why: &str| no_template(format!("the node pool {} {why}", pool.name));
        let url = pool.instance_group_urls.first().map_or("", String::as_str);
        let ["projects", project, "zones", zone, _, name] = parts(url)[..] else {
            return Err(unusable("has no instance group"));
        };
        let get = || self.clients.groups.get().set_project(project).set_zone(zone).set_instance_group_manager(name);
        let group = ask("compute.instanceGroupManagers.get", || get().send()).await?;
        let versioned = || group.versions.iter().find_map(|version| version.instance_template.as_deref());
        let call = "compute.instanceTemplates.get";
        let template = match parts(group.instance_template.as_deref().or_else(versioned).unwrap_or_default())[..] {
            ["projects", project, "global", "instanceTemplates", name] => {
                let get = || self.clients.global_templates.get().set_project(project);
                ask(call, || get().set_instance_template(name).send()).await?
            }
            ["projects", project, "regions", region, "instanceTemplates", name] => {
                let get = || self.clients.regional_templates.get().set_project(project).set_region(region);
                ask(call, || get().set_instance_template(name).send()).await?
            }
            _ => return Err(unusable("has no instance template")),
        };
        Lender::new(pool, template.properties.unwrap_or_default())
            .map_err(|error| unusable(&format!("has a template that cannot be used: {error}")))
    }
}

/// Those that could lend a template, best first. There is at least one.
///
/// Nothing that passes, such as a resize, counts in the order: a change of pool can drift every node.
fn ranked<'a>(pools: &'a [NodePool], named: Option<&str>) -> Found<Vec<&'a NodePool>> {
    let mut usable: Vec<_> = pools.iter().filter(|pool| can_lend(pool)).collect();
    usable.sort_by_key(|pool| {
        let has_gpus = pool.config.as_ref().is_some_and(|config| !config.accelerators.is_empty());
        (named != Some(&pool.name), has_gpus, pool.name != "default-pool", pool.name.clone())
    });
    let kind = "running Linux node pool without GKE Sandbox";
    match (usable.first(), named) {
        (first, Some(name)) if first.is_none_or(|pool| pool.name != name) => {
            Err(no_template(format!("the cluster has no {kind} named {name}: check DEFAULT_NODEPOOL_TEMPLATE_NAME")))
        }
        (None, _) => Err(no_template(format!("the cluster has no {kind}: add one, which may have no nodes"))),
        _ => Ok(usable),
    }
}

/// A pool that is being resized or upgraded still has a template that works.
fn can_lend(pool: &NodePool) -> bool {
    let is_special = pool.config.as_ref().is_some_and(|config| {
        config.sandbox_config.is_some() || config.image_type.to_uppercase().starts_with("WINDOWS")
    });
    matches!(pool.status, Status::Running | Status::RunningWithError | Status::Reconciling) && !is_special
}

fn no_template(why: String) -> Failure {
    Failure::lasting("NodePoolTemplateNotFound", why)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_named_pool_comes_first_and_then_the_plainest() {
        let pools: Vec<NodePool> = serde_json::from_value(json!([
            {"name": "a-gpu", "status": "RUNNING", "config": {"accelerators": [{"acceleratorType": "nvidia-l4"}]}},
            {"name": "a-windows", "status": "RUNNING", "config": {"imageType": "WINDOWS_LTSC_CONTAINERD"}},
            {"name": "a-sandbox", "status": "RUNNING", "config": {"sandboxConfig": {"type": "GVISOR"}}},
            {"name": "a-stopping", "status": "STOPPING"},
            {"name": "a-upgrading", "status": "RECONCILING"},
            {"name": "b", "status": "RUNNING_WITH_ERROR"},
            {"name": "default-pool", "status": "RUNNING"},
        ]))
        .unwrap();
        let names = |named| ranked(&pools, named).map(|all| all.iter().map(|pool| &*pool.name).collect::<Vec<_>>());
        assert_eq!(names(None).unwrap(), ["default-pool", "a-upgrading", "b", "a-gpu"]);
        assert_eq!(names(Some("a-gpu")).unwrap()[0], "a-gpu");
        assert!(names(Some("a-stopping")).unwrap_err().to_string().contains("named a-stopping"));
        assert!(ranked(&pools[1..4], None).is_err());
    }
}

//! The GKE node pools whose bootstrap data is borrowed.

use std::sync::Arc;

use google_cloud_container_v1::model::NodePool;
use google_cloud_container_v1::model::node_pool::Status;
use tenon_cloud::{Failure, Found};

use super::link::parts;
use super::lookup::ask;
use super::{Gke, Lookup};
use crate::bootstrap::Template;

const ARCHITECTURES: usize = 2;

impl Lookup {
    /// Takes the template of the best pool of each architecture.
    pub(super) async fn with_templates(&self, mut gke: Gke, pools: &[NodePool]) -> Found<Gke> {
        let named = self.settings.template_pool.as_deref();
        let mut fault = None;
        for pool in ranked(pools, named)? {
            match self.template(pool).await {
                Ok(template) => {
                    if gke.templates.is_empty() {
                        let account = pool.config.as_ref().map(|config| config.service_account.clone());
                        gke.service_account = account.filter(|account| !matches!(&**account, "" | "default"));
                    }
                    gke.templates.entry(template.arch().into()).or_insert_with(|| Arc::new(template));
                }
                Err(failure) if failure.is_transient() || named == Some(&pool.name) => return Err(failure),
                Err(failure) => {
                    tracing::warn!(pool = pool.name, %failure, "a node pool's template cannot be borrowed");
                    fault.get_or_insert(failure);
                }
            }
            if gke.templates.len() == ARCHITECTURES {
                break;
            }
        }
        fault.filter(|_| gke.templates.is_empty()).map_or(Ok(gke), Err)
    }

    /// By way of the pool's group: a search of templates would find stale ones too.
    async fn template(&self, pool: &NodePool) -> Found<Template> {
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
        let items = template.properties.and_then(|properties| properties.metadata).unwrap_or_default().items;
        let metadata = items.into_iter().filter_map(|item| item.key.zip(item.value)).collect();
        Template::new(metadata).map_err(|error| unusable(&format!("has a template that cannot be used: {error}")))
    }
}

/// Those that could lend a template, best first. There is at least one.
fn ranked<'a>(pools: &'a [NodePool], named: Option<&str>) -> Found<Vec<&'a NodePool>> {
    let mut usable: Vec<_> = pools.iter().filter(|pool| can_lend(pool)).collect();
    usable.sort_by_key(|pool| {
        let has_gpus = pool.config.as_ref().is_some_and(|config| !config.accelerators.is_empty());
        let is_changing = pool.status == Status::Reconciling;
        (named != Some(&pool.name), has_gpus, is_changing, pool.name != "default-pool", pool.name.clone())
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
        assert_eq!(names(None).unwrap(), ["default-pool", "b", "a-upgrading", "a-gpu"]);
        assert_eq!(names(Some("a-gpu")).unwrap()[0], "a-gpu");
        assert!(names(Some("a-stopping")).unwrap_err().to_string().contains("named a-stopping"));
        assert!(ranked(&pools[1..4], None).is_err());
    }
}

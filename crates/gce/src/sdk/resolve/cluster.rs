//! The region's zones, and what GKE says of the cluster.

use std::sync::Arc;

use google_cloud_container_v1::model::Cluster;
use google_cloud_container_v1::model::node_creation_config::Mode;
use tenon_cloud::{Failure, Found, update};

use super::link::relative;
use super::lookup::ask;
use super::{Gke, Lookup, Project, last_part, pages};
use crate::Joining;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Facts {
    /// Why no class can be Ready, if that is so.
    pub project: Found<Arc<Project>>,
    /// The last that was known, for what has been launched already.
    pub known: Option<Arc<Project>>,
}

impl Default for Facts {
    fn default() -> Self {
        Self { project: Err(Failure::Transient("the cluster has not been described yet".into())), known: None }
    }
}

impl Facts {
    /// False if it should be done again soon.
    pub async fn refresh(&mut self, lookup: &Lookup) -> bool {
        let new = match lookup.zones().await {
            Ok(zones) => {
                self.known.get_or_insert_with(|| Arc::new(Project { zones: zones.clone(), ..Project::default() }));
                lookup.project(zones).await.map(Arc::new)
            }
            Err(failure) => Err(failure),
        };
        if let Ok(project) = &new {
            self.known = Some(project.clone());
        }
        update(&mut self.project, new) && self.project.is_ok()
    }
}

impl Lookup {
    pub async fn zones(&self) -> Found<Vec<String>> {
        let (project, region) = (&self.settings.project, self.settings.region());
        let list = |token| self.clients.zones.list().set_project(project).set_or_clear_page_token(token).send();
        let all = pages("compute.zones.list", list, |page| (page.items, page.next_page_token)).await?;
        let here = all.into_iter().filter(|zone| zone.region.as_deref().map(last_part) == Some(region));
        let mut zones: Vec<_> = here.filter_map(|zone| zone.name).collect();
        zones.sort();
        let location = &self.settings.cluster_location;
        if zones.is_empty() || location != region && !zones.contains(location) {
            let why = format!("the project {project} has no region or zone {location}: check CLUSTER_LOCATION");
            return Err(Failure::lasting("LocationNotFound", why));
        }
        Ok(zones)
    }

    /// A cluster that is in one zone keeps to it.
    pub fn without_gke(&self, zones: Vec<String>) -> Project {
        let location = &self.settings.cluster_location;
        let node_zones = if zones.contains(location) { vec![location.clone()] } else { zones.clone() };
        Project { zones, node_zones, gke: None }
    }

    async fn project(&self, zones: Vec<String>) -> Found<Project> {
        let settings = &self.settings;
        if settings.joining == Joining::SelfManaged {
            return Ok(self.without_gke(zones));
        }
        let (project, location) = (&settings.project, settings.gke_location());
        let name = format!("projects/{project}/locations/{location}/clusters/{}", settings.cluster_name);
        let cluster = ask("container.clusters.get", || self.clients.clusters.get_cluster().set_name(&name).send());
        let cluster = cluster.await?;
        if cluster.autopilot.as_ref().is_some_and(|autopilot| autopilot.enabled) {
            let why = format!("{name} is an Autopilot cluster, which takes no nodes but its own: use a Standard one");
            return Err(Failure::lasting("ClusterNotSupported", why));
        }
        let node_zones: Vec<_> = zones.iter().filter(|zone| cluster.locations.contains(zone)).cloned().collect();
        if node_zones.is_empty() {
            let why = format!("{name} has no node location in {}: check CLUSTER_LOCATION", settings.region());
            return Err(Failure::lasting("LocationNotFound", why));
        }
        let gke = self.with_templates(read(&cluster), &cluster.node_pools).await?;
        Ok(Project { zones, node_zones, gke: Some(gke) })
    }
}

fn read(cluster: &Cluster) -> Gke {
    let network = cluster.network_config.clone().unwrap_or_default();
    #[expect(deprecated, reason = "older clusters have only this field")]
    let was_private = cluster.private_cluster_config.as_ref().is_some_and(|config| config.enable_private_nodes);
    let pod_range = cluster.ip_allocation_policy.as_ref().map(|policy| policy.cluster_secondary_range_name.clone());
    let creation = cluster.node_creation_config.as_ref();
    let channel = cluster.release_channel.as_ref().and_then(|release| release.channel.name());
    Gke {
        channel: channel.filter(|name| *name != "UNSPECIFIED").map(str::to_lowercase),
        id: cluster.id.clone(),
        version: cluster.current_master_version.clone(),
        network: relative(&network.network).into(),
        subnetwork: relative(&network.subnetwork).into(),
        pod_range: pod_range.filter(|name| !name.is_empty()),
        private_nodes: network.default_enable_private_nodes == Some(true) || was_private,
        shielded_nodes: cluster.shielded_nodes.as_ref().is_some_and(|shielded| shielded.enabled),
        creates_nodes: creation.is_some_and(|config| config.node_creation_mode == Mode::ViaControlPlane),
        ..Gke::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn either_field_makes_nodes_private_and_a_cluster_with_routes_has_no_pod_range() {
        let gke = |cluster| read(&serde_json::from_value(cluster).unwrap());
        assert!(gke(json!({"privateClusterConfig": {"enablePrivateNodes": true}})).private_nodes);
        assert!(gke(json!({"networkConfig": {"defaultEnablePrivateNodes": true}})).private_nodes);
        assert_eq!(gke(json!({"ipAllocationPolicy": {"useRoutes": true}})), Gke::default());
        assert!(gke(json!({"nodeCreationConfig": {"nodeCreationMode": "VIA_CONTROL_PLANE"}})).creates_nodes);
    }

    #[test]
    fn nodes_have_their_pools_version() {
        let gke = Gke { version: "1.35.0-gke.1".into(), ..crate::sdk::request::tests::gke("pool", "") };
        assert_eq!([false, true].map(|arm| gke.node_version(arm)), ["1.34.1-gke.1"; 2]);
    }
}

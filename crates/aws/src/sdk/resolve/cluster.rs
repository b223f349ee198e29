//! What a node must be told of its cluster.

use base64::Engine;
use k8s_openapi::api::core::v1::Service;
use kube::Api;
use tenon_cloud::{Failure, Found, update};

use super::{Account, failed};
use crate::user_data::Cluster;

const OWN_AUTHORITY: &str = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Facts {
    /// Of Kubernetes, such as 1.34.
    pub version: Found<String>,
    dns_ip: Found<Option<String>>,
    /// What EKS says. The settings can stand in for all but the service range.
    described: Found<Cluster>,
}

impl Default for Facts {
    fn default() -> Self {
        let unread = Failure::Transient("the cluster has not been described yet".into());
        Self { version: Err(unread.clone()), dns_ip: Err(unread.clone()), described: Err(unread) }
    }
}

impl Facts {
    /// False if it should be done again soon.
    pub async fn refresh(&mut self, account: &Account, kube: &kube::Client) -> bool {
        let (version, dns_ip, described) = tokio::join!(version(kube), dns_ip(kube), describe(account));
        let answered = update(&mut self.version, version) & update(&mut self.dns_ip, dns_ip);
        answered & update(&mut self.described, described) && self.described.is_ok()
    }

    pub fn cluster(&self, settings: &crate::Settings, needs_service_range: bool) -> Found<Cluster> {
        let described = self.described.as_ref().map_err(Failure::clone);
        let service_cidr = described.as_ref().map(|cluster| cluster.service_cidr.clone()).unwrap_or_default();
        if needs_service_range && service_cidr.is_empty() {
            let unsaid = || Failure::lasting("", "EKS gives no service range for the cluster, and AL2023 needs it");
            return Err(described.err().unwrap_or_else(unsaid).because("ClusterCIDRResolutionFailed"));
        }
        let endpoint = match &settings.cluster_endpoint {
            Some(endpoint) => endpoint.clone(),
            None => described.clone()?.endpoint.clone(),
        };
        let certificate_authority = match (&settings.cluster_ca_bundle, described) {
            (Some(bundle), _) => bundle.clone(),
            (None, Ok(cluster)) => cluster.certificate_authority.clone(),
            (None, Err(failure)) => {
                base64::engine::general_purpose::STANDARD.encode(std::fs::read(OWN_AUTHORITY).map_err(|_| failure)?)
            }
        };
        let (name, dns_ip) = (settings.cluster_name.clone(), self.dns_ip.clone()?);
        Ok(Cluster { name, endpoint, certificate_authority, service_cidr, dns_ip })
    }
}

async fn version(kube: &kube::Client) -> Found<String> {
    let unread = |why: String| Failure::Transient(format!("could not read the version of Kubernetes: {why}"));
    let version = kube.apiserver_version().await.map_err(|error| unread(error.to_string()))?;
    // EKS says "34+".
    Ok(format!("{}.{}", version.major, version.minor.trim_end_matches('+')))
}

/// Without it, a node works the address out for itself.
async fn dns_ip(kube: &kube::Client) -> Found<Option<String>> {
    match Api::<Service>::namespaced(kube.clone(), "kube-system").get_opt("kube-dns").await {
        Ok(service) => Ok(service.and_then(|service| service.spec?.cluster_ip).filter(|ip| ip != "None")),
        Err(kube::Error::Api(status)) if status.code == 403 => {
            tracing::warn!("may not read the Service kube-system/kube-dns, so nodes will guess its address");
            Ok(None)
        }
        Err(error) => Err(Failure::Transient(format!("could not read the Service kube-system/kube-dns: {error}"))),
    }
}

async fn describe(account: &Account) -> Found<Cluster> {
    let name = &account.settings.cluster_name;
    let answer = account.eks.describe_cluster().name(name).send().await;
    let answer = answer.map_err(failed(&format!("eks:DescribeCluster of {name}")))?;
    let read = |cluster: aws_sdk_eks::types::Cluster| {
        let network = cluster.kubernetes_network_config;
        let range = network.and_then(|network| network.service_ipv6_cidr.or(network.service_ipv4_cidr));
        Some(Cluster {
            name: name.clone(),
            endpoint: cluster.endpoint?,
            certificate_authority: cluster.certificate_authority?.data?,
            service_cidr: range.unwrap_or_default(),
            dns_ip: None,
        })
    };
    answer.cluster.and_then(read).ok_or_else(|| Failure::Transient(format!("the cluster {name} has no endpoint yet")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Settings;

    #[test]
    fn settings_stand_in_for_eks_except_for_the_service_range() {
        let described = Err(Failure::lasting("Unauthorized", "denied"));
        let facts = Facts { version: Ok("1.34".into()), dns_ip: Ok(None), described };
        let (cluster_endpoint, cluster_ca_bundle) = (Some("https://api".into()), Some("Q0E=".into()));
        let settings = Settings { cluster_endpoint, cluster_ca_bundle, ..Settings::default() };
        assert_eq!(facts.cluster(&settings, false).unwrap().endpoint, "https://api");
        assert_eq!(facts.cluster(&settings, true), Err(Failure::lasting("ClusterCIDRResolutionFailed", "denied")));
        assert_eq!(facts.cluster(&Settings::default(), false), Err(Failure::lasting("Unauthorized", "denied")));
    }
}

//! What a new instance is told at boot: how to join the cluster, and with which labels, taints and kubelet settings.

mod bottlerocket;
mod nodeadm;
mod windows;

use tenon_api::keys;
use tenon_model::{Effect, Labels, Taint};

use crate::class::{Ec2NodeClassSpec, Family, Kubelet};

/// EC2's limit, before base64.
pub const MOST_BYTES: usize = 16_384;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cluster {
    pub name: String,
    pub endpoint: String,
    /// In base64.
    pub certificate_authority: String,
    pub service_cidr: String,
    pub dns_ip: Option<String>,
}

pub struct Bootstrap<'a> {
    pub spec: &'a Ec2NodeClassSpec,
    pub cluster: &'a Cluster,
    pub labels: &'a Labels,
    /// Startup taints too. The node gets no others, since registration is told to leave its taints alone.
    pub taints: &'a [Taint],
    pub max_pods: Option<i64>,
}

/// No message quotes the user data, which may hold secrets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UserDataError {
    #[error(
        "spec.userData: with the generated part it is {0} bytes, and EC2 takes {MOST_BYTES}: shorten it, or have it \
         download the rest"
    )]
    TooLarge(usize),
    #[error("spec.userData: it begins as MIME but has no readable parts: check its headers and boundary lines")]
    Mime,
    #[error("spec.userData: Bottlerocket takes TOML, and line {line} is not: {problem}")]
    Toml { line: usize, problem: String },
    #[error("spec.userData: {0} must be a table")]
    NotATable(String),
    #[error("spec.amiFamily: AL2 has no images for supported versions of Kubernetes: use AL2023")]
    Al2,
}

/// What every family's bootstrap is given.
struct Node<'a> {
    cluster: &'a Cluster,
    kubelet: Kubelet,
    labels: Labels,
    taints: Vec<Taint>,
}

pub fn render(bootstrap: &Bootstrap) -> Result<String, UserDataError> {
    let (spec, node) = (bootstrap.spec, Node::of(bootstrap));
    let as_written = spec.user_data.as_deref().unwrap_or_default();
    // A shell takes a carriage return as part of the line.
    let own = as_written.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let text = match spec.family() {
        Family::Al2023 => nodeadm::render(&node, &own, spec.raid0())?,
        Family::Bottlerocket => bottlerocket::render(&node, &own, spec)?,
        Family::Windows2019 | Family::Windows2022 | Family::Windows2025 => windows::render(&node, &own),
        Family::Custom => as_written.to_owned(),
        Family::Al2 => return Err(UserDataError::Al2),
    };
    if text.len() > MOST_BYTES { Err(UserDataError::TooLarge(text.len())) } else { Ok(text) }
}

impl<'a> Node<'a> {
    fn of(bootstrap: &Bootstrap<'a>) -> Self {
        let mut kubelet = bootstrap.spec.kubelet.clone();
        kubelet.max_pods = bootstrap.max_pods.and_then(|pods| pods.try_into().ok()).or(kubelet.max_pods);
        if kubelet.cluster_dns.is_empty() {
            kubelet.cluster_dns.extend(bootstrap.cluster.dns_ip.clone());
        }
        let mut labels = bootstrap.labels.clone();
        labels.retain(|key, _| kubelet_may_set(key));
        labels.insert(keys::DO_NOT_SYNC_TAINTS_LABEL.into(), "true".into());
        let mut taints = bootstrap.taints.to_vec();
        taints.push(Taint { key: keys::UNREGISTERED_TAINT.into(), value: "".into(), effect: Effect::NoExecute });
        taints.sort();
        taints.dedup_by(|a, b| (&a.key, a.effect) == (&b.key, b.effect));
        Self { cluster: bootstrap.cluster, kubelet, labels, taints }
    }

    /// The value of the kubelet's `--node-labels`.
    fn label_list(&self) -> String {
        self.labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
    }
}

/// A kubelet refuses to start with most labels in Kubernetes' own domains. Registration adds those instead.
fn kubelet_may_set(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    let is_within = |own: &str| domain.strip_suffix(own).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    !is_within("kubernetes.io") && !is_within("k8s.io")
}

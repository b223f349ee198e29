//! What a new instance is told at boot: how to join the cluster, and with which labels, taints and kubelet settings.

mod bottlerocket;
mod nodeadm;
mod windows;

use tenon_cloud::{Registration, unix_text};
use tenon_model::{Labels, Taint};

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
    registration: Registration,
}

pub fn render(bootstrap: &Bootstrap) -> Result<String, UserDataError> {
    let (spec, node) = (bootstrap.spec, Node::of(bootstrap));
    let as_written = spec.user_data.as_deref().unwrap_or_default();
    let own = unix_text(as_written);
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
        Self {
            cluster: bootstrap.cluster,
            kubelet,
            registration: Registration::new(bootstrap.labels, bootstrap.taints),
        }
    }
}

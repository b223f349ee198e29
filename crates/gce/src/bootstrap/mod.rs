//! What a new VM is told at boot: how to join the cluster, and with which labels, taints and kubelet settings.

mod flags;
mod kube_env;
mod kubelet;
mod template;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use tenon_cloud::{Registration, unix_text};
use tenon_model::labels::{LabelError, check_key, check_value};
use tenon_model::{Labels, Taint};

pub use self::template::Template;
use crate::{GceNodeClassSpec, Platform, Shape};

const MOST_VALUE_BYTES: usize = 256 * 1024;
/// Compute Engine takes 512 KiB. The rest is for the keys that record the launch.
const MOST_BYTES: usize = 510 * 1024;

pub type Metadata = BTreeMap<String, String>;

pub struct Node<'a> {
    pub spec: &'a GceNodeClassSpec,
    pub shape: &'a Shape,
    pub platform: &'a Platform<'a>,
    pub zone: &'a str,
    pub spot: bool,
    pub provider_id: &'a str,
    /// The claim's, the type's and the offering's.
    pub labels: &'a Labels,
    /// Startup and Spot taints too.
    pub taints: &'a [Taint],
}

/// No message quotes metadata, which holds credentials.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(
        "the node pool's instance template has no readable {0}: name a Linux pool with --default-nodepool-template-name"
    )]
    Template(&'static str),
    #[error("no node pool has the architecture of {0}: add one to the cluster, even with no nodes")]
    Architecture(String),
    #[error("a label or taint of the NodeClaim: {0}")]
    Label(#[from] LabelError),
    #[error("spec.kubeletConfiguration: it cannot be written as YAML: check its values")]
    KubeletConfig,
    #[error(
        "the metadata key {key} would hold {bytes} bytes, and Compute Engine takes {MOST_VALUE_BYTES}: shorten \
         spec.startupScript or spec.metadata"
    )]
    ValueTooLarge { key: String, bytes: usize },
    #[error(
        "the VM's metadata would be {0} bytes, and there is room for {MOST_BYTES}: shorten spec.startupScript or \
         spec.metadata"
    )]
    TooLarge(usize),
}

/// With no template, for a self-managed cluster.
pub fn metadata(template: Option<&Template>, node: &Node) -> Result<Metadata, Error> {
    let mut registration = Registration::new(node.labels, node.taints);
    // A kubelet may set all of these, though some are in Kubernetes' own domains.
    for (key, value) in template.iter().flat_map(|template| template.labels()) {
        registration.labels.entry(key).or_insert(value);
    }
    check_syntax(&registration)?;
    let mut metadata = template.map(Template::inherited).unwrap_or_default();
    metadata.extend(node.spec.metadata.clone());
    metadata.extend(match template {
        Some(template) => template.rewritten(node, &registration)?,
        None => self_managed(node, &registration)?,
    });
    check_size(&metadata)?;
    Ok(metadata)
}

fn self_managed(node: &Node, registration: &Registration) -> Result<Metadata, Error> {
    let config = kubelet::merged(kubelet::defaults(), kubelet::settings(node));
    Ok(Metadata::from([
        ("startup-script".into(), unix_text(node.spec.startup_script.as_deref().unwrap_or_default())),
        ("tenon-node-labels".into(), registration.label_list()),
        ("tenon-node-taints".into(), registration.taint_list()),
        ("tenon-provider-id".into(), node.provider_id.into()),
        ("tenon-kubelet-config".into(), kubelet::yaml(&config)?),
    ]))
}

/// They pass through a shell and systemd, and no one quoting holds for both. Valid ones mean nothing to either.
fn check_syntax(Registration { labels, taints }: &Registration) -> Result<(), LabelError> {
    let mut pairs = labels.iter().chain(taints.iter().map(|taint| (&taint.key, &taint.value)));
    pairs.try_for_each(|(key, value)| check_key(key).and_then(|()| check_value(value)))
}

fn check_size(metadata: &Metadata) -> Result<(), Error> {
    if let Some((key, value)) = metadata.iter().find(|(_, value)| value.len() > MOST_VALUE_BYTES) {
        return Err(Error::ValueTooLarge { key: key.clone(), bytes: value.len() });
    }
    let bytes = metadata.iter().map(|(key, value)| key.len() + value.len()).sum();
    if bytes > MOST_BYTES { Err(Error::TooLarge(bytes)) } else { Ok(()) }
}

//! A GKE node pool's metadata, and its rewriting for a node that is not of that pool.

use std::fmt;

use tenon_cloud::Registration;
use tenon_model::Labels;

use super::flags::Flags;
use super::kube_env::KubeEnv;
use super::kubelet::{self, Config};
use super::{Error, Metadata, Node};
use crate::allocatable::max_pods;
use crate::class::ImageFamily;

const KUBE_ENV: &str = "kube-env";
const KUBE_LABELS: &str = "kube-labels";
const KUBELET_CONFIG: &str = "kubelet-config";
const KUBELET_ARGS: &str = "KUBELET_ARGS";
const AUTOSCALER_VARIABLES: &str = "AUTOSCALER_ENV_VARS";

/// GKE's DaemonSets select on these. One that the pool lacks would start a second kube-proxy, or the like.
const GATES: [&str; 6] = [
    "addon.gke.io/node-local-dns-ds-ready",
    "cloud.google.com/gke-netd-ready",
    "iam.gke.io/gke-metadata-server-enabled",
    "node.kubernetes.io/kube-proxy-ds-ready",
    "node.kubernetes.io/masq-agent-ds-ready",
    "projectcalico.org/ds-ready",
];
/// These describe the pool's own machines.
const POOL_ONLY: [&str; 7] = [
    "NODE_LABELS",
    "NODE_TAINTS",
    "NODE_LOCAL_SSDS_EXT",
    "NODE_LOCAL_SSDS_EPHEMERAL",
    "NODE_EPHEMERAL_STORAGE_LOCAL_SSD",
    "NODE_LOCAL_NVME_SSD_BLOCK_EXT",
    "SECONDARY_BOOT_DISKS",
];
/// A node must be replaced to take up a change to these: an upgrade, or a rotation of credentials or of the address.
const LASTING: [&str; 3] = ["SERVER_BINARY_TAR_URL", "CA_CERT", "KUBERNETES_MASTER_NAME"];
const COS_ONLY: [&str; 2] = ["ENABLE_NODE_BFQ_IO_SCHEDULER", "NODE_BFQ_IO_SCHEDULER_IO_WEIGHT"];

#[derive(Clone, PartialEq)]
pub struct Template {
    /// But for the two keys that are parsed.
    metadata: Metadata,
    kube_env: KubeEnv,
    flags: Flags,
    kubelet_config: Config,
    arch: &'static str,
    gates: Labels,
}

impl Template {
    pub fn new(mut metadata: Metadata) -> Result<Self, Error> {
        let kube_env = KubeEnv::parse(&metadata.remove(KUBE_ENV).ok_or(Error::Template(KUBE_ENV))?);
        let flags = Flags::parse(&kube_env.get(KUBELET_ARGS).ok_or(Error::Template("KUBELET_ARGS in kube-env"))?);
        let archive = kube_env.get("SERVER_BINARY_TAR_URL").unwrap_or_default();
        let arch = ["amd64", "arm64"].into_iter().find(|arch| archive.contains(&format!("linux-{arch}")));
        let is_windows = metadata.contains_key("windows-startup-script-ps1");
        let arch = arch.filter(|_| !is_windows).ok_or(Error::Template("Linux SERVER_BINARY_TAR_URL in kube-env"))?;
        // The parser's error would quote the text.
        let kubelet_config = metadata.remove(KUBELET_CONFIG).and_then(|text| serde_saphyr::from_str(&text).ok());
        let kubelet_config = kubelet_config.filter(|config: &Config| !config.is_empty());
        let kubelet_config = kubelet_config.ok_or(Error::Template(KUBELET_CONFIG))?;
        let lists = metadata.get(KUBE_LABELS).map(String::as_str).into_iter().chain(flags.values("node-labels"));
        let pairs = lists.flat_map(|list| list.split(',')).filter_map(|pair| pair.trim().split_once('='));
        let gates =
            pairs.filter(|(key, _)| GATES.contains(key)).map(|(key, value)| (key.into(), value.into())).collect();
        Ok(Self { metadata, kube_env, flags, kubelet_config, arch, gates })
    }

    /// `amd64` or `arm64`.
    pub fn arch(&self) -> &str {
        self.arch
    }

    /// Of the kubelet's release and the control plane's identity. No secret goes into it.
    pub fn hash(&self) -> String {
        tenon_cloud::class::hash(&LASTING.map(|name| self.kube_env.get(name)))
    }

    /// The only labels that nodes inherit from the pool.
    pub fn labels(&self) -> Labels {
        self.gates.clone()
    }

    /// What is passed on as it is.
    pub(super) fn inherited(&self) -> Metadata {
        self.metadata.clone()
    }

    pub(super) fn rewritten(&self, node: &Node, registration: &Registration) -> Result<Metadata, Error> {
        if node.shape.arm != (self.arch == "arm64") {
            return Err(Error::Architecture(node.shape.name.clone()));
        }
        let settings = kubelet::settings(node);
        let mut flags = self.flags.clone();
        kubelet::overriding_flags(&settings).for_each(|name| flags.remove(name));
        flags.set("max-pods", &max_pods(node.shape, node.spec).to_string());
        flags.set("node-labels", &registration.label_list());
        flags.set("register-with-taints", &registration.taint_list());
        Ok(Metadata::from([
            (KUBE_ENV.into(), self.kube_env_for(node, &flags, registration).text()),
            (KUBE_LABELS.into(), registration.label_list()),
            (KUBELET_CONFIG.into(), kubelet::yaml(&kubelet::merged(self.kubelet_config.clone(), settings))?),
        ]))
    }

    fn kube_env_for(&self, node: &Node, flags: &Flags, registration: &Registration) -> KubeEnv {
        let mut kube_env = self.kube_env.clone();
        POOL_ONLY.iter().for_each(|name| kube_env.remove(name));
        if node.spec.family() == ImageFamily::Ubuntu {
            COS_ONLY.iter().for_each(|name| kube_env.remove(name));
        }
        if let Some(variables) = kube_env.get(AUTOSCALER_VARIABLES) {
            // GKE's control plane keeps the taints named here on the Node, so neither the pool's nor passing ones fit.
            let is_kept = |variable: &&str| !matches!(variable.split('=').next(), Some("node_labels" | "node_taints"));
            let labels = format!("node_labels={}", registration.label_list());
            let variables: Vec<_> = variables.split(';').filter(is_kept).chain([&*labels]).collect();
            kube_env.set(AUTOSCALER_VARIABLES, &variables.join(";"));
        }
        kube_env.set(KUBELET_ARGS, &flags.text());
        kube_env.set("ZONE", node.zone);
        kube_env
    }
}

impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Template").field("arch", &self.arch).finish_non_exhaustive()
    }
}

//! What a machine is told at boot, whatever the cloud.

use tenon_api::{NodeClaim, keys};
use tenon_model::labels::is_in_domain;
use tenon_model::{Effect, Labels, Taint};

/// What a kubelet registers its Node with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registration {
    pub labels: Labels,
    pub taints: Vec<Taint>,
}

impl Registration {
    /// `taints` include the startup taints. The node gets no others, since Tenon is told to leave its taints alone.
    pub fn new(labels: &Labels, taints: &[Taint]) -> Self {
        let mut labels = labels.clone();
        labels.retain(|key, _| kubelet_may_set(key));
        labels.insert(keys::DO_NOT_SYNC_TAINTS_LABEL.into(), "true".into());
        let mut taints = taints.to_vec();
        taints.push(Taint { key: keys::UNREGISTERED_TAINT.into(), value: "".into(), effect: Effect::NoExecute });
        taints.sort();
        taints.dedup_by(|a, b| (&a.key, a.effect) == (&b.key, b.effect));
        Self { labels, taints }
    }

    /// The value of the kubelet's `--node-labels`.
    pub fn label_list(&self) -> String {
        self.labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
    }

    /// The value of the kubelet's `--register-with-taints`.
    pub fn taint_list(&self) -> String {
        self.taints.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
    }
}

/// The taints that a claim's node starts with.
pub fn first_taints(claim: &NodeClaim, is_spot: bool, spot_taints: &[Taint]) -> Vec<Taint> {
    let own = claim.spec.taints.iter().chain(&claim.spec.startup_taints).map(tenon_api::Taint::to_model);
    own.chain(spot_taints.iter().filter(|_| is_spot).cloned()).collect()
}

/// A kubelet refuses to start with most labels in Kubernetes' own domains. Tenon adds those once the Node is there.
fn kubelet_may_set(key: &str) -> bool {
    !is_in_domain(key, "kubernetes.io") && !is_in_domain(key, "k8s.io")
}

/// A user's script as a shell needs it, which takes a byte order mark or a carriage return as part of the line.
pub fn unix_text(as_written: &str) -> String {
    as_written.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

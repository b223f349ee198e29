//! What an image makes of its user data.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::region::{self, System};
use crate::fake::node_labels;
use crate::json::{fields, list, text};

/// The kubelet's settings.
#[derive(Default)]
pub(super) struct Boot {
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Value>,
    pub max_pods: Option<u64>,
}

impl Boot {
    pub fn read(system: System, user_data: &str) -> Result<Self> {
        match system {
            System::Al2023 => nodeadm(user_data),
            System::Bottlerocket => bottlerocket(user_data),
        }
    }
}

/// A later NodeConfig wins over an earlier one.
fn nodeadm(user_data: &str) -> Result<Boot> {
    let (mut boot, mut cluster) = (Boot::default(), Map::new());
    let mail = mailparse::parse_mail(user_data.as_bytes())?;
    for part in mail.parts().filter(|part| part.ctype.mimetype == "application/node.eks.aws") {
        let config: Value = serde_saphyr::from_slice(&part.get_body_raw()?)?;
        ensure!(config["apiVersion"] == "node.eks.aws/v1alpha1" && config["kind"] == "NodeConfig", "not a NodeConfig");
        cluster.extend(fields(&config["spec"]["cluster"]).map(|(key, value)| (key.clone(), value.clone())));
        let kubelet = &config["spec"]["kubelet"];
        boot.max_pods = kubelet["config"]["maxPods"].as_u64().or(boot.max_pods);
        if let Some(taints) = kubelet["config"]["registerWithTaints"].as_array() {
            boot.taints.clone_from(taints);
        }
        let labels = list(&kubelet["flags"]).iter().filter_map(|flag| text(flag).strip_prefix("--node-labels="));
        for pairs in labels {
            boot.labels.extend(node_labels(pairs.trim_matches('"'))?);
        }
    }
    let cluster = Value::Object(cluster);
    ensure!(cluster["cidr"] == region::SERVICE_CIDR, "the service CIDR is {}", cluster["cidr"]);
    check_cluster(["name", "apiServerEndpoint", "certificateAuthority"].map(|field| text(&cluster[field])))?;
    Ok(boot)
}

fn bottlerocket(user_data: &str) -> Result<Boot> {
    let document: Value = toml::from_str(user_data)?;
    let settings = &document["settings"]["kubernetes"];
    check_cluster(["cluster-name", "api-server", "cluster-certificate"].map(|field| text(&settings[field])))?;
    let mut taints = Vec::new();
    for (key, entries) in fields(&settings["node-taints"]) {
        for entry in list(entries) {
            let (value, effect) = text(entry).split_once(':').with_context(|| format!("{entry} has no effect"))?;
            taints.push(json!({"key": key, "value": value, "effect": effect}));
        }
    }
    let labels = fields(&settings["node-labels"]).map(|(key, value)| (key.clone(), text(value).into())).collect();
    Ok(Boot { labels, taints, max_pods: settings["max-pods"].as_u64() })
}

fn check_cluster([name, endpoint, certificate]: [&str; 3]) -> Result<()> {
    ensure!((name, endpoint) == (region::CLUSTER, region::ENDPOINT), "the cluster is {name:?} at {endpoint:?}");
    ensure!(!certificate.is_empty(), "the cluster has no certificate");
    Ok(())
}

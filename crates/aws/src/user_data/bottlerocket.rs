//! Bottlerocket: the user's TOML, with Tenon's settings written over it.

use std::collections::BTreeMap;

use toml::de::DeTable;
use toml::{Table, Value};

use super::{Node, UserDataError};
use crate::class::Ec2NodeClassSpec;

/// From this release on, binding ephemeral storage needs no list of folders.
const BINDS_ALL_SINCE: [u32; 2] = [1, 46];
const FOLDERS: [&str; 3] = ["/var/lib/containerd", "/var/lib/kubelet", "/var/log/pods"];

pub(super) fn render(node: &Node, own: &str, spec: &Ec2NodeClassSpec) -> Result<String, UserDataError> {
    let mut root = parse(own)?;
    table(&mut root, &["settings", "kubernetes"])?.extend(settings(node));
    let labels = node.registration.labels.iter().map(|(key, value)| (key.to_string(), Value::from(&**value)));
    table(&mut root, &["settings", "kubernetes", "node-labels"])?.extend(labels);
    if spec.raid0() {
        *table(&mut root, &["settings", "bootstrap-commands", "000-mount-instance-storage"])? =
            mount_instance_storage(spec);
    }
    Ok(root.to_string())
}

fn parse(own: &str) -> Result<Table, UserDataError> {
    let refuse = |error: &toml::de::Error, problem: &str| UserDataError::Toml {
        line: 1 + own.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count(),
        problem: problem.into(),
    };
    // Messages about syntax quote nothing, but those about a value quote it.
    DeTable::parse(own).map_err(|error| refuse(&error, error.message()))?;
    own.parse().map_err(|error| refuse(&error, "a value is out of range: put it in quotes"))
}

/// The table at `path`, which is made if it is absent.
fn table<'a>(root: &'a mut Table, path: &[&str]) -> Result<&'a mut Table, UserDataError> {
    path.iter().enumerate().try_fold(root, |parent, (depth, &key)| {
        let child = parent.entry(key).or_insert_with(|| Table::new().into());
        child.as_table_mut().ok_or_else(|| UserDataError::NotATable(path[..=depth].join(".")))
    })
}

fn settings(node: &Node) -> impl Iterator<Item = (String, Value)> {
    let (cluster, kubelet) = (node.cluster, &node.kubelet);
    let map = |entries: &BTreeMap<String, String>| (!entries.is_empty()).then(|| entries.clone().into());
    // Older releases take these only as text.
    let percent = |percent: Option<i32>| percent.map(|percent| percent.to_string().into());
    let mut taints: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for taint in &node.registration.taints {
        taints.entry(taint.key.to_string()).or_default().push(format!("{}:{}", taint.value, taint.effect));
    }
    let settings: [(&str, Option<Value>); 15] = [
        ("cluster-name", Some(cluster.name.clone().into())),
        ("api-server", Some(cluster.endpoint.clone().into())),
        ("cluster-certificate", Some(cluster.certificate_authority.clone().into())),
        ("node-taints", Some(taints.into())),
        ("max-pods", kubelet.max_pods.map(Value::from)),
        ("cluster-dns-ip", kubelet.cluster_dns.first().cloned().map(Value::from)),
        ("kube-reserved", map(&kubelet.kube_reserved)),
        ("system-reserved", map(&kubelet.system_reserved)),
        ("eviction-hard", map(&kubelet.eviction_hard)),
        ("eviction-soft", map(&kubelet.eviction_soft)),
        ("eviction-soft-grace-period", map(&kubelet.eviction_soft_grace_period)),
        ("eviction-max-pod-grace-period", kubelet.eviction_max_pod_grace_period.map(Value::from)),
        ("image-gc-high-threshold-percent", percent(kubelet.image_gc_high_threshold_percent)),
        ("image-gc-low-threshold-percent", percent(kubelet.image_gc_low_threshold_percent)),
        ("cpu-cfs-quota-enforced", kubelet.cpu_cfs_quota.map(Value::from)),
    ];
    settings.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)))
}

fn mount_instance_storage(spec: &Ec2NodeClassSpec) -> Table {
    let is_recent = |version: &str| {
        let numbers: Vec<u32> =
            version.trim_start_matches('v').split('.').map_while(|part| part.parse().ok()).collect();
        version == "latest" || numbers[..] >= BINDS_ALL_SINCE[..]
    };
    let mut bind = vec!["apiclient", "ephemeral-storage", "bind"];
    if !spec.alias().is_some_and(|alias| is_recent(alias.version)) {
        bind.extend(["--dirs"].into_iter().chain(FOLDERS));
    }
    let commands = vec![vec!["apiclient", "ephemeral-storage", "init"], bind];
    let entries = [("commands", commands.into()), ("essential", true.into()), ("mode", "always".into())];
    entries.into_iter().map(|(key, value): (&str, Value)| (key.to_owned(), value)).collect()
}

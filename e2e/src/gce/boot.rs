//! What a VM's kubelet makes of its metadata.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::gke::{NODE_TAG, POD_RANGE, SECRET};
use super::region::{CLUSTER, Type};
use super::{Vm, images};
use crate::fake::node_labels;
use crate::json::{list, text};
use crate::manifests::taint;

/// The kubelet's settings.
pub(super) struct Boot {
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Value>,
    /// A KubeletConfiguration.
    config: Value,
}

impl Boot {
    pub fn self_managed(vm: &Vm) -> Result<Self> {
        metadata(vm, "startup-script")?;
        ensure!(metadata(vm, "tenon-provider-id")? == vm.provider_id(), "it is told another's provider ID");
        let (labels, taints) = (metadata(vm, "tenon-node-labels")?, metadata(vm, "tenon-node-taints")?);
        Self::new(labels, taints, metadata(vm, "tenon-kubelet-config")?)
    }

    pub fn gke(vm: &Vm, kind: &Type) -> Result<Self> {
        let env: Value = serde_saphyr::from_str(metadata(vm, "kube-env")?).context("kube-env")?;
        check_bootstrap(vm, kind, &env)?;
        let flag = |name: &str| {
            let values = text(&env["KUBELET_ARGS"]).split_whitespace().filter_map(|flag| flag.strip_prefix(name));
            values.collect::<Vec<_>>().join(",")
        };
        ensure!(flag("--cloud-provider=") == "external" && flag("--registry-qps=") == "10", "a pool's flag is lost");
        let config = metadata(vm, "kubelet-config")?;
        let mut boot = Self::new(&flag("--node-labels="), &flag("--register-with-taints="), config)?;
        ensure!(boot.config["clusterDomain"] == "cluster.local", "the pool's kubelet-config is lost");
        ensure!(node_labels(metadata(vm, "kube-labels")?)? == boot.labels, "kube-labels is not --node-labels");
        if !flag("--max-pods=").is_empty() {
            boot.config["maxPods"] = flag("--max-pods=").parse::<u64>().context("--max-pods")?.into();
        }
        check_network(vm, boot.max_pods())?;
        Ok(boot)
    }

    fn new(labels: &str, taints: &str, config: &str) -> Result<Self> {
        let config: Value = serde_saphyr::from_str(config).context("the kubelet's configuration")?;
        let is_typed = config["apiVersion"] == "kubelet.config.k8s.io/v1beta1";
        ensure!(is_typed && config["kind"] == "KubeletConfiguration", "not a KubeletConfiguration");
        let labels = node_labels(labels)?;
        for key in labels.keys() {
            ensure!(may_set(key), "a kubelet that is told to set {key} does not start");
        }
        Ok(Self { labels, taints: taints.split_terminator(',').map(taint).collect(), config })
    }

    fn max_pods(&self) -> u64 {
        self.config["maxPods"].as_u64().unwrap_or(110)
    }

    /// The Node's capacity and allocatable.
    pub fn status(&self, vm: &Vm, kind: &Type) -> Result<Value> {
        let (mib, installed) = (f64::from(1 << 20), f64::from(kind.memory_mib));
        let kernel = installed / 64.0 + 80.0 + if installed <= 8192.0 { 8.0 } else { 0.0 } + installed * 0.00175;
        let disk = text(&vm.boot_disk()["diskSizeGb"]).parse().unwrap_or(10.0) * 1024.0 * mib;
        let mut capacity = json!({"pods": self.max_pods().to_string()});
        if kind.gpus > 0 {
            capacity["nvidia.com/gpu"] = kind.gpus.to_string().into();
        }
        let mut allocatable = capacity.clone();
        for (resource, whole, signal, default) in [
            ("cpu", f64::from(kind.cpus), "", "0"),
            ("memory", (installed - kernel).floor() * mib, "memory.available", "100Mi"),
            ("ephemeral-storage", disk, "nodefs.available", "10%"),
        ] {
            let mut left = whole - amount(self.config["evictionHard"][signal].as_str().unwrap_or(default), whole)?;
            for reserved in ["kubeReserved", "systemReserved"] {
                left -= amount(self.config[reserved][resource].as_str().unwrap_or("0"), whole)?;
            }
            ensure!(left > 0.0, "the kubelet reserves all of its {resource}");
            let write = |it: f64| if resource == "cpu" { format!("{:.0}m", it * 1000.0) } else { format!("{it:.0}") };
            (capacity[resource], allocatable[resource]) = (write(whole).into(), write(left).into());
        }
        Ok(json!({"capacity": capacity, "allocatable": allocatable}))
    }
}

fn metadata<'a>(vm: &'a Vm, key: &str) -> Result<&'a str> {
    vm.metadata.get(key).map(String::as_str).with_context(|| format!("its metadata has no {key}"))
}

fn check_bootstrap(vm: &Vm, kind: &Type, env: &Value) -> Result<()> {
    for key in ["user-data", "configure-sh", "kubeconfig", "cluster-uid", "cluster-location"] {
        metadata(vm, key)?;
    }
    ensure!(metadata(vm, "cluster-name")? == CLUSTER, "it is told of another cluster");
    for key in ["TPM_BOOTSTRAP_KEY", "KUBE_PROXY_TOKEN"] {
        ensure!(text(&env[key]).ends_with(SECRET), "{key} is not that of a working pool");
    }
    ensure!(env["ZONE"] == vm.zone, "ZONE is {}", env["ZONE"]);
    for key in ["SERVER_BINARY_TAR_URL", "SERVER_BINARY_TAR_HASH"] {
        ensure!(text(&env[key]).contains(kind.arch()), "{key} is for another architecture");
    }
    let image = images::find(&vm.boot_disk()["sourceImage"]).unwrap_or_default();
    ensure!(images::suits_the_cluster(image), "the kubelet of {image} does not run in this cluster");
    ensure!(!image.starts_with("ubuntu") || env["ENABLE_NODE_BFQ_IO_SCHEDULER"].is_null(), "Ubuntu has no BFQ");
    ensure!(!list(&vm.resource["serviceAccounts"]).is_empty(), "it has no service account");
    Ok(())
}

fn check_network(vm: &Vm, max_pods: u64) -> Result<()> {
    ensure!(list(&vm.resource["tags"]["items"]).contains(&NODE_TAG.into()), "the firewall shuts its kubelet off");
    let range = &vm.resource["networkInterfaces"][0]["aliasIpRanges"][0];
    ensure!(range["subnetworkRangeName"] == POD_RANGE, "its pods' range is {range}");
    let prefix: u32 = text(&range["ipCidrRange"]).trim_start_matches('/').parse().context("ipCidrRange")?;
    ensure!(1 << 32_u32.saturating_sub(prefix) >= 2 * max_pods, "a /{prefix} is too small for {max_pods} pods");
    Ok(())
}

/// Whether a kubelet accepts the label in `--node-labels`.
fn may_set(key: &str) -> bool {
    let (domain, name) = key.split_once('/').unwrap_or_default();
    let is_within = |parent: &str| format!(".{domain}").ends_with(&format!(".{parent}"));
    match domain {
        "kubernetes.io" => ["hostname", "os", "arch"].contains(&name),
        "beta.kubernetes.io" => ["instance-type", "os", "arch"].contains(&name),
        "topology.kubernetes.io" | "failure-domain.beta.kubernetes.io" => ["zone", "region"].contains(&name),
        _ if is_within("kubelet.kubernetes.io") || is_within("node.kubernetes.io") => true,
        _ => !is_within("kubernetes.io") && !is_within("k8s.io"),
    }
}

/// A quantity, or a percentage of the whole.
fn amount(quantity: &str, whole: f64) -> Result<f64> {
    let mib = f64::from(1 << 20);
    let units = [("m", 0.001), ("Ki", 1024.0), ("Mi", mib), ("Gi", 1024.0 * mib), ("%", whole / 100.0), ("", 1.0)];
    let read = |(suffix, unit): (&str, f64)| Some(quantity.strip_suffix(suffix)?.parse::<f64>().ok()? * unit);
    units.into_iter().find_map(read).with_context(|| format!("{quantity:?} is not a quantity"))
}

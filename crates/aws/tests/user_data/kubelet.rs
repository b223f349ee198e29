//! The kubelet validates its flags and configuration, and then stops here at a kubeconfig that does not exist.

use std::process::Command;

use serde_json::{Value, json};

use crate::{node_config, render};

/// Its complaint, unless it got as far as the kubeconfig.
fn refusal(flags: &[String], mut config: Value) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name).display().to_string();
    config["apiVersion"] = "kubelet.config.k8s.io/v1beta1".into();
    config["kind"] = "KubeletConfiguration".into();
    std::fs::write(path("config"), config.to_string()).unwrap();
    let own = ["config", "kubeconfig", "root-dir", "cert-dir"].map(|flag| format!("--{flag}={}", path(flag)));
    let output = Command::new(tenon_e2e::programs::find("kubelet").unwrap()).args(own).args(flags).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    // An unknown field is only warned of.
    (!said.contains("invalid kubeconfig") || said.contains("unknown field")).then_some(said)
}

#[test]
fn the_real_kubelet_accepts_what_al2023_gives_it() {
    let mut kubelet = node_config(&render("al2023@latest", json!({})).unwrap())["kubelet"].take();
    let flags: Vec<String> = serde_json::from_value(kubelet["flags"].take()).unwrap();
    assert_eq!(refusal(&flags, kubelet["config"].take()), None);
}

#[test]
fn the_real_kubelet_accepts_the_flags_for_windows() {
    let text = render("windows2022@latest", json!({})).unwrap();
    let flags = text.split("-KubeletExtraArgs '").nth(1).unwrap().split('\'').next().unwrap();
    let flags: Vec<_> = flags.split(' ').map(|flag| flag.replace('"', "")).collect();
    assert_eq!((flags.len(), refusal(&flags, json!({}))), (13, None));
}

#[test]
fn the_real_kubelet_can_refuse() {
    assert!(refusal(&["--node-labels=node-role.kubernetes.io/web=".into()], json!({})).is_some());
    assert!(refusal(&[], json!({"imageGCHighThresholdPercent": 101})).is_some());
    assert!(refusal(&[], json!({"maxPod": 1})).is_some());
}

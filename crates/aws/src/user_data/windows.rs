//! Windows: one PowerShell block, with the user's commands and then the image's bootstrap script.

use std::collections::BTreeMap;

use super::Node;

pub(super) fn render(node: &Node, own: &str) -> String {
    let own = without_tags(own);
    let cluster = node.cluster;
    let flags = kubelet_flags(node);
    let parameters = [
        ("EKSClusterName", Some(&cluster.name)),
        ("APIServerEndpoint", Some(&cluster.endpoint)),
        ("Base64ClusterCA", Some(&cluster.certificate_authority)),
        ("KubeletExtraArgs", Some(&flags)),
        ("DNSClusterIP", node.kubelet.cluster_dns.first()),
    ];
    let given: Vec<_> =
        parameters.iter().filter_map(|&(name, value)| Some(format!("-{name} {}", literal(value?)))).collect();
    let script = r#"& "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1""#;
    format!("<powershell>\n{}\n{script} {}\n</powershell>\n", own.trim(), given.join(" "))
}

/// EC2 runs only one block, so the user's own tags must go, and so must any that their removal forms.
fn without_tags(script: &str) -> String {
    let mut kept = String::new();
    for piece in script.split_inclusive('>') {
        kept += piece;
        if let Some(rest) = kept.strip_suffix("<powershell>").or_else(|| kept.strip_suffix("</powershell>")) {
            kept.truncate(rest.len());
        }
    }
    kept
}

/// Text in which PowerShell expands nothing. It takes curly quotes for straight ones.
fn literal(text: &str) -> String {
    let is_quote = |c: char| matches!(c, '\'' | '\u{2018}'..='\u{201b}');
    let doubled: String = text.chars().flat_map(|c| std::iter::repeat_n(c, 1 + usize::from(is_quote(c)))).collect();
    format!("'{doubled}'")
}

fn kubelet_flags(node: &Node) -> String {
    let kubelet = &node.kubelet;
    let list = |entries: &BTreeMap<String, String>, sign: char| {
        let pairs: Vec<_> = entries.iter().map(|(key, value)| format!("{key}{sign}{value}")).collect();
        (!pairs.is_empty()).then(|| pairs.join(","))
    };
    let number = |number: Option<i32>| number.map(|number| number.to_string());
    let flags = [
        ("node-labels", Some(node.registration.label_list())),
        ("register-with-taints", Some(node.registration.taint_list())),
        ("max-pods", number(kubelet.max_pods)),
        ("pods-per-core", number(kubelet.pods_per_core)),
        ("kube-reserved", list(&kubelet.kube_reserved, '=')),
        ("system-reserved", list(&kubelet.system_reserved, '=')),
        ("eviction-hard", list(&kubelet.eviction_hard, '<')),
        ("eviction-soft", list(&kubelet.eviction_soft, '<')),
        ("eviction-soft-grace-period", list(&kubelet.eviction_soft_grace_period, '=')),
        ("eviction-max-pod-grace-period", number(kubelet.eviction_max_pod_grace_period)),
        ("image-gc-high-threshold", number(kubelet.image_gc_high_threshold_percent)),
        ("image-gc-low-threshold", number(kubelet.image_gc_low_threshold_percent)),
        ("cpu-cfs-quota", kubelet.cpu_cfs_quota.map(|enforced| enforced.to_string())),
    ];
    let given = flags.into_iter().filter_map(|(name, value)| Some(format!("--{name}=\"{}\"", value?)));
    given.collect::<Vec<_>>().join(" ")
}

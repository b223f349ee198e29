//! User data, read back by a MIME parser, a TOML parser and the real kubelet.
#![allow(clippy::unwrap_used)]

mod families;
mod fuzzing;
mod kubelet;

use serde_json::{Value, json};
use tenon_aws::user_data::{self, Bootstrap, Cluster, UserDataError};

/// For a class with every kubelet setting, and with `more` laid over it.
fn render(alias: &str, more: Value) -> Result<String, UserDataError> {
    let mut spec = json!({
        "amiSelectorTerms": [{"alias": alias}],
        "subnetSelectorTerms": [{"id": "subnet-1"}],
        "securityGroupSelectorTerms": [{"id": "sg-1"}],
        "role": "nodes",
        "kubelet": {
            "podsPerCore": 10,
            "kubeReserved": {"cpu": "200m", "memory": "1Gi"},
            "systemReserved": {"pid": "100"},
            "evictionHard": {"memory.available": "5%"},
            "evictionSoft": {"nodefs.available": "2Gi"},
            "evictionSoftGracePeriod": {"nodefs.available": "1m30s"},
            "evictionMaxPodGracePeriod": 60,
            "imageGCHighThresholdPercent": 70,
            "imageGCLowThresholdPercent": 50,
            "cpuCFSQuota": false,
        },
    });
    spec.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    let cluster = Cluster {
        name: "it's $shop".into(),
        endpoint: "https://api.example".into(),
        certificate_authority: "Q0E=".into(),
        service_cidr: "10.100.0.0/16".into(),
        dns_ip: Some("10.100.0.10".into()),
    };
    let labels = [("team", "no"), ("node-role.kubernetes.io/web", ""), ("a.k8s.io/b", "c"), ("notk8s.io/d", "1.10")];
    user_data::render(&Bootstrap {
        spec: &serde_json::from_value(spec).unwrap(),
        cluster: &cluster,
        labels: &labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
        taints: &["team=y:NoSchedule", "team:NoExecute"].map(|taint| taint.parse().unwrap()),
        max_pods: Some(29),
    })
}

/// Each part's type and body.
fn mime_parts(text: &str) -> Vec<(String, String)> {
    let mail = mailparse::parse_mail(text.as_bytes()).unwrap();
    let body = |part: &mailparse::ParsedMail| String::from_utf8(part.get_body_raw().unwrap()).unwrap();
    mail.subparts.iter().map(|part| (part.ctype.mimetype.clone(), body(part).trim_end().to_owned())).collect()
}

/// The `spec` of the last NodeConfig.
fn node_config(text: &str) -> Value {
    serde_saphyr::from_str::<Value>(&mime_parts(text).pop().unwrap().1).unwrap()["spec"].take()
}

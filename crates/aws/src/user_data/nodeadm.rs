//! Amazon Linux 2023: a MIME document that ends with a NodeConfig. nodeadm merges those in order, so the last one wins.

use mailparse::ParsedMail;
use serde_json::{Value, json};

use super::{Node, UserDataError};

const NODE_CONFIG: &str = "application/node.eks.aws";

pub(super) fn render(node: &Node, own: &str, raid0: bool) -> Result<String, UserDataError> {
    let mut parts = parts_of(own)?;
    // JSON is YAML in which no value can be mistaken for another type.
    parts.push(part(NODE_CONFIG, &node_config(node, raid0).to_string()));
    // No text holds its own hash.
    let is_taken = parts.iter().any(|part| part.contains("--//"));
    let boundary = format!("//{}", if is_taken { tenon_cloud::class::hash(&parts) } else { String::new() });
    let mut text = format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"{boundary}\"\n");
    for part in parts {
        text += &format!("\n--{boundary}\n{part}");
    }
    Ok(format!("{text}\n--{boundary}--\n"))
}

fn part(content_type: &str, body: &str) -> String {
    format!("Content-Type: {content_type}\n\n{body}")
}

/// The user's data as MIME parts, each with its headers.
fn parts_of(own: &str) -> Result<Vec<String>, UserDataError> {
    let trimmed = own.trim_start();
    let begins = |prefix: &str| trimmed.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    if trimmed.is_empty() {
        return Ok(Vec::new());
    }
    if !begins("MIME-Version:") && !begins("Content-Type:") {
        let content_type = content_type(own);
        return Ok(vec![part(content_type, if content_type == NODE_CONFIG { own } else { trimmed })]);
    }
    let mail = mailparse::parse_mail(trimmed.as_bytes()).map_err(|_| UserDataError::Mime)?;
    let is_blank = |part: &ParsedMail| part.raw_bytes.trim_ascii().is_empty();
    // What it holds would be dropped without a word.
    let has_no_parts = |part: &ParsedMail| {
        (part.ctype.mimetype.starts_with("multipart/") || !part.subparts.is_empty())
            && part.subparts.iter().all(is_blank)
    };
    if mail.parts().any(has_no_parts) {
        return Err(UserDataError::Mime);
    }
    let leaves = mail.parts().filter(|part| part.subparts.is_empty() && !is_blank(part));
    Ok(leaves.map(|part| String::from_utf8_lossy(part.raw_bytes).into_owned()).collect())
}

fn content_type(own: &str) -> &'static str {
    let start = own.trim_start();
    let documents: Vec<Value> = serde_saphyr::from_multiple(own).unwrap_or_default();
    let is_node_config = documents.iter().any(|document| document["kind"] == "NodeConfig");
    if start.starts_with("#cloud-config") && !is_node_config {
        "text/cloud-config"
    } else if !start.starts_with("#!") && documents.first().is_some_and(Value::is_object) {
        NODE_CONFIG
    } else {
        "text/x-shellscript; charset=\"utf-8\""
    }
}

fn node_config(node: &Node, raid0: bool) -> Value {
    let taint = |taint: &tenon_model::Taint| json!({"key": taint.key, "value": taint.value, "effect": taint.effect.to_string()});
    let mut config = json!(node.kubelet);
    config["registerWithTaints"] = node.registration.taints.iter().map(taint).collect();
    let cluster = node.cluster;
    let mut spec = json!({
        "cluster": {
            "name": cluster.name,
            "apiServerEndpoint": cluster.endpoint,
            "certificateAuthority": cluster.certificate_authority,
            "cidr": cluster.service_cidr,
        },
        "kubelet": {"config": config, "flags": [format!("--node-labels={}", node.registration.label_list())]},
    });
    if raid0 {
        spec["instance"] = json!({"localStorage": {"strategy": "RAID0"}});
    }
    json!({"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec})
}

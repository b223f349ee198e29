//! A kubelet's request for its client certificate.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair};
use serde_json::{Value, json};

use crate::{Api, Object, eventually};

/// Whom a GKE pool's shared bootstrap credential stands for.
pub const BOOTSTRAP_USER: &str = "kubelet-nodepool-bootstrap";

/// Lets any user ask.
pub(super) async fn allow_requests(api: &Api) -> Result<()> {
    let group = "rbac.authorization.k8s.io";
    let binding = json!({
        "apiVersion": format!("{group}/v1"),
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "node-bootstrappers"},
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": "system:node-bootstrapper"},
        "subjects": [{"apiGroup": group, "kind": "Group", "name": "system:authenticated"}],
    });
    api.apply(binding).await.map(drop)
}

/// Files a CertificateSigningRequest of this name, as this user of these groups.
pub async fn request_certificate(
    api: &Api,
    name: &str,
    user: &str,
    groups: &[&str],
    wanted: CertificateParams,
) -> Result<Object> {
    let manifest = json!({
        "apiVersion": "certificates.k8s.io/v1",
        "kind": "CertificateSigningRequest",
        "metadata": {"name": name},
        "spec": {
            "request": STANDARD.encode(wanted.serialize_request(&KeyPair::generate()?)?.pem()?),
            "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
            "usages": ["digital signature", "client auth"],
        },
    });
    let mut request = http::Request::post("/apis/certificates.k8s.io/v1/certificatesigningrequests")
        .header("content-type", "application/json")
        .header("impersonate-user", user);
    for group in groups {
        request = request.header("impersonate-group", *group);
    }
    let (request, client) = (request.body(serde_json::to_vec(&manifest)?)?, api.client.clone());
    eventually("the user may ask for a certificate", async move || {
        match client.request::<Value>(request.clone()).await {
            // The authorizer has yet to hear of the binding.
            Err(kube::Error::Api(status)) if status.code == 403 => Ok(None),
            outcome => Ok(Some(outcome?.into())),
        }
    })
    .await
}

/// What a node's kubelet asks for.
pub fn of_node(name: &str) -> CertificateParams {
    let mut wanted = CertificateParams::default();
    wanted.distinguished_name = DistinguishedName::new();
    wanted.distinguished_name.push(DnType::OrganizationName, "system:nodes");
    wanted.distinguished_name.push(DnType::CommonName, format!("system:node:{name}"));
    wanted
}

//! What a certificate request asks for, if it is a kubelet's client certificate and no more.

use k8s_openapi::api::certificates::v1::CertificateSigningRequestSpec;
use x509_parser::certification_request::X509CertificationRequest;
use x509_parser::cri_attributes::ParsedCriAttribute;
use x509_parser::oid_registry::OID_X509_EXT_SUBJECT_ALT_NAME;
use x509_parser::pem::parse_x509_pem;
use x509_parser::prelude::FromDer;
use x509_parser::x509::{AttributeTypeAndValue, X509Name};

use super::policy::Refusal;

pub(super) const SIGNER: &str = "kubernetes.io/kube-apiserver-client-kubelet";
pub(super) const NODE_PREFIX: &str = "system:node:";
const CLIENT_AUTH: &str = "client auth";
const USAGES: [&str; 3] = [CLIENT_AUTH, "digital signature", "key encipherment"];
const BEGIN: &str = "-----BEGIN CERTIFICATE REQUEST-----";

/// Who the certificate's holder would be.
pub(super) struct Subject {
    pub node: String,
    pub groups: Vec<String>,
}

pub(super) fn subject_of(spec: &CertificateSigningRequestSpec) -> Result<Subject, Refusal> {
    let usages = spec.usages.as_deref().unwrap_or_default();
    if spec.signer_name != SIGNER {
        return Err(Refusal::Signer);
    }
    if !usages.iter().any(|usage| usage == CLIENT_AUTH) || !usages.iter().all(|usage| USAGES.contains(&&**usage)) {
        return Err(Refusal::Usages);
    }
    let der = only_request(&spec.request.0).ok_or(Refusal::Unreadable)?;
    let Ok(([], request)) = X509CertificationRequest::from_der(&der) else { return Err(Refusal::Unreadable) };
    request.verify_signature().map_err(|_| Refusal::Signature)?;
    let info = &request.certification_request_info;
    if info.iter_attributes().any(|attribute| has_alternative_names(attribute.parsed_attribute())) {
        return Err(Refusal::AlternativeNames);
    }
    read_subject(&info.subject).ok_or(Refusal::Subject)
}

/// GKE's attestation blocks may follow it. A second request may not, since the signer might pick that one.
fn only_request(pem: &[u8]) -> Option<Vec<u8>> {
    let rest = str::from_utf8(pem).ok()?.trim_start().strip_prefix(BEGIN)?;
    let (_, block) = parse_x509_pem(pem.trim_ascii_start()).ok()?;
    (!rest.contains("BEGIN CERTIFICATE REQUEST")).then_some(block.contents)
}

fn has_alternative_names(attribute: &ParsedCriAttribute) -> bool {
    let ParsedCriAttribute::ExtensionRequest(asked) = attribute else { return false };
    asked.extensions.iter().any(|extension| extension.oid == OID_X509_EXT_SUBJECT_ALT_NAME)
}

fn read_subject(name: &X509Name) -> Option<Subject> {
    let text = |attribute: &AttributeTypeAndValue| attribute.as_str().ok().map(String::from);
    let groups: Vec<_> = name.iter_organization().map(text).collect::<Option<_>>()?;
    let user = text(name.iter_common_name().next()?)?;
    let node = user.strip_prefix(NODE_PREFIX).filter(|node| !node.is_empty())?;
    (name.iter_attributes().count() == groups.len() + 1).then(|| Subject { node: node.into(), groups })
}

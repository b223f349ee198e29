use k8s_openapi::ByteString;
use k8s_openapi::api::certificates::v1::CertificateSigningRequestSpec;
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair, SanType};
use serde_json::{Value, json};
use tenon_api::NodeClaim;

use super::policy::{Grant, Refusal, instance_id, judge};
use super::request::{SIGNER, Subject, subject_of};

const NODE: &str = "system:node:vm-1";
const NODES: &str = "system:nodes";
const POOL: &str = "gke:nodepool:name:default-pool";
const INSTANCE: &str = "gke:instance:123:us-central1-a:456";
const ATTESTATION: &str = "-----BEGIN ATTESTATION DATA-----\nAAAA\n-----END ATTESTATION DATA-----\n";

/// A VM's first request, which is sound until a test changes it.
struct Case {
    spec: CertificateSigningRequestSpec,
    params: CertificateParams,
    edit_pem: fn(String) -> String,
    claim: Value,
    shielded_nodes: bool,
}

type Change = fn(&mut Case);

impl Case {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name = DistinguishedName::new();
        let claim = json!({
            "apiVersion": "karpenter.sh/v1",
            "kind": "NodeClaim",
            "metadata": {"name": "claim", "labels": {"team": "shop", "karpenter.sh/capacity-type": "spot"}},
            "spec": {
                "requirements": [],
                "nodeClassRef": {"group": "karpenter.k8s.gcp", "kind": "GCENodeClass", "name": "default"},
                "taints": ["dedicated=shop:NoSchedule"],
                "startupTaints": ["agent:NoExecute"],
            },
            "status": {"providerID": "gce://project/us-central1-a/vm-1", "conditions": [condition("Launched")]},
        });
        let spec = CertificateSigningRequestSpec { signer_name: SIGNER.into(), ..Default::default() };
        let mut case = Self { spec, params, edit_pem: |pem| pem, claim, shielded_nodes: true };
        case.by("kubelet-nodepool-bootstrap", &[POOL]).usages(&["digital signature", "client auth"]);
        case.with(DnType::OrganizationName, NODES).with(DnType::CommonName, NODE);
        case
    }

    fn by(&mut self, user: &str, groups: &[&str]) -> &mut Self {
        self.spec.username = Some(user.into());
        self.spec.groups = Some(strings(groups));
        self
    }

    fn usages(&mut self, usages: &[&str]) -> &mut Self {
        self.spec.usages = Some(strings(usages));
        self
    }

    fn with(&mut self, attribute: DnType, value: &str) -> &mut Self {
        self.params.distinguished_name.push(attribute, value);
        self
    }

    fn also_in(&mut self, group: &str) -> &mut Self {
        self.with(DnType::CustomDnType(vec![2, 5, 4, 10]), group)
    }

    fn also_named(&mut self, name: SanType) {
        self.params.subject_alt_names.push(name);
    }

    fn registered(&mut self) -> &mut Self {
        self.claim["status"]["conditions"] = json!([condition("Launched"), condition("Registered")]);
        self
    }

    fn deleting(&mut self) -> &mut Self {
        self.claim["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
        self
    }

    fn claim(&self) -> NodeClaim {
        serde_json::from_value(self.claim.clone()).unwrap()
    }

    fn after(change: Change) -> Result<Grant, Refusal> {
        let mut case = Self::new();
        change(&mut case);
        let pem = case.params.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap();
        case.spec.request = ByteString((case.edit_pem)(pem).into_bytes());
        judge(&case.spec, &subject_of(&case.spec)?, &case.claim(), case.shielded_nodes)
    }
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

fn condition(kind: &str) -> Value {
    json!({"type": kind, "status": "True", "reason": kind, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"})
}

/// Changes a letter within the signature, which comes last.
fn corrupted(mut pem: String) -> String {
    let body = &pem[..pem.find("-----END").unwrap()];
    let (at, letter) = body.char_indices().rev().filter(|(_, c)| c.is_alphanumeric()).nth(8).unwrap();
    pem.replace_range(at..=at, if letter == 'A' { "B" } else { "A" });
    pem
}

/// Each row's change is an expression on the case.
macro_rules! table {
    ($case:ident: $($change:expr => $expected:expr,)*) => {
        $(assert_eq!(Case::after(|$case| { let _ = $change; }), $expected, "{}", stringify!($change));)*
    };
}

#[test]
fn a_new_vm_and_a_node_that_renews_are_granted() {
    table! { case:
        case => Ok(Grant::First),
        case.by("kubelet-bootstrap", &[]) => Ok(Grant::First),
        case.by("kubelet", &[]).shielded_nodes = false => Ok(Grant::First),
        case.also_in(POOL) => Ok(Grant::First),
        case.also_in(INSTANCE) => Ok(Grant::First),
        case.usages(&["key encipherment", "digital signature", "client auth"]) => Ok(Grant::First),
        case.edit_pem = |pem| pem + ATTESTATION => Ok(Grant::First),
        case.registered().by(NODE, &[NODES]) => Ok(Grant::Renewal),
        case.registered().by(NODE, &[NODES, INSTANCE]).also_in(INSTANCE) => Ok(Grant::Renewal),
        case.registered().deleting().by(NODE, &[NODES]) => Ok(Grant::Renewal),
    }
}

#[test]
fn anything_but_a_plain_client_certificate_is_refused() {
    table! { case:
        case.spec.signer_name = "kubernetes.io/kube-apiserver-client".into() => Err(Refusal::Signer),
        case.spec.signer_name = "kubernetes.io/kubelet-serving".into() => Err(Refusal::Signer),
        case.usages(&["digital signature"]) => Err(Refusal::Usages),
        case.usages(&["client auth", "server auth"]) => Err(Refusal::Usages),
        case.usages(&["client auth", "cert sign"]) => Err(Refusal::Usages),
        case.spec.usages = None => Err(Refusal::Usages),
        case.edit_pem = |_| String::new() => Err(Refusal::Unreadable),
        case.edit_pem = |pem| pem[..100].into() => Err(Refusal::Unreadable),
        case.edit_pem = |pem| pem.repeat(2) => Err(Refusal::Unreadable),
        case.edit_pem = |pem| format!("{ATTESTATION}{pem}") => Err(Refusal::Unreadable),
        case.edit_pem = |_| ATTESTATION.replace("ATTESTATION DATA", "CERTIFICATE REQUEST") => Err(Refusal::Unreadable),
        case.edit_pem = corrupted => Err(Refusal::Signature),
        case.also_named(SanType::DnsName("vm-1".try_into().unwrap())) => Err(Refusal::AlternativeNames),
        case.also_named(SanType::IpAddress([127, 0, 0, 1].into())) => Err(Refusal::AlternativeNames),
        case.also_named(SanType::Rfc822Name("a@example.com".try_into().unwrap())) => Err(Refusal::AlternativeNames),
        case.also_named(SanType::URI("spiffe://example.com".try_into().unwrap())) => Err(Refusal::AlternativeNames),
    }
}

#[test]
fn a_wrong_name_or_group_is_refused() {
    table! { case:
        case.with(DnType::CommonName, "admin") => Err(Refusal::Subject),
        case.with(DnType::CommonName, "system:node:") => Err(Refusal::Subject),
        case.params.distinguished_name.remove(DnType::CommonName) => Err(Refusal::Subject),
        case.with(DnType::CustomDnType(vec![2, 5, 4, 3]), "system:node:vm-2") => Err(Refusal::Subject),
        case.with(DnType::OrganizationalUnitName, "unit") => Err(Refusal::Subject),
        case.with(DnType::CommonName, "system:node:vm-2") => Err(Refusal::NoClaim),
        case.with(DnType::CommonName, "system:node:vm") => Err(Refusal::NoClaim),
        case.params.distinguished_name.remove(DnType::OrganizationName) => Err(Refusal::Groups),
        case.with(DnType::OrganizationName, POOL) => Err(Refusal::Groups),
        case.with(DnType::OrganizationName, "system:nodes-too") => Err(Refusal::Groups),
        case.also_in("system:masters") => Err(Refusal::Groups),
        case.by("kubelet-bootstrap", &["system:masters"]).also_in("system:masters") => Err(Refusal::Groups),
        case.also_in("gke:nodepool:name:another") => Err(Refusal::Groups),
        case.also_in("gke:instance:123:us-central1-b:456") => Err(Refusal::Groups),
        case.also_in("gke:instance:123:us-central1-a") => Err(Refusal::Groups),
        case.also_in("gke:instance:123:us-central1-a:456:7") => Err(Refusal::Groups),
        case.also_in("gke:instance:123:us-central1-a:+456") => Err(Refusal::Groups),
        case.also_in("gke:instance:any:us-central1-a:456") => Err(Refusal::Groups),
        case.by(NODE, &[NODES]).also_in(INSTANCE) => Err(Refusal::Groups),
        case.by(NODE, &[NODES]).also_in(POOL) => Err(Refusal::Groups),
    }
}

#[test]
fn a_certificate_names_at_most_one_instance() {
    let case = Case::new();
    let judged = |groups| judge(&case.spec, &Subject { node: "vm-1".into(), groups }, &case.claim(), true);
    assert_eq!(instance_id(&Subject { node: "vm-1".into(), groups: strings(&[NODES, INSTANCE]) }), Some(456));
    assert_eq!(judged(strings(&[NODES, POOL, INSTANCE])), Ok(Grant::First));
    assert_eq!(judged(strings(&[NODES, INSTANCE, "gke:instance:123:us-central1-a:789"])), Err(Refusal::Groups));
}

#[test]
fn a_wrong_requester_or_claim_is_refused() {
    table! { case:
        case.by("system:serviceaccount:default:default", &[]) => Err(Refusal::Requester),
        case.by("admin", &["system:masters", NODES]) => Err(Refusal::Requester),
        case.by("system:node:vm-2", &[NODES]) => Err(Refusal::Requester),
        case.by(NODE, &[]) => Err(Refusal::Requester),
        case.spec.username = None => Err(Refusal::Requester),
        case.by("kubelet", &[]) => Err(Refusal::Unshielded),
        case.registered() => Err(Refusal::Registered),
        case.deleting() => Err(Refusal::Deleting),
        case.claim["status"]["conditions"] = json!([]) => Err(Refusal::NoClaim),
        case.claim["status"]["providerID"] = "".into() => Err(Refusal::NoClaim),
        case.claim["status"]["providerID"] = "aws:///us-east-1a/vm-1".into() => Err(Refusal::NoClaim),
        case.claim["spec"]["nodeClassRef"]["kind"] = "EC2NodeClass".into() => Err(Refusal::NoClaim),
    }
}

#[test]
fn a_created_node_has_every_taint_from_the_start() {
    let node = super::node::node_for("vm-1", &Case::new().claim(), &["spot:NoSchedule".parse().unwrap()]);
    let spec = node.spec.unwrap();
    let taints: Vec<_> = spec.taints.unwrap().into_iter().map(|taint| taint.key).collect();
    let uninitialized = "node.cloudprovider.kubernetes.io/uninitialized";
    assert_eq!(taints, ["agent", "dedicated", "karpenter.sh/unregistered", uninitialized, "spot"]);
    assert_eq!(spec.provider_id.unwrap(), "gce://project/us-central1-a/vm-1");
    assert_eq!(node.metadata.labels.unwrap()["team"], "shop");
}

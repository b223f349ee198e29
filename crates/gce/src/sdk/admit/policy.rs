//! Who may have a node's identity.

use k8s_openapi::api::certificates::v1::CertificateSigningRequestSpec;
use tenon_api::conditions::{LAUNCHED, REGISTERED};
use tenon_api::{Conditioned, NodeClaim};

use super::request::{NODE_PREFIX, Subject};
use crate::IDENTITY;
use crate::sdk::names::Address;

const BOOTSTRAP_USERS: [&str; 2] = ["kubelet-nodepool-bootstrap", "kubelet-bootstrap"];
/// Any pod that can read its node's metadata can be this user, which is why Shielded Nodes does away with it.
const UNSHIELDED_USER: &str = "kubelet";
const NODES_GROUP: &str = "system:nodes";
const POOL_GROUP_PREFIX: &str = "gke:nodepool:name:";
/// Followed by `PROJECT-NUMBER:ZONE:INSTANCE-ID`.
const INSTANCE_GROUP_PREFIX: &str = "gke:instance:";

/// Why Tenon leaves a request alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("its signer is not the one for kubelets' client certificates")]
    Signer,
    #[error("its usages are not those of a client certificate")]
    Usages,
    #[error("it does not hold exactly one readable certificate request")]
    Unreadable,
    #[error("it is not signed by its own key")]
    Signature,
    #[error("it asks for subject alternative names")]
    AlternativeNames,
    #[error("its subject is not one node's name with organizations")]
    Subject,
    #[error("its organizations are not system:nodes and at most the requester's own pool and instance")]
    Groups,
    #[error("its instance organization is not that of the claim's VM")]
    Instance,
    #[error("its requester is neither that node nor GKE's bootstrap user")]
    Requester,
    #[error("its requester is the user kubelet, and the cluster has Shielded Nodes")]
    Unshielded,
    #[error("no NodeClaim has launched a VM of that name")]
    NoClaim,
    #[error("the NodeClaim is being deleted")]
    Deleting,
    #[error("the NodeClaim has a node already")]
    Registered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Grant {
    First,
    Renewal,
}

/// The claim's VM, if this provider has launched one.
pub(super) fn vm_of(claim: &NodeClaim) -> Option<Address> {
    let class = &claim.spec.node_class_ref;
    Address::parse(claim.provider_id()?)
        .filter(|_| IDENTITY.serves(&class.group, &class.kind) && claim.is_true(LAUNCHED))
}

/// The API server fills in the user and groups of `spec`, so they can be believed.
pub(super) fn judge(
    spec: &CertificateSigningRequestSpec,
    subject: &Subject,
    claim: &NodeClaim,
    shielded_nodes: bool,
) -> Result<Grant, Refusal> {
    let vm = vm_of(claim).filter(|vm| vm.name == subject.node).ok_or(Refusal::NoClaim)?;
    let is_held = |group: &str| spec.groups.iter().flatten().any(|held| held == group);
    let grant = match spec.username.as_deref().unwrap_or_default() {
        user if user.strip_prefix(NODE_PREFIX) == Some(&*subject.node) && is_held(NODES_GROUP) => Grant::Renewal,
        user if BOOTSTRAP_USERS.contains(&user) => Grant::First,
        UNSHIELDED_USER if shielded_nodes => return Err(Refusal::Unshielded),
        UNSHIELDED_USER => Grant::First,
        _ => return Err(Refusal::Requester),
    };
    let asked = |prefix: &str| subject.groups.iter().filter(|group| group.starts_with(prefix)).count();
    let is_allowed = |group: &String| match group.strip_prefix(INSTANCE_GROUP_PREFIX) {
        Some(instance) if grant == Grant::First => zone_and_id(instance).is_some_and(|(zone, _)| zone == vm.zone),
        Some(_) => is_held(group),
        None => group == NODES_GROUP || (group.starts_with(POOL_GROUP_PREFIX) && is_held(group)),
    };
    let is_one_of_each = asked(NODES_GROUP) == 1 && asked(POOL_GROUP_PREFIX) <= 1 && asked(INSTANCE_GROUP_PREFIX) <= 1;
    if !is_one_of_each || !subject.groups.iter().all(is_allowed) {
        return Err(Refusal::Groups);
    }
    match grant {
        Grant::First if claim.metadata.deletion_timestamp.is_some() => Err(Refusal::Deleting),
        // Shielded Nodes renew this way too, but only their attestation tells them from others with the credential.
        Grant::First if claim.is_true(REGISTERED) => Err(Refusal::Registered),
        // A node needs its identity to the end of its drain.
        _ => Ok(grant),
    }
}

/// The ID that the subject claims for its VM. No bootstrap credential vouches for it, so Compute Engine must.
pub(super) fn instance_id(subject: &Subject) -> Option<u64> {
    subject.groups.iter().find_map(|group| Some(zone_and_id(group.strip_prefix(INSTANCE_GROUP_PREFIX)?)?.1))
}

fn zone_and_id(instance: &str) -> Option<(&str, u64)> {
    let number = |text: &str| text.parse().ok().filter(|number: &u64| number.to_string() == text);
    let [project, zone, id] = instance.split(':').collect::<Vec<_>>()[..] else { return None };
    number(project).and(Some((zone, number(id)?)))
}

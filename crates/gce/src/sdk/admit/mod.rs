//! Lets Tenon's VMs into a GKE cluster, whose own controllers serve only its node pools.
//!
//! A request is approved or left alone, never denied: it may be another approver's.

mod node;
mod policy;
mod request;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::certificates::v1::{CertificateSigningRequest, CertificateSigningRequestCondition};
use k8s_openapi::api::core::v1::Node;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::PostParams;
use kube::runtime::reflector::store::Writer;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use tenon_api::NodeClaim;
use tenon_api::slim::Guarded;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use self::policy::{Grant, Refusal};
use super::{Shared, vms};
use crate::Joining;

const APPROVED: &str = "Approved";
const AT_ONCE: usize = 16;
/// Gathers a burst of changes into one pass.
const PAUSE: Duration = Duration::from_millis(200);
/// A failed call is made again after this long, if nothing changes sooner.
const RETRY: Duration = Duration::from_secs(2);
const DEADLINE: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq)]
enum Outcome {
    Done,
    /// It is judged again, since a kubelet may ask before its claim records the launch.
    Refused(Refusal),
    Failed(String),
}

struct Pass<'a> {
    shared: &'a Shared,
    shielded_nodes: bool,
    creates_nodes: bool,
    /// By their VMs' names.
    claims: HashMap<String, &'a NodeClaim>,
}

pub(super) async fn run(shared: &Shared) {
    if shared.settings.joining != Joining::Gke {
        return;
    }
    let changed = Notify::new();
    let (request_writer, claim_writer) = (Writer::<CertificateSigningRequest>::default(), Writer::default());
    let (requests, claims) = (request_writer.as_reader(), claim_writer.as_reader());
    let admit = async {
        let mut outcomes = HashMap::new();
        loop {
            let _ = timeout(RETRY, changed.notified()).await;
            sleep(PAUSE).await;
            let project = shared.project.borrow().clone();
            let Some(gke) = project.as_ref().and_then(|project| project.gke.as_ref()) else { continue };
            let claims: Vec<Arc<Guarded<NodeClaim>>> = claims.state();
            let readable = claims.iter().filter_map(|claim| claim.0.as_ref().ok());
            let pass = Pass {
                shared,
                shielded_nodes: gke.shielded_nodes,
                creates_nodes: gke.creates_nodes,
                claims: readable.filter_map(|claim| Some((policy::vm_of(claim)?.name, claim))).collect(),
            };
            outcomes = pass.over(&requests.state(), &outcomes).await;
        }
    };
    let kubelets = watcher::Config::default().fields(&format!("spec.signerName={}", request::SIGNER));
    tokio::join!(
        follow(&shared.kube, kubelets, request_writer, &changed),
        follow(&shared.kube, watcher::Config::default(), claim_writer, &changed),
        admit,
    );
}

async fn follow<K>(kube: &kube::Client, config: watcher::Config, writer: Writer<K>, changed: &Notify)
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    let mut events = watcher(Api::all(kube.clone()), config).default_backoff().reflect(writer).boxed();
    while let Some(event) = events.next().await {
        match event {
            Ok(_) => changed.notify_one(),
            Err(error) => tracing::warn!(%error, "could not watch {}, so new nodes cannot join", K::plural(&())),
        }
    }
}

impl Pass<'_> {
    /// Outcomes are by the request's UID.
    async fn over(
        &self,
        requests: &[Arc<CertificateSigningRequest>],
        before: &HashMap<String, Outcome>,
    ) -> HashMap<String, Outcome> {
        let visits: Vec<_> = requests.iter().map(|request| self.visit(request, before)).collect();
        stream::iter(visits).buffer_unordered(AT_ONCE).collect().await
    }

    async fn visit(&self, request: &CertificateSigningRequest, before: &HashMap<String, Outcome>) -> (String, Outcome) {
        let uid = request.uid().unwrap_or_default();
        let before = before.get(&uid);
        // A VM keeps its ID, and asking again would spend the rate quota.
        if let Some(settled @ (Outcome::Done | Outcome::Refused(Refusal::Instance))) = before {
            return (uid, settled.clone());
        }
        let outcome = match timeout(DEADLINE, self.admit(request)).await {
            Ok(outcome) => outcome.err().unwrap_or(Outcome::Done),
            Err(_) => Outcome::Failed("the API server or Compute Engine did not answer".into()),
        };
        let (name, requester) = (request.name_any(), request.spec.username.as_deref());
        match &outcome {
            Outcome::Done => {}
            _ if before == Some(&outcome) => {}
            // GKE's own nodes ask too.
            Outcome::Refused(why @ Refusal::NoClaim) => tracing::debug!(request = name, %why, "not approved"),
            Outcome::Refused(why) => tracing::warn!(request = name, requester, %why, "not approved"),
            Outcome::Failed(error) => tracing::warn!(request = name, error, "could not admit a node"),
        }
        (uid, outcome)
    }

    async fn admit(&self, request: &CertificateSigningRequest) -> Result<(), Outcome> {
        let conditions = request.status.iter().flat_map(|status| status.conditions.iter().flatten());
        let has = |kind: &str| conditions.clone().any(|condition| condition.type_ == kind);
        let (is_approved, is_denied) = (has(APPROVED), has("Denied") || has("Failed"));
        // An approved request may still want its Node, after a failed call or a restart.
        if is_approved && !is_denied && !self.creates_nodes {
            return Ok(());
        }
        let (node, claim, grant) = match self.examine(request).await {
            Err(Outcome::Refused(_)) if is_approved || is_denied => return Ok(()),
            examined => examined?,
        };
        if is_denied {
            tracing::warn!(request = request.name_any(), node, "another controller denied the node's certificate");
            return Ok(());
        }
        if !is_approved {
            self.approve(request, &claim).await?;
            tracing::info!(request = request.name_any(), node, claim = claim.name_any(), "approved a certificate");
        }
        if self.creates_nodes && grant == Grant::First {
            self.create_node(&node, &claim).await?;
        }
        Ok(())
    }

    async fn examine(&self, request: &CertificateSigningRequest) -> Result<(String, NodeClaim, Grant), Outcome> {
        let subject = request::subject_of(&request.spec)?;
        let judge = |claim: &NodeClaim| policy::judge(&request.spec, &subject, claim, self.shielded_nodes);
        let watched = *self.claims.get(&subject.node).ok_or(Refusal::NoClaim)?;
        judge(watched)?;
        if let Some(id) = policy::instance_id(&subject) {
            let vm = vms::at(self.shared, watched.provider_id().unwrap_or_default()).await;
            if vm.map_err(|error| Outcome::Failed(error.to_string()))?.and_then(|vm| vm.id) != Some(id) {
                return Err(Refusal::Instance.into());
            }
        }
        // The watch may be behind, and a certificate cannot be taken back.
        let claims = Api::<NodeClaim>::all(self.shared.kube.clone());
        let claim = claims.get_opt(&watched.name_any()).await?.ok_or(Refusal::NoClaim)?;
        let grant = judge(&claim)?;
        Ok((subject.node, claim, grant))
    }

    /// The write names the version that was judged, so it fails if the request has been replaced.
    async fn approve(&self, request: &CertificateSigningRequest, claim: &NodeClaim) -> kube::Result<()> {
        let mut request = request.clone();
        request.status.get_or_insert_default().conditions.get_or_insert_default().push(
            CertificateSigningRequestCondition {
                type_: APPROVED.into(),
                status: "True".into(),
                reason: Some("TenonApproved".into()),
                message: Some(format!("the node is that of NodeClaim {}", claim.name_any())),
                last_update_time: Some(Time(Timestamp::now())),
                last_transition_time: None,
            },
        );
        let requests = Api::<CertificateSigningRequest>::all(self.shared.kube.clone());
        requests.replace_subresource("approval", &request.name_any(), &PostParams::default(), &request).await.map(drop)
    }

    async fn create_node(&self, name: &str, claim: &NodeClaim) -> kube::Result<()> {
        let node = node::node_for(name, claim, &self.shared.spot_taints);
        match Api::<Node>::all(self.shared.kube.clone()).create(&PostParams::default(), &node).await {
            Ok(_) => tracing::info!(node = name, claim = claim.name_any(), "created a Node"),
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

impl From<Refusal> for Outcome {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<kube::Error> for Outcome {
    fn from(error: kube::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

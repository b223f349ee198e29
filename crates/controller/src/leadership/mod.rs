//! Leader election on Karpenter's Lease, so that no two autoscalers act at once.

mod leases;
#[cfg(test)]
mod tests;

use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, select};
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use serde_json::json;
use tenon_cloud::Mandate;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use self::leases::{Claimant, Leases};
use crate::clock::Clock;
use crate::error::Result;
use crate::requests::Requests;

pub const LEASE_NAME: &str = "karpenter-leader-election";
pub(crate) const LEASE_API: &str = "/apis/coordination.k8s.io/v1";

/// Others wait this long after the last renewal that they saw.
const DURATION: Duration = Duration::from_secs(17);
/// A leader acts this long after it sent its last renewal. The difference lets what it has sent arrive.
const TERM: Duration = Duration::from_secs(14);
const RENEWAL: Duration = Duration::from_secs(5);
/// Several attempts fit in what is left of a term.
const ATTEMPT: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_secs(1);
const HOLDER_PREFIX: &str = "tenon_";

pub fn is_tenon(holder: &str) -> bool {
    holder.starts_with(HOLDER_PREFIX)
}

#[derive(Clone, Debug, Default)]
pub enum Role {
    /// It acts from the start, and nothing keeps another from acting too.
    #[default]
    Sole,
    Candidate(Election),
    /// It only reads and reports.
    Shadow,
}

#[derive(Clone, Debug)]
pub struct Election {
    pub lease: String,
    /// For people who read the Lease.
    pub host: String,
    /// A container starts again only once its predecessor has ended, so it need not wait for that one's Lease.
    pub pod_uid: Option<String>,
}

impl Role {
    pub fn mandate(&self) -> Mandate {
        if matches!(self, Self::Sole) { Mandate::standing() } else { Mandate::withheld() }
    }
}

/// Why a leader has stopped.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Deposed {
    #[error("stopped leading, as the Lease could not be renewed in time")]
    Lapsed,
    #[error("stopped leading, as {0} has taken the Lease")]
    Replaced(String),
    #[error(
        "stopped leading, as {holder} leads in the namespace {namespace}: run one autoscaler, or give each its own --leader-election-name"
    )]
    Rival { holder: String, namespace: String },
}

pub(crate) struct Candidate {
    api: Requests,
    clock: Clock,
    mandate: Mandate,
    namespace: String,
    identity: String,
    /// What the identities of its pod's containers begin with.
    lineage: Option<String>,
    /// Tells apart the retries of candidates that began together.
    seed: u64,
    pub leases: Leases,
}

impl Candidate {
    pub fn new(
        election: &Election,
        namespace: &str,
        api: Requests,
        clock: Clock,
        mandate: Mandate,
        random: &mut fastrand::Rng,
    ) -> Self {
        let stem = format!("{HOLDER_PREFIX}{}_", election.host);
        let lineage = election.pod_uid.as_ref().map(|uid| format!("{stem}{uid}_"));
        Self {
            identity: format!("{}{:016x}", lineage.as_ref().unwrap_or(&stem), random.u64(..)),
            seed: random.u64(..),
            leases: Leases::new(&election.lease, api.clone(), clock.clone()),
            namespace: namespace.into(),
            lineage,
            api,
            clock,
            mandate,
        }
    }

    /// Waits until it leads. Returns the end of its first term.
    pub async fn campaign(&self) -> Instant {
        let (mut changes, mut told, mut random) = (self.leases.changes(), None, fastrand::Rng::with_seed(self.seed));
        loop {
            changes.mark_unchanged();
            if let Some(Claimant { namespace, holder, until }) = self.obstacle() {
                if told.replace(holder.clone()).as_ref() != Some(&holder) {
                    tracing::info!(holder, namespace, "standing by, as another autoscaler holds the Lease");
                }
                timeout_at(until, changes.changed()).await.ok();
                continue;
            }
            let end = Instant::now() + TERM;
            match timeout(2 * ATTEMPT, self.take()).await {
                Ok(Ok(true)) => {
                    self.mandate.grant_until(end);
                    tracing::info!(identity = self.identity, "leading");
                    return end;
                }
                Ok(Err(error)) if !error.is_stale() => tracing::error!(%error, "could not take the Lease"),
                _ => {}
            }
            sleep(RETRY.mul_f64(0.2 + random.f64())).await;
            // Whoever it gave way to may have given way as well.
            timeout(ATTEMPT, self.leases.read()).await.ok();
        }
    }

    /// Holds the Lease until `lead` has ended, since undoing its work needs a mandate too.
    ///
    /// `lead` is told when to give way to a rival, and is dropped if the mandate is lost.
    pub async fn preside<F: Future<Output = ()>>(
        &self,
        term: Instant,
        lead: impl FnOnce(oneshot::Receiver<()>) -> F,
    ) -> Result<(), Deposed> {
        let (give_way, gave_way) = oneshot::channel();
        let outcome = match select(pin!(self.hold(term)), pin!(lead(gave_way))).await {
            Either::Left((why @ Deposed::Rival { .. }, leading)) => {
                give_way.send(()).ok();
                leading.await;
                Err(why)
            }
            Either::Left((why, _)) => return Err(why),
            Either::Right(_) => Ok(()),
        };
        self.resign().await;
        outcome
    }

    /// Renews the Lease for as long as it can. Only after [`Deposed::Rival`] does the mandate still hold.
    async fn hold(&self, mut end: Instant) -> Deposed {
        let (mut changes, mut due) = (self.leases.changes(), end - TERM + RENEWAL);
        let deposed = loop {
            changes.mark_unchanged();
            let others = self.leases.live().into_iter().filter(|other| other.holder != self.identity);
            for Claimant { namespace, holder, .. } in others {
                if namespace == self.namespace {
                    self.mandate.revoke();
                    return Deposed::Replaced(holder);
                }
                // Another Tenon looks round once it has a Lease, and gives way.
                if !is_tenon(&holder) {
                    return Deposed::Rival { holder, namespace };
                }
            }
            if !self.mandate.holds() {
                break Deposed::Lapsed;
            }
            let sent = Instant::now();
            if sent < due {
                timeout_at(due.min(end), changes.changed()).await.ok();
                continue;
            }
            match timeout_at(end.min(sent + ATTEMPT), self.write(true)).await {
                Ok(Ok(())) if self.mandate.holds() => {
                    (end, due) = (sent + TERM, sent + RENEWAL);
                    self.mandate.grant_until(end);
                }
                outcome => {
                    let error = outcome.ok().and_then(Result::err).map(|error| error.to_string());
                    tracing::warn!(error, "could not renew the Lease");
                    // Its copy may be out of date, as after a reply that was lost.
                    timeout_at(end.min(Instant::now() + ATTEMPT), self.leases.read()).await.ok();
                    sleep_until(end.min(sent + RETRY)).await;
                }
            }
        };
        self.mandate.revoke();
        deposed
    }

    /// Lets a standby start at once.
    pub async fn resign(&self) {
        self.mandate.revoke();
        let release = async {
            self.leases.read().await?;
            if self.is_holder(self.leases.own(&self.namespace).as_ref()) { self.write(false).await } else { Ok(()) }
        };
        if !matches!(timeout(ATTEMPT, release).await, Ok(Ok(()))) {
            tracing::warn!("could not release the Lease, so a standby must wait for it to run out");
        }
    }

    /// The live Lease of another process that lasts longest.
    fn obstacle(&self) -> Option<Claimant> {
        let is_own = |holder: &str| {
            holder == self.identity || self.lineage.as_ref().is_some_and(|stem| holder.starts_with(stem))
        };
        self.leases.live().into_iter().filter(|other| !is_own(&other.holder)).max_by_key(|other| other.until)
    }

    /// Of two that take Leases in different namespaces at once, the later to look round sees the other.
    async fn take(&self) -> Result<bool> {
        self.leases.read().await?;
        if self.obstacle().is_some() {
            return Ok(false);
        }
        self.write(true).await?;
        self.leases.read().await?;
        let is_alone = self.obstacle().is_none();
        if !is_alone {
            self.resign().await;
        }
        Ok(is_alone)
    }

    fn is_holder(&self, lease: Option<&Lease>) -> bool {
        lease.and_then(leases::holder) == Some(&self.identity)
    }

    /// Holds or releases its own Lease, unless that has changed since it was last seen.
    async fn write(&self, held: bool) -> Result<()> {
        let (old, now) = (self.leases.own(&self.namespace), MicroTime(self.clock.now()));
        let mut spec = LeaseSpec {
            holder_identity: Some(if held { self.identity.clone() } else { String::new() }),
            lease_duration_seconds: Some(if held { DURATION.as_secs() as i32 } else { 1 }),
            renew_time: Some(now.clone()),
            ..LeaseSpec::default()
        };
        if !self.is_holder(old.as_ref()) {
            let transitions = old.as_ref().and_then(|old| old.spec.as_ref()?.lease_transitions);
            (spec.acquire_time, spec.lease_transitions) =
                (Some(now), Some(transitions.map_or(0, |n| n.saturating_add(1))));
        }
        let (all, name) = (format!("{LEASE_API}/namespaces/{}/leases", self.namespace), &self.leases.name);
        let written = match old.and_then(|old| old.metadata.resource_version) {
            Some(version) => {
                let patch = json!({"metadata": {"resourceVersion": version}, "spec": spec});
                self.api.patch(&format!("{all}/{name}"), &patch).await?
            }
            None => self.api.post(&all, &json!({"metadata": {"name": name}, "spec": spec})).await?,
        };
        self.leases.note(written);
        Ok(())
    }
}

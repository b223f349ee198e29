//! The Leases of one name in every namespace, and which of them are live.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::coordination::v1::Lease;
use kube::core::ObjectList;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use tokio::sync::watch;
use tokio::time::Instant;

use super::LEASE_API;
use crate::clock::{Clock, since};
use crate::error::Result;
use crate::requests::Requests;

/// Clocks differ, so a Lease is timed from when it was seen to change. No clock is wrong by this much, though.
const MOST_SKEW: Duration = Duration::from_mins(5);

pub(crate) struct Leases {
    pub name: String,
    api: Requests,
    clock: Clock,
    /// By namespace.
    seen: watch::Sender<BTreeMap<String, Seen>>,
}

struct Seen {
    lease: Lease,
    until: Instant,
    /// Its holder may not know yet, and so is still waited for.
    deleted: bool,
}

/// Whoever holds a live Lease.
pub(super) struct Claimant {
    pub namespace: String,
    pub holder: String,
    pub until: Instant,
}

pub(super) fn holder(lease: &Lease) -> Option<&String> {
    lease.spec.as_ref()?.holder_identity.as_ref().filter(|holder| !holder.is_empty())
}

impl Leases {
    pub(super) fn new(name: &str, api: Requests, clock: Clock) -> Self {
        Self { name: name.into(), api, clock, seen: watch::Sender::default() }
    }

    /// Watches for ever, and calls `listed` after each whole list.
    pub async fn follow(&self, listed: impl Fn()) {
        let config = watcher::Config::default().fields(&format!("metadata.name={}", self.name));
        let mut events = watcher(Api::<Lease>::all(self.api.0.clone()), config).default_backoff().boxed();
        while let Some(event) = events.next().await {
            match event {
                Ok(watcher::Event::Apply(lease) | watcher::Event::InitApply(lease)) => self.note(lease),
                Ok(watcher::Event::InitDone) => listed(),
                // A write finds out that it has gone.
                Ok(watcher::Event::Init | watcher::Event::Delete(_)) => {}
                Err(error) => tracing::warn!(%error, "could not watch the Leases of all namespaces"),
            }
        }
    }

    /// From the API server, whatever the watch has shown.
    pub(super) async fn read(&self) -> Result<()> {
        let path = format!("{LEASE_API}/leases?fieldSelector=metadata.name%3D{}", self.name);
        let leases: ObjectList<Lease> = self.api.get(&path).await?;
        // The list's word stands whatever its versions, which go back when etcd is restored.
        self.seen.send_modify(|all| all.values_mut().for_each(|seen| seen.deleted = true));
        leases.into_iter().for_each(|lease| self.note(lease));
        Ok(())
    }

    pub(super) fn note(&self, lease: Lease) {
        let version = |lease: &Lease| lease.resource_version()?.parse::<u64>().ok();
        let spec = lease.spec.clone().unwrap_or_default();
        let lasts = Duration::from_secs(spec.lease_duration_seconds.and_then(|n| n.try_into().ok()).unwrap_or(0));
        let is_ancient = spec.renew_time.is_some_and(|renewed| since(renewed.0, self.clock.now()) > lasts + MOST_SKEW);
        self.seen.send_modify(|all| {
            let namespace = lease.namespace().unwrap_or_default();
            let until = match all.get(&namespace) {
                Some(old) if !old.deleted && version(&lease) < version(&old.lease) => return,
                Some(old) if old.lease.spec == lease.spec => old.until,
                None if is_ancient => Instant::now(),
                _ => Instant::now() + lasts,
            };
            all.insert(namespace, Seen { lease, until, deleted: false });
        });
    }

    pub(super) fn changes(&self) -> watch::Receiver<impl Sized + use<>> {
        self.seen.subscribe()
    }

    pub(super) fn own(&self, namespace: &str) -> Option<Lease> {
        self.seen.borrow().get(namespace).filter(|seen| !seen.deleted).map(|seen| seen.lease.clone())
    }

    pub(super) fn live(&self) -> Vec<Claimant> {
        let claimant = |(namespace, seen): (&String, &Seen)| {
            let holder = holder(&seen.lease).filter(|_| Instant::now() < seen.until)?.clone();
            Some(Claimant { namespace: namespace.clone(), holder, until: seen.until })
        };
        self.seen.borrow().iter().filter_map(claimant).collect()
    }
}

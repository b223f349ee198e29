//! Keeping the ConfigMaps in step with the daemon. Nothing else waits for it, or fails with it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use kube::core::ObjectList;
use serde::de::IgnoredAny;
use tenon_api::{NodeClaim, keys};
use tenon_cloud::{DisruptionMode, NodeClasses, Pause};
use tokio::time::Instant;

use super::config_maps::{self, SELECTOR, is_head, lessons_of};
use super::{LaunchFailure, Lessons, Setup, SoldOut};
use crate::clock::since;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::index::expected_pods;
use crate::objects::uid;
use crate::pace::Backoff;
use crate::queue::{Next, Worker};

/// A burst of changes is written once.
const PERIOD: Duration = Duration::from_secs(2);
/// To mend what someone has deleted.
const REREAD: Duration = Duration::from_mins(30);
const RETRY: Backoff = Backoff { first: PERIOD, longest: Duration::from_mins(5) };
/// These keep the lessons within one ConfigMap.
const MOST_FAILURES: usize = 50;
const MOST_BACKOFFS: usize = 1000;

pub(crate) struct Publisher {
    context: Arc<Context>,
    /// One moment on both clocks, so that a pause is always written as the same time of day.
    anchor: (Instant, Timestamp),
    stored: Option<Stored>,
    recalled: bool,
    /// Attempts that have failed in a row.
    failures: u32,
}

/// What the cluster holds.
struct Stored {
    read: Instant,
    head: Option<ConfigMap>,
    /// The UID of each part, by name.
    parts: BTreeMap<String, String>,
    /// The classes and the mode that the current parts were made from, and those parts' names.
    setup: Option<(Arc<NodeClasses>, DisruptionMode, Vec<String>)>,
    /// `None` until the head is known to be up to date.
    lessons: Option<Lessons>,
}

impl Worker for Publisher {
    async fn step(&mut self) -> Result<Next> {
        let Err(error) = self.publish().await else {
            self.failures = 0;
            return Ok(Next::After(PERIOD));
        };
        if self.failures == 0 {
            tracing::warn!(%error, "could not publish the daemon's state, which plan, explain and a restart will lack");
        }
        self.failures += 1;
        Ok(Next::After(RETRY.after(self.failures)))
    }
}

impl Publisher {
    pub async fn resume(context: Arc<Context>) -> Self {
        let anchor = (Instant::now(), context.clock.now());
        let mut publisher = Self { anchor, context, stored: None, recalled: false, failures: 0 };
        // The first step meets a failure again, and reports it.
        publisher.recall().await.ok();
        publisher
    }

    /// Takes back what an earlier process had learned, once. Nothing is written over it until then.
    async fn recall(&mut self) -> Result<()> {
        if self.recalled {
            return Ok(());
        }
        let stored = self.read().await?;
        match stored.head.as_ref().map(lessons_of) {
            Some(Ok(lessons)) => self.take_back(lessons),
            Some(Err(error)) => tracing::warn!(%error, "starting without what an earlier process had learned"),
            None => {}
        }
        self.context.state().note_takeover();
        (self.stored, self.recalled) = (Some(stored), true);
        Ok(())
    }

    fn take_back(&self, lessons: Lessons) {
        let (instant, time) = self.anchor;
        let pause = |SoldOut { offering, until, pause }: &SoldOut| {
            let until = instant.checked_add(since(time, *until))?.checked_sub(since(*until, time))?;
            Some((offering.clone(), Pause { length: *pause, until }))
        };
        self.context.cloud.resume_pauses(lessons.sold_out.iter().filter_map(pause));
        let mut state = self.context.state();
        lessons.teach(&mut state.index, time);
        state.index.set_sold_out(self.context.cloud.sold_out().borrow().clone());
        (state.failures, state.taken_over) = (lessons.failures.into(), lessons.taken_over);
    }

    fn lessons(&self) -> Lessons {
        let (instant, time) = self.anchor;
        let sold_out = |(offering, Pause { length, until })| {
            let until = time.checked_add(until - instant).ok()?.checked_sub(instant - until).ok()?;
            Some(SoldOut { offering, until, pause: length })
        };
        let sold_out = self.context.cloud.all_pauses().into_iter().filter_map(sold_out).collect();
        let (mut state, now) = (self.context.state(), self.context.clock.now());
        state.changed |= state.index.forget_old_sizes(now).plan;
        state.index.backoffs_mut().forget_old(now);
        Lessons {
            sold_out,
            sizes: state.index.sizes().cloned().collect(),
            backoffs: state.index.backoffs().iter().take(MOST_BACKOFFS).cloned().collect(),
            failures: state.failures.iter().cloned().collect(),
            taken_over: state.taken_over,
            paused: state.disruptions.setbacks.halted().into_iter().collect(),
        }
    }

    fn path(&self) -> String {
        format!("/api/v1/namespaces/{}/configmaps", self.context.namespace())
    }

    async fn read(&self) -> Result<Stored> {
        let path = format!("{}?labelSelector={SELECTOR}%3D{}", self.path(), self.context.cloud.identity().name);
        let maps: ObjectList<ConfigMap> = self.context.api.get(&path).await?;
        let (mut heads, parts): (Vec<_>, Vec<_>) = maps.into_iter().partition(is_head);
        let parts = parts.iter().map(|part| (part.name_any(), uid(part).into())).collect();
        Ok(Stored { read: Instant::now(), head: heads.pop(), parts, setup: None, lessons: None })
    }

    /// After a failure nothing is taken to be known of the cluster.
    async fn publish(&mut self) -> Result<()> {
        let recalled = self.recall().await;
        let lessons = self.lessons();
        recalled?;
        let mut stored = match self.stored.take().filter(|stored| stored.read.elapsed() < REREAD) {
            Some(stored) => stored,
            None => self.read().await?,
        };
        let classes = self.context.cloud.classes().borrow().clone().unwrap_or_default();
        let mode = self.context.state().index.config().disruption;
        let names = match stored.setup.take().filter(|(held, was, _)| Arc::ptr_eq(held, &classes) && *was == mode) {
            Some((.., names)) => names,
            None => {
                stored.lessons = None;
                self.write_parts(&mut stored, classes.clone()).await?
            }
        };
        if stored.lessons.as_ref() != Some(&lessons) {
            self.write_head(&mut stored, &names, &lessons).await?;
        }
        for (name, uid) in stored.parts.iter().filter(|(name, _)| !names.contains(name)) {
            self.context.api.delete::<IgnoredAny>(&format!("{}/{name}", self.path()), uid, None).await?;
        }
        stored.parts.retain(|name, _| names.contains(name));
        self.stored = Some(Stored { setup: Some((classes, mode, names)), lessons: Some(lessons), ..stored });
        Ok(())
    }

    async fn write_parts(&self, stored: &mut Stored, classes: Arc<NodeClasses>) -> Result<Vec<String>> {
        let Context { settings, cloud, api, .. } = &*self.context;
        let setup = Setup {
            provider: cloud.identity().name.into(),
            classes,
            sample: settings.sample,
            config: self.context.state().index.config().clone(),
            policy: settings.policy,
            overlays: settings.overlays,
            spot_to_spot: settings.spot_to_spot,
            gates: settings.gates,
        };
        let parts = self.context.clock.compute(move || config_maps::parts(&setup)).await;
        let parts = parts.map_err(io::Error::from).flatten().map_err(Error::Unpackable)?;
        for part in &parts {
            if let Entry::Vacant(absent) = stored.parts.entry(part.name_any()) {
                let created: ConfigMap = api.post(&self.path(), part).await?;
                absent.insert(uid(&created).into());
            }
        }
        Ok(parts.iter().map(ResourceExt::name_any).collect())
    }

    async fn write_head(&self, stored: &mut Stored, parts: &[String], lessons: &Lessons) -> Result<()> {
        let Context { cloud, api, .. } = &*self.context;
        let head = config_maps::head(cloud.identity().name, parts, lessons).map_err(Error::Unpackable)?;
        match &stored.head {
            Some(old) if old.data == head.data && old.binary_data == head.binary_data => {}
            Some(old) => _ = api.patch::<IgnoredAny>(&format!("{}/{}", self.path(), old.name_any()), &head).await?,
            None => _ = api.post::<IgnoredAny>(&self.path(), &head).await?,
        }
        stored.head = Some(head);
        Ok(())
    }
}

/// Remembers why a claim is being given up.
pub(crate) fn note_failure(context: &Context, claim: &NodeClaim, reason: &str, message: impl ToString) {
    let failure = LaunchFailure {
        claim: claim.name_any().into(),
        pool: claim.pool().map(Into::into),
        pods: expected_pods(claim).map(|(namespace, name)| format!("{namespace}/{name}")).collect(),
        choice: claim.annotations().get(keys::CHOICE).cloned(),
        reason: reason.into(),
        message: message.to_string(),
        at: context.clock.now(),
    };
    let failures = &mut context.state().failures;
    failures.retain(|earlier| earlier.claim != failure.claim);
    failures.push_back(failure);
    failures.drain(..failures.len().saturating_sub(MOST_FAILURES));
}

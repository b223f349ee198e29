//! The node-class controller. Each class has a worker of its own, so none waits for another.

mod claims;
mod findings;
mod interned;
mod object;
mod resolver;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::{AbortHandle, abortable};
use futures::stream::FuturesUnordered;
use kube::api::{ApiResource, DynamicObject};
use kube::runtime::watcher::Event;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

pub use self::findings::{Findings, list};
use self::interned::Interned;
use self::object::Object;
pub use self::resolver::{INVALID, Pass, Resolver, TERMINATING};
use self::worker::Worker;
use crate::market::Latest;
use crate::{Mandate, NodeClass, NodeClasses};

const FACTS_REFRESH: Duration = Duration::from_mins(5);
const FIRST_RETRY: Duration = Duration::from_secs(1);
/// How long, at the start, a class that is Ready waits for the others. Their claims fail while they are not Ready.
const STRAGGLERS_AWAITED: Duration = Duration::from_secs(20);

/// The classes that can launch, by name.
pub type Launchable<Resolved> = watch::Sender<BTreeMap<String, Arc<Resolved>>>;

struct Controller<'a, R: Resolver> {
    resolver: &'a R,
    kube: &'a kube::Client,
    mandate: &'a Mandate,
    resolved: &'a Launchable<R::Resolved>,
    classes: &'a Latest<NodeClasses>,
    /// Untyped, so that a malformed class can still be told so, and finalized.
    api: Api<DynamicObject>,
    facts: Latest<R::Facts>,
    market: Latest<R::Market>,
    catalogs: Interned,
    reports: watch::Sender<Reports>,
}

#[derive(Default)]
struct Reports {
    listed: bool,
    classes: NodeClasses,
    /// The classes whose workers have yet to finish a pass.
    awaited: BTreeSet<String>,
}

/// Keeps `resolved` and `classes` current, until it is dropped. It writes to the classes while the mandate holds.
pub async fn run<R: Resolver>(
    resolver: &R,
    kube: &kube::Client,
    mandate: &Mandate,
    resolved: &Launchable<R::Resolved>,
    classes: &Latest<NodeClasses>,
) {
    let controller = Controller {
        resolver,
        kube,
        mandate,
        resolved,
        classes,
        api: Api::all_with(kube.clone(), &ApiResource::erase::<R::Class>(&())),
        facts: watch::Sender::default(),
        market: watch::Sender::default(),
        catalogs: Interned::default(),
        reports: watch::Sender::default(),
    };
    tokio::join!(
        controller.watch(),
        controller.follow_facts(),
        resolver.follow_market(&controller.market),
        controller.publish(),
    );
}

impl<R: Resolver> Controller<'_, R> {
    async fn watch(&self) {
        let mut events = std::pin::pin!(watcher(self.api.clone(), watcher::Config::default()).default_backoff());
        let mut workers = FuturesUnordered::new();
        let mut running = BTreeMap::<String, (Object, AbortHandle)>::new();
        let mut listed = BTreeSet::new();
        loop {
            let event = tokio::select! {
                Some(event) = events.next() => event,
                Some(_) = workers.next() => continue,
                else => return,
            };
            match event {
                Err(error) => {
                    tracing::warn!(%error, "could not watch {}es: are the CRDs installed?", R::IDENTITY.class_kind)
                }
                Ok(Event::Init) => listed.clear(),
                Ok(Event::Apply(new) | Event::InitApply(new)) => {
                    let name = new.name_any();
                    listed.insert(name.clone());
                    if let Some((object, _)) = running.get(&name).filter(|(object, _)| object.get().uid() == new.uid())
                    {
                        object.offer(new);
                        continue;
                    }
                    self.stop(&name, running.remove(&name));
                    self.reports.send_modify(|reports| reports.awaited.extend([name.clone()]));
                    let object = Object::new(new);
                    let (work, handle) = abortable(Box::pin(Worker::new(self, object.clone()).run()));
                    workers.push(work);
                    running.insert(name, (object, handle));
                }
                Ok(Event::Delete(old)) => {
                    listed.remove(&old.name_any());
                    self.stop(&old.name_any(), running.remove(&old.name_any()));
                }
                Ok(Event::InitDone) => {
                    for name in running.keys().filter(|name| !listed.contains(*name)).cloned().collect::<Vec<_>>() {
                        self.stop(&name, running.remove(&name));
                    }
                    self.reports.send_modify(|reports| reports.listed = true);
                }
            }
        }
    }

    fn stop(&self, name: &str, worker: Option<(Object, AbortHandle)>) {
        let Some((_, handle)) = worker else { return };
        handle.abort();
        self.resolved.send_if_modified(|all| all.remove(name).is_some());
        self.reports.send_modify(|reports| {
            reports.classes.remove(name);
            reports.awaited.remove(name);
        });
    }

    fn report(&self, name: &str, class: NodeClass, resolved: Option<R::Resolved>) {
        self.resolved.send_if_modified(|all| match resolved {
            Some(new) if all.get(name).is_some_and(|old| **old == new) => false,
            Some(new) => {
                all.insert(name.into(), Arc::new(new));
                true
            }
            None => all.remove(name).is_some(),
        });
        self.reports.send_modify(|reports| drop(reports.classes.insert(name.into(), class)));
    }

    async fn publish(&self) {
        let mut reports = self.reports.subscribe();
        let is_ready = |class: &NodeClass| class.not_ready.is_none();
        let has_begun = |all: &Reports| all.listed && (all.awaited.is_empty() || all.classes.values().any(is_ready));
        let _ = reports.wait_for(has_begun).await.map(drop);
        let _ =
            timeout(STRAGGLERS_AWAITED, async { reports.wait_for(|all| all.awaited.is_empty()).await.map(drop) }).await;
        loop {
            let classes = Some(Arc::new(reports.borrow_and_update().classes.clone()));
            self.classes.send_if_modified(|old| {
                let differs = *old != classes;
                if differs {
                    *old = classes;
                }
                differs
            });
            let _ = reports.changed().await;
        }
    }

    async fn follow_facts(&self) {
        let (mut facts, mut retry) = (R::Facts::default(), FIRST_RETRY);
        loop {
            let complete = self.resolver.refresh_facts(&mut facts).await;
            if self.facts.borrow().as_deref() != Some(&facts) {
                self.facts.send_replace(Some(Arc::new(facts.clone())));
            }
            sleep(if complete { FACTS_REFRESH } else { retry }).await;
            retry = if complete { FIRST_RETRY } else { (retry * 2).min(FACTS_REFRESH) };
        }
    }
}

//! What the cluster holds, and has held, as told by watches.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Context, Result};
use futures::TryStreamExt;
use futures::future::try_join_all;
use kube::api::{ApiResource, DynamicObject, ListParams, TypeMeta, WatchEvent, WatchParams};
use tokio::sync::watch;

use crate::api::{is_outage, refusal, resource};
use crate::wait::POLL;
use crate::{Api, Object};

/// Each kind has its own watch, so one may run a little ahead of another.
#[derive(Clone, Default)]
pub struct View {
    pub nodes: Collection,
    pub pods: Collection,
    pub claims: Collection,
    pub pools: Collection,
    pub overlays: Collection,
    pub events: Collection,
}

type Field = fn(&mut View) -> &mut Collection;

const WATCHED: [(&str, &str, Field); 6] = [
    ("v1", "Node", |view| &mut view.nodes),
    ("v1", "Pod", |view| &mut view.pods),
    ("karpenter.sh/v1", "NodeClaim", |view| &mut view.claims),
    ("karpenter.sh/v1", "NodePool", |view| &mut view.pools),
    ("karpenter.sh/v1alpha1", "NodeOverlay", |view| &mut view.overlays),
    ("v1", "Event", |view| &mut view.events),
];

impl View {
    /// The running pods whose `app` label is this.
    pub fn running(&self, app: &str) -> Vec<&Object> {
        self.pods.filter(|pod| pod.app() == app && pod.is_running())
    }

    /// The node of one of an app's running pods.
    pub fn node_of(&self, app: &str) -> Result<&Object> {
        let node = self.running(app).first().and_then(|pod| self.nodes.get(pod.node_name()));
        node.with_context(|| format!("{app} runs on no node"))
    }

    pub fn claim_of(&self, node: &Object) -> Result<&Object> {
        let claim = self.claims.iter().find(|claim| claim.text("/status/nodeName") == node.name());
        claim.with_context(|| format!("{} has no claim", node.name()))
    }

    /// Claims and managed nodes are paired, every one is initialized, and none is held or leaving.
    pub fn is_settled(&self) -> bool {
        let nodes = self.nodes.filter(|node| !node.pool().is_empty());
        let is_open = |node: &Object| node.label("karpenter.sh/initialized").is_some() && !node.is_held();
        let is_claimed = |node| self.claim_of(node).is_ok_and(|claim| claim.is("Ready") && !claim.is_deleting());
        nodes.len() == self.claims.count()
            && nodes.iter().all(|node| is_open(node) && !node.is_leaving() && is_claimed(node))
    }
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for object in [&self.pools, &self.overlays, &self.claims].into_iter().flat_map(Collection::iter) {
            let unmet = object.items("/status/conditions").iter().filter(|condition| condition["status"] != "True");
            let unmet: Vec<_> =
                unmet.map(|condition| format!("{} {}", condition["type"], condition["message"])).collect();
            writeln!(f, "{} {}: not [{}]", object.text("/kind"), object.name(), unmet.join(", "))?;
        }
        for node in self.nodes.iter() {
            let (ready, held, leaving) = (node.is("Ready"), node.is_held(), node.is_leaving());
            let (name, kind, taints) = (node.name(), node.instance_type(), node.taints());
            writeln!(f, "Node {name}: {kind} ready={ready} held={held} leaving={leaving} {taints:?}")?;
        }
        for pod in self.pods.iter() {
            writeln!(f, "Pod {}: {} on {:?}", pod.name(), pod.text("/status/phase"), pod.node_name())?;
        }
        Ok(())
    }
}

/// The objects of one kind. Its history lets a test say "never" without sampling.
#[derive(Clone, Default)]
pub struct Collection {
    by_uid: BTreeMap<String, Object>,
    changes: Vec<Change>,
}

#[derive(Clone)]
pub struct Change {
    pub object: Object,
    pub gone: bool,
}

impl Collection {
    pub fn iter(&self) -> impl Iterator<Item = &Object> {
        self.by_uid.values()
    }

    pub fn count(&self) -> usize {
        self.by_uid.len()
    }

    pub fn get(&self, name: &str) -> Option<&Object> {
        self.iter().find(|object| object.name() == name)
    }

    pub fn filter(&self, wanted: impl Fn(&Object) -> bool) -> Vec<&Object> {
        self.iter().filter(|object| wanted(object)).collect()
    }

    /// Every version of every object, oldest first.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// How many objects were like this at some time, counting those that have gone.
    pub fn ever(&self, wanted: impl Fn(&Object) -> bool) -> usize {
        let versions = self.changes.iter().map(|change| &change.object);
        versions.filter(|object| wanted(object)).map(Object::uid).collect::<BTreeSet<_>>().len()
    }

    /// The resource version at which an object was first like this. One etcd numbers the changes of all kinds.
    pub fn first_revision(&self, wanted: impl Fn(&Object) -> bool) -> Option<u64> {
        let first = self.changes.iter().find(|change| wanted(&change.object))?;
        first.object.text("/metadata/resourceVersion").parse().ok()
    }

    /// How many objects there have been.
    pub fn created(&self) -> usize {
        self.ever(|_| true)
    }

    /// The most objects that were like this at one time.
    pub fn peak(&self, wanted: impl Fn(&Object) -> bool) -> usize {
        self.counts(wanted).max().unwrap_or_default()
    }

    /// How many objects were like this after each change.
    pub fn counts(&self, wanted: impl Fn(&Object) -> bool) -> impl Iterator<Item = usize> {
        let mut matching = BTreeSet::new();
        self.changes.iter().map(move |Change { object, gone }| {
            if !gone && wanted(object) {
                matching.insert(object.uid());
            } else {
                matching.remove(object.uid());
            }
            matching.len()
        })
    }

    fn record(&mut self, change: Change) {
        if change.gone {
            self.by_uid.remove(change.object.uid());
        } else {
            self.by_uid.insert(change.object.uid().into(), change.object.clone());
        }
        self.changes.push(change);
    }

    /// Records how a list differs from what is held.
    fn catch_up(&mut self, listed: Vec<Object>) {
        let present: BTreeSet<_> = listed.iter().map(Object::uid).collect();
        let gone: Vec<_> = self.iter().filter(|object| !present.contains(object.uid())).cloned().collect();
        gone.into_iter().for_each(|object| self.record(Change { object, gone: true }));
        for object in listed {
            if self.by_uid.get(object.uid()).is_none_or(|held| **held != *object) {
                self.record(Change { object, gone: false });
            }
        }
    }
}

/// Keeps the view current. Fails if a change could have been missed, as the history would then mislead. Only an outage
/// of the API server excuses that.
pub(crate) async fn mirror(api: Api, view: watch::Sender<View>) -> Result<()> {
    let followers = WATCHED.map(|(api_version, kind, field)| {
        let resource = resource(api_version, kind);
        Follower { objects: kube::Api::all_with(api.client.clone(), &resource), resource, field, view: &view }
    });
    try_join_all(followers.iter().map(Follower::run)).await?;
    Ok(())
}

struct Follower<'a> {
    objects: kube::Api<DynamicObject>,
    resource: ApiResource,
    field: Field,
    view: &'a watch::Sender<View>,
}

impl Follower<'_> {
    async fn run(&self) -> Result<()> {
        let mut start = self.list().await?;
        let (mut version, mut had_outage) = (start.clone(), false);
        loop {
            let outcome = match self.watch(&mut version).await {
                // The server's cache of a new kind may begin later than the list.
                Err(error) if refusal(&error) == Some(410) && (had_outage || version == start) => {
                    self.list().await.map(|listed| (start, version) = (listed.clone(), listed))
                }
                outcome => outcome,
            };
            match outcome {
                Err(error) if is_outage(&error) => {
                    had_outage = true;
                    tokio::time::sleep(POLL).await;
                }
                outcome => outcome.with_context(|| format!("watching {}", self.resource.plural))?,
            }
        }
    }

    /// Returns the version to watch from.
    async fn list(&self) -> Result<String> {
        let list = self.objects.list(&ListParams::default()).await?;
        let listed = list.items.into_iter().map(|object| self.plain(object)).collect::<Result<_>>()?;
        self.view.send_modify(|view| (self.field)(view).catch_up(listed));
        Ok(list.metadata.resource_version.unwrap_or_default())
    }

    async fn watch(&self, version: &mut String) -> Result<()> {
        let mut events = std::pin::pin!(self.objects.watch(&WatchParams::default(), version).await?);
        while let Some(event) = events.try_next().await? {
            let (object, gone) = match event {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => (self.plain(object)?, false),
                WatchEvent::Deleted(object) => (self.plain(object)?, true),
                WatchEvent::Bookmark(bookmark) => {
                    *version = bookmark.metadata.resource_version;
                    continue;
                }
                WatchEvent::Error(status) => return Err(kube::Error::Api(status).into()),
            };
            *version = object.text("/metadata/resourceVersion").into();
            self.view.send_modify(|view| (self.field)(view).record(Change { object, gone }));
        }
        Ok(())
    }

    fn plain(&self, mut object: DynamicObject) -> Result<Object> {
        // A list's items do not say what they are.
        let ApiResource { api_version, kind, .. } = self.resource.clone();
        object.types = Some(TypeMeta { api_version, kind });
        object.metadata.managed_fields = None;
        Ok(serde_json::to_value(object)?.into())
    }
}

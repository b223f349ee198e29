//! What the cluster holds, and has held, as told by watches.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Context, Result, bail};
use futures::TryStreamExt;
use futures::future::try_join_all;
use kube::api::{DynamicObject, ListParams, TypeMeta, WatchEvent, WatchParams};
use tokio::sync::watch;

use crate::api::resource;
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
}

/// Keeps the view current. Fails if a change could have been missed, as the history would then mislead.
pub(crate) async fn mirror(api: Api, view: watch::Sender<View>) -> Result<()> {
    try_join_all(WATCHED.map(|(api_version, kind, field)| follow(&api, api_version, kind, field, &view))).await?;
    Ok(())
}

async fn follow(api: &Api, api_version: &str, kind: &str, field: Field, view: &watch::Sender<View>) -> Result<()> {
    let objects = kube::Api::<DynamicObject>::all_with(api.client.clone(), &resource(api_version, kind));
    let change = |mut object: DynamicObject, gone| -> Result<Change> {
        // A list's items do not say what they are.
        object.types = Some(TypeMeta { api_version: api_version.into(), kind: kind.into() });
        object.metadata.managed_fields = None;
        Ok(Change { object: serde_json::to_value(object)?.into(), gone })
    };
    'list: loop {
        let list = objects.list(&ListParams::default()).await?;
        let mut listed = Collection::default();
        for object in list.items {
            listed.record(change(object, false)?);
        }
        view.send_modify(|view| *field(view) = listed);
        let start = list.metadata.resource_version.unwrap_or_default();
        let mut version = start.clone();
        loop {
            let mut events = std::pin::pin!(objects.watch(&WatchParams::default(), &version).await?);
            while let Some(event) = events.try_next().await.with_context(|| format!("watching {kind}s"))? {
                let change = match event {
                    WatchEvent::Added(object) | WatchEvent::Modified(object) => change(object, false)?,
                    WatchEvent::Deleted(object) => change(object, true)?,
                    WatchEvent::Bookmark(bookmark) => {
                        version = bookmark.metadata.resource_version;
                        continue;
                    }
                    // The server's cache of a new kind may begin later than the list.
                    WatchEvent::Error(status) if status.code == 410 && version == start => continue 'list,
                    WatchEvent::Error(status) => bail!("watching {kind}s: {status}"),
                };
                version = change.object.text("/metadata/resourceVersion").into();
                view.send_modify(|view| field(view).record(change));
            }
        }
    }
}

//! Keeping the state in step with one kind of object.

use std::fmt::Debug;
use std::pin::pin;
use std::time::Duration;

use futures::AsyncBufReadExt;
use kube::Resource;
use kube::api::{ObjectMeta, WatchEvent};
use serde::de::DeserializeOwned;
use tenon_api::slim::Guarded;

use crate::collection::{ANY_VERSION, Collection};
use crate::context::Context;
use crate::index::Source;
use crate::pace::Backoff;
use crate::state::State;

/// Short, since the daemon is blind meanwhile.
const RETRY: Backoff = Backoff { first: Duration::from_millis(200), longest: Duration::from_secs(5) };
/// How often a kind that the cluster may lack is looked for.
const ABSENT: Backoff = Backoff { first: Duration::from_secs(30), longest: Duration::from_secs(120) };
/// A watch that has been silent for this long is taken for dead.
const SILENCE: Duration = Duration::from_secs(290);
/// The same for a list, while which nothing may act.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) enum Update<K> {
    Apply(K, Source),
    Delete(ObjectMeta),
    /// It exists but cannot be read, so its last good version stands.
    Unreadable(ObjectMeta),
    ListBegins,
    /// Whatever the list has not shown had gone by this version.
    ListEnds(Option<String>),
}

pub(crate) trait Watched:
    Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static
{
    /// A field selector.
    const ONLY: Option<&'static str> = None;
    /// A cluster without its CRD has none of the kind, until that is installed.
    const OPTIONAL: bool = false;
    /// There are so many that they are listed from the server's cache, which may lag as a watch does.
    const NUMEROUS: bool = false;

    fn fold(state: &mut State, update: Update<Self>);
}

/// Lists and then watches, for ever.
pub(crate) async fn follow<K: Watched>(context: &Context, kind: &'static str) {
    let version = K::NUMEROUS.then(|| ANY_VERSION.into());
    let mut follower = Follower { context, kind, version, listed: false, failures: 0 };
    loop {
        let outcome = if follower.listed { follower.watch::<K>().await } else { follower.list::<K>().await };
        let Err(error) = outcome else {
            follower.failures = 0;
            continue;
        };
        follower.failures += 1;
        let code = if let kube::Error::Api(status) = &error { Some(status.code) } else { None };
        let mut backoff = RETRY;
        match code {
            Some(404) if K::OPTIONAL => {
                // Its objects went with its CRD.
                for update in [Update::ListBegins, Update::ListEnds(None)] {
                    K::fold(&mut context.state(), update);
                }
                context.mark_synced(kind);
                backoff = ABSENT;
            }
            Some(404) => {
                let fix = "run `tenon crds | kubectl apply --server-side -f -`";
                tracing::error!(kind, "the cluster lacks this kind: {fix}");
            }
            // Routine: the server's cache is still filling, or has moved past our place in it.
            Some(410 | 429) => {}
            _ => tracing::warn!(kind, %error, "a watch failed, and will resume"),
        }
        // The cache may be behind us, or its one reply too long for the server's time limit. Pages have neither fault.
        if !follower.listed && code != Some(429) {
            follower.version = None;
        }
        follower.listed &= !matches!(code, Some(404 | 410));
        tokio::time::sleep(backoff.after(follower.failures)).await;
    }
}

struct Follower<'c> {
    context: &'c Context,
    kind: &'static str,
    /// The latest that has been seen.
    version: Option<String>,
    /// A watch can carry on from that version.
    listed: bool,
    /// In a row.
    failures: u32,
}

impl Follower<'_> {
    async fn list<K: Watched>(&mut self) -> kube::Result<()> {
        K::fold(&mut self.context.state(), Update::ListBegins);
        let apply = |object| {
            self.apply::<K>(object);
            kube::Result::<()>::Ok(())
        };
        let not_older_than = self.version.as_deref().filter(|_| K::NUMEROUS);
        let version = collection::<K>(self.context).list(not_older_than, apply).await?;
        (self.version, self.listed) = (version, true);
        K::fold(&mut self.context.state(), Update::ListEnds(self.version.clone()));
        self.context.mark_synced(self.kind);
        Ok(())
    }

    /// Until the server ends the watch, or falls silent.
    async fn watch<K: Watched>(&mut self) -> kube::Result<()> {
        if self.failures > 0 && self.is_ahead_of_server::<K>().await? {
            tracing::warn!(kind = self.kind, "the cluster's versions have gone back, so it is listed again");
            (self.version, self.listed) = (None, false);
            return Ok(());
        }
        let from = self.version.as_deref().unwrap_or_default();
        let query = [("watch", "true"), ("allowWatchBookmarks", "true"), ("resourceVersion", from)];
        let (mut body, mut line) = (pin!(collection::<K>(self.context).open(&query).await?), Vec::new());
        // A server that ends every watch at once must not be asked in a tight loop.
        let soonest = tokio::time::sleep(RETRY.first);
        while let Ok(read) = tokio::time::timeout(SILENCE, body.read_until(b'\n', &mut line)).await {
            read.map_err(kube::Error::ReadEvents)?;
            if !line.ends_with(b"\n") {
                break;
            }
            self.take(event::<K>(&line).map_err(kube::Error::SerdeError)?)?;
            line.clear();
        }
        soonest.await;
        Ok(())
    }

    /// As after etcd is restored. The server would accept the watch, and send nothing until it had caught up.
    async fn is_ahead_of_server<K: Watched>(&self) -> kube::Result<bool> {
        let number = |version: Option<&str>| version?.parse::<u64>().ok();
        let latest = number(collection::<K>(self.context).latest_version().await?.as_deref());
        Ok(latest.is_some_and(|latest| Some(latest) < number(self.version.as_deref())))
    }

    fn take<K: Watched>(&mut self, event: WatchEvent<Guarded<K>>) -> kube::Result<()> {
        match event {
            WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                self.version.clone_from(&object.meta().resource_version);
                self.apply(object);
            }
            WatchEvent::Deleted(mut object) => {
                self.version.clone_from(&object.meta().resource_version);
                K::fold(&mut self.context.state(), Update::Delete(std::mem::take(object.meta_mut())));
            }
            WatchEvent::Bookmark(bookmark) => self.version = Some(bookmark.metadata.resource_version),
            WatchEvent::Error(status) => return Err(kube::Error::Api(status)),
        }
        self.failures = 0;
        Ok(())
    }

    fn apply<K: Watched>(&self, Guarded(object): Guarded<K>) {
        let update = object.map(|object| Update::Apply(object, Source::Watch)).unwrap_or_else(|invalid| {
            let ObjectMeta { namespace, name, .. } = &invalid.metadata;
            tracing::error!(kind = self.kind, namespace, name, error = invalid.error, "skipped an unreadable object");
            Update::Unreadable(invalid.metadata)
        });
        K::fold(&mut self.context.state(), update);
    }
}

/// The guard reads an object twice, so it waits for a failure.
fn event<K: DeserializeOwned>(line: &[u8]) -> serde_json::Result<WatchEvent<Guarded<K>>> {
    match serde_json::from_slice(line) {
        Ok(WatchEvent::Added(object) | WatchEvent::Modified(object)) => Ok(WatchEvent::Modified(Guarded(Ok(object)))),
        Ok(WatchEvent::Deleted(object)) => Ok(WatchEvent::Deleted(Guarded(Ok(object)))),
        _ => serde_json::from_slice(line),
    }
}

pub(crate) fn collection<K: Watched>(context: &Context) -> Collection<'_> {
    Collection {
        client: &context.api.0,
        path: K::url_path(&(), None),
        fields: K::ONLY,
        labels: None,
        patience: PATIENCE,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tenon_api::{NodeOverlay, NodePool, slim};

    use super::*;
    use crate::script::{Exchange, Script, refusal};

    #[tokio::test(start_paused = true)]
    async fn a_list_is_asked_for_within_seconds_however_long_the_server_has_refused() {
        const LIST: &str = "GET /apis/karpenter.sh/v1/nodepools";
        let listed = (LIST, 200, json!({"metadata": {"resourceVersion": "1"}, "items": []}));
        let script = Script::new(std::iter::repeat_n(refusal(LIST, 429), 20).chain([listed]));
        let mut unsynced = script.context.unsynced.subscribe();
        let synced = tokio::time::timeout(RETRY.longest * 20, unsynced.wait_for(|kinds| !kinds.contains(&"NodePool")));
        tokio::select! {
            () = follow::<NodePool>(&script.context, "NodePool") => panic!("the watch ended"),
            outcome = synced => assert!(outcome.is_ok()),
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_objects_of_a_kind_go_with_its_crd() {
        const LIST: &str = "GET /apis/karpenter.sh/v1alpha1/nodeoverlays";
        let overlay = json!({"metadata": {"name": "o", "resourceVersion": "1"}, "spec": {"requirements": []}});
        for (code, left) in [(500, 1), (404, 0)] {
            let listed = (LIST, 200, json!({"metadata": {"resourceVersion": "1"}, "items": [overlay]}));
            let script = Script::new([listed, refusal(LIST, 410), refusal(LIST, code)]);
            tokio::select! {
                biased;
                () = script.played() => assert_eq!(script.context.state().index.overlays().count(), left),
                () = follow::<NodeOverlay>(&script.context, "NodeOverlay") => panic!("the watch ended"),
            }
        }
    }

    const CACHED: &str = "GET /api/v1/pods?limit=500&resourceVersion=0&";
    const PAGED: &str = "GET /api/v1/pods?limit=500&fieldSelector=";
    const LATEST: &str = "GET /api/v1/pods?limit=1&";
    const WATCH_FROM_8: &str = "GET /api/v1/pods?watch=true&allowWatchBookmarks=true&resourceVersion=8&";

    fn listed(request: &'static str, version: &str) -> Exchange {
        (request, 200, json!({"metadata": {"resourceVersion": version}, "items": []}))
    }

    async fn assert_asks(exchanges: impl IntoIterator<Item = Exchange>) {
        let script = Script::new(exchanges);
        tokio::select! {
            biased;
            () = script.played() => {}
            () = follow::<slim::Pod>(&script.context, "Pod") => panic!("the watch ended"),
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_relist_never_goes_back_in_time() {
        let relist = "GET /api/v1/pods?limit=500&resourceVersion=8&resourceVersionMatch=NotOlderThan&";
        assert_asks([listed(CACHED, "8"), refusal(WATCH_FROM_8, 410), refusal(relist, 429), listed(relist, "9")]).await;
    }

    #[tokio::test(start_paused = true)]
    async fn a_list_that_the_cache_fails_to_give_is_asked_for_in_pages() {
        for failure in [refusal(CACHED, 504), (CACHED, 200, json!("cut off"))] {
            assert_asks([failure, listed(PAGED, "8"), refusal(WATCH_FROM_8, 500)]).await;
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_watch_resumes_after_a_failure_unless_the_servers_versions_have_gone_back() {
        for (latest, next) in [("8", refusal(WATCH_FROM_8, 500)), ("3", listed(PAGED, "3"))] {
            assert_asks([listed(CACHED, "8"), refusal(WATCH_FROM_8, 500), listed(LATEST, latest), next]).await;
        }
    }
}

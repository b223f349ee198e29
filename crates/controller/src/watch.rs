//! Keeping the state in step with one kind of object.

use std::fmt::Debug;
use std::time::Duration;

use futures::StreamExt;
use kube::api::ObjectMeta;
use kube::runtime::watcher;
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use tenon_api::slim::Guarded;

use crate::context::Context;
use crate::pace::Backoff;
use crate::state::State;

/// Short, since the daemon is blind meanwhile. The library's own wait grows to a minute.
const RETRY: Backoff = Backoff { first: Duration::from_millis(200), longest: Duration::from_secs(5) };
/// How often a kind that the cluster may lack is looked for.
const ABSENT: Duration = Duration::from_secs(30);

pub(crate) enum Update<K> {
    Apply(K),
    Delete(ObjectMeta),
    /// It exists but cannot be read, so its last good version stands.
    Unreadable(ObjectMeta),
    ListBegins,
    /// Whatever was not applied since the list began has gone.
    ListEnds,
}

pub(crate) trait Watched:
    Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static
{
    /// A field selector.
    const ONLY: Option<&'static str> = None;
    /// A cluster without its CRD has none of the kind, until that is installed.
    const OPTIONAL: bool = false;

    fn fold(state: &mut State, update: Update<Self>);
}

/// Lists in pages and then watches, for ever.
pub(crate) async fn follow<K: Watched>(context: &Context, kind: &'static str) {
    let config = watcher::Config { field_selector: K::ONLY.map(Into::into), ..watcher::Config::default() };
    let (mut events, mut failures) = (watcher(Api::<Guarded<K>>::all(context.api.0.clone()), config).boxed(), 0);
    while let Some(event) = events.next().await {
        let update = match event {
            Ok(event) => update(event, kind),
            Err(error) => {
                failures += 1;
                let wait = match status_of(&error) {
                    Some(404) if K::OPTIONAL => {
                        context.mark_synced(kind);
                        ABSENT
                    }
                    Some(404) => {
                        let fix = "run `tenon crds | kubectl apply --server-side -f -`";
                        tracing::error!(kind, "the cluster lacks this kind: {fix}");
                        RETRY.after(failures)
                    }
                    // Routine: the server's cache is still filling, or has moved past our place in it.
                    Some(410 | 429) => RETRY.after(failures),
                    _ => {
                        tracing::warn!(kind, %error, "a watch failed, and will resume");
                        RETRY.after(failures)
                    }
                };
                tokio::time::sleep(wait).await;
                continue;
            }
        };
        let complete = matches!(update, Update::ListEnds);
        if !matches!(update, Update::ListBegins) {
            failures = 0;
        }
        K::fold(&mut context.state(), update);
        if complete {
            context.mark_synced(kind);
        }
    }
}

fn update<K: Watched>(event: watcher::Event<Guarded<K>>, kind: &str) -> Update<K> {
    match event {
        watcher::Event::Init => Update::ListBegins,
        watcher::Event::InitDone => Update::ListEnds,
        watcher::Event::Delete(mut object) => Update::Delete(std::mem::take(object.meta_mut())),
        watcher::Event::Apply(Guarded(object)) | watcher::Event::InitApply(Guarded(object)) => match object {
            Ok(object) => Update::Apply(object),
            Err(invalid) => {
                let ObjectMeta { namespace, name, .. } = &invalid.metadata;
                tracing::error!(kind, namespace, name, error = invalid.error, "skipped an unreadable object");
                Update::Unreadable(invalid.metadata)
            }
        },
    }
}

fn status_of(error: &watcher::Error) -> Option<u16> {
    match error {
        watcher::Error::InitialListFailed(kube::Error::Api(status))
        | watcher::Error::WatchStartFailed(kube::Error::Api(status))
        | watcher::Error::WatchError(status) => Some(status.code),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tenon_api::NodePool;

    use super::*;
    use crate::script::{Script, refusal};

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
}

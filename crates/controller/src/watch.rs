//! Keeping the state in step with one kind of object.

use std::fmt::Debug;

use futures::StreamExt;
use kube::api::ObjectMeta;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use tenon_api::slim::Guarded;

use crate::context::Context;
use crate::state::State;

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
    let mut events = watcher(Api::<Guarded<K>>::all(context.api.0.clone()), config).default_backoff().boxed();
    while let Some(event) = events.next().await {
        let update = match event {
            Ok(watcher::Event::Init) => Update::ListBegins,
            Ok(watcher::Event::InitDone) => Update::ListEnds,
            Ok(watcher::Event::Delete(mut object)) => Update::Delete(std::mem::take(object.meta_mut())),
            Ok(watcher::Event::Apply(Guarded(object)) | watcher::Event::InitApply(Guarded(object))) => match object {
                Ok(object) => Update::Apply(object),
                Err(invalid) => {
                    let ObjectMeta { namespace, name, .. } = &invalid.metadata;
                    tracing::error!(kind, namespace, name, error = invalid.error, "skipped an unreadable object");
                    Update::Unreadable(invalid.metadata)
                }
            },
            Err(
                watcher::Error::InitialListFailed(kube::Error::Api(status))
                | watcher::Error::WatchStartFailed(kube::Error::Api(status)),
            ) if K::OPTIONAL && status.code == 404 => {
                context.mark_synced(kind);
                continue;
            }
            Err(watcher::Error::InitialListFailed(kube::Error::Api(status))) if status.code == 404 => {
                tracing::error!(
                    kind,
                    "the cluster lacks this kind: run `tenon crds | kubectl apply --server-side -f -`"
                );
                continue;
            }
            // Routine: the server's cache is still filling, or has moved past our place in it.
            Err(watcher::Error::WatchStartFailed(kube::Error::Api(status)) | watcher::Error::WatchError(status))
                if matches!(status.code, 410 | 429) =>
            {
                continue;
            }
            Err(error) => {
                tracing::warn!(kind, %error, "a watch failed, and will resume");
                continue;
            }
        };
        let complete = matches!(update, Update::ListEnds);
        K::fold(&mut context.state(), update);
        if complete {
            context.mark_synced(kind);
        }
    }
}

//! The KWOKNodeClass resource, and the watch on it.

use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{CustomResourceDefinition, JSON};
use kube::api::ObjectMeta;
use kube::core::DeserializeGuard;
use kube::runtime::watcher::Event;
use kube::runtime::{WatchStreamExt, reflector, watcher};
use kube::{Api, Client, CustomResource, CustomResourceExt, Resource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_api::conditions::READY;
use tenon_api::slim::model_labels;
use tenon_api::{Condition, Conditioned, Duration};
use tenon_cloud::class::roots;
use tenon_cloud::class_controller::{INVALID, TERMINATING};
use tenon_cloud::{NodeClass, NodeClasses, NotReady};
use tenon_model::Catalog;
use tokio::sync::watch;

/// Written out because its `spec` may be absent, which that of a derived resource may not.
#[derive(Resource, Clone, Debug, Deserialize)]
#[resource(inherit = Definition)]
pub struct KWOKNodeClass {
    pub metadata: ObjectMeta,
    pub spec: Option<KWOKNodeClassSpec>,
    pub status: Option<KWOKNodeClassStatus>,
}

/// How simulated nodes behave.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "karpenter.kwok.sh",
    version = "v1alpha1",
    kind = "KWOKNodeClass",
    plural = "kwoknodeclasses",
    shortname = "kwoknc",
    shortname = "kwokncs",
    category = "karpenter",
    doc = "A KWOKNodeClass describes nodes that have no machine behind them.",
    status = "KWOKNodeClassStatus",
    root = "Definition"
)]
#[serde(rename_all = "camelCase")]
pub struct KWOKNodeClassSpec {
    /// How long after its launch a Node appears.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_registration_delay: Option<Duration>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KWOKNodeClassStatus {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

tenon_api::conditioned!(KWOKNodeClass, []);

/// A class is Ready from its creation, with nothing to write its status.
pub fn crd() -> CustomResourceDefinition {
    let mut crd = Definition::crd();
    let ready = json!({
        "type": READY, "status": "True", "reason": READY, "message": "", "lastTransitionTime": "1970-01-01T00:00:00Z",
    });
    for root in roots(&mut crd) {
        (root.required, root.title) = (None, Some(crate::IDENTITY.class_kind.into()));
        if let Some(status) = root.properties.as_mut().and_then(|properties| properties.get_mut("status")) {
            status.default = Some(JSON(json!({"conditions": [ready]})));
        }
    }
    crd
}

impl KWOKNodeClass {
    pub(crate) fn delay(&self) -> std::time::Duration {
        self.spec.as_ref().and_then(|spec| spec.node_registration_delay.as_ref()).map(Duration::get).unwrap_or_default()
    }

    pub(crate) fn not_ready(&self) -> Option<NotReady> {
        if self.metadata.deletion_timestamp.is_some() {
            return Some(NotReady { reason: TERMINATING.into(), message: "it is being deleted".into() });
        }
        let ready = self.condition(READY).filter(|_| !self.is_true(READY))?;
        Some(NotReady { reason: ready.reason.as_str().into(), message: ready.message.as_str().into() })
    }
}

type Guarded = DeserializeGuard<KWOKNodeClass>;

pub(crate) struct Classes {
    catalog: Arc<Catalog>,
    held: watch::Sender<Option<reflector::Store<Guarded>>>,
    published: watch::Sender<Option<Arc<NodeClasses>>>,
}

impl Classes {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, held: watch::Sender::new(None), published: watch::Sender::new(None) }
    }

    pub fn subscribe(&self) -> watch::Receiver<Option<Arc<NodeClasses>>> {
        self.published.subscribe()
    }

    /// The classes that can be read, once they have been listed.
    pub async fn all(&self) -> Vec<KWOKNodeClass> {
        let store = self.held.subscribe().wait_for(Option::is_some).await.ok().and_then(|held| held.clone());
        store.iter().flat_map(reflector::Store::state).filter_map(|class| class.0.clone().ok()).collect()
    }

    pub async fn watch(&self, client: Client) {
        let (store, writer) = reflector::store::<Guarded>();
        let events = watcher(Api::all(client), watcher::Config::default()).default_backoff().reflect(writer);
        let mut events = std::pin::pin!(events);
        while let Some(event) = events.next().await {
            match event {
                Err(error) => tracing::warn!(%error, "could not watch KWOKNodeClasses: are the CRDs installed?"),
                Ok(Event::Init | Event::InitApply(_)) => {}
                Ok(_) => {
                    let classes =
                        store.state().into_iter().map(|class| (class.name_any().into(), self.describe(&class)));
                    let classes = Some(Arc::new(classes.collect()));
                    self.held.send_replace(Some(store.clone()));
                    self.published.send_if_modified(|published| std::mem::replace(published, classes) != *published);
                }
            }
        }
    }

    fn describe(&self, class: &Guarded) -> NodeClass {
        let not_ready = match &class.0 {
            Ok(class) => class.not_ready(),
            Err(invalid) => Some(NotReady { reason: INVALID.into(), message: invalid.error.as_str().into() }),
        };
        let (labels, generation) = (model_labels(&class.meta().labels), class.meta().generation.unwrap_or_default());
        NodeClass { labels, generation, not_ready, catalog: self.catalog.clone() }
    }
}

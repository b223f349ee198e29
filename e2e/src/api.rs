//! Requests to the API server, as its administrator.

use anyhow::{Context, Result};
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams};
use kube::core::Request;
use serde_json::{Value, json};

use crate::Object;

/// An object is addressed by its own `apiVersion`, `kind`, name and, if it is namespaced, namespace.
#[derive(Clone)]
pub struct Api {
    pub client: kube::Client,
}

impl Api {
    /// Creates the object or brings it up to date, and returns what the server stored. Unknown fields are refused.
    pub async fn apply(&self, manifest: impl Into<Value>) -> Result<Object> {
        let object = Object::from(manifest.into());
        let options = PatchParams::apply("e2e").force();
        self.send(collection_of(&object).patch(object.name(), &options, &Patch::Apply(&*object))?).await
    }

    /// Cheaper than [`Self::apply`].
    pub async fn create(&self, manifest: Value) -> Result<Object> {
        let object = Object::from(manifest);
        self.send(collection_of(&object).create(&Default::default(), serde_json::to_vec(&*object)?)?).await
    }

    pub async fn apply_yaml(&self, documents: &str) -> Result<Vec<Object>> {
        let mut stored = Vec::new();
        for manifest in serde_saphyr::from_multiple::<Value>(documents)? {
            stored.push(self.apply(manifest).await?);
        }
        Ok(stored)
    }

    /// The object as it is now.
    pub async fn refresh(&self, object: &Object) -> Result<Object> {
        self.send(collection_of(object).get(object.name(), &Default::default())?).await
    }

    /// A JSON merge patch.
    pub async fn patch(&self, object: &Object, patch: Value) -> Result<Object> {
        self.send(collection_of(object).patch(object.name(), &PatchParams::default(), &Patch::Merge(patch))?).await
    }

    /// `None` removes the annotation.
    pub async fn annotate(&self, object: &Object, key: &str, value: Option<&str>) -> Result<Object> {
        self.patch(object, json!({"metadata": {"annotations": {key: value}}})).await
    }

    pub async fn scale(&self, deployment: &Object, replicas: usize) -> Result<Object> {
        self.patch(deployment, json!({"spec": {"replicas": replicas}})).await
    }

    /// As `kubectl scale` does it.
    pub async fn scale_subresource(&self, object: &Object, replicas: usize) -> Result<()> {
        let (params, patch) = (PatchParams::default(), Patch::Merge(json!({"spec": {"replicas": replicas}})));
        self.send(collection_of(object).patch_subresource("scale", object.name(), &params, &patch)?).await.map(drop)
    }

    /// A strategic merge, which leaves other writers' conditions alone. Only built-in kinds take one.
    pub async fn patch_status(&self, object: &Object, status: Value) -> Result<Object> {
        self.send_status(object, Patch::Strategic(json!({"status": status}))).await
    }

    /// A JSON merge patch, which any kind takes.
    pub async fn set_status(&self, object: &Object, status: Value) -> Result<Object> {
        self.send_status(object, Patch::Merge(json!({"status": status}))).await
    }

    async fn send_status(&self, object: &Object, patch: Patch<Value>) -> Result<Object> {
        self.send(collection_of(object).patch_subresource("status", object.name(), &Default::default(), &patch)?).await
    }

    pub async fn delete(&self, object: &Object) -> Result<Object> {
        self.delete_with(object, &DeleteParams::default()).await
    }

    pub async fn delete_with(&self, object: &Object, options: &DeleteParams) -> Result<Object> {
        self.send(collection_of(object).delete(object.name(), options)?).await
    }

    /// Removes the objects at a path that match a label selector, with no grace period.
    pub async fn delete_all(&self, path: &str, selector: &str) -> Result<()> {
        let (at_once, matching) = (DeleteParams::default().grace_period(0), ListParams::default().labels(selector));
        self.client.request_text(Request::new(path).delete_collection(&at_once, &matching)?).await?;
        Ok(())
    }

    /// As a scheduler would.
    pub async fn bind(&self, pod: &Object, node: &str) -> Result<Object> {
        let binding = serde_json::to_vec(&json!({"metadata": {"name": pod.name()}, "target": {"name": node}}))?;
        self.send(collection_of(pod).create_subresource("binding", pod.name(), &Default::default(), binding)?).await
    }

    /// The body at a path, such as `/readyz`.
    pub async fn get(&self, path: &str) -> Result<String> {
        Ok(self.client.request_text(http::Request::get(path).body(Vec::new())?).await?)
    }

    async fn send(&self, request: http::Request<Vec<u8>>) -> Result<Object> {
        let line = format!("{} {}", request.method(), request.uri().path());
        Ok(self.client.request::<Value>(request).await.context(line)?.into())
    }
}

/// The HTTP status with which the server refused a request.
pub(crate) fn refusal(error: &anyhow::Error) -> Option<u16> {
    match error.downcast_ref() {
        Some(kube::Error::Api(status)) => Some(status.code),
        _ => None,
    }
}

/// Whether the server is down or still starting. The request may have taken effect.
pub(crate) fn is_outage(error: &anyhow::Error) -> bool {
    use kube::Error::{HyperError, ReadEvents, Service};
    matches!(error.downcast_ref(), Some(HyperError(_) | ReadEvents(_) | Service(_)))
        || matches!(refusal(error), Some(429 | 503 | 504))
}

pub(crate) fn resource(api_version: &str, kind: &str) -> ApiResource {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
}

fn collection_of(object: &Object) -> Request {
    let resource = resource(object.text("/apiVersion"), object.text("/kind"));
    Request::new(<DynamicObject as kube::Resource>::url_path(&resource, object["metadata"]["namespace"].as_str()))
}

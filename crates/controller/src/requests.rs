//! Single requests to the API server, each with a deadline.

use std::time::Duration;

use http::Method;
use http::header::CONTENT_TYPE;
use kube::{Resource, ResourceExt};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use tenon_model::PodId;

use crate::error::{Error, Result, found};

const DEADLINE: Duration = Duration::from_secs(30);
const JSON: &str = "application/json";

pub(crate) const CLAIMS: &str = "/apis/karpenter.sh/v1/nodeclaims";

pub(crate) fn path_of<K: Resource<DynamicType = ()>>(object: &K) -> String {
    format!("{}/{}", K::url_path(&(), object.meta().namespace.as_deref()), object.name_any())
}

pub(crate) fn claim_path(name: &str) -> String {
    format!("{CLAIMS}/{name}")
}

pub(crate) fn node_path(name: &str) -> String {
    format!("/api/v1/nodes/{name}")
}

pub(crate) fn pod_path(pod: &PodId) -> String {
    format!("/api/v1/namespaces/{}/pods/{}", pod.namespace, pod.name)
}

#[derive(Clone)]
pub(crate) struct Requests(pub kube::Client);

impl Requests {
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(Method::GET, path, JSON, Ok(Vec::new())).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.send(Method::POST, path, JSON, serde_json::to_vec(body)).await
    }

    /// A merge patch. With a `metadata.resourceVersion` in it, it applies to that version only.
    pub async fn patch<T: DeserializeOwned>(&self, path: &str, patch: &impl Serialize) -> Result<T> {
        self.send(Method::PATCH, path, "application/merge-patch+json", serde_json::to_vec(patch)).await
    }

    /// Patches the object as it is now, reading it afresh for as long as others change it first.
    pub async fn amend<K: ResourceExt + DeserializeOwned>(
        &self,
        path: &str,
        patch_for: impl Fn(&K) -> Option<Value>,
    ) -> Result<()> {
        while let Some(object) = found(self.get::<K>(path).await)? {
            let Some(mut patch) = patch_for(&object) else { break };
            patch["metadata"]["resourceVersion"] = object.resource_version().into();
            match self.patch::<IgnoredAny>(path, &patch).await {
                Err(error) if error.is_stale() => {}
                outcome => return outcome.map(drop),
            }
        }
        Ok(())
    }

    /// Deletes the object only if it still has this `uid`. It is no error if it has gone.
    pub async fn delete<T: DeserializeOwned>(
        &self,
        path: &str,
        uid: &str,
        grace: Option<Duration>,
    ) -> Result<Option<T>> {
        let options = json!({"preconditions": {"uid": uid}, "gracePeriodSeconds": grace.map(|grace| grace.as_secs())});
        found(self.send(Method::DELETE, path, JSON, serde_json::to_vec(&options)).await)
    }

    async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: serde_json::Result<Vec<u8>>,
    ) -> Result<T> {
        let request = || format!("{method} {path}");
        let unanswered = |cause: &dyn ToString| Error::Unanswered { request: request(), cause: cause.to_string() };
        let head = http::Request::builder().method(&method).uri(path).header(CONTENT_TYPE, content_type);
        let sent = head.body(body.map_err(|error| unanswered(&error))?).map_err(|error| unanswered(&error))?;
        match tokio::time::timeout(DEADLINE, self.0.request_text(sent)).await {
            Ok(Ok(reply)) => serde_json::from_str(&reply).map_err(|error| unanswered(&error)),
            Ok(Err(kube::Error::Api(status))) => {
                Err(Error::Refused { request: request(), code: status.code, message: status.message })
            }
            Ok(Err(error)) => Err(unanswered(&error)),
            Err(elapsed) => Err(unanswered(&elapsed)),
        }
    }
}

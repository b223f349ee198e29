//! The latest copy of one class, and the writes to it.

use std::sync::Arc;

use kube::api::{DynamicObject, ObjectMeta, Patch, PatchParams};
use kube::core::object::{HasSpec, HasStatus};
use kube::{Api, Resource, ResourceExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{INVALID, Resolver};
use crate::{Failure, Found};

#[derive(Clone)]
pub(super) struct Object(watch::Sender<Arc<DynamicObject>>);

impl Object {
    pub fn new(object: DynamicObject) -> Self {
        Self(watch::Sender::new(Arc::new(object)))
    }

    pub fn get(&self) -> Arc<DynamicObject> {
        self.0.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<DynamicObject>> {
        self.0.subscribe()
    }

    /// The reply to a write runs ahead of the watch, and an older copy would have the write made again.
    pub fn offer(&self, new: DynamicObject) {
        let version = |object: &DynamicObject| object.resource_version()?.parse::<u128>().ok();
        let old = self.get();
        if old.uid() == new.uid() && version(&old).zip(version(&new)).is_none_or(|(old, new)| old < new) {
            self.0.send_replace(Arc::new(new));
        }
    }

    /// The class, and whether its spec could be read. One that could not is left at its default.
    pub fn read<Class>(&self) -> (Class, Found<()>)
    where
        Class: Resource + HasSpec<Spec: DeserializeOwned> + HasStatus<Status: DeserializeOwned> + Default,
    {
        let (object, mut class) = (self.get(), Class::default());
        *class.meta_mut() = ObjectMeta { managed_fields: None, ..object.metadata.clone() };
        *class.status_mut() = Deserialize::deserialize(&object.data["status"]).ok();
        let read = Deserialize::deserialize(&object.data["spec"]).map(|spec| *class.spec_mut() = spec);
        (class, read.map_err(|error| Failure::lasting(INVALID, format!("spec: {error}"))))
    }

    /// Adds the finalizer, and the hash by which Karpenter would know to restamp the claims if it took them back.
    pub async fn adopt<R: Resolver>(&self, api: &Api<DynamicObject>, class: &R::Class) -> kube::Result<()> {
        let stamps = [(R::STAMP.hash_key, R::hash(class)), (R::STAMP.version_key, R::STAMP.version.into())];
        let mut finalizers = class.finalizers().to_vec();
        if !finalizers.iter().any(|own| own == R::FINALIZER) {
            finalizers.push(R::FINALIZER.into());
        } else if stamps.iter().all(|(key, value)| class.annotations().get(*key) == Some(value)) {
            return Ok(());
        }
        let annotations: Value = stamps.into_iter().collect();
        self.patch_metadata(api, class.meta(), json!({"finalizers": finalizers, "annotations": annotations})).await
    }

    pub async fn release<R: Resolver>(&self, api: &Api<DynamicObject>) -> kube::Result<()> {
        let class = self.get();
        let others: Vec<_> = class.finalizers().iter().filter(|own| *own != R::FINALIZER).collect();
        match self.patch_metadata(api, class.meta(), json!({"finalizers": others})).await {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
            outcome => outcome,
        }
    }

    async fn patch_metadata(
        &self,
        api: &Api<DynamicObject>,
        class: &ObjectMeta,
        mut metadata: Value,
    ) -> kube::Result<()> {
        metadata["resourceVersion"] = json!(class.resource_version);
        let patch = Patch::Merge(json!({"metadata": metadata}));
        self.offer(api.patch(&self.get().name_any(), &PatchParams::default(), &patch).await?);
        Ok(())
    }

    /// Writes nothing if the object has this status already.
    pub async fn write_status<R: Resolver>(&self, api: &Api<DynamicObject>, class: &R::Class) -> kube::Result<()> {
        if self.read::<R::Class>().0.status() == class.status() {
            return Ok(());
        }
        let mut status = json!(class.status());
        // A merge keeps what the patch leaves out, and empty lists are left out.
        for key in self.get().data["status"].as_object().into_iter().flat_map(|old| old.keys()) {
            if status.get(key).is_none() {
                status[key] = Value::Null;
            }
        }
        let patch = Patch::Merge(json!({"metadata": {"uid": class.uid()}, "status": status}));
        let written = api.patch_status(&class.name_any(), &PatchParams::default(), &patch).await?;
        self.offer(written);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(kube::CustomResource, Clone, Debug, Default, Deserialize, serde::Serialize, schemars::JsonSchema)]
    #[kube(group = "tenon.sh", version = "v1", kind = "Sample", status = "SampleSpec", derive = "Default")]
    struct SampleSpec {
        size: u8,
    }

    fn object(version: &str) -> DynamicObject {
        serde_json::from_value(json!({"metadata": {"name": "a", "resourceVersion": version}})).unwrap()
    }

    #[test]
    fn a_malformed_object_keeps_its_name_and_is_told_its_fault() {
        let malformed = object("1").data(json!({"spec": {"size": "Plan9"}}));
        let (read, sound) = Object::new(malformed).read::<Sample>();
        assert_eq!(read.name_any(), "a");
        assert!(sound.unwrap_err().to_string().contains("Plan9"));
    }

    #[test]
    fn an_older_copy_never_replaces_a_newer() {
        let held = Object::new(object("9"));
        held.offer(object("11"));
        held.offer(object("10"));
        assert_eq!(held.get().resource_version().unwrap(), "11");
    }
}

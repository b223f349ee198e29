//! The latest copy of one EC2NodeClass, and the writes to it.

use std::sync::Arc;

use kube::api::{DynamicObject, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::class::{Ec2NodeClass, Ec2NodeClassSpec, FINALIZER, HASH, HASH_VERSION, HASH_VERSION_KEY};
use crate::sdk::resolve::{Failure, Found};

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

    /// The class, and whether its spec is sound. One that cannot be read is left at its default.
    pub fn read(&self) -> (Ec2NodeClass, Found<()>) {
        let object = self.get();
        let status = Deserialize::deserialize(&object.data["status"]).ok();
        let mut class = Ec2NodeClass { metadata: object.metadata.clone(), status, ..Ec2NodeClass::default() };
        class.metadata.managed_fields = None;
        let sound = match Ec2NodeClassSpec::deserialize(&object.data["spec"]) {
            Ok(spec) => {
                class.spec = spec;
                class.spec.validate().map_err(|faults| {
                    let of_tags = faults.0.iter().all(|fault| fault.field.starts_with("spec.tags"));
                    Failure::lasting(
                        if of_tags { "TagValidationFailed" } else { "NodeClassInvalid" },
                        faults.to_string(),
                    )
                })
            }
            Err(error) => Err(Failure::lasting("NodeClassInvalid", format!("spec: {error}"))),
        };
        (class, sound)
    }

    /// Adds the finalizer, and the hash by which Karpenter would know to restamp the claims if it took them back.
    pub async fn adopt(&self, api: &Api<DynamicObject>, class: &Ec2NodeClass) -> kube::Result<()> {
        let stamps = [(HASH, class.spec.hash()), (HASH_VERSION_KEY, HASH_VERSION.into())];
        let mut finalizers = class.finalizers().to_vec();
        if !finalizers.iter().any(|own| own == FINALIZER) {
            finalizers.push(FINALIZER.into());
        } else if stamps.iter().all(|(key, value)| class.annotations().get(*key) == Some(value)) {
            return Ok(());
        }
        let annotations: Value = stamps.into_iter().collect();
        self.patch_metadata(api, class, json!({"finalizers": finalizers, "annotations": annotations})).await
    }

    pub async fn release(&self, api: &Api<DynamicObject>) -> kube::Result<()> {
        let (class, _) = self.read();
        let others: Vec<_> = class.finalizers().iter().filter(|own| *own != FINALIZER).collect();
        match self.patch_metadata(api, &class, json!({"finalizers": others})).await {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
            outcome => outcome,
        }
    }

    async fn patch_metadata(
        &self,
        api: &Api<DynamicObject>,
        class: &Ec2NodeClass,
        mut metadata: Value,
    ) -> kube::Result<()> {
        metadata["resourceVersion"] = json!(class.resource_version());
        let patch = Patch::Merge(json!({"metadata": metadata}));
        self.offer(api.patch(&class.name_any(), &PatchParams::default(), &patch).await?);
        Ok(())
    }

    /// Writes nothing if the object has this status already.
    pub async fn write_status(&self, api: &Api<DynamicObject>, class: &Ec2NodeClass) -> kube::Result<()> {
        if self.read().0.status == class.status {
            return Ok(());
        }
        let mut status = json!(class.status);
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

    fn object(version: &str, spec: Value) -> DynamicObject {
        serde_json::from_value(json!({"metadata": {"name": "a", "resourceVersion": version}, "spec": spec})).unwrap()
    }

    #[test]
    fn a_malformed_class_keeps_its_name_and_is_told_its_fault() {
        let (class, sound) = Object::new(object("1", json!({"amiFamily": "Plan9"}))).read();
        assert_eq!(class.name_any(), "a");
        assert!(sound.unwrap_err().to_string().contains("Plan9"));
    }

    #[test]
    fn an_older_copy_never_replaces_a_newer() {
        let held = Object::new(object("9", json!({})));
        held.offer(object("11", json!({})));
        held.offer(object("10", json!({})));
        assert_eq!(held.get().resource_version().unwrap(), "11");
    }
}

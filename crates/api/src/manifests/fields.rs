//! Finds the fields of built-in objects that Kubernetes does not have.

use k8s_openapi::api::{apps::v1 as apps, autoscaling, batch::v1 as batch, core::v1 as core};
use k8s_openapi::api::{node::v1 as node, policy::v1 as policy, scheduling::v1 as scheduling, storage::v1 as storage};
use rustc_hash::FxHashMap;
use schemars::SchemaGenerator;
use serde_json::Value as Json;

use super::tree::Value;
use super::{InputError, Tree, nearest};

/// Kubernetes' own schemas, each loaded when its kind is first met.
#[derive(Default)]
pub(super) struct Schemas {
    generator: SchemaGenerator,
    /// By reference, an index into `types`. `None` for a type that has no named fields.
    loaded: FxHashMap<String, Option<usize>>,
    /// Each type's fields, with the type of the field or of its items.
    types: Vec<FxHashMap<String, Option<usize>>>,
}

impl Schemas {
    pub(super) fn unknown_fields(&mut self, tree: &Tree, api_version: &str, kind: &str) -> Vec<InputError> {
        let schema_of = match kind {
            "Pod" => SchemaGenerator::subschema_for::<core::Pod>,
            "ReplicationController" => SchemaGenerator::subschema_for::<core::ReplicationController>,
            "PodTemplate" => SchemaGenerator::subschema_for::<core::PodTemplate>,
            "LimitRange" => SchemaGenerator::subschema_for::<core::LimitRange>,
            "PersistentVolume" => SchemaGenerator::subschema_for::<core::PersistentVolume>,
            "PersistentVolumeClaim" => SchemaGenerator::subschema_for::<core::PersistentVolumeClaim>,
            "DaemonSet" => SchemaGenerator::subschema_for::<apps::DaemonSet>,
            "Deployment" => SchemaGenerator::subschema_for::<apps::Deployment>,
            "ReplicaSet" => SchemaGenerator::subschema_for::<apps::ReplicaSet>,
            "StatefulSet" => SchemaGenerator::subschema_for::<apps::StatefulSet>,
            "Job" => SchemaGenerator::subschema_for::<batch::Job>,
            "CronJob" => SchemaGenerator::subschema_for::<batch::CronJob>,
            "PodDisruptionBudget" => SchemaGenerator::subschema_for::<policy::PodDisruptionBudget>,
            "StorageClass" => SchemaGenerator::subschema_for::<storage::StorageClass>,
            "RuntimeClass" => SchemaGenerator::subschema_for::<node::RuntimeClass>,
            "PriorityClass" => SchemaGenerator::subschema_for::<scheduling::PriorityClass>,
            "HorizontalPodAutoscaler" if api_version == "autoscaling/v1" => {
                SchemaGenerator::subschema_for::<autoscaling::v1::HorizontalPodAutoscaler>
            }
            "HorizontalPodAutoscaler" if api_version == "autoscaling/v2" => {
                SchemaGenerator::subschema_for::<autoscaling::v2::HorizontalPodAutoscaler>
            }
            _ => return Vec::new(),
        };
        let schema = schema_of(&mut self.generator);
        self.load(schema.as_value()).map(|root| self.strays(tree, root)).unwrap_or_default()
    }

    fn load(&mut self, schema: &Json) -> Option<usize> {
        let reference = schema.get("items").unwrap_or(schema).get("$ref")?.as_str()?;
        if let Some(&index) = self.loaded.get(reference) {
            return index;
        }
        let definition = self.generator.definitions_mut().get_mut(reference.rsplit('/').next()?)?;
        let properties = definition.get_mut("properties").map(Json::take);
        let index = properties.as_ref().and_then(Json::as_object).map(|properties| {
            let fields = properties.iter().map(|(name, schema)| (name.clone(), self.load(schema))).collect();
            self.types.push(fields);
            self.types.len() - 1
        });
        self.loaded.insert(reference.into(), index);
        index
    }

    fn strays(&self, tree: &Tree, of_type: usize) -> Vec<InputError> {
        let mut found = Vec::new();
        for (index, item) in tree.items().into_iter().flatten().enumerate() {
            found.extend(self.strays(item, of_type).into_iter().map(|stray| stray.under(&format!("[{index}]"))));
        }
        let Value::Map(entries) = &tree.value else { return found };
        for (key, child) in entries.iter() {
            match self.types[of_type].get(&**key) {
                Some(Some(inner)) => found.extend(self.strays(child, *inner).into_iter().map(|stray| stray.under(key))),
                Some(None) => {}
                None => {
                    let problem = format!("unknown field, ignored{}", self.hint(key, of_type));
                    found.push(InputError::new(problem).under(key).at_line(child.line));
                }
            }
        }
        found
    }

    /// A field is as often indented wrongly as misspelt.
    fn hint(&self, key: &str, of_type: usize) -> String {
        let fields = &self.types[of_type];
        let has_key = |index: usize| self.types[index].contains_key(key);
        let below = fields.iter().filter(|(_, inner)| inner.is_some_and(has_key)).map(|(name, _)| name).min();
        match (nearest(key, fields.keys().map(String::as_str)), below) {
            (Some(meant), _) => format!("; did you mean {meant}?"),
            (None, Some(parent)) => format!("; does it belong under {parent}?"),
            (None, None) if (0..self.types.len()).any(has_key) => "; check its indentation.".into(),
            (None, None) => ".".into(),
        }
    }
}

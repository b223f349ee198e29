//! Parts of the CRDs' schemas that several kinds share.

use schemars::Schema;
use serde_json::{Value, json};

pub(crate) const KEY_PATTERN: &str =
    r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$";
pub(crate) const VALUE_PATTERN: &str = "^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$";

fn add_rule(schema: &mut Value, rule: &str, message: &str) {
    let rule = json!({"rule": rule, "message": message});
    match &mut schema["x-kubernetes-validations"] {
        Value::Array(rules) => rules.push(rule),
        absent => *absent = json!([rule]),
    }
}

/// A CEL test that `key` is not reserved, and its message. Of `karpenter.sh`, only `names` may be used.
fn unreserved(key: &str, names: &[&str]) -> (String, String) {
    let keys: Vec<_> = names.iter().map(|name| format!("karpenter.sh/{name}")).collect();
    (
        format!(
            "{key} != 'kubernetes.io/hostname' && ({key} in {keys:?} || \
             !({key}.startsWith('karpenter.sh/') || {key}.contains('.karpenter.sh/')))"
        ),
        format!("kubernetes.io/hostname is reserved, and so is the domain karpenter.sh but for {}", keys.join(" and ")),
    )
}

/// Limits a list of requirements, and lets `edit` add to the schema of one.
fn requirements(schema: &mut Schema, names: &[&str], edit: fn(&mut Value)) {
    schema.insert("maxItems".into(), 100.into());
    if let Some(item) = schema.get_mut("items") {
        let (rule, message) = unreserved("self", names);
        add_rule(&mut item["properties"]["key"], &rule, &message);
        edit(item);
    }
}

fn enough_values(item: &mut Value) {
    let rule =
        "self.operator != 'In' || !has(self.minValues) || !has(self.values) || size(self.values) >= self.minValues";
    add_rule(item, rule, "the operator In needs at least minValues values");
}

pub(crate) fn pool_requirements(schema: &mut Schema) {
    requirements(schema, &["capacity-type"], enough_values);
}

pub(crate) fn claim_requirements(schema: &mut Schema) {
    requirements(schema, &["capacity-type", "nodepool"], enough_values);
}

pub(crate) fn overlay_requirements(schema: &mut Schema) {
    requirements(schema, &["capacity-type", "nodepool"], |item| {
        if let Value::Object(properties) = &mut item["properties"] {
            properties.remove("minValues");
        }
        let rule = "self.operator != 'NotIn' || (has(self.values) && size(self.values) > 0)";
        add_rule(item, rule, "the operator NotIn needs at least one value");
    });
}

pub(crate) fn pool_labels(schema: &mut Schema) {
    let (rule, message) = unreserved("key", &["capacity-type"]);
    let rules = json!([{"rule": format!("self.all(key, {rule})"), "message": message}]);
    schema.insert("x-kubernetes-validations".into(), rules);
    schema.insert("maxProperties".into(), 100.into());
    schema.insert("additionalProperties".into(), json!({"type": "string", "maxLength": 63, "pattern": VALUE_PATTERN}));
}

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

/// A list of one rule, whose message begins with the key that the CEL expression `culprit` gives.
fn naming_rule(rule: &str, message: &str, culprit: &str) -> Value {
    json!([{"rule": rule, "message": message, "messageExpression": format!("'%s: {message}'.format([{culprit}])")}])
}

/// A CEL test that `key` is not reserved, and its message. Of `karpenter.sh`, only `names` may be used.
fn unreserved(key: &str, names: &[&str]) -> (String, String) {
    let keys: Vec<_> = names.iter().map(|name| format!("karpenter.sh/{name}")).collect();
    (
        format!(
            "{key} != 'kubernetes.io/hostname' && ({key} in {keys:?} || \
             !({key}.startsWith('karpenter.sh/') || {key}.contains('.karpenter.sh/')))"
        ),
        format!("this key is reserved: use one of your own, or from karpenter.sh only {}", keys.join(" or ")),
    )
}

/// Limits a list of requirements, and lets `edit` add to the schema of one.
fn requirements(schema: &mut Schema, names: &[&str], edit: fn(&mut Value)) {
    schema.insert("maxItems".into(), 100.into());
    if let Some(item) = schema.get_mut("items") {
        let (rule, message) = unreserved("self", names);
        item["properties"]["key"]["x-kubernetes-validations"] = naming_rule(&rule, &message, "self");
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
    let rules = naming_rule(&format!("self.all(key, {rule})"), &message, &format!("self.filter(key, !({rule}))[0]"));
    schema.insert("x-kubernetes-validations".into(), rules);
    schema.insert("maxProperties".into(), 100.into());
    schema.insert("additionalProperties".into(), json!({"type": "string", "maxLength": 63, "pattern": VALUE_PATTERN}));
}

//! Bounds that are stated once, for both a class's schema and its checks at run time. Paths start at the spec, and
//! `[]` is each item.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps as Schema, JSONSchemaPropsOrArray, ValidationRule,
};
use serde_json::Value;
use tenon_api::Faults;

/// Each is a path, the least and the most. `i32::MAX` sets no ceiling.
type Numbers<'a> = [(&'a str, i32, i32)];

pub fn bound_numbers(spec: &mut Schema, numbers: &Numbers) {
    for &(path, least, most) in numbers {
        let number = at(spec, path);
        (number.minimum, number.maximum) = (Some(least.into()), (most < i32::MAX).then_some(most.into()));
    }
}

pub fn check_numbers(faults: &mut Faults, spec: &Value, numbers: &Numbers) {
    for &(path, least, most) in numbers {
        let range = if most == i32::MAX { format!("{least} or more") } else { format!("{least} to {most}") };
        for (field, number) in values_at(spec, path) {
            let fits = number.as_i64().is_some_and(|number| (i64::from(least)..=i64::from(most)).contains(&number));
            faults.require(fits, field, format_args!("is {number}: write {range}"));
        }
    }
}

/// Refuses the empty text at each of `paths`.
pub fn check_filled(faults: &mut Faults, spec: &Value, paths: &[&str]) {
    for (field, text) in paths.iter().flat_map(|path| values_at(spec, path)) {
        faults.require(text != "", field, "is empty: fill it in, or remove it");
    }
}

/// The values that a path leads to, each with its field.
pub fn values_at<'a>(spec: &'a Value, path: &str) -> Vec<(String, &'a Value)> {
    path.split('.').fold(vec![("spec".into(), spec)], |found, step| {
        let children = found.into_iter().flat_map(|(field, value)| match value.as_array() {
            Some(items) => items.iter().enumerate().map(|(index, item)| (format!("{field}[{index}]"), item)).collect(),
            None => Vec::from_iter(value.get(step).map(|child| (format!("{field}.{step}"), child))),
        });
        children.collect()
    })
}

/// The schema of each of the definition's versions.
pub fn roots(crd: &mut CustomResourceDefinition) -> impl Iterator<Item = &mut Schema> {
    crd.spec.versions.iter_mut().filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut())
}

pub fn add_rule(schema: &mut Schema, rule: &str, message: &str) {
    let rule = ValidationRule { rule: rule.into(), message: Some(message.into()), ..ValidationRule::default() };
    schema.x_kubernetes_validations.get_or_insert_default().push(rule);
}

/// The part of the schema at one of the product's own paths.
pub fn at<'a>(schema: &'a mut Schema, path: &str) -> &'a mut Schema {
    path.split_terminator('.').fold(schema, |schema, step| {
        let child = match &mut schema.items {
            Some(JSONSchemaPropsOrArray::Schema(item)) if step == "[]" => Some(&mut **item),
            _ => schema.properties.as_mut().and_then(|properties| properties.get_mut(step)),
        };
        child.unwrap_or_else(|| unreachable!("the schema has no {path}"))
    })
}

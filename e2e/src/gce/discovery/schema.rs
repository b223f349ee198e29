//! Whether a value is what a discovery document describes.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use k8s_openapi::jiff::Timestamp;
use regex::Regex;
use serde_json::Value;

use crate::json::{fields, list, text};

/// A document's named schemas.
pub(super) struct Schemas<'a>(pub &'a Value);

impl Schemas<'_> {
    /// An error names the place, which begins with `at`.
    pub fn check(&self, at: &str, schema: &Value, value: &Value) -> Result<()> {
        if let Some(name) = schema["$ref"].as_str() {
            return self.check(at, &self.0[name], value);
        }
        match (text(&schema["type"]), value) {
            ("object", Value::Object(_)) => fields(value).try_for_each(|(name, value)| {
                let field = schema["properties"].get(name).or(schema.get("additionalProperties"));
                self.check(&format!("{at}.{name}"), field.with_context(|| format!("{at}.{name} is unknown"))?, value)
            }),
            ("array", Value::Array(items)) => (items.iter().enumerate())
                .try_for_each(|(index, item)| self.check(&format!("{at}[{index}]"), &schema["items"], item)),
            ("string", Value::String(value)) => check_text(at, schema, value),
            ("integer", Value::Number(number)) => check_text(at, schema, &number.to_string()),
            ("number", Value::Number(_)) | ("boolean", Value::Bool(_)) | ("any", _) => Ok(()),
            (kind, _) => bail!("{at} must be of type {kind}, and is {value}"),
        }
    }
}

pub(super) fn check_parameter(name: &str, parameter: &Value, value: &str) -> Result<()> {
    ensure!(parameter["type"] != "boolean" || value.parse::<bool>().is_ok(), "{name} must be true or false");
    check_text(name, parameter, value)
}

fn check_text(at: &str, schema: &Value, value: &str) -> Result<()> {
    if let Some(allowed) = schema.get("enum") {
        ensure!(list(allowed).iter().any(|each| each == value), "{at} is {value:?}, which is not one of {allowed}");
    }
    if let Some(pattern) = schema["pattern"].as_str() {
        ensure!(matches_whole(pattern, value)?, "{at} is {value:?}, which does not match {pattern}");
    }
    let format = text(&schema["format"]);
    let is_well_formed = match format {
        "int32" => value.parse::<i32>().is_ok(),
        "uint32" => value.parse::<u32>().is_ok(),
        "int64" => value.parse::<i64>().is_ok(),
        "uint64" => value.parse::<u64>().is_ok(),
        "byte" => STANDARD.decode(value).or_else(|_| URL_SAFE.decode(value)).is_ok(),
        "google-datetime" => value.parse::<Timestamp>().is_ok(),
        "google-duration" => value.strip_suffix('s').is_some_and(|seconds| seconds.parse::<f64>().is_ok()),
        _ => true,
    };
    ensure!(is_well_formed, "{at} is {value:?}, which is not of format {format}");
    Ok(())
}

pub(in crate::gce) fn matches_whole(pattern: &str, value: &str) -> Result<bool> {
    static COMPILED: Mutex<BTreeMap<String, Regex>> = Mutex::new(BTreeMap::new());
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    if !compiled.contains_key(pattern) {
        compiled.insert(pattern.into(), Regex::new(&format!("^(?:{pattern})$"))?);
    }
    Ok(compiled[pattern].is_match(value))
}

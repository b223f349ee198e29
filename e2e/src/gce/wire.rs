//! Calls, errors and pages, as Google's JSON APIs have them.

use std::collections::BTreeMap;

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde_json::{Value, json};

use super::filter::Filter;
use crate::json::text;

pub(super) struct Call {
    /// Such as `compute.instances.insert`.
    pub method: &'static str,
    /// Those of the path and of the query.
    pub parameters: BTreeMap<String, String>,
    pub body: Value,
}

pub(super) type Answer<T = Value> = Result<T, Refusal>;

pub(super) struct Refusal {
    pub status: u16,
    pub reason: &'static str,
    pub message: String,
    /// The reason in an `ErrorInfo`, which only some errors have.
    pub detail: Option<&'static str>,
}

impl Refusal {
    pub fn new(status: u16, reason: &'static str, message: impl Into<String>) -> Self {
        Self { status, reason, message: message.into(), detail: None }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(400, "invalid", message.to_string())
    }

    pub fn not_found(resource: &str) -> Self {
        Self::new(404, "notFound", format!("The resource '{resource}' was not found"))
    }
}

pub(super) fn require(condition: bool, message: &str) -> Answer<()> {
    if condition { Ok(()) } else { Err(Refusal::invalid(message)) }
}

pub(super) fn respond(answer: Answer) -> Response {
    let (status, body) = match answer {
        Ok(reply) => (200, reply),
        Err(Refusal { status, reason, message, detail }) => {
            let errors = [json!({"domain": "global", "reason": reason, "message": message})];
            let mut error = json!({"code": status, "message": message, "errors": errors});
            if let Some(reason) = detail {
                let kind = "type.googleapis.com/google.rpc.ErrorInfo";
                error["details"] = json!([{"@type": kind, "reason": reason, "domain": "googleapis.com"}]);
            }
            (status, json!({"error": error}))
        }
    };
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    (status, [("content-type", "application/json")], body.to_string()).into_response()
}

impl Call {
    /// `""` if it is absent.
    pub fn get(&self, parameter: &str) -> &str {
        self.parameters.get(parameter).map_or("", String::as_str)
    }

    /// The resource that a parameter names.
    pub fn pick(&self, parameter: &str, resources: Vec<Value>) -> Answer {
        let name = self.get(parameter);
        resources.into_iter().find(|resource| resource["name"] == name).ok_or_else(|| Refusal::not_found(name))
    }

    /// About half of the resources, in the order of their names. The filter comes after the cut, so a page may be empty
    /// and yet not be the last.
    pub fn page(&self, field: &str, mut resources: Vec<Value>) -> Answer {
        let filter = Filter::parse(self.get("filter")).map_err(Refusal::invalid)?;
        require(self.get("filter").is_empty() || self.get("orderBy").is_empty(), "filter excludes orderBy")?;
        require(["", "name"].contains(&self.get("orderBy")), "the fake orders by name alone")?;
        let mut size = resources.len().div_ceil(2).max(4);
        for (parameter, most) in [("maxResults", 500), ("pageSize", 5000)] {
            if let Ok(asked @ 1..) = self.get(parameter).parse::<usize>() {
                require(asked <= most, &format!("{parameter} is over {most}"))?;
                size = size.min(asked);
            }
        }
        resources.retain(|resource| text(&resource["name"]) > self.get("pageToken"));
        resources.sort_by(|a, b| text(&a["name"]).cmp(text(&b["name"])));
        let mut page = json!({});
        if resources.len() > size {
            resources.truncate(size);
            page["nextPageToken"] = resources[size - 1]["name"].clone();
        }
        resources.retain(|resource| filter.admits(resource));
        if !resources.is_empty() {
            page[field] = resources.into();
        }
        Ok(page)
    }
}

/// A URL's last segment.
pub(super) fn name_in(url: &Value) -> &str {
    text(url).rsplit('/').next().unwrap_or_default()
}

/// The full URL of a path that begins with `projects/`.
pub(super) fn link(path: &str) -> String {
    format!("https://www.googleapis.com/compute/v1/{path}")
}

/// Whether a full or partial URL names the resource at this path.
pub(super) fn refers_to(url: &Value, path: &str) -> bool {
    let url = text(url);
    url.contains('/') && (url == link(path) || format!("/{path}").ends_with(&format!("/{url}")))
}

//! AWS's four protocols, to and from JSON values.

use axum::response::{IntoResponse, Response};
use http::request::Parts;
use http::{StatusCode, header};
use serde_json::{Value, json};

use super::region::Tags;
use crate::Object;
pub(super) use crate::json::{list, text};

pub(super) struct Call {
    /// As in an IAM policy: `ec2:CreateFleet`.
    pub action: String,
    pub region: String,
    /// A query's `Filter.1.Name` is at `/Filter/0/Name`.
    pub input: Object,
}

#[derive(Clone)]
pub(super) struct Refusal {
    pub status: u16,
    pub code: &'static str,
    pub message: String,
}

pub(super) type Answer<T = Value> = Result<T, Refusal>;

pub(super) fn refuse<T>(code: &'static str, message: impl Into<String>) -> Answer<T> {
    Err(Refusal { status: 400, code, message: message.into() })
}

impl Call {
    /// The service and the region are those that the request was signed for.
    pub fn read(request: &Parts, body: &[u8]) -> Option<Self> {
        let header = |name: &str| request.headers.get(name)?.to_str().ok();
        let mut scope = header("authorization")?.split('/').skip(2);
        let (region, service) = (scope.next()?, scope.next()?);
        let (name, input) = match service {
            "ec2" | "iam" => {
                let input = unflatten(body);
                (input["Action"].as_str()?.to_owned(), input)
            }
            "eks" => match request.uri.path().strip_prefix("/clusters/") {
                Some(name) if request.method == "GET" => ("DescribeCluster".into(), json!({"name": name})),
                _ => (format!("{} {}", request.method, request.uri), Value::Null),
            },
            _ => (header("x-amz-target")?.rsplit('.').next()?.into(), serde_json::from_slice(body).ok()?),
        };
        Some(Self { action: format!("{service}:{name}"), region: region.into(), input: input.into() })
    }

    pub fn service(&self) -> &str {
        self.action.split(':').next().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.action.rsplit(':').next().unwrap_or_default()
    }

    pub fn is_dry_run(&self) -> bool {
        self.input["DryRun"] == "true"
    }

    pub fn respond(&self, answer: Answer) -> Response {
        let status = answer.as_ref().map_or_else(|refusal| refusal.status, |_| 200);
        let name = self.name();
        let error = |refusal: Refusal| json!({"Error": {"Code": refusal.code, "Message": refusal.message}});
        let body = match (self.service(), answer) {
            ("ec2", Ok(output)) => xml(&format!("{name}Response"), &output, "item"),
            ("ec2", Err(refusal)) => xml("Response", &json!({"Errors": error(refusal)}), "item"),
            ("iam", Ok(output)) => xml(&format!("{name}Response"), &json!({format!("{name}Result"): output}), "member"),
            ("iam", Err(refusal)) => xml("ErrorResponse", &error(refusal), "member"),
            (_, Ok(output)) => output.to_string(),
            (_, Err(refusal)) => json!({"__type": refusal.code, "message": refusal.message}).to_string(),
        };
        let kind = if body.starts_with('<') { "text/xml" } else { "application/json" };
        (StatusCode::from_u16(status).unwrap_or_default(), [(header::CONTENT_TYPE, kind)], body).into_response()
    }
}

fn unflatten(query: &[u8]) -> Value {
    let mut input = Value::Null;
    for (path, text) in form_urlencoded::parse(query) {
        *path.split('.').fold(&mut input, child) = text.into();
    }
    input
}

fn child<'a>(parent: &'a mut Value, step: &str) -> &'a mut Value {
    let Ok(position @ 1..) = step.parse::<usize>() else { return &mut parent[step] };
    if parent.is_null() {
        *parent = json!([]);
    }
    if let Some(items) = parent.as_array_mut().filter(|items| items.len() < position) {
        items.resize(position, Value::Null);
    }
    &mut parent[position - 1]
}

fn xml(name: &str, value: &Value, item: &str) -> String {
    let content = match value {
        Value::Null => return String::new(),
        Value::Object(fields) => fields.iter().map(|(name, value)| xml(name, value, item)).collect(),
        Value::Array(items) => items.iter().map(|value| xml(item, value, item)).collect(),
        Value::String(text) => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        scalar => scalar.to_string(),
    };
    format!("<{name}>{content}</{name}>")
}

/// From a list of `Key` and `Value`.
pub(super) fn tags(pairs: &Value) -> Tags {
    list(pairs).iter().map(|pair| (text(&pair["Key"]).into(), text(&pair["Value"]).into())).collect()
}

/// What a request or a template puts on one type of resource.
pub(super) fn tags_for(holder: &Value, resource: &str) -> Tags {
    let specifications = list(&holder["TagSpecification"]).iter();
    specifications.filter(|each| each["ResourceType"] == resource).flat_map(|each| tags(&each["Tag"])).collect()
}

pub(super) fn tag_set(tags: &Tags) -> Value {
    tags.iter().map(|(key, value)| json!({"key": key, "value": value})).collect()
}

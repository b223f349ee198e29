//! Google's discovery documents, which say what each method takes and gives.

mod schema;

use std::collections::BTreeMap;
use std::fs;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use http::request::Parts;
use serde_json::Value;

use super::wire::Call;
use crate::json::{fields, text};
use crate::programs;
use schema::Schemas;
pub(super) use schema::matches_whole;

const CLIENT_VERSION: &str = "2.204.1";
const APIS: [&str; 3] = ["compute", "container", "cloudbilling"];

pub(super) struct Discovery {
    documents: Vec<Value>,
}

/// One method of one API.
pub(super) struct Method {
    document: &'static Value,
    description: &'static Value,
}

impl Discovery {
    /// Installs the documents if need be.
    pub fn load() -> Result<&'static Self> {
        static LOADED: OnceLock<Result<Discovery, String>> = OnceLock::new();
        let loaded = LOADED.get_or_init(|| Self::read().map_err(|error| format!("{error:#}")));
        loaded.as_ref().map_err(|error| anyhow::Error::msg(error.as_str()))
    }

    fn read() -> Result<Self> {
        let package = format!("google-api-python-client=={CLIENT_VERSION}");
        let home = programs::python_with(&format!("discovery-{CLIENT_VERSION}"), &["--no-deps", &package])?;
        let python = fs::read_dir(home.join("lib"))?.next().context("the virtual environment is empty")??.path();
        let folder = python.join("site-packages/googleapiclient/discovery_cache/documents");
        let read = |api| Ok(serde_json::from_slice(&fs::read(folder.join(format!("{api}.v1.json")))?)?);
        Ok(Self { documents: APIS.into_iter().map(read).collect::<Result<_>>()? })
    }

    /// Fails unless the documents allow the request's verb, path, parameters and body.
    pub fn check_request(&'static self, request: &Parts, body: &[u8]) -> Result<(Method, Call)> {
        let (method, mut parameters) = self.route(request).context("no method has this verb and path")?;
        for (name, value) in &parameters {
            // A flat path's parts, such as `projectsId`, have no description of their own.
            if let Some(parameter) = method.description["parameters"].get(name) {
                schema::check_parameter(name, parameter, value)?;
            }
        }
        for (name, value) in form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes()) {
            method.check_query(&name, &value)?;
            parameters.insert(name.into(), value.into());
        }
        let body = if body.is_empty() { Value::Null } else { serde_json::from_slice(body)? };
        match method.description.get("request") {
            Some(schema) => method.schemas().check("request", schema, &body)?,
            None => ensure!(body.as_object().map_or(body.is_null(), |body| body.is_empty()), "it takes no body"),
        }
        let call = Call { method: text(&method.description["id"]), parameters, body };
        Ok((method, call))
    }

    /// Of the methods that match, the one that leaves the least to its path's parameters.
    fn route(&'static self, request: &Parts) -> Option<(Method, BTreeMap<String, String>)> {
        let mut matches = Vec::new();
        for document in &self.documents {
            let Some(path) = request.uri.path().strip_prefix(&format!("/{}", text(&document["servicePath"]))) else {
                continue;
            };
            let mut resources = vec![document];
            while let Some(resource) = resources.pop() {
                resources.extend(fields(&resource["resources"]).map(|(_, child)| child));
                for (_, description) in fields(&resource["methods"]) {
                    if description["httpMethod"] == request.method.as_str()
                        && let Some(parameters) = capture(text(&description["flatPath"]), path)
                    {
                        matches.push((Method { document, description }, parameters));
                    }
                }
            }
        }
        matches.into_iter().min_by_key(|(_, parameters)| parameters.values().map(String::len).sum::<usize>())
    }
}

impl Method {
    pub fn check_reply(&self, reply: &Value) -> Result<()> {
        self.schemas().check("reply", &self.description["response"], reply)
    }

    fn check_query(&self, name: &str, value: &str) -> Result<()> {
        // System parameters of Google's front end, which the documents leave out.
        if name == "$apiVersion" || (name == "$alt" && ["json", "json;enum-encoding=int"].contains(&value)) {
            return Ok(());
        }
        let described = [self.description, self.document].into_iter().find_map(|owner| owner["parameters"].get(name));
        match described {
            Some(parameter) if parameter["location"] == "query" => schema::check_parameter(name, parameter, value),
            _ => bail!("{name} is not a query parameter"),
        }
    }

    fn schemas(&self) -> Schemas<'_> {
        Schemas(&self.document["schemas"])
    }
}

/// The values of a template's `{parameters}`, if the path fits it.
fn capture(template: &str, path: &str) -> Option<BTreeMap<String, String>> {
    let (mut parameters, mut segments) = (BTreeMap::new(), path.split('/'));
    for wanted in template.split('/') {
        let segment = segments.next()?;
        match wanted.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            Some((name, verb)) => drop(parameters.insert(name.into(), segment.strip_suffix(verb)?.into())),
            None if wanted == segment => {}
            None => return None,
        }
    }
    segments.next().is_none().then_some(parameters)
}

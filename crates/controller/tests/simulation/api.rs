//! What the API server answers.

use std::sync::Arc;

use http::{Method, Uri};
use serde_json::{Value, json};

use crate::objects::{Object, PODS};
use crate::world::World;
use crate::{kubernetes, safety, scheduler};

pub type Reply = (u16, Arc<Value>);

/// A server may give fewer than the limit, and small pages make every list a paged one.
const PAGE: usize = 6;

pub struct Call {
    pub method: Method,
    pub kind: String,
    pub name: String,
    pub subresource: String,
    pub body: String,
    query: String,
}

impl Call {
    pub fn new(method: Method, uri: &Uri, body: String) -> Self {
        let segments: Vec<_> =
            uri.path().split('/').skip(if uri.path().starts_with("/api/") { 3 } else { 4 }).collect();
        let scope = if segments.len() > 2 && segments[0] == "namespaces" { 2 } else { 0 };
        let [kind, name, subresource] = [0, 1, 2].map(|n| segments.get(scope + n).unwrap_or(&"").to_string());
        Self { method, kind, name, subresource, body, query: uri.query().unwrap_or_default().into() }
    }

    pub fn parameter(&self, key: &str) -> Option<&str> {
        let mut pairs = self.query.split('&').filter_map(|pair| pair.split_once('='));
        pairs.find(|(name, value)| *name == key && !value.is_empty()).map(|(_, value)| value)
    }
}

pub fn refusal(code: u16) -> Reply {
    (code, Arc::new(json!({"kind": "Status", "status": "Failure", "code": code, "message": code.to_string()})))
}

fn success() -> Reply {
    (200, Arc::new(json!({"kind": "Status", "status": "Success"})))
}

pub fn answer(world: &mut World, call: &Call) -> Reply {
    let Call { method, kind, name, subresource, .. } = call;
    if kind == "events" {
        return success();
    }
    let mut body: Value = serde_json::from_str(&call.body).unwrap_or_default();
    if name.is_empty() {
        return match *method {
            Method::GET => list(world, call),
            _ if world.store.get(kind, body.name()).is_some() => refusal(409),
            _ => {
                if call.kind != crate::objects::CLAIMS {
                    body["metadata"]["namespace"] = "default".into();
                }
                safety::before_create(world, kind, &body);
                (201, world.create(kind, body))
            }
        };
    }
    let Some(object) = world.store.get(kind, name) else { return refusal(404) };
    let expected = [&body["metadata"], &body["preconditions"], &body["deleteOptions"]["preconditions"]];
    let differs = |key| expected.iter().any(|given| !given[key].is_null() && given[key] != object["metadata"][key]);
    if differs("uid") || differs("resourceVersion") {
        return refusal(409);
    }
    match (method.as_str(), &**subresource) {
        ("GET", _) => (200, object),
        ("PATCH", _) => {
            body.as_object_mut().unwrap().retain(|key, _| (key == "status") == (subresource == "status"));
            safety::before_patch(world, kind, &object, &body);
            (200, world.merge(kind, name, &body).unwrap())
        }
        ("DELETE", "") => {
            safety::before_delete(world, kind, &object);
            world.delete(kind, name);
            world.store.get(kind, name).map_or_else(success, |kept| (200, kept))
        }
        ("POST", "eviction") if !kubernetes::may_evict(world, &object) => {
            world.note("refused eviction", name);
            refusal(429)
        }
        ("POST", "eviction") => {
            safety::before_eviction(world, &object);
            world.delete(PODS, name);
            success()
        }
        ("POST", "binding") if !object.node_name().is_empty() => refusal(409),
        ("POST", "binding") => {
            scheduler::bind(world, name, body["target"]["name"].text());
            success()
        }
        _ => panic!("the simulation does not serve {method} {kind}/{name}/{subresource}"),
    }
}

/// Of the selectors, only that for a node's pods would leave anything out.
fn list(world: &mut World, call: &Call) -> Reply {
    let oldest = call.parameter("resourceVersion").map(|oldest| world.store.compacted.max(oldest.parse().unwrap()));
    let lagging = oldest.filter(|_| world.mishap()).and_then(|oldest| world.pick(oldest..world.store.version));
    if lagging.is_some() {
        world.note("lagging list", &call.kind);
    }
    let store = &mut world.store;
    let (version, mut items) = match (call.parameter("continue"), lagging) {
        (Some(token), _) => store.pages[token.parse::<usize>().unwrap()].clone(),
        (None, Some(version)) => (version, store.all_at(&call.kind, version)),
        (None, None) => (store.version, store.all(&call.kind)),
    };
    if version < store.compacted {
        return refusal(410);
    }
    let node =
        call.parameter("fieldSelector").and_then(|fields| fields.strip_prefix("spec.nodeName%3D")?.split(',').next());
    items.retain(|item| node.is_none_or(|node| item.node_name() == node));
    let mut metadata = json!({"resourceVersion": version.to_string()});
    if call.parameter("limit").is_some() && items.len() > PAGE {
        metadata["continue"] = store.pages.len().to_string().into();
        store.pages.push((version, items.split_off(PAGE)));
    }
    (200, Arc::new(json!({"apiVersion": "v1", "kind": "List", "metadata": metadata, "items": items})))
}

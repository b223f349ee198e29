#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod catalog_file;
mod config;
mod launch;
mod mutators;

use std::sync::Arc;

use serde_json::{Value, json};
use tenon_api::manifests::Source;
use tenon_cloud::{CatalogFile, Config, Identity};
use tenon_model::Catalog;

const IDENTITY: Identity =
    Identity { name: "fake", label_domain: "cloud.test", class_group: "cloud.test", class_kind: "FakeNodeClass" };

/// On demand it costs `price`, and as spot half of that.
fn entry(name: &str, size: &str, price: f64) -> Value {
    let resources = json!({"cpu": 2, "memory": "4Gi", "pods": "110"});
    let offerings = [("on-demand", price), ("spot", price / 2.0)]
        .map(|(capacity_type, price)| json!({"zone": "a", "capacityType": capacity_type, "price": price}));
    json!({"name": name, "labels": {"cloud.test/size": size}, "capacity": resources, "allocatable": resources, "offerings": offerings})
}

fn read_catalog(types: &[Value]) -> Result<CatalogFile, String> {
    let source = Source::new("catalog.json", json!({"instanceTypes": types}).to_string());
    CatalogFile::read(&source).map_err(|error| error.to_string())
}

fn catalog() -> Arc<Catalog> {
    read_catalog(&[entry("small", "s", 1.0), entry("big", "l", 4.0)]).unwrap().catalog
}

fn read_config(text: &str) -> Result<Config, String> {
    Config::read(&Source::new("tenon.yaml", text), &[IDENTITY], &catalog()).map_err(|error| error.to_string())
}

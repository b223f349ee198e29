use serde_json::{Value, json};

use super::machine;

/// Types with 4 GiB a CPU, all of it allocatable, sold in two zones on demand and, at half the price, as spot.
#[derive(Default)]
pub struct Catalog(Vec<Value>);

impl Catalog {
    pub fn selling(mut self, name: &str, cpu: u32, price: f64) -> Self {
        let offerings = ["zone-a", "zone-b"].map(|zone| {
            [("on-demand", price), ("spot", price / 2.0)]
                .map(|(capacity_type, price)| json!({"zone": zone, "capacityType": capacity_type, "price": price}))
        });
        self.0.push(json!({
            "name": name,
            "labels": {"kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux"},
            "capacity": machine(cpu),
            "allocatable": machine(cpu),
            "offerings": offerings.concat(),
        }));
        self
    }
}

impl From<Catalog> for Value {
    fn from(catalog: Catalog) -> Self {
        json!({"instanceTypes": catalog.0})
    }
}

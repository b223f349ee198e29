//! The labels that KWOK adds to a catalog, and the file format of `--instance-types-file-path`.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use tenon_api::manifests::{InputError, Source};
use tenon_api::{Requirement, ResourceList};
use tenon_model::labels::{ARCH, CAPACITY_TYPE, OS, RESERVED, ZONE};
use tenon_model::resources::{CPU, MEMORY, PODS};
use tenon_model::{Catalog, InstanceType, Labels, Offering, Operator, Quantity, Resources, Text};

use crate::IDENTITY;

const DEFAULT_PODS: i64 = 110;
const OVERHEAD: [(&str, Quantity); 2] = [(CPU, Quantity::from_milli(100)), (MEMORY, Quantity::from_units(10 << 20))];

/// Adds `karpenter.kwok.sh/instance-{family,size,cpu,memory}` to the types that lack them.
pub fn with_kwok_labels(catalog: &Catalog) -> Catalog {
    let keys: [Text; 4] =
        ["family", "size", "cpu", "memory"].map(|name| format!("{}/instance-{name}", IDENTITY.label_domain).into());
    let labelled = catalog.types().iter().map(|own| {
        let cpus = own.capacity.get(CPU).units().to_string();
        let family = own.name.split(['.', '-']).next().unwrap_or_default();
        let size = own.name.split_once('.').map_or(&*cpus, |(_, size)| size);
        let values = [family, size, &cpus, &own.capacity.get(MEMORY).units().to_string()];
        let mut own = InstanceType::clone(own);
        for (key, value) in keys.iter().zip(values) {
            own.labels.entry(key.clone()).or_insert_with(|| value.into());
        }
        Arc::new(own)
    });
    catalog.with_types(labelled.collect())
}

#[derive(Deserialize)]
struct TypeEntry {
    name: Text,
    architecture: Text,
    #[serde(rename = "operatingsystems")]
    operating_systems: Vec<Text>,
    resources: ResourceList,
    offerings: Vec<OfferingEntry>,
}

#[derive(Deserialize)]
struct OfferingEntry {
    price: f64,
    #[serde(rename = "reservationcapacity")]
    reservation_capacity: Option<u32>,
    requirements: Vec<Requirement>,
}

/// Reads the list of instance types that Karpenter's KWOK provider takes.
pub fn read_instance_types(source: &Source) -> Result<Arc<Catalog>, InputError> {
    let read = || {
        let entries: Vec<Value> = serde_json::from_str(&source.text).map_err(InputError::new)?;
        let types = entries.into_iter().enumerate().map(|(index, entry)| {
            let entry = TypeEntry::deserialize(lowercase_fields(entry)).map_err(InputError::new);
            entry.and_then(instance_type).map_err(|error| error.under(&format!("[{index}]")))
        });
        tenon_cloud::checked_catalog(types.collect::<Result<_, _>>()?)
    };
    read().map_err(|error| error.in_file(&source.name))
}

/// The format's field names may be in any case. The names of resources may not.
fn lowercase_fields(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(lowercase_fields).collect(),
        Value::Object(fields) => Value::from_iter(fields.into_iter().map(|(name, value)| match name.to_lowercase() {
            name if name == "resources" => (name, value),
            name => (name, lowercase_fields(value)),
        })),
        scalar => scalar,
    }
}

fn instance_type(entry: TypeEntry) -> Result<InstanceType, InputError> {
    let [os] = &entry.operating_systems[..] else {
        return Err(
            InputError::new("a node has one operating system: list one for each type").under("operatingSystems")
        );
    };
    let mut capacity = entry.resources.0;
    if !capacity.contains(PODS) {
        capacity.set(PODS, Quantity::from_units(DEFAULT_PODS));
    }
    let mut allocatable = capacity.clone();
    allocatable.deduct(&Resources::from_iter(OVERHEAD));
    let offerings = entry.offerings.iter().enumerate();
    let offerings = offerings.map(|(index, own)| offering(own).map_err(|e| e.under(&format!("offerings[{index}]"))));
    Ok(InstanceType {
        name: entry.name,
        labels: Labels::from([(ARCH.into(), entry.architecture), (OS.into(), os.clone())]),
        capacity,
        allocatable,
        offerings: offerings.collect::<Result<_, _>>()?,
        ..InstanceType::default()
    })
}

fn offering(entry: &OfferingEntry) -> Result<Offering, InputError> {
    let refuse = |problem: String| InputError::new(problem).under("Requirements");
    let labels = entry.requirements.iter().map(|requirement| match (requirement.operator, &requirement.values[..]) {
        (Operator::In, [value]) => Ok((requirement.key.clone(), value.clone())),
        _ => Err(refuse(format!("give {} the operator In and one value", requirement.key))),
    });
    let mut labels = labels.collect::<Result<Labels, _>>()?;
    let mut take = |key: &str| labels.remove(key).ok_or_else(|| refuse(format!("add one for {key}")));
    let (zone, capacity_type) = (take(ZONE)?, take(CAPACITY_TYPE)?);
    // Go writes a zero on the offerings that are not reserved.
    let stock = entry.reservation_capacity.filter(|&count| count > 0 || *capacity_type == *RESERVED);
    Ok(Offering { zone, capacity_type, price: entry.price, available: true, labels, stock })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reservation_capacity_is_the_stock_of_a_reserved_offering() {
        let stock = |capacity_type: &str, count: u32| {
            let requirements = [(ZONE, "a"), (CAPACITY_TYPE, capacity_type)]
                .map(|(key, value)| json!({"key": key, "operator": "In", "values": [value]}));
            let entry = json!({"Price": 0, "ReservationCapacity": count, "Requirements": requirements});
            offering(&OfferingEntry::deserialize(lowercase_fields(entry)).unwrap()).unwrap().stock
        };
        assert_eq!([stock(RESERVED, 2), stock(RESERVED, 0), stock("spot", 0)], [Some(2), Some(0), None]);
    }
}

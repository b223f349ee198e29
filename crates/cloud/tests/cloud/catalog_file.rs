use serde_json::json;
use tenon_api::manifests::Source;
use tenon_cloud::CatalogFile;
use tenon_model::Specialty::*;

use crate::{entry, read_catalog};

#[test]
fn a_written_catalog_reads_back_the_same() {
    let mut odd = entry("odd", "s", 0.1);
    odd["attachLimits"] = json!({"disk.test": 8});
    odd["offerings"][1]["available"] = json!(false);
    odd["offerings"][1]["labels"] = json!({"cloud.test/rack": "7"});
    let file = CatalogFile { sample: true, ..read_catalog(&[odd]).unwrap() };
    let mut written = Vec::new();
    file.write(&mut written).unwrap();
    assert!(!file.catalog.types()[0].offerings[1].available);
    assert_eq!(CatalogFile::read(&Source::new("", String::from_utf8(written).unwrap())), Ok(file));
}

#[test]
fn special_types_are_recognised_without_labels() {
    for (name, expected) in [
        ("t3a.large", Burstable),
        ("e2-small", Burstable),
        ("trn1.2xlarge", Ordinary),
        ("t2d-standard-4", Ordinary),
        ("c7i.metal-24xl", Metal),
    ] {
        assert_eq!(read_catalog(&[entry(name, "s", 1.0)]).unwrap().catalog.types()[0].specialty, expected, "{name}");
    }
    let mut gpu = entry("g4dn.metal", "s", 1.0);
    gpu["capacity"]["nvidia.com/gpu"] = json!(8);
    assert_eq!(read_catalog(&[gpu]).unwrap().catalog.types()[0].specialty, Accelerated);
}

#[test]
fn a_bad_catalog_names_the_type_and_field() {
    for (pointer, value, expected) in [
        ("/capacity/memory", json!("4GB"), "type x: capacity.memory: \"4GB\" is not a quantity"),
        ("/allocatable/cpu", json!(3), "type x: 3 of cpu is not between 0 and the type's capacity, 2"),
        ("/offerings/1/price", json!(-1), "type x: offerings[1].price"),
        ("/offerings/1/capacityType", json!("on-demand"), "type x: offerings[1]: on-demand in a is listed twice"),
        ("/offerings/0/capacityType", json!("Spot"), "type x: offerings[0].capacityType"),
        ("/name", json!("y"), "type y: another type has this name"),
    ] {
        let mut bad = entry("x", "s", 1.0);
        *bad.pointer_mut(pointer).unwrap() = value;
        let error = read_catalog(&[bad, entry("y", "s", 1.0)]).unwrap_err();
        assert!(error.starts_with(&format!("catalog.json: {expected}")), "{error}");
    }
}

#[test]
fn reservations_of_one_type_and_zone_each_need_a_stock_and_an_id() {
    let held = |id: &str, stock: Option<u32>| {
        let labels = json!({"cloud.test/capacity-reservation-id": id});
        json!({"zone": "a", "capacityType": "reserved", "price": 0, "stock": stock, "labels": labels})
    };
    let read = |offerings| {
        let mut own = entry("x", "s", 1.0);
        own["offerings"] = offerings;
        read_catalog(&[own])
    };
    let file = read(json!([held("one", Some(1)), held("two", Some(2))])).unwrap();
    let published: CatalogFile = serde_json::from_str(&serde_json::to_string(&file).unwrap()).unwrap();
    assert_eq!(published.catalog.stocks().values().collect::<Vec<_>>(), [&1, &2]);
    for second in [held("one", Some(2)), held("two", None)] {
        assert!(read(json!([held("one", Some(1)), second])).unwrap_err().contains("offerings[1]: reserved in a"));
    }
    let spot = json!([{"zone": "a", "capacityType": "spot", "price": 1, "stock": 1}]);
    assert!(read(spot).unwrap_err().contains("offerings[0].stock"));
}

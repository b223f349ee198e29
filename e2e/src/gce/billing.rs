//! The Billing Catalog's SKUs for Compute Engine.

use serde_json::{Value, json};

use super::region::REGION;
use super::wire::{Answer, Refusal};

const SERVICE: &str = "6F81-5844-456A";

/// The start of a description, and billionths of a dollar for an hour of a vCPU and of a GiB. Spot costs two fifths.
const RATES: [(&str, u32, u32); 7] = [
    ("E2 Instance", 21_811_590, 2_923_530),
    ("G2 Instance", 24_988_210, 2_927_450),
    ("N2 Instance", 31_611_000, 4_237_000),
    ("N4 Instance", 29_380_000, 3_338_000),
    ("T2A Arm Instance", 24_900_000, 3_400_000),
    // These price no predefined type.
    ("N2 Custom Instance", 33_191_550, 4_448_850),
    ("N2 Sole Tenancy Instance", 3_161_100, 423_700),
];
const GPU_RATE: u32 = 560_040_240;

pub(super) fn skus(service: &str) -> Answer<Vec<Value>> {
    if service != SERVICE {
        return Err(Refusal::not_found(service));
    }
    let mut skus = Vec::new();
    for (region, place, markup) in [(REGION, "Americas", 10), ("europe-west1", "EMEA", 11)] {
        let mut add = |what: &str, group: &str, usage: &str, nanos: u32| {
            let id = format!("0000-0000-{:04X}", skus.len());
            let price = json!({"currencyCode": "USD", "units": "0", "nanos": nanos / 10 * markup});
            skus.push(json!({
                "name": format!("services/{SERVICE}/skus/{id}"),
                "skuId": id,
                "description": format!("{what} running in {place}"),
                "category": {"resourceFamily": "Compute", "resourceGroup": group, "usageType": usage},
                "serviceRegions": [region],
                "pricingInfo": [{"pricingExpression": {
                    "usageUnit": if group == "RAM" { "GiBy.h" } else { "h" },
                    "tieredRates": [{"startUsageAmount": 0, "unitPrice": price}],
                }}],
            }));
        };
        for (family, core, ram) in RATES {
            for (part, group, nanos) in [("Core", "CPU", core), ("Ram", "RAM", ram)] {
                add(&format!("{family} {part}"), group, "OnDemand", nanos);
                add(&format!("Spot Preemptible {family} {part}"), group, "Preemptible", nanos / 5 * 2);
            }
        }
        add("Nvidia L4 GPU", "GPU", "OnDemand", GPU_RATE);
        add("Nvidia L4 GPU attached to Spot Preemptible VMs", "GPU", "Preemptible", GPU_RATE / 5 * 2);
        add("Commitment v1: E2 Cpu", "CPU", "Commit1Yr", 13_741_000);
    }
    Ok(skus)
}

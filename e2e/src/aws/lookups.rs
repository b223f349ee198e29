//! SSM, EKS and Pricing, which each answer one question.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::region::{self, IMAGES, TYPES};
use super::wire::{Answer, Call, refuse};

const PRODUCTS_A_PAGE: usize = 4;

pub(super) fn parameter(call: &Call) -> Answer {
    let name = call.input.text("/Name");
    match IMAGES.iter().find(|image| image.parameter() == name) {
        Some(image) => Ok(json!({"Parameter": {"Name": name, "Type": "String", "Value": image.id}})),
        None => refuse("ParameterNotFound", name),
    }
}

pub(super) fn cluster() -> Value {
    json!({"cluster": {
        "name": region::CLUSTER,
        "status": "ACTIVE",
        "version": region::KUBERNETES,
        "endpoint": region::ENDPOINT,
        "certificateAuthority": {"data": BASE64_STANDARD.encode("a certificate")},
        "kubernetesNetworkConfig": {"ipFamily": "ipv4", "serviceIpv4Cidr": region::SERVICE_CIDR},
    }})
}

/// Windows is listed too, at twice the price, for a caller that forgets to filter it out.
pub(super) fn products(call: &Call) -> Value {
    let listed = TYPES.iter().flat_map(|kind| [(kind, "Linux", 1.0), (kind, "Windows", 2.0)]);
    let matching = listed.filter_map(|(kind, system, factor)| {
        let attributes = json!({
            "instanceType": kind.name,
            "regionCode": region::NAME,
            "servicecode": "AmazonEC2",
            "operatingSystem": system,
            "preInstalledSw": "NA",
            "capacitystatus": "Used",
            "marketoption": "OnDemand",
            "tenancy": "Shared",
            "productFamily": "Compute Instance",
        });
        let is_met = |filter: &Value| {
            let is_named = |name: &str| name.eq_ignore_ascii_case(super::wire::text(&filter["Field"]));
            attributes
                .as_object()
                .into_iter()
                .flatten()
                .any(|(name, value)| is_named(name) && *value == filter["Value"])
        };
        let price = json!({"unit": "Hrs", "pricePerUnit": {"USD": format!("{:.10}", kind.price(false) * factor)}});
        let terms = json!({"OnDemand": {"SKU.TERM": {"priceDimensions": {"SKU.TERM.RATE": price}}}});
        let product = json!({"product": {"attributes": attributes}, "terms": terms});
        call.input.items("/Filters").iter().all(is_met).then(|| product.to_string())
    });
    let start = call.input.text("/NextToken").parse().unwrap_or(0);
    let mut rest = matching.skip(start);
    let mut output = json!({"PriceList": rest.by_ref().take(PRODUCTS_A_PAGE).collect::<Vec<_>>()});
    if rest.next().is_some() {
        output["NextToken"] = (start + PRODUCTS_A_PAGE).to_string().into();
    }
    output
}

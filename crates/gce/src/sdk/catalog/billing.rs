//! The region's rates, from the Billing Catalog.

use google_cloud_billing_v1::model::{ListSkusResponse, Sku};
use tenon_cloud::{Failure, Found};

use crate::rates::Rates;
use crate::sdk::resolve::{Lookup, pages};

const COMPUTE_ENGINE: &str = "services/6F81-5844-456A";

impl Lookup {
    pub async fn rates(&self) -> Found<Rates> {
        let region = self.settings.region();
        let list = |token: Option<String>| {
            self.clients.billing.list_skus().set_parent(COMPUTE_ENGINE).set_page_token(token.unwrap_or_default()).send()
        };
        let here = |mut page: ListSkusResponse| {
            page.skus.retain(|sku| sku.service_regions.iter().any(|own| own == region));
            (page.skus, Some(page.next_page_token))
        };
        let mut rates = Rates::default();
        for sku in pages("cloudbilling.services.skus.list", list, here).await? {
            if let Some((category, (unit, price))) = sku.category.as_ref().zip(unit_price(&sku)) {
                rates.add(&sku.description, &category.usage_type, unit, price);
            }
        }
        if rates.is_empty() {
            return Err(Failure::Transient(format!("the Billing Catalog lists nothing for {region}")));
        }
        Ok(rates)
    }
}

/// Of the first tier that is not free.
fn unit_price(sku: &Sku) -> Option<(&str, f64)> {
    let expression = sku.pricing_info.last()?.pricing_expression.as_ref()?;
    let tiers = expression.tiered_rates.iter().filter_map(|tier| tier.unit_price.as_ref());
    let price = tiers.map(|money| money.units as f64 + f64::from(money.nanos) / 1e9).find(|price| *price > 0.0)?;
    Some((&expression.usage_unit, price))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_price_is_units_and_nanos_past_any_free_tier() {
        let tiers = json!([{"unitPrice": {"units": "0"}}, {"unitPrice": {"units": "2", "nanos": 500_000_000}}]);
        let sku = json!({"pricingInfo": [{"pricingExpression": {"usageUnit": "h", "tieredRates": tiers}}]});
        assert_eq!(unit_price(&serde_json::from_value(sku).unwrap()), Some(("h", 2.5)));
        assert_eq!(unit_price(&Sku::default()), None);
    }
}

//! What instances cost by the hour: from AWS where it answers, and otherwise from their shape.

use std::collections::BTreeMap;
use std::time::SystemTime;

use aws_sdk_pricing::types::{Filter, FilterType};
use serde_json::Value;
use tenon_cloud::market::{self, Quote};
use tenon_cloud::{Failure, Found};

use super::resolve::{Account, failed};
use crate::Shape;

/// By type.
pub(crate) type OnDemand = BTreeMap<String, f64>;
/// By type, then zone.
pub(crate) type Spot = BTreeMap<String, BTreeMap<String, f64>>;

pub(crate) type Prices = market::Prices<OnDemand, Spot>;

pub(crate) fn quote(prices: &Prices, shape: &Shape, zone: &str) -> Quote {
    let name = &shape.name;
    prices.quote(estimate(shape), |list| list.get(name).copied(), |list| list.get(name)?.get(zone).copied())
}

/// In dollars, near us-east-1's list for the common families. It is meant to put types in a sensible order.
pub(crate) fn estimate(shape: &Shape) -> f64 {
    let gib = |mib: i64| mib as f64 / 1024.0;
    let maker = match shape.cpu_maker.to_lowercase().as_str() {
        _ if shape.arm => 0.82,
        "amd" => 0.92,
        _ => 1.0,
    };
    let host = (shape.cpus as f64 * 0.0345 + gib(shape.memory_mib) * 0.0036) * maker;
    let gpus: f64 = shape.gpus.iter().map(|gpu| gpu.count.max(1) as f64 * gib(gpu.memory_mib).powf(1.5) * 0.007).sum();
    let accelerators: f64 = shape.accelerators.iter().map(|device| device.count as f64 * 0.6).sum();
    host + shape.local_gb.unwrap_or_default() as f64 * 0.00012 + gpus + accelerators
}

impl Account {
    /// Why the price list is not to be asked for.
    pub fn lacks_price_list(&self) -> Option<Failure> {
        let why = match self.settings.isolated_vpc {
            true => Some("ISOLATED_VPC is set"),
            false => self.region.starts_with("us-gov-").then_some("GovCloud has no Pricing API"),
        };
        why.map(|why| Failure::lasting("NoPriceList", why))
    }

    pub async fn on_demand_prices(&self) -> Found<OnDemand> {
        if let Some(why) = self.lacks_price_list() {
            return Err(why);
        }
        let (shared, mut prices) = tokio::try_join!(
            self.price_list("Shared", "Compute Instance"),
            self.price_list("Dedicated", "Compute Instance (bare metal)"),
        )?;
        if shared.is_empty() {
            return Err(Failure::Transient(format!("pricing:GetProducts lists nothing for {}", self.region)));
        }
        prices.extend(shared);
        Ok(prices)
    }

    async fn price_list(&self, tenancy: &str, family: &str) -> Found<OnDemand> {
        let terms = [
            ("regionCode", self.region.as_str()),
            ("serviceCode", "AmazonEC2"),
            ("operatingSystem", "Linux"),
            ("preInstalledSw", "NA"),
            ("capacitystatus", "Used"),
            ("marketoption", "OnDemand"),
            ("tenancy", tenancy),
            ("productFamily", family),
        ];
        let filters = terms.into_iter().filter_map(|(field, value)| {
            Filter::builder().r#type(FilterType::TermMatch).field(field).value(value).build().ok()
        });
        let search = self.pricing.get_products().service_code("AmazonEC2").set_filters(Some(filters.collect()));
        let mut products = search.into_paginator().page_size(100).items().send();
        let mut prices = OnDemand::new();
        while let Some(product) = products.try_next().await.map_err(failed("pricing:GetProducts"))? {
            prices.extend(read_product(&product));
        }
        Ok(prices)
    }

    pub async fn spot_prices(&self) -> Found<Spot> {
        let search = self.ec2.describe_spot_price_history().start_time(SystemTime::now().into());
        let search = search.product_descriptions("Linux/UNIX").product_descriptions("Linux/UNIX (Amazon VPC)");
        let rows = search.into_paginator().page_size(1000).items().send().try_collect().await;
        let prices = latest(rows.map_err(failed("ec2:DescribeSpotPriceHistory"))?);
        if prices.is_empty() {
            return Err(Failure::Transient("ec2:DescribeSpotPriceHistory lists nothing".into()));
        }
        Ok(prices)
    }
}

fn amount(text: &str) -> Option<f64> {
    text.parse().ok().filter(|price: &f64| price.is_finite() && *price > 0.0)
}

fn read_product(json: &str) -> Option<(String, f64)> {
    let product: Value = serde_json::from_str(json).ok()?;
    let terms = product["terms"]["OnDemand"].as_object()?.values();
    let mut dimensions = terms.filter_map(|term| term["priceDimensions"].as_object()).flat_map(|all| all.values());
    let price = dimensions.find_map(|dimension| {
        ["USD", "CNY"].into_iter().find_map(|currency| amount(dimension["pricePerUnit"][currency].as_str()?))
    })?;
    Some((product["product"]["attributes"]["instanceType"].as_str()?.into(), price))
}

fn latest(mut rows: Vec<aws_sdk_ec2::types::SpotPrice>) -> Spot {
    rows.sort_by_key(|row| row.timestamp.map(|time| time.secs()));
    let mut prices = Spot::new();
    for row in rows {
        let price = row.spot_price.as_deref().and_then(amount);
        if let (Some(name), Some(zone), Some(price)) = (row.instance_type, row.availability_zone, price) {
            prices.entry(name.as_str().into()).or_default().insert(zone, price);
        }
    }
    prices
}

#[cfg(test)]
mod tests {
    use aws_sdk_ec2::primitives::DateTime;
    use aws_sdk_ec2::types::SpotPrice;
    use serde_json::json;

    use super::*;
    use crate::Gpu;

    #[test]
    fn a_product_gives_its_price_unless_that_is_zero_or_unreadable() {
        let product = |unit: Value| {
            let terms = json!({"OnDemand": {"A.B": {"priceDimensions": {"A.B.C": {"pricePerUnit": unit}}}}});
            read_product(&json!({"product": {"attributes": {"instanceType": "m5.large"}}, "terms": terms}).to_string())
        };
        assert_eq!(product(json!({"USD": "0.0960000000"})), Some(("m5.large".into(), 0.096)));
        assert_eq!(product(json!({"CNY": "0.678"})), Some(("m5.large".into(), 0.678)));
        assert_eq!(
            [product(json!({"USD": "0.0"})), product(json!({"USD": "NaN"})), read_product("[")],
            [None, None, None]
        );
    }

    #[test]
    fn the_latest_spot_price_counts() {
        let rows = [(2, "0.03"), (1, "0.05")].map(|(time, price)| {
            let row = SpotPrice::builder().instance_type("m5.large".into()).availability_zone("a");
            row.timestamp(DateTime::from_secs(time)).spot_price(price).build()
        });
        assert_eq!(latest(rows.into())["m5.large"]["a"], 0.03);
    }

    #[test]
    fn estimates_are_within_a_third_of_the_list_and_are_owned_up_to() {
        let shape = |cpus, gib: i64| Shape { cpus, memory_mib: gib * 1024, ..Shape::default() };
        let t4 = Gpu { count: 1, memory_mib: 16_384, ..Gpu::default() };
        let prices = Prices::unanswered("AWS");
        for (name, shape, list) in [
            ("m5.large", shape(2, 8), 0.096),
            ("r6i.4xlarge", shape(16, 128), 1.008),
            ("c7g.xlarge", Shape { arm: true, ..shape(4, 8) }, 0.145),
            ("g4dn.xlarge", Shape { gpus: vec![t4], local_gb: Some(125), ..shape(4, 16) }, 0.526),
        ] {
            let price = quote(&prices, &shape, "a").on_demand.unwrap();
            assert!((price / list - 1.0).abs() < 0.33, "{name}: {price}");
            assert!(quote(&prices, &shape, "a").spot.unwrap() < price);
        }
        assert_eq!(prices.caveats().len(), 2);
    }
}

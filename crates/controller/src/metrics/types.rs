//! Gauges of the instance types that claims have. A whole catalog would be tens of thousands of series.

use std::collections::{BTreeMap, BTreeSet};

use prometheus::{GaugeVec, Opts, Registry, Result};
use tenon_cloud::OfferingId;
use tenon_model::labels::INSTANCE_TYPE;

use crate::index::Index;
use crate::metrics::register;
use crate::objects::label;

pub(crate) struct TypeMetrics {
    cores: GaugeVec,
    memory: GaugeVec,
    price: GaugeVec,
    available: GaugeVec,
}

impl TypeMetrics {
    pub fn new(registry: &Registry) -> Result<Self> {
        let gauge = |name, help, by: &[&str]| {
            let options = Opts::new(name, help).namespace("karpenter_cloudprovider_instance_type");
            register(registry, GaugeVec::new(options, by))
        };
        let (by_type, by_offering) = (["instance_type"], ["instance_type", "capacity_type", "zone"]);
        Ok(Self {
            cores: gauge("cpu_cores", "The CPU capacity of a type in use.", &by_type)?,
            memory: gauge("memory_bytes", "The memory capacity of a type in use.", &by_type)?,
            price: gauge("offering_price_estimate", "The hourly price, before mutators.", &by_offering)?,
            available: gauge("offering_available", "1 unless it is sold out.", &by_offering)?,
        })
    }

    pub fn describe(&self, index: &Index, sold_out: &BTreeSet<OfferingId>) {
        let in_use = index.claims().filter_map(|claim| {
            let class = &claim.spec.node_class_ref;
            let instance_type = index.node_class(class)?.catalog.get(label(&**claim, INSTANCE_TYPE))?;
            Some(((&class.name, &instance_type.name), instance_type))
        });
        let in_use: BTreeMap<_, _> = in_use.collect();
        [&self.cores, &self.memory, &self.price, &self.available].into_iter().for_each(GaugeVec::reset);
        for instance_type in in_use.into_values() {
            let name = &*instance_type.name;
            self.cores.with_label_values(&[name]).set(instance_type.capacity.get("cpu").as_f64());
            self.memory.with_label_values(&[name]).set(instance_type.capacity.get("memory").as_f64());
            for offering in &instance_type.offerings {
                let series = [name, &*offering.capacity_type, &*offering.zone];
                let available = offering.available && !sold_out.contains(&OfferingId::new(instance_type, offering));
                self.price.with_label_values(&series).set(offering.price);
                self.available.with_label_values(&series).set(f64::from(u8::from(available)));
            }
        }
    }
}

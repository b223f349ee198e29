//! Why an insert failed, and which offerings that rules out.

use tenon_cloud::{CloudError, OfferingId};
use tenon_model::labels::RESERVED;
use tenon_model::resources::CPU;
use tenon_model::{Choice, InstanceType};

use super::errors::GoogleError;
use super::resolve::Resolved;
use crate::disks;

const STOCK_OUTS: [&str; 3] = ["zoneresourcepoolexhausted", "resourcepoolexhausted", "insufficientcapacity"];
/// How the quotas of persistent disks and Hyperdisks begin.
const DISKS: [&str; 8] = ["DISKS_", "SSD_", "PD_", "HDB_", "HDX_", "HDT_", "HDML_", "HYPERDISK_"];
/// The quotas that count the vCPUs of several families.
const SHARED_CPUS: [&str; 3] = ["CPUS", "CPUS_ALL_REGIONS", "PREEMPTIBLE_CPUS"];

/// `class` is the claim's, if it is still Ready.
pub(super) fn judge(
    failure: &GoogleError,
    asked: &OfferingId,
    choices: &[Choice],
    class: Option<&Resolved>,
) -> CloudError {
    let mut offerings = if failure.is_throttling() {
        return failure.classify();
    } else if failure.is(&["quotaexceeded"]) {
        over_quota(failure.quota.as_deref().unwrap_or_default(), asked, choices, class)
    } else if failure.is(&["ipspaceexhausted"]) {
        // A subnetwork spans its region, so no other type or zone would help.
        choices.iter().map(OfferingId::of).collect()
    } else if failure.is(&STOCK_OUTS) || faults_the_offering(failure, asked) {
        Vec::new()
    } else {
        return failure.classify().not_of_the_machine();
    };
    offerings.push(asked.clone());
    offerings.sort();
    offerings.dedup();
    CloudError::SoldOut { offerings, message: failure.to_string() }
}

/// A reservation that is full or gone, or a machine type that the zone or the class's settings rule out. No reason
/// sets these apart from other bad requests.
fn faults_the_offering(failure: &GoogleError, asked: &OfferingId) -> bool {
    let message = failure.message.to_ascii_lowercase().replace(' ', "");
    matches!(failure.classify(), CloudError::Invalid(_) | CloudError::NotFound(_))
        && (message.contains("machinetype") || (&*asked.capacity_type == RESERVED && message.contains("reservation")))
}

/// A quota is the region's. One that counts vCPUs or GPUs may still have room for a smaller type, or another family.
fn over_quota(metric: &str, asked: &OfferingId, choices: &[Choice], class: Option<&Resolved>) -> Vec<OfferingId> {
    if DISKS.iter().any(|prefix| metric.starts_with(prefix)) {
        let disks = |name: &str| class.and_then(|class| Some(disks::effective(class.shapes.get(name)?, &class.spec)));
        let offerings = choices.iter().map(OfferingId::of);
        return offerings.filter(|other| disks(&other.instance_type) == disks(&asked.instance_type)).collect();
    }
    let by_size = metric.is_empty() || ["CPU", "GPU", "LOCAL_SSD"].iter().any(|counted| metric.contains(counted));
    let known = class.and_then(|class| Some((&class.catalog, class.catalog.get(&asked.instance_type)?)));
    let Some((catalog, refused)) = known.filter(|_| by_size) else {
        // Addresses or VMs, which every choice needs alike.
        return choices.iter().map(OfferingId::of).collect();
    };
    // Families with quotas of their own do not draw on `CPUS`.
    let any_family = SHARED_CPUS.contains(&metric) && metric != "CPUS";
    let alike = catalog.types().iter().filter(|other| {
        (any_family || family(other) == family(refused)) && other.capacity.get(CPU) >= refused.capacity.get(CPU)
    });
    let offerings = alike.flat_map(|of| of.offerings.iter().map(move |offering| OfferingId::new(of, offering)));
    offerings.filter(|offering| offering.capacity_type == asked.capacity_type).collect()
}

fn family(instance_type: &InstanceType) -> Option<&str> {
    instance_type.name.split('-').next()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};
    use tenon_model::labels::SPOT;

    use super::*;
    use crate::Shape;
    use crate::sdk::request::tests::class;

    /// What is ruled out when a Spot n2-standard-8 is refused to a claim that could also take an e2-standard-8.
    fn barred(reason: &str, message: &str, quota: Option<&str>) -> Result<Vec<OfferingId>, &'static str> {
        barred_with(json!({}), "e2-standard-8", reason, message, quota)
    }

    fn barred_with(
        spec: Value,
        other: &str,
        reason: &str,
        message: &str,
        quota: Option<&str>,
    ) -> Result<Vec<OfferingId>, &'static str> {
        let names = ["n2-standard-8", other];
        let shapes = names.map(|name| (name.to_owned(), Shape { name: name.into(), ..Shape::default() }));
        let class = Resolved { catalog: crate::sample().into(), shapes: Arc::new(shapes.into()), ..class(spec) };
        let choices = names.map(|name| {
            let instance_type = class.catalog.get(name).unwrap().clone();
            let offering = instance_type.offerings.iter().position(|one| &*one.capacity_type == SPOT).unwrap();
            Choice { instance_type, offering }
        });
        let reasons = reason.split(' ').map(str::to_owned).collect();
        let failure = GoogleError { status: 400, reasons, message: message.into(), quota: quota.map(str::to_owned) };
        match judge(&failure, &OfferingId::of(&choices[0]), &choices, Some(&class)) {
            CloudError::SoldOut { offerings, .. } => Ok(offerings),
            other => Err(other.reason()),
        }
    }

    #[test]
    fn a_failure_bars_no_more_than_it_speaks_of() {
        for (reason, message, quota, count) in [
            ("ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS", "", None, Ok(1)),
            ("invalid", "Machine type with name 'n2-standard-8' does not exist in zone", None, Ok(1)),
            ("IP_SPACE_EXHAUSTED", "", None, Ok(2)),
            ("QUOTA_EXCEEDED", "", Some("SSD_TOTAL_GB"), Ok(2)),
            ("QUOTA_EXCEEDED CONCURRENT_OPERATIONS_QUOTA_EXCEEDED", "", None, Err("Throttled")),
            ("RESOURCE_NOT_FOUND", "The image was not found", None, Err("InvalidRequest")),
        ] {
            assert_eq!(barred(reason, message, quota).map(|offerings| offerings.len()), count, "{reason}");
        }
    }

    #[test]
    fn a_cpu_quota_bars_its_families_in_every_zone_but_no_smaller_type() {
        for (metric, bars_e2) in [("N2_CPUS", false), ("PREEMPTIBLE_CPUS", true)] {
            let barred = barred("quotaExceeded", "", Some(metric)).unwrap();
            let zones = |name: &str| barred.iter().filter(|offering| &*offering.instance_type == name).count();
            assert!(zones("n2-standard-8") > 1 && zones("n2-standard-16") > 1 && zones("n2-standard-4") == 0);
            assert_eq!(zones("e2-standard-8") > 0, bars_e2);
            assert!(barred.iter().all(|offering| &*offering.capacity_type == SPOT));
        }
    }

    #[test]
    fn a_disk_quota_spares_types_that_get_another_kind_of_disk() {
        let count = |spec, quota| barred_with(spec, "n4-standard-8", "QUOTA_EXCEEDED", "", Some(quota)).unwrap().len();
        assert_eq!(count(json!({}), "DISKS_TOTAL_GB"), 1);
        assert_eq!(count(json!({"disks": [{"boot": true, "category": "pd-ssd"}]}), "SSD_TOTAL_GB"), 2);
        assert_eq!(count(json!({}), "IN_USE_ADDRESSES"), 2);
    }
}

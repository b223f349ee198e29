//! How many units a buffer asks for.

use serde::Deserialize;
use tenon_model::{Quantity, Resources};

use super::{ACTIVE_CAPACITY, CapacityBufferSpec};
use crate::{Amount, Faults};

impl CapacityBufferSpec {
    /// For units that request `unit`, beside a workload of `scale` replicas.
    pub fn units(&self, unit: &Resources, scale: u32) -> Result<u64, Faults> {
        let mut faults = Faults::default();
        let is_active = self.provisioning_strategy.as_deref().is_none_or(|own| own == ACTIVE_CAPACITY);
        faults.require(is_active, "spec.provisioningStrategy", format_args!("is not served: write {ACTIVE_CAPACITY}"));
        for (field, number) in [("spec.replicas", self.replicas), ("spec.percentage", self.percentage)] {
            faults.require(number.is_none_or(|number| number >= 0), field, "is negative: write 0 or more");
        }
        let mut limits = Resources::default();
        for (name, amount) in self.limits.iter().flatten() {
            let amount = Amount::deserialize(amount).map(|amount| limits.set(name.as_str(), amount.0));
            faults.check(format_args!("spec.limits[{name}]"), amount);
        }
        faults.check_amounts("spec.limits", &limits, &[]);
        faults.clone().into_result()?;

        let percentage = self.percentage.filter(|_| self.scalable_ref.is_some());
        let share = percentage.map(|percent| percent.unsigned_abs().saturating_mul(scale.into()).div_ceil(100));
        let wanted = self.replicas.map(i64::unsigned_abs).max(share);
        let binding = limits.iter().filter(|(name, _)| unit.get(name) > Quantity::ZERO);
        let fitting = binding.map(|(name, limit)| (limit.milli() / unit.get(name).milli().max(1)).unsigned_abs());
        wanted.into_iter().chain(fitting).min().ok_or_else(|| {
            faults.add("spec", "nothing gives a count: add replicas, or limits on a resource that the pod requests");
            faults
        })
    }
}

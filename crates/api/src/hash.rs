//! The hash of a pool's template. It must equal Karpenter's: a claim whose hash differs from its pool's has drifted.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{NodePool, Taint};

/// The value of [`crate::keys::POOL_HASH_VERSION`] that goes with [`NodePool::template_hash`].
pub const POOL_HASH_VERSION: &str = "v3";

/// FNV-1, 64 bits.
fn fnv(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| hash.wrapping_mul(0x100_0000_01b3) ^ u64::from(byte))
}

fn number(value: u64) -> u64 {
    fnv(value.to_le_bytes())
}

fn pair(first: u64, second: u64) -> u64 {
    fnv(first.to_le_bytes().into_iter().chain(second.to_le_bytes()))
}

/// A field that is `None` has Go's zero value, and is left out.
fn record<const N: usize>(name: &str, fields: [(&str, Option<u64>); N]) -> u64 {
    let present = fields.into_iter().filter_map(|(field, value)| Some(pair(fnv(field.bytes()), value?)));
    present.fold(fnv(name.bytes()), |hash, field| number(hash ^ field))
}

fn text(value: &str) -> Option<u64> {
    (!value.is_empty()).then(|| fnv(value.bytes()))
}

fn nanos(duration: Duration) -> u64 {
    number(duration.as_nanos() as u64)
}

fn map(entries: &BTreeMap<String, String>) -> u64 {
    number(entries.iter().fold(0, |hash, (key, value)| hash ^ pair(fnv(key.bytes()), fnv(value.bytes()))))
}

/// Go's binary form of a time in UTC: a version, seconds since the year 1, nanoseconds and a zone offset.
fn time(at: jiff::Timestamp) -> u64 {
    let seconds = at.as_second() + 62_135_596_800;
    let bytes = [&[1][..], &seconds.to_be_bytes(), &at.subsec_nanosecond().to_be_bytes(), &[0, 0]].concat();
    record("Time", [("Time", Some(fnv(bytes)))])
}

fn taints(taints: &[Taint]) -> u64 {
    taints.iter().fold(0, |hash, taint| {
        let fields = [
            ("Key", text(&taint.key)),
            ("Value", text(&taint.value)),
            ("Effect", text(&taint.effect.to_string())),
            ("TimeAdded", taint.time_added.as_ref().map(|added| time(added.0))),
        ];
        hash ^ record("Taint", fields)
    })
}

impl NodePool {
    /// The value of [`crate::keys::POOL_HASH`]. Requirements are left out: they drift claims in their own way.
    pub fn template_hash(&self) -> String {
        let (meta, spec) = (&self.spec.template.metadata, &self.spec.template.spec);
        let meta = [("Labels", meta.labels.as_ref().map(map)), ("Annotations", meta.annotations.as_ref().map(map))];
        let meta = meta.iter().any(|(_, hash)| hash.is_some()).then(|| record("ObjectMeta", meta));
        let class = &spec.node_class_ref;
        let class = [("Kind", text(&class.kind)), ("Name", text(&class.name)), ("Group", text(&class.group))];
        let grace = spec.termination_grace_period.as_ref().map(|grace| {
            record("Duration", [("Duration", Some(grace.get()).filter(|grace| !grace.is_zero()).map(nanos))])
        });
        let expiry = spec.expire_after.get().map(|age| record("NillableDuration", [("Duration", Some(nanos(age)))]));
        let spec = [
            ("Taints", spec.taints.as_deref().map(taints)),
            ("StartupTaints", spec.startup_taints.as_deref().map(taints)),
            ("NodeClassRef", Some(record("NodeClassReference", class))),
            ("TerminationGracePeriod", grace),
            ("ExpireAfter", expiry),
        ];
        let spec = record("NodeClaimTemplateSpec", spec);
        record("NodeClaimTemplate", [("ObjectMeta", meta), ("Spec", Some(spec))]).to_string()
    }
}

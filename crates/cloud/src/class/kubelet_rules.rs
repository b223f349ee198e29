//! What the kubelet's settings must meet, in a class's schema and at run time.

use std::collections::BTreeMap;
use std::net::IpAddr;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps as Schema;
use tenon_api::manifests::nearest;
use tenon_api::{Faults, parse_go_duration};
use tenon_model::Quantity;

use super::kubelet::Threshold;
use super::{Kubelet, add_rule, at, bound_numbers, check_numbers};

const RESERVABLE: [&str; 4] = ["cpu", "memory", "ephemeral-storage", "pid"];
const SIGNALS: [&str; 6] = [
    "memory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "pid.available",
];
const NUMBERS: [(&str, i32, i32); 4] = [
    ("maxPods", 0, i32::MAX),
    ("podsPerCore", 0, i32::MAX),
    ("imageGCHighThresholdPercent", 0, 100),
    ("imageGCLowThresholdPercent", 0, 100),
];

/// CEL, message.
const RULES: [(&str, &str); 3] = [
    (
        "!has(self.imageGCHighThresholdPercent) || !has(self.imageGCLowThresholdPercent) || \
         self.imageGCHighThresholdPercent > self.imageGCLowThresholdPercent",
        "imageGCHighThresholdPercent must be above imageGCLowThresholdPercent",
    ),
    (
        "!has(self.evictionSoft) || \
         self.evictionSoft.all(k, has(self.evictionSoftGracePeriod) && k in self.evictionSoftGracePeriod)",
        "each signal in evictionSoft needs an evictionSoftGracePeriod",
    ),
    (
        "!has(self.evictionSoftGracePeriod) || \
         self.evictionSoftGracePeriod.all(k, has(self.evictionSoft) && k in self.evictionSoft)",
        "each signal in evictionSoftGracePeriod needs an evictionSoft",
    ),
];

/// A map's name, entries and keys; a test of its values; and what to write in place of one that fails.
type Entries<'a> = (&'a str, &'a BTreeMap<String, String>, &'a [&'a str], fn(&str) -> bool, &'a str);

impl Kubelet {
    pub fn restrict(kubelet: &mut Schema) {
        bound_numbers(kubelet, &NUMBERS);
        for (rule, message) in RULES {
            add_rule(kubelet, rule, message);
        }
        let reserved = ["kubeReserved", "systemReserved"].map(|map| (map, &RESERVABLE[..]));
        let signals = ["evictionHard", "evictionSoft", "evictionSoftGracePeriod"].map(|map| (map, &SIGNALS[..]));
        for (map, keys) in reserved.into_iter().chain(signals) {
            let map = at(kubelet, map);
            map.max_properties = Some(keys.len() as i64);
            add_rule(map, &format!("self.all(k, k in {keys:?})"), &format!("the keys may be {}", keys.join(", ")));
            add_rule(map, "self.all(k, !self[k].startsWith('-'))", "a value may not be negative");
        }
    }

    /// `path` is the spec's field that holds the settings.
    pub fn check(&self, faults: &mut Faults, path: &str) {
        let spec = serde_json::json!({path: self});
        for (name, least, most) in NUMBERS {
            check_numbers(faults, &spec, &[(&format!("{path}.{name}"), least, most)]);
        }
        let is_amount = |text: &str| text.parse::<Quantity>().is_ok_and(|amount| amount >= Quantity::ZERO);
        let is_threshold = |text: &str| Threshold::parse(text).is_some();
        let is_duration = |text: &str| parse_go_duration(text).is_some();
        let (amount, threshold) =
            ("a quantity of 0 or more, such as 100m or 1Gi", "a quantity or a share: 500Mi or 5%");
        let (soft, grace) = (&self.eviction_soft, &self.eviction_soft_grace_period);
        let maps: [Entries; 5] = [
            ("kubeReserved", &self.kube_reserved, &RESERVABLE, is_amount, amount),
            ("systemReserved", &self.system_reserved, &RESERVABLE, is_amount, amount),
            ("evictionHard", &self.eviction_hard, &SIGNALS, is_threshold, threshold),
            ("evictionSoft", soft, &SIGNALS, is_threshold, threshold),
            ("evictionSoftGracePeriod", grace, &SIGNALS, is_duration, "a duration, such as 1m30s"),
        ];
        for (name, entries, keys, is_sound, wanted) in maps {
            for (key, value) in entries {
                let field = format!("spec.{path}.{name}[{key}]");
                match nearest(key, keys.iter().copied()) {
                    Some(meant) if meant == key => {
                        faults.require(is_sound(value), field, format_args!("is {value:?}: write {wanted}"));
                    }
                    Some(meant) => faults.add(field, format_args!("unknown key; did you mean {meant}?")),
                    None => faults.add(field, format_args!("unknown key; write one of {}", keys.join(", "))),
                }
            }
        }
        let problem = "evictionSoft and evictionSoftGracePeriod must list the same signals";
        faults.require(soft.keys().eq(grace.keys()), format_args!("spec.{path}.evictionSoft"), problem);
        if let Some((high, low)) = self.image_gc_high_threshold_percent.zip(self.image_gc_low_threshold_percent) {
            let problem = "must be above imageGCLowThresholdPercent: raise it";
            faults.require(high > low, format_args!("spec.{path}.imageGCHighThresholdPercent"), problem);
        }
        for (index, address) in self.cluster_dns.iter().enumerate() {
            let field = format!("spec.{path}.clusterDNS[{index}]");
            faults.require(address.parse::<IpAddr>().is_ok(), field, "write an IP address, such as 10.100.0.10");
        }
    }
}

//! Taints as people write them.

use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tenon_model::{self as model, Effect, TaintError};

use crate::keys::{NOT_READY_TAINT, UNINITIALIZED_TAINT, UNREACHABLE_TAINT, UNREGISTERED_TAINT};
use crate::lenient::or_default;
use crate::schema::{KEY_PATTERN, VALUE_PATTERN};

// Read from `key[=value]:Effect` or from Kubernetes' object, and always written as the object.
/// Keeps pods off a node unless they tolerate it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "camelCase")]
pub struct Taint {
    #[schemars(length(min = 1), pattern(KEY_PATTERN))]
    pub key: String,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "String::is_empty")]
    #[schemars(pattern(VALUE_PATTERN))]
    pub value: String,
    #[serde(with = "EffectName")]
    pub effect: Effect,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_added: Option<Time>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Effect")]
enum EffectName {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

impl Taint {
    pub fn to_model(&self) -> model::Taint {
        model::Taint { key: self.key.as_str().into(), value: self.value.as_str().into(), effect: self.effect }
    }

    /// Like [`Self::to_model`], for a taint whose key and value no API server has checked.
    pub fn checked(&self) -> Result<model::Taint, TaintError> {
        model::Taint::new(&self.key, &self.value, self.effect)
    }

    /// Whether a node cannot have both: they have the same key and effect.
    pub fn same_slot(&self, other: &Self) -> bool {
        self.key == other.key && self.effect == other.effect
    }

    /// Whether it is known to go by itself as a node starts.
    pub fn is_ephemeral(&self) -> bool {
        match self.key.as_str() {
            UNREGISTERED_TAINT => true,
            NOT_READY_TAINT => self.effect != Effect::PreferNoSchedule,
            UNREACHABLE_TAINT | UNINITIALIZED_TAINT => self.effect == Effect::NoSchedule,
            key => key.starts_with("readiness.k8s.io/"),
        }
    }
}

impl From<&model::Taint> for Taint {
    fn from(taint: &model::Taint) -> Self {
        Self { key: taint.key.to_string(), value: taint.value.to_string(), effect: taint.effect, time_added: None }
    }
}

impl Serialize for Taint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Taint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct EitherForm;

        impl<'de> Visitor<'de> for EitherForm {
            type Value = Taint;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a taint: key[=value]:Effect, or an object with key, value and effect")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Taint, E> {
                Ok(Taint::from(&text.parse().map_err(E::custom)?))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Taint, A::Error> {
                Taint::deserialize(MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_any(EitherForm)
    }
}

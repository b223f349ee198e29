//! Resource lists as Kubernetes writes them.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tenon_model::{Quantity, Resources, Text};

/// A quantity, written as a string or as a bare number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount(pub Quantity);

/// A map from resource names to [`Amount`]s.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ResourceList(pub Resources);

impl Amount {
    /// What it calls itself to a deserializer.
    pub(crate) const NAME: &str = "Amount";
}

impl ResourceList {
    /// Takes from `defaults` the resources that it does not list.
    pub(crate) fn fill_from(&mut self, defaults: &Resources) {
        for (name, amount) in defaults.iter() {
            if !self.contains(name) {
                self.0.set(name.clone(), amount);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Deref for ResourceList {
    type Target = Resources;

    fn deref(&self) -> &Resources {
        &self.0
    }
}

impl From<Resources> for ResourceList {
    fn from(resources: Resources) -> Self {
        Self(resources)
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Spelling;

        impl<'de> Visitor<'de> for Spelling {
            type Value = Amount;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a quantity, such as 500m, 2 or 1.5Gi")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Amount, E> {
                text.parse().map(Amount).map_err(E::custom)
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Amount, E> {
                Ok(Amount(Quantity::from_units(number)))
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Amount, E> {
                self.visit_i64(number.try_into().unwrap_or(i64::MAX))
            }

            fn visit_f64<E: de::Error>(self, number: f64) -> Result<Amount, E> {
                self.visit_str(&number.to_string())
            }

            fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Amount, D::Error> {
                inner.deserialize_any(self)
            }

            // The API server reads a blank amount as zero.
            fn visit_unit<E: de::Error>(self) -> Result<Amount, E> {
                Ok(Amount::default())
            }
        }

        deserializer.deserialize_newtype_struct(Self::NAME, Spelling)
    }
}

impl Serialize for ResourceList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(name, amount)| (name, Amount(amount))))
    }
}

impl<'de> Deserialize<'de> for ResourceList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;

        impl<'de> Visitor<'de> for Entries {
            type Value = ResourceList;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("amounts by resource name, such as {cpu: 2, memory: 4Gi}")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<ResourceList, A::Error> {
                let entries = std::iter::from_fn(|| map.next_entry::<Text, Amount>().transpose());
                let amounts = entries.map(|entry| entry.map(|(name, Amount(amount))| (name, amount)));
                amounts.collect::<Result<_, _>>().map(ResourceList)
            }

            fn visit_unit<E: de::Error>(self) -> Result<ResourceList, E> {
                Ok(ResourceList::default())
            }
        }

        deserializer.deserialize_any(Entries)
    }
}

impl JsonSchema for ResourceList {
    fn schema_name() -> Cow<'static, str> {
        "ResourceList".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "additionalProperties": {
                "x-kubernetes-int-or-string": true,
                "pattern": r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$",
            },
        })
    }
}

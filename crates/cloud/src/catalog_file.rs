//! A catalog as JSON: what `--catalog` reads and `tenon catalog -o json` writes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::{fmt, io};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use tenon_api::is_default;
use tenon_api::manifests::{InputError, Source};
use tenon_model::labels::{self, CAPACITY_TYPE, HOSTNAME, INSTANCE_TYPE, NODE_POOL, ON_DEMAND, RESERVED, SPOT, ZONE};
use tenon_model::resources::{CPU, MEMORY, PODS};
use tenon_model::{Catalog, InstanceType, Labels, Offering, Quantity, Resources, Text};

use crate::specialty_of;

#[derive(Clone, Debug, PartialEq)]
pub struct CatalogFile {
    pub catalog: Arc<Catalog>,
    /// It came from a built-in sample, so its prices are approximate.
    pub sample: bool,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object with the list instanceTypes")]
struct Document<'a> {
    #[serde(default, skip_serializing_if = "is_default")]
    sample: bool,
    #[serde(borrow)]
    instance_types: Vec<TypeEntry<'a>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an instance type")]
struct TypeEntry<'a> {
    #[serde(borrow)]
    name: Word<'a>,
    #[serde(default)]
    labels: Words<'a>,
    capacity: Words<'a>,
    allocatable: Words<'a>,
    #[serde(default, skip_serializing_if = "is_default")]
    attach_limits: BTreeMap<Text, u32>,
    offerings: Vec<OfferingEntry<'a>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an offering")]
struct OfferingEntry<'a> {
    #[serde(borrow)]
    zone: Word<'a>,
    capacity_type: Word<'a>,
    price: f64,
    #[serde(skip_serializing_if = "is_default")]
    available: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    stock: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    labels: Words<'a>,
}

/// Text, borrowed from the file where it can be, or a number without quotes.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Word<'a>(Cow<'a, str>);
type Words<'a> = BTreeMap<Word<'a>, Word<'a>>;

impl<'de: 'a, 'a> Deserialize<'de> for Word<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Cow<'de, str>;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("text or a number")
            }
            fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
                Ok(text.into())
            }
            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(text.to_owned().into())
            }
            fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
                Ok(number.to_string().into())
            }
            fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
                Ok(number.to_string().into())
            }
        }
        deserializer.deserialize_any(Visitor).map(Word)
    }
}

/// A catalog repeats a few thousand strings many times over.
#[derive(Default)]
struct Strings(FxHashSet<Text>);

impl Strings {
    fn text(&mut self, word: &Word) -> Text {
        self.0.get(&*word.0).cloned().unwrap_or_else(|| {
            let text = Text::from(&*word.0);
            self.0.insert(text.clone());
            text
        })
    }

    fn labels(&mut self, words: &Words) -> Labels {
        words.iter().map(|(key, value)| (self.text(key), self.text(value))).collect()
    }

    fn resources(&mut self, field: &str, words: &Words) -> Result<Resources, InputError> {
        let amounts = words.iter().map(|(name, amount)| match amount.0.parse::<Quantity>() {
            Ok(amount) => Ok((self.text(name), amount)),
            Err(error) => Err(InputError::new(error).under(&name.0).under(field)),
        });
        amounts.collect()
    }

    fn instance_type(&mut self, entry: TypeEntry) -> Result<InstanceType, InputError> {
        let offerings = entry.offerings.iter().map(|offering| Offering {
            zone: self.text(&offering.zone),
            capacity_type: self.text(&offering.capacity_type),
            price: offering.price,
            available: offering.available.unwrap_or(true),
            labels: self.labels(&offering.labels),
            stock: offering.stock,
        });
        let named = |error: InputError| error.in_object(format_args!("type {}", entry.name.0));
        Ok(InstanceType {
            offerings: offerings.collect(),
            name: self.text(&entry.name),
            labels: self.labels(&entry.labels),
            capacity: self.resources("capacity", &entry.capacity).map_err(named)?,
            allocatable: self.resources("allocatable", &entry.allocatable).map_err(named)?,
            attach_limits: entry.attach_limits,
            ..InstanceType::default()
        })
    }
}

impl Document<'_> {
    fn into_types(self) -> Result<Vec<InstanceType>, InputError> {
        let mut strings = Strings::default();
        self.instance_types.into_iter().map(|entry| strings.instance_type(entry)).collect()
    }
}

impl CatalogFile {
    pub fn read(source: &Source) -> Result<Self, InputError> {
        let read = || {
            let document: Document = serde_json::from_str(&source.text).map_err(InputError::new)?;
            Ok(Self { sample: document.sample, catalog: checked_catalog(document.into_types()?)? })
        };
        read().map_err(|error: InputError| error.in_file(&source.name))
    }

    pub fn write(&self, out: impl io::Write) -> io::Result<()> {
        Ok(serde_json::to_writer_pretty(out, self)?)
    }
}

/// Unlike [`CatalogFile::read`] it takes any catalog that a provider may give, an empty one too.
impl<'de> Deserialize<'de> for CatalogFile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let document = Document::deserialize(deserializer)?;
        let (sample, types) = (document.sample, document.into_types().map_err(de::Error::custom)?);
        Ok(Self { sample, catalog: Arc::new(Catalog::new(types.into_iter().map(with_specialty).collect())) })
    }
}

impl Serialize for CatalogFile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        fn labels(labels: &Labels) -> Words<'_> {
            labels.iter().map(|(key, value)| (word(key), word(value))).collect()
        }
        fn amounts(resources: &Resources) -> Words<'_> {
            resources.iter().map(|(name, amount)| (word(name), Word(amount.to_string().into()))).collect()
        }
        fn word(text: &str) -> Word<'_> {
            Word(text.into())
        }
        let entries = self.catalog.types().iter().map(|own| TypeEntry {
            name: word(&own.name),
            labels: labels(&own.labels),
            capacity: amounts(&own.capacity),
            allocatable: amounts(&own.allocatable),
            attach_limits: own.attach_limits.clone(),
            offerings: Vec::from_iter(own.offerings.iter().map(|offering| OfferingEntry {
                zone: word(&offering.zone),
                capacity_type: word(&offering.capacity_type),
                price: offering.price,
                available: (!offering.available).then_some(false),
                stock: offering.stock,
                labels: labels(&offering.labels),
            })),
        });
        Document { sample: self.sample, instance_types: entries.collect() }.serialize(serializer)
    }
}

fn with_specialty(own: InstanceType) -> Arc<InstanceType> {
    Arc::new(InstanceType { specialty: specialty_of(&own), ..own })
}

/// Checks types that came from a file, and gives each its specialty.
pub fn checked_catalog(types: Vec<InstanceType>) -> Result<Arc<Catalog>, InputError> {
    if types.is_empty() {
        return Err(InputError::new("the catalog has no instance types: list at least one"));
    }
    let mut names = FxHashSet::default();
    let checked = types.into_iter().map(|own| {
        let repeated = InputError::new("another type has this name: keep one");
        let verdict = if names.insert(own.name.clone()) { check(&own) } else { Err(repeated) };
        verdict.map_err(|error| error.in_object(format_args!("type {}", own.name)))?;
        Ok(with_specialty(own))
    });
    Ok(Arc::new(Catalog::new(checked.collect::<Result<_, InputError>>()?)))
}

fn check(own: &InstanceType) -> Result<(), InputError> {
    check_word(&own.name).map_err(|error| error.under("name"))?;
    check_labels(own, &own.labels)?;
    if let Some(name) = [CPU, MEMORY, PODS].into_iter().find(|name| !own.allocatable.contains(name)) {
        return Err(InputError::new(format!("no pod fits a type without {name}: add it")).under("allocatable"));
    }
    for (name, amount) in own.allocatable.iter().chain(own.capacity.iter()) {
        let capacity = own.capacity.get(name);
        if amount < Quantity::ZERO || amount > capacity {
            let problem = format!("{amount} of {name} is not between 0 and the type's capacity, {capacity}");
            return Err(InputError::new(problem));
        }
    }
    for (index, offering) in own.offerings.iter().enumerate() {
        check_offering(own, offering).map_err(|error| error.under(&format!("offerings[{index}]")))?;
    }
    Ok(())
}

fn check_offering(own: &InstanceType, offering: &Offering) -> Result<(), InputError> {
    let Offering { zone, capacity_type, price, .. } = offering;
    check_word(zone).map_err(|error| error.under("zone"))?;
    if ![ON_DEMAND, SPOT, RESERVED].contains(&&**capacity_type) {
        let problem = format!("{capacity_type:?} is not a capacity type: write {ON_DEMAND}, {SPOT} or {RESERVED}");
        return Err(InputError::new(problem).under("capacityType"));
    }
    if *price < 0.0 {
        return Err(InputError::new("write the cost of an hour, which is 0 or more").under("price"));
    }
    let is_reserved = **capacity_type == *RESERVED;
    if offering.stock.is_some() && !is_reserved {
        let problem = format!("only a {RESERVED} offering has a stock: remove it");
        return Err(InputError::new(problem).under("stock"));
    }
    let id = |offering: &Offering| own.stock_id(offering)?.reservation;
    let earlier = own.offerings.iter().take_while(|other| !std::ptr::eq(*other, offering));
    let mut alike = earlier.filter(|other| other.zone == *zone && other.capacity_type == *capacity_type);
    if alike.any(|other| id(other).zip(id(offering)).is_none_or(|(theirs, own)| theirs == own)) {
        let or =
            if is_reserved { ", or give each a stock and its own label DOMAIN/capacity-reservation-id" } else { "" };
        return Err(InputError::new(format!("{capacity_type} in {zone} is listed twice: keep one{or}")));
    }
    check_labels(own, &offering.labels)
}

fn check_word(word: &str) -> Result<(), InputError> {
    if word.is_empty() {
        Err(InputError::new("this is empty: name it"))
    } else {
        labels::check_value(word).map_err(InputError::new)
    }
}

fn check_labels(own: &InstanceType, labels: &Labels) -> Result<(), InputError> {
    for (key, value) in labels {
        let at = |error: InputError| error.under(key).under("labels");
        labels::check_key(key).and(labels::check_value(value)).map_err(|error| at(InputError::new(error)))?;
        if [ZONE, CAPACITY_TYPE, NODE_POOL, HOSTNAME].contains(&&**key) || **key == *INSTANCE_TYPE && *value != own.name
        {
            return Err(at(InputError::new("Tenon sets this label itself: remove it")));
        }
    }
    Ok(())
}

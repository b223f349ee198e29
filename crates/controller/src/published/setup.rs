//! The part that is large and seldom changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use tenon_cloud::{CatalogFile, Config, NodeClass, NodeClasses, NotReady};
use tenon_model::{Catalog, InstanceType, Labels, MinValuesPolicy, Policy, PreferencePolicy, Text};

use crate::index::Gates;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The name in the provider's identity.
    pub provider: String,
    /// With their raw catalogs.
    #[serde(serialize_with = "write_classes", deserialize_with = "read_classes")]
    pub classes: Arc<NodeClasses>,
    /// The catalogs are samples, so their prices are approximate.
    pub sample: bool,
    pub config: Config,
    #[serde(with = "PolicyForm")]
    pub policy: Policy,
    /// Whether NodeOverlays apply.
    pub overlays: bool,
    /// The feature gate `SpotToSpotConsolidation`.
    #[serde(default, rename = "spotToSpot")]
    pub spot_to_spot: bool,
    #[serde(default)]
    pub gates: Gates,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Policy", rename_all = "camelCase")]
struct PolicyForm {
    #[serde(with = "PreferencesForm")]
    preferences: PreferencePolicy,
    #[serde(with = "MinValuesForm")]
    min_values: MinValuesPolicy,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PreferencePolicy")]
enum PreferencesForm {
    Respect,
    Ignore,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "MinValuesPolicy")]
enum MinValuesForm {
    Strict,
    BestEffort,
}

/// A catalog that several classes share is written once.
#[derive(Default, Serialize, Deserialize)]
struct ClassesForm {
    classes: BTreeMap<Text, ClassForm>,
    catalogs: Vec<CatalogForm>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClassForm {
    labels: Labels,
    generation: i64,
    not_ready: Option<NotReady>,
    /// An index into the catalogs.
    catalog: usize,
}

#[derive(Serialize, Deserialize)]
struct CatalogForm {
    /// A provider may know label keys that none of its types has.
    keys: BTreeSet<Text>,
    file: CatalogFile,
}

impl CatalogForm {
    fn into_catalog(self) -> Arc<Catalog> {
        let labels = self.keys.into_iter().map(|key| (key, Text::default())).collect();
        let keys = Catalog::new(vec![Arc::new(InstanceType { labels, ..InstanceType::default() })]);
        Arc::new(keys.with_types(self.file.catalog.types().to_vec()))
    }
}

fn write_classes<S: Serializer>(classes: &NodeClasses, serializer: S) -> Result<S::Ok, S::Error> {
    let mut form = ClassesForm::default();
    for (name, class) in classes {
        let NodeClass { labels, generation, not_ready, catalog } = class.clone();
        let held = form.catalogs.iter().position(|held| Arc::ptr_eq(&held.file.catalog, &catalog));
        let catalog = held.unwrap_or_else(|| {
            let keys = catalog.keys().clone();
            form.catalogs.push(CatalogForm { keys, file: CatalogFile { catalog, sample: false } });
            form.catalogs.len() - 1
        });
        form.classes.insert(name.clone(), ClassForm { labels, generation, not_ready, catalog });
    }
    form.serialize(serializer)
}

fn read_classes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<NodeClasses>, D::Error> {
    let form = ClassesForm::deserialize(deserializer)?;
    let catalogs: Vec<_> = form.catalogs.into_iter().map(CatalogForm::into_catalog).collect();
    let classes = form.classes.into_iter().map(|(name, ClassForm { labels, generation, not_ready, catalog })| {
        let absent = || de::Error::custom(format!("the catalog of node class {name} is missing"));
        let catalog = catalogs.get(catalog).ok_or_else(absent)?.clone();
        Ok((name, NodeClass { labels, generation, not_ready, catalog }))
    });
    classes.collect::<Result<_, _>>().map(Arc::new)
}

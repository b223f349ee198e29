//! Tenon's own configuration file.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::json;
use tenon_api::manifests::{InputError, Source};
use tenon_api::{Amount, Faults, NODES, PriceChange, ProviderLabels, Requirement, ResourceList, keys};
use tenon_model::labels::{self, CAPACITY_TYPE, WELL_KNOWN, ZONE};
use tenon_model::resources::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS};
use tenon_model::{Catalog, Labels, Limits, Taint, Text};

use crate::{Identity, Mutator};

const HOURLY_COST: &str = "hourlyCost";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub placement: PlacementMode,
    pub disruption: DisruptionMode,
    pub nodes: NodeConfig,
    /// Over all pools.
    pub limits: Limits,
    pub mutators: Vec<Mutator>,
}

/// How pods are steered to the nodes that were bought for them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PlacementMode {
    #[default]
    Nominate,
    Bind,
    Off,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DisruptionMode {
    #[default]
    Act,
    /// Report what would be disrupted, and leave it be.
    Observe,
}

/// For every node launched, beside its pool's own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeConfig {
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub spot_taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    placement: PlacementMode,
    disruption: DisruptionMode,
    nodes: WrittenNodes,
    limits: BTreeMap<Text, String>,
    mutators: Vec<WrittenMutator>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WrittenNodes {
    labels: Labels,
    taints: Vec<tenon_api::Taint>,
    spot_taints: Vec<tenon_api::Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WrittenMutator {
    r#match: Vec<Requirement>,
    exclude: bool,
    price: Option<PriceChange>,
    reserve: BTreeMap<Text, Amount>,
    capacity: ResourceList,
    labels: Labels,
}

impl Config {
    /// `providers` and `catalog` tell which labels are theirs, and which differ between the offerings of a type.
    pub fn read(source: &Source, providers: &[Identity], catalog: &Catalog) -> Result<Self, InputError> {
        let mut config = None;
        source.each_document(|tree| {
            if config.is_some() {
                return Err(tree.error_at("", "the configuration is one document: remove the --- above"));
            }
            let mut checker = Checker::new(providers, catalog);
            config = Some(checker.config(tree.read_strictly()?));
            checker.faults.into_result().map_err(|faults| tree.error_of(&faults))
        })?;
        Ok(config.unwrap_or_default())
    }
}

/// In the form of the file.
impl Serialize for Config {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { placement, disruption, nodes, limits, mutators } = self;
        let taints = |taints: &[Taint]| Vec::from_iter(taints.iter().map(tenon_api::Taint::from));
        let nodes =
            json!({"labels": nodes.labels, "taints": taints(&nodes.taints), "spotTaints": taints(&nodes.spot_taints)});
        let Limits { capacity, nodes: most_nodes, hourly_cost } = limits;
        let mut limits: BTreeMap<_, _> = capacity.iter().map(|(name, most)| (&**name, most.to_string())).collect();
        limits.extend(most_nodes.map(|most| (NODES, most.to_string())));
        limits.extend(hourly_cost.map(|most| (HOURLY_COST, most.to_string())));
        let mutator = |Mutator { requirements, exclude, price, reserve, capacity, labels }: &Mutator| {
            let price = price.map(|change| match change {
                PriceChange::Set(price) => format!("{price}"),
                PriceChange::Add(amount) => format!("{amount:+}"),
                PriceChange::Percent(percent) => format!("{percent:+}%"),
            });
            json!({
                "match": Vec::from_iter(requirements.iter().map(Requirement::from)),
                "exclude": exclude,
                "price": price,
                "reserve": ResourceList(reserve.clone()),
                "capacity": ResourceList(capacity.clone()),
                "labels": labels,
            })
        };
        let mutators: Vec<_> = mutators.iter().map(mutator).collect();
        json!({"placement": placement, "disruption": disruption, "nodes": nodes, "limits": limits, "mutators": mutators})
            .serialize(serializer)
    }
}

/// For a configuration that [`Config::read`] has passed already, against a catalog that is not at hand.
impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Checker::new(&[], &Catalog::default()).config(Written::deserialize(deserializer)?))
    }
}

struct Checker<'a> {
    providers: &'a [Identity],
    catalog: &'a Catalog,
    /// Keys whose value may differ between the offerings of one type.
    offering_keys: BTreeSet<Text>,
    faults: Faults,
}

impl<'a> Checker<'a> {
    fn new(providers: &'a [Identity], catalog: &'a Catalog) -> Self {
        let offerings = catalog.types().iter().flat_map(|instance_type| &instance_type.offerings);
        let mut offering_keys = BTreeSet::from([ZONE.into(), CAPACITY_TYPE.into()]);
        offering_keys.extend(offerings.flat_map(|offering| offering.labels.keys().cloned()));
        Self { providers, catalog, offering_keys, faults: Faults::default() }
    }

    fn config(&mut self, written: Written) -> Config {
        let Written { placement, disruption, nodes, limits, mutators } = written;
        self.labels("nodes.labels", &nodes.labels);
        let taints = self.taints("nodes.taints", &nodes.taints, &[]);
        let spot_taints = self.taints("nodes.spotTaints", &nodes.spot_taints, &nodes.taints);
        let limits = self.limits(&limits);
        let mutators = mutators.into_iter().enumerate().map(|(index, each)| self.mutator(index, each, &nodes.labels));
        let mutators = mutators.collect();
        Config {
            placement,
            disruption,
            nodes: NodeConfig { labels: nodes.labels, taints, spot_taints },
            limits,
            mutators,
        }
    }

    fn owners(&self) -> impl Iterator<Item = ProviderLabels<'a>> {
        let keys = self.catalog.keys();
        self.providers
            .iter()
            .map(|provider| provider.label_domain)
            .chain([""])
            .map(|domain| ProviderLabels { domain, keys })
    }

    fn labels(&mut self, field: &str, labels: &Labels) {
        for (key, value) in labels {
            let verdict = if WELL_KNOWN.contains(&labels::canonical(key)) || self.catalog.keys().contains(key) {
                Err(format!("{key} is reserved, since Tenon or the machine decides it: use a key of your own"))
            } else {
                self.owners().try_for_each(|owner| owner.check_label(key, value))
            };
            if let Err(problem) = verdict {
                self.faults.add(format_args!("{field}[{key}]"), problem);
            }
        }
    }

    fn taints(&mut self, field: &str, taints: &[tenon_api::Taint], others: &[tenon_api::Taint]) -> Vec<Taint> {
        for (index, taint) in taints.iter().enumerate() {
            let (field, key) = (format!("{field}[{index}]"), &taint.key);
            if let Err(problem) = taint.checked() {
                self.faults.add(field, problem);
            } else if key == keys::DISRUPTED_TAINT || taint.is_ephemeral() {
                self.faults.add(field, format_args!("{key} is reserved: use a key of your own"));
            } else if taints[..index].iter().chain(others).any(|earlier| earlier.same_slot(taint)) {
                self.faults.add(field, format_args!("{key}:{} is given twice: remove one", taint.effect));
            }
        }
        taints.iter().map(tenon_api::Taint::to_model).collect()
    }

    fn limits(&mut self, written: &BTreeMap<Text, String>) -> Limits {
        let mut limits = Limits::default();
        for (name, text) in written {
            let field = format!("limits[{name}]");
            match &**name {
                NODES => match text.trim().parse() {
                    Ok(nodes) => limits.nodes = Some(nodes),
                    Err(_) => self.faults.add(field, format_args!("{text:?} is not a count: write a whole number")),
                },
                HOURLY_COST => match text.trim().parse::<f64>() {
                    Ok(cost) if cost.is_finite() && cost >= 0.0 => limits.hourly_cost = Some(cost),
                    _ => self.faults.add(field, format_args!("{text:?} is not a cost: write a number such as 12.5")),
                },
                _ => match text.parse() {
                    Ok(amount) => limits.capacity.set(name.clone(), amount),
                    Err(problem) => self.faults.add(field, problem),
                },
            }
        }
        self.faults.check_amounts("limits", &limits.capacity, &[NODES, HOURLY_COST]);
        limits
    }

    fn mutator(&mut self, index: usize, written: WrittenMutator, node_labels: &Labels) -> Mutator {
        let field = format!("mutators[{index}]");
        for (index, requirement) in written.r#match.iter().enumerate() {
            self.requirement(&format!("{field}.match[{index}]"), requirement);
        }
        let mutator = Mutator {
            requirements: Requirement::all_to_model(&written.r#match),
            exclude: written.exclude,
            price: written.price,
            reserve: written.reserve.into_iter().map(|(name, amount)| (name, amount.0)).collect(),
            capacity: written.capacity.0,
            labels: written.labels,
        };
        self.faults.check_amounts(&format!("{field}.reserve"), &mutator.reserve, &[]);
        self.faults.check_amounts(&format!("{field}.capacity"), &mutator.capacity, &[]);
        self.labels(&format!("{field}.labels"), &mutator.labels);
        for name in [CPU, MEMORY, PODS, EPHEMERAL_STORAGE].into_iter().filter(|name| mutator.capacity.contains(name)) {
            let problem = "capacity adds extended resources only: use reserve to set some of this one aside";
            self.faults.add(format_args!("{field}.capacity[{name}]"), problem);
        }
        for key in mutator.labels.keys().filter(|key| node_labels.contains_key(*key)) {
            self.faults.add(format_args!("{field}.labels[{key}]"), "nodes.labels sets this too: remove one");
        }

        let resizes = !mutator.reserve.is_empty() || !mutator.capacity.is_empty();
        let edits = resizes || mutator.price.is_some() || !mutator.labels.is_empty();
        if mutator.exclude && edits {
            self.faults.add(&field, "it both excludes and edits what it matches: split it, or remove one");
        } else if !mutator.exclude && !edits {
            self.faults.add(&field, "it does nothing: add exclude, price, reserve, capacity or labels");
        }
        if let Some(partial) =
            mutator.requirements.iter().find(|r| self.offering_keys.contains(labels::canonical(&r.key)))
        {
            if resizes {
                let problem = format_args!(
                    "reserve and capacity change a whole instance type, but {} differs between its offerings: match on \
                     the type, or on a pool that buys only those offerings",
                    partial.key
                );
                self.faults.add(format_args!("{field}.match"), problem);
            }
            self.offering_keys.extend(mutator.labels.keys().cloned());
        }
        mutator
    }

    fn requirement(&mut self, field: &str, requirement: &Requirement) {
        let names_class = self.providers.iter().any(|provider| provider.class_label() == *requirement.key);
        let known = self.owners().filter(|_| !names_class).try_for_each(|owner| owner.check_key(&requirement.key));
        if let Err(problem) = known.and(requirement.check()) {
            self.faults.add(field, problem);
        } else if requirement.min_values.is_some() {
            self.faults.add(format_args!("{field}.minValues"), "has no meaning in a mutator: remove it");
        }
    }
}

//! Values for the keys that a pool constrains but no machine decides.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use tenon_model::{Labels, Operator, Pool, Requirement, Requirements, Snapshot, Text, labels};

use super::classes::Demand;
use super::filter::Filter;

/// Stands in when a pool demands a key and nobody names a value.
const ANY_VALUE: &str = "any";

/// For each custom key, the values that are still possible. `None` leaves the label off.
type Candidates = Vec<Vec<Option<Text>>>;

/// The labellings worth considering: one that suits each node selector term in demand, in each topology domain,
/// and with or without each DaemonSet.
pub fn labellings(snapshot: &Snapshot, pool: &Pool, demand: &Demand) -> Vec<Labels> {
    let keys: BTreeSet<&Text> =
        pool.requirements.iter().map(|each| &each.key).filter(|key| pool.is_custom(key)).collect();
    if keys.is_empty() {
        return vec![Labels::new()];
    }
    let all: Candidates = keys.iter().map(|key| candidates(snapshot, pool, key, demand)).collect();
    let daemons: Vec<_> = snapshot.daemons.iter().map(|daemon| Filter::of(&daemon.spec)).collect();
    let each_value_differs = |key: &Text| {
        demand.groups.keys.contains(&**key)
            || daemons.iter().flat_map(Filter::requirements).any(|each| each.key == *key)
    };
    let narrow = |from: &Candidates, term: &Requirements| -> Option<Candidates> {
        let admitted = |(key, values): (&&Text, &Vec<Option<Text>>)| {
            let values: Vec<_> = values.iter().filter(|value| term.admits(key, value.as_deref())).cloned().collect();
            (!values.is_empty()).then_some(values)
        };
        keys.iter().zip(from).map(admitted).collect()
    };

    let mut wanted = IndexSet::from([all.clone()]);
    for filter in &demand.filters {
        wanted.extend(filter.clauses.iter().fold(IndexSet::from([all.clone()]), |ways, clause| {
            ways.iter().flat_map(|way| clause.0.iter().filter_map(|term| narrow(way, term))).collect()
        }));
    }
    let mut labellings = IndexSet::new();
    for way in wanted {
        labellings.extend(keys.iter().zip(way).fold(vec![Labels::new()], |partial, (&key, values)| {
            let used = if each_value_differs(key) { values.len() } else { 1 };
            let with = |labels: &Labels, value: &Option<Text>| {
                labels.clone().into_iter().chain(value.clone().map(|value| (key.clone(), value))).collect()
            };
            partial.iter().flat_map(|labels| values.iter().take(used).map(move |value| with(labels, value))).collect()
        }));
    }
    labellings.into_iter().collect()
}

fn candidates(snapshot: &Snapshot, pool: &Pool, key: &Text, demand: &Demand) -> Vec<Option<Text>> {
    let is_about = |each: &&Requirement| each.key == *key;
    let own: Vec<_> = pool.requirements.iter().filter(is_about).collect();
    let asked: Vec<_> = demand.filters.iter().flat_map(Filter::requirements).filter(is_about).collect();
    let exclusions = own.iter().chain(&asked).filter(|each| each.operator == Operator::NotIn);
    let excluded = exclusions.flat_map(|each| &each.values).collect::<BTreeSet<_>>().len();
    let examples = |requirement| examples(requirement, excluded);

    let mut values = IndexSet::from([None]);
    values.extend(
        own.into_iter()
            .flat_map(examples)
            .chain([ANY_VALUE.into()])
            .chain(asked.into_iter().flat_map(examples))
            .map(Some),
    );
    if demand.groups.keys.contains(&**key) {
        // A spread or an affinity may need a domain that other nodes have, or will have.
        let labels =
            snapshot.nodes.iter().map(|node| &*node.labels).chain(snapshot.pools.iter().map(|pool| &pool.labels));
        let listed =
            snapshot.pools.iter().flat_map(|pool| pool.requirements.iter()).filter(is_about).flat_map(examples);
        values.extend(labels.filter_map(|labels| labels.get(key).cloned()).chain(listed).map(Some));
    }
    let usable = |value: Option<&str>| {
        pool.requirements.admits(key, value) && value.is_none_or(|value| labels::check_value(value).is_ok())
    };
    values.into_iter().filter(|value| usable(value.as_deref())).collect()
}

/// Values that the requirement admits: for a bound, one more than other requirements may exclude.
fn examples(requirement: &Requirement, excluded: usize) -> Vec<Text> {
    let near = |first: i64, step: i64| {
        let offsets = (0..=excluded as i64).map(|index| first + index * step);
        offsets.filter_map(|offset| Some(requirement.bound()?.checked_add(offset)?.to_string().into())).collect()
    };
    match requirement.operator {
        Operator::In => requirement.values.clone(),
        Operator::Gt => near(1, 1),
        Operator::Gte => near(0, 1),
        Operator::Lt => near(-1, -1),
        Operator::Lte => near(0, -1),
        Operator::NotIn | Operator::Exists | Operator::DoesNotExist => Vec::new(),
    }
}

//! Values for the keys that a pool constrains but no machine decides.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use tenon_model::{Labels, Operator, Pool, Requirement, Requirements, Text, labels};

use super::classes::Demand;

/// Stands in when a pool demands a key and nobody names a value.
const ANY_VALUE: &str = "any";

/// For each custom key, the values that are still possible. `None` leaves the label off.
type Candidates = Vec<Vec<Option<Text>>>;

/// The labellings worth considering: one that suits each node selector term in demand, in each topology domain.
pub fn labellings(pool: &Pool, demand: &Demand) -> Vec<Labels> {
    let keys: BTreeSet<&Text> =
        pool.requirements.iter().map(|each| &each.key).filter(|key| pool.is_custom(key)).collect();
    if keys.is_empty() {
        return vec![Labels::new()];
    }
    let all: Candidates = keys.iter().map(|key| candidates(pool, key, demand)).collect();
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
            let used = if demand.groups.keys.contains(&**key) { values.len() } else { 1 };
            let with = |labels: &Labels, value: &Option<Text>| {
                labels.clone().into_iter().chain(value.clone().map(|value| (key.clone(), value))).collect()
            };
            partial.iter().flat_map(|labels| values.iter().take(used).map(move |value| with(labels, value))).collect()
        }));
    }
    labellings.into_iter().collect()
}

fn candidates(pool: &Pool, key: &Text, demand: &Demand) -> Vec<Option<Text>> {
    let asked = demand.filters.iter().flat_map(|filter| filter.requirements());
    let (own, asked) =
        (pool.requirements.iter().flat_map(|each| examples(each, key)), asked.flat_map(|each| examples(each, key)));
    let values: IndexSet<_> = [None].into_iter().chain(own.chain([ANY_VALUE.into()]).chain(asked).map(Some)).collect();
    let usable = |value: Option<&str>| {
        pool.requirements.admits(key, value) && value.is_none_or(|value| labels::check_value(value).is_ok())
    };
    values.into_iter().filter(|value| usable(value.as_deref())).collect()
}

/// Values that the requirement admits, if it is about `key`.
fn examples(requirement: &Requirement, key: &Text) -> Vec<Text> {
    let near = |step: i64| {
        requirement.bound().map(|bound| bound.saturating_add(step).to_string().into()).into_iter().collect()
    };
    match requirement.operator {
        _ if requirement.key != *key => Vec::new(),
        Operator::In => requirement.values.clone(),
        Operator::Gt => near(1),
        Operator::Lt => near(-1),
        Operator::Gte | Operator::Lte => near(0),
        Operator::NotIn | Operator::Exists | Operator::DoesNotExist => Vec::new(),
    }
}

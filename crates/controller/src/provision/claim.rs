//! A planned launch as a NodeClaim.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::{Resource, ResourceExt};
use rustc_hash::FxHashMap;
use tenon_api::{NodeClaim, NodeClaimSpec, NodePool, POOL_HASH_VERSION, Requirement, Taint, keys};
use tenon_cloud::Overlaid;
use tenon_model::{Choice, Launch, Operator, Pool, Snapshot, Text};

use crate::index::Index;
use crate::objects::choice_parts;

/// The API server's own alphabet for generated names, which spells no words.
const NAME_LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";

/// A name is chosen before the claim is sent, so that sending it again cannot make a second claim.
fn fresh_name(pool: &str, random: &mut fastrand::Rng) -> String {
    let suffix: String = (0..5).map(|_| char::from(NAME_LETTERS[random.usize(..NAME_LETTERS.len())])).collect();
    // It may become a hostname label, of at most 63 characters.
    format!("{}-{suffix}", pool[..pool.floor_char_boundary(57)].trim_end_matches('.'))
}

/// The annotations that depend on which machine is bought.
pub(crate) fn price_annotations(choice: &Choice, overlaid: Overlaid) -> BTreeMap<&'static str, Option<String>> {
    BTreeMap::from([
        (keys::PRICE, Some(choice.offering().price.to_string())),
        (keys::PRICE_OVERLAY_APPLIED, overlaid.price.then(|| "true".into())),
        (keys::CAPACITY_OVERLAY_APPLIED, overlaid.capacity.then(|| "true".into())),
    ])
}

/// `pools` are as they were when the snapshot was taken.
pub(crate) fn new_claim(
    index: &Index,
    snapshot: &Snapshot,
    pools: &FxHashMap<Text, Arc<NodePool>>,
    launch: &Launch,
    random: &mut fastrand::Rng,
) -> Option<NodeClaim> {
    let (pool, source) = snapshot.pools.iter().find(|pool| pool.name == launch.pool).zip(pools.get(&launch.pool))?;
    let name = std::iter::repeat_with(|| fresh_name(&pool.name, random)).find(|name| index.claim(name).is_none())?;
    Some(claim_for(name, launch, pool, source, index.catalogs().overlaid(&pool.name, &launch.choice)))
}

fn claim_for(name: String, launch: &Launch, pool: &Pool, source: &NodePool, overlaid: Overlaid) -> NodeClaim {
    let template = &source.spec.template;
    let mut annotations = template.metadata.annotations.clone().unwrap_or_default();
    let own = [
        (keys::POOL_HASH, source.template_hash()),
        (keys::POOL_HASH_VERSION, POOL_HASH_VERSION.into()),
        (keys::MIN_VALUES_RELAXED, launch.min_values_relaxed.to_string()),
        (keys::CHOICE, choice_parts(&launch.choice).join("/")),
        (keys::PODS, launch.pods.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")),
    ];
    let priced = price_annotations(&launch.choice, overlaid).into_iter().filter_map(|(key, value)| Some((key, value?)));
    annotations.extend(own.into_iter().chain(priced).map(|(key, value)| (key.to_owned(), value)));

    let mut spec = NodeClaimSpec::from(&template.spec);
    spec.requirements = launch.requirements.iter().map(Requirement::from).collect();
    for wanted in pool.min_values.iter().filter(|_| !launch.min_values_relaxed) {
        let admits_enough = |r: &&mut Requirement| r.operator != Operator::In || r.values.len() >= wanted.count;
        if let Some(requirement) = spec.requirements.iter_mut().filter(|r| r.key == wanted.key).find(admits_enough) {
            requirement.min_values = wanted.count.try_into().ok();
        }
    }
    spec.taints = pool.taints.iter().map(Taint::from).collect();
    spec.resources.requests.0 = launch.pod_requests.clone();
    spec.resources.requests.0.add(&launch.daemon_requests);

    let labels =
        pool.labels.iter().chain(&launch.custom_labels).map(|(key, value)| (key.to_string(), value.to_string()));
    let owner = source.owner_ref(&()).map(|owner| OwnerReference { block_owner_deletion: Some(true), ..owner });
    let metadata = ObjectMeta {
        name: Some(name),
        generate_name: Some(format!("{}-", source.name_any())),
        labels: Some(labels.collect()),
        annotations: Some(annotations),
        owner_references: Some(owner.into_iter().collect()),
        finalizers: Some(vec![keys::FINALIZER.into()]),
        ..ObjectMeta::default()
    };
    NodeClaim { metadata, spec, status: None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_valid_label_however_long_its_pool() {
        let mut random = fastrand::Rng::with_seed(1);
        assert!(fresh_name("default", &mut random).starts_with("default-"));
        for pool in ["p".repeat(63), format!("{}.example", "p".repeat(56))] {
            let name = fresh_name(&pool, &mut random);
            assert_eq!(tenon_model::labels::check_value(&name), Ok(()));
            assert!(!name.contains(".-"));
        }
    }
}

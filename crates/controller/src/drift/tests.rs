use std::sync::Arc;

use serde_json::{Value, json};
use tenon_cloud::{Config, NodeClass, NotReady, OfferingId};

use super::*;
use crate::index::Settings;
use crate::index::tests::{self as objects, PROVIDER, index, pool};

const BORN: Timestamp = Timestamp::UNIX_EPOCH;

/// Launched from the pool `default` as [`index`] has it.
fn launched(labels: &[(&str, &str)]) -> NodeClaim {
    let hash = pool("default", json!({})).template_hash();
    let annotations = json!({keys::POOL_HASH: hash, keys::POOL_HASH_VERSION: POOL_HASH_VERSION});
    let mut claim = objects::claim("a", json!({"metadata": {"annotations": annotations, "creationTimestamp": BORN}}));
    let usual = [(INSTANCE_TYPE, "small"), (ZONE, "a"), (CAPACITY_TYPE, "spot")];
    claim.labels_mut().extend(usual.iter().chain(labels).map(|(key, value)| (key.to_string(), value.to_string())));
    claim.set_condition(LAUNCHED, Verdict::TRUE, BORN);
    claim
}

fn reporting(mut claim: NodeClaim, reason: &str) -> NodeClaim {
    claim.set_condition(DRIFTED, Verdict::true_because(reason, reason), BORN);
    claim
}

fn edited(template: Value) -> Index {
    let mut index = index();
    index.apply(pool("default", json!({"metadata": {"resourceVersion": "2"}, "spec": {"template": template}})));
    index
}

fn requiring(key: &str, operator: &str, values: &[&str]) -> Index {
    edited(json!({"spec": {"requirements": [{"key": key, "operator": operator, "values": values}]}}))
}

/// The reason that would be written, with `cleared` for a removal.
fn written(index: &Index, claim: &NodeClaim, age_minutes: u64, class: Finding) -> Option<String> {
    let now = BORN + Duration::from_mins(age_minutes);
    let verdict = amendment(index, claim, catalog(index, claim, now), class)?;
    let mut claim = claim.clone();
    claim.amend_condition(DRIFTED, verdict, now);
    Some(claim.condition(DRIFTED).map_or("cleared", |condition| &condition.reason).into())
}

fn of_old(index: &Index, claim: &NodeClaim) -> Option<String> {
    written(index, claim, 61, Finding::Unknown)
}

#[test]
fn the_first_cause_is_reported() {
    let zone = json!([{"key": ZONE, "operator": "In", "values": ["b"]}]);
    let both = edited(json!({"metadata": {"labels": {"team": "shop"}}, "spec": {"requirements": zone}}));
    let (unlisted, listed) = (launched(&[(INSTANCE_TYPE, "gone")]), launched(&[]));
    for (index, claim, reason) in [
        (both, &unlisted, TEMPLATE),
        (requiring(ZONE, "In", &["b"]), &unlisted, REQUIREMENTS),
        (index(), &unlisted, UNLISTED),
        (index(), &listed, "AMIDrift"),
    ] {
        let class = || Finding::Differs("AMIDrift", String::new());
        assert_eq!(written(&index, claim, 61, class()).as_deref(), Some(reason));
        assert_eq!(written(&index, &reporting(claim.clone(), reason), 61, class()), None);
    }
}

#[test]
fn drift_is_cleared_once_its_cause_is_known_to_have_gone() {
    for reason in [TEMPLATE, REQUIREMENTS, UNLISTED] {
        assert_eq!(of_old(&index(), &reporting(launched(&[]), reason)).as_deref(), Some("cleared"));
    }
    let by_class = reporting(launched(&[]), "AMIDrift");
    assert_eq!(of_old(&index(), &by_class), None);
    assert_eq!(written(&index(), &by_class, 61, Finding::Same).as_deref(), Some("cleared"));
}

#[test]
fn a_hash_of_another_version_neither_sets_drift_nor_clears_it() {
    let mut claim = launched(&[]);
    claim.annotations_mut().insert(keys::POOL_HASH_VERSION.into(), "v2".into());
    assert_eq!(of_old(&edited(json!({"spec": {"expireAfter": "1h"}})), &claim), None);
    assert_eq!(of_old(&index(), &reporting(claim, TEMPLATE)), None);
}

#[test]
fn requirements_are_held_against_the_claims_labels_and_then_its_types() {
    let claim = launched(&[("team", "shop"), ("rank", "5")]);
    for (key, operator, values, drifts) in [
        ("team", "In", &["shop", "ads"][..], false),
        ("team", "In", &["ads"], true),
        ("team", "DoesNotExist", &[], true),
        ("rank", "Gt", &["4"], false),
        ("rank", "Gt", &["5"], true),
        ("other", "NotIn", &["x"], false),
        ("other", "Exists", &[], true),
        ("topology.ebs.csi.aws.com/zone", "In", &["a"], false),
        ("topology.ebs.csi.aws.com/zone", "In", &["b"], true),
        ("t.io/size", "In", &["small"], false),
        ("t.io/size", "In", &["large"], true),
    ] {
        let found = of_old(&requiring(key, operator, values), &claim);
        assert_eq!(found.as_deref(), drifts.then_some(REQUIREMENTS), "{key} {operator} {values:?}");
    }
}

#[test]
fn neither_the_configuration_nor_a_stock_out_makes_a_node_drift() {
    let nodes = json!({"labels": {"site": "x"}, "taints": ["site:NoSchedule"]});
    let config: Config = serde_json::from_value(json!({"nodes": nodes, "mutators": [{"exclude": true}]})).unwrap();
    let mut index = Index::new(Settings { config, identities: vec![PROVIDER], ..Settings::default() });
    set_class(&mut index, NodeClass { catalog: Arc::new(objects::catalog()), ..NodeClass::default() });
    index.apply(pool("default", json!({})));
    index.set_sold_out(
        [OfferingId { instance_type: "small".into(), zone: "a".into(), capacity_type: "spot".into() }].into(),
    );
    assert_eq!(index.pool("default").unwrap().catalog.types(), []);
    assert_eq!(of_old(&index, &launched(&[])), None);
}

fn set_class(index: &mut Index, class: NodeClass) {
    index.set_node_classes(PROVIDER, Arc::new([("default".into(), class)].into()));
}

#[test]
fn an_offering_is_missed_only_after_an_hour_and_in_a_catalog_that_is_whole() {
    let (mut index, claim) = (index(), launched(&[(ZONE, "b")]));
    assert_eq!(written(&index, &claim, 59, Finding::Unknown), None);
    assert_eq!(of_old(&index, &claim).as_deref(), Some(UNLISTED));
    assert_eq!(of_old(&index, &launched(&[(CAPACITY_TYPE, RESERVED)])), None);
    let not_ready = Some(NotReady { reason: "SubnetsNotFound".into(), message: "".into() });
    for class in
        [NodeClass::default(), NodeClass { not_ready, catalog: Arc::new(objects::catalog()), ..NodeClass::default() }]
    {
        set_class(&mut index, class);
        assert_eq!(of_old(&index, &claim), None);
        assert_eq!(of_old(&index, &reporting(claim.clone(), UNLISTED)), None);
    }
}

#[test]
fn a_pool_from_a_file_drifts_launched_claims_whatever_the_catalog() {
    let longer = edited(json!({"spec": {"expireAfter": "1000h"}}));
    let drifted = rejudged(&longer, &launched(&[]), BORN).unwrap();
    assert_eq!(drifted.condition(DRIFTED).unwrap().reason, TEMPLATE);
    assert_eq!(rejudged(&index(), &drifted, BORN), Some(launched(&[])));
    assert_eq!(rejudged(&index(), &launched(&[(INSTANCE_TYPE, "gone")]), Timestamp::MAX), None);
    assert_eq!(rejudged(&longer, &NodeClaim { status: None, ..launched(&[]) }, BORN), None);
}

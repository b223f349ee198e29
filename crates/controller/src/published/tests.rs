use std::sync::Arc;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use serde_json::json;
use tenon_api::manifests::Source;
use tenon_cloud::{Config, NodeClass};
use tenon_model::{Catalog, MinValuesPolicy, Policy};

use super::*;
use crate::fixtures::{NOW, claim};
use crate::index::tests::{PROVIDER, catalog, pool};
use crate::queue::Worker;
use crate::script::{Script, refusal};

const CONFIG: &str = r#"
placement: bind
nodes: {labels: {example.com/team: shop}, taints: ["a=b:NoSchedule"], spotTaints: ["spot:NoExecute"]}
limits: {nodes: 5, cpu: "80", hourlyCost: 2.5}
mutators:
  - {match: [{key: t.io/size, operator: In, values: [large]}], exclude: true}
  - {price: "-18%"}
  - {price: "0.5"}
  - {price: "+0.02", reserve: {memory: 300Mi}, capacity: {example.com/fuse: "10"}, labels: {example.com/a: b}}
"#;
const MINUTE: Duration = Duration::from_mins(1);

fn sold_out() -> SoldOut {
    let offering = OfferingId { instance_type: "small".into(), zone: "a".into(), capacity_type: "spot".into() };
    SoldOut { offering, until: NOW + MINUTE, pause: MINUTE * 6 }
}

fn published(catalog: Catalog) -> Published {
    let config = Config::read(&Source::new("config", CONFIG), &[PROVIDER], &self::catalog()).unwrap();
    let class = NodeClass { catalog: Arc::new(catalog), generation: 3, ..NodeClass::default() };
    let classes = Arc::new([("default".into(), class.clone()), ("other".into(), class)].into());
    let policy = Policy { min_values: MinValuesPolicy::BestEffort, ..Policy::default() };
    Published {
        setup: Setup {
            provider: PROVIDER.name.into(),
            classes,
            sample: true,
            config,
            policy,
            overlays: false,
            spot_to_spot: true,
            gates: crate::index::Gates { static_capacity: false, ..Default::default() },
        },
        lessons: Lessons {
            sold_out: vec![sold_out()],
            taken_over: Some(Timestamp::UNIX_EPOCH),
            paused: [("web".into(), "a replacement never joined".into())].into(),
            ..Lessons::default()
        },
    }
}

/// The head comes last.
fn stored(Published { setup, lessons }: &Published, namespace: &str) -> Vec<ConfigMap> {
    let mut maps = config_maps::parts(setup).unwrap();
    let names: Vec<_> = maps.iter().map(ResourceExt::name_any).collect();
    maps.push(config_maps::head(&setup.provider, &names, lessons).unwrap());
    maps.iter_mut().for_each(|map| map.metadata.namespace = Some(namespace.into()));
    maps
}

#[test]
fn the_state_survives_config_maps_and_json() {
    // The second has label keys that none of its types has.
    for state in [catalog(), catalog().with_types(Vec::new())].map(published) {
        let mut maps = stored(&state, "tenon");
        maps.push(ConfigMap::default());
        let read = Published::from_config_maps(&maps).unwrap().unwrap();
        assert_eq!(read, state);
        assert!(Arc::ptr_eq(&read.setup.classes["default"].catalog, &read.setup.classes["other"].catalog));
        assert_eq!(serde_json::from_value::<Published>(json!(state)).unwrap(), state);
    }
    assert_eq!(Published::from_config_maps(&[]).unwrap(), None);
}

#[test]
fn a_large_setup_is_split_and_read_only_whole() {
    let (mut state, mut random) = (published(catalog()), fastrand::Rng::with_seed(1));
    let noise: String = (0..1_600_000).map(|_| random.alphanumeric()).collect();
    state.setup.config.nodes.labels.insert("noise".into(), noise.into());
    let maps = stored(&state, "tenon");
    assert!(maps.len() > 2 && maps.iter().all(|map| json!(map).to_string().len() < 1 << 20));
    assert!(Published::from_config_maps(&maps).unwrap() == Some(state));
    assert!(Published::from_config_maps(&maps[1..]).unwrap_err().to_string().contains("-0 is missing"));
}

#[test]
fn two_daemons_or_a_later_format_are_errors_that_name_the_config_map() {
    let state = published(catalog());
    let message = |maps: &[ConfigMap]| Published::from_config_maps(maps).unwrap_err().to_string();
    let both = [stored(&state, "a"), stored(&state, "b")].concat();
    assert!(message(&both).contains("a/tenon-state-test, b/tenon-state-test"));
    let mut later = stored(&state, "a");
    later[1].data.as_mut().unwrap().insert("format".into(), "2".into());
    assert!(message(&later).contains("a/tenon-state-test is in format \"2\""));
}

#[test]
fn a_readers_index_has_the_stock_outs_that_still_hold() {
    for (now, expected) in [(NOW, [true, false]), (NOW + MINUTE, [true, true])] {
        let mut index = published(catalog()).index(&[PROVIDER], now).unwrap();
        index.apply(pool("default", json!({})));
        let snapshot = index.snapshot(now);
        let [small] = snapshot.pools[0].catalog.types() else { panic!("the configuration excludes the other") };
        assert_eq!(small.offerings.iter().map(|offering| offering.available).collect::<Vec<_>>(), expected);
    }
}

const LIST: &str = "GET /api/v1/namespaces/default/configmaps?";
const CREATE: &str = "POST /api/v1/namespaces/default/configmaps";

#[tokio::test(start_paused = true)]
async fn a_new_process_takes_back_the_lessons_even_after_a_failure_and_replaces_parts_around_the_head() {
    let mut state = published(catalog());
    state.setup.provider = "empty".into();
    let head = "PATCH /api/v1/namespaces/default/configmaps/tenon-state-empty";
    let script = Script::new([
        refusal(LIST, 503),
        (LIST, 200, json!({"metadata": {}, "items": stored(&state, "default")})),
        (CREATE, 201, json!({"metadata": {"name": "new"}})),
        (head, 200, json!({})),
        ("DELETE /api/v1/namespaces/default/configmaps/tenon-state-empty-", 200, json!({})),
    ]);
    let mut publisher = Publisher::resume(script.context.clone()).await;
    let started = tokio::time::Instant::now();
    publisher.step().await.unwrap();
    let pauses = script.context.cloud.all_pauses();
    assert_eq!((pauses[0].1.length, pauses[0].1.until), (MINUTE * 6, started + MINUTE));
    assert!(script.context.cloud.sold_out().borrow().contains(&sold_out().offering));
    script.assert_played();
}

#[tokio::test(start_paused = true)]
async fn a_forbidden_publisher_waits_ever_longer_and_fails_nothing() {
    let script = Script::new([LIST; 3].map(|list| refusal(list, 403)));
    let mut publisher = Publisher::resume(script.context.clone()).await;
    let waits = [publisher.step().await.unwrap(), publisher.step().await.unwrap()];
    assert_eq!(waits, [2, 4].map(|seconds| crate::queue::Next::After(Duration::from_secs(seconds))));
    script.assert_played();
}

#[tokio::test]
async fn only_the_latest_failures_are_kept() {
    let script = Script::new([]);
    for number in 0..60 {
        let mut claim = claim(&[]);
        claim.metadata.name = Some(format!("web-{number}"));
        claim.annotations_mut().insert(tenon_api::keys::PODS.into(), "shop/a,shop/b".into());
        note_failure(&script.context, &claim, "InsufficientCapacityError", "sold out");
    }
    let failures = &script.context.state().failures;
    assert_eq!((failures.len(), &*failures[0].claim), (50, "web-10"));
    assert_eq!(failures[0].pods, ["shop/a", "shop/b"]);
}

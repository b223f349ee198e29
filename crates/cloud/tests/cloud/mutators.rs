use std::sync::Arc;

use tenon_cloud::{Catalogs, Mutators, OfferingId, Overlaid, Overlay, Scope};
use tenon_model::labels::{CAPACITY_TYPE, NODE_POOL};
use tenon_model::{Catalog, Labels, Quantity, Requirement, Requirements, Resources};

use crate::{catalog, read_config};

fn scopes(raw: &Arc<Catalog>) -> [Scope; 3] {
    ["a", "b", "c"].map(|pool| Scope {
        pool: pool.into(),
        node_labels: Labels::from([(NODE_POOL.into(), pool.into())]),
        object_labels: Labels::from([("team".into(), pool.into())]),
        raw: raw.clone(),
    })
}

fn configured(list: &str) -> Mutators {
    Mutators { configured: read_config(&format!("mutators: {list}")).unwrap().mutators, ..Mutators::default() }
}

fn only(key: &str, value: &str) -> String {
    format!("match: [{{key: {key}, operator: In, values: [{value}]}}]")
}

fn apply(mutators: &Mutators) -> Catalogs {
    mutators.apply(&scopes(&catalog()), &Catalogs::default())
}

fn prices(catalogs: &Catalogs, pool: &str) -> Vec<f64> {
    catalogs.for_sale(pool).unwrap().types().iter().flat_map(|own| &own.offerings).map(|own| own.price).collect()
}

fn overlay(name: &str, weight: u32, price: &str, only: Option<(&str, &str)>) -> Overlay {
    let requirements = Requirements::from_iter(only.map(|(key, value)| Requirement::equals(key, value)));
    Overlay { name: name.into(), weight, requirements, price: price.parse().ok(), capacity: Resources::default() }
}

#[test]
fn configured_prices_stack_in_order_on_top_of_overlays() {
    let mut mutators = configured(&format!("[{{{}, price: -50%}}, {{price: +1}}]", only(CAPACITY_TYPE, "on-demand")));
    mutators.overlays.push(overlay("big", 0, "8", Some(("cloud.test/size", "l"))));
    assert_eq!(prices(&apply(&mutators), "a"), [1.5, 1.5, 5.0, 9.0]);
}

#[test]
fn reserve_capacity_and_labels_change_what_a_node_has() {
    let edits = "{reserve: {memory: 1Gi}, capacity: {x.test/fuse: 3}}";
    let catalogs =
        apply(&configured(&format!("[{edits}, {{{}, labels: {{cheap: yes}}}}]", only(CAPACITY_TYPE, "spot"))));
    let own = &catalogs.for_sale("a").unwrap().types()[0];
    assert_eq!(own.capacity.to_string(), "cpu=2,memory=4Gi,pods=110,x.test/fuse=3");
    assert_eq!(own.allocatable.to_string(), "cpu=2,memory=3Gi,pods=110,x.test/fuse=3");
    let cheap: Vec<_> =
        own.offerings.iter().map(|offering| own.label(offering, "cheap").map(|value| &**value)).collect();
    assert_eq!(cheap, [None, Some("yes")]);
}

#[test]
fn equal_results_and_untouched_types_are_shared() {
    let (raw, big) = (catalog(), "{key: cloud.test/size, operator: In, values: [l]}");
    let mutators = configured(&format!("[{{match: [{big}, {{key: team, operator: In, values: [a, b]}}], price: +1}}]"));
    let catalogs = mutators.apply(&scopes(&raw), &Catalogs::default());
    let [a, b, c] = ["a", "b", "c"].map(|pool| catalogs.for_sale(pool).unwrap());
    assert_eq!(prices(&catalogs, "a"), [1.0, 0.5, 5.0, 3.0]);
    assert!(Arc::ptr_eq(a, b) && Arc::ptr_eq(c, &raw) && Arc::ptr_eq(&a.types()[0], &raw.types()[0]));
    assert!(Arc::ptr_eq(a, mutators.apply(&scopes(&raw), &catalogs).for_sale("a").unwrap()));
}

#[test]
fn a_running_node_stays_known_when_excluded_or_withdrawn() {
    let excluded = [only("cloud.test/size", "l"), only(CAPACITY_TYPE, "on-demand")];
    let mutators =
        configured(&format!("[{{{}, exclude: true}}, {{{}, exclude: true}}, {{price: +1}}]", excluded[0], excluded[1]));
    let mut catalogs = apply(&mutators);
    assert_eq!(prices(&catalogs, "a"), [1.5]);
    for _ in 0..3 {
        assert_eq!(catalogs.known("a", "big", "a", "spot").unwrap().offering().price, 3.0);
        catalogs = mutators.apply(&scopes(&Arc::default()), &catalogs);
    }
}

#[test]
fn the_heaviest_overlay_wins_and_a_clash_voids_the_whole_later_one() {
    let capacity = Resources::from_iter([("x.test/fuse", Quantity::from_units(1))]);
    let overlays = vec![
        Overlay { capacity, ..overlay("earlier-name", 1, "100", None) },
        overlay("later-name", 1, "+1", Some(("cloud.test/size", "s"))),
        overlay("heavy", 2, "+100%", Some((CAPACITY_TYPE, "spot"))),
        overlay("apart", 2, "7", Some((NODE_POOL, "nowhere"))),
    ];
    let catalogs = apply(&Mutators { overlays, ..Mutators::default() });
    assert_eq!(prices(&catalogs, "a"), [2.0, 1.0, 4.0, 4.0]);
    assert_eq!(catalogs.conflicts().keys().map(|name| &**name).collect::<Vec<_>>(), ["earlier-name"]);
    let overlaid = |capacity_type| catalogs.overlaid("a", &catalogs.known("a", "big", "a", capacity_type).unwrap());
    assert_eq!(
        [overlaid("on-demand"), overlaid("spot")],
        [false, true].map(|price| Overlaid { price, capacity: false })
    );
}

#[test]
fn stock_outs_and_learned_sizes_reach_the_catalog() {
    let real = Resources::from_iter([("cpu", Quantity::from_units(1)), ("pods", Quantity::from_units(500))]);
    let catalogs = apply(&Mutators {
        sold_out: [OfferingId { instance_type: "small".into(), zone: "a".into(), capacity_type: "spot".into() }].into(),
        learned: [(
            "a".into(),
            [("small".into(), tenon_cloud::Learned { allocatable: real, ..Default::default() })].into(),
        )]
        .into(),
        ..Mutators::default()
    });
    let [a, b] = ["a", "b"].map(|pool| &catalogs.for_sale(pool).unwrap().types()[0]);
    assert_eq!(
        [a, b].map(|own| own.allocatable.to_string()),
        ["cpu=1,memory=4Gi,pods=110", "cpu=2,memory=4Gi,pods=110"]
    );
    assert_eq!(b.offerings.iter().map(|own| own.available).collect::<Vec<_>>(), [true, false]);
}

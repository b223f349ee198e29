use std::time::Duration;

use super::*;
use crate::fixtures::NOW;

const DAY: Duration = Duration::from_hours(24);

/// A `small` claim that was promised 1900m and a GPU.
fn launch(index: &mut Index, name: &str, created: Timestamp) {
    let labels = json!({"node.kubernetes.io/instance-type": "small"});
    let status = json!({"providerID": name, "allocatable": {"cpu": "1900m", "nvidia.com/gpu": 4}});
    index.apply(claim(name, json!({"metadata": {"labels": labels, "creationTimestamp": created}, "status": status})));
}

/// Whether the type shrank.
fn boot(index: &mut Index, name: &str, cpu: &str, now: Timestamp) -> bool {
    launch(index, name, now);
    index.apply(node(name, json!({"status": {"allocatable": {"cpu": cpu, "nvidia.com/gpu": 1}}})));
    index.learn_from(name, now).is_some()
}

fn small(index: &Index) -> &InstanceType {
    index.pool("default").unwrap().catalog.get("small").unwrap()
}

#[test]
fn a_type_and_its_nodes_in_flight_shrink_to_the_lowest_real_figure() {
    let mut index = index();
    launch(&mut index, "a-in-flight", NOW);
    let shrank = [("b", "0"), ("c", "2"), ("d", "1700m"), ("e", "1800m"), ("f", "1600m")]
        .map(|(name, cpu)| boot(&mut index, name, cpu, NOW));
    assert_eq!(shrank, [false, false, true, false, true]);
    assert_eq!(small(&index).allocatable.to_string(), "cpu=1600m");
    assert_eq!(snapshot(&mut index).nodes[0].allocatable.to_string(), "cpu=1600m,nvidia.com/gpu=4");
}

#[test]
fn nothing_is_learned_from_a_node_that_is_foreign_unready_or_old() {
    let mut index = index();
    launch(&mut index, "unready", NOW + DAY);
    launch(&mut index, "old", NOW);
    for (name, ready) in [("foreign", "True"), ("unready", "False"), ("old", "True")] {
        let status = json!({"allocatable": {"cpu": 1}, "conditions": [{"type": "Ready", "status": ready}]});
        index.apply(node(name, json!({"status": status})));
        assert_eq!(index.learn_from(name, NOW + DAY), None, "{name}");
    }
}

#[test]
fn a_reserve_is_not_taken_from_a_learned_size_again() {
    let reserve = Resources::from_iter([("cpu", Quantity::from_milli(100))]);
    let mut index = index_with(Config {
        mutators: vec![tenon_cloud::Mutator { reserve, ..Default::default() }],
        ..Config::default()
    });
    boot(&mut index, "a", "1700m", NOW);
    assert_eq!(small(&index).allocatable.to_string(), "cpu=1700m");
}

#[test]
fn a_size_lasts_while_nodes_bear_it_out_and_its_class_is_unchanged() {
    for (later_cpu, expected) in [("1700m", "cpu=1700m"), ("1900m", "cpu=1900m")] {
        let mut index = index();
        boot(&mut index, "a", "1700m", NOW);
        boot(&mut index, "b", later_cpu, NOW + DAY * 5);
        index.forget_old_sizes(NOW + DAY * 8);
        assert_eq!(small(&index).allocatable.to_string(), expected);
        let edited = NodeClass { catalog: Arc::new(catalog()), generation: 2, ..NodeClass::default() };
        index.set_node_classes(PROVIDER, Arc::new([("default".into(), edited)].into()));
        assert_eq!(small(&index).allocatable.to_string(), "cpu=1900m");
    }
}

#[test]
fn attach_limits_are_learned_from_a_new_nodes_drivers() {
    let mut index = index();
    let drivers =
        [("disk", 20), ("files", 8)].map(|(name, most)| json!({"name": name, "allocatable": {"count": most}}));
    index.apply(object::<slim::CsiNode>("a", json!({"spec": {"drivers": drivers}}), json!({})));
    assert!(boot(&mut index, "a", "2", NOW));
    assert_eq!(small(&index).attach_limits, [("disk".into(), 20), ("files".into(), 8)].into());
}

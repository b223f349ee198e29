use tenon_api::PriceChange;
use tenon_cloud::{Config, PlacementMode};

use crate::read_config;

#[test]
fn a_file_with_nothing_set_gives_the_defaults() {
    for text in ["", "# nothing\n", "---\n", "{}", "nodes:\nmutators:\n"] {
        assert_eq!(read_config(text), Ok(Config::default()), "{text:?}");
    }
}

#[test]
fn unquoted_values_keep_their_spelling() {
    let config = read_config(
        "placement: off\nnodes: {labels: {v: 1.10, ok: true}, taints: ['a=b:NoSchedule', {key: c, effect: NoExecute}]}\n\
         limits: {nodes: 5, cpu: 0.5, hourlyCost: 2.5}\nmutators: [{price: +0.02}, {price: 0.02}, {price: -18%}]",
    );
    let Config { placement, nodes, limits, mutators, .. } = config.unwrap();
    assert_eq!((placement, &*nodes.labels["v"], &*nodes.labels["ok"]), (PlacementMode::Off, "1.10", "true"));
    assert_eq!(nodes.taints, ["a=b:NoSchedule", "c:NoExecute"].map(|text| text.parse().unwrap()));
    assert_eq!(
        (limits.nodes, limits.hourly_cost, limits.capacity.to_string()),
        (Some(5), Some(2.5), "cpu=500m".into())
    );
    let prices: Vec<_> = mutators.iter().filter_map(|mutator| mutator.price).collect();
    assert_eq!(prices, [PriceChange::Add(0.02), PriceChange::Set(0.02), PriceChange::Percent(-18.0)]);
}

#[test]
fn a_mistake_is_named_with_its_line_and_fix() {
    let spot = "match: [{key: karpenter.sh/capacity-type, operator: In, values: [spot]}]";
    for (text, expected) in [
        ("nodes:\n  spottaints: []", "2: nodes.spottaints: unknown field; did you mean spotTaints?"),
        ("placement: bound", "1: placement: \"bound\" is not allowed here"),
        ("limits:\n  hourlycost: 3", "2: limits[hourlycost]: unknown resource; did you mean hourlyCost?"),
        ("limits: {nodes: 1.5}", "1: limits[nodes]: \"1.5\" is not a count"),
        (
            "nodes:\n  labels:\n    kubernetes.io/arch: x",
            "3: nodes.labels[kubernetes.io/arch]: kubernetes.io/arch is reserved",
        ),
        (
            "nodes: {labels: {cloud.test/mine: x}}",
            "1: nodes.labels[cloud.test/mine]: cloud.test/mine is in the provider's",
        ),
        ("nodes: {taints: [a=b]}", "1: nodes.taints[0]: \"a=b\" has no effect"),
        ("nodes: {taints: [{key: a, valeu: b, effect: NoSchedule}]}", "1: nodes.taints[0].valeu: unknown field"),
        (
            "nodes: {taints: ['a:NoSchedule'], spotTaints: ['a=b:NoSchedule']}",
            "1: nodes.spotTaints[0]: a:NoSchedule is given twice",
        ),
        ("mutators:\n- price: 18%", "2: mutators[0].price: \"18%\" is not a price"),
        ("mutators:\n- capacity: {cpu: 4}", "2: mutators[0].capacity[cpu]: capacity adds extended resources only"),
        (&format!("mutators:\n- {spot}"), "2: mutators[0]: it does nothing"),
        (
            &format!("mutators:\n- reserve: {{cpu: 1}}\n  {spot}"),
            "3: mutators[0].match: reserve and capacity change a whole",
        ),
        (
            &format!(
                "mutators:\n- {{labels: {{k: v}}, {spot}}}\n- {{reserve: {{cpu: 1}}, match: [{{key: k, operator: Exists}}]}}"
            ),
            "3: mutators[1].match: reserve and capacity change a whole",
        ),
        ("placement: off\n---\nplacement: bind", "3: the configuration is one document"),
    ] {
        let error = read_config(text).unwrap_err();
        assert!(error.starts_with(&format!("tenon.yaml:{expected}")), "{error}");
    }
}

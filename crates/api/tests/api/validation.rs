use std::collections::BTreeSet;

use tenon_api::{Faults, NodeOverlay, ProviderLabels};

use crate::{pool, yaml};

fn with_provider(validate: impl Fn(ProviderLabels<'_>) -> Result<(), Faults>) -> String {
    let keys = BTreeSet::from(["karpenter.k8s.aws/instance-family".into(), "karpenter.k8s.aws/instance-cpu".into()]);
    validate(ProviderLabels { domain: "karpenter.k8s.aws", keys: &keys }).err().unwrap_or_default().to_string()
}

fn pool_faults(patch: &str) -> String {
    with_provider(|provider| pool(patch).validate(provider))
}

fn overlay_faults(spec: &str) -> String {
    let requirements = if spec.contains("requirements") { "" } else { "requirements: []," };
    let overlay: NodeOverlay = yaml(&format!("{{metadata: {{name: o}}, spec: {{{requirements} {spec}}}}}"));
    with_provider(|provider| overlay.validate(provider))
}

#[track_caller]
fn assert_names(faults: &str, field: &str, words: &str) {
    assert!(faults.starts_with(&format!("{field}: ")) && faults.contains(words), "{field}, {words}: got {faults:?}");
}

#[test]
fn a_pool_that_uses_every_field_is_valid() {
    let faults = pool_faults(
        "weight: 100, limits: {cpu: 1k, nodes: 5, nvidia.com/gpu: 0, hugepages-2Mi: 1Gi},
         disruption: {consolidateAfter: Never, budgets: [{nodes: 100%, schedule: '@weekly', duration: 1h30m0s}]},
         template: {
           metadata: {labels: {team: a, karpenter.sh/capacity-type: spot, notkarpenter.sh/a: ''}, annotations: {A.io/b: c d}},
           spec: {
             taints: ['a:NoSchedule'], startupTaints: ['a:NoExecute'], terminationGracePeriod: 1h,
             requirements: [
               {key: karpenter.k8s.aws/instance-cpu, operator: Gte, values: [4]},
               {key: karpenter.k8s.aws/instance-family, operator: Exists, minValues: 50},
               {key: beta.kubernetes.io/arch, operator: In, values: [amd64]}]}}",
    );
    assert_eq!(faults, "");
}

#[test]
fn reserved_labels_are_refused_by_name() {
    for (key, words) in [
        ("kubernetes.io/hostname", "is reserved"),
        ("karpenter.sh/nodepool", "is reserved"),
        ("karpenter.sh/capacitytype", "did you mean karpenter.sh/capacity-type?"),
        ("team.karpenter.sh/owner", "use a domain of your own"),
        ("karpenter.k8s.aws/instance-famly", "did you mean karpenter.k8s.aws/instance-family?"),
        ("a b", "not a valid key"),
    ] {
        let faults = pool_faults(&format!("template: {{metadata: {{labels: {{{key}: x}}}}}}"));
        assert_names(&faults, &format!("spec.template.metadata.labels[{key}]"), words);
        let faults = pool_faults(&format!("template: {{spec: {{requirements: [{{key: {key}, operator: Exists}}]}}}}"));
        assert_names(&faults, "spec.template.spec.requirements[0].key", words);
    }
}

#[test]
fn a_requirement_needs_values_that_suit_its_operator() {
    for (requirement, field, words) in [
        ("key: a, operator: In", "values", "at least one"),
        ("key: a, operator: In, values: ['x, y']", "values", "not a valid value"),
        ("key: a, operator: Gt, values: ['1', '2']", "values", "exactly one"),
        ("key: a, operator: Lte, values: ['-1']", "values", "not negative"),
        ("key: a, operator: In, values: [x], minValues: 2", "minValues", "more than the 1 listed"),
        ("key: a, operator: Exists, minValues: 51", "minValues", "1 to 50"),
        ("key: karpenter.sh/capacity-type, operator: In, values: [ondemand]", "values", "on-demand"),
    ] {
        let faults = pool_faults(&format!("template: {{spec: {{requirements: [{{{requirement}}}]}}}}"));
        assert_names(&faults, &format!("spec.template.spec.requirements[0].{field}"), words);
    }
}

#[test]
fn each_other_fault_of_a_pool_names_its_field() {
    for (patch, field, words) in [
        ("weight: 0", "weight", "1 to 100"),
        ("replicas: -1", "replicas", "negative"),
        ("replicas: 2, weight: 5", "weight", "no weight"),
        ("replicas: 2, limits: {cpu: 8}", "limits[cpu]", "but nodes"),
        ("limits: {cpu: -1}", "limits[cpu]", "negative"),
        ("template: {spec: {nodeClassRef: {name: ''}}}", "template.spec.nodeClassRef.name", "empty"),
        ("template: {spec: {nodeClassRef: {group: a/v1}}}", "template.spec.nodeClassRef.group", "version"),
        ("template: {spec: {taints: [{key: 'a b', effect: NoExecute}]}}", "template.spec.taints[0]", "valid key"),
        ("template: {spec: {taints: ['karpenter.sh/disrupted:NoSchedule']}}", "template.spec.taints[0]", "reserved"),
        (
            "template: {spec: {taints: ['a=1:NoSchedule'], startupTaints: ['a=2:NoSchedule']}}",
            "template.spec.startupTaints[0]",
            "twice",
        ),
        ("disruption: {budgets: [{nodes: 101%}]}", "disruption.budgets[0].nodes", "0% to 100%"),
        ("disruption: {budgets: [{reasons: [Empty, Empty]}]}", "disruption.budgets[0].reasons", "twice"),
        ("disruption: {budgets: [{schedule: '@daily'}]}", "disruption.budgets[0]", "both"),
        ("disruption: {budgets: [{schedule: '0 25 * * *', duration: 1h}]}", "disruption.budgets[0].schedule", "cron"),
        ("disruption: {budgets: [{schedule: '@daily', duration: 90s}]}", "disruption.budgets[0].duration", "minutes"),
    ] {
        assert_names(&pool_faults(patch), &format!("spec.{field}"), words);
    }
}

#[test]
fn each_fault_of_an_overlay_names_its_field() {
    let valid = "requirements: [{key: karpenter.sh/nodepool, operator: In, values: [a]}], priceAdjustment: -18%";
    assert_eq!(overlay_faults(valid), "");
    for (spec, field, words) in [
        ("price: '1', priceAdjustment: '+1'", "priceAdjustment", "not both"),
        ("price: '-1'", "price", "has a sign"),
        ("price: cheap", "price", "not a price"),
        ("priceAdjustment: '1'", "priceAdjustment", "no sign"),
        ("priceAdjustment: -120%", "priceAdjustment", "at most -100%"),
        ("capacity: {memory: 1Gi}", "capacity[memory]", "only extended"),
        ("weight: 10001", "weight", "1 to 10000"),
        ("requirements: [{key: a, operator: NotIn}]", "requirements[0].values", "at least one"),
        ("requirements: [{key: a, operator: Exists, minValues: 1}]", "requirements[0].minValues", "remove it"),
    ] {
        assert_names(&overlay_faults(spec), &format!("spec.{field}"), words);
    }
}

#[test]
fn mistakes_that_karpenter_passes_over_are_named_but_leave_the_pool_valid() {
    let exists = "template: {spec: {requirements: [{key: a, operator: Exists, values: [x]}]}}";
    for (patch, field, words) in [
        ("limits: {cpus: 1}", "spec.limits[cpus]", "did you mean cpu?"),
        ("limits: {node: 1}", "spec.limits[node]", "did you mean nodes?"),
        ("limits: {gpu: 1}", "spec.limits[gpu]", "nvidia.com/gpu"),
        (exists, "spec.template.spec.requirements[0].values", "takes no values"),
    ] {
        assert_eq!(pool_faults(patch), "");
        assert_names(&pool(patch).idle_fields().to_string(), field, words);
    }
}

#[test]
fn the_domain_of_another_providers_catalog_is_checked_too() {
    let keys = BTreeSet::from(["karpenter.k8s.aws/instance-category".into()]);
    let provider = ProviderLabels { domain: "karpenter.kwok.sh", keys: &keys };
    for key in ["karpenter.k8s.aws/instance-categroy", "karpenter.k8s.asw/instance-category"] {
        assert!(provider.check_key(key).unwrap_err().ends_with("did you mean karpenter.k8s.aws/instance-category?"));
    }
    for key in ["karpenter.k8s.aws/ec2nodeclass", "karpenter.example.com/instance-category"] {
        assert_eq!(provider.check_key(key), Ok(()));
    }
}

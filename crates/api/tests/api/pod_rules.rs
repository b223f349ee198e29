use tenon_api::slim::{DaemonSet, Pod};
use tenon_model::PodSpec;

use crate::yaml;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

fn spec(spec: &str) -> PodSpec {
    let spec = spec.replace("REQUIRED", REQUIRED).replace("PREFERRED", PREFERRED);
    yaml::<Pod>(&format!("{{metadata: {{namespace: shop, labels: {{rev: r2, tenant: t}}}}, spec: {{{spec}}}}}"))
        .model_spec()
}

#[test]
fn node_terms_are_alternatives_and_an_empty_one_matches_nothing() {
    let spec = spec(
        "nodeSelector: {beta.kubernetes.io/arch: arm64},
         affinity: {nodeAffinity: {
           REQUIRED: {nodeSelectorTerms: [
             {}, {matchExpressions: [{key: a, operator: Gt, values: ['1']}]},
             {matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]},
           PREFERRED: [{weight: 9, preference: {}}, {weight: 5, preference: {matchExpressions: [{key: b, operator: Exists}]}}]}}",
    );
    assert_eq!(spec.node_selector.to_string(), "beta.kubernetes.io/arch=arm64");
    assert_eq!(spec.node_affinity.unwrap().to_string(), "a > 1 or (node name)=n1");
    let preferred: Vec<_> = spec.preferences.node_affinity.iter().map(|p| (p.weight, p.term.to_string())).collect();
    assert_eq!(preferred, [(5, "b exists".into())]);

    let only_empty = self::spec("affinity: {nodeAffinity: {REQUIRED: {nodeSelectorTerms: [{}]}}}");
    assert!(!only_empty.node_affinity.unwrap().matches_with(|_| None));
}

#[test]
fn a_toleration_is_equal_unless_it_says_exists() {
    let taints = ["k=v:NoSchedule", "k=v:NoExecute", "k:NoSchedule", "other:NoSchedule"];
    for (toleration, expected) in [
        ("{key: k}", [false, false, true, false]),
        ("{key: k, value: v, operator: '', effect: ''}", [true, true, false, false]),
        ("{key: k, operator: Exists, effect: NoSchedule}", [true, false, true, false]),
        ("{operator: Exists}", [true; 4]),
    ] {
        let spec = spec(&format!("tolerations: [{toleration}]"));
        assert_eq!(taints.map(|taint| spec.tolerates(&taint.parse().unwrap())), expected, "{toleration}");
    }
}

#[test]
fn spreads_take_the_pods_own_values_for_match_label_keys() {
    let spec = spec(
        "topologySpreadConstraints: [
           {topologyKey: zone, maxSkew: 2, minDomains: 3, whenUnsatisfiable: DoNotSchedule,
            labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [rev, absent]},
           {topologyKey: host, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, matchLabelKeys: [rev],
            nodeAffinityPolicy: Ignore, nodeTaintsPolicy: Honor}]",
    );
    let ([hard], [soft]) = (&spec.spreads[..], &spec.preferences.spreads[..]) else { panic!("{spec:?}") };
    assert_eq!(hard.selector.as_ref().unwrap().to_string(), "app=web, rev=r2");
    assert_eq!((hard.max_skew, hard.min_domains, hard.honor_affinity, hard.honor_taints), (2, 3, true, false));
    assert_eq!((&soft.selector, soft.min_domains, soft.honor_affinity, soft.honor_taints), (&None, 1, false, true));
}

#[test]
fn affinity_terms_default_to_the_pods_namespace_and_merge_label_keys_once() {
    let spec = spec(
        "affinity: {
           podAntiAffinity: {REQUIRED: [{topologyKey: host, labelSelector: {}, matchLabelKeys: [rev], mismatchLabelKeys: [tenant]}]},
           podAffinity: {PREFERRED: [{weight: 1, podAffinityTerm: {topologyKey: zone, namespaceSelector: {}, matchLabelKeys: [rev],
             labelSelector: {matchExpressions: [{key: rev, operator: In, values: [r1]}]}}}]}}",
    );
    let (repels, likes) = (&spec.anti_affinity[0], &spec.preferences.affinity[0].term);
    assert_eq!(repels.selector.as_ref().unwrap().to_string(), "rev=r2, tenant not in (t)");
    assert_eq!(repels.namespaces, ["shop"]);
    assert_eq!(likes.selector.as_ref().unwrap().to_string(), "rev=r1");
    assert!(likes.namespaces.is_empty() && likes.namespace_selector.is_some());
}

#[test]
fn host_ports_are_those_of_containers_and_sidecars() {
    let ports = |text: &str| -> Vec<_> {
        spec(text).host_ports.iter().map(|port| (port.to_string(), port.ip.clone())).collect()
    };
    let pod =
        "initContainers: [{ports: [{hostPort: 1}]}, {restartPolicy: Always, ports: [{hostPort: 2, hostIP: 0.0.0.0}]}],
               containers: [{ports: [{containerPort: 3}, {hostPort: 4, protocol: UDP, hostIP: 10.0.0.1}]}]";
    assert_eq!(ports(pod), [("2/TCP".into(), None), ("4/UDP".into(), Some("10.0.0.1".into()))]);
    assert_eq!(ports("hostNetwork: true, containers: [{ports: [{containerPort: 3}]}]"), [("3/TCP".into(), None)]);
}

#[test]
fn a_daemon_tolerates_what_its_controller_adds_and_no_more() {
    let tolerated = |host_network: bool| {
        let daemon: DaemonSet = yaml(&format!("spec: {{template: {{spec: {{hostNetwork: {host_network}}}}}}}"));
        let spec = daemon.to_pod().model_spec();
        ["unschedulable:NoSchedule", "not-ready:NoExecute", "not-ready:NoSchedule", "network-unavailable:NoSchedule"]
            .map(|taint| spec.tolerates(&format!("node.kubernetes.io/{taint}").parse().unwrap()))
    };
    assert_eq!(tolerated(false), [true, true, false, false]);
    assert_eq!(tolerated(true), [true, true, false, true]);
}

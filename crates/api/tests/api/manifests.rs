//! What controllers and admission would make of some files.

use tenon_api::manifests::{Manifests, Source};
use tenon_api::slim::Pod;
use tenon_model::{Effect, Taint};

/// Each pod that the documents ask for, under its own name, and the notes.
fn read(documents: &[&str]) -> (Vec<Pod>, String) {
    let sources = [Source::new("f", documents.join("\n---\n"))];
    let manifests = Manifests::read(&sources, Vec::new()).unwrap_or_else(|error| panic!("{error}"));
    let mut pods = manifests.pods;
    pods.extend(manifests.daemon_sets.iter().map(|daemons| daemons.to_pod()));
    for workload in &manifests.workloads {
        for name in workload.names() {
            let mut pod = workload.pod.clone();
            pod.metadata.name = Some(name);
            pods.push(pod);
        }
    }
    pods.sort_by(|a, b| a.metadata.name.cmp(&b.metadata.name));
    (pods, manifests.notes.join("\n"))
}

fn names(documents: &[&str]) -> String {
    read(documents).0.into_iter().filter_map(|pod| pod.metadata.name).collect::<Vec<_>>().join(" ")
}

fn object(version: &str, kind: &str, name: &str, rest: &str) -> String {
    format!("{{apiVersion: {version}, kind: {kind}, metadata: {{name: {name}}}, {rest}}}")
}

fn workload(kind: &str, spec: &str, pod_spec: &str) -> String {
    let version = if kind == "Job" { "batch/v1" } else { "apps/v1" };
    let containers = if pod_spec.contains("containers:") { "" } else { "containers: [{name: c}]," };
    object(version, kind, "w", &format!("spec: {{template: {{spec: {{{containers} {pod_spec}}}}}, {spec}}}"))
}

fn pod_of(kind: &str, owner: &str, name: &str, labels: &str, phase: &str) -> String {
    let owners = format!("ownerReferences: [{{apiVersion: v1, kind: {kind}, name: {owner}, uid: u}}]");
    let rest = format!("spec: {{containers: [{{name: c}}]}}, status: {{phase: {phase}}}");
    object("v1", "Pod", &format!("{name}, labels: {{{labels}}}, {owners}"), &rest)
}

fn limit_range(rule: &str) -> String {
    object("v1", "LimitRange", "r", &format!("spec: {{limits: [{{{rule}}}]}}"))
}

#[test]
fn an_autoscaler_keeps_replicas_within_its_bounds() {
    for version in ["autoscaling/v1", "autoscaling/v2", "autoscaling/v2beta1"] {
        let spec = "spec: {scaleTargetRef: {kind: Deployment, name: w}, minReplicas: 3, maxReplicas: 5}";
        let scaler = object(version, "HorizontalPodAutoscaler", "h", spec);
        for (replicas, expected) in
            [("", 3), ("replicas: 2", 3), ("replicas: 4", 4), ("replicas: 9", 5), ("replicas: 0", 0)]
        {
            assert_eq!(read(&[&scaler, &workload("Deployment", replicas, "")]).0.len(), expected, "{replicas}");
        }
        assert!(read(&[&scaler]).1.contains("scales Deployment w, which is not in the input"));
    }
}

#[test]
fn replicas_that_are_not_in_the_input_are_added_to_those_that_are() {
    let running = pod_of("ReplicaSet", "w-abc", "w-abc-x", "pod-template-hash: abc", "Pending");
    let (pods, notes) = read(&[&workload("Deployment", "replicas: 3", ""), &running]);
    let hashes: Vec<_> = pods.iter().map(|pod| &pod.metadata.labels.as_ref().unwrap()["pod-template-hash"]).collect();
    assert_eq!(hashes, ["abc"; 3]);
    assert!(notes.contains("has 1 of its Pods in the input, so 2 more are planned"), "{notes}");

    let set = workload("StatefulSet", "replicas: 3, ordinals: {start: 5}", "");
    assert_eq!(names(&[&set, &pod_of("StatefulSet", "w", "w-6", "", "Pending")]), "w-5 w-6 w-7");

    let done = pod_of("Job", "w", "done", "", "Succeeded");
    assert_eq!(names(&[&workload("Job", "parallelism: 5, completions: 3", ""), &done]), "done w-0 w-1");
    assert_eq!(names(&[&workload("Job", "parallelism: 5", ""), &done]), "done");
}

#[test]
fn a_limit_range_fills_in_what_containers_leave_out() {
    let both = "type: Container, default: {cpu: 2}, defaultRequest: {cpu: 1}";
    for (rule, spec, expected) in [
        (both, "containers: [{name: a}, {name: b}]", "cpu=2"),
        (both, "containers: [{name: a, resources: {limits: {cpu: 3}}}]", "cpu=3"),
        (both, "containers: [{name: a, resources: {requests: {cpu: 100m}}}], initContainers: [{name: i}]", "cpu=1"),
        ("type: Container, max: {cpu: 4}", "", "cpu=4"),
        ("type: Container, min: {cpu: 50m}", "", "cpu=50m"),
    ] {
        for kind in ["Deployment", "DaemonSet"] {
            let (pods, _) = read(&[&limit_range(rule), &workload(kind, "", spec)]);
            assert_eq!(pods[0].requests().to_string(), format!("{expected},pods=1"), "{rule}; {spec}");
            assert_eq!(pods[0].status.refusal, None);
        }
    }
    let admitted = object("v1", "Pod", "p, uid: u", "spec: {containers: [{name: c}]}");
    let elsewhere = object("v1", "Pod", "q, namespace: other", "spec: {containers: [{name: c}]}");
    for pod in read(&[&limit_range(both), &admitted, &elsewhere]).0 {
        assert_eq!(pod.requests().to_string(), "pods=1");
    }
}

#[test]
fn a_pod_that_admission_would_refuse_says_why() {
    let runtime = object("node.k8s.io/v1", "RuntimeClass", "kata", "scheduling: {nodeSelector: {a: b}}");
    let asking = "containers: [{name: c, resources: {requests: {cpu: 2}}}]";
    let limited = "containers: [{name: c, resources: {requests: {cpu: 1}, limits: {cpu: 3}}}]";
    for (other, spec, why) in [
        (limit_range("type: Container, default: {cpu: 1}"), asking, "requests 2 cpu, over its limit of 1"),
        (limit_range("type: Container, min: {cpu: 3}"), asking, "container c to have a cpu request of at least 3"),
        (limit_range("type: Container, max: {cpu: 2}"), limited, "a cpu limit of at most 2"),
        (limit_range("type: Container, maxLimitRequestRatio: {cpu: 2.5}"), limited, "at most 2.5 times its request"),
        (limit_range("type: Pod, max: {cpu: 8}"), asking, "the pod to have a cpu limit of at most 8"),
        (runtime.clone(), "runtimeClassName: kata, nodeSelector: {a: c}", "conflicts with a=b of RuntimeClass kata"),
        (runtime, "runtimeClassName: kata, overhead: {cpu: 1}", "overhead differs"),
    ] {
        let refusal = read(&[&other, &workload("Deployment", "", spec)]).0.remove(0).status.refusal;
        assert!(refusal.as_ref().is_some_and(|own| own.contains(why)), "{why}: {refusal:?}");
    }
}

#[test]
fn a_priority_comes_from_its_class_or_the_lowest_default() {
    let class = |name, rest| object("scheduling.k8s.io/v1", "PriorityClass", name, rest);
    let classes = [
        class("a", "value: 1e6"),
        class("b", "value: 7, globalDefault: true"),
        class("c", "value: 9, globalDefault: yes"),
    ];
    for (name, expected) in [("a", 1_000_000), ("''", 7), ("system-node-critical", 2_000_001_000), ("absent", 0)] {
        let web = workload("Deployment", "", &format!("priorityClassName: {name}"));
        let (pods, notes) = read(&[&classes.join("\n---\n"), &web]);
        assert_eq!(pods[0].model_spec().priority, expected);
        assert_eq!(notes.ends_with("priority 0: absent."), name == "absent", "{notes}");
    }
}

#[test]
fn new_pods_get_the_default_tolerations_and_their_controllers_labels() {
    let taint = Taint { key: "node.kubernetes.io/unreachable".into(), value: "".into(), effect: Effect::NoExecute };
    for (kind, key) in [
        ("Deployment", "pod-template-hash"),
        ("StatefulSet", "controller-revision-hash"),
        ("Job", "batch.kubernetes.io/controller-uid"),
    ] {
        let spread =
            format!("topologySpreadConstraints: [{{topologyKey: z, labelSelector: {{}}, matchLabelKeys: [{key}]}}]");
        let one = workload(kind, "", &spread);
        let (pods, _) = read(&[&one, &one.replace("name: w", "name: x")]);
        let [own, other] = [0, 1].map(|index| tenon_api::slim::model_labels(&pods[index].metadata.labels));
        let spec = pods[0].model_spec();
        let selector = spec.spreads[0].selector.as_ref().unwrap();
        assert!(selector.matches(&own) && !selector.matches(&other) && spec.tolerates(&taint), "{kind}");
    }
}

#[test]
fn a_stateful_replica_is_labelled_with_its_name_if_a_pod_selects_on_it() {
    let key = "statefulset.kubernetes.io/pod-name";
    let term = format!("{{topologyKey: z, labelSelector: {{matchLabels: {{{key}: w-1}}}}}}");
    let near = format!("affinity: {{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}");
    let (pods, _) = read(&[&workload("StatefulSet", "replicas: 2", ""), &workload("Job", "", &near)]);
    assert_eq!(pods[1].metadata.labels.as_ref().unwrap()[key], "w-1");
}

#[test]
fn an_unknown_field_of_a_workload_warns_with_a_hint() {
    for (spec, pod_spec, expected) in [
        ("replica: 3", "", "f:1: Deployment default/w: spec.replica: unknown field, ignored; did you mean replicas?"),
        ("", "containers: [{name: c, resources: {request: {}}}]", "[0].resources.request: unknown field, ignored; did"),
        ("", "containers: [{name: c, requests: {}}]", "does it belong under resources?"),
        ("nodeSelector: {}", "", "check its indentation"),
    ] {
        let (pods, notes) = read(&[&workload("Deployment", spec, pod_spec)]);
        assert!(pods.len() == 1 && notes.contains(expected), "{notes}");
    }
    let sound =
        "containers: [{name: c, env: [{name: a, value: b}], resources: {limits: {a.b/c: 1}}}], nodeSelector: {x: z}";
    assert_eq!(read(&[&workload("Deployment", "strategy: {rollingUpdate: {maxSurge: 1}}", sound)]).1, "");
}

#[test]
fn an_unquoted_amount_is_read_as_kubectl_reads_it() {
    for (written, expected) in [("010", 8), ("'010'", 10), ("0x10", 16), ("1_000", 1000), ("1e3", 1000), ("2k", 2000)] {
        let spec = format!("containers: [{{name: c, resources: {{requests: {{cpu: {written}}}}}}}]");
        assert_eq!(read(&[&workload("Job", "", &spec)]).0[0].requests().get("cpu").units(), expected, "{written}");
    }
}

#[test]
fn merges_and_nulls_are_read_as_kubectl_applies_them() {
    for (requests, expected) in [
        ("<<: {cpu: 1}, cpu: 2", 2),
        ("cpu: 2, <<: {cpu: 1}", 1),
        ("<<: [{cpu: 1}, {cpu: 2}]", 1),
        ("<<: {cpu: 1}, <<: {cpu: 2}", 2),
        ("cpu: null", 3),
    ] {
        let spec = format!("containers: [{{name: c, resources: {{limits: {{cpu: 3}}, requests: {{{requests}}}}}}}]");
        assert_eq!(read(&[&workload("Job", "", &spec)]).0[0].requests().get("cpu").units(), expected, "{requests}");
    }
}

#[test]
fn files_that_were_joined_together_are_read_with_their_lines() {
    let (first, second) = (workload("Job", "", ""), workload("Deployment", "replica: 1", ""));
    for joint in ["\n---\n\u{feff}", "\n---# next\n", "\n\u{feff}---\n"] {
        let (pods, notes) = read(&[&format!("{first}{joint}{second}")]);
        assert!(pods.len() == 2 && notes.starts_with("f:3: "), "{joint:?}: {notes}");
    }
}

#[test]
fn a_claim_template_with_no_class_in_the_input_is_noted_and_left_out() {
    let (pods, notes) = read(&[&workload("StatefulSet", "volumeClaimTemplates: [{metadata: {name: data}}]", "")]);
    assert!(
        pods[0].spec.volumes.is_empty() && notes.contains("volume data of default/w names no StorageClass"),
        "{notes}"
    );
}

//! Manifests as people write and save them.

use std::fs;

use serde_json::{Value, json};

use crate::{Outcome, POOLS, root, tenon};

fn plan(input: impl AsRef<[u8]>) -> Outcome {
    tenon(&format!("plan -o json -f {POOLS} -f -"), input)
}

fn placed(input: impl AsRef<[u8]>) -> Vec<String> {
    let plan = plan(input).json();
    let pods = plan["nodes"].as_array().unwrap().iter().flat_map(|node| node["pods"].as_array().unwrap());
    let mut names: Vec<_> = pods.map(|pod| pod.as_str().unwrap().replace("default/", "")).collect();
    names.sort();
    names
}

fn workload(kind: &str, name: &str, mut spec: Value) -> Value {
    spec["template"] = json!({"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": 0.5}}}]}});
    let version = if kind.ends_with("Job") { "batch/v1" } else { "apps/v1" };
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn owned(mut object: Value, kind: &str, name: &str) -> Value {
    object["metadata"]["ownerReferences"] = json!([{"apiVersion": "v1", "kind": kind, "name": name, "uid": "1"}]);
    object
}

#[test]
fn every_way_of_saving_a_file_gives_the_same_plan() {
    let clean = fs::read_to_string(root().join("config/examples/shop.yaml")).unwrap();
    let (expected, marked) = (plan(&clean).json(), format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    let variants: [Vec<u8>; 5] = [
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
        format!("---\n---\n# nothing\n---\n{clean}\n...\n---\nnull\n").into(),
        format!("{clean}---\n{clean}").into(),
    ];
    for variant in variants {
        assert_eq!(plan(variant).json(), expected);
    }
}

#[test]
fn lists_streams_and_anchors_are_read() {
    let [a, b] = ["a", "b"].map(|name| workload("Deployment", name, json!({})));
    let bare = [&a, &b].map(|own| json!({"metadata": own["metadata"], "spec": own["spec"]}));
    for input in [
        json!({"apiVersion": "v1", "kind": "List", "items": [a, b]}).to_string(),
        json!({"apiVersion": "apps/v1", "kind": "DeploymentList", "items": bare}).to_string(),
        format!("{a:#}\n{b:#}\n").replace("  ", "\t"),
        format!("kind: List\nitems:\n- &first {a}\n- <<: *first\n  metadata: {{name: b, labels: {{v: 1.10}}}}"),
    ] {
        assert_eq!(placed(&input), ["a-0", "b-0"], "{input}");
    }
}

#[test]
fn each_pod_is_counted_once() {
    let (web, job) = (
        workload("Deployment", "web", json!({"replicas": 2})),
        workload("Job", "j", json!({"parallelism": 5, "completions": 2})),
    );
    let set = owned(workload("ReplicaSet", "web-abc", json!({"replicas": 2})), "Deployment", "web");
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web-abc-x"}, "spec": web["spec"]["template"]["spec"]});
    let mut running = owned(pod, "ReplicaSet", "web-abc");
    running["spec"]["nodeName"] = json!("absent");
    let cron = |suspend| workload("CronJob", "c", json!({"suspend": suspend, "jobTemplate": {"spec": job["spec"]}}));
    let stateful = workload("StatefulSet", "web", json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}));
    for (objects, expected) in [
        (json!([web, set]), &["web-0", "web-1"][..]),
        (json!([set]), &["web-abc-0", "web-abc-1"]),
        (json!([web, running]), &["web-0", "web-abc-x"]),
        (json!([web, stateful]), &["web-0", "web-deployment-0", "web-deployment-1"]),
        (json!([job, cron(true)]), &["j-0", "j-1"]),
        (json!([cron(false)]), &["c-0", "c-1"]),
    ] {
        assert_eq!(placed(objects.to_string()), expected);
    }
}

#[test]
fn bad_input_exits_2_with_its_place_and_cause() {
    let web = format!("{:#}", workload("Deployment", "web", json!({"replicas": 2})));
    let pool = fs::read_to_string(root().join(POOLS)).unwrap();
    let doubling = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect::<String>();
    for (input, expected) in [
        (
            web.replace("0.5", "\"1 core\""),
            "Deployment default/web: spec.template.spec.containers[0].resources.requests.cpu",
        ),
        (web.replace("0.5", "-1"), "requests[cpu]: is negative"),
        (web.replace(": 2", ": 2000000000"), "spec.replicas: 2000000000 is over the limit"),
        (web.replace("Deployment", "Deploymnet"), "did you mean Deployment?"),
        (web.replace("apps/v1", "extensions/v1beta1"), "write apps/v1"),
        (format!("{web}\n{}", web.replace(": 2", ": 3")), "it is also at standard input:1, and the two differ"),
        (
            pool.replacen("limits", "limit", 1),
            "standard input:13: NodePool general: spec.limit: unknown field; did you mean limits?",
        ),
        (
            pool.replace("name: general", "name: other").replacen("capacity-type", "capacitytype", 1),
            "input:18: NodePool other",
        ),
        ("kind: Pod\nkind: Job".into(), "standard input:2: kind is also set on line 1"),
        (pool.replace("kind: ", "kind:\u{a0}"), "line 3 has a no-break space"),
        (pool.replace("\n  name", "\n\u{a0}\u{a0}name"), "line 5 has a no-break space"),
        (pool.replace("  name: gpu", "  name: gpu\n  lables: {}"), "did you mean labels?"),
        (
            pool.replace("name: general", "name: other").replacen("category", "categroy", 1),
            "did you mean karpenter.k8s.aws/instance-category?",
        ),
        (web.replace("Deployment", "Ｄｅｐｌｏｙｍｅｎｔ"), "write it in ASCII"),
        ("a: [1,\nb: }".into(), "standard input:1: this is not valid YAML or JSON"),
        ("metadata: {{ .Values.name }}".into(), "render it first"),
        (format!("a0: &a0 x\n{doubling}"), "aliases here expand past the limit"),
        ("- ".repeat(5000), "standard input:1"),
    ] {
        plan(input).assert_refused(expected);
    }
    plan(b"kind: \xe9").assert_refused("save it as UTF-8");
}

#[test]
fn input_that_has_no_effect_is_noted() {
    let pool = fs::read_to_string(root().join(POOLS)).unwrap().replace("{cpu: 200}", "{cpus: 200}");
    for (outcome, expected) in [
        (plan(""), "Empty: standard input."),
        (tenon("plan -o json -f -", pool), "No effect: standard input:13: NodePool general: spec.limits[cpus]"),
    ] {
        assert!(outcome.json()["notes"].to_string().contains(expected), "{outcome:?}");
    }
}

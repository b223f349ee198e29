use std::assert_matches;

use k8s_openapi::api::core::v1 as core;
use kube::Resource;
use kube::core::{ObjectList, WatchEvent};
use serde_json::{Value, json};
use tenon_api::slim::{Guarded, Node, Pod};

use crate::yaml;

fn full_pod() -> Value {
    yaml(
        "
apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
  annotations: {kubectl.kubernetes.io/last-applied-configuration: SECRET, karpenter.sh/do-not-disrupt: 'true'}
  managedFields: [{manager: SECRET}]
spec:
  tolerations: [{operator: Exists}]
  affinity:
    podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}}]}
  containers:
    - {name: a, image: web, command: [SECRET], env: [{name: A, value: SECRET}], resources: {requests: {cpu: 100m}}}
status:
  conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: SECRET}]
",
    )
}

#[test]
fn a_slim_pod_is_written_back_as_a_pod_without_its_secrets() {
    let slim: Pod = serde_json::from_value(full_pod()).unwrap();
    let written = serde_json::to_string(&slim).unwrap();
    assert!(!written.contains("SECRET"), "{written}");
    let through_kubernetes = serde_json::to_value(serde_json::from_str::<core::Pod>(&written).unwrap()).unwrap();
    assert_eq!(serde_json::from_value::<Pod>(through_kubernetes).unwrap(), slim);
    assert!(slim.facts().unschedulable && slim.model_spec().anti_affinity[0].selector.is_some());
}

#[test]
fn a_malformed_object_spoils_neither_a_list_nor_a_watch() {
    let mut bad = full_pod();
    bad["spec"]["containers"][0]["resources"]["requests"]["cpu"] = json!("lots");
    let list = json!({"metadata": {}, "items": [bad, full_pod()]}).to_string();
    let items = serde_json::from_str::<ObjectList<Guarded<Pod>>>(&list).unwrap().items;
    let error = &items[0].0.as_ref().unwrap_err().error;
    assert!(error.starts_with("spec.containers[0].resources.requests.cpu: "), "{error}");
    assert_eq!((items[0].meta().name.as_deref(), items[1].0.is_ok()), (Some("web"), true));

    let event = format!(r#"{{"type": "ADDED", "object": {}}}"#, full_pod());
    assert_matches!(serde_json::from_str(&event), Ok(WatchEvent::<Guarded<Pod>>::Added(Guarded(Ok(_)))));
}

#[test]
fn blank_fields_are_absent_fields() {
    let blank: Pod =
        yaml("metadata:\n  labels:\nspec:\n  tolerations:\n  nodeSelector:\n  affinity:\n  volumes:\nstatus:\n");
    assert_eq!(blank, Pod::default());
}

#[test]
fn a_heartbeat_does_not_change_a_node() {
    let beat = |time| {
        yaml::<Node>(&format!("status: {{conditions: [{{type: Ready, status: 'True', lastHeartbeatTime: '{time}'}}]}}"))
    };
    assert!(beat("2026-01-01T00:00:00Z").is_ready());
    assert_eq!(beat("2026-01-01T00:00:00Z"), beat("2026-01-01T00:05:00Z"));
}

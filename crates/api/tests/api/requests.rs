use tenon_api::slim::Pod;

use crate::yaml;

fn requests(pod: &str) -> String {
    yaml::<Pod>(&format!("{{{pod}}}")).requests().to_string()
}

#[test]
fn containers_add_up_and_limits_stand_in_for_absent_requests() {
    let pod = "spec: {overhead: {cpu: 50m}, containers: [
        {resources: {requests: {cpu: 100m, ephemeral-storage: 0}, limits: {cpu: 2, memory: 1Gi, ephemeral-storage: 1Gi}}},
        {resources: {limits: {cpu: 1, nvidia.com/gpu: 1, hugepages-2Mi: 4Mi}}}, {resources: null}]}";
    assert_eq!(requests(pod), "cpu=1150m,hugepages-2Mi=4Mi,memory=1Gi,nvidia.com/gpu=1,pods=1");
    assert_eq!(requests("spec: {containers: [{resources: {requests: {memory: 1500m}}}]}"), "memory=2,pods=1");
}

#[test]
fn an_init_container_runs_beside_only_the_sidecars_before_it() {
    let pod = "spec: {containers: [{resources: {requests: {cpu: 1, memory: 4Gi}}}], initContainers: [
        {restartPolicy: Always, resources: {requests: {cpu: 1, memory: 1Gi}}},
        {resources: {requests: {cpu: 5, memory: 1Gi}}},
        {restartPolicy: Always, resources: {requests: {cpu: 2, memory: 1Gi}}}]}";
    assert_eq!(requests(pod), "cpu=6,memory=6Gi,pods=1");
}

#[test]
fn pod_level_requests_override_and_its_limits_stand_in_only_where_no_container_asks() {
    let with = |resources| {
        requests(&format!("spec: {{resources: {resources}, containers: [{{resources: {{requests: {{cpu: 1}}}}}}]}}"))
    };
    assert_eq!(with("{requests: {cpu: 3}}"), "cpu=3,pods=1");
    assert_eq!(with("{limits: {cpu: 3, memory: 2Gi}}"), "cpu=1,memory=2Gi,pods=1");
}

#[test]
fn a_resize_holds_the_larger_size_unless_it_is_infeasible() {
    let with = |conditions| {
        requests(&format!(
            "spec: {{containers: [{{name: a, resources: {{requests: {{cpu: 8, memory: 1Gi}}}}}}]}},
             status: {{conditions: {conditions}, containerStatuses: [
               {{name: a, allocatedResources: {{cpu: 2}}, resources: {{requests: {{cpu: 1, memory: 3Gi}}}}}}]}}"
        ))
    };
    assert_eq!(with("[]"), "cpu=8,memory=3Gi,pods=1");
    assert_eq!(with("[{type: PodResizePending, status: 'True', reason: Infeasible}]"), "cpu=2,memory=3Gi,pods=1");
}

#[test]
fn a_pod_level_request_that_a_limit_implies_comes_from_the_spec_even_during_a_resize() {
    let pod = "spec: {resources: {limits: {cpu: 4}}, containers: [{name: a, resources: {requests: {cpu: 1}}}]},
        status: {containerStatuses: [{name: a, resources: {requests: {cpu: 2}}}]}";
    assert_eq!(requests(pod), "cpu=1,pods=1");
}
